"""Mistakes about which characters are letters, numbers and white space."""

import re
from dataclasses import replace
from functools import lru_cache

from tokconform.faults.added import plain_added_tokens_ignored
from tokconform.faults.fault import changed, fault, override
from tokconform.faults.merge import greedy_longest_match
from tokconform.faults.split import in_splits
from tokconform.model import Stage
from tokref import Tokenizer, unicode
from tokref.split import Split
from tokref.unicode import ASCII, CharSet

SPLIT = Stage.SPLIT
SYMBOL, SPACE, LETTER = "\xa7", "\u2003", "\u4e2d"  # a member of each class, with no other role


def category(name: str) -> CharSet:
    return unicode.category(name, unicode.VERSIONS[-1])


@lru_cache(maxsize=64)
def _finder(chars: CharSet) -> re.Pattern[str]:
    return re.compile(chars.as_regex())


def reclassing(t: Tokenizer, chars: CharSet, like: str, step: str = "") -> Tokenizer | None:
    """The split patterns, or those of one step, take each of `chars` for the character `like`."""
    plain = not chars & ASCII

    def disguised(text: str) -> str:
        return text if plain and text.isascii() else _finder(chars).sub(lambda _: like, text)

    def vary(stage: Split) -> Split | None:
        if step and stage.name != step:
            return None
        pattern = override(stage.pattern, label=lambda label, text: label(disguised(text)))
        return changed(stage, pattern=pattern)

    return in_splits(t, vary)


def moved(reference: Tokenizer, varied: Tokenizer) -> CharSet:
    """The characters that `varied` puts in another class, where it has the same patterns."""
    everything = "".join(map(chr, range(0x40000)))  # no later character differs between versions
    found = CharSet()
    for old, new in zip(reference.splitters, varied.splitters, strict=False):
        if isinstance(old, Split) and isinstance(new, Split) and old.pattern is not new.pattern:
            if old.pattern.source != new.pattern.source:
                return CharSet()
            labels = zip(
                everything,
                old.pattern.label(everything),
                new.pattern.label(everything),
                strict=True,
            )
            found |= CharSet.of(char for char, before, after in labels if before != after)
    return found


@fault(SPLIT, "uses Unicode {value}", example="17.0", values=unicode.VERSIONS)
def unicode_table_version(t: Tokenizer, version: str) -> Tokenizer | None:
    """Characters are classed by Unicode {value}, not by the version of the vocabulary's library.

    Pin the tables (`tokconform export --as unicode-c`), or check with --unicode {value}."""
    version = unicode.check_version(version)

    def vary(stage: Split) -> Split | None:
        if stage.pattern.unicode == version:
            return None
        return changed(stage, pattern=replace(stage.pattern, unicode=version))

    return in_splits(t, vary)


@fault(SPLIT, "\\s is JavaScript's")
def js_whitespace(t: Tokenizer) -> Tokenizer | None:
    r"""Your \s is JavaScript's: it lacks U+0085 and has U+FEFF.

    Use \p{White_Space}."""
    lacking = reclassing(t, CharSet.of("\x85"), SYMBOL)
    return lacking and reclassing(lacking, CharSet.of("\ufeff"), SPACE)


@fault(SPLIT, "\\s is Python's")
def python_whitespace(t: Tokenizer) -> Tokenizer | None:
    """White space is that of `re` or str.isspace, which add U+001C to U+001F.

    Use the 25 characters of the White_Space property."""
    return reclassing(t, CharSet.between(0x1C, 0x1F), SPACE)


@fault(SPLIT, "white space is Java's")
def java_whitespace(t: Tokenizer) -> Tokenizer | None:
    """Character.isWhitespace lacks U+0085 and the no-break spaces, and adds U+001C to U+001F.

    Use the 25 characters of the White_Space property."""
    lacking = reclassing(t, CharSet.of("\x85\xa0\u2007\u202f"), SYMBOL)
    return lacking and python_whitespace(lacking)


@fault(SPLIT, "\\s is ASCII only")
def ascii_only_whitespace(t: Tokenizer) -> Tokenizer | None:
    r"""\s or isspace knows the six ASCII spaces alone.

    Use the 25 characters of the White_Space property."""
    return reclassing(t, unicode.white_space() - ASCII, SYMBOL)


@fault(SPLIT, "\\s is RE2's")
def re2_whitespace(t: Tokenizer) -> Tokenizer | None:
    r"""In RE2 and Go, \s is ASCII only and lacks the vertical tab.

    Spell out the 25 characters of the White_Space property."""
    return reclassing(t, unicode.white_space() - CharSet.of(" \t\n\f\r"), SYMBOL)


