"""Bugs that are not about one input: state that outlives a request, and races."""
