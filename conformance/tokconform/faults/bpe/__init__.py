"""Mistakes that only a port of BPE can make."""

from dataclasses import replace
from typing import Any

from tokconform.faults.edits import in_model
from tokref import Tokenizer
from tokref.models.bpe import as_bpe


def in_bpe(t: Tokenizer, **changes: Any) -> Tokenizer:
    """As `in_model`. It refuses a model of another family, so that the fault is idle there."""
    return in_model(replace(t, model=as_bpe(t.model)), **changes)
