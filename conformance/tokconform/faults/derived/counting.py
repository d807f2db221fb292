"""Offsets that count the wrong thing: another unit, or another text than the input.

A UNIT in a value is the one that the port's ready line names. A fault gives what the runner makes
of such a port's numbers, which is always bytes.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Annotated, Self

import regex

from tokconform.core.model import Stage
from tokconform.core.offset_units import OffsetUnit, Rows, in_bytes, in_unit
from tokconform.faults import values
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Fault, Words, fault
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer
from tokref.normalize import SPACE_MARK
from tokref.offsets import Stretch
from tokref.spans import Span, Spanned

offsets_fault = partial(fault, Stage.OFFSETS)

UNITS = tuple(OffsetUnit)
UNIT_WORDS = {
    "bytes": "UTF-8 bytes",
    "chars": "code points",
    "utf16": "UTF-16 units",
    "graphemes": "grapheme clusters",
}
ASTRAL = "\U00010000"
# Each class of characters: its words, and whether a character is in it.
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
WIDEST = 6  # units that a character may be taken for: a surrogate pair, as two sequences of three


def on_spans(t: Tokenizer, rewrite: Callable[[Tokenizer, str, Rows], Rows]) -> Tokenizer:
    """Rewrite each answer of `encode_offsets`, given the tokenizer and the text."""
    return override(t, encode_offsets=lambda inner, text: rewrite(owner(inner), text, inner(text)))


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
    counted, said = units.counted, units.declared
    declare = f"say offsets={counted} in the ready line, or " * (counted in UNITS)
    return Words.of(
        Stage.OFFSETS,
        f"offsets count {UNIT_WORDS[counted]}, where the ready line promises {UNIT_WORDS[said]}",
        f"To mend it, {declare}count {UNIT_WORDS[said]}.",
    )


@offsets_fault(
    "offsets count another unit than the ready line promises",
    "Offsets count bytes, chars, utf16 or graphemes. After a colon comes the unit that the ready "
    "line names, unless that is bytes.",
    "Name the right unit in the ready line, or convert.",
    example="chars",
    read=Units.read,
    tries=[f"{a}:{b}".removesuffix(":bytes") for b, a in product(UNITS, UNIT_WORDS) if a != b],
    words=_unit_words,
    home="bert",
)
def offsets_unit(t: Tokenizer, units: Units) -> Tokenizer:
    counted, said = units.counted, units.declared

    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        if counted in UNITS:
            return in_bytes(in_unit(rows, text, OffsetUnit(counted)), text, said)
        clusters = regex.findall(r"\X", text)
        return in_bytes(_recounted(rows, clusters, [1] * len(clusters)), text, said)

    return on_spans(t, rewrite)


@offsets_fault(
    "offsets within a word count characters",
    "A word's start is in bytes, but the places of its tokens within it are counted in characters.",
    "Count bytes within the word too: convert each character index before it is added.",
    home="bert",
)
def offsets_in_word_count_characters(t: Tokenizer) -> Tokenizer:
    def byte_origins(inherited: Callable[..., list[Span]], model: object, piece: Spanned) -> object:
        origins = inherited(model, piece)
        edges = sorted({edge for span in origins for edge in span})
        counted = {edge: edges[0] + at for at, edge in enumerate(edges)}
        return [(counted[start], counted[end]) for start, end in origins]

    return replace(t, tracker=override(t.tracker, byte_origins=byte_origins))


@offsets_fault(
    "offsets are places in the normalized text",
    "Offsets count the {value} of the text as the normalizer left it, so they drift after each "
    "character that it expands, composes or deletes.",
    "Keep, for each normalized character, the span of the input that it came from.",
    example="bytes",
    read=OffsetUnit,
    tries=UNITS,
    home="bert",
)
def offsets_of_normalized_text(t: Tokenizer, unit: OffsetUnit) -> Tokenizer | None:
    def segments(inherited: Callable[..., list[Stretch]], *arguments: object) -> Iterator[Stretch]:
        done = 0
        for text, token in inherited(*arguments):
            edges = list(accumulate((length(char, unit) for char in text.text), initial=done))
            yield Stretch(Spanned(text.text, list(pairwise(edges)), done), token)
            done = edges[-1]

    if not t.normalizers:
        return None
    tracker = override(t.tracker, segments=lambda *arguments: list(segments(*arguments)))
    return on_spans(replace(t, tracker=tracker), lambda _, text, rows: in_bytes(rows, text, unit))


# What a port may do to a text before it counts in it: the words for the result, and the deed.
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


@offsets_fault(
    "offsets are places in a rewritten copy of the text",
    f"REWRITE:UNIT. The copy is one of {', '.join(REWRITES)}.",
    "Count in the input as it was given.",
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


@offsets_fault(
    "offsets count a prefix that the input does not have",
    "The space that is put before the text is counted, so each offset after it is too large by "
    "one of its {value}.",
    "Give the prefix the span of the character after it, and leave the other spans as they are.",
    example="bytes",
    read=OffsetUnit,
    tries=UNITS,
    home="t5",
)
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


def _summed(name: str, what: str, text_of: Callable[[Tokenizer, int], bytes]) -> Fault:
    def vary(t: Tokenizer, unit: OffsetUnit) -> Tokenizer:
        def size(token_id: int) -> int:
            data = text_of(t, token_id)
            return len(data) if unit == "bytes" else length(data.decode(errors="replace"), unit)

        def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
            ids = [row[0] for row in rows]
            return in_bytes(_end_to_end(ids, map(size, ids)), text, unit)

        return on_spans(t, rewrite)

    return Fault(
        name,
        Stage.OFFSETS,
        f"offsets are sums of the lengths of {what}",
        f"Each span starts where the last one ended, and has as many {{value}} as {what} do. But "
        "tokens do not spell the input end to end.",
        "Carry each character's span through normalizing and splitting, and read them off.",
        vary,
        home="bert",
        example="bytes",
        read=OffsetUnit,
        tries=UNITS,
    )


offsets_sum_token_texts = _summed("offsets-sum-token-texts", "decoded tokens", _text_of)
offsets_sum_spellings = _summed(
    "offsets-sum-spellings", "the vocabulary's entries", lambda t, n: t.spelling(n).encode()
)


@offsets_fault(
    "a span is the first place where the token's text occurs",
    "Spans are found by searching the input from its start, so a repeated token gets the first.",
    "Keep track of the place while tokenizing. Searching also fails after normalization.",
    home="bert",
)
def offsets_searched(t: Tokenizer) -> Tokenizer:
    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        data = text.encode()
        found = ((n, data.find(data[a:b]) if a < b else a, b - a) for n, a, b in rows)
        return [(token_id, start, start + size) for token_id, start, size in found]

    return on_spans(t, rewrite)


@offsets_fault(
    "the end of a span is given as its length",
    "The third number of each token is the length of its span in {value}.",
    "Answer ID START END, where END is the start plus the length.",
    example="bytes",
    read=OffsetUnit,
    tries=UNITS,
    home="roberta",
)
def span_given_as_length(t: Tokenizer, unit: OffsetUnit) -> Tokenizer:
    def rewrite(_: Tokenizer, text: str, rows: Rows) -> Rows:
        return in_bytes([(n, a, b - a) for n, a, b in in_unit(rows, text, unit)], text, unit)

    return on_spans(t, rewrite)


@offsets_fault(
    "offsets overflow at {value}",
    "Offsets are kept in an integer that is too narrow, and start from 0 again at {value}.",
    "Keep offsets in integers of 32 bits or more.",
    example=256,
    read=values.size,
    tries=("256", "65536"),
    sized=True,
    home="bert",
)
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


@offsets_fault(
    "some characters are miscounted in offsets",
    f"CLASS:WIDTH:UNIT. Each character of a class ({', '.join(CLASSES)}) counts as WIDTH units.",
    "Count the input as it was given.",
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
