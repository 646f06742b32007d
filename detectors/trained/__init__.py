"""What the detectors that need fitting have in common."""
