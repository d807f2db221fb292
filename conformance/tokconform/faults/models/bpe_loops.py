"""Spaces of edits to BPE: how pairs are ranked, and how the loop runs."""

import heapq
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise, product

from tokconform.core.model import Stage
from tokconform.faults.models.bpe import in_bpe, with_loop
from tokconform.faults.sites import WORD
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer
from tokref.fast.models import merge
from tokref.models.bpe import BPE, NEVER, ScoreBPE, as_bpe

Vary = Callable[[Tokenizer], Tokenizer | None]
Loop = Callable[[BPE, list[str]], list[str]]
RANK_DIGITS = 9  # no vocabulary has a rank with more
# The loops here look for no token of more symbols than this.
LONGEST_TOKEN = 256


def _ranking(key: Callable[[int, str], int]) -> Vary:
    """`key` gets a pair's right rank and its text, and gives its rank in the port."""

    def rank(inherited: Callable[[str, str], int], left: str, right: str) -> int:
        found = inherited(left, right)
        return NEVER if found == NEVER else key(found, left + right)

    return lambda t: in_bpe(t, rank=rank)


def _as_text(rank: int, _: str) -> int:
    return int(str(rank).ljust(RANK_DIGITS, "0")) * RANK_DIGITS + len(str(rank))


def _rounded(bits: int, rank: int, _: str) -> int:
    """The nearest number that a float with this many bits of precision holds."""
    step = 1 << max(rank.bit_length() - bits, 0)
    return round(rank / step) * step


def _scoring(key: Callable[[float, int], float]) -> Vary:
    def vary(t: Tokenizer) -> Tokenizer | None:
        if not isinstance(model := t.model, ScoreBPE):
            return None
        return in_bpe(
            t, scores={s: key(score, model.vocab[s]) for s, score in model.scores.items()}
        )

    return vary


_TOP = 10**RANK_DIGITS
merge_rank = space_of_variants(
    "merge-rank",
    Stage.MERGE,
    "pairs are ranked differently",
    "Merge the pair with the lowest rank or the highest score, held and compared as a full number.",
    {
        "reversed": Variant(
            "the worst pair merges first, not the best", _ranking(lambda n, _: _TOP - n)
        ),
        "as-text": Variant(
            "ranks are compared as text, so that 10 comes before 9", _ranking(_as_text)
        ),
        "16-bit": Variant("ranks wrap at 65,536", _ranking(lambda n, _: n & 0xFFFF)),
        "signed-16-bit": Variant(
            "ranks wrap at 32,768", _ranking(lambda n, _: (n + 0x8000) & 0xFFFF)
        ),
        "8-bit": Variant("ranks wrap at 256", _ranking(lambda n, _: n & 0xFF)),
        "half-float": Variant(
            "ranks are rounded to 16-bit floats", _ranking(partial(_rounded, 11))
        ),
        "bfloat": Variant("ranks are rounded to bfloat16", _ranking(partial(_rounded, 8))),
        "longest": Variant(
            "the longest pair merges first", _ranking(lambda _, text: _TOP - len(text))
        ),
        "shortest": Variant("the shortest pair merges first", _ranking(lambda _, text: len(text))),
        "longest-then-rank": Variant(
            "longer pairs merge before better ones",
            _ranking(lambda n, text: n + (LONGEST_TOKEN - len(text)) * _TOP),
        ),
        "whole-scores": Variant("scores are cut to whole numbers", _scoring(lambda s, _: int(s))),
        "ties-to-lower-id": Variant(
            "of equal scores, the lower ID wins", _scoring(lambda s, n: s - n / 1e6)
        ),
        "ties-to-higher-id": Variant(
            "of equal scores, the higher ID wins", _scoring(lambda s, n: s + n / 1e6)
        ),
    },
)


@dataclass(frozen=True)
class StaleRanks:
    """A loop over an array of ranks, which after a merge does not rank a new pair."""

    sides: tuple[int, ...]  # -1 for the pair to the left, 0 for that to the right
    at_edge: bool  # only if it is the first pair of the piece, or the last
    then: str  # a key of STALE_RANKS

    def __call__(self, model: BPE, symbols: list[str]) -> list[str]:
        parts, ranks = list(symbols), [*(model.rank(*pair) for pair in pairwise(symbols)), NEVER]
        while (best := min(ranks)) != NEVER:
            at = ranks.index(best)
            if self.then == "stale" and model.rank(parts[at], parts[at + 1]) == NEVER:
                ranks[at] = NEVER
                continue
            parts[at : at + 2] = [model.join(parts[at], parts[at + 1])]
            del ranks[at]
            for side in (-1, 0):
                if 0 <= (left := at + side) < len(parts) - 1:
                    edge = left == (0 if side else len(parts) - 2)
                    if side not in self.sides or (self.at_edge and not edge):
                        ranks[left] = model.rank(parts[left], parts[left + 1])
                    elif self.then == "forgotten":
                        ranks[left] = NEVER
        return [p for p in parts if p in model.vocab] if self.then == "stale-lost" else parts


