"""Offsets that count the wrong thing: another unit, or another text than the input.

A UNIT in a value is the one that the port's ready line names. A fault gives what the runner makes
of such a port's numbers, which is always bytes.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate, pairwise, product
from typing import Annotated, Self

import regex

from tokconform.core.model import Stage
from tokconform.core.offset_units import OffsetUnit, Rows, in_bytes, in_unit
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Words, space
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, bytelevel
from tokref.added import Segment
from tokref.normalize import SPACE_MARK
from tokref.offsets import byte_origins, located, spans_whole_characters
from tokref.spans import Span, Spanned, Token

UNITS = tuple(OffsetUnit)
UNIT_WORDS = {
    "bytes": "UTF-8 bytes",
    "chars": "code points",
    "utf16": "UTF-16 units",
    "graphemes": "grapheme clusters",
}
ASTRAL = "\U00010000"
# Each class of characters: how a report says it, and whether a character is in it.
CLASSES: dict[str, tuple[str, Callable[[Tokenizer, str], bool]]] = {
    "deleted": ("that normalization deletes", lambda t, c: not t.normalize(c)),
    "deleted-controls": (
        "that cleaning deletes",
        lambda t, c: not t.normalize(c) and unicodedata.category(c)[0] != "M",
    ),
    "marks": ("that is a combining mark", lambda _, c: unicodedata.category(c)[0] == "M"),
    "astral": ("above U+FFFF", lambda _, c: c >= ASTRAL),
    "two-byte": ("of two bytes", lambda _, c: len(c.encode()) == 2),
    "three-byte": ("of three bytes", lambda _, c: len(c.encode()) == 3),
    "space": ("U+0020", lambda _, c: c == " "),
    "white-space": ("of white space", lambda _, c: c.isspace()),
    "wide-space": ("of white space outside ASCII", lambda _, c: c.isspace() and not c.isascii()),
    "cr": ("U+000D", lambda _, c: c == "\r"),
    "nul": ("U+0000", lambda _, c: c == "\0"),
    "bom": ("U+FEFF", lambda _, c: c == "\ufeff"),
}
# The most that a character is taken for is a surrogate pair, as two sequences of three bytes.
WIDEST = 6
REMEMBERED_ANSWERS = 4000


def on_spans(t: Tokenizer, rewrite: Callable[[Tokenizer, str, Rows], Rows]) -> Tokenizer:
    """Rewrite each answer of `encode_offsets`, given the tokenizer and the text."""

    def offsets(inherited: Callable[[str], Rows], text: str) -> Rows:
        # Unless a later edit has changed a stage, the rewrites of one tokenizer share its spans.
        is_last = owner(inherited) is varied
        return rewrite(owner(inherited), text, _rows(t, text) if is_last else inherited(text))

    varied = override(t, encode_offsets=offsets)
    return varied


@lru_cache(maxsize=REMEMBERED_ANSWERS)
def _rows(t: Tokenizer, text: str) -> Rows:
    return [*t.encode_offsets(text)]


def with_origins(t: Tokenizer, origins: Callable[[Spanned], list[Span]]) -> Tokenizer:
    """Give each byte of a piece, as the model spells it, the span that `origins` says."""

    def locate(_: object, piece: Spanned) -> list[Token]:
        return located(t, piece, t.merge([piece.text]), origins(piece))

    return override(t, locate=locate)


def with_own_bytes(t: Tokenizer) -> Tokenizer:
    """A token that holds part of a character gets just its own bytes."""
    return with_origins(t, lambda piece: byte_origins(t.model, piece, whole_characters=False))


def length(text: str, unit: OffsetUnit) -> int:
    if unit is OffsetUnit.BYTES:
        return len(text.encode())
    return len(text) + sum(char >= ASTRAL for char in text) * (unit is OffsetUnit.UTF16)


def _recounted(rows: Rows, parts: Sequence[str], sizes: Iterable[int]) -> Rows:
    """The spans, if each part of the text counted as its size. No span splits a part."""
    edges = list(accumulate((len(part.encode()) for part in parts), initial=0))
    counts, last = list(accumulate(sizes, initial=0)), len(parts)
    return [
        (
            token_id,
            counts[max(bisect_right(edges, start) - 1, 0)] + max(start - edges[-1], 0),
            counts[min(bisect_left(edges, end), last)] + max(end - edges[-1], 0),
        )
        for token_id, start, end in rows
    ]


def _end_to_end(ids: Iterable[int], sizes: Iterable[int]) -> Rows:
    return [(n, *span) for n, span in zip(ids, pairwise(accumulate(sizes, initial=0)), strict=True)]


@dataclass(frozen=True)
class Units(Value):
    counted: Annotated[str, one_of(UNIT_WORDS)]
    declared: OffsetUnit  # in the ready line; it is not written if it is bytes

    @classmethod
    def read(cls, written: str) -> Self:
        return super().read(written if ":" in written else f"{written}:{OffsetUnit.BYTES}")

    def __str__(self) -> str:
        return super().__str__().removesuffix(f":{OffsetUnit.BYTES}")


def _unit_words(_: Tokenizer, units: Units) -> Words:
    counted, phrase = units.counted, units.declared
    declare = f"say offsets={counted} in the ready line, or " * (counted in UNITS)
    return Words.of(
        Stage.OFFSETS,
        f"offsets count {UNIT_WORDS[counted]}, where the ready line promises {UNIT_WORDS[phrase]}",
        f"To mend it, {declare}count {UNIT_WORDS[phrase]}.",
    )


@space(
    Stage.OFFSETS,
    "offsets count another unit than the ready line promises",
    "Offsets count bytes, chars, utf16 or graphemes. After a colon comes the unit that the ready "
    "line names, unless that is bytes.",
    example="chars",
    read=Units.read,
    tries=[f"{a}:{b}".removesuffix(":bytes") for b, a in product(UNITS, UNIT_WORDS) if a != b],
    words=_unit_words,
    home="bert",
)
def offsets_unit(t: Tokenizer, units: Units) -> Tokenizer:
    counted, phrase = units.counted, units.declared

    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        if counted in UNITS:
            return in_bytes(in_unit(rows, text, OffsetUnit(counted)), text, phrase)
        clusters = regex.findall(r"\X", text)
        return in_bytes(_recounted(rows, clusters, [1] * len(clusters)), text, phrase)

    return on_spans(t, rewrite)


def offsets_in_word_count_characters(t: Tokenizer) -> Tokenizer:
    def in_characters(piece: Spanned) -> list[Span]:
        origins = byte_origins(t.model, piece, spans_whole_characters(t.model))
        edges = sorted({edge for span in origins for edge in span})
        counted = {edge: edges[0] + at for at, edge in enumerate(edges)}
        return [(counted[start], counted[end]) for start, end in origins]

    return with_origins(t, in_characters)


def offsets_of_mapped_text(t: Tokenizer) -> Tokenizer | None:
    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        sizes = (len(bytelevel.ALPHABET[byte].encode()) for byte in text.encode())
        places = [*accumulate(sizes, initial=0)]
        return [(n, *(places[min(at, len(places) - 1)] for at in span)) for n, *span in rows]

    return on_spans(with_own_bytes(t), rewrite) if t.model.byte_level else None


def _counted_as_spelled(spell: Callable[[bytes], bytes], piece: Spanned) -> list[Span]:
    start = piece.span[0]
    return [*pairwise(range(start, start + len(spell(piece.text.encode())) + 1))]


def offsets_in_mapped_piece(t: Tokenizer) -> Tokenizer | None:
    origins = partial(_counted_as_spelled, lambda data: bytelevel.spell(data).encode())
    return with_origins(t, origins) if t.model.byte_level else None


def offsets_in_marked_piece(t: Tokenizer) -> Tokenizer | None:
    origins = partial(_counted_as_spelled, bytes)
    return with_origins(t, origins) if SPACE_MARK in t.model.vocab else None


def offsets_of_normalized_text(t: Tokenizer, unit: OffsetUnit) -> Tokenizer | None:
    def segments(inherited: Callable[..., list[Segment]], text: str, special: bool) -> object:
        found, done = inherited(text, special), 0
        for at, segment in enumerate(found if isinstance(text, Spanned) else ()):
            edges = list(accumulate((length(char, unit) for char in segment.text), initial=done))
            found[at] = segment._replace(text=Spanned(segment.text, [*pairwise(edges)], done))
            done = edges[-1]
        return found

    if not t.normalizers:
        return None
    varied = override(t, segments=segments)
    return on_spans(varied, lambda _, text, rows: in_bytes(rows, text, unit))


# What a port may do to a text before it counts in it: a phrase, and the change itself.
REWRITES: dict[str, tuple[str, Callable[[str], str]]] = {
    "trimmed": ("without its leading white space", str.lstrip),
    "squeezed": ("with its white space squeezed", lambda s: regex.sub(r"\s+", " ", s).lstrip()),
    "lf": ("with CR LF turned into LF", lambda s: s.replace("\r\n", "\n")),
    "lowered": ("in lower case", str.lower),
    **{
        form.lower(): (f"in {form}", partial(unicodedata.normalize, form))
        for form in ("NFC", "NFD", "NFKC", "NFKD")
    },
}


@dataclass(frozen=True)
class Copy(Value):
    rewrite: Annotated[str, one_of(REWRITES)]
    unit: OffsetUnit


def _rewrite_words(_: Tokenizer, value: Copy) -> Words:
    return Words.of(
        Stage.OFFSETS,
        f"offsets are places in a copy of the text {REWRITES[value.rewrite][0]}",
        "Count in the input as it was given. Where a copy is made, map its places back.",
    )


@space(
    Stage.OFFSETS,
    "offsets are places in a rewritten copy of the text",
    f"REWRITE:UNIT. The copy is one of {', '.join(REWRITES)}.",
    example="trimmed:bytes",
    read=Copy.read,
    tries=[f"{name}:{unit}" for name, unit in product(REWRITES, UNITS)],
    words=_rewrite_words,
    home="bert",
)
def offsets_of_rewritten_text(t: Tokenizer, value: Copy) -> Tokenizer:
    (_, copy_of), unit = REWRITES[value.rewrite], value.unit

    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        def place(byte: int) -> int:
            return length(copy_of(text.encode()[:byte].decode(errors="ignore")), unit)

        if copy_of(text) == text:
            return rows
        return in_bytes([(n, place(start), place(end)) for n, start, end in rows], text, unit)

    return on_spans(t, rewrite)


def offsets_count_prefix(t: Tokenizer, unit: OffsetUnit) -> Tokenizer | None:
    def rewrite(varied: Tokenizer, text: str, rows: Rows) -> Rows:
        if text.startswith((" ", SPACE_MARK)):
            return rows
        spaced = t.encode_offsets(f" {text}")
        return in_bytes(in_unit(spaced, f" {text}", unit), text, unit) if rows else rows

    return on_spans(t, rewrite) if t.encode("a") == t.encode(" a") else None


def _text_of(t: Tokenizer, token_id: int) -> bytes:
    text = t.token_bytes(token_id).removeprefix(getattr(t.model, "prefix", "").encode())
    return text if t.model.byte_level else text.replace(SPACE_MARK.encode(), b" ")


def _summed(t: Tokenizer, unit: OffsetUnit, text_of: Callable[[int], bytes]) -> Tokenizer:
    """Each span starts where the last one ended, and is as long as `text_of` its token."""

    def size(token_id: int) -> int:
        data = text_of(token_id)
        return len(data) if unit == "bytes" else length(data.decode(errors="replace"), unit)

    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        ids = [row[0] for row in rows]
        return in_bytes(_end_to_end(ids, map(size, ids)), text, unit)

    return on_spans(t, rewrite)


def offsets_sum_token_texts(t: Tokenizer, unit: OffsetUnit) -> Tokenizer:
    return _summed(t, unit, partial(_text_of, t))


def offsets_sum_spellings(t: Tokenizer, unit: OffsetUnit) -> Tokenizer:
    return _summed(t, unit, lambda token_id: t.spelling(token_id).encode())


def offsets_searched(t: Tokenizer) -> Tokenizer:
    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        data = text.encode()
        found = ((n, data.find(data[a:b]) if a < b else a, b - a) for n, a, b in rows)
        return [(token_id, start, start + size) for token_id, start, size in found]

    return on_spans(t, rewrite)


def span_given_as_length(t: Tokenizer, unit: OffsetUnit) -> Tokenizer:
    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        return in_bytes([(n, a, b - a) for n, a, b in in_unit(rows, text, unit)], text, unit)

    return on_spans(t, rewrite)


def offsets_overflow(t: Tokenizer, size: int) -> Tokenizer:
    return on_spans(t, lambda _, text, rows: [(n, a % size, b % size) for n, a, b in rows])


@dataclass(frozen=True)
class Miscount(Value):
    kind: Annotated[str, one_of(CLASSES)]
    width: int
    unit: OffsetUnit


def _miscount_words(_: Tokenizer, value: Miscount) -> Words:
    kind, width, unit = value.kind, value.width, value.unit
    counts = f"counts as {width} of the {UNIT_WORDS[unit]}" if width else "is not counted"
    return Words.of(
        Stage.OFFSETS,
        f"in offsets, each character {CLASSES[kind][0]} {counts}",
        f"Count the {UNIT_WORDS[unit]} of the input as it was given.",
        "So every span after one is out of place.",
    )


@space(
    Stage.OFFSETS,
    "some characters are miscounted in offsets",
    f"CLASS:WIDTH:UNIT. Each character of a class ({', '.join(CLASSES)}) counts as WIDTH units.",
    example="deleted:0:bytes",
    read=Miscount.read,
    guess=lambda clue: (
        Miscount(kind, width, unit)
        for kind, (_, holds) in CLASSES.items()
        if any(holds(clue.reference, char) for char in set(clue.text))
        for width, unit in product(range(WIDEST + 1), UNITS)
    ),
    words=_miscount_words,
    home="bert",
)
def characters_miscounted(t: Tokenizer, value: Miscount) -> Tokenizer:
    kind, width, unit = value.kind, value.width, value.unit

    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        members = {char for char in set(text) if CLASSES[kind][1](t, char)}
        sizes = (width if char in members else length(char, unit) for char in text)
        return in_bytes(_recounted(rows, text, sizes), text, unit) if members else rows

    return on_spans(t, rewrite)
