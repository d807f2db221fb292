"""Stage 5, beyond the wrapper of one text: pairs with their type IDs, limits, and trimmed spans.

BERT's template for a pair, where 101 is [CLS] and 102 is [SEP]:

>>> bert = PostProcessor(
...     pair=(Slot(101, 0), Slot(Text.FIRST, 0), Slot(102, 0), Slot(Text.SECOND, 1), Slot(102, 1))
... )
>>> bert.join([7], [8, 9])
[(101, 0), (7, 0), (102, 0), (8, 1), (9, 1), (102, 1)]

Under a limit, the longer text is cut first. If both must be, it keeps the odd token:

>>> bert.longest_first(2, 9, room=7), bert.longest_first(9, 5, room=7)
((2, 5), (4, 3))
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import accumulate, takewhile
from typing import NamedTuple

from tokref import bytelevel, unicode
from tokref.errors import VocabularyError
from tokref.spans import Span, Token, widths

SPELLED_SPACE = bytelevel.spell(b" ")  # Ġ


class Text(Enum):
    FIRST = "A"
    SECOND = "B"


class Slot(NamedTuple):
    """A place in a template."""

    holds: int | Text  # a token's ID, or all the tokens of one of the texts
    type_id: int


Template = tuple[Slot, ...]
BARE_PAIR: Template = (Slot(Text.FIRST, 0), Slot(Text.SECOND, 1))  # with no post-processor


@dataclass(frozen=True)
class Trim:
    """`trim_offsets`: take the spaces that a token is spelled with off both ends of its span."""

    add_prefix_space: bool  # then the one space that may have been added is spared

    def spans(self, text: str, tokens: Sequence[Token]) -> list[Span]:
        """Each end moves by whole characters of the input."""
        edges = list(accumulate(widths(text), initial=0))
        spans = []
        for index, (_, spelling, span) in enumerate(tokens):
            leading, trailing = self.spaces(spelling), self.spaces(reversed(spelling))
            if self.spares(index == 0 or span[0] == 0, leading):
                leading = 0
            if leading or trailing:
                start, end = (min(bisect_left(edges, edge), len(text)) for edge in span)
                start, end = self.inward(start, end, leading, trailing)
                span = edges[start], edges[end]
            spans.append(span)
        return spans

    def spaces(self, spelling: Iterable[str]) -> int:
        return sum(1 for _ in takewhile(self.is_space, spelling))

    def is_space(self, char: str) -> bool:
        """The spellings of a line break and a tab, Ċ and ĉ, do not count."""
        return char == SPELLED_SPACE or char in unicode.white_space()

    def spares(self, is_first: bool, leading: int) -> bool:
        return self.add_prefix_space and is_first and leading == 1

    def inward(self, start: int, end: int, leading: int, trailing: int) -> tuple[int, int]:
        """A token of spaces alone becomes empty, at its end."""
        start = min(start + leading, end)
        return start, max(end - trailing, start) if end >= trailing else end


@dataclass(frozen=True)
class PostProcessor:
    """What wraps a single text is `Tokenizer.wrapper`."""

    pair: Template | None = None  # None: the file does not say how to wrap a pair
    trims: tuple[Trim, ...] = ()
    # In a sequence of processors, the library may keep room for other tokens than it adds. This is
    # by how many it is off, for one text and for two.
    miscount: tuple[int, int] = (0, 0)

    def trimmed(self, text: str, tokens: list[Token]) -> list[Token]:
        for trim in self.trims:
            spans = trim.spans(text, tokens)
            tokens = [token._replace(span=span) for token, span in zip(tokens, spans, strict=True)]
        return tokens

    def room(self, limit: int, added: int, texts: int) -> int:
        """How many tokens of the texts fit beside the `added` ones, which are never cut."""
        added += self.miscount[texts - 1]
        if limit < added:
            raise VocabularyError(f"A limit of {limit} leaves no room for {added} wrapper tokens.")
        return limit - added

    def cut(self, ids: list[int], size: int) -> list[int]:
        return ids[:size]

    def longest_first(self, first: int, second: int, room: int) -> tuple[int, int]:
        """How many tokens each text keeps. Of two equally long, the second counts as longer."""
        shorter = min(first, second, room // 2)
        longer = min(max(first, second), room - shorter)
        return (longer, shorter) if first > second else (shorter, longer)

    def cut_pair(
        self, first: list[int], second: list[int], limit: int
    ) -> tuple[list[int], list[int]]:
        added = sum(isinstance(slot.holds, int) for slot in self.template())
        sizes = self.longest_first(len(first), len(second), self.room(limit, added, 2))
        return self.cut(first, sizes[0]), self.cut(second, sizes[1])

    def template(self) -> Template:
        if self.pair is None:
            raise VocabularyError(
                "The vocabulary does not say how to wrap a pair. Use the model's tokenizer.json."
            )
        return self.pair

    def join(self, first: list[int], second: list[int]) -> list[tuple[int, int]]:
        """The wrapped pair, each token with its type ID. An empty text is still a text."""
        texts = {Text.FIRST: first, Text.SECOND: second}
        return [
            (token_id, self.type_of(slot))
            for slot in self.template()
            for token_id in ([slot.holds] if isinstance(slot.holds, int) else texts[slot.holds])
        ]

    def type_of(self, slot: Slot) -> int:
        return slot.type_id


def padded(rows: list[list[int]], side: str) -> list[list[tuple[int, int]]]:
    """Each ID with its mask. The ID of padding is the model's choice, and is 0 here."""
    longest = max(map(len, rows), default=0)
    parts = (([(n, 1) for n in row], [(0, 0)] * (longest - len(row))) for row in rows)
    return [padding + row if side == "left" else row + padding for row, padding in parts]
