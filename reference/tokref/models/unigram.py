"""Unigram: of all the ways to cut a piece into tokens, take the one whose scores sum highest.

>>> scores = {"a": -1.0, "b": -2.0, "aa": -2.0, "ab": -2.5}
>>> vocab = {"<unk>": 0, "a": 1, "b": 2, "aa": 3, "ab": 4}
>>> model = Unigram(vocab=vocab, scores=scores, unknown="<unk>", lowest_score=-2.5)
>>> model.tokens("aab")  # -3.5, against -4 for "aa b" and for "a a b"
['a', 'ab']

Of equal sums, the one with the longest last token wins. A run of unknown characters is one token:

>>> model.tokens("aaa??b"), model.encode("aaa??b")
(['a', 'aa', '??', 'b'], [1, 3, 0, 2])

Sums are rounded, so which of two nearly equal ways wins depends on the arithmetic. The defaults
are those of `tokenizers`. SentencePiece has `single_precision`, and `rebase_beyond=100_000`.
"""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from tokref.errors import VocabularyError
from tokref.models import Extent, byte_tokens, look_up, size


class Step(NamedTuple):
    """The last token of the best known way to some place in the piece."""

    start: int
    total: float  # the sum of the scores of the whole way


def single(number: float) -> float:
    """The nearest 32-bit float."""
    return array("f", [number])[0]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Unigram:
    vocab: Mapping[str, int]
    scores: Mapping[str, float]  # of the tokens that text can match
    user_defined: frozenset[str] = frozenset()  # kept for writing: they compete by their scores
    unknown: str | None  # None: an unknown character is an error
    lowest_score: float  # the libraries take it over different tokens, so the reader gives it
    unknown_penalty: float = 10.0  # an unknown character scores this much below the lowest
    fuse_unknown: bool = True
    byte_fallback: bool = False
    single_precision: bool = False  # every sum is rounded to 32 bits
    rebase_beyond: float | None = None  # sums start again from 0 when they are further from it

    @property
    def byte_level(self) -> bool:
        return False

    def encode(self, piece: str) -> list[int]:
        return [token_id for token in self.tokens(piece) for token_id in self.ids(token)]

    def tokens(self, piece: str) -> list[str]:
        """The piece, cut into tokens and runs of unknown characters."""
        return self.fuse(self.best_path(piece))

    def best_path(self, piece: str) -> list[str]:
        """Viterbi's search: extend the best way to each place by every token that starts there."""
        best: dict[int, Step] = {0: Step(0, 0.0)}  # by the place where the way ends
        for start in range(len(piece)):
            self.rebase(best, start)
            for stop, score in self.candidates(piece, start):
                total = self.add(best[start].total, score)
                if stop not in best or self.beats(total, best[stop].total):
                    if self.unknown is None and piece[start:stop] not in self.scores:
                        raise VocabularyError(f"The vocabulary has no token for {piece[start]!r}.")
                    best[stop] = Step(start, total)
        path, stop = [], len(piece)
        while stop:
            path.append(piece[best[stop].start : stop])
            stop = best[stop].start
        return path[::-1]

    def candidates(self, piece: str, start: int) -> Iterator[tuple[int, float]]:
        """The end and the score of each token that the piece spells from `start` on."""
        for stop in range(start + 1, min(start + self.longest, len(piece)) + 1):
            if (score := self.scores.get(piece[start:stop])) is not None:
                yield stop, score
        if piece[start] not in self.scores:  # even if longer tokens begin with it
            yield start + 1, self.unknown_score()

    def unknown_score(self) -> float:
        return self.add(self.lowest_score, -self.unknown_penalty)

    def add(self, total: float, score: float) -> float:
        return single(total + score) if self.single_precision else total + score

    def beats(self, total: float, best_so_far: float) -> bool:
        """A tie keeps the way that was found first, whose last token starts earliest."""
        return total > best_so_far

    def rebase(self, best: dict[int, Step], start: int) -> None:
        """Take a large sum off all the ways that are still open, to keep their precision."""
        base = best[start].total
        if self.rebase_beyond is not None and abs(base) > self.rebase_beyond:
            for stop in range(start, start + self.longest + 1):
                if stop in best:
                    best[stop] = Step(best[stop].start, self.add(best[stop].total, -base))

    def fuse(self, path: list[str]) -> list[str]:
        """Join each run of unknown characters. The unknown token's own spelling counts as one."""
        if not self.fuse_unknown:
            return path
        tokens: list[str] = []
        for known, run in groupby(path, lambda part: part in self.scores and part != self.unknown):
            parts = list(run)
            tokens += parts if known else ["".join(parts)]
        return tokens

    def ids(self, token: str) -> list[int]:
        """The ID of a token, or the IDs that stand in for unknown text."""
        if token in self.scores:
            return [self.vocab[token]]
        if self.byte_fallback and all(byte in self.vocab for byte in byte_tokens(token)):
            return look_up(byte_tokens(token), self.vocab)
        return look_up([token if self.unknown is None else self.unknown], self.vocab)

    @cached_property
    def longest(self) -> int:
        """The most characters that a token has."""
        return max(map(len, self.scores), default=0) or 1

    def extents(self, spelled: str, tokens: list[str]) -> list[Extent]:
        """Each of the byte tokens that stand in for a run of unknown characters gets the run."""
        extents, start = [], 0
        for text in self.tokens(spelled):
            stop, in_bytes = start + size(text), byte_tokens(text)
            byte_ids = [*map(self.vocab.get, in_bytes)]
            fell_back = text not in self.scores and self.ids(text) == byte_ids
            extents += [(spelling, start, stop) for spelling in (in_bytes if fell_back else [text])]
            start = stop
        return extents
