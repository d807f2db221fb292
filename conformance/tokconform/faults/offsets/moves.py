"""The space of ways in which the ends of spans may be moved.

A move is written TOKENS:START:END:UNIT. So `last:start:end-1:chars` ends the last token's span one
character early, and `added:zero:zero:bytes` gives each added token the span 0-0.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product, takewhile
from typing import Annotated, NamedTuple

from tokconform.core.model import Stage
from tokconform.core.offset_units import OffsetUnit, Rows, in_bytes, in_unit
from tokconform.core.operations import SPANS
from tokconform.faults import values
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.offsets.counting import UNITS, on_spans
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer
from tokref.normalize import SPACE_MARK
from tokref.spans import Span, Spanned

# The end of a span is proposed to lie at most this many units from a landmark. That is the
# length of [UNK] and of <unk>, which a port may give as the length of what they stand for.
FARTHEST_MOVE = 5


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

    def last_character(self, at: int) -> int:
        return self.end(at) - max(len(self.covered(at)[-1:].encode()), 1)

    def space_before(self, at: int) -> int:
        return int(self.data.endswith(b" ", 0, max(self.start(at), 0)))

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
        return [
            piece.span
            for segment, pieces in self.t.pieces(Spanned.of(self.text), True)
            for piece in map(Spanned.of, pieces)
            for _ in ([segment.token.id] if segment.token else self.t.merge([piece.text]))
        ]


# Each row here and in LANDMARKS has a phrase for reports, and a function of a layout and a token's
# index. Of rows that fit the same failures, the earlier one is named.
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
    "space-before": ("the space before it", lambda s, at: s.start(at) - s.space_before(at)),
    "marks-end": ("the end of the marks that follow", lambda s, at: s.end(at) + s.marks_after(at)),
    "last-character": ("the start of its last character", Layout.last_character),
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


@dataclass(frozen=True)
class SpanMove(Value):
    tokens: Annotated[str, one_of(TOKENS)]
    start: Edge
    end: Edge
    unit: OffsetUnit

    def length(self) -> int:
        """Only what differs from the right spans counts."""
        ends = ((self.start, "start"), (self.end, "end"))
        moved = sum((edge.landmark != right) + bool(edge.by) for edge, right in ends)
        return moved + (self.tokens != "all") + (self.unit is not OffsetUnit.BYTES)

    def apply(self, t: Tokenizer, text: str, rows: Rows) -> Rows:
        layout, start, end = Layout(t, text, rows), self.start, self.end
        places = [at for at in range(len(rows)) if TOKENS[self.tokens][1](layout, at)]
        marks = [
            (at, *(LANDMARKS[e.landmark][1](layout, at) for e in (start, end))) for at in places
        ]
        shifted = [(at, a + start.by, b + end.by) for at, a, b in in_unit(marks, text, self.unit)]
        moved = {at: span for at, *span in in_bytes(shifted, text, self.unit)}
        return [(token_id, *moved.get(at, span)) for at, (token_id, *span) in enumerate(rows)]


def move_words(_: Tokenizer, move: SpanMove) -> Words:
    ends = (("starts", move.start, Edge("start")), ("ends", move.end, Edge("end")))
    wrong = " and ".join(f"{verb} {edge.say()}" for verb, edge, right in ends if edge != right)
    return Words.of(
        Stage.OFFSETS,
        f"the span of {TOKENS[move.tokens][0]} {wrong or 'is right'}",
        "Give each token the span from the first input character that it came from to the last, "
        "with the end excluded.",
    )


def likely_moves(clue: Clue) -> Iterator[SpanMove]:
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
            # A distance from any other landmark would fit the failure only by chance.
            farthest = FARTHEST_MOVE if name in ("start", "end", "zero", "last-character") else 0
            if len(gaps) == 1 and abs(by := gaps.pop()) <= farthest:
                yield Edge(name, by)

    for unit in UNITS:
        for tokens, start, end in product(kinds, edges(1, unit), edges(2, unit)):
            if start.by or end.by or unit is OffsetUnit.BYTES:
                yield SpanMove(tokens, start, end, unit)


@space(
    Stage.OFFSETS,
    "the ends of some spans are moved",
    f"TOKENS:START:END:UNIT. TOKENS is one of {', '.join(TOKENS)}. START and END are each one of "
    f"{', '.join(LANDMARKS)}, perhaps with a distance such as +1.",
    example="last:start:end+1:bytes",
    read=SpanMove.read,
    guess=likely_moves,
    words=move_words,
    home="bert",
)
def spans_moved(t: Tokenizer, move: SpanMove) -> Tokenizer:
    return on_spans(t, move.apply)
