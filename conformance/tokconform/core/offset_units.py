r"""The units in which a port may count offsets, and the conversions between them and bytes.

>>> text = "é\U0001f600b"
>>> in_unit([(7, 2, 6), (8, 6, 7)], text, OffsetUnit.UTF16)
[(7, 1, 3), (8, 3, 4)]
>>> in_bytes(_, text, OffsetUnit.UTF16)
[(7, 2, 6), (8, 6, 7)]
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import accumulate, pairwise

from tokconform.core.model import CheckError
from tokref.spans import widths

Rows = list[tuple[int, ...]]  # for each token its ID, its start and its end

ASTRAL_WIDTH = 4  # bytes of a character that takes two UTF-16 units


class OffsetUnit(StrEnum):
    """Its value is what follows `offsets=` in a ready line."""

    BYTES = "bytes"
    CHARS = "chars"
    UTF16 = "utf16"

    @classmethod
    def named(cls, name: object) -> "OffsetUnit":
        try:
            return cls(str(name))
        except ValueError:
            raise CheckError(
                f"The port counts offsets in {str(name)[:20]!r}, which is no unit. Say offsets="
                "bytes, offsets=chars for code points, or offsets=utf16."
            ) from None


def _edges(text: str, unit: OffsetUnit) -> Sequence[int]:
    """The byte at which each unit begins, and last the length of the text."""
    if unit is OffsetUnit.BYTES or text.isascii():
        return range(len(text.encode()) + 1)
    sizes = widths(text)
    if unit is OffsetUnit.UTF16:
        sizes = [part for n in sizes for part in ((2, 2) if n == ASTRAL_WIDTH else (n,))]
    return list(accumulate(sizes, initial=0))


def in_bytes(rows: Iterable[Sequence[int]], text: str, unit: OffsetUnit) -> Rows:
    """An offset outside the text stays as far outside, so that no wrong one becomes right."""
    edges = _edges(text, unit)
    last = len(edges) - 1

    def byte_at(offset: int) -> int:
        return offset if offset < 0 else edges[min(offset, last)] + max(offset - last, 0)

    return [(token_id, byte_at(start), byte_at(end)) for token_id, start, end in rows]


def in_unit(rows: Iterable[Sequence[int]], text: str, unit: OffsetUnit) -> Rows:
    """The reverse of `in_bytes`. Only bytes can say that a span holds part of a character."""
    edges = _edges(text, unit)

    def offset_of(byte: int) -> int:
        return byte if byte < 0 else bisect_right(edges, byte) - 1 + max(byte - edges[-1], 0)

    spans = rows if unit is OffsetUnit.BYTES else widened(rows, text)
    return [(token_id, offset_of(start), offset_of(end)) for token_id, start, end in spans]


def widened(rows: Iterable[Sequence[int]], text: str) -> Rows:
    """Each span that holds part of a character gets all of it."""
    edges = _edges(text, OffsetUnit.CHARS)

    def whole(start: int, end: int) -> tuple[int, int]:
        inside = 0 <= start <= end <= edges[-1]
        if not inside:
            return start, end
        return edges[bisect_right(edges, start) - 1], edges[bisect_left(edges, end)]

    return [(token_id, *whole(start, end)) for token_id, start, end in rows]


def own_bytes(ids: Sequence[int], tokens: Mapping[int, bytes]) -> Rows:
    """The spans of a rank file, in which tokens spell the text end to end."""
    spans = pairwise(accumulate((len(tokens.get(n, b"")) for n in ids), initial=0))
    return [(token_id, *span) for token_id, span in zip(ids, spans, strict=True)]


def narrowed(rows: Rows, text: str, tokens: Mapping[int, bytes]) -> Rows:
    """For a rank file: each span that is just its token's bytes, widened, becomes those bytes."""
    exact = own_bytes([row[0] for row in rows], tokens)
    both = zip(rows, exact, widened(exact, text), strict=True)
    return [narrow if row == wide else row for row, narrow, wide in both]
