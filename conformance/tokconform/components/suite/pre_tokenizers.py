"""The files for `pre_tokenizer`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tokconform.components.bases import ADDED_FLAGS, BYTE_LEVEL, MARK, METASPACE, first
from tokconform.components.variant import (
    ABSENT,
    PLAIN,
    Variant,
    component,
    sequence,
    sequences,
    texts,
)
from tokref.patterns import families

# WordPiece shows every boundary, and the other models only most of them.
ORDER = first("wordpiece", "byte-level", "bpe", "unigram")
BEHAVIORS = ("Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous")
WORDS = texts(
    "a", "ab", "a b", "a.", "a.b", "a..b", "a_b", "a1", " a  b ", "a\tb\n", "a\u3000b", "é中",
    "a$b", "a¿b", "a€b",
)  # fmt: skip
SENTENCES = texts("a", "ab", "a b", " a", "a  b", "a's", "a'S", "a1234", "a.\n", "é中", "a \n b")

pre_tokenizer = partial(component, "pre_tokenizer", bases=ORDER)

SPLIT = pre_tokenizer(
    "Split",
    texts("a", "ab", "a-b", "a--b", "-a", "a-", "-", "a---b", "a.b", "a12b", "a b", "aéb-"),
    {"invert": False},
    {"pattern": {"String": "-"}, "behavior": "Isolated"},
)
DELIMITER = pre_tokenizer(
    "CharDelimiterSplit", texts("a", "a-b", "-a--b-", "a b", "aéb"), chosen={"delimiter": "-"}
)
DIGITS = pre_tokenizer(
    "Digits", texts("a", "a1", "12", "a12b", "1 2", "a²", "a٣4"), {"individual_digits": False}
)
FIXED = pre_tokenizer(
    "FixedLength", texts("a", "abc", "abcdefg", "é中éab中é", "a b c d"), {"length": 5}
)
WHITESPACE_SPLIT = pre_tokenizer("WhitespaceSplit", WORDS)
METASPACE_FILE = pre_tokenizer(
    "Metaspace",
    texts("a", "", " a", "a b", "a  b", "a ", f"{MARK}a", "a\tb", "a_b", "<x>a"),
    {key: value for key, value in METASPACE.items() if key != "type"},
    bases=first("metaspace", "bpe", "wordpiece"),
    control=ABSENT,
)


def variants() -> Iterator[Variant]:
    yield pre_tokenizer("BertPreTokenizer", WORDS, bases=("bert",), control=ABSENT)
    yield pre_tokenizer("Whitespace", WORDS)
    yield WHITESPACE_SPLIT
    yield pre_tokenizer("UnicodeScripts", texts("a", "aя", "a я", "a1", "a.", "中あアー", "a中b"))
    yield DELIMITER
    yield from DELIMITER.vary("delimiter", "é")
    yield DIGITS
    yield from DIGITS.vary("individual_digits", True)
    yield FIXED
    yield from FIXED.vary("length", 2)
    yield FIXED.without("length")
    yield (punctuation := pre_tokenizer("Punctuation", WORDS, {"behavior": "Isolated"}))
    yield from punctuation.vary("behavior", *BEHAVIORS)
    yield punctuation.without("behavior")
    yield from _split()
    yield from _byte_level()
    yield from _metaspace()
    yield from _sequences()


def _split() -> Iterator[Variant]:
    yield SPLIT
    yield from (behaviors := list(SPLIT.vary("behavior", *BEHAVIORS)))
    # Isolated and Contiguous cut in the same places whether or not the pattern is inverted.
    removed, previous, following, contiguous = behaviors
    yield (inverted := next(removed.vary("invert", True)))
    for other in (SPLIT, previous, following, contiguous):
        tried = f"invert-{other.value['behavior']}"
        control = other.value if other in (previous, following) else None
        yield other.but(tried, {"invert": True}, needs=[inverted.name], control=control)
    yield SPLIT.but("pattern=long-string", {"pattern": {"String": "--"}})
    yield SPLIT.but("pattern=literal-dot", {"pattern": {"String": "."}})
    yield (regex := SPLIT.but("pattern=Regex", {"pattern": {"Regex": "[0-9]+|-"}}))
    yield regex.but("pattern=Regex-with-class", {"pattern": {"Regex": r"\p{L}+"}})
    yield regex.but("pattern=Regex-with-lookahead", {"pattern": {"Regex": "-(?!-)"}})


def _byte_level() -> Iterator[Variant]:
    defaults = {"add_prefix_space": True, "trim_offsets": True, "use_regex": True}
    plain = pre_tokenizer(
        "ByteLevel", SENTENCES, defaults, BYTE_LEVEL, bases=("byte-level",), control=ABSENT
    )
    yield plain
    yield from plain.vary("add_prefix_space", True)
    yield from plain.vary("trim_offsets", False, control=ABSENT)  # it does nothing in this section
    yield (unsplit := next(plain.vary("use_regex", False)))
    yield plain.without("use_regex")
    yield (
        single := sequence("of-ByteLevel", SENTENCES, plain, bases=plain.bases, needs=(plain.name,))
    )
    pattern = {"Regex": families.LLAMA3}
    split = SPLIT.but("", {"pattern": pattern}, name=f"{SPLIT.component}/pattern=Regex")
    needs = (single.name, split.name, unsplit.name)
    yield sequence("as-in-Llama-3", SENTENCES, split, unsplit, bases=plain.bases, needs=needs)


def _metaspace() -> Iterator[Variant]:
    yield replace(METASPACE_FILE, bases=("metaspace",))
    yield from METASPACE_FILE.vary("replacement", "_")
    yield (never := next(METASPACE_FILE.vary("prepend_scheme", "never")))
    yield from METASPACE_FILE.vary(
        "prepend_scheme",
        "first",
        beside={"added_tokens": [{"content": "<x>", **ADDED_FLAGS}]},
        needs=[f"added_tokens/AddedToken/{PLAIN}"],
    )
    yield from METASPACE_FILE.vary("split", False)
    yield METASPACE_FILE.without("split")
    old = {"add_prefix_space": True, "prepend_scheme": ABSENT, "split": ABSENT}
    yield (older := METASPACE_FILE.but("add_prefix_space", old))
    yield older.but("str_rep", {"str_rep": MARK})
    yield from never.vary("add_prefix_space", False, control=METASPACE_FILE.value)


def _sequences() -> Iterator[Variant]:
    inputs = texts("a", "a-b", "a1bcdefg", "a-bcdefg", "a b-c", "-a b")
    merged = next(SPLIT.vary("behavior", "MergedWithNext"))
    for steps in ((DIGITS, FIXED), (DELIMITER, FIXED), (merged, FIXED)):
        yield from (replace(one, bases=ORDER) for one in sequences(inputs, *steps))
    inputs = texts("a", " a", "a b", "a  b ", "a\tb")
    yield sequence("as-in-T5", inputs, WHITESPACE_SPLIT, METASPACE_FILE, bases=METASPACE_FILE.bases)
