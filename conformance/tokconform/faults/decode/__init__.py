"""Mistakes in turning IDs back into text."""
