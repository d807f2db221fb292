"""Mistakes in decoding, whole or as a stream."""

import codecs
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from itertools import groupby
from typing import Any

from tokconform.core.model import Stage, well_formed
from tokconform.faults.edits import (
    as_text,
    on_decoded,
    on_tokens,
    override,
    owner,
)
from tokconform.faults.fault import fail, fault
from tokconform.faults.spaces import text as rewriting
from tokconform.faults.spaces import utf8
from tokconform.faults.spaces.sites import respelling
from tokref import Tokenizer, bytelevel
from tokref.decode import BYTE_TOKEN, ByteFallback, DropDummyPrefix, StripText

DECODE, STREAM = Stage.DECODE, Stage.STREAM
TIDIED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


def tidying(t: Tokenizer, spaced: Iterable[str]) -> Tokenizer:
    olds = tuple(spaced)
    return on_decoded(
        t, lambda text: reduce(lambda s, old: s.replace(old, old.strip()), olds, text)
    )


@fault(DECODE, "spaces before punctuation are removed",
    "BERT's tidying of \" ,\" and \" n't\" is applied to a lossless tokenizer.",
    "Turn off clean_up_tokenization_spaces.")  # fmt: skip
def cleanup_spaces(t: Tokenizer) -> Tokenizer:
    return tidying(t, TIDIED)


@fault(DECODE, "spaces before punctuation are removed, but not before n't",
    "Spaces before , . ? ! and some contractions are removed from the decoded text.",
    "Return the tokens' bytes as they are.")  # fmt: skip
def cleanup_spaces_partly(t: Tokenizer) -> Tokenizer:
    return tidying(t, (old for old in TIDIED if old != " n't"))


bom_stripped_on_decode = rewriting.text_rewritten.known_as(
    "bom-stripped-on-decode", "output:start:[FEFF]:nothing",
    DECODE, "a leading BOM is lost in decoding",
    "The UTF-8 decoder drops U+FEFF at the start, as TextDecoder does.",
    'Use new TextDecoder("utf-8", { ignoreBOM: true }).')  # fmt: skip


@fault(DECODE, "a BOM is lost in the middle of decoded text",
    "Each run of tokens that are held as bytes goes through a decoder that drops a leading U+FEFF.",
    'Use new TextDecoder("utf-8", { ignoreBOM: true }).', home="cl100k_base")  # fmt: skip
def bom_stripped_in_token_runs(t: Tokenizer) -> Tokenizer | None:
    def as_bytes(n: int) -> bool:
        data = t.token_bytes(n)
        return data.startswith(codecs.BOM_UTF8) or not well_formed(data)

    def chunks(inner: Callable[..., Iterable[str]], ids: list[int], exact: bool) -> list[str]:
        runs = ("".join(inner([*run], exact)) for _, run in groupby(ids, as_bytes))
        return [text.removeprefix("\ufeff") for text in runs] if ids else [*inner(ids, exact)]

    return override(t, chunks=chunks) if t.model.byte_level else None


nul_ends_decoded_text = rewriting.text_rewritten.known_as(
    "nul-ends-decoded-text", "output:every:[0000]:stops",
    DECODE, "decoded text ends at the first NUL",
    "The decoded text is returned as a C string.",
    "Return its length too.")  # fmt: skip


@fault(DECODE, "the NUL token decodes to nothing",
    "Tokens are held as C strings, so each ends at its first NUL.",
    "Keep each token's length.")  # fmt: skip
def tokens_as_c_strings(t: Tokenizer) -> Tokenizer | None:
    return respelling(t, lambda _, data: data.partition(b"\0")[0])


@fault(DECODE, "tokens of one unprintable byte are dropped",
    "A token that is one byte is skipped unless it is printable, which breaks split characters.",
    "Output every byte, and leave filtering to whatever displays the text.")  # fmt: skip
def unprintable_bytes_dropped(t: Tokenizer) -> Tokenizer | None:
    def printed(data: bytes) -> bytes:
        return data if len(data) != 1 or data.isspace() or b" " <= data <= b"~" else b""

    return on_tokens(t, printed)


