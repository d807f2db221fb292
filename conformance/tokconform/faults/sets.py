"""Sets of characters or of tokens, described by what their members share.

A set is written in brackets, as terms joined by +. A term is features and perhaps one range, joined
by &. So `[L&astral+0085]` is the letters above U+FFFF, and U+0085.
"""

import re
import string
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, reduce
from operator import and_, or_
from random import Random
from typing import ClassVar, Self

from tokref import unicode
from tokref.unicode import ASCII, SCALARS, CharSet
from tokref.unicode.charset import END

WRITTEN_SET = re.compile(r"\[([^][]+)\]")
NOT = "not-"
# A title lists at most this many terms of a set. The cause itself has them all.
MOST_TERMS_SAID = 4


@dataclass(frozen=True)
class Term:
    """The members that have all the features, and lie in the range if there is one."""

    features: tuple[str, ...] = ()
    span: tuple[int, int] | None = None  # both ends included


Terms = tuple[Term, ...]


class Universe(ABC):
    """What a set is drawn from. A member is a number: a code point, or an ID."""

    number: str  # a regex for one member
    base: int
    digits: str  # a format for one member
    end: int = END  # every member is less

    @abstractmethod
    def features_of(self, member: int) -> list[str]:
        """The features that a description of this member may use, the most usual first."""

    @abstractmethod
    def test(self, feature: str) -> Callable[[int], bool]:
        """Raises ValueError if there is no such feature."""

    @abstractmethod
    def some(self, term: Term, count: int, rng: Random) -> list[int]:
        """The first and the last members of a term, and about `count` from all over it."""

    def goes_with_a_range(self, feature: str) -> bool:
        """Whether a bug could be about the members of a range that have this feature."""
        return True

    def wider(self, term: Term) -> list[Term]:
        """Terms whose members show whether this one is too narrow."""
        features = term.features
        return [Term(features[:n] + features[n + 1 :], term.span) for n in range(len(features))]

    @abstractmethod
    def say(self, terms: Terms) -> str: ...

    @classmethod
    def write(cls, terms: Iterable[Term]) -> str:
        def written(term: Term) -> str:
            ends = "-".join(format(end, cls.digits) for end in dict.fromkeys(term.span or ()))
            return "&".join(filter(None, [*term.features, ends]))

        return f"[{'+'.join(map(written, terms))}]"

    @classmethod
    def listing(cls, members: Iterable[int]) -> str:
        return cls.write(Members.listing(members).terms)

    @classmethod
    def read(cls, written: str) -> Terms:
        def term(parts: list[str]) -> Term:
            if not (ends := re.fullmatch(f"({cls.number})(?:-({cls.number}))?", parts[-1])):
                return Term(tuple(parts))
            span = int(ends[1], cls.base), int(ends[2] or ends[1], cls.base)
            return Term(tuple(parts[:-1]), span)

        if not (found := WRITTEN_SET.fullmatch(written)):
            raise ValueError("a set stands in brackets")
        return tuple(term(part.split("&")) for part in found[1].split("+"))

    def holds(self, terms: Terms) -> Callable[[int], bool]:
        """A test for membership of the whole set."""
        listed = {t.span[0] for t in terms if t.span and t.span[0] == t.span[1] and not t.features}
        rest = [
            (term.span, [*map(self.test, term.features)])
            for term in terms
            if term.features or not term.span or term.span[0] != term.span[1]
        ]
        return lambda n: (
            n in listed
            or any(
                (not span or span[0] <= n <= span[1]) and all(test(n) for test in tests)
                for span, tests in rest
            )
        )


