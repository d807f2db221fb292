"""Mistakes in turning a piece into tokens, with modules for each family of models."""