@fault(SPLIT, "the vertical tab is not white space")
def vertical_tab_not_space(t: Tokenizer) -> Tokenizer | None:
    """A fast path for ASCII uses Rust's is_ascii_whitespace, or the like, which lacks U+000B.

    In ASCII, white space is U+0009 to U+000D, and U+0020."""
    return reclassing(t, CharSet.of("\v"), SYMBOL)


@fault(SPLIT, "the vertical tab and the form feed are not white space")
def four_ascii_spaces(t: Tokenizer) -> Tokenizer | None:
    """A fast path for ASCII knows only space, tab, CR and LF.

    In ASCII, white space is U+0009 to U+000D, and U+0020."""
    return reclassing(t, CharSet.of("\v\f"), SYMBOL)


@fault(SPLIT, "letters and numbers are ASCII only")
def ascii_only_letters(t: Tokenizer) -> Tokenizer | None:
    r"""\p{L} and \p{N} are replaced by ASCII classes such as [[:alpha:]].

    Use Unicode's categories; `tokconform export --as unicode-c` writes them as tables."""
    return reclassing(t, (category("L") | category("N") | category("M")) - ASCII, SYMBOL)


@fault(SPLIT, "numbers are ASCII only")
def ascii_only_digits(t: Tokenizer) -> Tokenizer | None:
    r"""\p{N} is replaced by 0-9.

    Use the categories Nd, Nl and No."""
    return reclassing(t, category("N") - ASCII, SYMBOL)


@fault(SPLIT, "numbers are decimal digits only")
def decimal_digits_only(t: Tokenizer) -> Tokenizer | None:
    r"""\d or isDigit stands in for \p{N}, so ², ½ and Ⅷ are symbols.

    Use the categories Nd, Nl and No."""
    return reclassing(t, category("Nl") | category("No"), SYMBOL)


@fault(SPLIT, "the Digits step takes ASCII only", home="smollm2")
def digits_step_ascii(t: Tokenizer) -> Tokenizer | None:
    r"""The Digits pre-tokenizer is written with \d.

    It isolates all of \p{N}, as Rust's char::is_numeric does."""
    return reclassing(t, category("N") - ASCII, SYMBOL, step="Digits")


@fault(SPLIT, "everything outside ASCII is a letter")
def non_ascii_as_letters(t: Tokenizer) -> Tokenizer | None:
    """Every byte above 0x7F counts as part of a word.

    Decode UTF-8 and look up each code point's category."""
    return reclassing(t, ~ASCII, LETTER)


@fault(SPLIT, "combining marks are letters")
def marks_as_letters(t: Tokenizer) -> Tokenizer | None:
    r"""Marks stay inside words, where this pattern's \p{L} ends at them.

    A letter is of category L alone."""
    return reclassing(t, category("M"), LETTER)


@fault(SPLIT, "letters are the Alphabetic property")
def alphabetic_as_letters(t: Tokenizer) -> Tokenizer | None:
    r"""Rust's is_alphabetic, or the like, stands in for \p{L}; it adds vowel signs and Ⅷ.

    A letter is of category L alone."""
    version = unicode.REGEX_ENGINES
    return reclassing(t, unicode.alphabetic(version) - unicode.category("L", version), LETTER)


@fault(SPLIT, "the underscore is a letter")
def underscore_as_letter(t: Tokenizer) -> Tokenizer | None:
    r"""\w stands in for \p{L}, and takes the underscore with it.

    The underscore is punctuation."""
    return reclassing(t, CharSet.of("_"), "x")


@fault(SPLIT, "characters above U+FFFF have no class")
def astral_as_symbols(t: Tokenizer) -> Tokenizer | None:
    """UTF-16 units are classed one by one, or the tables end at U+FFFF.

    Class whole code points; in JavaScript, use the u flag."""
    return reclassing(t, CharSet.between(0x10000, 0x10FFFF), SYMBOL)


@fault(SPLIT, "contractions are folded as ASCII", home="o200k_base")
def ascii_case_folding(t: Tokenizer) -> Tokenizer | None:
    """(?i:'s) is spelled out as 's|'S, which misses U+017F, the long s.

    Add U+017F wherever s may stand."""
    return reclassing(t, CharSet.of("\u017f"), "\xe9")


@fault(SPLIT, "is early ggml's tokenizer", home="pythia")
def early_ggml(t: Tokenizer) -> Tokenizer | None:
    """Classes are ASCII only, the longest token is taken greedily, and added tokens are unknown.

    Use Unicode classes, merge by rank, and cut out added tokens first."""
    narrow = reclassing(greedy_longest_match(t) or t, ~ASCII, SYMBOL)
    return narrow and (plain_added_tokens_ignored(narrow) or narrow)
