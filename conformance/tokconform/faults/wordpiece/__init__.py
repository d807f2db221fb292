"""Mistakes that only a port of BERT's tokenizer can make."""

from collections.abc import Callable, Iterable
from typing import Any

from tokconform.faults.edits import in_model, owner
from tokref import Tokenizer
from tokref.models.wordpiece import WordPiece

# How the fix begins where Google's code, which BERT was trained with, answers as the port does.
ORIGINAL = "If you follow the original BERT on purpose, accept this in a baseline. Otherwise, "


def in_wordpiece(t: Tokenizer, **changes: Any) -> Tokenizer | None:
    """As `in_model`, but idle on a model of another family."""
    return in_model(t, **changes) if isinstance(t.model, WordPiece) else None


def losing(t: Tokenizer, lost: Callable[[str], bool]) -> Tokenizer | None:
    """The lost tokens never match. The vocabulary is not copied, since there are many variants."""

    def stops(inherited: Callable[[str, int], Iterable[int]], word: str, start: int) -> Any:
        spell = owner(inherited).spell
        return (stop for stop in inherited(word, start) if not lost(spell(word, start, stop)))

    return in_wordpiece(t, stops=stops)
