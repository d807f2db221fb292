"""Catalogued mistakes in cutting text into pieces, and in classing its characters."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from tokconform.faults.added.known import plain_added_tokens_ignored
from tokconform.faults.edits import (
    editing,
    in_model,
    in_splits,
    keeping_spellings,
    on_pieces,
    override,
    reclassing,
)
from tokconform.faults.fault import Clue, Parameter
from tokconform.faults.models.bpe import greedy_longest_match
from tokconform.faults.stage_edits import reclassing_in, replace_stage
from tokconform.faults.values import Several, one_of
from tokref import Tokenizer, bytelevel, unicode
from tokref.formats import convert
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Behavior, Split
from tokref.unicode import ASCII, CharSet

CONTRACTIONS = ("s", "t", "re", "ve", "m", "ll", "d")
LISTED = "|".join(f"'{ending}" for ending in CONTRACTIONS)
ANY_CASE = f"(?i:{LISTED})"
CASINGS = ("S", "T", "M", "D", "RE", "VE", "LL", "rE", "Re", "vE", "Ve", "lL", "Ll")
OTHER_PATTERNS = ("gpt2", "cl100k_base", "o200k_base", "qwen", "tekken")
OTHER_PATTERN = Parameter(one_of(families.FAMILIES), OTHER_PATTERNS)
CONTRACTION = Parameter(Several.of(str), CONTRACTIONS, several=True)
CASING = Parameter(Several.of(str), CASINGS, several=True)


def wrong_split_pattern(t: Tokenizer, name: str) -> Tokenizer | None:
    source = families.FAMILIES[name].pattern

    def vary(stage: Split) -> Split | None:
        if convert.family_of(stage.pattern) in (None, name):
            return None
        return replace(stage, pattern=replace(stage.pattern, source=source, dialect=Dialect.RUST))

    return in_splits(t, vary)


def no_pre_split(t: Tokenizer) -> Tokenizer | None:
    return in_splits(t, lambda stage: override(stage, split=lambda _, text, first: [text]))


def _splitting_by(t: Tokenizer, source: str) -> Tokenizer | None:
    piece = re.compile(source, re.DOTALL)
    return in_splits(t, lambda stage: override(stage, split=lambda _, text, f: piece.findall(text)))


def split_at_spaces_and_stops(t: Tokenizer) -> Tokenizer | None:
    return _splitting_by(t, "[,.]|.[^ ,.]*")


def split_before_spaces_and_stops(t: Tokenizer) -> Tokenizer | None:
    return _splitting_by(t, ".[^ ,.]*")


def split_at_spaces(t: Tokenizer) -> Tokenizer | None:
    return _splitting_by(t, ".[^ ]*")


def split_sequence_flattened(t: Tokenizer) -> Tokenizer | None:
    splits = [stage for stage in t.splitters if isinstance(stage, Split)]
    kept = tuple(stage for stage in t.splitters if not any(stage is s for s in splits[:-1]))
    return replace(t, splitters=kept) if len(splits) > 1 else None


def split_gap_offset(t: Tokenizer) -> Tokenizer | None:
    def vary(stage: Split) -> Split | None:
        def split(_: Any, text: str, first: bool) -> list[str]:
            return [
                text[0 if not matches and stop < len(text) else start : stop]
                for start, stop, matches in stage.stretches(text[:2000])
            ] + [text[2000:]] * (len(text) > 2000)  # bounded, since the repeats grow as a square

        return None if convert.family_of(stage.pattern) else override(stage, split=split)

    return in_splits(t, vary)


def lookahead_dropped(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\s+(?!\S)|", ""))


def lookahead_for_spaces_only(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\s+(?!\S)|", r"\s+(?= \S)|"))


def lookahead_at_end(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\s+(?!\S)|", r"\s+(?=\s)|"))


def first_line_break_ends_run(t: Tokenizer) -> Tokenizer | None:
    varied = editing(t, (r"\s*[\r\n]+", r"[^\S\r\n]*[\r\n]+"))
    return varied and (editing(varied, (r"\s+(?![\s\S])|", "")) or varied)


def delete_in_no_class(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\p{L}\p{N}]", r"\p{L}\p{N}\x{7F}]"))


def any_whitespace_as_prefix(t: Tokenizer) -> Tokenizer | None:
    return editing(t, ("| ?", r"|\s?"))


def tab_as_prefix(t: Tokenizer) -> Tokenizer | None:
    return editing(t, ("| ?", r"|[ \t]?"))


def apostrophe_joins_letters(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (f"{LISTED}| ?", rf"{LISTED}|'\p{{L}}+| ?"))


def contraction_missing(t: Tokenizer, endings: Several[str]) -> Tokenizer | None:
    spellings = (old for end in endings for old in (f"'{end}|", f"|'{end}"))
    return editing(t, *((old, "") for old in spellings))


def contraction_after_space(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (LISTED, LISTED + "| (?='(?:[stmd]|re|ve|ll))"))


def contractions_case_sensitive(t: Tokenizer) -> Tokenizer | None:
    return editing(t, ("(?i:", "(?:"))


def contraction_casing_missing(t: Tokenizer, endings: Several[str]) -> Tokenizer | None:
    return editing(t, (ANY_CASE, f"(?:(?!'(?:{'|'.join(endings)})){ANY_CASE})"))


def contraction_invented(t: Tokenizer, endings: Several[str]) -> Tokenizer | None:
    extra = f"'(?:{'|'.join(endings)})"
    return editing(
        t, (ANY_CASE, f"(?:{ANY_CASE}|{extra})"), (f"{LISTED}| ?", f"{LISTED}|{extra}| ?")
    )


def contractions_ignore_case(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (f"{LISTED}| ?", f"{ANY_CASE}| ?"))


def regex_dialect(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\p{N}{1,3}", r"\p{N}+"))


def digits_from_the_right(t: Tokenizer) -> Tokenizer | None:
    whole_runs = regex_dialect(t)
    number = Pattern(r"\p{N}+", Dialect.RUST)

    def recut(piece: str) -> list[str]:
        if len(piece) < 4 or number.tile(piece) is None:
            return [piece]
        return [piece[max(stop - 3, 0) : stop] for stop in range(len(piece) % 3, len(piece) + 1, 3)]

    return whole_runs and on_pieces(whole_runs, recut)


def marks_end_word(t: Tokenizer) -> Tokenizer | None:
    return editing(t, (r"\p{M}", ""))


def literal_pattern_as_regex(t: Tokenizer) -> Tokenizer | None:
    def vary(stage: Split) -> Split | None:
        text = "".join(chr(int(n, 16)) for n in re.findall(r"\\x\{(\w+)\}", stage.pattern.source))
        if not text or Pattern.literal(text).source != stage.pattern.source:
            return None
        return replace(stage, pattern=Pattern(text, Dialect.ONIGURUMA))

    return in_splits(t, vary)


SYMBOL, LETTER = "\xa9", "\u4e2d"  # a member of each class, with no other role


def category(name: str) -> CharSet:
    return unicode.category(name, unicode.VERSIONS[-1])


def _table_versions(clue: Clue) -> tuple[str, ...]:
    """BERT's tables are in several stages, so each of them is a bug of its own."""
    return () if isinstance(clue.varied.model, WordPiece) else unicode.VERSIONS


