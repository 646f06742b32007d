"""Measurements of a series against its own past. `comparisons.py` and `context.py` feed the scorer."""
