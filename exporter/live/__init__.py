"""The running exporter: schedules, saved state, reloads and health, around the engine."""
