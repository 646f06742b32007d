"""Each view gives one mapping, which the page renders and the API sends as JSON."""
