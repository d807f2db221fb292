"""Split patterns, in each dialect, against the engine that the dialect belongs to."""

import re

import pytest
import tiktoken
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from support.reference_samples import (
    BYTE_LEVEL,
    PANIC,
    answer,
    document,
    every_text,
    library_of,
    reference_of,
    split_on,
    texts,
)
from tokref import Unsupported, VocabularyError
from tokref.patterns import families, pattern
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Split

RUST, ONIGURUMA = Dialect


def tiktoken_matches(source, samples):
    """With every substring a token, each ID is one match."""
    parts = {t[a:b] for t in samples for b in range(len(t) + 1) for a in range(b)}
    table = sorted(parts | {"a"})
    ranks = {part.encode(): n for n, part in enumerate(table)}
    library = tiktoken.Encoding("", pat_str=source, mergeable_ranks=ranks, special_tokens={})
    return [[table[n] for n in library.encode_ordinary(text)] for text in samples]


def engine_matches(source, dialect, samples):
    if dialect is RUST:
        return tiktoken_matches(source, samples)
    step = tokenizers.pre_tokenizers.Split(tokenizers.Regex(source), "removed", invert=True)
    return [[piece for piece, _ in step.pre_tokenize_str(text)] for text in samples]


def assert_matches_alike(source, dialect, samples):
    compiled = Pattern(source, dialect)
    expected = answer(engine_matches, source, dialect, samples)
    for text, matches in zip(samples, [] if expected is PANIC else expected, strict=False):
        assert [text[a:b] for a, b in compiled.spans(text)] == matches, text
        assert Split.keeping_matches(compiled).split(text, True) == matches, text


CLASSES = [
    r"\s", r"\S", r"\d", r"\D", r"\w", r"\W", r"\h", r"\H", r"\p{L}", r"\P{L}", r"\p{^N}", r"\pL",
    r"\p{Lu}", r"\p{Ll}", r"\p{Lo}", r"\p{M}", r"\p{Han}", r"\p{Latin}", r"\p{P}", r"\p{C}",
    r"\P{Alphabetic}", r"\n", r"\r", r"\x61", r"\x{e9}", r"\u4e2d", r"\.", r"\-", r"\ ", r"\é",
    r"\e", r"\v", r"\<", r"\'",
]  # fmt: skip
LITERALS = [*"aaabbbAsSktfi1 '-]}&#é中", "\n"]
SUBJECTS = [*"aaabbbAsStfi1 \n\r'-]&.é中ÉßſK²_ﬁİ", "\u0301", "\u200d", "\x85", "\u0345", "ab"]
COUNTS = ("?", "*", "+", "{2}", "{1,2}", "{0,2}", "{2,}", "{1}")
QUANTIFIERS = [count + mode for count in COUNTS for mode in ("", "?", "+")]


def joined(*parts):
    drawn = (st.just(part) if isinstance(part, str) else part for part in parts)
    return st.tuples(*drawn).map("".join)


def several(part, separator=""):
    return st.lists(part, min_size=1, max_size=3).map(separator.join)


MEMBER = st.sampled_from([*CLASSES, *LITERALS, "a-f", "A-Z", "一-龥", "!-/", "^", "&&", "|"])
BRACKET = st.recursive(
    joined(st.sampled_from(["[", "[^"]), several(MEMBER), "]"),
    lambda inner: joined(st.sampled_from(["[", "[^"]), several(MEMBER | inner), "]"),
    max_leaves=2,
)
ATOM = st.sampled_from("ab.") | st.sampled_from(LITERALS) | st.sampled_from(CLASSES) | BRACKET
ANCHOR = st.sampled_from(["^", "$", r"\A", r"\z", r"\b"])


def expressions(atom, inner):
    looks = joined(st.sampled_from(["(?=", "(?!", "(?<=", "(?<!"]), inner, ")")
    item = atom | joined(atom, st.sampled_from(QUANTIFIERS))
    sequence = several(item) | joined(several(item | looks | ANCHOR), atom)
    return several(sequence | joined(atom, several(item | looks | ANCHOR)), "|")


FLAT = several(several(ATOM | joined(ATOM, st.sampled_from(QUANTIFIERS))), "|")
GROUP = joined(st.sampled_from(["(", "(?:", "(?i:", "(?>", "(?<n>"]), FLAT, ")")
SOURCES = joined(st.sampled_from(["", "", "", "(?i)"]), expressions(ATOM | GROUP, ATOM | FLAT))


@pytest.mark.parametrize("dialect", Dialect)
@given(source=SOURCES, samples=texts(SUBJECTS, 8))
def test_a_random_pattern_matches_as_its_engine_does_or_is_refused(dialect, source, samples):
    try:
        Pattern(source, dialect)
    except Unsupported:
        return
    assert_matches_alike(source, dialect, samples + every_text("ab\n", 3) + SUBJECTS)


