"""Known failures: their file, and pure functions that hold a run to it."""
