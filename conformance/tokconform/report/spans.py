"""A text with the two spans of one token marked in it: the right one, and the port's."""

from typing import NamedTuple

from tokconform.report.data import Data
from tokconform.report.model import Finding
from tokconform.report.text import counted, show_text

CONTEXT = 12  # bytes that are shown on each side of the two spans
LONGEST_PART = 40  # characters of what is shown before, in or after a span
CONTINUATION = range(0x80, 0xC0)  # the bytes of UTF-8 that begin no character


class Marked(NamedTuple):
    """The text before, in and after a span, each as a literal. Only the second is never empty."""

    side: str  # "expected" or "got"
    before: str
    inside: str
    after: str
    place: str  # the span, in words

    def __str__(self) -> str:
        parts = (self.before, f"[{self.inside}]", self.after)
        return f"{self.side:<9}{' '.join(filter(None, parts))}  {self.place}"


def marked(finding: Finding) -> list[Marked]:
    """For the first token that differs, if it differs only in its span."""
    expected, got = finding.expected, finding.got
    if not (isinstance(expected, Data) and isinstance(got, Data) and expected.spans and got.spans):
        return []
    pairs = zip(expected.rows, got.rows, strict=False)
    right, wrong = next(((a, b) for a, b in pairs if a != b), ((0,), (1,)))
    if right[0] != wrong[0]:
        return []
    text, edges = finding.input.raw, (*right[1:], *wrong[1:])
    first = _character_start(text, min(edges) - CONTEXT)
    last = _character_start(text, max(edges) + CONTEXT)
    return [
        _mark(side, text, range(first, last), *row[1:])
        for side, row in (("expected", right), ("got", wrong))
    ]


def _character_start(text: bytes, at: int) -> int:
    at = min(max(at, 0), len(text))
    while 0 < at < len(text) and text[at] in CONTINUATION:
        at -= 1
    return at


def _mark(side: str, text: bytes, view: range, start: int, end: int) -> Marked:
    place = f"bytes {start:,} to {end:,}"
    if end < start:
        place += ", which is backwards"
    elif start < 0 or end > len(text):
        place += f", of a text of {counted(len(text), 'byte')}"
    start = min(max(start, view.start), view.stop)
    end = min(max(end, start), view.stop)
    before, inside, after = (
        show_text(part, LONGEST_PART) if part else ""
        for part in (text[view.start : start], text[start:end], text[end : view.stop])
    )
    before, after = "…" * (view.start > 0) + before, after + "…" * (view.stop < len(text))
    return Marked(side, before, inside or '""', after, place)
