"""The character classes that a tokenizer's stages ask about, as tables for a port to compile in.

A code point's entry has a bit for each class that holds it. Runs of equal entries are stored once,
and found by binary search. So are the keys of the normalizers' mappings.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tokref import unicode
from tokref.character_map import MapClusters
from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.normalize import Replace, Strip, Surround
from tokref.patterns.dialects import EXTRA_FOLDS, parse
from tokref.patterns.pattern import Pattern, partition
from tokref.split import Split
from tokref.unicode import ASCII, CharSet, graphemes
from tokref.unicode.charset import END
from tokref.unicode_export import mappings

MAX_CLASSES = 31  # the bits of a Fortran integer
ESCAPE = re.compile(r"\\(?:[pP]\{\^?([^}]+)\}|[pP]([A-Z])|(.))", re.DOTALL)
SHORTHANDS = {"s": r"\s", "d": r"\d", "w": r"\w", "b": r"\w"}
NAMES = {
    r"\s": "SPACE", r"\d": "DIGIT", r"\w": "WORD", r"\p{L}": "LETTER", r"\p{N}": "NUMBER",
    r"\p{M}": "MARK", r"\p{P}": "PUNCTUATION", r"\p{S}": "SYMBOL", r"\p{Z}": "SEPARATOR",
    r"\p{Lu}": "UPPER", r"\p{Ll}": "LOWER", r"\p{Lt}": "TITLE", r"\p{Lm}": "MODIFIER_LETTER",
    r"\p{Lo}": "OTHER_LETTER",
}  # fmt: skip


class Class(NamedTuple):
    name: str
    means: str
    unicode: str
    members: CharSet


class Tables(NamedTuple):
    patterns: list[Pattern]
    classes: list[Class]  # the first is bit 0
    starts: list[int]  # of the runs; the last is the end of the code space
    masks: list[int]
    mappings: list[mappings.Table]


def tables(tokenizer: Tokenizer) -> Tables:
    patterns = [stage.pattern for stage in tokenizer.splitters if isinstance(stage, Split)]
    classes: dict[str, Class] = {}
    for pattern in reversed(patterns):  # the last is the main one, and gets the plain names
        for found in _named_classes(pattern):
            if classes.setdefault(found.name, found).members != found.members:
                name = f"{found.name}_{found.unicode.replace('.', '_')}"
                classes.setdefault(name, found._replace(name=name))
    for found in (*_flag_classes(tokenizer), *_normalizer_classes(tokenizer)):
        classes.setdefault(found.name, found)
    listed = list(classes.values())
    patterns += (pattern for _, pattern in _normalizer_patterns(tokenizer))
    for pattern in patterns:
        _add_unnamed_classes(pattern, listed)
    if not listed:
        raise VocabularyError("This vocabulary splits by no character class, so it needs no table.")
    if len(listed) > MAX_CLASSES:
        raise VocabularyError(
            f"The patterns need {len(listed)} classes, and a table holds {MAX_CLASSES}. "
            "Port this vocabulary with a regex engine."
        )
    runs = sorted(
        (start, sum((chr(start) in c.members) << bit for bit, c in enumerate(listed)))
        for kind in partition([found.members for found in listed])
        for start, _ in kind.spans()
    )
    runs = [next(same) for _, same in groupby(runs, key=lambda run: run[1])] + [(END, 0)]
    starts, masks = [start for start, _ in runs], [mask for _, mask in runs]
    return Tables(patterns, listed, starts, masks, mappings.tables(tokenizer))


def _named_classes(pattern: Pattern) -> Iterator[Class]:
    for braced, bare, letter in ESCAPE.findall(pattern.source):
        escape = SHORTHANDS.get(letter.lower()) if letter else rf"\p{{{braced or bare}}}"
        if escape:
            (members,) = parse(escape, pattern.dialect, pattern.unicode)
            assert isinstance(members, CharSet)
            name = NAMES.get(escape) or (braced or bare).upper()
            yield Class(name, escape, pattern.unicode, members)


def _flag_classes(tokenizer: Tokenizer) -> Iterator[Class]:
    version = unicode.REGEX_ENGINES
    if any(token.lstrip or token.rstrip for token in tokenizer.added):
        yield Class("SPACE", r"\s", version, unicode.white_space())
    if any(token.single_word for token in tokenizer.added):
        means = "what a single_word token must not touch"
        yield Class("SINGLE_WORD", means, version, unicode.word(version))


def _normalizer_patterns(tokenizer: Tokenizer) -> Iterator[tuple[str, Pattern]]:
    for stage in tokenizer.normalizers:
        match stage:
            case Replace(Pattern() as pattern) | Surround(pattern):
                yield stage.name, pattern


def _normalizer_classes(tokenizer: Tokenizer) -> Iterator[Class]:
    """What normalizers delete, replace or cut by."""
    for name, pattern in _normalizer_patterns(tokenizer):
        if name and (members := pattern.sole_class):
            yield Class(name.upper(), pattern.source, pattern.unicode, members)
        else:
            yield from _named_classes(pattern)
    if any(isinstance(stage, Strip) for stage in tokenizer.normalizers):
        yield Class("SPACE", r"\s", unicode.REGEX_ENGINES, unicode.white_space())
    if any(isinstance(stage, MapClusters) for stage in tokenizer.normalizers):
        for name, members in graphemes.classes().items():
            means = f"{name}, for grapheme clusters"
            yield Class(f"CLUSTER_{name.upper()}", means, graphemes.VERSION, members)


def _add_unnamed_classes(pattern: Pattern, classes: list[Class]) -> None:
    """Add classes until they tell apart all that the pattern does, outside ASCII."""
    folds = {CharSet.of(wide): letter for letter, wide in EXTRA_FOLDS.items()}
    for kind in sorted(filter(None, (kind - ASCII for kind in pattern.kinds)), key=len):
        groups = partition([ASCII, *(found.members for found in classes)])
        if all(group & kind in (group, CharSet()) for group in groups):
            continue
        if letter := folds.get(kind):
            name, means = f"FOLDS_TO_{letter.upper()}", f"(?i:{letter})"
            kind |= CharSet.of(letter + letter.upper())
        else:
            name = f"SET_{sum(found.name.startswith('SET_') for found in classes) + 1}"
            spans = [f"U+{start:04X}..U+{stop - 1:04X}" for start, stop in kind.spans()]
            means = " ".join(spans[:3]) + " and more" * (len(spans) > 3)
        classes.append(Class(name, means, pattern.unicode, kind))
