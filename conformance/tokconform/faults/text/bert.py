"""Mistakes in BERT's normalizer: in lowering text, stripping accents and deleting characters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import product
from string import ascii_lowercase, ascii_uppercase
from typing import Annotated

import regex

from tokconform.faults.edits import keeping_spellings, override
from tokconform.faults.fault import Parameter
from tokconform.faults.stage_edits import (
    in_stage,
    named_stages,
    reclassing_in,
    replace_stage,
    without_stages,
)
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, unicode
from tokref.formats import components
from tokref.models.wordpiece import WordPiece
from tokref.normalize import NormalForm
from tokref.unicode import CharSet, forms
from tokref.versions import at_version

# A member of each class. A stage is made to take some characters for one of these.
ACCENT = "\u0301"
LETTER = "a"
# Unicode's rule: a cased letter comes before it, and none after, passing over what is ignorable.
FINAL_SIGMA = regex.compile(
    r"(?V1)(?<=[\p{Cased}--\p{Case_Ignorable}]\p{Case_Ignorable}*)\u03a3"
    r"(?!\p{Case_Ignorable}*+\p{Cased})"
)
ASCII_LOWERING = str.maketrans(ascii_uppercase, ascii_lowercase)
Normalize = Callable[[str], str]


def with_final_sigmas(text: str) -> str:
    """Lower each capital sigma that ends a word, which a table of single characters cannot do."""
    return FINAL_SIGMA.sub("\u03c2", text) if "\u03a3" in text else text


def with_plain_i(text: str) -> str:
    """Lower İ to one character, where Unicode's full table gives two."""
    return text.replace("\u0130", "i")


def _with_bert_stages(t: Tokenizer, *, lowercase: bool, strip_accents: bool) -> Tokenizer | None:
    """BERT's stages for these settings, added to a pipeline that has none of them."""
    plain = {"clean_text": False, "handle_chinese_chars": False}
    added = components.normalizers(plain | {"lowercase": lowercase, "strip_accents": strip_accents})
    has = named_stages(t)
    if (lowercase and "Lowercase" in has) or (strip_accents and "accent" in has):
        return None
    varied = replace(t, normalizers=(*t.normalizers, *added))
    return keeping_spellings(varied, t) if isinstance(t.model, WordPiece) else None


def uncased_assumed(t: Tokenizer) -> Tokenizer | None:
    return _with_bert_stages(t, lowercase=True, strip_accents=True)


def accent_strip_flag_misread(t: Tokenizer) -> Tokenizer | None:
    return _with_bert_stages(t, lowercase=False, strip_accents=True)


def cased_assumed(t: Tokenizer) -> Tokenizer | None:
    return without_stages(t, "accent", "NormalForm", "Lowercase")


def accents_kept(t: Tokenizer) -> Tokenizer | None:
    return without_stages(t, "accent", "NormalForm")


def only_lowered(t: Tokenizer) -> Tokenizer | None:
    """Go, C and Java's `Character` map one character to one, so İ loses its dot all the same."""
    kept = accents_kept(t)
    return kept and in_stage(
        kept, "Lowercase", normalize=lambda lower, text: lower(with_plain_i(text))
    )


def _in_decomposing(t: Tokenizer, normalize: Callable[[Normalize, str], str]) -> Tokenizer | None:
    return in_stage(t, "NormalForm", normalize=normalize) if "accent" in named_stages(t) else None


def decomposition_first_only(t: Tokenizer) -> Tokenizer | None:
    def normalize(nfd: Normalize, text: str) -> str:
        return text if text.isascii() else text.translate({ord(c): nfd(c)[0] for c in set(text)})

    return _in_decomposing(t, normalize)


