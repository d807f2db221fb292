"""Run, compare, shrink, diagnose, and hold to a baseline."""
