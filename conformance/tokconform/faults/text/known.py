"""Catalogued mistakes that change the text before it is split."""

from dataclasses import replace
from itertools import takewhile

from tokconform.faults.edits import on_input, override
from tokconform.faults.fault import fail
from tokref import Tokenizer
from tokref.normalize import NormalForm


def _forms(t: Tokenizer) -> list[NormalForm]:
    return [stage for stage in t.normalizers if isinstance(stage, NormalForm)]


def nfc_skipped(t: Tokenizer) -> Tokenizer | None:
    kept = tuple(stage for stage in t.normalizers if not isinstance(stage, NormalForm))
    return replace(t, normalizers=kept) if _forms(t) else None


def normalizer_unicode_version(t: Tokenizer, version: str) -> Tokenizer | None:
    if all(stage.unicode == version for stage in _forms(t)):
        return None
    stages = (
        replace(s, unicode=version) if isinstance(s, NormalForm) else s for s in t.normalizers
    )
    return replace(t, normalizers=tuple(stages))


def blank_ends_encoding(t: Tokenizer) -> Tokenizer:
    return override(
        t, split=lambda split, text, first: [*takewhile(" ".__ne__, split(text, first))]
    )


def prefix_space_added(t: Tokenizer) -> Tokenizer:
    return on_input(t, lambda text: text if text[:1] in ("", " ") else " " + text)


def empty_input_fails(t: Tokenizer) -> Tokenizer:
    return on_input(t, lambda text: text or fail())
