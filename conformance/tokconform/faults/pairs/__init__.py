"""Mistakes in joining two texts, and in cutting one or two to a limit."""