def in_words(phrases: Sequence[str]) -> str:
    """A few phrases as a list in a sentence."""
    if len(phrases) > MOST_TERMS_SAID:
        phrases = [*phrases[: MOST_TERMS_SAID - 1], f"{len(phrases) - MOST_TERMS_SAID + 1} more"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


_KINDS = {
    "White_Space": "white-space characters", "L": "letters", "N": "numbers", "M": "marks",
    "P": "punctuation marks", "S": "symbols", "Z": "separators", "C": "characters of category C",
    "Cc": "control characters", "Cf": "format characters", "Cn": "unassigned code points",
    "Co": "private-use characters", "Lu": "capital letters", "Ll": "small letters",
    "Lt": "title-case letters", "Lm": "modifier letters", "Lo": "caseless letters",
    "Nd": "decimal digits", "Nl": "letter-like numbers", "Mn": "non-spacing marks",
    "Po": "common punctuation marks", "Pd": "dashes", "Ps": "opening brackets",
    "Pe": "closing brackets", "Sm": "mathematical symbols", "Sc": "currency symbols",
    "Mc": "spacing marks", "Me": "enclosing marks", "Zs": "space separators",
    "No": "numbers such as ² and ½", "Pc": "connectors such as _", "Pi": "opening quotation marks",
    "Pf": "closing quotation marks", "Sk": "spacing accents", "So": "symbols such as © and ☃",
    "Zl": "line separators", "Zp": "paragraph separators",
    "Alphabetic": "alphabetic characters", "numeric": "characters with a numeric value",
    "digit": "characters with a digit value",
    "other-space": "white-space characters other than U+0020",
}  # fmt: skip
_PLACES = {
    "ascii": (ASCII, "in ASCII"),
    "not-ascii": (~ASCII, "outside ASCII"),
    "astral": (CharSet.between(0x10000, 0x10FFFF), "above U+FFFF"),
    "not-astral": (CharSet.between(0, 0xFFFF), "up to U+FFFF"),
    "latin-1": (CharSet.between(0, 0xFF), "up to U+00FF"),
    "not-latin-1": (~CharSet.between(0, 0xFF), "above U+00FF"),
    "two-bytes": (CharSet.between(0x80, 0x7FF), "of two bytes in UTF-8"),
    "three-bytes": (CharSet.between(0x800, 0xFFFF), "of three bytes in UTF-8"),
}
# A search in a table of ranges that compares wrongly loses the first or the last of each range.
_RANGE_ENDS = {"first-in-range": 0, "last-in-range": -1, "after-range": 1}
_TABLES = {"L": ("L",), "N": ("N",), "category": tuple(unicode.categories())}
_NEGATED = ("White_Space", "L", "N", "M", "Nd", "Cc", "Alphabetic")
_SIGNS = CharSet.of(string.punctuation)
_LAST_WITH_A_VALUE = 0x2FFFF  # no later character has a numeric value


@cache
def char_feature(name: str) -> CharSet:
    version = unicode.REGEX_ENGINES
    kind, _, table = name.partition("-of-")
    if name in _PLACES:
        return _PLACES[name][0]
    if name.startswith(NOT):
        return ~char_feature(name.removeprefix(NOT))
    if name.startswith("after-") and name[6:] in unicode.VERSIONS:
        return unicode.category("Cn", name[6:])
    if kind in _RANGE_ENDS and table in _TABLES:
        spans = (s for key in _TABLES[table] for s in unicode.category(key, version).spans())
        points = ((first, stop, stop - 1)[_RANGE_ENDS[kind]] for first, stop in spans)
        return CharSet.of_spans((point, point + 1) for point in points)
    if name in (*"LNMPSZC", *unicode.categories()):
        return unicode.category(name, version)
    if name in unicode.scripts():
        return unicode.script(name, version)
    if name in ("numeric", "digit"):
        has_value = str.isnumeric if name == "numeric" else str.isdigit
        return CharSet.of(filter(has_value, map(chr, range(_LAST_WITH_A_VALUE))))
    if name == "Alphabetic":
        return unicode.alphabetic(version)
    if name == "other-space":
        return unicode.white_space() - CharSet.of(" ")
    if name != "White_Space":
        raise ValueError(f"no character has the feature {name}")
    return unicode.white_space()


@lru_cache(maxsize=256)
def char_set(terms: Terms) -> CharSet:
    spans = (term.span or (0, END - 1) for term in terms if not term.features)
    listed = CharSet.of_spans((first, last + 1) for first, last in spans)
    described = (
        reduce(and_, map(char_feature, t.features), CharSet.between(*t.span) if t.span else SCALARS)
        for t in terms
        if t.features
    )
    return reduce(or_, described, listed) & SCALARS


class Characters(Universe):
    number, base, digits = "(?:10|[0-9A-F])?[0-9A-F]{4}", 16, "04X"

    @cached_property
    def _features(self) -> list[str]:
        ends = [f"{end}-of-{table}" for table in _TABLES for end in _RANGE_ENDS]
        return [
            "White_Space", *"LNMPSZC", *_PLACES, *unicode.categories(), "Alphabetic", "digit",
            "numeric", *(f"after-{version}" for version in reversed(unicode.VERSIONS)), *ends,
            *unicode.scripts(), *(NOT + name for name in _NEGATED), "other-space",
        ]  # fmt: skip

    def features_of(self, member: int) -> list[str]:
        return [name for name in self._features if chr(member) in char_feature(name)]

    def goes_with_a_range(self, feature: str) -> bool:
        """A slip at the ends of a table's ranges is in the lookup, so it affects all of them."""
        return feature.partition("-of-")[0] not in _RANGE_ENDS

    def test(self, feature: str) -> Callable[[int], bool]:
        chars = char_feature(feature)
        return lambda member: chr(member) in chars

    def some(self, term: Term, count: int, rng: Random) -> list[int]:
        chars = char_set((term,))
        if len(chars) <= count:
            return [*map(ord, chars)]
        # Half are drawn by range, so that short ranges are met, and half by size.
        spans = chars.spans()
        drawn = rng.choices(spans, k=count // 2)
        drawn += rng.choices(spans, [stop - start for start, stop in spans], k=count // 2)
        return [chars.edges[0], chars.edges[-1] - 1, *(rng.randrange(*span) for span in drawn)]

    def say(self, terms: Terms) -> str:
        return in_words([*map(self._phrase, terms)])

    def _phrase(self, term: Term) -> str:
        where = " to ".join(f"U+{end:04X}" for end in dict.fromkeys(term.span or ()))
        if not term.features:
            name = unicodedata.name(chr(term.span[0]), "") if term.span else ""
            return f"{where} ({name.lower()})" if name and " to " not in where else where
        noun = next((feature for feature in term.features if feature in _KINDS), None)
        limits = [self._limit(feature) for feature in term.features if feature != noun]
        return " ".join(
            [_KINDS[noun] if noun else "characters", *limits, *[f"from {where}"] * bool(where)]
        )

    def _limit(self, feature: str) -> str:
        end, _, table = feature.partition("-of-")
        if feature in _PLACES:
            return _PLACES[feature][1]
        if table:
            ranges = "one category" if table == "category" else _KINDS[table]
            place = end.removesuffix("-range").replace("-", " ")
            return f"that come {'just after' if place == 'after' else place} a range of {ranges}"
        if feature.startswith("after-"):
            return f"that Unicode {feature[6:]} lacks"
        if feature in unicode.scripts():
            return f"of the {feature} script"
        name = feature.removeprefix(NOT)
        verb = "that are not" if feature != name else "that are"
        return f"{verb} {_KINDS.get(name, f'of category {name}')}"


CHARACTERS = Characters()


@dataclass(frozen=True)
class Members:
    """A set as a field of a value."""

    terms: Terms
    universe: ClassVar[type[Universe]]

    @classmethod
    def read(cls, written: str) -> Self:
        return cls(cls.universe.read(written))

    @classmethod
    def listing(cls, members: Iterable[int]) -> Self:
        return cls(tuple(Term(span=(member, member)) for member in sorted(set(members))))

    def __str__(self) -> str:
        return self.universe.write(self.terms)

    def __or__(self, other: Self) -> Self:
        return type(self)(tuple(dict.fromkeys(self.terms + other.terms)))

    def length(self) -> int:
        return sum(len(term.features) + len(set(term.span or ())) for term in self.terms)


class Chars(Members):
    universe = Characters

    @classmethod
    def read(cls, written: str) -> Self:
        found = super().read(written)
        char_set(found.terms)  # this refuses a feature that does not exist
        return found

    @classmethod
    def of(cls, text: Iterable[str]) -> Self:
        return cls.listing(map(ord, text))

    @property
    def set(self) -> CharSet:
        return char_set(self.terms)

    def say(self) -> str:
        return CHARACTERS.say(self.terms)

    @property
    def is_plain(self) -> bool:
        """Whether its terms are a class or two, with no ranges and no exceptions.

        Those of a learned set are free to take in characters on which its edit does nothing.
        """
        exceptions = {NOT + name for name in _NEGATED}
        are_classes = all(not t.span and exceptions.isdisjoint(t.features) for t in self.terms)
        return are_classes and len(self.terms) <= 2


def in_sum(chars: CharSet) -> str:
    """A few characters by name, signs of ASCII as they are, and many by number and class."""
    spans = chars.spans()
    if len(spans) < MOST_TERMS_SAID:
        return CHARACTERS.say(tuple(Term(span=(start, stop - 1)) for start, stop in spans))
    if len(signs := chars & _SIGNS) > 1 and len(chars - signs) < MOST_TERMS_SAID:
        return in_words([" ".join(signs), *(f"U+{ord(char):04X}" for char in chars - signs)])
    kinds = (name for name in _KINDS if len(name) <= 2 and not chars - char_feature(name))
    kind = _KINDS.get(max(kinds, key=len, default=""), "characters")
    return f"{len(chars):,} {kind} between U+{spans[0][0]:04X} and U+{spans[-1][1] - 1:04X}"