STALE_RANKS = {
    "forgotten": "is never considered",
    "stale": "keeps its old rank",
    "stale-trusted": "keeps its old rank, and merges by it even into no token",
    "stale-lost": "keeps its old rank, and is lost if it merges into no token",
}
_SIDES = {
    "left": ("the pair to its left", (-1,), False),
    "right": ("the pair to its right", (0,), False),
    "both": ("the pair on each side", (-1, 0), False),
    "first": ("the pair to its left, if that is the first of the piece,", (-1,), True),
    "last": ("the pair to its right, if that is the last of the piece,", (0,), True),
}


def _by_heap(checked: tuple[int, ...], relinks: bool, model: BPE, symbols: list[str]) -> list[str]:
    """A heap of pairs over a linked list. An entry holds if its `checked` halves are unchanged."""
    parts = [*symbols, ""]
    before, after = list(range(-1, len(parts))), list(range(1, len(parts) + 1))
    heap: list[tuple[int, int, tuple[str, str]]] = []

    def offer(left: int) -> None:
        pair = parts[left], parts[after[left]] if left >= 0 else ""
        if all(pair) and (rank := model.rank(*pair)) != NEVER:
            heapq.heappush(heap, (rank, left, pair))

    for left in range(len(symbols)):
        offer(left)
    while heap:
        _, left, queued = heapq.heappop(heap)
        pair = parts[left], parts[after[left]]
        if all(pair) and all(pair[half] == queued[half] for half in checked):
            parts[left], parts[after[left]] = model.join(*pair), ""
            after[left] = after[after[left]]
            if relinks:
                before[after[left]] = left
            offer(before[left])
            offer(left)
    return [part for part in parts if part]


def _by_replacing(every: bool, model: BPE, symbols: list[str]) -> list[str]:
    """The symbols are one string with spaces, in which the best pair is replaced as text."""
    while len(symbols) > 1:
        best = min(dict.fromkeys(pairwise(symbols)), key=lambda pair: model.rank(*pair))
        if model.rank(*best) == NEVER:
            break
        joined = " ".join(symbols).replace(" ".join(best), model.join(*best), -1 if every else 1)
        if len(merged := joined.split(" ")) >= len(symbols):
            break
        symbols = merged
    return symbols


def _one_pair(everywhere: bool, model: BPE, symbols: list[str]) -> list[str]:
    ranks = [model.rank(*pair) for pair in pairwise(symbols)]
    if (best := min(ranks, default=NEVER)) == NEVER:
        return symbols
    at = ranks.index(best)
    pair = symbols[at], symbols[at + 1]
    if everywhere:
        return merge(symbols, lambda *other: 0 if other == pair else NEVER, model.join)
    return [*symbols[:at], model.join(*pair), *symbols[at + 2 :]]


def _first_not_merged(model: BPE, symbols: list[str]) -> list[str]:
    """Place 0 is taken for "none", so the loop ends when the best pair is the first."""
    parts, ranks = list(symbols), [model.rank(*pair) for pair in pairwise(symbols)]
    while (best := min(ranks, default=NEVER)) != NEVER and (at := ranks.index(best)):
        parts[at : at + 2] = [model.join(parts[at], parts[at + 1])]
        ranks[at - 1 : at + 2] = [model.rank(*pair) for pair in pairwise(parts[at - 1 : at + 2])]
    return parts


def _sweeps(once: bool, model: BPE, symbols: list[str]) -> list[str]:
    """Go from left to right, and merge each pair that can merge."""
    while True:
        parts, at = [], 0
        while at < len(symbols):
            joins = at + 1 < len(symbols) and model.rank(symbols[at], symbols[at + 1]) != NEVER
            parts.append(model.join(symbols[at], symbols[at + 1]) if joins else symbols[at])
            at += 1 + joins
        if once or len(parts) == len(symbols):
            return parts
        symbols = parts


def _growing(model: BPE, symbols: list[str]) -> list[str]:
    parts = symbols[:1]
    for symbol in symbols[1:]:
        joins = model.rank(parts[-1], symbol) != NEVER
        parts[-1:] = [model.join(parts[-1], symbol)] if joins else [parts[-1], symbol]
    return parts


def _rising(strictly: bool, model: BPE, symbols: list[str]) -> list[str]:
    """Go through the merges once, in order, so that a rank never comes back."""
    parts, last = list(symbols), -1
    ranks = [model.rank(*pair) for pair in pairwise(parts)]
    while (best := min((n for n in ranks if n >= last + strictly), default=NEVER)) != NEVER:
        at, last = ranks.index(best), best
        parts[at : at + 2] = [model.join(parts[at], parts[at + 1])]
        near = parts[max(at - 1, 0) : at + 2]
        ranks[max(at - 1, 0) : at + 2] = [model.rank(*pair) for pair in pairwise(near)]
    return parts


def _merged(model: BPE, symbols: list[str]) -> list[str]:
    return merge(symbols, model.rank, model.join)


