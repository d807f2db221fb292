"""Mistakes in turning a piece into tokens."""

import heapq
import re
from bisect import bisect
from collections.abc import Callable
from functools import cache
from itertools import groupby, pairwise
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults.bpe import in_bpe
from tokconform.faults.edits import on_input, owner
from tokconform.faults.fault import fail, fault
from tokref import Tokenizer, bytelevel, unicode
from tokref.fast import merge
from tokref.models import byte_tokens
from tokref.models.bpe import BPE, NEVER, MergeListBPE, ScoreBPE, as_bpe
from tokref.normalize import SPACE_MARK

MERGE = Stage.MERGE
INHERITED = frozenset({
    "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString",
    "toString", "valueOf",
})  # fmt: skip


def merging(t: Tokenizer, loop: Callable[[BPE, list[str]], list[str]]) -> Tokenizer:
    """Merge each piece's symbols by another loop."""
    return in_bpe(t, merge=lambda inherited, symbols: loop(owner(inherited), symbols))


def respelling(t: Tokenizer, rewrite: Callable[[str], str]) -> Tokenizer | None:
    """Rewrite each piece after its bytes have been spelled as characters."""
    return in_bpe(t, spell=lambda spell, p: rewrite(spell(p))) if t.model.byte_level else None


@fault(MERGE, "~ is read as a space",
    "The byte table's printable range ends at 0x7D, so 0x7E gets another byte's character.",
    "The bytes that stand for themselves are 21-7E, A1-AC and AE-FF, ends included.")  # fmt: skip
def byte_map_off_by_one(t: Tokenizer) -> Tokenizer | None:
    return respelling(t, lambda spelled: spelled.replace("~", bytelevel.spell(b" ")))


@fault(MERGE, "the byte AD is lost",
    "The byte table lets 0xAD stand for itself, and no token has that character.",
    "Map 0xAD to U+0143.")  # fmt: skip
def byte_map_soft_hyphen(t: Tokenizer) -> Tokenizer | None:
    return respelling(t, lambda spelled: spelled.replace(bytelevel.spell(b"\xad"), ""))


@fault(MERGE, "bytes above 7F are lost",
    "Bytes index a table as signed chars, so those above 0x7F find nothing.",
    "Cast to unsigned char.")  # fmt: skip
def signed_char(t: Tokenizer) -> Tokenizer | None:
    high = dict.fromkeys(map(ord, bytelevel.ALPHABET[0x80:]))
    return respelling(t, lambda spelled: spelled.translate(high))


@fault(MERGE, "characters are looked up in place of bytes",
    "Characters go through the byte table without first becoming UTF-8; those above FF are lost.",
    "Encode each piece as UTF-8, then map its bytes.")  # fmt: skip
def chars_instead_of_bytes(t: Tokenizer) -> Tokenizer | None:
    if not t.model.byte_level:
        return None
    return in_bpe(t, spell=lambda _, piece: bytelevel.spell(piece.encode("latin-1", "ignore")))


@fault(MERGE, "characters above U+FFFF are encoded as surrogates",
    "Each UTF-16 unit is turned into UTF-8 by itself, as JNI's \"modified UTF-8\" does.",
    "Join surrogate pairs into code points first.")  # fmt: skip
