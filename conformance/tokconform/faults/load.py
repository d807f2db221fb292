"""Mistakes in reading a vocabulary."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from tokconform.faults import guesses
from tokconform.faults.fault import changed, fail, fault, in_model, on_ids, override, owner
from tokconform.model import Stage
from tokref import Tokenizer
from tokref.formats import convert
from tokref.models.bpe import BPE, MergeListBPE, RankBPE
from tokref.models.merge import NEVER
from tokref.normalize import SpellBytes

LOAD = Stage.LOAD


def losing(t: Tokenizer, lost: Callable[[str, str], bool]) -> Tokenizer:
    """Without the merges for which `lost` is true."""

    def encode(inherited: Callable[[str], list[int]], piece: str) -> list[int]:
        model = owner(inherited)
        spelled = model.spell(piece)
        # Among ranks a merge is its token, so the look-up of a whole piece loses it too.
        if isinstance(model, RankBPE) and spelled in model.vocab:
            merged: list[str] = model.merge(model.symbols(spelled))
            if len(merged) == 1 or t.model.merge(list(spelled)) == [spelled]:
                return model.ids(merged)
        return inherited(piece)

    return in_model(t, encode=encode, rank=lambda rank, a, b: NEVER if lost(a, b) else rank(a, b))


def _ranks(model: BPE) -> list[int]:
    if isinstance(model, MergeListBPE):
        return list(model.merges.values())
    return [n for token, n in model.vocab.items() if len(token) > 1]


@fault(LOAD, "no merge is loaded")
def merges_pair_format(t: Tokenizer) -> Tokenizer:
    """Merges are read only as "a b" strings, so two-element arrays are skipped.

    Accept both spellings of a merge in tokenizer.json."""
    return losing(t, lambda left, right: True)


@fault(LOAD, "no merge matches")
def crlf_checkout(t: Tokenizer) -> Tokenizer:
    """The file has CRLF line ends, and each merge keeps a stray CR.

    Strip the CR, and mark vocabulary files as binary in .gitattributes."""
    return losing(t, lambda left, right: True)


@fault(LOAD, "merges that begin with # are lost")
def merges_hash_line_as_comment(t: Tokenizer) -> Tokenizer:
    """Every line of merges.txt that begins with # is taken for a comment.

    Skip only the line that begins with #version."""
    return losing(t, lambda left, right: left.startswith("#"))


@fault(LOAD, "the first merge is lost")
def merges_header_assumed(t: Tokenizer) -> Tokenizer | None:
    """The first line of merges.txt is discarded even when it is no header.

    Skip the first line only if it begins with #version."""
    first = min(_ranks(t.model), default=NEVER)
    return losing(t, lambda left, right: t.model.rank(left, right) == first)


@fault(LOAD, "the last merge is lost")
def merges_last_line_dropped(t: Tokenizer) -> Tokenizer:
    """The last line of the file is discarded, as if it were always empty.

    Skip empty lines, and keep all others."""
    last = max(_ranks(t.model), default=NEVER)
    return losing(t, lambda left, right: t.model.rank(left, right) == last)


@fault(LOAD, "merges outside ASCII are lost")
def vocab_read_in_platform_charset(t: Tokenizer) -> Tokenizer:
    """The vocabulary is opened in the system's code page, which garbles Ġ and its kin.

    Open vocabulary files as UTF-8."""
    return losing(t, lambda left, right: not (left + right).isascii())


@fault(LOAD, "merges that hold a line end are lost", home="mistral")
def merge_entry_holds_separator(t: Tokenizer) -> Tokenizer | None:
    """Merges are split at line breaks, although a token may itself hold CR or LF.

    Take each merge as the file delimits it."""
    if t.model.byte_level:
        return None
    return losing(t, lambda left, right: "\r" in left + right or "\n" in left + right)


@fault(LOAD, "tokens over {value} bytes are lost", example=32, guess=guesses.token_size)
def long_tokens_dropped(t: Tokenizer, limit: str) -> Tokenizer:
    """Tokens are kept in fields of {value} bytes, and longer ones are never produced.

    Size the field from the longest token in the file."""
    most = int(limit)
    return losing(t, lambda left, right: len(left) + len(right) > most)


@fault(LOAD, "a merge is lost if its half is formed later", home="probe:ties")
def merge_operand_defined_later(t: Tokenizer) -> Tokenizer:
    """Both halves of a merge are assumed to come from earlier merges.

    Load all tokens first, and keep merging while any listed pair is present."""

    @cache
    def formed_at(token: str) -> int:
        halves = convert.last_merge(t.model, token) if len(token) > 1 else None
        return t.model.rank(*halves) if halves else -1

    return losing(t, lambda a, b: t.model.rank(a, b) < max(formed_at(a), formed_at(b)))


