"""Mistakes about which characters are letters, numbers and white space."""

from dataclasses import replace

from tokconform.core.model import Stage
from tokconform.faults.edits import in_splits, reclassing
from tokconform.faults.fault import fault
from tokconform.faults.spaces import classes
from tokref import Tokenizer, unicode
from tokref.models.wordpiece import WordPiece
from tokref.split import Split
from tokref.unicode import ASCII, CharSet

SPLIT = Stage.SPLIT
SYMBOL, LETTER = "\xa9", "\u4e2d"  # a member of each class, with no other role


def category(name: str) -> CharSet:
    return unicode.category(name, unicode.VERSIONS[-1])


@fault(SPLIT, "uses Unicode {value}",
    "Characters are classed by Unicode {value}, not by the version of the vocabulary's library.",
    "Pin the tables (`tokconform export --as unicode-c`), or check with --unicode {value}.",
    example="17.0", tries=unicode.VERSIONS)  # fmt: skip
def unicode_table_version(t: Tokenizer, version: str) -> Tokenizer | None:
    version = unicode.check_version(version)

    if isinstance(t.model, WordPiece):  # BERT's normalizer has tables too, from the same host
        return t.at_unicode(version)

    def vary(stage: Split) -> Split | None:
        if stage.pattern.unicode == version:
            return None
        return replace(stage, pattern=replace(stage.pattern, unicode=version))

    return in_splits(t, vary)


js_whitespace = classes.class_table.known_as(
    "js-whitespace", "[0085]:symbol;[FEFF]:space",
    SPLIT, "\\s is JavaScript's",
    r"Your \s is JavaScript's: it lacks U+0085 and has U+FEFF.",
    r"Use \p{White_Space}.")  # fmt: skip
python_whitespace = classes.class_table.known_as(
    "python-whitespace", "[001C-001F]:space",
    SPLIT, "\\s is Python's",
    "White space is that of `re` or str.isspace, which add U+001C to U+001F.",
    "Use the 25 characters of the White_Space property.")  # fmt: skip
java_whitespace = classes.class_table.known_as(
    "java-whitespace", "[0085+00A0+2007+202F]:symbol;[001C-001F]:space",
    SPLIT, "white space is Java's",
    "Character.isWhitespace lacks U+0085 and the no-break spaces, and adds U+001C to U+001F.",
    "Use the 25 characters of the White_Space property.")  # fmt: skip
java_space_chars = classes.class_table.known_as(
    "java-space-chars", "[0085]:symbol;[001C-001F]:space",
    SPLIT, "white space is that of two of Java's tests",
    "Character.isWhitespace, or else isSpaceChar, lacks U+0085 and adds U+001C to U+001F.",
    "Use the 25 characters of the White_Space property.")  # fmt: skip
space_separators_only = classes.class_table.known_as(
    "space-separators-only", "[000B-000C+0085+2028-2029]:symbol",
    SPLIT, "white space is category Zs, tab, LF and CR",
    "U+000B, U+000C, U+0085 and the separators of lines and paragraphs are left out.",
    "Use the 25 characters of the White_Space property.")  # fmt: skip
ascii_only_whitespace = classes.class_table.known_as(
    "ascii-only-whitespace", "[White_Space&not-ascii]:symbol",
    SPLIT, "\\s is ASCII only",
    r"\s or isspace knows the six ASCII spaces alone.",
    "Use the 25 characters of the White_Space property.")  # fmt: skip
re2_whitespace = classes.class_table.known_as(
    "re2-whitespace", "[White_Space&not-ascii+000B]:symbol",
    SPLIT, "\\s is RE2's",
    r"In RE2 and Go, \s is ASCII only and lacks the vertical tab.",
    "Spell out the 25 characters of the White_Space property.")  # fmt: skip
vertical_tab_not_space = classes.class_table.known_as(
    "vertical-tab-not-space", "[000B]:symbol",
    SPLIT, "the vertical tab is not white space",
    "A fast path for ASCII uses Rust's is_ascii_whitespace, or the like, which lacks U+000B.",
    "In ASCII, white space is U+0009 to U+000D, and U+0020.")  # fmt: skip
four_ascii_spaces = classes.class_table.known_as(
    "four-ascii-spaces", "[000B-000C]:symbol",
    SPLIT, "the vertical tab and the form feed are not white space",
    "A fast path for ASCII knows only space, tab, CR and LF.",
    "In ASCII, white space is U+0009 to U+000D, and U+0020.")  # fmt: skip


@fault(SPLIT, "letters and numbers are ASCII only",
    r"\p{L} and \p{N} are replaced by ASCII classes such as [[:alpha:]].",
    "Use Unicode's categories; `tokconform export --as unicode-c` writes them as tables.",
)  # fmt: skip
def ascii_only_letters(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, (category("L") | category("N") | category("M")) - ASCII, SYMBOL)


@fault(SPLIT, "numbers are ASCII only",
    r"\p{N} is replaced by 0-9.",
    "Use the categories Nd, Nl and No.")  # fmt: skip
def ascii_only_digits(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, category("N") - ASCII, SYMBOL)


@fault(SPLIT, "numbers are decimal digits only",
    r"\d or isDigit stands in for \p{N}, so ², ½ and Ⅷ are symbols.",
    "Use the categories Nd, Nl and No.")  # fmt: skip
def decimal_digits_only(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, category("Nl") | category("No"), SYMBOL)


@fault(SPLIT, "the Digits step takes ASCII only",
    r"The Digits pre-tokenizer is written with \d.",
    r"It isolates all of \p{N}, as Rust's char::is_numeric does.", home="smollm2")  # fmt: skip
def digits_step_ascii(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, category("N") - ASCII, SYMBOL, step="Digits")


@fault(SPLIT, "everything outside ASCII is a letter",
    "Every byte above 0x7F counts as part of a word.",
    "Decode UTF-8 and look up each code point's category.")  # fmt: skip
def non_ascii_as_letters(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, ~ASCII, LETTER)


@fault(SPLIT, "combining marks are letters",
    r"Marks stay inside words, where this pattern's \p{L} ends at them.",
    "A letter is of category L alone.")  # fmt: skip
def marks_as_letters(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, category("M"), LETTER)


@fault(SPLIT, "letters are the Alphabetic property",
    r"Rust's is_alphabetic, or the like, stands in for \p{L}; it adds vowel signs and Ⅷ.",
    "A letter is of category L alone.")  # fmt: skip
def alphabetic_as_letters(t: Tokenizer) -> Tokenizer | None:
    version = unicode.REGEX_ENGINES
    return reclassing(t, unicode.alphabetic(version) - unicode.category("L", version), LETTER)


@fault(SPLIT, "the underscore is a letter",
    r"\w stands in for \p{L}, and takes the underscore with it.",
    "The underscore is punctuation.")  # fmt: skip
def underscore_as_letter(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, CharSet.of("_"), "x")


astral_as_symbols = classes.class_table.known_as(
    "astral-as-symbols", "[astral]:symbol",
    SPLIT, "characters above U+FFFF have no class",
    "UTF-16 units are classed one by one, or the tables end at U+FFFF.",
    "Class whole code points; in JavaScript, use the u flag.")  # fmt: skip
ascii_case_folding = classes.class_table.known_as(
    "ascii-case-folding", "[017F]:small",
    SPLIT, "contractions are folded as ASCII",
    "(?i:'s) is spelled out as 's|'S, which misses U+017F, the long s.",
    "Add U+017F wherever s may stand.", home="o200k_base")  # fmt: skip
