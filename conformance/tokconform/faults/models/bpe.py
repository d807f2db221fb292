"""Catalogued mistakes in merging a piece's symbols into tokens."""

import heapq
import re
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise
from typing import Any

from tokconform.faults.edits import in_model, on_input, owner
from tokconform.faults.fault import fail
from tokref import Tokenizer, bytelevel, unicode
from tokref.fast.models import merge
from tokref.models import byte_tokens
from tokref.models.bpe import BPE, NEVER, MergeListBPE, RankBPE, ScoreBPE, as_bpe
from tokref.normalize import SPACE_MARK


def in_bpe(t: Tokenizer, **changes: Any) -> Tokenizer:
    """As `in_model`. It refuses a model of another family, so that the fault changes nothing."""
    return in_model(replace(t, model=as_bpe(t.model)), **changes)


INHERITED = frozenset({
    "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString",
    "toString", "valueOf",
})  # fmt: skip


def with_loop(t: Tokenizer, loop: Callable[[BPE, list[str]], list[str]]) -> Tokenizer:
    """Merge each piece's symbols by another loop."""
    return in_bpe(t, merge=lambda inherited, symbols: loop(owner(inherited), symbols))


def _on_spelled(t: Tokenizer, rewrite: Callable[[str], str]) -> Tokenizer | None:
    """Rewrite each piece after its bytes have been spelled as characters."""
    return in_bpe(t, spell=lambda spell, p: rewrite(spell(p))) if t.model.byte_level else None


def byte_map_off_by_one(t: Tokenizer) -> Tokenizer | None:
    return _on_spelled(t, lambda spelled: spelled.replace("~", bytelevel.spell(b" ")))


def byte_map_soft_hyphen(t: Tokenizer) -> Tokenizer | None:
    return _on_spelled(t, lambda spelled: spelled.replace(bytelevel.spell(b"\xad"), ""))


def signed_char(t: Tokenizer) -> Tokenizer | None:
    high = dict.fromkeys(map(ord, bytelevel.ALPHABET[0x80:]))
    return _on_spelled(t, lambda spelled: spelled.translate(high))


def chars_instead_of_bytes(t: Tokenizer) -> Tokenizer | None:
    if not t.model.byte_level:
        return None
    return in_bpe(t, spell=lambda _, piece: bytelevel.spell(piece.encode("latin-1", "ignore")))


