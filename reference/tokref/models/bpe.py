"""Byte-pair encoding: one merge loop, and three kinds of model that rank a pair in their own ways.

The same tokens can give different answers. Here "b c" merges first, and "a bc" is not listed:

>>> vocab = {"a": 0, "b": 1, "c": 2, "bc": 3, "ab": 4, "abc": 5}
>>> RankBPE(vocab=vocab).encode("abcc")
[5, 2]
>>> merges = {("b", "c"): 0, ("a", "b"): 1, ("ab", "c"): 2}
>>> MergeListBPE(vocab=vocab, merges=merges, byte_level=True).encode("abcc")
[0, 3, 2]
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import add

from tokref import bytelevel
from tokref.errors import Unsupported
from tokref.models import Model, byte_tokens, look_up

NEVER = 1 << 40  # the rank of a pair that cannot merge; an int compares faster than infinity

Rank = Callable[[str, str], int]
Join = Callable[[str, str], str]


def merge_plainly(parts: list[str], rank: Rank, join: Join = add) -> list[str]:
    """Merge the best pair, the leftmost of equals, one at a time, until no pair can merge."""
    while True:
        ranks = [rank(left, right) for left, right in pairwise(parts)]
        best = min(ranks, default=NEVER)
        if best == NEVER:
            return parts
        at = ranks.index(best)
        parts = [*parts[:at], join(parts[at], parts[at + 1]), *parts[at + 2 :]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BPE(ABC):
    vocab: Mapping[str, int]
    byte_level: bool
    whole_piece: bool  # a piece that is a token is that token, whatever merging would give
    loop: Callable[[list[str], Rank, Join], list[str]] = merge_plainly

    def encode(self, piece: str) -> list[int]:
        spelled = self.spell(piece)
        if self.whole_piece and spelled in self.vocab:
            return [self.vocab[spelled]]
        return self.ids(self.merge(self.symbols(spelled)))

    def spell(self, piece: str) -> str:
        return bytelevel.spell(piece.encode()) if self.byte_level else piece

    def symbols(self, spelled: str) -> list[str]:
        """The row of symbols that merging starts from."""
        return list(spelled)

    @abstractmethod
    def rank(self, left: str, right: str) -> int:
        """How early two neighbours merge, lowest first, or NEVER."""

    @property
    def join(self) -> Join:
        """How two neighbours are spelled once they have merged."""
        return add

    def merge(self, symbols: list[str]) -> list[str]:
        return self.loop(symbols, self.rank, self.join)

    def ids(self, tokens: list[str]) -> list[int]:
        return look_up(tokens, self.vocab)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RankBPE(BPE):
    """tiktoken: any two neighbours merge if together they spell a token. Its ID is the rank."""

    byte_level: bool = True
    whole_piece: bool = True

    def rank(self, left: str, right: str) -> int:
        return self.vocab.get(left + right, NEVER)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MergeListBPE(BPE):
    """Hugging Face: only listed pairs merge, in the order of the list. IDs play no part."""

    merges: Mapping[tuple[str, str], int]
    whole_piece: bool = False  # `ignore_merges`
    prefix: str = ""  # marks every symbol but a piece's first
    suffix: str = ""  # marks a piece's last symbol
    byte_fallback: bool = False
    unknown: str | None = None
    fuse_unknown: bool = False

    def rank(self, left: str, right: str) -> int:
        return self.merges.get((left, right), NEVER)

    @property
    def join(self) -> Join:
        skip = len(self.prefix)
        return (lambda left, right: left + right[skip:]) if skip else add

    def symbols(self, spelled: str) -> list[str]:
        marked = list(spelled)
        if self.prefix:
            marked[1:] = [self.prefix + char for char in marked[1:]]
        if self.suffix and marked:
            marked[-1] += self.suffix
        return marked if all(map(self.vocab.__contains__, marked)) else self.stand_ins(marked)

    def stand_ins(self, marked: list[str]) -> list[str]:
        """Replace symbols that have no token, or drop them, before any merging."""
        symbols: list[str] = []
        pending: list[str] = []  # an unknown token waits here; byte tokens overtake it
        for symbol in marked:
            if symbol in self.vocab:
                symbols += [*pending, symbol]
                pending = []
            elif self.byte_fallback and all(t in self.vocab for t in byte_tokens(symbol)):
                symbols += byte_tokens(symbol)
            elif self.unknown is not None:
                symbols += [] if self.fuse_unknown else pending
                pending = [self.unknown]
        return symbols + pending


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreBPE(BPE):
    """SentencePiece: neighbours merge if together they spell a token, the highest score first."""

    scores: Mapping[str, float]  # of the tokens that merging may produce
    user_defined: frozenset[str] = frozenset()  # matched whole, and never merged further
    byte_fallback: bool
    unknown: str
    byte_level: bool = False
    whole_piece: bool = False

    def rank(self, left: str, right: str) -> int:
        if left in self.user_defined or right in self.user_defined:
            return NEVER
        return self._ranks.get(left + right, NEVER)

    def symbols(self, spelled: str) -> list[str]:
        return self._symbol.findall(spelled) if self.user_defined else list(spelled)

    def ids(self, tokens: list[str]) -> list[int]:
        """Here symbols that have no token are replaced after merging."""
        known: list[str] = []
        for token in tokens:
            if token in self.vocab:
                known.append(token)
            elif self.byte_fallback:
                known += byte_tokens(token)
            elif known[-1:] != [self.unknown]:
                known.append(self.unknown)
        return super().ids(known)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        order = {score: n for n, score in enumerate(sorted({*self.scores.values()}, reverse=True))}
        return {token: order[score] for token, score in self.scores.items()}

    @cached_property
    def _symbol(self) -> re.Pattern[str]:
        longest_first = sorted(self.user_defined, key=len, reverse=True)
        return re.compile("|".join([*map(re.escape, longest_first), "."]), re.DOTALL)


def as_bpe(model: Model) -> BPE:
    """The model itself, for work that makes sense only if it is BPE."""
    if not isinstance(model, BPE):
        raise Unsupported(f"this needs a BPE model, and the vocabulary has {type(model).__name__}.")
    return model
