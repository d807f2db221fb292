"""Mistakes in the spans of tokens. None changes an ID."""
