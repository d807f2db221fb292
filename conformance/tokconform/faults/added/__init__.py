"""Mistakes in finding added tokens."""