# Where the dialects differ from each other or from Python's. None: refused.
DIFFERENCES = [
    (r"\p{N}{1,3}+", "2024", ["202", "4"], ["2024"]),
    ("a$", "a\nb", [], ["a"]),
    ("a$", "a\n", [], ["a"]),
    ("^b", "a\nb", [], ["b"]),
    (r"a\Z", "a\n", None, None),
    ("(?m:.)", "\n", None, None),
    ("(?s:.)", "\n", None, None),
    (r"\h", "f g", ["f"], ["f"]),
    (r"[\p{L}&&[^a]]", "ab", ["b"], ["b"]),
    ("[[:alpha:]]", "é", None, None),
    (r"\pL", "a", ["a"], None),
    (r"\x{41}", "A", ["A"], ["A"]),
    (r"\xe9", "é", ["é"], None),
    (r"(?i:\p{Lu})", "a", None, None),
    ("(?i:s|k|i)", "ſ\u212aİ", ["ſ", "\u212a"], ["ſ", "\u212a"]),
    ("(?i:ss)", "ß", [], None),
    (r"\w", "²\u200d", ["\u200d"], ["²"]),
    (r"\s", "\x85\x1c\ufeff", ["\x85"], ["\x85"]),
    ("a{2}?b", "b", [], ["b"]),
    (r"(?:aa|a){1}+a", "aa", [], None),
    ("(?:ab){1}+", "abb", ["ab"], None),
    ("(?=[^a]*b).+b", "abb", ["bb"], None),
    ("(?<!(a))b", "ab b", ["b"], None),
    (r"(?i)[^s&&\p{N}]", "s", None, None),
]


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize(("source", "text", "in_rust", "in_oniguruma"), DIFFERENCES)
def test_each_dialect_keeps_its_own_meaning(dialect, source, text, in_rust, in_oniguruma):
    expected = in_rust if dialect is RUST else in_oniguruma
    if expected is None:
        with pytest.raises(Unsupported):
            Pattern(source, dialect)
    else:
        assert engine_matches(source, dialect, [text]) == [expected]
        assert_matches_alike(source, dialect, [text])


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("a*", "matches the empty string"),
        ("(?:a?)+b", "may be empty"),
        (r"(a)\1", "a backreference"),
        (r"\Ga", r"the escape '\G'"),
        (r"\p{Emoji}", r"the property '\p{Emoji}'"),
        (r"\p{Sidetic}", r"the property '\p{Sidetic}'"),  # newer than either engine
        ("(?x)a", "the group or flag '(?x)'"),
        ("[[:digit:]]", "a POSIX class"),
        ("(?i:é)", "case-insensitive"),
        ("(?<=a+)b", "varying length in a look-behind"),
        ("(?<=(?=a)a)b", "a look-around or an atomic group in a look-behind"),
        (r"(?<=\b)a", r"\b in a look-behind"),
        ("[b-a]", "out of order"),
        ("a{1001}", "above 1000"),
        ("(?:(?:a{900}){900}){900}", "repeat counts that multiply"),
        ("(" * 40 + "a" + ")+" * 40, "repeat counts that multiply"),
        ("(a", "an unclosed '('"),
        ("a)", "an unmatched ')'"),
        ("[a", "an unexpected end"),
        ("(" * 60 + "a" + ")" * 60, "levels of nesting"),
        ("a" + "{1}+" * 3000, "multiply|a stray"),
        ("a" * 20_001, "20,000 characters"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("dialect", Dialect)
def test_a_refusal_names_the_construct(dialect, source, name):
    with pytest.raises(Unsupported, match=re.escape(name).replace(r"\|", "|")):
        Pattern(source, dialect)


@given(st.text(r"ab\[](){}?*+|^$-&,1:=!<ipxLé", max_size=12), st.sampled_from(Dialect))
def test_any_source_is_matched_or_refused(source, dialect):
    try:
        compiled = Pattern(source, dialect)
    except Unsupported as refusal:
        assert "near position" in str(refusal)
    else:
        assert all(start < stop for start, stop in compiled.spans("ab-é1\n"))


@pytest.mark.parametrize("method", ["spans", "tile"])
def test_a_catastrophic_pattern_is_stopped(method, monkeypatch):
    monkeypatch.setattr(pattern, "SECONDS_PER_MATCH", 0.02)
    with pytest.raises(VocabularyError, match="backtracks too much"):
        getattr(Pattern(r"(?:a|aa|\w)+[^a]", RUST), method)("a" * 200)


PROSE = [
    *"aAǅʰ中一龥龦々ぁ゠ー1²٣ !/'~€\n\r\t", "\u0301", "'s", "'LL", "'ſ", "\x85", "\u3000", "\0",
    "😀", "\u1c89", "\u088f", "\U0002ebf0", "\U000323b0", "2024",
]  # fmt: skip
KNOWN = sorted({*(f.pattern for f in families.FAMILIES.values()), *families.PORTABLE.values()})


@given(texts(PROSE, 12), st.sampled_from(KNOWN), st.sampled_from(Dialect))
def test_the_families_patterns_in_both_engines(samples, source, dialect):
    assert_matches_alike(source, dialect, samples)


def test_nearly_ascii_text_with_every_kind_of_line_end():
    samples = [f"one\r\ntwo\rthree\n{char}'s four, five and six or seven" for char in PROSE]
    assert_matches_alike(families.O200K, ONIGURUMA, samples)


@pytest.mark.parametrize("dialect", Dialect)
def test_kimi_keeps_han_apart(dialect):
    samples = [*every_text("aA中々ぁ\u0301 ", 3), *(f"a{char}中{char}A" for char in PROSE)]
    assert_matches_alike(families.KIMI, dialect, samples)


@pytest.mark.parametrize(("source", "portable"), families.PORTABLE.items())
def test_a_portable_spelling_cuts_the_same_pieces(source, portable):
    samples = every_text("s1 \n'\t", 4)
    assert engine_matches(portable, ONIGURUMA, samples) == engine_matches(source, RUST, samples)


DEEPSEEK_V3 = [
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
]


@given(texts(PROSE, 12))
def test_deepseek_splits_in_three_steps(samples):
    steps = {"type": "Sequence", "pretokenizers": [*map(split_on, DEEPSEEK_V3), BYTE_LEVEL]}
    described = document(pre_tokenizer=steps)
    reference, library = reference_of(described), library_of(described).pre_tokenizer
    for text in filter(None, samples):
        expected = [piece for piece, _ in library.pre_tokenize_str(text)]
        assert list(map(reference.model.spell, reference.split(text, True))) == expected
