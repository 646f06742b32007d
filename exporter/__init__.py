"""Everything that touches the world. Data flows from `source` through `engine` to `output`, `web` and `backtest`."""

__version__ = "0.1.0"
