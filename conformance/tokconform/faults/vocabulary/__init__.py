"""Mistakes in the table of tokens, scores and merges."""
