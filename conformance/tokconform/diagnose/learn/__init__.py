"""Learn the value of an edit by asking the port: a set, a split pattern, or a second code path."""
