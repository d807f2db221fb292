"""Families of edits to BPE: how pairs are ranked, how the loop runs, and the table of bytes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise, permutations, product
from typing import Any

from tokconform.faults.bpe import in_bpe
from tokconform.faults.bpe.merge import merging
from tokconform.faults.edits import override
from tokconform.faults.fault import fail
from tokconform.faults.spaces.families import Row, family
from tokconform.model import Stage
from tokref import Tokenizer, bytelevel
from tokref.fast import merge
from tokref.models.bpe import BPE, NEVER, ScoreBPE, as_bpe

Vary = Callable[[Tokenizer], Tokenizer | None]
RANK_DIGITS = 9  # no vocabulary has a rank with more
LONGEST_TOKEN = 256  # symbols, beyond which the loops here do not look for one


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
merge_rank = family(
    "merge-rank",
    Stage.MERGE,
    "pairs are ranked otherwise",
    "Merge the pair with the lowest rank or the highest score, held and compared as a full number.",
    {
        "reversed": Row(
            "the worst pair merges first, not the best", _ranking(lambda n, _: _TOP - n)
        ),
        "as-text": Row("ranks are compared as text, so that 10 comes before 9", _ranking(_as_text)),
        "16-bit": Row("ranks wrap at 65,536", _ranking(lambda n, _: n & 0xFFFF)),
        "signed-16-bit": Row("ranks wrap at 32,768", _ranking(lambda n, _: (n + 0x8000) & 0xFFFF)),
        "8-bit": Row("ranks wrap at 256", _ranking(lambda n, _: n & 0xFF)),
        "half-float": Row("ranks are rounded to 16-bit floats", _ranking(partial(_rounded, 11))),
        "bfloat": Row("ranks are rounded to bfloat16", _ranking(partial(_rounded, 8))),
        "longest": Row("the longest pair merges first", _ranking(lambda _, text: _TOP - len(text))),
        "shortest": Row("the shortest pair merges first", _ranking(lambda _, text: len(text))),
        "longest-then-rank": Row(
            "longer pairs merge before better ones",
            _ranking(lambda n, text: n + (LONGEST_TOKEN - len(text)) * _TOP),
        ),
        "whole-scores": Row("scores are cut to whole numbers", _scoring(lambda s, _: int(s))),
        "ties-to-lower-id": Row(
            "of equal scores, the lower ID wins", _scoring(lambda s, n: s - n / 1e6)
        ),
        "ties-to-higher-id": Row(
            "of equal scores, the higher ID wins", _scoring(lambda s, n: s + n / 1e6)
        ),
    },
)


def _stale(sides: tuple[int, ...], forgotten: bool, model: BPE, symbols: list[str]) -> list[str]:
    """After a merge, the rank on one side of it (-1 or 0) is left as it was, or is forgotten."""
    parts, ranks = list(symbols), [*(model.rank(*pair) for pair in pairwise(symbols)), NEVER]
    while (best := min(ranks)) != NEVER:
        at = ranks.index(best)
        if model.rank(parts[at], parts[at + 1]) == NEVER:
            ranks[at] = NEVER
            continue
        parts[at : at + 2] = [model.join(parts[at], parts[at + 1])]
        del ranks[at]
        for side in (-1, 0):
            if 0 <= (left := at + side) < len(parts) - 1:
                if side not in sides:
                    ranks[left] = model.rank(parts[left], parts[left + 1])
                elif forgotten:
                    ranks[left] = NEVER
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


def _loop(said: str, loop: Callable[[BPE, list[str]], list[str]]) -> Row:
    return Row(said, partial(merging, loop=loop))


def _unspaced(t: Tokenizer) -> Tokenizer | None:
    """Two halves are looked up as one string, in which the last of equal keys wins."""
    merges = getattr(as_bpe(t.model), "merges", None)
    ranks = cache(lambda: {a + b: rank for (a, b), rank in (merges or {}).items()})
    return in_bpe(t, rank=lambda _, a, b: ranks().get(a + b, NEVER)) if merges else None


merge_loop = family(
    "merge-loop",
    Stage.MERGE,
    "the merge loop runs otherwise",
    "Merge the best pair of all, the leftmost of equals; rank its two new pairs; and go on until "
    "no pair can merge.",
    {
        "last-pair-skipped": _loop(
            "the last pair of a piece is never merged", lambda m, s: [*_merged(m, s[:-1]), *s[-1:]]
        ),
        "first-pair-skipped": _loop(
            "the first pair of a piece is never merged", lambda m, s: [*s[:1], *_merged(m, s[1:])]
        ),
        "stops-at-two": _loop("merging stops when two tokens are left", _short_of_one),
        **{
            f"{name}-{'forgotten' if forgotten else 'stale'}": _loop(
                f"after a merge, the pair {where} "
                + ("is never considered" if forgotten else "keeps its old rank"),
                partial(_stale, sides, forgotten),
            )
            for forgotten in (True, False)
            for name, where, sides in (
                ("left", "to its left", (-1,)),
                ("right", "to its right", (0,)),
                ("both", "on each side", (-1, 0)),
            )
        },
        "sweeps": _loop(
            "pairs merge from left to right in sweeps, not by rank", partial(_sweeps, False)
        ),
        "one-sweep": _loop("pairs merge in one sweep from left to right", partial(_sweeps, True)),
        "growing": _loop("a token grows by one symbol at a time, while it can", _growing),
        "rightmost": _loop("the rightmost pair merges, not the best", _rightmost),
        "in-list-order": _loop(
            "the merges are gone through once, in order", partial(_rising, False)
        ),
        "once-each": _loop("each merge is applied at most once to a piece", partial(_rising, True)),
        "longest-from-end": _loop(
            "the longest token is taken, from the end backwards", _from_the_end
        ),
        "keyed-by-text": Row(
            "merges are keyed by their joined text, and the last of equal keys wins",
            _unspaced,
            "Look up the pair, not the text that it spells.",
        ),
    },
)

PRINTABLE = ((0x21, 0x7E), (0xA1, 0xAC), (0xAE, 0xFF))  # the bytes that stand for themselves
FIRST_STAND_IN = 0x100


def _tables() -> Iterator[tuple[str, str, str]]:
    """The name, the words and the 256 glyphs of each table that is one slip from GPT-2's."""
    right = {byte for low, high in PRINTABLE for byte in range(low, high + 1)}
    edges = {
        edge + step for low, high in PRINTABLE for edge, step in product((low, high), (-1, 0, 1))
    }
    slips = [{edge} for edge in sorted(edges) if edge < 0x100]
    for slip in [*slips, {high for _, high in PRINTABLE}, {0xA0, 0xAD}]:
        others = [byte for byte in range(256) if byte not in right ^ slip]
        glyphs = (FIRST_STAND_IN + others.index(b) if b in others else b for b in range(256))
        name = "+".join(f"{byte:02X}" for byte in sorted(slip))
        verb = "does not let" if slip <= right else "lets"
        yield name, f"the byte table {verb} {name} stand for itself", "".join(map(chr, glyphs))
    numberings: Sequence[tuple[str, str, Callable[[int, int], int]]] = (
        ("plus-256", "adds 256 to each unprintable byte", lambda byte, n: byte + FIRST_STAND_IN),
        ("from-257", "numbers its stand-ins from U+0101", lambda byte, n: n + 1),
        ("from-255", "numbers its stand-ins from U+00FF", lambda byte, n: n - 1),
    )
    for name, said, point in numberings:
        table = (
            g if b in right else chr(point(b, ord(g))) for b, g in enumerate(bytelevel.ALPHABET)
        )
        yield name, f"the byte table {said}", "".join(table)


