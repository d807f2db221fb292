"""Sort the failures of a run into bugs, and put each bug in words. Start at `conclusion.py`."""
