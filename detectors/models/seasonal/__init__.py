"""The model of `auto`: a level, a trend, and hourly, daily and weekly profiles."""
