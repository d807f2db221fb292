"""A split pattern whose answers depend on a pinned Unicode version, never on the host's.

A pattern can tell only a few kinds of character apart. Each character outside ASCII is replaced by
a one-character label for its kind, the pattern is rewritten over those labels, and the matches
are cut out of the original text.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from io import StringIO
from itertools import pairwise
from typing import NamedTuple

import regex

from tokref import unicode
from tokref.errors import TooSlow
from tokref.patterns import families
from tokref.patterns.dialects import Dialect, Element, parse
from tokref.unicode import ASCII, CharSet
from tokref.unicode.charset import END

SECONDS_PER_MATCH = 10  # and as many again for each million characters
_OUTSIDE_ASCII = re.compile(r"[^\x00-\x7f]")


class _Compiled(NamedTuple):
    kinds: list[CharSet]
    labels: str  # indexed by code point
    # `re` is several times as fast, but only `regex` can stop a pattern that backtracks.
    matcher: "re.Pattern[str] | regex.Pattern[str]"


@dataclass(frozen=True)
class Pattern:
    source: str
    dialect: Dialect
    unicode: str = unicode.REGEX_ENGINES

    def __post_init__(self) -> None:
        self._compiled  # noqa: B018 - refuse a pattern when it is loaded, not when it is first used

    def __hash__(self) -> int:
        """Subclasses that class characters otherwise are many, and all have the same source."""
        return hash((type(self), self.source, self.unicode))

    @classmethod
    def literal(cls, text: str) -> "Pattern":
        return cls("".join(f"\\x{{{ord(char):x}}}" for char in text), Dialect.RUST)

    @cached_property
    def _compiled(self) -> _Compiled:
        return _compile(self.source, self.dialect, self.unicode)

    @property
    def kinds(self) -> list[CharSet]:
        """The code space, cut into sets whose members this pattern cannot tell apart."""
        return self._compiled.kinds

    @cached_property
    def sole_class(self) -> CharSet | None:
        """The characters that the pattern matches, if it always matches exactly one."""
        match parse(self.source, self.dialect, self.unicode):
            case [CharSet() as members]:
                return members
        return None

    def label(self, text: str) -> str:
        """The text as the pattern sees it, with each character replaced by its kind's label."""
        if text.isascii():
            return text
        labels = self._compiled.labels
        if len(text.encode("ascii", "ignore")) > 0.97 * len(text):  # faster to skip the ASCII
            return _OUTSIDE_ASCII.sub(lambda found: labels[ord(found[0])], text)
        return text.translate(labels)

    def spans(self, text: str) -> list[tuple[int, int]]:
        labels, matcher = self.label(text), self._compiled.matcher
        if isinstance(matcher, re.Pattern):
            return [match.span() for match in matcher.finditer(labels)]
        try:
            return [match.span() for match in matcher.finditer(labels, timeout=_allowance(text))]
        except (TimeoutError, MemoryError):
            raise self._too_slow(text) from None

    def tile(self, text: str) -> list[str] | None:
        """The matches, if they cover the text without a gap: the common case, made fast."""
        labels, matcher = self.label(text), self._compiled.matcher
        if isinstance(matcher, re.Pattern):
            matches: list[str] = matcher.findall(labels)
        else:
            try:
                matches = matcher.findall(labels, timeout=_allowance(text))
            except (TimeoutError, MemoryError):
                raise self._too_slow(text) from None
        if len("".join(matches)) != len(text):
            return None
        if labels is text:
            return matches
        return list(map(StringIO(text, newline="").read, map(len, matches)))  # faster than slices

    def replace(self, text: str, replacement: str) -> str:
        edges = [0, *(edge for span in self.spans(text) for edge in span), len(text)]
        return replacement.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))

    def _too_slow(self, text: str) -> TooSlow:
        return TooSlow(
            f"The split pattern backtracks too much: it needed over {_allowance(text):.0f} s for "
            f"{len(text):,} characters. Remove its nested repetitions."
        )


def _allowance(text: str) -> float:
    return SECONDS_PER_MATCH * (1 + len(text) / 1e6)


@lru_cache(maxsize=128)
def _compile(source: str, dialect: Dialect, version: str) -> _Compiled:
    elements = parse(source, dialect, version)
    kinds = partition([element for element in elements if isinstance(element, CharSet)])
    wide = [kind for kind in (kind - ASCII for kind in kinds) if kind]
    runs = sorted((*span, chr(128 + n)) for n, kind in enumerate(wide) for span in kind.spans())
    labels = "".join(ASCII) + "".join(label * (stop - start) for start, stop, label in runs)
    samples = [*ASCII, *(next(iter(kind)) for kind in wide)]

    def over_labels(members: CharSet) -> str:
        chars = members if len(members) < len(samples) else filter(members.__contains__, samples)
        return CharSet.of(labels[ord(char)] for char in chars).as_regex()

    rewritten = "".join(e if isinstance(e, str) else over_labels(e) for e in elements)
    linear = _runs_in_linear_time(source, elements)
    return _Compiled(kinds, labels, re.compile(rewritten) if linear else regex.compile(rewritten))


def _runs_in_linear_time(source: str, elements: list[Element]) -> bool:
    """True of the built-in patterns, and of a row of classes of which only the last repeats."""
    known = [
        *(family.pattern for family in families.FAMILIES.values()),
        *families.PORTABLE.values(),
    ]
    return source in known or all(isinstance(element, CharSet) for element in elements[:-1])


def partition(sets: list[CharSet]) -> list[CharSet]:
    """Group all code points by which of the sets they are in."""
    flips: dict[int, int] = defaultdict(int, {0: 0, END: 0})
    for bit, members in enumerate(dict.fromkeys(sets)):
        for edge in members.edges:
            flips[edge] ^= 1 << bit
    groups = defaultdict(list)
    membership = 0
    for start, stop in pairwise(sorted(flips)):
        membership ^= flips[start]
        groups[membership].append((start, stop))
    return [CharSet.of_spans(spans) for spans in groups.values()]
