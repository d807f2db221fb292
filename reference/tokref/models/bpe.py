"""Stage 4: turn a piece into tokens. Three kinds of BPE, which differ in how they rank a pair."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add, getitem, iadd

from tokref import bytelevel
from tokref.errors import VocabularyError
from tokref.models.merge import NEVER, SHORT, WINDOW, Join, merge, merge_by_lookup, merge_in_windows
from tokref.normalize import SPACE_MARK


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BPE(ABC):
    vocab: Mapping[str, int]
    byte_level: bool  # pieces and tokens are spelled one character a byte: see bytelevel.py
    whole_piece: bool  # a piece that is a token is that token, whatever merging would give

    def encode(self, piece: str) -> list[int]:
        spelled = self.spell(piece)
        if self.whole_piece and spelled in self.vocab:
            return [self.vocab[spelled]]
        return self.ids(self.merge(self.symbols(spelled)))

    def spell(self, piece: str) -> str:
        return bytelevel.spell(piece.encode()) if self.byte_level else piece

    def symbols(self, spelled: str) -> list[str]:
        """What merging starts from."""
        return list(spelled)

    @abstractmethod
    def rank(self, left: str, right: str) -> int: ...

    @property
    def join(self) -> Join:
        return add

    def merge(self, symbols: list[str]) -> list[str]:
        return merge(symbols, self.rank, self.join)

    def ids(self, tokens: list[str]) -> list[int]:
        try:
            return list(map(self.vocab.__getitem__, tokens))
        except KeyError as error:
            raise VocabularyError(f"The vocabulary has no token for {error}.") from None

    def encode_all(self, pieces: Iterable[str]) -> Iterable[int]:
        """`encode` for each piece, through a cache."""
        return reduce(iadd, map(self._cache.__getitem__, pieces), [])

    @cached_property
    def _cache(self) -> dict[str, list[int]]:
        # The shortcuts pass over methods that a subclass may have replaced.
        return _Memo(self._encode_quickly if type(self) in _PLAIN_MODELS else self.encode)

    def _encode_quickly(self, piece: str) -> list[int]:
        if len(piece) > 2 * WINDOW:
            spelled = self.spell(piece)
            if spelled not in self.vocab and self._symbols_are_characters(spelled):
                return self.ids(merge_in_windows(spelled, self.rank))
        return self.encode(piece)

    def _symbols_are_characters(self, spelled: str) -> bool:
        return True


class _Memo(dict[str, list[int]]):
    def __init__(self, encode: Callable[[str], list[int]]) -> None:
        self.encode = encode

    def __missing__(self, piece: str) -> list[int]:
        ids = self.encode(piece)
        if len(self) > 150_000:
            self.clear()
        if len(piece) < 100:
            self[piece] = ids
        return ids


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RankBPE(BPE):
    """tiktoken: any two neighbours merge if together they spell a token. Its ID is the rank."""

    byte_level: bool = True
    whole_piece: bool = True

    def rank(self, left: str, right: str) -> int:
        return self.vocab.get(left + right, NEVER)

    def _encode_quickly(self, piece: str) -> list[int]:
        data = piece.encode()
        if len(data) > 2 * SHORT or not self.byte_level:
            return super()._encode_quickly(piece)
        spelled = bytelevel.spell(data)
        if self.whole_piece and spelled in self.vocab:
            return [self.vocab[spelled]]
        pair_ranks = map(getitem, map(self._byte_pair_ranks.__getitem__, data), data[1:])
        return self.ids(merge_by_lookup(spelled, pair_ranks, self.vocab))

    @cached_property
    def _byte_pair_ranks(self) -> list[list[int]]:
        get = self.vocab.get
        return [[get(a + b, NEVER) for b in bytelevel.ALPHABET] for a in bytelevel.ALPHABET]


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

    def _symbols_are_characters(self, spelled: str) -> bool:
        return not (self.prefix or self.suffix) and all(c in self.vocab for c in set(spelled))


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

    def encode_all(self, pieces: Iterable[str]) -> Iterable[int]:
        if self._tokens_stay_in_words:  # then words can be merged, and cached, one by one
            pieces = (word for piece in pieces for word in _WORD.findall(piece))
        return super().encode_all(pieces)

    def _symbols_are_characters(self, spelled: str) -> bool:
        return not any(symbol in spelled for symbol in self.user_defined)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        order = {score: n for n, score in enumerate(sorted({*self.scores.values()}, reverse=True))}
        return {token: order[score] for token, score in self.scores.items()}

    @cached_property
    def _symbol(self) -> re.Pattern[str]:
        longest_first = sorted(self.user_defined, key=len, reverse=True)
        return re.compile("|".join([*map(re.escape, longest_first), "."]), re.DOTALL)

    @cached_property
    def _tokens_stay_in_words(self) -> bool:
        spanning = any(SPACE_MARK in token.lstrip(SPACE_MARK) for token in self.scores)
        return SPACE_MARK in self.scores and not spanning


_PLAIN_MODELS = (RankBPE, MergeListBPE, ScoreBPE)
_WORD = re.compile(f"(?s:(?=.)){SPACE_MARK}*[^{SPACE_MARK}]*")


def byte_tokens(symbol: str) -> list[str]:
    return [f"<0x{byte:02X}>" for byte in symbol.encode()]
