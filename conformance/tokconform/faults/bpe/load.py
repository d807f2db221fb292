"""Mistakes in reading a vocabulary."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from tokconform.core.model import Stage
from tokconform.faults import guesses
from tokconform.faults.bpe import in_bpe
from tokconform.faults.edits import keeping_spellings, owner
from tokconform.faults.fault import fail, fault
from tokref import Tokenizer
from tokref.fast import merge
from tokref.formats import convert
from tokref.models.bpe import BPE, NEVER, MergeListBPE, RankBPE, as_bpe
from tokref.normalize import SpellBytes

LOAD = Stage.LOAD


def losing(t: Tokenizer, lost: Callable[[str, str], bool]) -> Tokenizer:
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


def _ranks(model: BPE) -> list[int]:
    if isinstance(model, MergeListBPE):
        return list(model.merges.values())
    return [n for token, n in model.vocab.items() if len(token) > 1]


@fault(LOAD, "no merge is loaded",
    'Merges are read only as "a b" strings, so two-element arrays are skipped.',
    "Accept both spellings of a merge in tokenizer.json.")  # fmt: skip
def merges_pair_format(t: Tokenizer) -> Tokenizer:
    return losing(t, lambda left, right: True)


@fault(LOAD, "no merge matches",
    "The file has CRLF line ends, and each merge keeps a stray CR.",
    "Strip the CR, and mark vocabulary files as binary in .gitattributes.")  # fmt: skip
def crlf_checkout(t: Tokenizer) -> Tokenizer:
    return losing(t, lambda left, right: True)


@fault(LOAD, "merges that begin with # are lost",
    "Every line of merges.txt that begins with # is taken for a comment.",
    "Skip only the line that begins with #version.")  # fmt: skip
def merges_hash_line_as_comment(t: Tokenizer) -> Tokenizer:
    return losing(t, lambda left, right: left.startswith("#"))


@fault(LOAD, "the first merge is lost",
    "The first line of merges.txt is discarded even when it is no header.",
    "Skip the first line only if it begins with #version.")  # fmt: skip
def merges_header_assumed(t: Tokenizer) -> Tokenizer | None:
    model = as_bpe(t.model)
    first = min(_ranks(model), default=NEVER)
    return losing(t, lambda left, right: model.rank(left, right) == first)


@fault(LOAD, "the last merge is lost",
    "The last line of the file is discarded, as if it were always empty.",
    "Skip empty lines, and keep all others.")  # fmt: skip
def merges_last_line_dropped(t: Tokenizer) -> Tokenizer:
    model = as_bpe(t.model)
    last = max(_ranks(model), default=NEVER)
    return losing(t, lambda left, right: model.rank(left, right) == last)


@fault(LOAD, "merges outside ASCII are lost",
    "The vocabulary is opened in the system's code page, which garbles Ġ and its kin.",
    "Open vocabulary files as UTF-8.")  # fmt: skip
def vocab_read_in_platform_charset(t: Tokenizer) -> Tokenizer:
    return losing(t, lambda left, right: not (left + right).isascii())


@fault(LOAD, "merges that hold a line end are lost",
    "Merges are split at line breaks, although a token may itself hold CR or LF.",
    "Take each merge as the file delimits it.", home="mistral")  # fmt: skip
def merge_entry_holds_separator(t: Tokenizer) -> Tokenizer | None:
    if t.model.byte_level:
        return None
    return losing(t, lambda left, right: "\r" in left + right or "\n" in left + right)


@fault(LOAD, "tokens over {value} bytes are lost",
    "Tokens are kept in fields of {value} bytes, and longer ones are never produced.",
    "Size the field from the longest token in the file.",
    example=32, guess=guesses.token_size, read=int)  # fmt: skip
def long_tokens_dropped(t: Tokenizer, most: int) -> Tokenizer:
    return losing(t, lambda left, right: len(left) + len(right) > most)


@fault(LOAD, "a merge is lost if its half is formed later",
    "Both halves of a merge are assumed to come from earlier merges.",
    "Load all tokens first, and keep merging while any listed pair is present.",
    home="probe:ties")  # fmt: skip
def merge_operand_defined_later(t: Tokenizer) -> Tokenizer:
    model = as_bpe(t.model)

    @cache
    def formed_at(token: str) -> int:
        halves = convert.last_merge(model, token) if len(token) > 1 else None
        return model.rank(*halves) if halves else -1

    return losing(t, lambda a, b: model.rank(a, b) < max(formed_at(a), formed_at(b)))


@fault(LOAD, "IDs are used as ranks",
    "Pairs merge in the order of their tokens' IDs, whatever the merges or the scores say.",
    "Rank a pair by its place in the merge list, or by its score.", home="roberta")  # fmt: skip
def ids_as_ranks(t: Tokenizer) -> Tokenizer | None:
    if isinstance(t.model, RankBPE):
        return None
    return in_bpe(t, rank=lambda _, left, right: t.model.vocab.get(left + right, NEVER))


def _drops_symbols(t: Tokenizer) -> bool:
    model = t.model
    return isinstance(model, MergeListBPE) and not model.byte_fallback and model.unknown is None


@fault(LOAD, "fails on a byte that has no token",
    "All 256 single bytes are assumed to be tokens.",
    "Drop a byte that has no token, before merging.", home="smollm2")  # fmt: skip
def byte_alphabet_assumed_complete(t: Tokenizer) -> Tokenizer | None:
    return in_bpe(t, stand_ins=fail) if _drops_symbols(t) else None


@fault(LOAD, "a byte that has no token blocks merges",
    "A byte that has no token is dropped after merging, so its neighbours never meet.",
    "Drop it before merging.", home="smollm2")  # fmt: skip
def missing_byte_dropped_late(t: Tokenizer) -> Tokenizer | None:
    if not _drops_symbols(t):
        return None
    return in_bpe(
        t,
        stand_ins=lambda _, symbols: symbols,
        ids=lambda ids, tokens: ids([token for token in tokens if token in t.model.vocab]),
    )


@fault(LOAD, "a byte that has no token becomes ID 0",
    "A failed look-up of a byte gives the default ID, 0.",
    "Drop a byte that has no token, before merging.", home="smollm2")  # fmt: skip
def missing_byte_as_zero(t: Tokenizer) -> Tokenizer | None:
    if not _drops_symbols(t):
        return None
    return in_bpe(
        t,
        stand_ins=lambda _, symbols: symbols,
        ids=lambda _, tokens: [t.model.vocab.get(token, 0) for token in tokens],
    )


@fault(LOAD, "a SentencePiece vocabulary is run as byte-level",
    "The byte convention is picked from a class name or a guess, so spaces become Ġ.",
    "Follow the normalizer and pre-tokenizer that the file declares.", home="mistral")  # fmt: skip
def scheme_guessed_from_metadata(t: Tokenizer) -> Tokenizer | None:
    varied = replace(t, normalizers=(SpellBytes(),), splitters=())
    return None if t.model.byte_level else keeping_spellings(varied, t)