def combining_marks_kept(t: Tokenizer) -> Tokenizer | None:
    if not (accents := named_stages(t).get("accent")):
        return None

    def normalize(nfd: Normalize, text: str) -> str:
        parts = {ord(char): nfd(char) for char in set(text) if not char.isascii()}
        return text.translate({n: p[0] + accents.stage.normalize(p[1:]) for n, p in parts.items()})

    varied = _in_decomposing(t, normalize)
    return varied and without_stages(varied, "accent")


def unknown_characters_removed(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, WordPiece):
        return None
    known = _characters_of(t.model)
    is_kept = cache(lambda char: known.issuperset(t.normalize(char)))

    def normalize(inherited: Normalize, text: str) -> str:
        return inherited("".join(filter(is_kept, text)))

    return override(t, normalize=normalize)


@lru_cache(maxsize=4)
def _characters_of(model: WordPiece) -> set[str]:
    return set("".join([" ", *model.vocab]))


def accent_strip_partial(t: Tokenizer) -> Tokenizer | None:
    latin = CharSet.between(0x300, 0x36F)
    return reclassing_in(t, "accent", lambda v: unicode.category("Mn", v) - latin, LETTER)


def all_marks_stripped(t: Tokenizer) -> Tokenizer | None:
    return reclassing_in(t, "accent", partial(unicode.category, "M"), ACCENT)


def accents_by_combining_class(t: Tokenizer, version: str) -> Tokenizer | None:
    marks = CharSet.of(filter(forms.combining, unicode.category("M", version)))
    kept = reclassing_in(t, "accent", lambda v: unicode.category("Mn", v) - marks, LETTER)
    return kept and reclassing_in(kept, "accent", lambda _: marks, ACCENT)


def recomposed_after_stripping(t: Tokenizer) -> Tokenizer | None:
    return replace_stage(t, "accent", lambda stage: [stage, NormalForm("NFC")])


def lowercase_ascii_only(t: Tokenizer) -> Tokenizer | None:
    return in_stage(t, "Lowercase", normalize=lambda _, text: text.translate(ASCII_LOWERING))


def final_sigma(t: Tokenizer) -> Tokenizer | None:
    def normalize(lower: Normalize, text: str) -> str:
        return lower(with_final_sigmas(text))

    return in_stage(t, "Lowercase", normalize=normalize) if isinstance(t.model, WordPiece) else None


CONTROL = "\x01"


def _not_deleting(t: Tokenizer, *categories: str) -> Tokenizer | None:
    def chars(version: str) -> CharSet:
        return CharSet.of_spans(s for c in categories for s in unicode.category(c, version).spans())

    return reclassing_in(t, "control", chars, LETTER)


def unassigned_deleted(t: Tokenizer, version: str) -> Tokenizer | None:
    if "control" not in named_stages(t):
        return None
    return reclassing_in(t.at_unicode(version), "control", partial(unicode.category, "Cn"), CONTROL)


def format_characters_kept(t: Tokenizer) -> Tokenizer | None:
    return _not_deleting(t, "Cf", "Co")


def private_use_kept(t: Tokenizer) -> Tokenizer | None:
    return _not_deleting(t, "Co")


OF_THE_NORMALIZER = ("control", "accent")
TABLES = (*OF_THE_NORMALIZER, "Punctuation")  # the stages that class characters


@dataclass(frozen=True)
class TableVersion(Value):
    table: Annotated[str, one_of(TABLES)]
    version: Annotated[str, one_of(unicode.VERSIONS)]


TABLE_VERSION = Parameter(
    TableVersion.read, tuple(map(":".join, product(OF_THE_NORMALIZER, unicode.VERSIONS)))
)


def one_table_unicode_version(t: Tokenizer, wrong: TableVersion) -> Tokenizer | None:
    if not isinstance(t.model, WordPiece):
        return None
    return replace_stage(t, wrong.table, lambda stage: [at_version(stage, wrong.version)])


def punctuation_unicode_version(t: Tokenizer, version: str) -> Tokenizer | None:
    return one_table_unicode_version(t, TableVersion("Punctuation", version))
