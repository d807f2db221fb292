"""Mistakes that only a port of BERT's tokenizer can make."""

from typing import Any

from tokconform.faults.edits import in_model
from tokref import Tokenizer
from tokref.models.wordpiece import WordPiece

# How the fix begins where Google's code, which BERT was trained with, answers as the port does.
ORIGINAL = "If you follow the original BERT on purpose, accept this in a baseline. Otherwise, "


def in_wordpiece(t: Tokenizer, **changes: Any) -> Tokenizer | None:
    """As `in_model`, but idle on a model of another family."""
    return in_model(t, **changes) if isinstance(t.model, WordPiece) else None
