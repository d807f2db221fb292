"""Mistakes in what surrounds or ends an answer: wrapper tokens, padding and room for IDs."""
