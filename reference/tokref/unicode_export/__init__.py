"""The character classes that a tokenizer's stages ask about, as tables for a port to compile in.

A code point's entry has a bit for each class that holds it. Runs of equal entries are stored once,
and found by binary search. So are the keys of the normalizers' mappings.
"""

import json
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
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

FORMAT = 1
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


def _ascii_masks(tables: Tables) -> list[int]:
    return [sum((c in k.members) << bit for bit, k in enumerate(tables.classes)) for c in ASCII]


def _rows(numbers: Iterable[object]) -> list[str]:
    text = ", ".join(map(str, numbers))
    return textwrap.wrap(text, 96, initial_indent="    ", subsequent_indent="    ")


def as_json(tables: Tables) -> str:
    document = {
        "tokconform": "unicode-classes",
        "format": FORMAT,
        "patterns": [
            {"source": p.source, "dialect": p.dialect, "unicode": p.unicode}
            for p in tables.patterns
        ],
        "classes": [
            {"name": found.name, "mask": 1 << bit, "means": found.means, "unicode": found.unicode}
            for bit, found in enumerate(tables.classes)
        ],
        "starts": tables.starts,
        "masks": tables.masks,
        **({"mappings": [table._asdict() for table in tables.mappings]} if tables.mappings else {}),
    }
    return json.dumps(document) + "\n"


def as_c(tables: Tables) -> str:
    width = next(bits for bits in (8, 16, 32) if len(tables.classes) <= bits)
    lines = [
        f"// Written by `tokconform export --as unicode-c`, format {FORMAT}. Do not edit.",
        "// Derived from the Unicode Character Database, under the Unicode License v3.",
        "#ifndef UNICODE_CLASSES_H",
        "#define UNICODE_CLASSES_H",
        "#include <stdint.h>",
        "",
        f"#define UNICODE_CLASSES_FORMAT {FORMAT}",
        "enum {",
        *(
            f"    UC_{found.name} = {1 << bit}, // {found.means}, in Unicode {found.unicode}"
            for bit, found in enumerate(tables.classes)
        ),
        "};",
        "",
        f"static const uint{width}_t unicode_ascii_masks[128] = {{",
        *_rows(_ascii_masks(tables)),
        "};",
        f"static const uint32_t unicode_run_starts[{len(tables.starts)}] = {{",
        *_rows(map(hex, tables.starts)),
        "};",
        f"static const uint{width}_t unicode_run_masks[{len(tables.masks)}] = {{",
        *_rows(tables.masks),
        "};",
        "",
        "// The UC_ bits of a code point, or 0 for a number above U+10FFFF.",
        "static inline uint32_t unicode_classes(uint32_t code) {",
        f"    uint32_t low = 0, high = {len(tables.starts)};",
        "    if (code < 128) return unicode_ascii_masks[code];",
        "    while (high - low > 1) {",
        "        uint32_t middle = (low + high) / 2;",
        "        if (unicode_run_starts[middle] <= code) low = middle;",
        "        else high = middle;",
        "    }",
        "    return unicode_run_masks[low];",
        "}",
        *(line for table in tables.mappings for line in _c_mapping(table)),
        "#endif",
    ]
    return "\n".join(lines) + "\n"


def _arrays(table: mappings.Table) -> dict[str, list[int]]:
    arrays = {"keys": table.keys, "starts": table.starts, "values": table.values}
    return {f"{table.name}_{part}": numbers for part, numbers in arrays.items()}


