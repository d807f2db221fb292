"""Faster ways to the answers of models/: a memo, and the quickest loop that is exact for each."""

import re
from array import array
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import cached_property, lru_cache, partial, reduce
from heapq import heapify, heappop, heappush
from math import inf
from operator import add, getitem, iadd
from weakref import WeakKeyDictionary

from tokref import bytelevel
from tokref.models import Model
from tokref.models.bpe import BPE, NEVER, Join, MergeListBPE, Rank, RankBPE, ScoreBPE
from tokref.models.unigram import Unigram
from tokref.normalize import SPACE_MARK

HEAP_FROM = 40  # symbols, from which a heap is faster than a scan
WINDOW = 256  # symbols of a very long piece that are merged at a time
MEMO_CHARACTERS = 4_000_000  # a memo that outgrows this starts again
ENTRY_CHARACTERS = 20  # An entry takes about as much room as this many more characters.
PREFIXES_FROM = 24  # characters of a piece, from which Unigram's table of prefixes saves time
PREFIXES_COST = 4  # of building that table, in look-ups for each token of the vocabulary
_WORD = re.compile(f"(?s:(?=.)){SPACE_MARK}*[^{SPACE_MARK}]*")

Encode = Callable[[str], list[int]]


class _Memo(dict[str, list[int]]):
    def __init__(self, encode: Encode) -> None:
        self.encode, self.room = encode, MEMO_CHARACTERS

    def __missing__(self, piece: str) -> list[int]:
        self.room -= ENTRY_CHARACTERS + len(piece)
        if self.room < 0:
            self.clear()
            self.room = MEMO_CHARACTERS
        ids = self[piece] = self.encode(piece)
        return ids


# Tokenizers that have the same model share its memo. A memo runs a copy of the model, since one
# that held its own key would never be freed.
_memos: WeakKeyDictionary[Model, _Memo] = WeakKeyDictionary()


def encoder(model: Model) -> Encode:
    """A faster `model.encode`. The lists that it returns are shared, and must not be changed."""
    if (memo := _memos.get(model)) is None:
        memo = _memos[model] = _Memo(_shortcut(model))
    return memo.__getitem__


def _shortcut(model: Model) -> Encode:
    # Types must match exactly, since a shortcut passes over methods that a subclass may replace.
    if type(model) is Unigram and model.unknown is not None:
        return _Viterbi(copy(model)).encode
    if isinstance(model, Unigram) and model.unknown is not None and _searches_as_usual(model):
        varied = copy(model)
        vars(varied)["best_path"] = _Viterbi(copy(model)).best_path
        return varied.encode
    if isinstance(model, BPE):
        quick = copy(model)  # Unlike `replace`, this keeps the tables that the model has built.
        vars(quick)["loop"] = merge
        return _bpe_shortcut(quick)
    return copy(model).encode


def _searches_as_usual(model: Unigram) -> bool:
    of_search = ("best_path", "candidates", "add", "beats", "rebase")
    return all(getattr(type(model), name) is getattr(Unigram, name) for name in of_search)


class _Viterbi:
    """`Unigram.encode` without its calls."""

    def __init__(self, model: Unigram) -> None:
        self.model = model
        # Diagnosis makes many variants of a model, and asks each too little to repay the table.
        self.lookups_before_table = PREFIXES_COST * len(model.scores)

    def encode(self, piece: str) -> list[int]:
        model, path = self.model, self.best_path(piece)
        if model.unknown not in path and all(map(model.scores.__contains__, path)):
            return list(map(model.vocab.__getitem__, path))
        return [token_id for token in model.fuse(path) for token_id in model.ids(token)]

    def best_path(self, piece: str) -> list[str]:
        model, size = self.model, len(piece)
        longest, score_of, unknown_score = model.longest, model.scores.get, model.unknown_score()
        prefixes = None
        if size >= PREFIXES_FROM:
            self.lookups_before_table -= size * longest
            prefixes = self._prefixes if self.lookups_before_table < 0 else None
        limit = inf if model.rebase_beyond is None else model.rebase_beyond
        # The array rounds each sum that it stores.
        totals = array("f" if model.single_precision else "d", [0.0] + [-inf] * size)
        starts = [*range(-1, size)]
        for start in range(size):
            base, reach = totals[start], min(start + longest, size) + 1
            if not -limit <= base <= limit:
                for stop in range(start, reach):
                    totals[stop] -= base
                base = 0.0
            for stop in range(start + 1, reach):
                if (score := score_of(text := piece[start:stop])) is None:
                    if stop == start + 1:
                        score = unknown_score
                    elif prefixes is None or text in prefixes:
                        continue
                    else:
                        break
                if base + score > (best_so_far := totals[stop]):
                    totals[stop] = base + score
                    if totals[stop] > best_so_far:  # rounding may have made it a tie
                        starts[stop] = start
        path, stop = [], size
        while stop:
            path.append(piece[starts[stop] : stop])
            stop = starts[stop]
        return path[::-1]

    @cached_property
    def _prefixes(self) -> set[str]:
        """The beginnings of tokens that are not tokens themselves."""
        scores = self.model.scores
        found: set[str] = set()
        for token in scores:
            while (token := token[:-1]) and token not in scores and token not in found:
                found.add(token)
        return found


def _bpe_shortcut(model: BPE) -> Encode:
    if type(model) is RankBPE and model.byte_level:
        rank, alphabet = model.vocab.get, bytelevel.ALPHABET
        pair_ranks = [[rank(a + b, NEVER) for b in alphabet] for a in alphabet]
        return partial(_encode_by_lookup, model, pair_ranks)
    if type(model) is ScoreBPE and _tokens_stay_in_words(model):
        return partial(_encode_by_word, _Memo(partial(_encode_in_windows, model)))
    if type(model) in (MergeListBPE, ScoreBPE):
        return partial(_encode_in_windows, model)
    return model.encode


