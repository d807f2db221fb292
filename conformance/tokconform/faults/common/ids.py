"""Mistakes in numbering tokens."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from tokconform.core.model import Stage
from tokconform.faults import guesses
from tokconform.faults.edits import on_ids, override, owner
from tokconform.faults.fault import fail, fault
from tokconform.faults.values import Renumbering, Several
from tokref import Tokenizer

LOAD = Stage.LOAD


@fault(LOAD, "special tokens are renumbered",
    "Special tokens are numbered in a row after the vocabulary, ignoring the gaps in their IDs.",
    "Give each special token the ID that is declared for it.", home="cl100k_base")  # fmt: skip
def id_holes_packed(t: Tokenizer) -> Tokenizer | None:
    start = len(t.model.vocab)
    added = tuple(replace(token, id=start + n) for n, token in enumerate(t.added))
    if added == t.added or any(token.id < start for token in t.added):
        return None
    return override(
        replace(t, added=added), spelling=lambda inner, n: owner(inner).spellings.get(n, "")
    )


@fault(LOAD, "an added token has the wrong ID",
    "An added token has another ID than the vocabulary declares (right:wrong is {value}).",
    "Copy the table of special tokens from the vocabulary's own library.",
    example="50256:50257", guess=guesses.swapped_ids,
    several=True, read=Several.of(Renumbering.read))  # fmt: skip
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


@fault(LOAD, "unknown text gets the ID {value}",
    "The unknown token's ID is built in as {value}, or taken from a file that numbers otherwise.",
    "Look up the unknown token in the vocabulary.",
    home="t5", example=0, read=int, guess=guesses.unexpected_ids)  # fmt: skip
def unk_id_wrong(t: Tokenizer, token_id: int) -> Tokenizer | None:
    return _on_unknown(t, [token_id])


@fault(Stage.MERGE, "unknown text is dropped",
    "Text that has no token gives no ID.",
    "Give the unknown token for it.", home="bert")  # fmt: skip
def unknown_dropped(t: Tokenizer) -> Tokenizer | None:
    return _on_unknown(t, [])


@fault(LOAD, "every ID is one too high",
    "IDs are indices into an array that starts at 1, as in Fortran, Lua or Julia.",
    "Subtract 1 after encoding, and add 1 before decoding.")  # fmt: skip
def ids_one_based(t: Tokenizer) -> Tokenizer:
    shifted = on_ids(t, lambda ids: [n + 1 for n in ids])
    return override(shifted, spelling=lambda spelling, n: spelling(n - 1))


@fault(LOAD, "IDs wrap at 65,536",
    "IDs are kept in 16 bits, which was enough for GPT-2.",
    "Use 32-bit IDs.", home="cl100k_base")  # fmt: skip
def ids_16_bit(t: Tokenizer) -> Tokenizer:
    wrapped = on_ids(t, lambda ids: [n & 0xFFFF for n in ids])
    return override(wrapped, spelling=lambda spelling, n: spelling(n & 0xFFFF))
