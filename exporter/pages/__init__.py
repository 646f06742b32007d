"""What the exporter's page and the reports share: plots, wording and templates."""
