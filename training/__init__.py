"""Makes the scorer's weights. It is not part of the package; docs/training.md describes it."""
