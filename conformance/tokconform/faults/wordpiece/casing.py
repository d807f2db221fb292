"""Mistakes in lowering text and in stripping its accents."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from string import ascii_lowercase, ascii_uppercase

import regex

from tokconform.core.model import Stage
from tokconform.faults.edits import keeping_spellings
from tokconform.faults.fault import fault
from tokconform.faults.spaces.stages import named_stages
from tokconform.faults.stage_edits import classing, in_stage, replacing, without
from tokconform.faults.wordpiece import ORIGINAL
from tokref import Tokenizer, unicode
from tokref.formats import components
from tokref.models.wordpiece import WordPiece
from tokref.normalize import NormalForm
from tokref.unicode import CharSet

NORMALIZE = Stage.NORMALIZE
ACCENT, LETTER = "\u0301", "a"
# Unicode's rule: a cased letter comes before it, and none after, passing over what is ignorable.
FINAL_SIGMA = regex.compile(
    r"(?V1)(?<=[\p{Cased}--\p{Case_Ignorable}]\p{Case_Ignorable}*)\u03a3"
    r"(?!\p{Case_Ignorable}*+\p{Cased})"
)
READ_THE_CASING = "Read lowercase from tokenizer.json, or do_lower_case from the configuration."
Normalize = Callable[[str], str]


def _also(t: Tokenizer, *, lowercase: bool, strip_accents: bool) -> Tokenizer | None:
    """BERT's stages for these settings, added to a pipeline that has none of them."""
    plain = {"clean_text": False, "handle_chinese_chars": False}
    added = components.normalizers(plain | {"lowercase": lowercase, "strip_accents": strip_accents})
    has = named_stages(t)
    if (lowercase and "Lowercase" in has) or (strip_accents and "accent" in has):
        return None
    varied = replace(t, normalizers=(*t.normalizers, *added))
    return keeping_spellings(varied, t) if isinstance(t.model, WordPiece) else None


@fault(NORMALIZE, "a cased vocabulary is treated as uncased",
    "Text is lowered and loses its accents, whatever the vocabulary's settings say.",
    READ_THE_CASING, home="bert-cased")  # fmt: skip
def uncased_assumed(t: Tokenizer) -> Tokenizer | None:
    return _also(t, lowercase=True, strip_accents=True)


@fault(NORMALIZE, "accents are stripped unasked",
    "Accents are stripped though strip_accents is false, or is null in a cased vocabulary.",
    "Strip them if strip_accents is true; if it is null, do so only where lowercase is true.",
    home="bert-cased")  # fmt: skip
def accent_strip_flag_misread(t: Tokenizer) -> Tokenizer | None:
    return _also(t, lowercase=False, strip_accents=True)


@fault(NORMALIZE, "an uncased vocabulary is treated as cased",
    "Text keeps its capitals and its accents, for which this vocabulary has no tokens.",
    READ_THE_CASING, home="bert")  # fmt: skip
def cased_assumed(t: Tokenizer) -> Tokenizer | None:
    return without(t, "accent", "NormalForm", "Lowercase")


@fault(NORMALIZE, "accents are kept",
    "Accents are not stripped, as when a null strip_accents is read as false.",
    "A null strip_accents follows lowercase. Apply NFD, and then delete category Mn.",
    home="bert")  # fmt: skip
def accents_kept(t: Tokenizer) -> Tokenizer | None:
    return without(t, "accent", "NormalForm")


def _in_decomposing(t: Tokenizer, normalize: Callable[[Normalize, str], str]) -> Tokenizer | None:
    return in_stage(t, "NormalForm", normalize=normalize) if "accent" in named_stages(t) else None


@fault(NORMALIZE, "only the first code point of a decomposition is kept",
    "NFD is a table from each character to one other, so a Hangul syllable loses its vowel and its "
    "last consonant, and marks are not put in order.",
    "Apply all of NFD, and then delete category Mn.", home="bert")  # fmt: skip
def decomposition_first_only(t: Tokenizer) -> Tokenizer | None:
    def normalize(nfd: Normalize, text: str) -> str:
        return text if text.isascii() else text.translate({ord(c): nfd(c)[0] for c in set(text)})

    return _in_decomposing(t, normalize)


@fault(NORMALIZE, "accents that are written apart from their letters are kept",
    "A precomposed letter loses its accent, but a combining mark in the input stays.",
    "Delete every character of category Mn after NFD.", home="bert")  # fmt: skip
def combining_marks_kept(t: Tokenizer) -> Tokenizer | None:
    if not (accents := named_stages(t).get("accent")):
        return None

    def normalize(nfd: Normalize, text: str) -> str:
        parts = {ord(char): nfd(char) for char in set(text) if not char.isascii()}
        return text.translate({n: p[0] + accents.stage.normalize(p[1:]) for n, p in parts.items()})

    varied = _in_decomposing(t, normalize)
    return varied and without(varied, "accent")


@fault(NORMALIZE, "only Latin accents are stripped",
    "Only U+0300 to U+036F are deleted after NFD, so kana, Hebrew and Arabic keep their marks.",
    "Delete every character of category Mn.", home="bert")  # fmt: skip
def accent_strip_partial(t: Tokenizer) -> Tokenizer | None:
    latin = CharSet.between(0x300, 0x36F)
    return classing(t, "accent", lambda v: unicode.category("Mn", v) - latin, LETTER)


@fault(NORMALIZE, "spacing marks are stripped too",
    r"All of \p{M} is deleted, which takes most vowel signs from Indic scripts.",
    "Delete category Mn alone: Mc and Me stay.", home="bert")  # fmt: skip
def all_marks_stripped(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "accent", partial(unicode.category, "M"), ACCENT)


@fault(NORMALIZE, "text is composed again after its accents are stripped",
    "NFC follows the stripping, and turns Hangul's jamo back into syllables.",
    "Leave the text decomposed: the vocabulary holds jamo.", home="bert")  # fmt: skip
def recomposed_after_stripping(t: Tokenizer) -> Tokenizer | None:
    return replacing(t, "accent", lambda stage: [stage, NormalForm("NFC")])


@fault(NORMALIZE, "only ASCII is lowered",
    "Capitals outside A to Z stay, as with C's tolower.",
    "Lower by Unicode's table; `tokconform export --as unicode-c` writes it.",
    home="bert")  # fmt: skip
def lowercase_ascii_only(t: Tokenizer) -> Tokenizer | None:
    table = str.maketrans(ascii_uppercase, ascii_lowercase)
    return in_stage(t, "Lowercase", normalize=lambda _, text: text.translate(table))


@fault(NORMALIZE, "a word's last Σ becomes ς, as in the original BERT",
    "The whole string is lowered, which gives a sigma its final form. The original BERT does that "
    "too, but tokenizers lowers each character alone.",
    ORIGINAL + "lower one character at a time.", home="bert", original=True)  # fmt: skip
def final_sigma(t: Tokenizer) -> Tokenizer | None:
    def normalize(lower: Normalize, text: str) -> str:
        return lower(FINAL_SIGMA.sub("\u03c2", text) if "\u03a3" in text else text)

    return in_stage(t, "Lowercase", normalize=normalize) if isinstance(t.model, WordPiece) else None
