"""Mistakes in the rules that cut text into pieces."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tokconform.faults import guesses
from tokconform.faults.fault import changed, fault, override
from tokconform.model import Stage
from tokref import Tokenizer
from tokref.formats import convert
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Split

SPLIT = Stage.SPLIT
CONTRACTIONS = ("s", "t", "re", "ve", "m", "ll", "d")
LISTED = "|".join(f"'{ending}" for ending in CONTRACTIONS)
ANY_CASE = f"(?i:{LISTED})"
CASINGS = ("S", "T", "M", "D", "RE", "VE", "LL", "rE", "Re", "vE", "Ve", "lL", "Ll")
OTHER_PATTERNS = ("gpt2", "cl100k_base", "o200k_base", "qwen", "tekken")


def in_splits(t: Tokenizer, vary: Callable[[Split], Split | None]) -> Tokenizer | None:
    """Replace each Split stage for which `vary` gives another. None if it gives none."""
    stages = tuple((vary(s) or s) if isinstance(s, Split) else s for s in t.splitters)
    same = all(new is old for new, old in zip(stages, t.splitters, strict=True))
    return None if same else changed(t, splitters=stages)


def editing(t: Tokenizer, *edits: tuple[str, str]) -> Tokenizer | None:
    """Edit the pattern's source, in the one spelling that the families share."""

    def vary(stage: Split) -> Split | None:
        before = source = families.PORTABLE.get(stage.pattern.source, stage.pattern.source)
        for old, new in edits:
            source = source.replace(old, new)
        if source == before:
            return None
        return changed(stage, pattern=replace(stage.pattern, source=source))

    return in_splits(t, vary)


def on_pieces(t: Tokenizer, recut: Callable[[str], list[str]]) -> Tokenizer:
    def split(inherited: Callable[[str, bool], list[str]], text: str, first: bool) -> list[str]:
        return [part for piece in inherited(text, first) for part in recut(piece) if part]

    return override(t, split=split)


@fault(SPLIT, "splits with {value}'s pattern", example="cl100k_base", values=OTHER_PATTERNS)
def wrong_split_pattern(t: Tokenizer, name: str) -> Tokenizer | None:
    """Text is split with the pattern of {value}, which is not this vocabulary's.

    Use the vocabulary's own pattern."""
    source = families.FAMILIES[name].pattern

    def vary(stage: Split) -> Split | None:
        if convert.family_of(stage.pattern) in (None, name):
            return None
        return changed(stage, pattern=replace(stage.pattern, source=source, dialect=Dialect.RUST))

    return in_splits(t, vary)


@fault(SPLIT, "text is not split")
def no_pre_split(t: Tokenizer) -> Tokenizer | None:
    """Merges run over the whole text.

    Split with the vocabulary's pattern, and merge each piece alone."""
    return in_splits(t, lambda stage: override(stage, split=lambda _, text, first: [text]))


def _splitting_by(t: Tokenizer, source: str) -> Tokenizer | None:
    piece = re.compile(source, re.DOTALL)
    return in_splits(t, lambda stage: override(stage, split=lambda _, text, f: piece.findall(text)))


@fault(SPLIT, "splits only at space, comma and full stop")
def split_at_spaces_and_stops(t: Tokenizer) -> Tokenizer | None:
    """Each comma and full stop is a piece, each space begins one, and nothing else ends a piece.

    Implement the vocabulary's pattern; `tokconform export --as unicode-c` has the classes."""
    return _splitting_by(t, "[,.]|.[^ ,.]*")


@fault(SPLIT, "splits only before space, comma and full stop")
def split_before_spaces_and_stops(t: Tokenizer) -> Tokenizer | None:
    """A new piece begins at each space, comma and full stop, and nowhere else.

    Implement the vocabulary's pattern; `tokconform export --as unicode-c` has the classes."""
    return _splitting_by(t, ".[^ ,.]*")


@fault(SPLIT, "splits only at spaces")
def split_at_spaces(t: Tokenizer) -> Tokenizer | None:
    """A new piece begins at each space, and nowhere else.

    Implement the vocabulary's pattern; `tokconform export --as unicode-c` has the classes."""
    return _splitting_by(t, ".[^ ]*")


