"""Mistakes that change the text before it is split."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.edits import on_ids, on_input, override
from tokconform.faults.fault import fail, fault
from tokconform.faults.spaces import text as rewriting
from tokref import Tokenizer, unicode
from tokref.added import Segment
from tokref.normalize import SPACE_MARK, NormalForm, Prepend
from tokref.split import Metaspace
from tokref.unicode import forms

NORMALIZE = Stage.NORMALIZE
FORMS = ("NFC", "NFD", "NFKC", "NFKD")
DUMMY_PREFIX = Prepend(SPACE_MARK)


def _forms(t: Tokenizer) -> list[NormalForm]:
    return [stage for stage in t.normalizers if isinstance(stage, NormalForm)]


@fault(NORMALIZE, "the normal form is not applied",
    "The Unicode normalizer in tokenizer.json is ignored.",
    "Normalize the text between added tokens.", home="pythia")  # fmt: skip
def nfc_skipped(t: Tokenizer) -> Tokenizer | None:
    kept = tuple(stage for stage in t.normalizers if not isinstance(stage, NormalForm))
    return replace(t, normalizers=kept) if _forms(t) else None


@fault(NORMALIZE, "normalizes by Unicode {value}",
    "Text is normalized with the data of Unicode {value}; Hugging Face's is that of 9.0.",
    "Leave characters that are newer than the library's tables as they are.",
    home="pythia", example="14.0", tries=unicode.VERSIONS)  # fmt: skip
def normalizer_unicode_version(t: Tokenizer, version: str) -> Tokenizer | None:
    version = unicode.check_version(version)
    if all(stage.unicode == version for stage in _forms(t)):
        return None
    stages = (
        replace(s, unicode=version) if isinstance(s, NormalForm) else s for s in t.normalizers
    )
    return replace(t, normalizers=tuple(stages))


@fault(NORMALIZE, "applies {value} unasked",
    "Text is put into {value}, which this vocabulary does not ask for.",
    "Pass the text on as it is.",
    example="NFC", tries=FORMS, read=values.one_of(FORMS))  # fmt: skip
def unasked_normalization(t: Tokenizer, form: forms.Form) -> Tokenizer:
    return on_input(t, lambda text: forms.normalize(form, text, unicode.REGEX_ENGINES))


nul_truncates = rewriting.text_rewritten.known_as(
    "nul-truncates", "input:every:[0000]:stops",
    NORMALIZE, "text ends at the first NUL",
    "Text is passed as a C string, which loses everything from U+0000 on.",
    "Pass a pointer and a length.")  # fmt: skip
nul_dropped = rewriting.text_rewritten.known_as(
    "nul-dropped", "input:every:[0000]:nothing",
    NORMALIZE, "NUL is dropped",
    "U+0000 is removed, or its token is taken for the empty string.",
    "It is a byte like any other.")  # fmt: skip


@fault(NORMALIZE, "the text is trimmed",
    "White space is stripped from both ends of the input.",
    "Leading and trailing white space has tokens too.")  # fmt: skip
def input_trimmed(t: Tokenizer) -> Tokenizer:
    return on_input(t, str.strip)


trailing_blanks_trimmed = rewriting.text_rewritten.known_as(
    "trailing-blanks-trimmed", "input:trailing:[0020]:nothing",
    NORMALIZE, "trailing blanks are lost",
    "The input is trimmed at its end, as when Fortran's trim takes a text's own blanks.",
    "Do not trim. In Fortran, carry the length beside the string.")  # fmt: skip


@fault(NORMALIZE, "encoding stops at a lone space",
    "The loop ends on an empty piece, and Fortran compares a blank as equal to the empty string.",
    "Test len(piece) == 0.")  # fmt: skip
def blank_ends_encoding(t: Tokenizer) -> Tokenizer:
    return override(
        t, split=lambda split, text, first: [*takewhile(" ".__ne__, split(text, first))]
    )


crlf_translated = rewriting.text_rewritten.known_as(
    "crlf-translated", "input:every:000D.000A:000A",
    NORMALIZE, "CRLF becomes LF",
    "Line ends are translated, as by a stream in text mode.",
    "Read and pass bytes.")  # fmt: skip
bom_stripped = rewriting.text_rewritten.known_as(
    "bom-stripped", "input:start:[FEFF]:nothing",
    NORMALIZE, "a leading BOM is lost",
    "The UTF-8 decoder drops U+FEFF at the start of the input, as TextDecoder does.",
    "Pass ignoreBOM: true, or use Buffer's toString; look in the adapter too.")  # fmt: skip
surrogates_replaced = rewriting.text_rewritten.known_as(
    "surrogates-replaced", "input:every:[astral]:FFFD.FFFD",
    NORMALIZE, "characters above U+FFFF become U+FFFD",
    "Each half of a UTF-16 surrogate pair is encoded alone, and so replaced.",
    "Iterate over code points.")  # fmt: skip
input_read_as_latin1 = rewriting.text_converted.known_as(
    "input-read-as-latin1", "input:latin-1",
    NORMALIZE, "UTF-8 is read as Latin-1",
    "The input's bytes are taken for characters, and encoded again.",
    "Decode the input as UTF-8; look in the adapter too.")  # fmt: skip


@fault(NORMALIZE, "a space is put before the text",
    "A space is added unless the text begins with one, as by add_prefix_space.",
    "Follow the pre-tokenizer's flag, not the decoder's or the post-processor's.")  # fmt: skip
def prefix_space_added(t: Tokenizer) -> Tokenizer:
    return on_input(t, lambda text: text if text[:1] in ("", " ") else " " + text)


@fault(NORMALIZE, "fails on empty text",
    "The first character or the first match is read without checking that there is one.",
    "Empty text has no IDs.")  # fmt: skip
def empty_input_fails(t: Tokenizer) -> Tokenizer:
    return on_input(t, lambda text: text or fail())


blank_input_dropped = rewriting.text_rewritten.known_as(
    "blank-input-dropped", "input:alone:[White_Space]:nothing",
    NORMALIZE, "text of white space alone has no IDs",
    "Encoding returns early if the trimmed text is empty.",
    "Return early only for empty text: white space has tokens too.")  # fmt: skip


@fault(NORMALIZE, "the token with ID 0 is lost",
    'ID 0 is taken for "not found", since 0 is false.',
    "Test for presence, not for truth.")  # fmt: skip
def id_zero_dropped(t: Tokenizer) -> Tokenizer:
    return on_ids(t, lambda ids: [n for n in ids if n])


@fault(NORMALIZE, "runs of spaces are squeezed",
    "Extra spaces are removed, as SentencePiece does by default.",
    "Follow remove_extra_whitespaces in the model, which most LLMs turn off.",
    home="mistral")  # fmt: skip
def spaces_squeezed(t: Tokenizer) -> Tokenizer:
    return on_input(t, lambda text: re.sub(" +", " ", text.strip(" ")))


def _prepends(t: Tokenizer) -> list[Metaspace]:
    return [s for s in t.splitters if isinstance(s, Metaspace) and s.prepend != "never"]


def _with_scheme(t: Tokenizer, scheme: Any) -> Tokenizer:
    stages = (replace(s, prepend=scheme) if isinstance(s, Metaspace) else s for s in t.splitters)
    return replace(t, splitters=tuple(stages))


@fault(NORMALIZE, "the dummy prefix is missing",
    "SentencePiece's leading ▁ is not added.",
    "Put ▁ before any text that is not empty.", home="mistral")  # fmt: skip
def dummy_prefix_missing(t: Tokenizer) -> Tokenizer | None:
    if DUMMY_PREFIX in t.normalizers:
        return replace(t, normalizers=tuple(s for s in t.normalizers if s != DUMMY_PREFIX))
    return _with_scheme(t, "never") if _prepends(t) else None


@fault(NORMALIZE, "the dummy prefix is skipped before a space",
    "No ▁ is added if the text already begins with a space, as in Metaspace.",
    "This model adds it always.", home="mistral")  # fmt: skip
def dummy_prefix_swallows_space(t: Tokenizer) -> Tokenizer | None:
    if DUMMY_PREFIX not in t.normalizers:
        return None

    def normalize(inherited: Callable[[str], str], text: str) -> str:
        return inherited(text)[text.startswith((" ", SPACE_MARK)) :]

    return override(t, normalize=normalize)


@fault(NORMALIZE, "the dummy prefix is added before a space",
    "▁ is added even if the text begins with a space, as in SentencePiece itself.",
    "Metaspace adds it only where the text does not begin with one.",
    home="mistral-first")  # fmt: skip
def dummy_prefix_doubled(t: Tokenizer) -> Tokenizer | None:
    if not _prepends(t):
        return None
    return on_input(t, lambda text: " " + text if text.startswith((" ", SPACE_MARK)) else text)


@fault(Stage.ADDED_TOKENS, "the wrong rule for ▁ after an added token",
    "Text after an added token gets a dummy prefix where it should not, or the reverse.",
    'A Prepend normalizer and Metaspace "always" mark each segment; "first" marks only the first.',
    home="mistral-json")  # fmt: skip
def prefix_space_after_added_token(t: Tokenizer) -> Tokenizer | None:
    if stages := _prepends(t):
        return _with_scheme(t, "always" if stages[0].prepend == "first" else "first")
    if DUMMY_PREFIX not in t.normalizers:
        return None

    def segments(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        found = inherited(text, special)
        later = (
            s if s.token else s._replace(text=s.text.removeprefix(SPACE_MARK)) for s in found[1:]
        )
        return [*found[:1], *(segment for segment in later if segment.text)]

    return override(t, segments=segments)