TABLE_VERSION = Parameter(unicode.check_version, unicode.VERSIONS, _table_versions)


def unicode_table_version(t: Tokenizer, version: str) -> Tokenizer | None:
    if isinstance(t.model, WordPiece):  # a port of BERT takes its normalizer's tables along
        return t.at_unicode(version)

    def vary(stage: Split) -> Split | None:
        if stage.pattern.unicode == version:
            return None
        return replace(stage, pattern=replace(stage.pattern, unicode=version))

    return in_splits(t, vary)


def ascii_only_letters(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, (category("L") | category("N") | category("M")) - ASCII, SYMBOL)


def ascii_only_digits(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, category("N") - ASCII, SYMBOL)


def decimal_digits_only(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, category("Nl") | category("No"), SYMBOL)


def digits_step_ascii(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, category("N") - ASCII, SYMBOL, step="Digits")


def marks_as_letters(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, category("M"), LETTER)


def underscore_as_letter(t: Tokenizer) -> Tokenizer | None:
    return reclassing(t, CharSet.of("_"), "x")


def early_ggml(t: Tokenizer) -> Tokenizer | None:
    plain = {bytelevel.spell(a.content.encode()): a.id for a in t.added if not a.special}
    table = keeping_spellings(in_model(t, vocab={**t.model.vocab, **plain}), t) if plain else t
    narrow = reclassing(greedy_longest_match(table) or table, ~ASCII, SYMBOL)
    return narrow and (plain_added_tokens_ignored(narrow) or narrow)


PUNCTUATION = "!"


def symbols_as_punctuation(t: Tokenizer) -> Tokenizer | None:
    return reclassing_in(t, "Punctuation", partial(unicode.category, "S"), PUNCTUATION)


def symbols_dropped(t: Tokenizer) -> Tokenizer | None:
    symbols = Split(Pattern(r"\p{S}", Dialect.RUST), Behavior.REMOVED)
    return replace_stage(t, "Punctuation", lambda stage: [symbols, stage])


def only_blanks_separate(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, Unigram):
        return None
    return reclassing_in(
        t, "WhitespaceSplit", lambda _: unicode.white_space() - CharSet.of(" "), "a"
    )