@fault(SPLIT, "only the last step of the pre-tokenizer runs", home="smollm2")
def split_sequence_flattened(t: Tokenizer) -> Tokenizer | None:
    """The steps of a Sequence before its last, such as Digits, are left out.

    Run every step, each on the pieces of the one before."""
    splits = [stage for stage in t.splitters if isinstance(stage, Split)]
    kept = tuple(stage for stage in t.splitters if not any(stage is s for s in splits[:-1]))
    return changed(t, splitters=kept) if len(splits) > 1 else None


@fault(SPLIT, "text between matches is repeated", home="smollm2")
def split_gap_offset(t: Tokenizer) -> Tokenizer | None:
    """The text before a match is taken from the start of the input, not from the last match.

    Keep the end of the previous match."""

    def vary(stage: Split) -> Split | None:
        def split(_: Any, text: str, first: bool) -> list[str]:
            return [
                text[0 if not matches and stop < len(text) else start : stop]
                for start, stop, matches in stage.stretches(text[:2000])
            ] + [text[2000:]] * (len(text) > 2000)  # bounded, since the repeats grow as a square

        return None if convert.family_of(stage.pattern) else override(stage, split=split)

    return in_splits(t, vary)


@fault(SPLIT, "a run of white space keeps its last character")
def lookahead_dropped(t: Tokenizer) -> Tokenizer | None:
    r"""\s+(?!\S) is left out, because the regex engine has no lookahead.

    Match \s+, and give its last character back if text follows and it is not the only one."""
    return editing(t, (r"\s+(?!\S)|", ""))


@fault(SPLIT, "a run of white space keeps its last character unless that is a space")
def lookahead_for_spaces_only(t: Tokenizer) -> Tokenizer | None:
    """The last character of a run is held back for the next word only if it is U+0020.

    Hold back the last white-space character of any kind."""
    return editing(t, (r"\s+(?!\S)|", r"\s+(?= \S)|"))


@fault(SPLIT, "white space at the end of the text is cut in two")
def lookahead_at_end(t: Tokenizer) -> Tokenizer | None:
    r"""(?!\S) is read as (?=\s), which fails at the end of the text.

    Keep a run whole when nothing follows it."""
    return editing(t, (r"\s+(?!\S)|", r"\s+(?=\s)|"))


@fault(SPLIT, "any white space may open a piece")
def any_whitespace_as_prefix(t: Tokenizer) -> Tokenizer | None:
    r"""The pattern's optional space is written \s?, so a tab or a line end joins what follows.

    Only U+0020 is taken there."""
    return editing(t, ("| ?", r"|\s?"))


@fault(SPLIT, "a tab may open a piece")
def tab_as_prefix(t: Tokenizer) -> Tokenizer | None:
    """A hand-coded splitter lets a tab, like a space, join what follows.

    Only U+0020 is taken there."""
    return editing(t, ("| ?", r"|[ \t]?"))


@fault(SPLIT, "an apostrophe joins any letters after it", home="probe:boundaries")
def apostrophe_joins_letters(t: Tokenizer) -> Tokenizer | None:
    """An apostrophe that begins no contraction is still kept with the letters that follow.

    It is then a symbol like any other."""
    return editing(t, (f"{LISTED}| ?", rf"{LISTED}|'\p{{L}}+| ?"))


@fault(
    SPLIT, "the contraction '{value} is missing", example="ll", values=CONTRACTIONS, several=True
)
def contraction_missing(t: Tokenizer, endings: str) -> Tokenizer | None:
    """The contraction '{value} is left out or mistyped.

    The seven are 's 't 're 've 'm 'll 'd."""
    spellings = (old for end in endings.split("+") for old in (f"'{end}|", f"|'{end}"))
    return editing(t, *((old, "") for old in spellings))


