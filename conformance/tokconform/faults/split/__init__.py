"""Mistakes in cutting text into pieces."""