decoded_blanks_trimmed = rewriting.text_rewritten.known_as(
    "decoded-blanks-trimmed", "output:trailing:[0020]:nothing",
    DECODE, "trailing blanks of decoded text are lost",
    "The text is built in a blank-padded string and then trimmed.",
    "Carry the length beside the string.")  # fmt: skip


@fault(DECODE, "the byte table is not undone",
    "Tokens are joined as they are spelled in the file, with Ġ for a space.",
    "Map each character back to its byte.")  # fmt: skip
def byte_map_not_undone(t: Tokenizer) -> Tokenizer | None:
    return on_tokens(t, lambda data: bytelevel.spell(data).encode())


@fault(DECODE, "fails on no IDs",
    "An empty list of IDs is refused, or its first element is read.",
    "No IDs decode to empty text.")  # fmt: skip
def empty_decode_fails(t: Tokenizer) -> Tokenizer:
    return override(t, chunks=lambda chunks, ids, exact: chunks(ids, exact) if ids else fail())


@fault(DECODE, "fails on a token with a character outside the byte table",
    "Every token is sent through the reverse byte table, though added ones hold real spaces.",
    "A token with any character outside the table is its own UTF-8.", home="pythia")  # fmt: skip
def token_outside_byte_alphabet(t: Tokenizer) -> Tokenizer | None:
    alphabet = set(bytelevel.ALPHABET)

    def spelling(inherited: Callable[[int], str], n: int) -> str:
        return token if alphabet.issuperset(token := inherited(n)) else fail()

    return override(t, spelling=spelling) if t.model.byte_level else None


@fault(DECODE, "a normalized added token is decoded as the file spells it",
    "The library decodes such a token in its normalized form, such as with a dummy prefix.",
    "Normalize the content of each token marked normalized, and decode that.",
    home="mistral-normalized")  # fmt: skip
def added_token_decoded_as_written(t: Tokenizer) -> Tokenizer | None:
    written = {token.id: token.content for token in t.added if t.sought(token) != token.content}
    if not written:
        return None
    return override(t, spelling=lambda spelling, n: written.get(n) or spelling(n))


def _on_specials(t: Tokenizer, instead: Callable[[], str]) -> Tokenizer:
    specials = {token.id for token in t.added if token.special}
    return override(t, spelling=lambda spelling, n: instead() if n in specials else spelling(n))


@fault(DECODE, "fails on the ID of a special token",
    "Special tokens are left out of the table for decoding.",
    "Add their spellings to it.")  # fmt: skip
def special_id_not_decodable(t: Tokenizer) -> Tokenizer:
    return _on_specials(t, fail)


@fault(DECODE, "special tokens decode to nothing",
    "Special tokens are skipped, as Hugging Face's Tokenizer.decode does by default.",
    "Spell them out: pass skip_special_tokens=False.")  # fmt: skip
def specials_skipped(t: Tokenizer) -> Tokenizer:
    return _on_specials(t, str)


@fault(DECODE, "fails on IDs that end inside a character",
    "Ill-formed UTF-8 raises an error, though a model may stop in the middle of a character.",
    "Replace what is ill-formed with U+FFFD. If the port has a lossy method, call that one.",
)  # fmt: skip
def strict_utf8_decode(t: Tokenizer) -> Tokenizer:
    return as_text(t, lambda data: data.decode() if well_formed(data) else fail())


ill_formed_dropped = utf8.ill_formed.known_as(
    "ill-formed-dropped", "standard:lost",
    DECODE, "ill-formed bytes are dropped",
    "Bytes that are not UTF-8 vanish from the text.",
    "Replace them with U+FFFD.")  # fmt: skip
replacement_per_byte = utf8.ill_formed.known_as(
    "replacement-per-byte", "byte:FFFD",
    DECODE, "each ill-formed byte gets its own U+FFFD",
    "A truncated character gives one U+FFFD a byte, as ranging over a Go string does.",
    "Give one U+FFFD for the longest start of a well-formed character.")  # fmt: skip
replacement_per_run = utf8.ill_formed.known_as(
    "replacement-per-run", "run:FFFD",
    DECODE, "a run of ill-formed bytes gets one U+FFFD",
    "Neighbouring errors share one U+FFFD, as in Go's ToValidUTF8.",
    "Give one U+FFFD for each longest start of a well-formed character, or each stray byte.",
)  # fmt: skip


