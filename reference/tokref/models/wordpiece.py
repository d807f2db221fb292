"""WordPiece, BERT's model: take the longest token at each place in a word, and never go back.

>>> vocab = {"[UNK]": 0, "un": 1, "und": 2, "##do": 3, "##one": 4, "##tie": 5}
>>> model = WordPiece(vocab=vocab)
>>> model.tokens("untie"), model.tokens("undone")
(['un', '##tie'], ['und', '##one'])

"un ##do" would spell the next word. But "und" is longer, and no token can follow it:

>>> model.tokens("undo")
['[UNK]']
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from tokref.models import Extent, end_to_end, look_up, size


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WordPiece:
    vocab: Mapping[str, int]
    unknown: str = "[UNK]"
    prefix: str = "##"  # marks every token but a word's first
    max_chars: int = 100  # a longer word is unknown, whatever it spells

    @property
    def byte_level(self) -> bool:
        return False

    def encode(self, piece: str) -> list[int]:
        return self.ids(self.tokens(piece))

    def tokens(self, word: str) -> list[str]:
        if self.too_long(word):
            return [self.unknown]
        tokens: list[str] = []
        start = 0
        while start < len(word):
            stop = self.match(word, start)
            if stop is None:
                return self.give_up(tokens, word[start:])
            tokens.append(self.spell(word, start, stop))
            start = stop
        return tokens

    def too_long(self, word: str) -> bool:
        """The limit counts the scalar values of the normalized word."""
        return len(word) > self.max_chars

    def match(self, word: str, start: int) -> int | None:
        """Where the token that begins at `start` ends, or None if no token begins there."""
        for stop in self.stops(word, start):
            if self.spell(word, start, stop) in self.vocab:
                return stop
        return None

    def stops(self, word: str, start: int) -> Iterable[int]:
        """The ends to try, in order: the furthest first."""
        return range(min(len(word), start + self._longest), start, -1)

    def spell(self, word: str, start: int, stop: int) -> str:
        """How the vocabulary spells this part of the word."""
        return self.prefix + word[start:stop] if start else word[:stop]

    def give_up(self, found: list[str], rest: str) -> list[str]:
        """The tokens of a word whose `rest` begins with no token. Those found so far are lost."""
        return [self.unknown]

    def ids(self, tokens: list[str]) -> list[int]:
        return look_up(tokens, self.vocab)

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.vocab), default=0)

    def extents(self, spelled: str, tokens: list[str]) -> list[Extent]:
        """The prefix takes no room, and the unknown token takes the whole word."""
        later = [size(token.removeprefix(self.prefix)) for token in tokens[1:]]
        return end_to_end(tokens, [size(spelled) - sum(later), *later])
