"""Catalogued mistakes in what surrounds an answer, and in where it ends."""

from collections.abc import Callable
from dataclasses import replace

from tokconform.faults.edits import on_ids, override
from tokconform.faults.parameters import Estimate
from tokref import Tokenizer


def wrapper_tokens_missing(t: Tokenizer) -> Tokenizer | None:
    return replace(t, wrapper=((), ())) if any(t.wrapper) else None


def wrapper_end_missing(t: Tokenizer) -> Tokenizer | None:
    return replace(t, wrapper=(t.wrapper[0], ())) if all(t.wrapper) else None


def wrapper_skipped_on_empty(t: Tokenizer) -> Tokenizer | None:
    if not any(t.wrapper):
        return None
    return override(t, encode_wrapped=lambda wrapped, text: wrapped(text) if text else [])


def wrapper_tokens_doubled(t: Tokenizer) -> Tokenizer | None:
    return replace(t, wrapper=(t.wrapper[0] * 2, t.wrapper[1] * 2)) if any(t.wrapper) else None


def bos_added(t: Tokenizer, bos: int) -> Tokenizer:
    return on_ids(t, lambda ids: [bos, *ids])


def eos_added(t: Tokenizer, eos: int) -> Tokenizer:
    return on_ids(t, lambda ids: [*ids, eos])


def output_truncated_to_fit(t: Tokenizer, size: int) -> Tokenizer | None:
    room = size - sum(map(len, t.wrapper))
    if room == size:
        return None  # the fault output-truncated then has the same answers
    return override(on_ids(t, lambda ids: ids[:size]), wrap=lambda wrap, ids: wrap(ids[:room]))


def output_buffer_estimated(t: Tokenizer, estimate: Estimate) -> Tokenizer:
    def fitting(inherited: Callable[[str], list[int]], text: str) -> list[int]:
        return inherited(text)[
            : len(text.encode(errors="replace")) // estimate.ratio + estimate.spare
        ]

    return override(t, encode=fitting, encode_special=fitting, encode_wrapped=fitting)
