"""Hypothesis strategies for the text that breaks tokenizers.

from hypothesis import given
from tokconform import strategies

@given(strategies.text())
def test_round_trip(text):
    assert decode(encode(text)) == text
"""

from tokconform.cases.strategies import (
    class_changes,
    combining_marks,
    fragments,
    ill_formed,
    text,
    utf8_boundaries,
)

__all__ = [
    "class_changes",
    "combining_marks",
    "fragments",
    "ill_formed",
    "text",
    "utf8_boundaries",
]
