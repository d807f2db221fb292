"""From cases to verdicts. Nothing here knows of faults or of a baseline."""