@fault(LOAD, "IDs are used as ranks", home="roberta")
def ids_as_ranks(t: Tokenizer) -> Tokenizer | None:
    """Pairs merge in the order of their tokens' IDs, whatever the merges or the scores say.

    Rank a pair by its place in the merge list, or by its score."""
    if t.authority == "tiktoken":
        return None
    return in_model(t, rank=lambda _, left, right: t.model.vocab.get(left + right, NEVER))


@fault(LOAD, "special tokens are renumbered", home="cl100k_base")
def id_holes_packed(t: Tokenizer) -> Tokenizer | None:
    """Special tokens are numbered in a row after the vocabulary, ignoring the gaps in their IDs.

    Give each special token the ID that is declared for it."""
    start = len(t.model.vocab)
    added = tuple(replace(token, id=start + n) for n, token in enumerate(t.added))
    if added == t.added or any(token.id < start for token in t.added):
        return None
    return override(
        changed(t, added=added), spelling=lambda inner, n: owner(inner).spellings.get(n, "")
    )


@fault(
    LOAD,
    "an added token has the wrong ID",
    example="50256:50257",
    guess=guesses.swapped_ids,
    several=True,
)
def special_id_wrong(t: Tokenizer, swap: str) -> Tokenizer:
    """An added token has another ID than the vocabulary declares (right:wrong is {value}).

    Copy the table of special tokens from the vocabulary's own library."""
    swaps: dict[int, int] = {}
    for rights, wrong in (one.split(":") for one in swap.split("+")):
        first, _, last = rights.partition("-")
        moved = (token.id for token in t.added if int(first) <= token.id <= int(last or first))
        swaps |= {n: n - int(first) + int(wrong) for n in moved}
    added = tuple(replace(token, id=swaps.get(token.id, token.id)) for token in t.added)
    return override(
        changed(t, added=added), spelling=lambda inner, n: owner(inner).spellings.get(n) or fail()
    )


@fault(LOAD, "every ID is one too high")
def ids_one_based(t: Tokenizer) -> Tokenizer:
    """IDs are indices into an array that starts at 1, as in Fortran, Lua or Julia.

    Subtract 1 after encoding, and add 1 before decoding."""
    shifted = on_ids(t, lambda ids: [n + 1 for n in ids])
    return override(shifted, spelling=lambda spelling, n: spelling(n - 1))


@fault(LOAD, "IDs wrap at 65,536", home="cl100k_base")
def ids_16_bit(t: Tokenizer) -> Tokenizer:
    """IDs are kept in 16 bits, which was enough for GPT-2.

    Use 32-bit IDs."""
    wrapped = on_ids(t, lambda ids: [n & 0xFFFF for n in ids])
    return override(wrapped, spelling=lambda spelling, n: spelling(n & 0xFFFF))


def _drops_symbols(t: Tokenizer) -> bool:
    model = t.model
    return isinstance(model, MergeListBPE) and not model.byte_fallback and model.unknown is None


@fault(LOAD, "fails on a byte that has no token", home="smollm2")
def byte_alphabet_assumed_complete(t: Tokenizer) -> Tokenizer | None:
    """All 256 single bytes are assumed to be tokens.

    Drop a byte that has no token, before merging."""
    return in_model(t, stand_ins=fail) if _drops_symbols(t) else None


@fault(LOAD, "a byte that has no token blocks merges", home="smollm2")
def missing_byte_dropped_late(t: Tokenizer) -> Tokenizer | None:
    """A byte that has no token is dropped after merging, so its neighbours never meet.

    Drop it before merging."""
    if not _drops_symbols(t):
        return None
    return in_model(
        t,
        stand_ins=lambda _, symbols: symbols,
        ids=lambda ids, tokens: ids([token for token in tokens if token in t.model.vocab]),
    )


@fault(LOAD, "a byte that has no token becomes ID 0", home="smollm2")
def missing_byte_as_zero(t: Tokenizer) -> Tokenizer | None:
    """A failed look-up of a byte gives the default ID, 0.

    Drop a byte that has no token, before merging."""
    if not _drops_symbols(t):
        return None
    return in_model(
        t,
        stand_ins=lambda _, symbols: symbols,
        ids=lambda _, tokens: [t.model.vocab.get(token, 0) for token in tokens],
    )


@fault(LOAD, "a SentencePiece vocabulary is run as byte-level", home="mistral")
def scheme_guessed_from_metadata(t: Tokenizer) -> Tokenizer | None:
    """The byte convention is picked from a class name or a guess, so spaces become Ġ.

    Follow the normalizer and pre-tokenizer that the file declares."""
    return None if t.model.byte_level else changed(t, normalizers=(SpellBytes(),), splitters=())
