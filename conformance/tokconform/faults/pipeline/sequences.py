"""A loop over a sequence is off by one, or takes the sequence for a set."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults.decode.spacing import how_to_join
from tokconform.faults.edits import on_ids, override
from tokconform.faults.models.bpe import in_bpe
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer

Edit = Callable[[list[Any]], list[Any]]

EDITS: dict[str, tuple[str, Edit]] = {
    "last-lost": ("the last of {} is lost", lambda items: items[:-1]),
    "first-lost": ("the first of {} is lost", lambda items: items[1:]),
    "last-of-several-lost": ("the last of {} is lost, unless it is alone", lambda s: s[:-1] or s),
    "odd-one-lost": ("the last of an odd number of {} is lost", lambda s: s[: len(s) // 2 * 2]),
    "only-first": ("all but the first of {} are lost", lambda items: items[:1]),
    "only-last": ("all but the last of {} are lost", lambda items: items[-1:]),
    "last-doubled": ("the last of {} comes twice", lambda items: items + items[-1:]),
    "first-doubled": ("the first of {} comes twice", lambda items: items[:1] + items),
    "repeats-lost": ("equal neighbours among {} come once", lambda s: [k for k, _ in groupby(s)]),
    "duplicates-lost": ("each of {} comes only the first time", lambda s: [*dict.fromkeys(s)]),
    "reversed": ("{} come in reverse order", lambda items: items[::-1]),
    "sorted": ("{} are sorted", sorted),
}


def _pieces(edit: Edit, t: Tokenizer) -> Tokenizer | None:
    varied = override(t, split=lambda split, text, first: edit(split(text, first)))
    return varied if t.splitters else None


def _piece_ids(edit: Edit, t: Tokenizer) -> Tokenizer:
    def merge(inherited: Callable[[list[str]], list[int]], pieces: Iterable[str]) -> list[int]:
        return [n for piece in pieces for n in edit(inherited([piece]))]

    return override(t, merge=merge)


def _symbols(edit: Edit, t: Tokenizer) -> Tokenizer:
    return in_bpe(t, symbols=lambda symbols, spelled: edit(symbols(spelled)))


def _decoded(edit: Edit, t: Tokenizer) -> Tokenizer:
    return override(t, chunks=lambda chunks, ids, exact: chunks(edit([*ids]), exact))


def _joined(separator: str, t: Tokenizer) -> Tokenizer:
    def chunks(inherited: Callable[..., Iterable[str]], ids: list[int], exact: bool) -> list[str]:
        return [separator.join("".join(inherited([n], exact)) for n in ids)]

    return override(t, chunks=chunks)


# Each sequence in encoding: what a report calls it, its stage, and how an edit is applied to it.
_ENCODED: dict[str, tuple[str, Stage, Callable[[Edit, Tokenizer], Tokenizer | None]]] = {
    "ids": ("the IDs of a text", Stage.WRAP, lambda edit, t: on_ids(t, edit)),
    "pieces": ("the pieces of a text", Stage.SPLIT, _pieces),
    "piece-ids": ("the IDs of a piece", Stage.MERGE, _piece_ids),
    "symbols": ("the symbols of a piece", Stage.MERGE, _symbols),
}
FIX = "Take every item once, in order. One possible reason is a loop in the port or its adapter."
sequence = space_of_variants(
    "sequence",
    Stage.MERGE,
    "items are lost, repeated or reordered in encoding",
    FIX,
    {
        f"{subject}:{name}": Variant(phrase.format(noun), partial(apply, edit), stage=stage)
        for subject, (noun, stage, apply) in _ENCODED.items()
        for name, (phrase, edit) in EDITS.items()
    },
)
decoded_sequence = space_of_variants(
    "decoded-sequence",
    Stage.DECODE,
    "IDs are lost, repeated or reordered in decoding",
    FIX,
    {
        name: Variant(phrase.format("the IDs to decode"), partial(_decoded, edit))
        for name, (phrase, edit) in EDITS.items()
    }
    | {
        "joined-by-spaces": Variant(
            "decoded tokens are joined by spaces",
            partial(_joined, " "),
            how_to_join,
        )
    },
)
