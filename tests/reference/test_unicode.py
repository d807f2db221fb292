"""Each pinned Unicode version, held to the installed library over all scalars."""

import unicodedata
from typing import get_args

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from support.reference_samples import BYTES, document, library_of, reference_of, tiktoken_of
from tokref import VocabularyError, unicode
from tokref.formats import ranks
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.unicode import SCALARS, CharSet, forms

EVERYTHING = "".join(SCALARS)
FORMS = get_args(forms.Form)
BERT = {"type": "BertNormalizer"} | dict.fromkeys(
    ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], True
)


def assert_same(got, expected):
    """Name the first difference; pytest's own diff of a million characters would never end."""
    if got != expected:
        at = next((n for n, (a, b) in enumerate(zip(got, expected, strict=False)) if a != b), -1)
        pytest.fail(f"{got[at : at + 3]!a:.80} is not {expected[at : at + 3]!a:.80}")


# The classes of the families' patterns. A class that is wrong for one character moves a cut.
CLASSES = [
    r"\p{Han}",
    r"\p{Lu}",
    r"\p{Ll}",
    r"\p{L}",
    r"\p{M}",
    r"\p{N}",
    r"\p{P}",
    r"\p{S}",
    r"\s",
]
RUNS = "|".join(f"[{c}&&[^{''.join(CLASSES[:n])}\\x00]]+" for n, c in enumerate(CLASSES))


@pytest.mark.parametrize("source", [RUNS, r"\w+"], ids=["classes", "word"])
def test_oniguruma_is_at_regex_engines(source):
    expected = tokenizers.normalizers.Replace(tokenizers.Regex(source), "|")
    pattern = Pattern(source, Dialect.ONIGURUMA, unicode.REGEX_ENGINES)
    assert_same(pattern.replace(EVERYTHING, "|"), expected.normalize_str(EVERYTHING))


@pytest.mark.parametrize("source", [*CLASSES, r"\w"])
def test_tiktoken_is_at_regex_engines(source):
    library = tiktoken_of(BYTES, source)  # it drops what the pattern does not match
    pattern = Pattern(source, Dialect.RUST, unicode.REGEX_ENGINES)
    members = "".join(EVERYTHING[start] for start, _ in pattern.spans(EVERYTHING))
    assert_same(members, bytes(library.encode_ordinary(EVERYTHING)).decode())


@pytest.mark.slow
@pytest.mark.parametrize(
    "normalizer",
    [*({"type": kind} for kind in ("Lowercase", "StripAccents", "Nmt", "NFKC", "NFD")), BERT],
    ids=lambda normalizer: normalizer["type"],
)
def test_normalizers_on_every_scalar(normalizer):
    described = document(normalizer=normalizer)
    expected = library_of(described).normalizer.normalize_str(EVERYTHING)
    assert_same(reference_of(described).normalize(EVERYTHING), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pre_tokenizer",
    [
        {"type": "Digits", "individual_digits": True},
        *({"type": kind} for kind in ("Punctuation", "UnicodeScripts", "Whitespace")),
    ],
    ids=lambda pre_tokenizer: pre_tokenizer["type"],
)
def test_pre_tokenizers_on_every_scalar(pre_tokenizer):
    described = document(pre_tokenizer=pre_tokenizer)
    reference, library = reference_of(described), library_of(described).pre_tokenizer
    for start in range(0, len(EVERYTHING), 5000):
        text = "a" + EVERYTHING[start : start + 5000]
        assert_same(reference.split(text, True), [p for p, _ in library.pre_tokenize_str(text)])


@pytest.mark.parametrize("form", FORMS)
def test_marks_are_ordered_and_composed_as_in_tokenizers(form):
    """A character alone shows neither its combining class nor what it composes with."""
    latest = unicode.VERSIONS[-1]
    marks = "".join(f"a\u0345{mark}\u0334 " for mark in unicode.category("M", latest))
    changing = [c for c in EVERYTHING[:0x20000] if unicodedata.decomposition(c)]
    apart = forms.normalize("NFD", " ".join([*changing, *unicode.tables()["NFD"], "한"]), latest)
    library = getattr(tokenizers.normalizers, form)()
    for text in (marks, apart):
        expected = library.normalize_str(text)
        assert_same(forms.normalize(form, text, unicode.HF_NORMALIZERS), expected)


@given(
    st.sampled_from(FORMS),
    st.text("aeÅﬁ\u0301\u0323\u0334\u0345\u0344\u1100\u1161\u11a8한\u0b47\u0b3e\u0f73\u0958ẛ"),
)
def test_the_plain_definition_agrees_with_the_standard_library(form, text):
    assert forms.normalize_plainly(form, text) == unicodedata.normalize(form, text)


def test_the_version_of_the_classes_can_be_chosen():
    tokenizer = ranks.assemble(BYTES, families.GPT2, {})
    text = "\u1c89's"  # a letter since Unicode 16.0
    assert tokenizer.at_unicode("16").split(text, True) == ["\u1c89", "'s"]
    assert tokenizer.at_unicode("15.1.0").split(text, True) == ["\u1c89'", "s"]
    with pytest.raises(VocabularyError, match="no tables for Unicode 7"):
        tokenizer.at_unicode("7")


@given(st.sets(st.sampled_from("\0abcdf\U0010ffff")), st.sets(st.sampled_from("\0abcdf")))
def test_charsets_behave_as_sets(first, second):
    one, other = CharSet.of(first), CharSet.of(second)
    assert set(one | other) == first | second
    assert set(one & other) == first & second
    assert set(one - other) == first - second
    assert len(~one) == 0x110000 - len(first)


@pytest.mark.parametrize("chars", ["", "\0", "\U0010ffff", "\0a\U0010ffff"])
def test_a_complement_at_the_ends_of_the_code_space(chars):
    others = ~CharSet.of(chars)
    assert {char for char in "\0\1a\U0010fffe\U0010ffff" if char not in others} == set(chars)
    assert ~others == CharSet.of(chars)