def _short_of_one(model: BPE, symbols: list[str]) -> list[str]:
    whole = sum(map(len, symbols))
    return merge(
        symbols, lambda a, b: NEVER if len(a) + len(b) == whole else model.rank(a, b), model.join
    )


def _from_the_end(model: BPE, symbols: list[str]) -> list[str]:
    parts, stop = [], len(symbols)
    while stop:
        starts = range(max(stop - LONGEST_TOKEN, 0), stop - 1)
        start = next((n for n in starts if "".join(symbols[n:stop]) in model.vocab), stop - 1)
        parts.append("".join(symbols[start:stop]))
        stop = start
    return parts[::-1]


def _rightmost(model: BPE, symbols: list[str]) -> list[str]:
    def rank(right: str, left: str) -> int:
        return 0 if model.rank(left, right) != NEVER else NEVER

    return merge(symbols[::-1], rank, lambda right, left: model.join(left, right))[::-1]


def _by_word(loop: Loop, t: Tokenizer) -> Tokenizer | None:
    """Where nothing splits the text, a port may cut it into words, since no token spans two."""

    def each(model: BPE, symbols: list[str]) -> list[str]:
        starts = "".join(symbol[0] for symbol in symbols)
        words = (symbols[slice(*word.span())] for word in re.finditer(WORD, starts))
        return [token for word in words for token in loop(model, word)]

    return None if t.splitters or t.model.byte_level else with_loop(t, each)


def _unspaced(t: Tokenizer) -> Tokenizer | None:
    """Two halves are looked up as one string, in which the last of equal keys wins."""
    merges = getattr(as_bpe(t.model), "merges", None)
    ranks = cache(lambda: {a + b: rank for (a, b), rank in (merges or {}).items()})
    return in_bpe(t, rank=lambda _, a, b: ranks().get(a + b, NEVER)) if merges else None


LOOPS: dict[str, tuple[str, Loop]] = {
    "last-pair-skipped": (
        "the last pair of a piece is never merged", lambda m, s: [*_merged(m, s[:-1]), *s[-1:]]
    ),
    "first-pair-skipped": (
        "the first pair of a piece is never merged", lambda m, s: [*s[:1], *_merged(m, s[1:])]
    ),
    "stops-at-two": ("merging stops when two tokens are left", _short_of_one),
    "stops-at-first": ("merging stops when the best pair is the first", _first_not_merged),
    "two-unmerged": (
        "a piece of two symbols is not merged", lambda m, s: _merged(m, s) if len(s) > 2 else s
    ),
    "one-merge": ("only one merge is made in a piece", partial(_one_pair, False)),
    "one-round": ("only the best pair of a piece is merged", partial(_one_pair, True)),
    **{
        f"{name}-{then}": (f"after a merge, {which} {fate}", StaleRanks(sides, at_edge, then))
        for (then, fate), (name, (which, sides, at_edge)) in product(
            STALE_RANKS.items(), _SIDES.items()
        )
    },
    "back-link-stale": (
        "after a merge, the next token does not see the merged one as its left neighbour",
        partial(_by_heap, (0, 1), False),
    ),
    **{
        f"heap-checks-{name}": (f"a queued pair is merged {when}", partial(_by_heap, halves, True))
        for name, when, halves in (
            ("left", "although its right half has grown", (0,)),
            ("right", "although its left half has grown", (1,)),
            ("nothing", "whatever its halves have become", ()),
        )
    },
    "sweeps": ("pairs merge from left to right in sweeps, not by rank", partial(_sweeps, False)),
    "one-sweep": ("pairs merge in one sweep from left to right", partial(_sweeps, True)),
    "growing": ("a token grows by one symbol at a time, while it can", _growing),
    "rightmost": ("the rightmost pair merges, not the best", _rightmost),
    "in-list-order": ("the merges are gone through once, in order", partial(_rising, False)),
    "once-each": ("each merge is applied at most once to a piece", partial(_rising, True)),
    "longest-from-end": ("the longest token is taken, from the end backwards", _from_the_end),
    "replaced-as-text": (
        "a pair is replaced as text, even inside other tokens", partial(_by_replacing, True)
    ),
    "first-replaced-as-text": (
        "a pair's first match is replaced as text, even inside other tokens",
        partial(_by_replacing, False),
    ),
}  # fmt: skip
merge_loop = space_of_variants(
    "merge-loop",
    Stage.MERGE,
    "the merge loop runs differently",
    "Merge the best pair of all, the leftmost of equals; rank its two new pairs; and go on until "
    "no pair can merge.",
    {name: Variant(phrase, partial(with_loop, loop=loop)) for name, (phrase, loop) in LOOPS.items()}
    | {
        f"{name}:by-word": Variant(f"{phrase}, with each word as a piece", partial(_by_word, loop))
        for name, (phrase, loop) in LOOPS.items()
    }
    | {
        "keyed-by-text": Variant(
            "merges are keyed by their joined text, and the last of equal keys wins",
            _unspaced,
            "Look up the pair, not the text that it spells.",
        ),
    },
)
