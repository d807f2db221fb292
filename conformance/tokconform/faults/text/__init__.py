"""Mistakes that change the text: in a normalizer, in the caller, or in the adapter."""
