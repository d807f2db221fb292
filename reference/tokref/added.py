"""Stage 1: cut added tokens out of the text, exactly as Hugging Face does.

tiktoken's special tokens are the case in which every flag but `special` is off.

>>> scanner = Scanner({"<mask>": AddedToken("<mask>", 7, lstrip=True)})
>>> [segment.text for segment in scanner.cut("a <mask> b", special=True)]
['a', ' <mask>', ' b']
>>> [segment.text for segment in scanner.cut("a <mask> b", special=False)]
['a <mask> b']
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tokref import unicode
from tokref.spans import Spanned


@dataclass(frozen=True)
class AddedToken:
    content: str
    id: int
    special: bool = True  # plain `encode` reads a special token's spelling as ordinary text
    normalized: bool = False  # looked for after normalizing, not before
    lstrip: bool = False  # swallows the white space before it
    rstrip: bool = False  # swallows the white space after it
    single_word: bool = False  # must not touch a word character


class Segment(NamedTuple):
    """An added token, or the text between two of them."""

    start: int  # in characters
    text: str
    token: AddedToken | None


@dataclass(frozen=True, eq=False)
class Scanner:
    tokens: Mapping[str, AddedToken]  # by the spelling to look for

    def cut(self, text: str, special: bool) -> list[Segment]:
        segments = []
        done = 0
        for start, stop, token in self.find(text):
            # A match that is turned down is not searched again for shorter tokens.
            if token.special and not special:
                continue
            if token.single_word and self.touches_word(text, start, stop):
                continue
            while token.lstrip and start > done and self.is_space(text[start - 1]):
                start -= 1
            while token.rstrip and stop < len(text) and self.is_space(text[stop]):
                stop += 1
            if token.lstrip and stop <= done:
                continue  # all of it was swallowed by the token before
            if done < start:
                segments.append(Segment(done, text[done:start], None))
            segments.append(Segment(start, text[start:stop], token))
            done = stop
        if done < len(text):
            segments.append(Segment(done, text[done:], None))
        if type(text) is Spanned:  # a token's span includes the white space that it swallowed
            return [Segment(at, text.part(at, at + len(s)), token) for at, s, token in segments]
        return segments

    def find(self, text: str) -> Iterator[tuple[int, int, AddedToken]]:
        """Leftmost matches, the longest at each place, not overlapping."""
        at = 0
        while self.tokens and (opening := self._openings.search(text, at)):
            start = opening.start()
            at = start + 1
            if spelling := next(self.spellings_at(text, start), None):
                at = start + len(spelling)
                yield start, at, self.tokens[spelling]

    def spellings_at(self, text: str, start: int) -> Iterator[str]:
        """The tokens that the text spells from `start` on, longest first."""
        for length in self._lengths:
            if (spelling := text[start : start + length]) in self.tokens:
                yield spelling

    def is_space(self, char: str) -> bool:
        return char in unicode.white_space()

    def touches_word(self, text: str, start: int, stop: int) -> bool:
        neighbours = text[max(start - 1, 0) : start] + text[stop : stop + 1]
        return any(char in unicode.word(unicode.REGEX_ENGINES) for char in neighbours)

    @cached_property
    def _openings(self) -> re.Pattern[str]:
        return re.compile("|".join(sorted({re.escape(spelling[:2]) for spelling in self.tokens})))

    @cached_property
    def _lengths(self) -> list[int]:
        return sorted({len(spelling) for spelling in self.tokens}, reverse=True)