def _c_mapping(table: mappings.Table) -> Iterator[str]:
    name = f"unicode_{table.name}"
    yield ""
    for array, numbers in _arrays(table).items():
        yield from (f"static const uint32_t unicode_{array}[] = {{", *_rows(numbers), "};")
    yield from (
        f"// {table.name}: {table.means}, in Unicode {table.unicode}.",
        "// Points *values at those of a code point, and returns their count: 0 if it has none.",
        f"static inline uint32_t {name}(uint32_t code, const uint32_t **values) {{",
        f"    uint32_t low = 0, high = {len(table.keys)};",
        "    while (high - low > 1) {",
        "        uint32_t middle = (low + high) / 2;",
        f"        if ({name}_keys[middle] <= code) low = middle;",
        "        else high = middle;",
        "    }",
        f"    *values = {name}_values + {name}_starts[low];",
        f"    if ({name}_keys[low] != code) return 0;",
        f"    return {name}_starts[low + 1] - {name}_starts[low];",
        "}",
    )


def _fortran_array(name: str, numbers: list[int]) -> Iterator[str]:
    """In parts, because a statement may have only 255 continuation lines."""
    parts = {f"{name}_{at // 1000}": numbers[at : at + 1000] for at in range(0, len(numbers), 1000)}
    arrays: dict[str, Iterable[object]] = {**parts, name: list(parts)}
    for array, items in arrays.items():
        yield f"  integer(int32), parameter, private :: {array}(*) = [ &"
        yield " &\n".join(_rows(items)) + "]"


def as_fortran(tables: Tables) -> str:
    lines = [
        f"! Written by `tokconform export --as unicode-fortran`, format {FORMAT}. Do not edit.",
        "! Derived from the Unicode Character Database, under the Unicode License v3.",
        "module unicode_tables",
        "  use, intrinsic :: iso_fortran_env, only: int32",
        "  implicit none",
        "  private :: int32",
        "",
        f"  integer, parameter :: unicode_classes_format = {FORMAT}",
        *(
            f"  integer(int32), parameter :: uc_{found.name.lower()} = {1 << bit}"
            f" ! {found.means}, in Unicode {found.unicode}"
            for bit, found in enumerate(tables.classes)
        ),
        "",
        *_fortran_array("starts", tables.starts),
        *_fortran_array("masks", tables.masks),
        *(
            line
            for table in tables.mappings
            for array, numbers in _arrays(table).items()
            for line in _fortran_array(array, numbers)
        ),
        "contains",
        "  ! The uc_ bits of a code point, or 0 for a number that is not one.",
        "  elemental integer(int32) function unicode_classes(code)",
        "    integer(int32), intent(in) :: code",
        "    integer :: low, high, middle",
        "    low = 1",
        "    high = size(starts) + 1",
        "    do while (high - low > 1)",
        "      middle = (low + high) / 2",
        "      if (starts(middle) <= code) then",
        "        low = middle",
        "      else",
        "        high = middle",
        "      end if",
        "    end do",
        "    unicode_classes = merge(masks(low), 0_int32, code >= 0)",
        "  end function",
        *(line for table in tables.mappings for line in _fortran_mapping(table)),
        "end module",
    ]
    return "\n".join(lines) + "\n"


def _fortran_mapping(table: mappings.Table) -> list[str]:
    name = table.name
    return [
        f"  ! {name}: {table.means}, in Unicode {table.unicode}. Empty if a code point has none.",
        f"  pure function unicode_{name}(code) result(values)",
        "    integer(int32), intent(in) :: code",
        "    integer(int32), allocatable :: values(:)",
        "    integer :: low, high, middle",
        "    low = 1",
        f"    high = size({name}_keys) + 1",
        "    do while (high - low > 1)",
        "      middle = (low + high) / 2",
        f"      if ({name}_keys(middle) <= code) then",
        "        low = middle",
        "      else",
        "        high = middle",
        "      end if",
        "    end do",
        f"    high = merge(low + 1, low, {name}_keys(low) == code)",
        f"    values = {name}_values({name}_starts(low) + 1:{name}_starts(high))",
        "  end function",
    ]


WRITERS: dict[str, Callable[[Tables], str]] = {
    "unicode-c": as_c,
    "unicode-fortran": as_fortran,
    "unicode-json": as_json,
}