def _with_table(glyphs: str, unknown: str, t: Tokenizer) -> Tokenizer | None:
    if not t.model.byte_level:
        return None
    there, back = (str.maketrans(a, b) for a, b in permutations((bytelevel.ALPHABET, glyphs)))

    def known(text: str, alphabet: Any) -> str:
        kept = "".join(glyph for glyph in text if glyph in alphabet)
        return fail() if kept != text and unknown == "fails" else kept

    def spelling(inherited: Callable[[int], str], token_id: int) -> str:
        token = inherited(token_id)
        return (
            known(token, glyphs).translate(back) if set(token) <= set(bytelevel.ALPHABET) else token
        )

    def ids(inherited: Callable[[list[str]], list[int]], tokens: list[str]) -> list[int]:
        found = (t.model.vocab.get(token, 0 if unknown == "zero" else -1) for token in tokens)
        return [n for n in found if n >= 0 or (unknown == "fails" and fail())]

    varied = in_bpe(
        t, spell=lambda spell, p: spell(p).translate(there), ids=ids, symbols=lambda _, s: [*s]
    )
    return override(varied, spelling=spelling)


byte_table = family(
    "byte-table",
    Stage.LOAD,
    "the table of bytes is another",
    "The bytes 21-7E, A1-AC and AE-FF stand for themselves; the others take U+0100 on, in order.",
    {
        f"{name}:{unknown}": Row(said, partial(_with_table, glyphs, unknown))
        for unknown in ("lost", "fails", "zero")  # what becomes of a glyph that has no token
        for name, said, glyphs in _tables()
    },
)