def cesu_8(t: Tokenizer) -> Tokenizer | None:
    def halves(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    def spell(_: Any, piece: str) -> str:
        units = re.sub("[\U00010000-\U0010ffff]", halves, piece)
        return bytelevel.spell(units.encode(errors="surrogatepass"))

    return in_bpe(t, spell=spell) if t.model.byte_level else None


@fault(MERGE, "the longest token is taken, and merges are never applied",
    "At each place the longest token in the vocabulary is taken.",
    "Start from single symbols, and merge the best-ranked pair until none is left.")  # fmt: skip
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

    return merging(t, loop)


@fault(MERGE, "the leftmost pair merges, not the best",
    "The first pair that can merge is merged.",
    "Merge the pair with the lowest rank.")  # fmt: skip
def merge_order_not_by_rank(t: Tokenizer) -> Tokenizer:
    def loop(model: BPE, symbols: list[str]) -> list[str]:
        return merge(symbols, lambda a, b: 0 if model.rank(a, b) != NEVER else NEVER, model.join)

    return merging(t, loop)


@fault(MERGE, "ties go to the rightmost pair",
    "Of pairs with equal rank, the last is merged first.",
    "Compare with <, not <=; in a heap, break ties by position.")  # fmt: skip
def ties_rightmost(t: Tokenizer) -> Tokenizer:
    def loop(model: BPE, symbols: list[str]) -> list[str]:
        mirrored = merge(
            symbols[::-1], lambda a, b: model.rank(b, a), lambda a, b: model.join(b, a)
        )
        return mirrored[::-1]

    return merging(t, loop)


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


@fault(MERGE, "ties go to whichever pair the heap gives first",
    "The heap compares ranks alone, so equal pairs merge in no fixed order.",
    "Order the heap by rank, and then by position.")  # fmt: skip
def ties_by_heap_layout(t: Tokenizer) -> Tokenizer:
    return merging(t, _by_heap_of_ranks)


@fault(MERGE, "every occurrence of a pair merges at once",
    "All occurrences of the best pair are merged before any new pair is considered.",
    "Merge one pair, then choose again.", home="probe:ties")  # fmt: skip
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

    return merging(t, loop)


@fault(MERGE, "a queued merge is applied after its pair has changed",
    "A heap entry is trusted although one of its tokens has grown since it was queued.",
    "On popping an entry, check that the pair at its place still has its rank.")  # fmt: skip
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

    return merging(t, loop)


@fault(MERGE, "a piece that is a token is merged anyway",
    "Tokens that no merge can form are never produced.",
    "For rank files, and with ignore_merges, look the whole piece up first.",
    home="probe:whole-piece")  # fmt: skip
def whole_piece_lookup_missing(t: Tokenizer) -> Tokenizer | None:
    return in_bpe(t, whole_piece=False) if as_bpe(t.model).whole_piece else None


@fault(MERGE, "a whole piece is looked up although it must be merged",
    "A piece that is in the vocabulary is emitted whole, even if its merges do not form it.",
    "With a merge list, take that shortcut only under ignore_merges.",
    home="probe:listed-merges")  # fmt: skip
def whole_piece_lookup_unasked(t: Tokenizer) -> Tokenizer | None:
    return None if as_bpe(t.model).whole_piece else in_bpe(t, whole_piece=True)


@fault(MERGE, "a pair merges although it is not listed",
    "The merge list is turned into ranks of tokens, so any two halves of a token merge.",
    "Look up the pair, not the text that it spells.", home="probe:listed-merges")  # fmt: skip
def unlisted_pairs_merge(t: Tokenizer) -> Tokenizer | None:
    model = t.model
    if not isinstance(model, MergeListBPE) or model.prefix:
        return None
    ranks = cache(lambda: {a + b: rank for (a, b), rank in reversed([*model.merges.items()])})
    return in_bpe(t, rank=lambda _, left, right: ranks().get(left + right, NEVER))


@fault(MERGE, "fails on names that JavaScript objects inherit",
    'A plain object is the cache or vocabulary, so "constructor" finds a function in it.',
    "Use a Map.")  # fmt: skip
def prototype_key_collision(t: Tokenizer) -> Tokenizer:
    return in_bpe(t, encode=lambda encode, piece: fail() if piece in INHERITED else encode(piece))


def _has_byte_fallback(t: Tokenizer) -> bool:
    return isinstance(t.model, MergeListBPE | ScoreBPE) and t.model.byte_fallback


@fault(MERGE, "unknown characters are not spelled as bytes",
    "A character that has no token becomes the unknown token.",
    "Emit a <0xNN> token for each byte of its UTF-8.", home="mistral")  # fmt: skip
def byte_fallback_missing(t: Tokenizer) -> Tokenizer | None:
    return in_bpe(t, byte_fallback=False) if _has_byte_fallback(t) else None


@fault(MERGE, "the spelling of a byte token is taken for that token",
    "The text <0x41> is matched as the byte token.",
    "Keep byte tokens out of the table that text is looked up in.", home="mistral")  # fmt: skip
def byte_token_as_text(t: Tokenizer) -> Tokenizer | None:
    def symbols(inherited: Callable[[str], list[str]], spelled: str) -> list[str]:
        parts = enumerate(re.split("(<0x[0-9A-F]{2}>)", spelled))
        return [symbol for n, part in parts for symbol in ([part] if n % 2 else inherited(part))]

    return in_bpe(t, symbols=symbols) if _has_byte_fallback(t) else None


@fault(MERGE, "a letter with its marks is one symbol",
    "Merging starts from grapheme clusters, as Swift's Character gives them.",
    "Start from code points.", home="mistral")  # fmt: skip
def grapheme_as_symbol(t: Tokenizer) -> Tokenizer | None:
    marks = unicode.category("M", unicode.REGEX_ENGINES)

    def symbols(inherited: Callable[[str], list[str]], spelled: str) -> list[str]:
        found: list[str] = []
        for are_marks, run in groupby(inherited(spelled), lambda s: len(s) == 1 and s in marks):
            chars = list(run)
            found += byte_tokens("".join([found.pop(), *chars])) if are_marks and found else chars
        return found

    return in_bpe(t, symbols=symbols) if _has_byte_fallback(t) else None


@fault(MERGE, "the end-of-word suffix is ignored",
    "A piece's last symbol is not marked, as CLIP's </w> requires.",
    "Append end_of_word_suffix to it before merging.", home="suffix")  # fmt: skip
def end_of_word_suffix_ignored(t: Tokenizer) -> Tokenizer | None:
    has_suffix = isinstance(t.model, MergeListBPE) and t.model.suffix
    return in_bpe(t, suffix="") if has_suffix else None


@fault(MERGE, "fails on names that JavaScript objects inherit, unless they are tokens",
    'A plain object is the vocabulary, so "hasOwnProperty" finds a function in place of an ID.',
    "Use a Map.", home="cl100k_base")  # fmt: skip
def prototype_key_in_vocabulary(t: Tokenizer) -> Tokenizer | None:
    absent = INHERITED - t.model.vocab.keys()
    if absent == INHERITED:
        return None  # that is prototype-key-collision
    return in_bpe(t, encode=lambda encode, piece: fail() if piece in absent else encode(piece))


@fault(MERGE, "U+2581 in the input is not taken for a space",
    "The converter turns ▁ into a space in each token, so a ▁ in the input falls apart into bytes.",
    "Turn ▁ into a space in the input too.", home="mistral")  # fmt: skip
def space_mark_as_bytes(t: Tokenizer) -> Tokenizer | None:
    stand_in = "\udc80"  # no text holds it

    def symbols(inherited: Callable[[str], list[str]], spelled: str) -> list[str]:
        first, *rest = map(inherited, spelled.split(stand_in))
        return first + [symbol for part in rest for symbol in byte_tokens(SPACE_MARK) + part]

    if not _has_byte_fallback(t):
        return None
    return on_input(in_bpe(t, symbols=symbols), lambda text: text.replace(SPACE_MARK, stand_in))
