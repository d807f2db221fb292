"""What a tokenizer's normalizers map single characters to, as tables to export."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from tokref import unicode
from tokref.fast import Tokenizer
from tokref.normalize import Lowercase, NormalForm
from tokref.unicode import forms


class Table(NamedTuple):
    """The values of `keys[n]` are `values[starts[n]:starts[n + 1]]`."""

    name: str
    means: str
    unicode: str
    keys: list[int]  # code points, rising
    starts: list[int]
    values: list[int]


def tables(tokenizer: Tokenizer) -> list[Table]:
    """Lowercase and decompositions, which BERT needs. Composition is no mapping of characters."""
    return list({table.name: table for table in _tables(tokenizer)}.values())


def _tables(tokenizer: Tokenizer) -> Iterator[Table]:
    for stage in tokenizer.normalizers:
        match stage:
            case Lowercase(version):
                lower = {code: _codes(text) for code, text in unicode.lowercase(version).items()}
                yield _table("lowercase", "each character's lowercase", version, lower)
            case NormalForm("NFD" | "NFKD" as form, version):
                chars = list(~unicode.category("C", version))
                whole = zip(chars, map(stage.normalize, chars), strict=True)
                parts = {ord(char): _codes(text) for char, text in whole if text != char}
                yield _table(form.lower(), f"each character's full {form}", version, parts)
                marks = {ord(char): [n] for char in chars if (n := forms.combining(char))}
                yield _table("combining_class", "what runs of marks are sorted by", version, marks)


def _codes(text: str) -> list[int]:
    return list(map(ord, text))


def _table(name: str, means: str, version: str, rows: Mapping[int, Sequence[int]]) -> Table:
    keys = sorted(rows)
    starts = list(accumulate((len(rows[key]) for key in keys), initial=0))
    return Table(name, means, version, keys, starts, [n for key in keys for n in rows[key]])
