"""Spans whose ends are in the wrong place: known mistakes, and the space that most of them lie in.

A move is written TOKENS:START:END:UNIT. So `last:start:end-1:chars` ends the last token's span one
character early, and `added:zero:zero:bytes` gives each added token the span 0-0.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product, takewhile
from typing import NamedTuple

from tokconform.faults import values
from tokconform.faults.derived.counting import UNITS, offsets_fault, on_spans
from tokconform.faults.edits import override
from tokconform.faults.fault import Clue, Fault, Words
from tokconform.model import Stage
from tokconform.offset_units import OffsetUnit, Rows, in_bytes, in_unit, widened
from tokconform.operations import SPANS
from tokref import Tokenizer
from tokref.normalize import SPACE_MARK
from tokref.offsets import Stretch
from tokref.postprocess import Trim
from tokref.spans import Span, Spanned

FARTHEST_MOVE = 4  # units from a landmark, of the moves that are guessed


class Layout:
    """A text with its tokens, and the places near each token that an end may be moved to."""

    def __init__(self, t: Tokenizer, text: str, rows: Rows) -> None:
        self.t, self.text, self.rows, self.data = t, text, rows, text.encode()

    def start(self, at: int) -> int:
        return self.rows[at][1] if at < len(self.rows) else len(self.data)

    def end(self, at: int) -> int:
        return self.rows[at][2] if at >= 0 else 0

    def covered(self, at: int) -> str:
        return self.data[self.start(at) : self.end(at)].decode(errors="ignore")

    def word(self, at: int) -> Span:
        return self._words[at] if at < len(self._words) else (self.start(at), self.end(at))

    def spaces(self, at: int, strip: Callable[[str], str]) -> int:
        return len(self.covered(at).encode()) - len(strip(self.covered(at)).encode())

    def marks_after(self, at: int) -> int:
        after = self.data[self.end(at) :].decode(errors="ignore")
        return len("".join(takewhile(lambda c: unicodedata.category(c)[0] == "M", after)).encode())

    def overlaps_next(self, at: int) -> bool:
        return 0 <= at < len(self.rows) - 1 and self.start(at + 1) < self.end(at)

    def is_space_mark(self, at: int) -> bool:
        return self.t.token_bytes(self.rows[at][0]) in (b" ", SPACE_MARK.encode())

    def is_unknown(self, at: int) -> bool:
        return self.t.spelling(self.rows[at][0]) in ("<unk>", "[UNK]")

    def is_added(self, at: int) -> bool:
        named = (token.content for token in self.t.added if token.id == self.rows[at][0])
        return any(content.strip() in self.covered(at) for content in named)

    @cached_property
    def _words(self) -> list[Span]:
        t, tracker = self.t, self.t.tracker
        segments = tracker.segments(t, tracker.raw_segments(t, self.text, True), True)
        return [p.text.span for p in tracker.pieces(t, segments) for _ in tracker.merge(t, [p])]


# Each has its words, and a function of a layout and a token's index. The plainest come first.
TOKENS: dict[str, tuple[str, Callable[[Layout, int], bool]]] = {
    "all": ("each token", lambda s, at: True),
    "added": ("an added token", Layout.is_added),
    "unknown": ("the unknown token", Layout.is_unknown),
    "first": ("the first token", lambda s, at: at == 0),
    "last": ("the last token", lambda s, at: at == len(s.rows) - 1),
    "later": ("each token but the first", lambda s, at: at > 0),
    "ordinary": ("each token but an added one", lambda s, at: not s.is_added(at)),
    "continuing": ("a word's later token", lambda s, at: at > 0 and s.word(at) == s.word(at - 1)),
    "opening": ("a word's first token", lambda s, at: at == 0 or s.word(at) != s.word(at - 1)),
    "after-added": ("a token after an added one", lambda s, at: at > 0 and s.is_added(at - 1)),
    "blank": ("a token of white space", lambda s, at: not s.covered(at).strip()),
    "not-blank": ("a token with more than spaces", lambda s, at: bool(s.covered(at).strip())),
    "prefix": ("a prefix on its own", lambda s, at: s.is_space_mark(at) and s.overlaps_next(at)),
    "sharing": ("a token that overlaps the one before", lambda s, at: s.overlaps_next(at - 1)),
    "shared": ("a token that overlaps the next", Layout.overlaps_next),
    "not-ascii": ("a token outside ASCII", lambda s, at: not s.covered(at).isascii()),
}
LANDMARKS: dict[str, tuple[str, Callable[[Layout, int], int]]] = {
    "start": ("its right start", Layout.start),
    "end": ("its right end", Layout.end),
    "zero": ("0", lambda s, at: 0),
    "previous-end": ("the end of the token before", lambda s, at: s.end(at - 1)),
    "next-start": ("the start of the next token", lambda s, at: s.start(at + 1)),
    "word-start": ("the start of its word", lambda s, at: s.word(at)[0]),
    "word-end": ("the end of its word", lambda s, at: s.word(at)[1]),
    "trimmed-start": (
        "the end of its leading white space",
        lambda s, at: s.start(at) + s.spaces(at, str.lstrip),
    ),
    "trimmed-end": (
        "the start of its trailing white space",
        lambda s, at: s.end(at) - s.spaces(at, str.rstrip) * bool(s.covered(at).strip()),
    ),
    "marks-end": ("the end of the marks that follow", lambda s, at: s.end(at) + s.marks_after(at)),
    "text-end": ("the end of the text", lambda s, at: len(s.data)),
}


class Edge(NamedTuple):
    landmark: str
    by: int = 0  # units after it

    @classmethod
    def read(cls, text: str) -> "Edge":
        landmark, by, *_ = *re.split(r"(?=[+-][0-9])", text, maxsplit=1), "0"
        return cls(values.one_of(LANDMARKS)(landmark), int(by))

    def __str__(self) -> str:
        return f"{self.landmark}{self.by:+}" if self.by else self.landmark

    def say(self) -> str:
        side = "after" if self.by > 0 else "before"
        return f"{f'{abs(self.by)} {side}' if self.by else 'at'} {LANDMARKS[self.landmark][0]}"


class Move(NamedTuple):
    tokens: str
    start: Edge
    end: Edge
    unit: OffsetUnit

    @classmethod
    def read(cls, text: str) -> "Move":
        tokens, start, end, unit = values.fields(text, 4)
        return cls(
            values.one_of(TOKENS)(tokens), Edge.read(start), Edge.read(end), OffsetUnit(unit)
        )

    def apply(self, t: Tokenizer, text: str, rows: Rows) -> Rows:
        layout, start, end = Layout(t, text, rows), self.start, self.end
        places = [at for at in range(len(rows)) if TOKENS[self.tokens][1](layout, at)]
        marks = [
            (at, *(LANDMARKS[e.landmark][1](layout, at) for e in (start, end))) for at in places
        ]
        shifted = [(at, a + start.by, b + end.by) for at, a, b in in_unit(marks, text, self.unit)]
        moved = {at: span for at, *span in in_bytes(shifted, text, self.unit)}
        return [(token_id, *moved.get(at, span)) for at, (token_id, *span) in enumerate(rows)]


def _move_words(_: Tokenizer, move: Move) -> Words:
    ends = (("starts", move.start, Edge("start")), ("ends", move.end, Edge("end")))
    wrong = " and ".join(f"{verb} {edge.say()}" for verb, edge, right in ends if edge != right)
    return Words.of(
        Stage.OFFSETS,
        f"the span of {TOKENS[move.tokens][0]} {wrong or 'is right'}",
        "Give each token the span from the first input character that it came from to the last, "
        "with the end excluded.",
    )


def _moves(clue: Clue) -> Iterator[str]:
    """Each move that puts all the differing spans where the port has them."""
    if not (clue.expected.ok and clue.got.ok):
        return
    text, right, got = clue.text, SPANS.rows(clue.expected.payload), SPANS.rows(clue.got.payload)
    if [row[0] for row in right] != [row[0] for row in got]:
        return
    layout = Layout(clue.varied, text, right)
    wrong = [at for at, row in enumerate(right) if row != got[at]]
    kinds = [name for name, (_, holds) in TOKENS.items() if all(holds(layout, at) for at in wrong)]

    def edges(column: int, unit: OffsetUnit) -> Iterator[Edge]:
        theirs = in_unit([(at, got[at][column], got[at][column]) for at in wrong], text, unit)
        for name, (_, place) in LANDMARKS.items():
            marks = in_unit(
                [(at, place(layout, at), place(layout, at)) for at in wrong], text, unit
            )
            gaps = {one[column] - mark[column] for one, mark in zip(theirs, marks, strict=True)}
            # Only the right ends and 0 are near enough to a cause for a distance to mean anything.
            farthest = FARTHEST_MOVE if name in ("start", "end", "zero") else 0
            if len(gaps) == 1 and abs(by := gaps.pop()) <= farthest:
                yield Edge(name, by)

    for unit in UNITS:
        for tokens, start, end in product(kinds, edges(1, unit), edges(2, unit)):
            if start.by or end.by or unit is OffsetUnit.BYTES:
                yield f"{tokens}:{start}:{end}:{unit}"


def _known(name: str, move: str, title: str, mistake: str, fix: str, home: str = "bert") -> Fault:
    """A move that has been met before. One that ends in a colon takes its unit as a value."""

    def vary(t: Tokenizer, unit: OffsetUnit = OffsetUnit.BYTES) -> Tokenizer:
        return on_spans(t, Move.read(f"{move.removesuffix(':')}:{unit}").apply)

    known = Fault(name, Stage.OFFSETS, title, mistake, fix, vary, home)
    if move.endswith(":"):
        return replace(known, example=OffsetUnit.BYTES.value, read=OffsetUnit, tries=UNITS)
    return known


span_end_included = _known(
    "span-end-included",
    "all:start:end-1:",
    "the end of a span is included",
    "Each span ends at the last of its {value}, and not after it.",
    "Exclude the end: END is the start of what follows.",
)
offsets_from_one = _known(
    "offsets-from-one",
    "all:start+1:end+1:",
    "offsets count from 1",
    "The first of the text's {value} has the offset 1.",
    "Count from 0.",
)
span_of_whole_word = _known(
    "span-of-whole-word",
    "all:word-start:word-end",
    "each token has the span of its whole word",
    "The tokens of a word all get the span of the piece that the split stage made.",
    "Add each token's place within the piece to the piece's start.",
)
span_takes_gap = _known(
    "span-takes-gap",
    "all:previous-end:end",
    "a span starts where the one before it ended",
    "White space and deleted characters between two tokens are given to the second.",
    "Start each span at the token's own first character. Spans may leave gaps, and may overlap.",
)
added_token_span_empty = _known(
    "added-token-span-empty",
    "added:zero:zero",
    "an added token in the text has the span 0-0",
    "An added token that the input spells out is treated like one that the wrapper adds.",
    "Give it the span of its spelling in the input.",
)
prefix_span_empty = _known(
    "prefix-span-empty",
    "prefix:start:start",
    "a prefix that is a token of its own has an empty span",
    "The U+2581 or space that is put before a word has no width, as in sentencepiece.",
    "Give it the span of the character after it, as tokenizers does.",
    "t5",
)
shared_character_given_to_first = _known(
    "shared-character-given-to-first",
    "sharing:previous-end:end",
    "a character in several tokens is given to the first alone",
    "Spans never overlap, so the later tokens of a split or expanded character lose it.",
    "Give each token that holds part of a character the span of the whole character.",
    "roberta",
)
shared_character_given_to_last = _known(
    "shared-character-given-to-last",
    "shared:start:next-start",
    "a character in several tokens is given to the last alone",
    "Spans never overlap, so the earlier tokens of a split or expanded character lose it.",
    "Give each token that holds part of a character the span of the whole character.",
    "roberta",
)


@offsets_fault(
    "a span ends inside a character",
    "A token that holds part of a character gets just its own bytes, as it would in a rank file.",
    "Widen each span to whole characters, so that the tokens of one character overlap.",
    home="roberta",
)
def spans_split_characters(t: Tokenizer) -> Tokenizer | None:
    if not (t.model.byte_level and t.tracker.rounds(t.model)):
        return None
    return replace(t, tracker=override(t.tracker, rounds=lambda *_: False))


@offsets_fault(
    "spans are widened to whole characters",
    "A token that holds part of a character gets all of it, as it would in tokenizers.",
    "In a rank file a token's span is its own bytes. A port that cannot say so counts in "
    "characters, and puts offsets=chars in its ready line.",
)
def spans_widened(t: Tokenizer) -> Tokenizer | None:
    return None if t.tracker.rounds(t.model) else on_spans(t, lambda _, s, rows: widened(rows, s))


def _with_trims(t: Tokenizer, *trims: Trim) -> Tokenizer:
    return replace(t, post_processor=replace(t.post_processor, trims=trims))


@offsets_fault(
    "spans keep their leading spaces",
    "The post-processor's trim_offsets is ignored.",
    "Move each end of a span inwards by the spaces that the token is spelled with at that end.",
    home="roberta",
)
def trim_offsets_ignored(t: Tokenizer) -> Tokenizer | None:
    return _with_trims(t) if t.post_processor.trims else None


@offsets_fault(
    "spaces are trimmed off spans, unasked",
    "Spans lose their leading and trailing spaces, though no post-processor sets trim_offsets.",
    "Trim only if the post-processor says so. The flag of a pre-tokenizer or decoder does nothing.",
)
def trim_offsets_unasked(t: Tokenizer) -> Tokenizer | None:
    return None if t.post_processor.trims else _with_trims(t, Trim(add_prefix_space=False))


@offsets_fault(
    "the first token's leading space is trimmed by the wrong rule",
    "Trimming spares one space at the start of the text only under add_prefix_space. This port "
    "has that the other way round.",
    "Read add_prefix_space from the post-processor that trims.",
    home="roberta",
)
def trim_offsets_first_space(t: Tokenizer) -> Tokenizer | None:
    trims = [Trim(not trim.add_prefix_space) for trim in t.post_processor.trims]
    return _with_trims(t, *trims) if trims else None


@offsets_fault(
    "a span leaves out the spaces that its added token swallows",
    "An added token with lstrip or rstrip gets the span of its spelling alone.",
    "Include the white space that it strips. Only trim_offsets takes that off again.",
    home="xlm-r",
)
def stripped_spaces_not_in_span(t: Tokenizer) -> Tokenizer | None:
    stripping = any(token.lstrip or token.rstrip for token in t.added)
    return (
        on_spans(t, Move.read("added:trimmed-start:trimmed-end:bytes").apply) if stripping else None
    )


def _from_zero(stretches: list[Stretch], added_too: bool) -> list[Stretch]:
    def moved(text: Spanned) -> Spanned:
        return Spanned(text.text, [(a - text.span[0], b - text.span[0]) for a, b in text.spans])

    return [Stretch(moved(s) if added_too or not token else s, token) for s, token in stretches]


@offsets_fault(
    "offsets start again after each added token",
    "The text between added tokens is encoded on its own, and its place is not added back.",
    "Add the start of each segment to the spans of its tokens.",
    home="bert",
)
def offsets_restart_after_added_token(t: Tokenizer) -> Tokenizer:
    tracker = override(t.tracker, raw_segments=lambda f, *given: _from_zero(f(*given), False))
    return replace(t, tracker=tracker)


@offsets_fault(
    "offsets start again in each word",
    "Spans are places in the piece that the split stage made, and not in the input.",
    "Add the start of each piece to the spans of its tokens.",
    home="bert",
)
def offsets_restart_in_each_word(t: Tokenizer) -> Tokenizer:
    return replace(t, tracker=override(t.tracker, pieces=lambda f, *g: _from_zero(f(*g), True)))


@offsets_fault(
    "encode_offsets adds the wrapper's tokens",
    "The answer holds the post-processor's tokens, with the span 0-0.",
    "Turn that off in the adapter: encode_offsets has the tokens of encode_special.",
    home="bert",
)
def offsets_wrapped(t: Tokenizer) -> Tokenizer | None:
    before, after = ([(token_id, 0, 0) for token_id in side] for side in t.wrapper)
    return on_spans(t, lambda _, s, rows: [*before, *rows, *after]) if before or after else None


@offsets_fault(
    "the ends of some spans are moved",
    f"TOKENS:START:END:UNIT. TOKENS is one of {', '.join(TOKENS)}. START and END are each one of "
    f"{', '.join(LANDMARKS)}, perhaps with a distance such as +1.",
    "Give each token the span of the input that it came from.",
    example="last:start:end+1:bytes",
    read=Move.read,
    guess=_moves,
    words=_move_words,
    home="bert",
)
def spans_moved(t: Tokenizer, move: Move) -> Tokenizer:
    return on_spans(t, move.apply)
