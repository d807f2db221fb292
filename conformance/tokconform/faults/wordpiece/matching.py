"""Mistakes in loading WordPiece's tokens, in matching them, and in joining them again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Clue, fault
from tokconform.faults.stage_edits import in_stage
from tokconform.faults.wordpiece import ORIGINAL, in_wordpiece
from tokref import Tokenizer
from tokref.decode import WordPrefix, clean_up
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK

MERGE, DECODE = Stage.MERGE, Stage.DECODE
DECODER = "decode-WordPrefix"
ORIGINAL_LIMIT = 200  # characters of a word
USUAL_LIMITS = (128, 256, 512)
ONE_UNKNOWN = "If any part of a word has no token, the whole word is one unknown token."
LIMIT = "A word of more than max_input_chars_per_word code points, once normalized, is unknown."
UNITS: dict[str, Callable[[str], int]] = {
    "bytes": lambda word: len(word.encode()),
    "UTF-16-units": lambda word: len(word.encode("utf-16-le")) // 2,
}
Tokens = Callable[[str], list[str]]


@fault(Stage.LOAD, "vocab.txt is cut at more than line feeds",
    "Lines end at U+0085 and U+2028 too, as with splitlines, so every later ID is too high.",
    "Cut the file at LF alone: tokens may hold other line separators.",
    home="bert/probe:dead-ends")  # fmt: skip
def vocab_cut_at_line_separators(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, WordPiece):
        return None
    tokens = sorted(t.model.vocab, key=t.model.vocab.__getitem__)
    lines = "".join(f"{token}\n" for token in tokens).splitlines()
    if len(lines) == len(tokens):
        return None
    return in_wordpiece(t, vocab={line: n for n, line in enumerate(lines)})


@fault(MERGE, "the known start of an unknown word is kept",
    "The tokens found so far stay, and the unknown token stands for the rest of the word.",
    ONE_UNKNOWN, home="bert")  # fmt: skip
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


@fault(MERGE, "each unknown character gets an unknown token",
    "Where no token matches, one character is given up, and matching goes on after it.",
    ONE_UNKNOWN, home="bert")  # fmt: skip
def wordpiece_unk_per_character(t: Tokenizer) -> Tokenizer | None:
    return _going_on(t, 1)


@fault(MERGE, "unknown characters inside a word are skipped",
    "Where no token matches, one character is dropped, and matching goes on after it.",
    ONE_UNKNOWN, home="bert")  # fmt: skip
def wordpiece_skips_unknown(t: Tokenizer) -> Tokenizer | None:
    return _going_on(t, 0)


@fault(MERGE, "unknown words in a row share one token",
    "Neighbouring unknown tokens are fused, as they are in Unigram.",
    "Give one unknown token for each unknown word.", home="bert")  # fmt: skip
def unknown_words_fused(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, WordPiece):
        return None
    unknown = t.model.vocab.get(t.model.unknown)

    def merge(inherited: Callable[[Iterable[str]], list[int]], pieces: Iterable[str]) -> list[int]:
        runs = groupby(inherited(pieces))
        return [n for first, run in runs for n in ([first] if first == unknown else run)]

    return override(t, merge=merge)


@fault(MERGE, "a shorter token is tried when the longest leads nowhere",
    "The search goes back, and so spells words that WordPiece gives up on.",
    "Take the longest token at each place, and never go back.",
    home="bert/probe:dead-ends")  # fmt: skip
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


@fault(MERGE, "▁ in the text begins a word",
    "Tokens that begin a word are marked with U+2581, as in GGUF, and the text's own are not told "
    "from the marks.",
    "Keep whether a token begins a word apart from its text.", home="bert")  # fmt: skip
def word_mark_in_text(t: Tokenizer) -> Tokenizer | None:
    def spell(inherited: Callable[[str, int, int], str], word: str, start: int, stop: int) -> str:
        marked = start and word[start] == SPACE_MARK and stop > start + 1
        return word[start + 1 : stop] if marked else inherited(word, start, stop)

    return in_wordpiece(t, spell=spell)


@fault(MERGE, "a word may be of any length",
    "A word is cut into tokens however long it is.",
    LIMIT, home="bert", shows_when_long=True)  # fmt: skip
def word_limit_missing(t: Tokenizer) -> Tokenizer | None:
    return in_wordpiece(t, too_long=lambda *_: False)


@fault(MERGE, "a word may have 200 characters, as in the original BERT",
    "Words of up to 200 characters are cut into tokens. The original BERT does that too, but this "
    "vocabulary sets another limit.",
    ORIGINAL + "read max_input_chars_per_word.",
    home="bert", shows_when_long=True, original=True)  # fmt: skip
def word_limit_200(t: Tokenizer) -> Tokenizer | None:
    return word_limit(t, f"{ORIGINAL_LIMIT}")


def _word_limits(clue: Clue) -> list[int]:
    """A limit that is too low is just below the word's length. One that is too high is sought in
    steps that double."""
    if not isinstance(model := clue.varied.model, WordPiece):
        return []
    size = len(clue.varied.normalize(clue.text))
    higher = [*USUAL_LIMITS, *accumulate([size, *(2**power for power in range(8))])]
    sizes = [size - 1] if size <= model.max_chars else higher
    return [n for n in sizes if n > values.LONGEST_CHARACTER and n != ORIGINAL_LIMIT]


@fault(MERGE, "a word may have {value} characters",
    "A word is unknown if it has more than {value} characters.",
    LIMIT, home="bert", example=99, read=values.size, guess=_word_limits,
    shows_when_long=True)  # fmt: skip
def word_limit(t: Tokenizer, size: int) -> Tokenizer | None:
    return None if getattr(t.model, "max_chars", size) == size else in_wordpiece(t, max_chars=size)


@fault(MERGE, "a word's length is counted in {value}",
    "The limit on a word's length counts {value}, so words outside ASCII reach it early.",
    LIMIT, home="bert", example="bytes", tries=tuple(UNITS), read=values.one_of(UNITS),
    shows_when_long=True)  # fmt: skip
def word_limit_unit(t: Tokenizer, unit: str) -> Tokenizer | None:
    return in_wordpiece(t, too_long=lambda inner, word: UNITS[unit](word) > owner(inner).max_chars)


@fault(DECODE, "tokens are decoded as GGUF spells them",
    "Each token that begins a word gets a space, even the first, a special token gets none, and a "
    "first token loses its ##.",
    "Put a space before every token but the first, unless it has ##; then remove the ## instead.",
    home="bert")  # fmt: skip
def decoded_with_word_marks(t: Tokenizer) -> Tokenizer | None:
    specials = {token.content for token in t.added if token.special}

    def run(inherited: Any, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        stage: WordPrefix = owner(inherited)
        for token in tokens:
            rest = token.removeprefix(stage.prefix or "")
            text = rest if token in specials or rest != token else f" {token}"
            yield clean_up(text) if stage.cleanup else text

    return in_stage(t, DECODER, run=run) if isinstance(t.model, WordPiece) else None


@fault(DECODE, "a first token loses its ##",
    "## is removed from every token, even where there is no word to join it to.",
    "Leave the first token as it is.", home="bert")  # fmt: skip
def first_prefix_dropped(t: Tokenizer) -> Tokenizer | None:
    def run(inherited: Any, tokens: Iterable[str], exact: bool) -> Any:
        listed = [*tokens]
        first = [token.removeprefix(owner(inherited).prefix or "") for token in listed[:1]]
        return inherited([*first, *listed[1:]], exact)

    return in_stage(t, DECODER, run=run)


@fault(DECODE, "spaces are tidied in the whole text, not token by token",
    "The clean-up sees across tokens, so it takes both spaces from a lone apostrophe and turns "
    '"do not" into "don\'t". In tokenizers it sees one token at a time.',
    "Tidy each token, with the space before it, by itself.", home="bert")  # fmt: skip
def cleanup_across_tokens(t: Tokenizer) -> Tokenizer | None:
    def run(inherited: Any, tokens: Iterable[str], exact: bool) -> list[str]:
        untidy = replace(owner(inherited), cleanup=False)
        return [clean_up("".join(WordPrefix.run(untidy, tokens, exact)))]

    tidies = any(isinstance(stage, WordPrefix) and stage.cleanup for stage in t.decoders)
    return in_stage(t, DECODER, run=run) if tidies else None
