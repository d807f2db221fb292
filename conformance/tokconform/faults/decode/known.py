"""Catalogued mistakes in decoding, whole or as a stream."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from tokconform.core.model import well_formed
from tokconform.core.operations import parse_ids
from tokconform.faults.edits import as_text, on_decoded, on_tokens, override, owner
from tokconform.faults.fault import Clue, Parameter, fail
from tokconform.faults.parameters import Estimate
from tokconform.faults.sites import on_token_bytes
from tokconform.faults.stage_edits import in_stage, replace_stage
from tokconform.faults.text.rewrites import LiteralText
from tokref import Tokenizer, bytelevel
from tokref.decode import (
    BYTE_TOKEN,
    ByteFallback,
    DropDummyPrefix,
    Metaspace,
    StripText,
    WordPrefix,
    clean_up,
)
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK


def bom_stripped_in_token_runs(t: Tokenizer) -> Tokenizer | None:
    def as_bytes(n: int) -> bool:
        data = t.token_bytes(n)
        return data.startswith(codecs.BOM_UTF8) or not well_formed(data)

    def chunks(inner: Callable[..., Iterable[str]], ids: list[int], exact: bool) -> list[str]:
        runs = ("".join(inner([*run], exact)) for _, run in groupby(ids, as_bytes))
        return [text.removeprefix("\ufeff") for text in runs] if ids else [*inner(ids, exact)]

    return override(t, chunks=chunks) if t.model.byte_level else None


def tokens_as_c_strings(t: Tokenizer) -> Tokenizer | None:
    return on_token_bytes(t, lambda _, data: data.partition(b"\0")[0])


def unprintable_bytes_dropped(t: Tokenizer) -> Tokenizer | None:
    def printed(data: bytes) -> bytes:
        return data if len(data) != 1 or data.isspace() or b" " <= data <= b"~" else b""

    return on_tokens(t, printed)


def byte_map_not_undone(t: Tokenizer) -> Tokenizer | None:
    return on_tokens(t, lambda data: bytelevel.spell(data).encode())


# The bytes whose glyphs, such as Ġ for a space, a port turns back by hand.
RESTORED_BYTES = {"space": " ", "space-and-lf": " \n", "white-space": " \n\t\r"}
RESTORED = Parameter.among(RESTORED_BYTES)


def byte_map_partly_undone(t: Tokenizer, restored: str) -> Tokenizer | None:
    table = {ord(bytelevel.spell(char.encode())): char for char in RESTORED_BYTES[restored]}
    return on_tokens(t, lambda data: bytelevel.spell(data).translate(table).encode())


def empty_decode_fails(t: Tokenizer) -> Tokenizer:
    return override(t, chunks=lambda chunks, ids, exact: chunks(ids, exact) if ids else fail())


def token_outside_byte_alphabet(t: Tokenizer) -> Tokenizer | None:
    alphabet = set(bytelevel.ALPHABET)

    def spelling(inherited: Callable[[int], str], n: int) -> str:
        return token if alphabet.issuperset(token := inherited(n)) else fail()

    return override(t, spelling=spelling) if t.model.byte_level else None


def added_token_decoded_as_written(t: Tokenizer) -> Tokenizer | None:
    written = {token.id: token.content for token in t.added if t.sought(token) != token.content}
    if not written:
        return None
    return override(t, spelling=lambda spelling, n: written.get(n) or spelling(n))


def _on_specials(t: Tokenizer, instead: Callable[[], str]) -> Tokenizer:
    specials = {token.id for token in t.added if token.special}
    return override(t, spelling=lambda spelling, n: instead() if n in specials else spelling(n))


def strict_utf8_decode(t: Tokenizer) -> Tokenizer:
    return as_text(t, lambda data: data.decode() if well_formed(data) else fail())


def _without(t: Tokenizer, *kinds: type) -> Tokenizer | None:
    kept = tuple(stage for stage in t.decoders if not isinstance(stage, kinds))
    return replace(t, decoders=kept) if kept != t.decoders else None


def dummy_prefix_kept_on_decode(t: Tokenizer) -> Tokenizer | None:
    return _without(t, DropDummyPrefix, StripText)


TEXT_OR_TOKEN = Parameter.among(("text", "token"))
HIDDEN_MARK = "\ud800"  # No token holds this lone surrogate, and no decoder changes it.


def one_mark_decoded(t: Tokenizer, within: str) -> Tokenizer | None:
    def chunks(inherited: Callable[..., Iterable[str]], ids: Iterable[int], exact: bool) -> Any:
        spellings, is_first = [], True
        for spelling in map(owner(inherited).spelling, ids):
            hidden = spelling.replace(SPACE_MARK, HIDDEN_MARK)
            spellings.append(hidden.replace(HIDDEN_MARK, SPACE_MARK, is_first))
            is_first = within == "token" or (is_first and SPACE_MARK not in spelling)
        decoded: Iterable[str] = spellings
        for decoder in owner(inherited).decoders:
            decoded = decoder.run(decoded, exact)
        return [chunk.replace(HIDDEN_MARK, SPACE_MARK) for chunk in decoded]

    return override(t, chunks=chunks) if SPACE_MARK in t.model.vocab else None


def first_character_dropped(t: Tokenizer) -> Tokenizer | None:
    kept = dummy_prefix_kept_on_decode(t)

    def rest(text: str) -> str:  # half of a surrogate pair is left behind in UTF-16
        return "\ufffd" * (text[:1] > "\uffff") + text[1:]

    return kept and on_decoded(kept, rest)


def bom_stripped_in_byte_runs(t: Tokenizer) -> Tokenizer | None:
    def run(inherited: Callable[..., Iterable[str]], tokens: Iterable[str], exact: bool) -> Any:
        for are_bytes, some in groupby(tokens, lambda token: bool(BYTE_TOKEN.fullmatch(token))):
            text = "".join(inherited(some, exact))
            yield text.removeprefix("\ufeff") if are_bytes else text

    stages = [override(s, run=run) if isinstance(s, ByteFallback) else s for s in t.decoders]
    if stages and isinstance(stages[0], DropDummyPrefix):
        # Such a port strips the dummy prefix last, as tokenizer.json does.
        stages = [*stages[1:], StripText(" ", 1)]
    return _without(t, ByteFallback) and replace(t, decoders=tuple(stages))


def byte_tokens_spelled_out(t: Tokenizer) -> Tokenizer | None:
    return _without(t, ByteFallback)


def per_token_utf8(t: Tokenizer) -> Tokenizer | None:
    if not t.model.byte_level:
        return None

    def chunks(inner: Callable[..., Iterable[str]], ids: list[int], exact: bool) -> Iterable[str]:
        return (
            inner(ids, exact) if exact or not ids else [c for n in ids for c in inner([n], exact)]
        )

    return override(t, chunks=chunks)


def per_token_space_strip(t: Tokenizer) -> Tokenizer | None:
    if not dummy_prefix_kept_on_decode(t):
        return None

    def stream(inherited: Callable[..., Iterable[str]], ids: list[int]) -> list[str]:
        return [b"".join(owner(inherited).decode([n]) for n in ids).decode(errors="replace")]

    return override(t, decode_stream=stream)


def stream_not_flushed(t: Tokenizer) -> Tokenizer:
    return as_text(t, lambda data: codecs.getincrementaldecoder("utf-8")("replace").decode(data))


def stream_waits_on_replacement(t: Tokenizer) -> Tokenizer:
    def stream(inherited: Callable[..., Iterable[str]], ids: list[int]) -> list[str]:
        texts = (owner(inherited).decode_text(ids[:stop]) for stop in range(len(ids), -1, -1))
        return [next(text for text in texts if not text.endswith("\ufffd"))]

    return override(t, decode_stream=stream)


def decode_buffer_estimated(t: Tokenizer, estimate: Estimate) -> Tokenizer:
    def whole(inherited: Callable[[list[int]], Any], ids: list[int]) -> Any:
        decoded = inherited(ids)
        size = len(decoded.encode() if isinstance(decoded, str) else decoded)
        return fail() if size > len(ids) * estimate.ratio + estimate.spare else decoded

    return override(t, decode=whole, decode_text=whole)


def long_token_buffer(t: Tokenizer, size: int) -> Tokenizer:
    return override(t, spelling=lambda spelling, n: spelling(n)[:size])


def decoded_truncated(t: Tokenizer, size: int) -> Tokenizer:
    def cut(text: str) -> str:
        return text.encode(errors="surrogateescape")[:size].decode(errors="surrogateescape")

    exact = on_decoded(t, cut)
    return override(
        exact,
        decode_text=lambda _, ids: exact.decode(ids).decode(errors="replace"),
        decode_stream=lambda _, ids: [exact.decode(ids).decode(errors="replace")],
    )


DECODER = "decode-WordPrefix"


def decoded_with_word_marks(t: Tokenizer) -> Tokenizer | None:
    specials = {token.content for token in t.added if token.special}

    def run(inherited: Any, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        stage: WordPrefix = owner(inherited)
        for token in tokens:
            rest = token.removeprefix(stage.prefix or "")
            text = rest if token in specials or rest != token else f" {token}"
            yield clean_up(text) if stage.cleanup else text

    return in_stage(t, DECODER, run=run) if isinstance(t.model, WordPiece) else None


def _unknown_id(t: Tokenizer) -> int | None:
    return t.model.vocab.get(getattr(t.model, "unknown", None) or "")


def _guess_unknown_texts(clue: Clue) -> list[LiteralText]:
    """A decoder may take a space off the start of a text, so one is tried there too."""
    is_alone = clue.op.takes_ids and parse_ids(clue.data) == [_unknown_id(clue.reference)]
    text = clue.got.data.decode(errors="replace") if is_alone and clue.got.ok else ""
    return [LiteralText(text), LiteralText(f" {text}")] if text else []


UNKNOWN_TEXT = Parameter(LiteralText.read, guess=_guess_unknown_texts)


def unknown_decoded_otherwise(t: Tokenizer, wrong: LiteralText) -> Tokenizer | None:
    if (unknown := _unknown_id(t)) is None:
        return None
    return override(t, spelling=lambda inner, n: wrong.text if n == unknown else inner(n))


def first_prefix_dropped(t: Tokenizer) -> Tokenizer | None:
    def run(inherited: Any, tokens: Iterable[str], exact: bool) -> Any:
        listed = [*tokens]
        first = [token.removeprefix(owner(inherited).prefix or "") for token in listed[:1]]
        return inherited([*first, *listed[1:]], exact)

    return in_stage(t, DECODER, run=run)


def cleanup_across_tokens(t: Tokenizer) -> Tokenizer | None:
    def run(inherited: Any, tokens: Iterable[str], exact: bool) -> list[str]:
        untidy = replace(owner(inherited), cleanup=False)
        return [clean_up("".join(WordPrefix.run(untidy, tokens, exact)))]

    tidies = any(isinstance(stage, WordPrefix) and stage.cleanup for stage in t.decoders)
    return in_stage(t, DECODER, run=run) if tidies else None


def leading_marks_dropped(t: Tokenizer) -> Tokenizer | None:
    def stages(stage: Metaspace) -> list[Any]:
        return [DropDummyPrefix(stage.mark, repeat=True), replace(stage, prepended=False)]

    return replace_stage(t, "decode-Metaspace", stages)
