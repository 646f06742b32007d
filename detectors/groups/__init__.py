"""One score for many series, and the members that are responsible for it."""
