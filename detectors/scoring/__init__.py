"""From features to a band and a score, and what follows from a score."""
