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
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import add

from tokref import bytelevel
from tokref.decode import BYTE_TOKEN
from tokref.errors import Unsupported
from tokref.models import Extent, Model, byte_tokens, end_to_end, look_up, size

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

    def extents(self, spelled: str, tokens: list[str]) -> list[Extent]:
        """A token that the piece does not spell is the unknown one, and reaches to the next."""
        piece, extents, at = spelled.encode(), [], 0
        texts = [
            bytes([int(byte[1], 16)]) if (byte := BYTE_TOKEN.fullmatch(token)) else token.encode()
            for token in tokens
        ]
        for token, (text, following) in zip(tokens, pairwise([*texts, b""]), strict=True):
            if piece.startswith(text, at):
                stop = at + len(text)
            else:
                stop = max(at, piece.find(following, at + 1)) if following else len(piece)
            extents.append((token, at, stop))
            at = stop
        return extents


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

    def extents(self, spelled: str, tokens: list[str]) -> list[Extent]:
        """A token is as long as the symbols that it was merged from."""
        symbols, sizes = self._sized_symbols(spelled), []
        for token in tokens:
            formed, total = next(symbols, (token, 0))
            while len(formed) < len(token) and (following := next(symbols, None)):
                formed, total = self.join(formed, following[0]), total + following[1]
            sizes.append(total)
        return end_to_end(tokens, sizes)

    def _sized_symbols(self, spelled: str) -> Iterator[tuple[str, int]]:
        """The symbols that merging starts from, as in `stand_ins`, each with its size.

        A character that is dropped has none, so the spans of later tokens are too early.
        """
        pending = 0  # the size of an unknown token that is yet to come
        for at, char in enumerate(spelled):
            symbol = self.prefix * (at > 0) + char + self.suffix * (at == len(spelled) - 1)
            known, as_bytes = symbol in self.vocab, byte_tokens(symbol)
            if not known and self.byte_fallback and all(byte in self.vocab for byte in as_bytes):
                yield from ((byte, 1) for byte in as_bytes)
                continue
            if pending and self.unknown is not None and (known or not self.fuse_unknown):
                yield self.unknown, pending
                pending = 0
            if known:
                yield symbol, size(char)
            elif self.unknown is not None:
                pending += size(char)
        if pending and self.unknown is not None:
            yield self.unknown, pending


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