def _encode_by_lookup(model: RankBPE, byte_pair_ranks: list[list[int]], piece: str) -> list[int]:
    data = piece.encode()
    if len(data) > 2 * HEAP_FROM:  # without calls, a scan keeps its lead for longer
        return _encode_in_windows(model, piece)
    spelled = bytelevel.spell(data)
    if model.whole_piece and spelled in model.vocab:
        return [model.vocab[spelled]]
    pair_ranks = map(getitem, map(byte_pair_ranks.__getitem__, data), data[1:])
    return model.ids(merge_by_lookup(spelled, pair_ranks, model.vocab))


def _encode_by_word(words: _Memo, piece: str) -> list[int]:
    return reduce(iadd, map(words.__getitem__, _WORD.findall(piece)), [])


def _encode_in_windows(model: BPE, piece: str) -> list[int]:
    if len(piece) > 2 * WINDOW:
        spelled = model.spell(piece)
        if spelled not in model.vocab and _symbols_are_characters(model, spelled):
            return model.ids(merge_in_windows(spelled, model.rank))
    return model.encode(piece)


def _tokens_stay_in_words(model: ScoreBPE) -> bool:
    """Whether each word of a piece can be merged, and remembered, by itself."""
    spanning = any(SPACE_MARK in token.lstrip(SPACE_MARK) for token in model.scores)
    return SPACE_MARK in model.scores and not (spanning or model.whole_piece)


def _symbols_are_characters(model: BPE, spelled: str) -> bool:
    if isinstance(model, MergeListBPE):
        return not (model.prefix or model.suffix) and all(c in model.vocab for c in set(spelled))
    return not (isinstance(model, ScoreBPE) and any(s in spelled for s in model.user_defined))


def merge(parts: list[str], rank: Rank, join: Join = add) -> list[str]:
    """As `merge_plainly`, for any `rank`, by the loop that suits the length."""
    return (merge_short if len(parts) < HEAP_FROM else merge_long)(parts, rank, join)


def merge_short(parts: list[str], rank: Rank, join: Join = add) -> list[str]:
    """As `merge_plainly`, but only the two ranks beside a merge are looked up again."""
    parts = parts.copy()
    ranks = [*map(rank, parts, parts[1:]), NEVER]
    last = len(parts) - 1
    while (best := min(ranks)) != NEVER:
        at = ranks.index(best)
        parts[at] = merged = join(parts[at], parts.pop(at + 1))
        del ranks[at]
        last -= 1
        if at:
            ranks[at - 1] = rank(parts[at - 1], merged)
        if at < last:
            ranks[at] = rank(merged, parts[at + 1])
    return parts


def merge_long(parts: list[str], rank: Rank, join: Join = add) -> list[str]:
    """As `merge_plainly`, in O(n log n): a linked list, and a heap of (rank, position)."""
    parts = parts.copy()
    size = len(parts)
    before, after = list(range(-1, size)), list(range(1, size + 1))
    ranks = [*map(rank, parts, parts[1:]), NEVER]
    heap = [best * size + at for at, best in enumerate(ranks) if best != NEVER]
    heapify(heap)
    while heap:
        best, at = divmod(heappop(heap), size)
        if ranks[at] != best:
            continue  # the pair has changed since it was queued
        gone = after[at]
        parts[at] = join(parts[at], parts[gone])
        ranks[gone] = NEVER
        after[at] = after[gone]
        before[after[at]] = at
        for left in (before[at], at):
            if left >= 0:
                right = after[left]
                ranks[left] = best = rank(parts[left], parts[right]) if right < size else NEVER
                if best != NEVER:
                    heappush(heap, best * size + left)
    merged, at = [], 0
    while at < size:
        merged.append(parts[at])
        at = after[at]
    return merged


def merge_by_lookup(text: str, pair_ranks: Iterable[int], tokens: Mapping[str, int]) -> list[str]:
    """`merge_short` without its calls, where a pair ranks as the token that it spells.

    `pair_ranks` has the rank of each two neighbours in `text`.
    """
    get = tokens.get
    parts = list(text)
    ranks = [*pair_ranks, NEVER]
    last = len(parts) - 1
    while (best := min(ranks)) != NEVER:
        at = ranks.index(best)
        parts[at] = merged = parts[at] + parts.pop(at + 1)
        del ranks[at]
        last -= 1
        if at:
            ranks[at - 1] = get(parts[at - 1] + merged, NEVER)
        if at < last:
            ranks[at] = get(merged + parts[at + 1], NEVER)
    return parts


def merge_in_windows(text: str, rank: Rank, window: int = WINDOW) -> list[str]:
    """As `merge_plainly` on the characters of `text`, a window at a time, so in linear time.

    Tokens are the answer for their text exactly if each two neighbours are the answer for theirs.
    So a window is merged with the last few tokens before it, and if the first of those comes out
    unchanged, nothing further back changes either.
    """
    merge_text = lru_cache(maxsize=256)(lambda chars: merge(list(chars), rank))
    parts: list[str] = []
    for start in range(0, len(text), window):
        kept = len(parts)
        while True:
            kept = max(0, 2 * kept - len(parts) - 3)  # go twice as far back each time
            merged = merge_text("".join(parts[kept:]) + text[start : start + window])
            if kept == 0 or merged[0] == parts[kept]:
                break
        parts[kept:] = merged
    return parts
