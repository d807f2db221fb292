"""Mistakes that a port of any family of models can make."""
