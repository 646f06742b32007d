"""Whether a series will reach its limit, and when."""
