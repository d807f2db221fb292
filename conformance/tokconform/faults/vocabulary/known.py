"""Catalogued mistakes in loading a vocabulary and in numbering its tokens."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from tokconform.faults.edits import keeping_spellings, on_ids, override, owner
from tokconform.faults.fault import fail
from tokconform.faults.models.bpe import in_bpe, without_merges
from tokconform.faults.models.wordpiece import in_wordpiece
from tokconform.faults.values import Renumbering, Several
from tokref import Tokenizer
from tokref.formats import convert
from tokref.models.bpe import BPE, NEVER, MergeListBPE, RankBPE, as_bpe
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SpellBytes


def id_holes_packed(t: Tokenizer) -> Tokenizer | None:
    start = len(t.model.vocab)
    added = tuple(replace(token, id=start + n) for n, token in enumerate(t.added))
    if added == t.added or any(token.id < start for token in t.added):
        return None
    return override(
        replace(t, added=added), spelling=lambda inner, n: owner(inner).spellings.get(n, "")
    )


def special_id_wrong(t: Tokenizer, moves: Several[Renumbering]) -> Tokenizer:
    swaps = {
        token.id: token.id - run.first + run.wrong
        for run in moves
        for token in t.added
        if run.first <= token.id <= run.last
    }
    added = tuple(replace(token, id=swaps.get(token.id, token.id)) for token in t.added)
    return override(
        replace(t, added=added), spelling=lambda inner, n: owner(inner).spellings.get(n) or fail()
    )


def _on_unknown(t: Tokenizer, instead: list[int]) -> Tokenizer | None:
    unknown = t.model.vocab.get(getattr(t.model, "unknown", None) or "")

    def merge(inherited: Callable[[Iterable[str]], list[int]], pieces: Iterable[str]) -> list[int]:
        return [new for n in inherited(pieces) for new in (instead if n == unknown else [n])]

    return None if unknown is None or instead == [unknown] else override(t, merge=merge)


def unk_id_wrong(t: Tokenizer, token_id: int) -> Tokenizer | None:
    return _on_unknown(t, [token_id])


def unknown_dropped(t: Tokenizer) -> Tokenizer | None:
    return _on_unknown(t, [])


def ids_one_based(t: Tokenizer) -> Tokenizer:
    shifted = on_ids(t, lambda ids: [n + 1 for n in ids])
    return override(shifted, spelling=lambda spelling, n: spelling(n - 1))


def ids_16_bit(t: Tokenizer) -> Tokenizer:
    wrapped = on_ids(t, lambda ids: [n & 0xFFFF for n in ids])
    return override(wrapped, spelling=lambda spelling, n: spelling(n & 0xFFFF))


def _ranks(model: BPE) -> list[int]:
    if isinstance(model, MergeListBPE):
        return list(model.merges.values())
    return [n for token, n in model.vocab.items() if len(token) > 1]


def no_merges(t: Tokenizer) -> Tokenizer:
    return without_merges(t, lambda left, right: True)


def merges_hash_line_as_comment(t: Tokenizer) -> Tokenizer:
    return without_merges(t, lambda left, right: left.startswith("#"))


def merges_header_assumed(t: Tokenizer) -> Tokenizer | None:
    model = as_bpe(t.model)
    first = min(_ranks(model), default=NEVER)
    return without_merges(t, lambda left, right: model.rank(left, right) == first)


def merges_last_line_dropped(t: Tokenizer) -> Tokenizer:
    model = as_bpe(t.model)
    last = max(_ranks(model), default=NEVER)
    return without_merges(t, lambda left, right: model.rank(left, right) == last)


def vocab_read_in_platform_charset(t: Tokenizer) -> Tokenizer:
    return without_merges(t, lambda left, right: not (left + right).isascii())


def merge_entry_holds_separator(t: Tokenizer) -> Tokenizer | None:
    if t.model.byte_level:
        return None
    return without_merges(t, lambda left, right: "\r" in left + right or "\n" in left + right)


def long_tokens_dropped(t: Tokenizer, most: int) -> Tokenizer:
    return without_merges(t, lambda left, right: len(left) + len(right) > most)


def merge_operand_defined_later(t: Tokenizer) -> Tokenizer:
    model = as_bpe(t.model)

    @cache
    def formed_at(token: str) -> int:
        halves = convert.last_merge(model, token) if len(token) > 1 else None
        return model.rank(*halves) if halves else -1

    return without_merges(t, lambda a, b: model.rank(a, b) < max(formed_at(a), formed_at(b)))


def ids_as_ranks(t: Tokenizer) -> Tokenizer | None:
    if isinstance(t.model, RankBPE):
        return None
    return in_bpe(t, rank=lambda _, left, right: t.model.vocab.get(left + right, NEVER))


def _drops_symbols(t: Tokenizer) -> bool:
    model = t.model
    return isinstance(model, MergeListBPE) and not model.byte_fallback and model.unknown is None


def byte_alphabet_assumed_complete(t: Tokenizer) -> Tokenizer | None:
    return in_bpe(t, stand_ins=fail) if _drops_symbols(t) else None


def missing_byte_dropped_late(t: Tokenizer) -> Tokenizer | None:
    if not _drops_symbols(t):
        return None
    return in_bpe(
        t,
        stand_ins=lambda _, symbols: symbols,
        ids=lambda ids, tokens: ids([token for token in tokens if token in t.model.vocab]),
    )


def missing_byte_as_zero(t: Tokenizer) -> Tokenizer | None:
    if not _drops_symbols(t):
        return None
    return in_bpe(
        t,
        stand_ins=lambda _, symbols: symbols,
        ids=lambda _, tokens: [t.model.vocab.get(token, 0) for token in tokens],
    )


def scheme_guessed_from_metadata(t: Tokenizer) -> Tokenizer | None:
    varied = replace(t, normalizers=(SpellBytes(),), splitters=())
    return None if t.model.byte_level else keeping_spellings(varied, t)


def vocab_cut_at_line_separators(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, WordPiece):
        return None
    tokens = sorted(t.model.vocab, key=t.model.vocab.__getitem__)
    lines = "".join(f"{token}\n" for token in tokens).splitlines()
    if len(lines) == len(tokens):
        return None
    return in_wordpiece(t, vocab={line: n for n, line in enumerate(lines)})
