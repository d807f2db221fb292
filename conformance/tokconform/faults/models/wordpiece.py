"""Mistakes in WordPiece's search for the tokens of a word."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate, groupby
from typing import Any

from tokconform.faults import values
from tokconform.faults.edits import in_model, override, owner
from tokconform.faults.fault import Clue, Parameter
from tokref import Tokenizer
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK


def in_wordpiece(t: Tokenizer, **changes: Any) -> Tokenizer | None:
    """As `in_model`, but it gives None for a model of another family."""
    return in_model(t, **changes) if isinstance(t.model, WordPiece) else None


def without_word_parts(t: Tokenizer, lost: Callable[[str], bool]) -> Tokenizer | None:
    """The lost tokens never match. The vocabulary is not copied, since there are many variants."""

    def stops(inherited: Callable[[str, int], Iterable[int]], word: str, start: int) -> Any:
        spell = owner(inherited).spell
        return (stop for stop in inherited(word, start) if not lost(spell(word, start, stop)))

    return in_wordpiece(t, stops=stops)


ORIGINAL_LIMIT = 200  # characters of a word
USUAL_LIMITS = (128, 256, 512)
UNITS: dict[str, Callable[[str], int]] = {
    "bytes": lambda word: len(word.encode()),
    "UTF-16-units": lambda word: len(word.encode("utf-16-le")) // 2,
}
Tokens = Callable[[str], list[str]]


def wordpiece_partial_unk(t: Tokenizer) -> Tokenizer | None:
    return in_wordpiece(t, give_up=lambda give_up, found, rest: [*found, *give_up(found, rest)])


def _going_on(t: Tokenizer, unknown_tokens: int) -> Tokenizer | None:
    """Where no token begins, give this many unknown ones and go on from the next character."""

    def tokens(inherited: Tokens, word: str) -> list[str]:
        model: WordPiece = owner(inherited)
        if model.too_long(word):
            return inherited(word)
        found, start = [], 0
        while start < len(word):
            stop = model.match(word, start)
            found += [model.spell(word, start, stop)] if stop else [model.unknown] * unknown_tokens
            start = stop or start + 1
        return found or [model.unknown]

    return in_wordpiece(t, tokens=tokens)


def wordpiece_unk_per_character(t: Tokenizer) -> Tokenizer | None:
    return _going_on(t, 1)


def wordpiece_skips_unknown(t: Tokenizer) -> Tokenizer | None:
    return _going_on(t, 0)


def unknown_words_fused(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, WordPiece):
        return None
    unknown = t.model.vocab.get(t.model.unknown)

    def merge(inherited: Callable[[Iterable[str]], list[int]], pieces: Iterable[str]) -> list[int]:
        runs = groupby(inherited(pieces))
        return [n for first, run in runs for n in ([first] if first == unknown else run)]

    return override(t, merge=merge)


def wordpiece_backtracks(t: Tokenizer) -> Tokenizer | None:
    def tokens(inherited: Tokens, word: str) -> list[str]:
        model: WordPiece = owner(inherited)
        greedy = inherited(word)
        if greedy != [model.unknown] or model.too_long(word):
            return greedy
        rests: dict[int, list[str]] = {len(word): []}  # how the word goes on from each place
        for start in reversed(range(len(word))):
            ends = (stop for stop in model.stops(word, start) if stop in rests)
            if stop := next((n for n in ends if model.spell(word, start, n) in model.vocab), None):
                rests[start] = [model.spell(word, start, stop), *rests[stop]]
        return rests.get(0, greedy)

    return in_wordpiece(t, tokens=tokens)


def wordpiece_stuck_in_trie(t: Tokenizer) -> Tokenizer | None:
    def match(inherited: Callable[[str, int], int | None], word: str, start: int) -> int | None:
        model: WordPiece = owner(inherited)
        stop = inherited(word, start)
        if stop is None or stop == len(word):
            return stop
        longer, tokens = model.spell(word, start, stop + 1), in_order()
        following = tokens[min(bisect_left(tokens, longer), len(tokens) - 1)]
        return None if following.startswith(longer) else stop

    in_order = cache(lambda: sorted(t.model.vocab))
    return in_wordpiece(t, match=match)


def word_mark_in_text(t: Tokenizer) -> Tokenizer | None:
    def spell(inherited: Callable[[str, int, int], str], word: str, start: int, stop: int) -> str:
        marked = start and word[start] == SPACE_MARK and stop > start + 1
        return word[start + 1 : stop] if marked else inherited(word, start, stop)

    return in_wordpiece(t, spell=spell)


def word_limit_missing(t: Tokenizer) -> Tokenizer | None:
    return in_wordpiece(t, too_long=lambda *_: False)


def word_limit_200(t: Tokenizer) -> Tokenizer | None:
    return word_limit(t, ORIGINAL_LIMIT)


def _word_limits(clue: Clue) -> list[int]:
    """A limit that is too low is just below the word's length. One that is too high is sought in
    steps that double."""
    if not isinstance(model := clue.varied.model, WordPiece):
        return []
    size = len(clue.varied.normalize(clue.text))
    higher = [*USUAL_LIMITS, *accumulate([size, *(2**power for power in range(8))])]
    sizes = [size - 1] if size <= model.max_chars else higher
    return [n for n in sizes if n > values.LONGEST_CHARACTER and n != ORIGINAL_LIMIT]


WORD_LIMIT = Parameter(values.size, guess=_word_limits)
WORD_UNIT = Parameter.among(UNITS)


def word_limit(t: Tokenizer, size: int) -> Tokenizer | None:
    return None if getattr(t.model, "max_chars", size) == size else in_wordpiece(t, max_chars=size)


def word_limit_unit(t: Tokenizer, unit: str) -> Tokenizer | None:
    return in_wordpiece(t, too_long=lambda inner, word: UNITS[unit](word) > owner(inner).max_chars)
