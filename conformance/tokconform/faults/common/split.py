"""Mistakes in the rules that cut text into pieces."""

import re
from dataclasses import replace
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults import guesses, values
from tokconform.faults.edits import editing, in_splits, on_pieces, override
from tokconform.faults.fault import fault
from tokconform.faults.values import Several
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


@fault(SPLIT, "splits with {value}'s pattern",
    "Text is split with the pattern of {value}, which is not this vocabulary's.",
    "Use the vocabulary's own pattern{pattern}",
    example="cl100k_base", tries=OTHER_PATTERNS, read=values.one_of(families.FAMILIES))  # fmt: skip
def wrong_split_pattern(t: Tokenizer, name: str) -> Tokenizer | None:
    source = families.FAMILIES[name].pattern

    def vary(stage: Split) -> Split | None:
        if convert.family_of(stage.pattern) in (None, name):
            return None
        return replace(stage, pattern=replace(stage.pattern, source=source, dialect=Dialect.RUST))

    return in_splits(t, vary)


@fault(SPLIT, "text is not split",
    "Merges run over the whole text.",
    "Merge each piece alone, after a split by the vocabulary's pattern{pattern}")  # fmt: skip
def no_pre_split(t: Tokenizer) -> Tokenizer | None:
    return in_splits(t, lambda stage: override(stage, split=lambda _, text, first: [text]))


def _splitting_by(t: Tokenizer, source: str) -> Tokenizer | None:
    piece = re.compile(source, re.DOTALL)
    return in_splits(t, lambda stage: override(stage, split=lambda _, text, f: piece.findall(text)))


@fault(SPLIT, "splits only at space, comma and full stop",
    "Each comma and full stop is a piece, each space begins one, and nothing else ends a piece.",
    "Implement the vocabulary's pattern{pattern}",
)  # fmt: skip
def split_at_spaces_and_stops(t: Tokenizer) -> Tokenizer | None:
    return _splitting_by(t, "[,.]|.[^ ,.]*")


@fault(SPLIT, "splits only before space, comma and full stop",
    "A new piece begins at each space, comma and full stop, and nowhere else.",
    "Implement the vocabulary's pattern{pattern}",
)  # fmt: skip
def split_before_spaces_and_stops(t: Tokenizer) -> Tokenizer | None:
    return _splitting_by(t, ".[^ ,.]*")


@fault(SPLIT, "splits only at spaces",
    "A new piece begins at each space, and nowhere else.",
    "Implement the vocabulary's pattern{pattern}",
)  # fmt: skip
def split_at_spaces(t: Tokenizer) -> Tokenizer | None:
    return _splitting_by(t, ".[^ ]*")


@fault(SPLIT, "only the last step of the pre-tokenizer runs",
    "The steps of a Sequence before its last, such as Digits, are left out.",
    "Run every step, each on the pieces of the one before.", home="smollm2")  # fmt: skip
def split_sequence_flattened(t: Tokenizer) -> Tokenizer | None:
    splits = [stage for stage in t.splitters if isinstance(stage, Split)]
    kept = tuple(stage for stage in t.splitters if not any(stage is s for s in splits[:-1]))
    return replace(t, splitters=kept) if len(splits) > 1 else None


@fault(SPLIT, "text between matches is repeated",
    "The text before a match is taken from the start of the input, not from the last match.",
    "Keep the end of the previous match.", home="smollm2")  # fmt: skip
def split_gap_offset(t: Tokenizer) -> Tokenizer | None:
    def vary(stage: Split) -> Split | None:
        def split(_: Any, text: str, first: bool) -> list[str]:
            return [
                text[0 if not matches and stop < len(text) else start : stop]
                for start, stop, matches in stage.stretches(text[:2000])
            ] + [text[2000:]] * (len(text) > 2000)  # bounded, since the repeats grow as a square

        return None if convert.family_of(stage.pattern) else override(stage, split=split)

    return in_splits(t, vary)