def _without(t: Tokenizer, *kinds: type) -> Tokenizer | None:
    kept = tuple(stage for stage in t.decoders if not isinstance(stage, kinds))
    return replace(t, decoders=kept) if kept != t.decoders else None


@fault(DECODE, "the dummy prefix is decoded as a space",
    "The ▁ that encoding put first comes back as a leading space.",
    "Remove one space from the start of the text.", home="mistral")  # fmt: skip
def dummy_prefix_kept_on_decode(t: Tokenizer) -> Tokenizer | None:
    return _without(t, DropDummyPrefix, StripText)


@fault(DECODE, "the first character of decoded text is lost",
    "One character is taken off the decoded text for the dummy prefix, whatever it is.",
    "Remove it only if it is a space.", home="mistral")  # fmt: skip
def first_character_dropped(t: Tokenizer) -> Tokenizer | None:
    kept = dummy_prefix_kept_on_decode(t)

    def rest(text: str) -> str:  # half of a surrogate pair is left behind in UTF-16
        return "\ufffd" * (text[:1] > "\uffff") + text[1:]

    return kept and on_decoded(kept, rest)


@fault(DECODE, "a BOM that opens a run of byte tokens is lost",
    "Each run of <0xNN> tokens goes through a decoder that drops a leading U+FEFF.",
    'Use new TextDecoder("utf-8", { ignoreBOM: true }).', home="mistral")  # fmt: skip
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


@fault(DECODE, "byte tokens decode to their spelling",
    "<0x0A> is decoded as those six characters.",
    "Turn each run of byte tokens into its bytes.", home="mistral")  # fmt: skip
def byte_tokens_spelled_out(t: Tokenizer) -> Tokenizer | None:
    return _without(t, ByteFallback)


@fault(STREAM, "each token is turned into text alone",
    "Each token is decoded as UTF-8 by itself, which destroys characters that span tokens.",
    "Hold back the bytes of an unfinished character.")  # fmt: skip
def per_token_utf8(t: Tokenizer) -> Tokenizer | None:
    if not t.model.byte_level:
        return None

    def chunks(inner: Callable[..., Iterable[str]], ids: list[int], exact: bool) -> Iterable[str]:
        return (
            inner(ids, exact) if exact or not ids else [c for n in ids for c in inner([n], exact)]
        )

    return override(t, chunks=chunks)


@fault(STREAM, "each token loses its leading space",
    "Tokens go one by one through a decoder that strips the dummy prefix each time.",
    "Strip it from the first token only.", home="mistral")  # fmt: skip
def per_token_space_strip(t: Tokenizer) -> Tokenizer | None:
    if not dummy_prefix_kept_on_decode(t):
        return None

    def stream(inherited: Callable[..., Iterable[str]], ids: list[int]) -> list[str]:
        return [b"".join(owner(inherited).decode([n]) for n in ids).decode(errors="replace")]

    return override(t, decode_stream=stream)


stream_trims_real_space = rewriting.text_rewritten.known_as(
    "stream-trims-real-space", "output:start:[0020]:nothing",
    STREAM, "a leading space is lost",
    "A space is taken off the start of the text, though this vocabulary adds none.",
    "Strip a space only where the decoder says so.")  # fmt: skip


@fault(STREAM, "an unfinished character at the end is lost",
    "Bytes that are held back for the next token are never flushed.",
    "At the end of the stream, give U+FFFD for them.")  # fmt: skip
def stream_not_flushed(t: Tokenizer) -> Tokenizer:
    return as_text(t, lambda data: codecs.getincrementaldecoder("utf-8")("replace").decode(data))


@fault(STREAM, "text that ends in U+FFFD is held back for good",
    "A trailing U+FFFD is taken for an unfinished character, and the last tokens never come out.",
    "Track unfinished bytes, not U+FFFD, and flush at the end.")  # fmt: skip
def stream_waits_on_replacement(t: Tokenizer) -> Tokenizer:
    def stream(inherited: Callable[..., Iterable[str]], ids: list[int]) -> list[str]:
        texts = (owner(inherited).decode_text(ids[:stop]) for stop in range(len(ids), -1, -1))
        return [next(text for text in texts if not text.endswith("\ufffd"))]

    return override(t, decode_stream=stream)