@fault(SPLIT, "a contraction is matched after a space")
def contraction_after_space(t: Tokenizer) -> Tokenizer | None:
    """A space before an apostrophe is cut off so that a contraction can match.

    Try the alternatives only where the last match ended: the space takes the apostrophe."""
    return editing(t, (LISTED, LISTED + "| (?='(?:[stmd]|re|ve|ll))"))


@fault(SPLIT, "contractions match in lower case only", home="cl100k_base")
def contractions_case_sensitive(t: Tokenizer) -> Tokenizer | None:
    """The (?i:...) around the contractions is dropped, as the engine has no inline flags.

    Spell out both cases, and U+017F for s."""
    return editing(t, ("(?i:", "(?:"))


@fault(
    SPLIT, "the contraction '{value} is missing", home="cl100k_base", example="rE",
    values=CASINGS, several=True,
)  # fmt: skip
def contraction_casing_missing(t: Tokenizer, endings: str) -> Tokenizer | None:
    """The contractions are spelled out in each case, and '{value} is left out or mistyped.

    List both casings of 's, 't, 'm and 'd, and all four of 're, 've and 'll."""
    return editing(t, (ANY_CASE, f"(?:(?!'(?:{endings.replace('+', '|')})){ANY_CASE})"))


@fault(
    SPLIT, "'{value} is taken for a contraction", example="em", guess=guesses.endings, several=True
)
def contraction_invented(t: Tokenizer, endings: str) -> Tokenizer | None:
    """The list of contractions has '{value}, which the pattern lacks.

    The seven are 's 't 're 've 'm 'll 'd."""
    extra = f"'(?:{endings.replace('+', '|')})"
    return editing(
        t, (ANY_CASE, f"(?:{ANY_CASE}|{extra})"), (f"{LISTED}| ?", f"{LISTED}|{extra}| ?")
    )


@fault(SPLIT, "contractions match in any case")
def contractions_ignore_case(t: Tokenizer) -> Tokenizer | None:
    """'S and 'LL count as contractions, as they do in later patterns.

    This pattern's contractions are lower-case only."""
    return editing(t, (f"{LISTED}| ?", f"{ANY_CASE}| ?"))


@fault(SPLIT, "a run of digits stays whole", home="cl100k_base")
def regex_dialect(t: Tokenizer) -> Tokenizer | None:
    r"""\p{N}{1,3}+ is possessive in tiktoken, but Oniguruma reads it as a repeated group.

    Write \p{N}{1,3}."""
    return editing(t, (r"\p{N}{1,3}", r"\p{N}+"))


@fault(SPLIT, "digits are grouped from the right", home="cl100k_base")
def digits_from_the_right(t: Tokenizer) -> Tokenizer | None:
    """Digits are grouped in threes as thousands are.

    Take up to three digits at a time from the left."""
    whole_runs = regex_dialect(t)
    number = Pattern(r"\p{N}+", Dialect.RUST)

    def recut(piece: str) -> list[str]:
        if len(piece) < 4 or number.tile(piece) is None:
            return [piece]
        return [piece[max(stop - 3, 0) : stop] for stop in range(len(piece) % 3, len(piece) + 1, 3)]

    return whole_runs and on_pieces(whole_runs, recut)


@fault(SPLIT, "a combining mark ends a word", home="o200k_base")
def marks_end_word(t: Tokenizer) -> Tokenizer | None:
    r"""\p{M} is left out of the classes for words.

    Include marks wherever the pattern does."""
    return editing(t, (r"\p{M}", ""))


@fault(SPLIT, "a literal Split string is read as a regex", home="literal-split")
def literal_pattern_as_regex(t: Tokenizer) -> Tokenizer | None:
    """A Split whose pattern is a String is compiled as a regex.

    Escape it, or search for it as plain text."""

    def vary(stage: Split) -> Split | None:
        text = "".join(chr(int(n, 16)) for n in re.findall(r"\\x\{(\w+)\}", stage.pattern.source))
        if not text or Pattern.literal(text).source != stage.pattern.source:
            return None
        return changed(stage, pattern=Pattern(text, Dialect.ONIGURUMA))

    return in_splits(t, vary)
