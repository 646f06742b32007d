"""Numbers in, numbers out: no network, clock, labels or files."""
