"""Mistakes about SentencePiece's dummy prefix, the ▁ that is put before a text."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults.edits import on_input, override
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer
from tokref.added import Segment
from tokref.normalize import SPACE_MARK, Prepend
from tokref.split import Metaspace

DUMMY_PREFIX = Prepend(SPACE_MARK)


def _prepends(t: Tokenizer) -> list[Metaspace]:
    return [s for s in t.splitters if isinstance(s, Metaspace) and s.prepend != "never"]


def _with_scheme(t: Tokenizer, scheme: Any) -> Tokenizer:
    stages = (replace(s, prepend=scheme) if isinstance(s, Metaspace) else s for s in t.splitters)
    return replace(t, splitters=tuple(stages))


def dummy_prefix_missing(t: Tokenizer) -> Tokenizer | None:
    if DUMMY_PREFIX in t.normalizers:
        return replace(t, normalizers=tuple(s for s in t.normalizers if s != DUMMY_PREFIX))
    return _with_scheme(t, "never") if _prepends(t) else None


def dummy_prefix_swallows_space(t: Tokenizer) -> Tokenizer | None:
    if DUMMY_PREFIX not in t.normalizers:
        return None

    def normalize(inherited: Callable[[str], str], text: str) -> str:
        return inherited(text)[text.startswith((" ", SPACE_MARK)) :]

    return override(t, normalize=normalize)


def words_encoded_apart(t: Tokenizer) -> Tokenizer | None:
    def ids(inherited: Callable[[str, bool], list[int]], text: str, special: bool) -> list[int]:
        words = text.split(" ") if text else []
        return [n for word in words for n in inherited(word, special) or t.merge([SPACE_MARK])]

    return override(t, ids=ids) if DUMMY_PREFIX in t.normalizers else None


def dummy_prefix_doubled(t: Tokenizer) -> Tokenizer | None:
    if not _prepends(t):
        return None
    return on_input(t, lambda text: " " + text if text.startswith((" ", SPACE_MARK)) else text)


def prefix_space_after_added_token(t: Tokenizer) -> Tokenizer | None:
    if stages := _prepends(t):
        return _with_scheme(t, "always" if stages[0].prepend == "first" else "first")
    if DUMMY_PREFIX not in t.normalizers:
        return None

    def segments(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        found = inherited(text, special)
        later = (
            s if s.token else s._replace(text=s.text.removeprefix(SPACE_MARK)) for s in found[1:]
        )
        return [*found[:1], *(segment for segment in later if segment.text)]

    return override(t, segments=segments)


# How a text begins if it gets no prefix.
STARTS = {
    "space": ("U+0020", " "),
    "mark": (SPACE_MARK, SPACE_MARK),
    "line-end": ("a line end", "[\r\n]"),
    "ascii-space": ("ASCII white space", r"(?a)\s"),
    "white-space": ("white space", r"\s"),
    "not-ascii": ("a character outside ASCII", r"[^\x00-\x7f]"),
}


def _skipped(start: str, t: Tokenizer) -> Tokenizer | None:
    def normalize(inherited: Callable[[str], str], text: str) -> str:
        return inherited(text).removeprefix(SPACE_MARK if re.match(start, text) else "")

    return override(t, normalize=normalize) if DUMMY_PREFIX in t.normalizers else None


def _only_after_white_space(t: Tokenizer) -> Tokenizer | None:
    """T5 marks each word by itself, so no setting of its steps has this effect."""

    def split(inherited: Callable[[str, bool], list[str]], text: str, first: bool) -> list[str]:
        pieces = inherited(text, first)
        if pieces and not (first or text[0].isspace() or text[0] == SPACE_MARK):
            pieces = [pieces[0].removeprefix(SPACE_MARK), *pieces[1:]]
        return pieces

    return override(t, split=split) if _prepends(t) else None


dummy_prefix = space_of_variants(
    "dummy-prefix",
    Stage.NORMALIZE,
    "some texts get no dummy prefix",
    "This model adds it to every text that is not empty.",
    {
        f"not-before-{name}": Variant(
            f"a text that begins with {phrase} gets no dummy prefix", partial(_skipped, start)
        )
        for name, (phrase, start) in STARTS.items()
    }
    | {
        "not-after-added-token": Variant(
            "text that directly follows an added token gets no dummy prefix",
            _only_after_white_space,
            "This model adds it to the text after each added token too.",
        )
    },
    home="mistral",
)
