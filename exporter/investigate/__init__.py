"""What the page asks: which series there are, what one did, what another setting would do, and what changed."""