def cesu_8(t: Tokenizer) -> Tokenizer | None:
    def halves(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    def spell(_: Any, piece: str) -> str:
        units = re.sub("[\U00010000-\U0010ffff]", halves, piece)
        return bytelevel.spell(units.encode(errors="surrogatepass"))

    return in_bpe(t, spell=spell) if t.model.byte_level else None


def greedy_longest_match(t: Tokenizer) -> Tokenizer:
    in_order = cache(lambda: sorted(t.model.vocab))

    def opens_a_token(text: str) -> bool:
        at = bisect(in_order(), text)
        return at < len(in_order()) and in_order()[at].startswith(text)

    def loop(model: BPE, symbols: list[str]) -> list[str]:
        tokens, start = [], 0
        while start < len(symbols):
            best = text = symbols[start]
            stop = start = start + 1
            while stop < len(symbols) and opens_a_token(text):
                text, stop = text + symbols[stop], stop + 1
                if text in model.vocab:
                    best, start = text, stop
            tokens.append(best)
        return tokens

    return with_loop(t, loop)


def merge_order_not_by_rank(t: Tokenizer) -> Tokenizer:
    def loop(model: BPE, symbols: list[str]) -> list[str]:
        return merge(symbols, lambda a, b: 0 if model.rank(a, b) != NEVER else NEVER, model.join)

    return with_loop(t, loop)


def ties_rightmost(t: Tokenizer) -> Tokenizer:
    def loop(model: BPE, symbols: list[str]) -> list[str]:
        mirrored = merge(
            symbols[::-1], lambda a, b: model.rank(b, a), lambda a, b: model.join(b, a)
        )
        return mirrored[::-1]

    return with_loop(t, loop)


def _by_heap_of_ranks(model: BPE, symbols: list[str]) -> list[str]:
    """A textbook binary heap that compares ranks alone, so its layout decides between equals."""
    parts = dict(enumerate(symbols))  # by the place of each one's first symbol
    after, before = {n: n + 1 for n in parts}, {n: n - 1 for n in parts}
    heap: list[tuple[int, int]] = []

    def rank_at(left: int) -> int:
        paired = left in parts and after[left] in parts
        return model.rank(parts[left], parts[after[left]]) if paired else NEVER

    def push(left: int) -> None:
        if (rank := rank_at(left)) != NEVER:
            at = len(heap)
            heap.append((rank, left))
            while at and heap[parent := (at - 1) // 2][0] > rank:
                heap[parent], heap[at], at = heap[at], heap[parent], parent

    def pop() -> tuple[int, int]:
        heap[0], heap[-1], at = heap[-1], heap[0], 0
        best = heap.pop()
        while (child := 2 * at + 1) < len(heap):
            child += child + 1 < len(heap) and heap[child][0] > heap[child + 1][0]
            if heap[at][0] <= heap[child][0]:
                break
            heap[child], heap[at], at = heap[at], heap[child], child
        return best

    for left in range(len(symbols)):
        push(left)
    while heap:
        rank, left = pop()
        if rank_at(left) == rank:
            right = after[left]
            parts[left] = model.join(parts[left], parts.pop(right))
            after[left], before[after[right]] = after[right], left
            push(before[left])
            push(left)
    return [*parts.values()]


def ties_by_heap_layout(t: Tokenizer) -> Tokenizer:
    return with_loop(t, _by_heap_of_ranks)


def merge_all_at_once(t: Tokenizer) -> Tokenizer:
    def loop(model: BPE, symbols: list[str]) -> list[str]:
        while len(symbols) > 1:
            best = min(dict.fromkeys(pairwise(symbols)), key=lambda pair: model.rank(*pair))
            if model.rank(*best) == NEVER:
                break
            merged: list[str] = []
            for symbol in symbols:
                if merged and (merged[-1], symbol) == best:
                    merged[-1] = model.join(*best)
                else:
                    merged.append(symbol)
            symbols = merged
        return symbols

    return with_loop(t, loop)


def stale_heap_entry(t: Tokenizer) -> Tokenizer:
    def loop(model: BPE, symbols: list[str]) -> list[str]:
        parts = [*symbols, ""]
        before, after = list(range(-1, len(parts))), list(range(1, len(parts) + 1))
        heap = [(model.rank(*pair), at) for at, pair in enumerate(pairwise(symbols))]
        heapq.heapify(heap)
        while heap and heap[0][0] != NEVER:
            at = heapq.heappop(heap)[1]
            gone = after[at]
            if parts[at] and parts[gone] and model.rank(parts[at], parts[gone]) != NEVER:
                parts[at], parts[gone] = model.join(parts[at], parts[gone]), ""
                after[at] = after[gone]
                before[after[at]] = at
                for left in (before[at], at):
                    if left >= 0 and parts[after[left]]:
                        heapq.heappush(heap, (model.rank(parts[left], parts[after[left]]), left))
        return [part for part in parts if part]

    return with_loop(t, loop)


def whole_piece_lookup_missing(t: Tokenizer) -> Tokenizer | None:
    return in_bpe(t, whole_piece=False) if as_bpe(t.model).whole_piece else None


def whole_piece_lookup_unasked(t: Tokenizer) -> Tokenizer | None:
    return None if as_bpe(t.model).whole_piece else in_bpe(t, whole_piece=True)


def unlisted_pairs_merge(t: Tokenizer) -> Tokenizer | None:
    model = t.model
    if not isinstance(model, MergeListBPE) or model.prefix:
        return None
    ranks = cache(lambda: {a + b: rank for (a, b), rank in reversed([*model.merges.items()])})
    return in_bpe(t, rank=lambda _, left, right: ranks().get(left + right, NEVER))


def prototype_key_collision(t: Tokenizer) -> Tokenizer:
    return in_bpe(t, encode=lambda encode, piece: fail() if piece in INHERITED else encode(piece))


def _has_byte_fallback(t: Tokenizer) -> bool:
    return isinstance(t.model, MergeListBPE | ScoreBPE) and t.model.byte_fallback


def byte_fallback_missing(t: Tokenizer) -> Tokenizer | None:
    return in_bpe(t, byte_fallback=False) if _has_byte_fallback(t) else None


def unknown_for_each_character(t: Tokenizer) -> Tokenizer | None:
    def ids(inherited: Callable[[list[str]], list[int]], tokens: list[str]) -> list[int]:
        return [token_id for token in tokens for token_id in inherited([token])]

    if not _has_byte_fallback(t):
        return None
    if isinstance(t.model, MergeListBPE):  # Unless the file fuses, this is `byte_fallback_missing`.
        return in_bpe(t, byte_fallback=False, fuse_unknown=False) if t.model.fuse_unknown else None
    return in_bpe(t, byte_fallback=False, ids=ids)


def byte_tokens_unknown(t: Tokenizer) -> Tokenizer | None:
    def ids(inherited: Callable[[list[str]], list[int]], tokens: list[str]) -> list[int]:
        return [vocab[unknown] if n in of_bytes else n for n in inherited(tokens)]

    vocab, unknown = t.model.vocab, getattr(t.model, "unknown", None) or ""
    if not (_has_byte_fallback(t) and unknown in vocab):
        return None
    of_bytes = {vocab.get(f"<0x{byte:02X}>") for byte in range(256)}
    return in_bpe(t, ids=ids)


def byte_token_as_text(t: Tokenizer) -> Tokenizer | None:
    def symbols(inherited: Callable[[str], list[str]], spelled: str) -> list[str]:
        parts = enumerate(re.split("(<0x[0-9A-F]{2}>)", spelled))
        return [symbol for n, part in parts for symbol in ([part] if n % 2 else inherited(part))]

    return in_bpe(t, symbols=symbols) if _has_byte_fallback(t) else None


def grapheme_as_symbol(t: Tokenizer) -> Tokenizer | None:
    marks = unicode.category("M", unicode.REGEX_ENGINES)

    def symbols(inherited: Callable[[str], list[str]], spelled: str) -> list[str]:
        found: list[str] = []
        for are_marks, run in groupby(inherited(spelled), lambda s: len(s) == 1 and s in marks):
            chars = list(run)
            found += byte_tokens("".join([found.pop(), *chars])) if are_marks and found else chars
        return found

    return in_bpe(t, symbols=symbols) if _has_byte_fallback(t) else None


def end_of_word_suffix_ignored(t: Tokenizer) -> Tokenizer | None:
    has_suffix = isinstance(t.model, MergeListBPE) and t.model.suffix
    return in_bpe(t, suffix="") if has_suffix else None


def prototype_key_in_vocabulary(t: Tokenizer) -> Tokenizer | None:
    absent = INHERITED - t.model.vocab.keys()
    if absent == INHERITED:
        return None  # the fault prototype-key-collision then has the same answers
    return in_bpe(t, encode=lambda encode, piece: fail() if piece in absent else encode(piece))


def space_mark_as_bytes(t: Tokenizer) -> Tokenizer | None:
    stand_in = "\udc80"  # no text holds it

    def symbols(inherited: Callable[[str], list[str]], spelled: str) -> list[str]:
        first, *rest = map(inherited, spelled.split(stand_in))
        return first + [symbol for part in rest for symbol in byte_tokens(SPACE_MARK) + part]

    if not _has_byte_fallback(t):
        return None
    return on_input(in_bpe(t, symbols=symbols), lambda text: text.replace(SPACE_MARK, stand_in))


def long_piece_ties_rightmost(t: Tokenizer, size: int) -> Tokenizer | None:
    heap = ties_rightmost(t)
    return heap and in_model(
        t, encode=lambda encode, p: (heap.model.encode if len(p.encode()) > size else encode)(p)
    )


def without_merges(t: Tokenizer, lost: Callable[[str, str], bool]) -> Tokenizer:
    """The tokenizer without the merges for whose two halves `lost` is true."""
    right = replace(as_bpe(t.model), loop=merge)

    def encode(inherited: Callable[[str], list[int]], piece: str) -> list[int]:
        model = owner(inherited)
        spelled = model.spell(piece)
        # Among ranks a merge is its token, so the look-up of a whole piece loses it too.
        if isinstance(model, RankBPE) and spelled in model.vocab:
            merged: list[str] = model.merge(model.symbols(spelled))
            if len(merged) == 1 or right.merge(list(spelled)) == [spelled]:
                return model.ids(merged)
        return inherited(piece)

    return in_bpe(t, encode=encode, rank=lambda rank, a, b: NEVER if lost(a, b) else rank(a, b))
