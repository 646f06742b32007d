"""What the status page and the backtest report share: plots, wording and templates. Neither has any script."""
