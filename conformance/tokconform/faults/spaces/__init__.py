"""Spaces of edits: faults whose value is a small description of its own.

A catalogued fault is one mistake that has been met before. A space holds every mistake of a kind,
such as "these characters are in that class", and diagnosis infers the value from a port's answers.
A space words itself from its value, and guesses values from one short failure.
"""
