"""The merge loop of byte-pair encoding: the definition, and faster ways to the same answer.

`rank(left, right)` says how early two neighbours merge, lowest first, or NEVER. Each kind of
vocabulary has its own: see models.py.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from heapq import heapify, heappop, heappush
from itertools import pairwise
from operator import add

NEVER = 1 << 40  # an int, which compares with the ranks faster than infinity would
SHORT = 40  # symbols, from which a heap is faster than a scan
WINDOW = 256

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


def merge(parts: list[str], rank: Rank, join: Join = add) -> list[str]:
    return (merge_short if len(parts) < SHORT else merge_long)(parts, rank, join)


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
