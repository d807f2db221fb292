"""Faster stand-ins for normalizers and splitters.

Many stages treat each character by itself, so one table for `str.translate` can stand in for a row
of them. Types must match exactly, since a stand-in passes over methods that a subclass may replace.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from typing import Any, NamedTuple

from tokref.character_map import MapClusters
from tokref.normalize import Lowercase, Normalizer, Replace, Surround
from tokref.patterns.pattern import Pattern
from tokref.spans import Span, Spanned
from tokref.split import Behavior, Split, Splitter
from tokref.unicode import CharSet

STAGES_KEPT = 256  # stand-ins, which the variants of a tokenizer share
CHARACTERS_KEPT = 30_000  # A table that outgrows this starts again.
STRETCHES_KEPT = 20_000  # short stretches of text whose mapping is remembered
STRETCH_LENGTH = 40  # longer ones seldom come twice
PRINTABLE = CharSet.between(0x20, 0x7E)
# A cluster always ends between two printable ASCII characters. This matches what lies between.
_NOT_PLAIN_ASCII = re.compile(r"[ -~]?(?:[^ -~]+[ -~]?)+")
_CUT = "\ud802"  # No text holds this lone surrogate, so it can mark where pieces end.
_WITH_CUTS = {
    Behavior.ISOLATED: _CUT + "{}" + _CUT,
    Behavior.REMOVED: _CUT,
    Behavior.MERGED_WITH_PREVIOUS: "{}" + _CUT,
    Behavior.MERGED_WITH_NEXT: _CUT + "{}",
}


class _Table(dict[int, str | None]):
    """What a row of stages makes of each character. It is filled as characters are met."""

    def __init__(self, changes: Iterable[Callable[[str], str]]) -> None:
        self.changes = tuple(changes)

    def __missing__(self, point: int) -> str | None:
        text = chr(point)
        for change in self.changes:
            text = change(text)
        if len(self) > CHARACTERS_KEPT:
            self.clear()
        self[point] = text or None
        return self[point]

    def normalize(self, text: str) -> str:
        return text.translate(self)

    def split(self, text: str, first: bool) -> list[str]:
        return [*filter(None, text.translate(self).split(_CUT))]

    def spans(self, old: Spanned, size: int = 0) -> list[Span]:
        return old.repeated(len((self[ord(char)] or "").strip(_CUT)) for char in old)


class _Mapping(NamedTuple):
    """A map that leaves printable ASCII alone, so that only the other stretches need it."""

    stage: MapClusters

    def normalize(self, text: str) -> str:
        return _NOT_PLAIN_ASCII.sub(self._mapped, text)

    def spans(self, old: Spanned) -> list[Span]:
        return self.stage.spans(old)

    def _mapped(self, stretch: re.Match[str]) -> str:
        short = len(stretch[0]) < STRETCH_LENGTH
        return mapped_stretch(self.stage, stretch[0]) if short else self.stage.normalize(stretch[0])


mapped_stretch = lru_cache(maxsize=STRETCHES_KEPT)(MapClusters.normalize)


def _is_one_class(pattern: str | Pattern) -> bool:
    return isinstance(pattern, Pattern) and pattern.sole_class is not None


def _goes_by_character(stage: Any) -> bool:
    if type(stage) is Split:
        return not stage.invert and stage.behavior in _WITH_CUTS and _is_one_class(stage.pattern)
    if type(stage) is Surround:
        return _is_one_class(stage.pattern)
    return type(stage) is Lowercase or (type(stage) is Replace and _is_one_class(stage.old))


def quick_normalizers(stages: Iterable[Any]) -> Iterator[Normalizer]:
    for by_character, row in groupby(stages, _goes_by_character):
        if by_character:
            yield _normalizing(*row)
        else:
            yield from (_mapping(stage) if type(stage) is MapClusters else stage for stage in row)


@lru_cache(maxsize=STAGES_KEPT)
def _normalizing(*stages: Any) -> _Table:
    """Rows that differ in one stage share the tables of the others."""
    return _Table((_normalizing(s) if len(stages) > 1 else s).normalize for s in stages)


@lru_cache(maxsize=STAGES_KEPT)
def _mapping(stage: MapClusters) -> Normalizer:
    return _Mapping(stage) if all(stage.look_up(char) is None for char in PRINTABLE) else stage


def quick_splitters(stages: Iterable[Any]) -> Iterator[Splitter]:
    for by_character, row in groupby(stages, _goes_by_character):
        if by_character:
            yield _splitting(*row)
        else:
            yield from row


@lru_cache(maxsize=STAGES_KEPT)
def _splitting(*stages: Split) -> _Table:
    return _Table(partial(_with_cuts, stage) for stage in stages)


def _with_cuts(stage: Split, marked: str) -> str:
    """`marked` is one character, or none if it was removed, with the cuts of earlier stages."""
    char = marked.strip(_CUT)
    matches = char and stage.pattern.spans(char)
    return marked.replace(char, _WITH_CUTS[stage.behavior].format(char)) if matches else marked
