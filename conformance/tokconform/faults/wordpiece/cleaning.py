"""Mistakes about which characters BERT deletes, and which it makes words of their own."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Annotated

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.fault import fault
from tokconform.faults.spaces.stages import named_stages
from tokconform.faults.stage_edits import classing, replacing, without
from tokconform.faults.values import Value, one_of
from tokconform.faults.wordpiece import ORIGINAL
from tokref import Tokenizer, unicode
from tokref.models.wordpiece import WordPiece
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Behavior, Split
from tokref.unicode import ASCII, CharSet
from tokref.versions import at_version

NORMALIZE, SPLIT = Stage.NORMALIZE, Stage.SPLIT
CONTROL, IDEOGRAPH, PUNCTUATION, LETTER = "\x01", "\u4e2d", "!", "a"  # a member of each class
CLEANING = "Delete U+FFFD and the categories Cc, Cf and Co, but for tab, LF and CR."
CUTTING = r"Punctuation is \p{P}, and every ASCII symbol such as $ + < = > ^ | ~."


def _spared(t: Tokenizer, *categories: str) -> Tokenizer | None:
    def chars(version: str) -> CharSet:
        return CharSet.of_spans(s for c in categories for s in unicode.category(c, version).spans())

    return classing(t, "control", chars, LETTER)


@fault(NORMALIZE, "what Unicode {value} lacks is deleted, as in the original BERT",
    "Characters are classed by Unicode {value}, and every category that begins with C is deleted. "
    "BERT's first release does that too, but tokenizers has Unicode 8.0, and keeps Cn.",
    ORIGINAL + "keep category Cn, and pin the tables (`tokconform export --as unicode-c`).",
    home="bert", example="14.0", tries=unicode.VERSIONS, read=values.one_of(unicode.VERSIONS),
    original=True)  # fmt: skip
def unassigned_deleted(t: Tokenizer, version: str) -> Tokenizer | None:
    if "control" not in named_stages(t):
        return None
    return classing(t.at_unicode(version), "control", partial(unicode.category, "Cn"), CONTROL)


@fault(NORMALIZE, "control characters are kept",
    "The text is not cleaned, so an invisible character makes its word unknown.",
    CLEANING, home="bert")  # fmt: skip
def cleaning_skipped(t: Tokenizer) -> Tokenizer | None:
    return without(t, "control")


@fault(NORMALIZE, "format and private-use characters are kept",
    "The host's test for a control character knows only Cc, so U+00AD and U+200B stay in words.",
    CLEANING, home="bert")  # fmt: skip
def format_characters_kept(t: Tokenizer) -> Tokenizer | None:
    return _spared(t, "Cf", "Co")


@fault(NORMALIZE, "private-use characters are kept, as in the original BERT",
    "Only Cc and Cf are deleted. The original BERT does that too, but tokenizers also deletes Co.",
    ORIGINAL + "delete category Co.", home="bert", original=True)  # fmt: skip
def private_use_kept(t: Tokenizer) -> Tokenizer | None:
    return _spared(t, "Co")


@fault(NORMALIZE, "U+FFFD is kept",
    "The replacement character is a symbol, so a test for control characters passes it.",
    CLEANING, home="bert")  # fmt: skip
def replacement_character_kept(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "control", lambda _: CharSet.of("\ufffd"), LETTER)


@fault(NORMALIZE, "tabs and line ends are deleted",
    "Tab, LF and CR are deleted as control characters, which joins the words around them.",
    "Turn those three into spaces.", home="bert")  # fmt: skip
def whitespace_controls_deleted(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "control", lambda _: CharSet.of("\t\n\r"), CONTROL)


@fault(NORMALIZE, "U+000B, U+000C and U+0085 separate words",
    "White space is looked for before control characters are deleted, and these three are both.",
    "Delete first. Of the control characters, only tab, LF and CR become spaces.",
    home="bert")  # fmt: skip
def controls_as_spaces(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "control", lambda _: CharSet.of("\v\f\x85"), LETTER)


@fault(NORMALIZE, "ideographs are not words of their own",
    "No spaces are put around CJK ideographs, so a run of them is taken for one word.",
    "Put a space on each side of every ideograph.", home="bert")  # fmt: skip
def cjk_not_isolated(t: Tokenizer) -> Tokenizer | None:
    return without(t, "ideograph")


@fault(NORMALIZE, "ideographs above U+FFFF are not words of their own",
    "UTF-16 units are tested one by one, or the ranges above U+FFFF are left out.",
    "Test whole code points against all of BERT's ranges.", home="bert")  # fmt: skip
def cjk_by_utf16_unit(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "ideograph", lambda _: CharSet.between(0x10000, 0x10FFFF), LETTER)


@fault(NORMALIZE, "U+2B820 to U+2B91F are ideographs, as in the original BERT",
    "CJK Extension E begins at U+2B820. It does in Unicode and in the original BERT too, but "
    "tokenizers starts it 256 code points late.",
    ORIGINAL + "begin that range at U+2B920.", home="bert", original=True)  # fmt: skip
def cjk_extension_e_whole(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "ideograph", lambda _: CharSet.between(0x2B820, 0x2B91F), IDEOGRAPH)


@fault(SPLIT, "ASCII symbols are not punctuation",
    r"Punctuation is \p{P} alone, so $ + < = > ^ | ~ and the backquote stay inside words.",
    CUTTING, home="bert")  # fmt: skip
def bert_punctuation_class(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "Punctuation", lambda v: unicode.category("S", v) & ASCII, LETTER)


@fault(SPLIT, "punctuation is ASCII only",
    "Curly quotes, dashes and CJK punctuation stay inside words, as with C's ispunct.",
    CUTTING, home="bert")  # fmt: skip
def punctuation_ascii_only(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "Punctuation", lambda _: ~ASCII, LETTER)


@fault(SPLIT, "a run of punctuation is one word",
    r"The pattern is \p{Punct}+ or the like, so marks in a row are matched as parts of one word.",
    "Each punctuation character is a word of its own.", home="bert")  # fmt: skip
def punctuation_runs_kept_whole(t: Tokenizer) -> Tokenizer | None:
    return replacing(t, "Punctuation", lambda s: [replace(s, behavior=Behavior.CONTIGUOUS)])


@fault(SPLIT, "every symbol is punctuation",
    r"All of \p{S} is cut out, such as € and emoji, and not only the symbols of ASCII.",
    CUTTING, home="bert")  # fmt: skip
def symbols_as_punctuation(t: Tokenizer) -> Tokenizer | None:
    return classing(t, "Punctuation", partial(unicode.category, "S"), PUNCTUATION)


@fault(SPLIT, "symbols are dropped",
    r"The pattern that finds words and punctuation does not match \p{S}, such as + and €.",
    "Only white space is dropped. " + CUTTING, home="bert")  # fmt: skip
def symbols_dropped(t: Tokenizer) -> Tokenizer | None:
    symbols = Split(Pattern(r"\p{S}", Dialect.RUST), Behavior.REMOVED)
    return replacing(t, "Punctuation", lambda stage: [symbols, stage])


TABLES = ("control", "accent", "Punctuation")  # the stages that class characters


@dataclass(frozen=True)
class TableVersion(Value):
    table: Annotated[str, one_of(TABLES)]
    version: Annotated[str, one_of(unicode.VERSIONS)]


@fault(NORMALIZE, "one table is of another Unicode version ({value})",
    "One of BERT's lists of characters was made from another version of Unicode: {value}.",
    "Make all of them from one source; `tokconform export --as unicode-c` writes them.",
    home="bert", example="accent:12.1", read=TableVersion.read,
    tries=tuple(map(":".join, product(TABLES, unicode.VERSIONS))))  # fmt: skip
def one_table_unicode_version(t: Tokenizer, wrong: TableVersion) -> Tokenizer | None:
    if not isinstance(t.model, WordPiece):
        return None
    return replacing(t, wrong.table, lambda stage: [at_version(stage, wrong.version)])