@fault(SPLIT, "a run of white space keeps its last character",
    r"\s+(?!\S) is left out, because the regex engine has no lookahead.",
    r"Match \s+, and give its last character back if text follows and it is not the only one.",
)  # fmt: skip
def lookahead_dropped(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\s+(?!\S)|", ""))


@fault(SPLIT, "a run of white space keeps its last character unless that is a space",
    "The last character of a run is held back for the next word only if it is U+0020.",
    "Hold back the last white-space character of any kind.")  # fmt: skip
def lookahead_for_spaces_only(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\s+(?!\S)|", r"\s+(?= \S)|"))


@fault(SPLIT, "white space at the end of the text is cut in two",
    r"(?!\S) is read as (?=\s), which fails at the end of the text.",
    "Keep a run whole when nothing follows it.")  # fmt: skip
def lookahead_at_end(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\s+(?!\S)|", r"\s+(?=\s)|"))


@fault(SPLIT, "a run of white space is cut after its first line breaks, not its last",
    r"\s*[\r\n]+ stops at the first line breaks, so a line of spaces alone starts a new piece.",
    r"\s* is greedy: search from the end of the run for its last CR or LF.",
    home="cl100k_base")  # fmt: skip
def first_line_break_ends_run(t: Tokenizer) -> Tokenizer | None:
    varied = editing(t, (r"\s*[\r\n]+", r"[^\S\r\n]*[\r\n]+"))
    return varied and (editing(varied, (r"\s+(?![\s\S])|", "")) or varied)


@fault(SPLIT, "U+007F is in no class, and is lost",
    "A table for ASCII ends at U+007E, so even a negated class does not match the last character.",
    "ASCII has 128 characters. U+007F is a symbol to the pattern.",
    home="cl100k_base")  # fmt: skip
def delete_in_no_class(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\p{L}\p{N}]", r"\p{L}\p{N}\x{7F}]"))


@fault(SPLIT, "any white space may open a piece",
    r"The pattern's optional space is written \s?, so a tab or a line end joins what follows.",
    "Only U+0020 is taken there.")  # fmt: skip
def any_whitespace_as_prefix(t: Tokenizer) -> Tokenizer | None:
    return editing(t, ("| ?", r"|\s?"))


@fault(SPLIT, "a tab may open a piece",
    "A hand-coded splitter lets a tab, like a space, join what follows.",
    "Only U+0020 is taken there.")  # fmt: skip
def tab_as_prefix(t: Tokenizer) -> Tokenizer | None:
    return editing(t, ("| ?", r"|[ \t]?"))


@fault(SPLIT, "an apostrophe joins any letters after it",
    "An apostrophe that begins no contraction is still kept with the letters that follow.",
    "It is then a symbol like any other.", home="probe:boundaries")  # fmt: skip
def apostrophe_joins_letters(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (f"{LISTED}| ?", rf"{LISTED}|'\p{{L}}+| ?"))


@fault(SPLIT, "the contraction '{value} is missing",
    "The contraction '{value} is left out or mistyped.",
    "The seven are 's 't 're 've 'm 'll 'd.",
    example="ll", tries=CONTRACTIONS, several=True, read=Several.of(str))  # fmt: skip
def contraction_missing(t: Tokenizer, endings: Several[str]) -> Tokenizer | None:
    spellings = (old for end in endings for old in (f"'{end}|", f"|'{end}"))
    return editing(t, *((old, "") for old in spellings))


@fault(SPLIT, "a contraction is matched after a space",
    "A space before an apostrophe is cut off so that a contraction can match.",
    "Try the alternatives only where the last match ended: the space takes the apostrophe.",
)  # fmt: skip
def contraction_after_space(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (LISTED, LISTED + "| (?='(?:[stmd]|re|ve|ll))"))


@fault(SPLIT, "contractions match in lower case only",
    "The (?i:...) around the contractions is dropped, as the engine has no inline flags.",
    "Spell out both cases, and U+017F for s.", home="cl100k_base")  # fmt: skip
def contractions_case_sensitive(t: Tokenizer) -> Tokenizer | None:
    return editing(t, ("(?i:", "(?:"))


@fault(SPLIT, "the contraction '{value} is missing",
    "The contractions are spelled out in each case, and '{value} is left out or mistyped.",
    "List both casings of 's, 't, 'm and 'd, and all four of 're, 've and 'll.",
    home="cl100k_base", example="rE", tries=CASINGS, several=True,
    read=Several.of(str))  # fmt: skip
def contraction_casing_missing(t: Tokenizer, endings: Several[str]) -> Tokenizer | None:
    return editing(t, (ANY_CASE, f"(?:(?!'(?:{'|'.join(endings)})){ANY_CASE})"))


@fault(SPLIT, "'{value} is taken for a contraction",
    "The list of contractions has '{value}, which the pattern lacks.",
    "The seven are 's 't 're 've 'm 'll 'd.",
    example="em", guess=guesses.endings, several=True, read=Several.of(str))  # fmt: skip
def contraction_invented(t: Tokenizer, endings: Several[str]) -> Tokenizer | None:
    extra = f"'(?:{'|'.join(endings)})"
    return editing(
        t, (ANY_CASE, f"(?:{ANY_CASE}|{extra})"), (f"{LISTED}| ?", f"{LISTED}|{extra}| ?")
    )


@fault(SPLIT, "contractions match in any case",
    "'S and 'LL count as contractions, as they do in later patterns.",
    "This pattern's contractions are lower-case only.")  # fmt: skip
def contractions_ignore_case(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (f"{LISTED}| ?", f"{ANY_CASE}| ?"))


@fault(SPLIT, "a run of digits stays whole",
    r"\p{N}{1,3}+ is possessive in tiktoken, but Oniguruma reads it as a repeated group.",
    r"Write \p{N}{1,3}.", home="cl100k_base")  # fmt: skip
def regex_dialect(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\p{N}{1,3}", r"\p{N}+"))


@fault(SPLIT, "digits are grouped from the right",
    "Digits are grouped in threes as thousands are.",
    "Take up to three digits at a time from the left.", home="cl100k_base")  # fmt: skip
def digits_from_the_right(t: Tokenizer) -> Tokenizer | None:
    whole_runs = regex_dialect(t)
    number = Pattern(r"\p{N}+", Dialect.RUST)

    def recut(piece: str) -> list[str]:
        if len(piece) < 4 or number.tile(piece) is None:
            return [piece]
        return [piece[max(stop - 3, 0) : stop] for stop in range(len(piece) % 3, len(piece) + 1, 3)]

    return whole_runs and on_pieces(whole_runs, recut)


@fault(SPLIT, "a combining mark ends a word",
    r"\p{M} is left out of the classes for words.",
    "Include marks wherever the pattern does.", home="o200k_base")  # fmt: skip
def marks_end_word(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\p{M}", ""))


@fault(SPLIT, "a literal Split string is read as a regex",
    "A Split whose pattern is a String is compiled as a regex.",
    "Escape it, or search for it as plain text.", home="literal-split")  # fmt: skip
def literal_pattern_as_regex(t: Tokenizer) -> Tokenizer | None:
    def vary(stage: Split) -> Split | None:
        text = "".join(chr(int(n, 16)) for n in re.findall(r"\\x\{(\w+)\}", stage.pattern.source))
        if not text or Pattern.literal(text).source != stage.pattern.source:
            return None
        return replace(stage, pattern=Pattern(text, Dialect.ONIGURUMA))

    return in_splits(t, vary)
