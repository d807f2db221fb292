r"""Text that remembers where in the input each character came from, as `tokenizers` tracks it.

A span counts UTF-8 bytes of the input, and excludes its end. All that a character expands to has
that character's span, and so has a prefix that is put before it:

>>> from tokref.normalize import NormalForm, Replace, normalized
>>> from tokref.split import PrefixSpace, split_by
>>> text = normalized(NormalForm("NFKC"), Spanned.of("½é"))
>>> text.text, text.spans
('1⁄2é', [(0, 2), (0, 2), (0, 2), (2, 4)])
>>> [piece.spans for piece in split_by(PrefixSpace(), Spanned.of("ab"), first=True)]
[[(0, 1), (0, 1), (1, 2)]]

What several characters are composed to has the span of the first, and what they are replaced by
has that of the last:

>>> normalized(NormalForm("NFC"), Spanned.of("e\u0301")).spans
[(0, 1)]
>>> normalized(Replace("  ", " "), Spanned.of("a  b")).spans
[(0, 1), (2, 3), (3, 4)]

Each stage has its own rule for this, in its method `spans`.
"""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

Span = tuple[int, int]


class Token(NamedTuple):
    id: int
    spelling: str  # as the post-processor sees it when it trims the span
    span: Span


class Spanned(str):
    """It can stand wherever a `str` can. The methods of `str` give text without spans."""

    __slots__ = ("origin", "spans", "text")
    text: str  # the same characters, as a plain `str`
    spans: list[Span]  # one for each character
    origin: int  # where the text began in the input, before anything was deleted from it

    def __new__(cls, text: str, spans: list[Span], origin: int = 0) -> Self:
        new = super().__new__(cls, text)
        new.text, new.spans, new.origin = str(text), spans, origin
        return new

    @staticmethod
    def of(text: str) -> "Spanned":
        """A text that has no spans yet is taken for the whole input."""
        if isinstance(text, Spanned):
            return text
        return Spanned(text, list(pairwise(accumulate(widths(text), initial=0))))

    @property
    def span(self) -> Span:
        """From the first character to the last, with whatever was deleted between them."""
        return (self.spans[0][0], self.spans[-1][1]) if self.spans else (self.origin, self.origin)

    def part(self, start: int, stop: int) -> "Spanned":
        spans = self.spans[start:stop]
        return Spanned(self.text[start:stop], spans, spans[0][0] if spans else self.origin)

    def before(self, at: int) -> Span:
        """The span of a character that is inserted here: that of the one before it."""
        return self.spans[at - 1] if at else (self.origin, self.origin)

    def repeated(self, counts: Iterable[int]) -> list[Span]:
        """The spans, where each character becomes so many."""
        return [span for span, n in zip(self.spans, counts, strict=True) for _ in range(n)]

    def changed(self, changes: Iterable[int]) -> list[Span]:
        """The spans of new characters, each described by how it changes the length of the text.

        One with 1 is inserted. One with 0 takes the place of the next old character, and one with
        -N takes its place and deletes the N after it.
        """
        spans, at = [], 0
        for change in changes:
            spans.append(self.before(at) if change > 0 else self.spans[at])
            at += 0 if change > 0 else 1 - change
        return spans

    def becoming(self, text: str, spans: list[Span]) -> "Spanned":
        """What a stage made of this text, with the spans that its rule gives.

        If those do not fit, as for a stage that was varied, all that changed shares one span.
        """
        if len(spans) != len(text):
            head = shared_start(self.text, text)
            tail = shared_start(self.text[head:][::-1], text[head:][::-1])
            middle = self.part(head, len(self) - tail)
            shared = middle.span if middle else self.before(head)
            spans = self.spans[:head] + [shared] * (len(text) - head - tail)
            spans += self.spans[len(self) - tail :]
        return Spanned(text, spans, self.origin)


def widths(text: str) -> list[int]:
    """The bytes of each character."""
    return [1] * len(text) if text.isascii() else [len(char.encode()) for char in text]


def shared_start(one: str, other: str) -> int:
    """How many characters two texts have in common at their start."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
