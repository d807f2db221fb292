"""Faster stand-ins for normalizers and splitters.

Many stages ask only whether a character is in one class, which one call of `re` can do for a whole
text. Types must match exactly, since a stand-in passes over methods that a subclass may replace.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Protocol

from tokref.character_map import MapClusters
from tokref.normalize import Normalizer, Replace, Surround
from tokref.patterns.pattern import Pattern
from tokref.split import Behavior, Split, Splitter
from tokref.unicode import ASCII, CharSet

STAGES_KEPT = 64  # compiled stand-ins, which the variants of a tokenizer share
STRETCHES_KEPT = 20_000  # short stretches of text whose mapping is remembered
STRETCH_LENGTH = 40  # longer ones seldom come twice
PRINTABLE = CharSet.between(0x20, 0x7E)
# A cluster always ends between two printable ASCII characters. This matches what lies between.
_NOT_PLAIN_ASCII = re.compile(r"[ -~]?(?:[^ -~]+[ -~]?)+")


class QuickNormalizer(Protocol):
    def normalize(self, text: str) -> str: ...


class QuickSplitter(Protocol):
    def split(self, text: str, first: bool) -> list[str]: ...


class _Substitution(NamedTuple):
    anywhere: re.Pattern[str]
    in_ascii: re.Pattern[str]  # a far shorter class
    template: str

    def normalize(self, text: str) -> str:
        return (self.in_ascii if text.isascii() else self.anywhere).sub(self.template, text)


class _Mapping(NamedTuple):
    """A map that leaves printable ASCII alone, so that only the other stretches need it."""

    stage: MapClusters

    def normalize(self, text: str) -> str:
        return _NOT_PLAIN_ASCII.sub(self._mapped, text)

    def _mapped(self, stretch: re.Match[str]) -> str:
        short = len(stretch[0]) < STRETCH_LENGTH
        return mapped_stretch(self.stage, stretch[0]) if short else self.stage.normalize(stretch[0])


mapped_stretch = lru_cache(maxsize=STRETCHES_KEPT)(MapClusters.normalize)


class _Find(NamedTuple):
    pieces: re.Pattern[str]

    def split(self, text: str, first: bool) -> list[str]:
        return self.pieces.findall(text)


def _class_of(pattern: str | Pattern) -> CharSet | None:
    return pattern.sole_class if type(pattern) is Pattern else None


def quick_normalizer(stage: Normalizer) -> QuickNormalizer:
    if type(stage) is Replace and (members := _class_of(stage.old)):
        # Leave alone a character that would be replaced by itself, as most spaces are.
        itself = CharSet.of(stage.new if len(stage.new) == 1 else "")
        return _substitution(members - itself, stage.new.replace("\\", r"\\"))
    if type(stage) is Surround and (members := _class_of(stage.pattern)):
        return _substitution(members, r" \g<0> ")
    return _mapping(stage) if type(stage) is MapClusters else stage


@lru_cache(maxsize=STAGES_KEPT)
def _substitution(members: CharSet, template: str) -> QuickNormalizer:
    in_ascii = re.compile((members & ASCII).as_regex())
    return _Substitution(re.compile(members.as_regex()), in_ascii, template)


@lru_cache(maxsize=STAGES_KEPT)
def _mapping(stage: MapClusters) -> QuickNormalizer:
    return _Mapping(stage) if all(stage.look_up(char) is None for char in PRINTABLE) else stage


def quick_splitters(stages: Iterable[Splitter]) -> tuple[QuickSplitter, ...]:
    """A stage that only drops a class is done in the same search as the stage after it."""
    quick: list[QuickSplitter] = []
    dropped = CharSet()
    for stage in stages:
        if type(stage) is Split and not stage.invert and (members := _class_of(stage.pattern)):
            if dropped:
                quick.pop()
            quick.append(_search(members, stage.behavior, dropped))
            dropped = dropped | members if stage.behavior is Behavior.REMOVED else CharSet()
        else:
            quick.append(stage)
            dropped = CharSet()
    return tuple(quick)


@lru_cache(maxsize=STAGES_KEPT)
def _search(members: CharSet, behavior: Behavior, dropped: CharSet) -> QuickSplitter:
    hit, gap = (members - dropped).as_regex(), _none_of(members | dropped)
    pieces = {
        Behavior.ISOLATED: f"{gap}+|{hit}",
        Behavior.REMOVED: f"{gap}+",
        Behavior.CONTIGUOUS: f"{gap}+|(?:{hit})+",
        Behavior.MERGED_WITH_PREVIOUS: f"{gap}+(?:{hit})?|{hit}",
        Behavior.MERGED_WITH_NEXT: f"{hit}{gap}*|{gap}+",
    }
    return _Find(re.compile(pieces[behavior]))


def _none_of(members: CharSet) -> str:
    return (~members).as_regex() if ~members else r"[^\s\S]"
