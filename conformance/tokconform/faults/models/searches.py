"""Other ways to cut a word into tokens than WordPiece's, and than Unigram's."""

from collections.abc import Callable
from functools import partial

from tokconform.core.model import Stage
from tokconform.faults.edits import owner
from tokconform.faults.models.unigram import in_unigram
from tokconform.faults.models.wordpiece import in_wordpiece
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece

Part = tuple[int, int]  # the start and the end of a token within its word
# Chooses among the parts of a word that are tokens, given the word's length. It gives None if the
# parts that it chooses do not reach across the word.
Search = Callable[[list[Part], int], list[Part] | None]
USUAL_PREFIX = "##"


def _from_start(longest: bool, parts: list[Part], size: int) -> list[Part] | None:
    # Of the parts that start at one place, the one that is entered last stays.
    stops = dict(sorted(parts, reverse=not longest))
    path, at = [], 0
    while at in stops:
        path.append((at, stops[at]))
        at = stops[at]
    return path if at == size else None


def _from_end(longest: bool, parts: list[Part], size: int) -> list[Part] | None:
    def mirrored(some: list[Part]) -> list[Part]:
        return [(size - stop, size - start) for start, stop in reversed(some)]

    path = _from_start(longest, mirrored(parts), size)
    return path and mirrored(path)


def _fewest(parts: list[Part], size: int) -> list[Part] | None:
    """Of equally short ways, the one with the longest first token is taken."""
    best: dict[int, tuple[int, int]] = {size: (0, size)}  # by place: tokens to the end, next place
    for start, stop in sorted(parts, reverse=True):
        if stop in best and (start not in best or best[stop][0] + 1 < best[start][0]):
            best[start] = best[stop][0] + 1, stop
    return _from_start(True, [(at, stop) for at, (count, stop) in best.items() if count], size)


def _whole(parts: list[Part], size: int) -> list[Part] | None:
    return [(0, size)] if (0, size) in parts else None


def _whole_or_characters(parts: list[Part], size: int) -> list[Part] | None:
    singles = [(start, stop) for start, stop in parts if stop == start + 1]
    return _whole(parts, size) or _from_start(True, singles, size)


SEARCHES: dict[str, tuple[str, Search]] = {
    "from-end": (
        "a word is cut from its end, taking the longest token each time",
        partial(_from_end, True),
    ),
    "shortest-first": ("the shortest token is taken at each place", partial(_from_start, False)),
    "shortest-from-end": (
        "a word is cut from its end, taking the shortest token each time",
        partial(_from_end, False),
    ),
    "whole-words": ("a word is unknown unless it is one token", _whole),
    "whole-or-characters": (
        "a word that is not one token is cut into single characters",
        _whole_or_characters,
    ),
    "fewest-tokens": ("a word is cut into as few tokens as possible", _fewest),
}


def _in_wordpiece(search: Search, t: Tokenizer) -> Tokenizer | None:
    def tokens(inherited: Callable[[str], list[str]], word: str) -> list[str]:
        model: WordPiece = owner(inherited)
        if model.too_long(word):
            return inherited(word)
        parts = [
            (start, stop)
            for start in range(len(word))
            for stop in model.stops(word, start)
            if model.spell(word, start, stop) in model.vocab
        ]
        path = search(parts, len(word))
        return [model.unknown] if path is None else [model.spell(word, *part) for part in path]

    return in_wordpiece(t, tokens=tokens)


def _with_prefix(prefix: str, t: Tokenizer) -> Tokenizer | None:
    return None if getattr(t.model, "prefix", prefix) == prefix else in_wordpiece(t, prefix=prefix)


def _the_prefix(t: Tokenizer) -> str:
    prefix = getattr(t.model, "prefix", "")
    return f"In this vocabulary, a token that continues a word has the prefix {prefix!r}."


wordpiece_search = space_of_variants(
    "wordpiece-search",
    Stage.MERGE,
    "WordPiece cuts a word by another rule",
    "From the start of the word, take the longest token at each place.",
    {
        name: Variant(phrase, partial(_in_wordpiece, search))
        for name, (phrase, search) in SEARCHES.items()
    }
    | {
        "usual-prefix": Variant(
            f"the later parts of a word are looked up with {USUAL_PREFIX}",
            partial(_with_prefix, USUAL_PREFIX),
            _the_prefix,
        ),
        "no-prefix": Variant(
            "the later parts of a word are looked up without a prefix",
            partial(_with_prefix, ""),
            _the_prefix,
        ),
    },
    home="bert",
    worth_trying=lambda clue: isinstance(clue.varied.model, WordPiece),
)


def _in_unigram(search: Search, t: Tokenizer) -> Tokenizer | None:
    def best_path(inherited: Callable[[str], list[str]], piece: str) -> list[str]:
        model: Unigram = owner(inherited)
        parts = [(at, stop) for at in range(len(piece)) for stop, _ in model.candidates(piece, at)]
        path = search(parts, len(piece)) or [(0, len(piece))]
        return [piece[start:stop] for start, stop in path]

    return in_unigram(t, best_path=best_path)


def _best_at_each_place(t: Tokenizer) -> Tokenizer | None:
    def candidates(inherited: Callable[..., list[tuple[int, float]]], *place: object) -> object:
        return [max(inherited(*place), key=lambda candidate: candidate[1])]

    only_best = in_unigram(t, candidates=candidates)
    return only_best and _in_unigram(partial(_from_start, True), only_best)


unigram_search = space_of_variants(
    "unigram-search",
    Stage.MERGE,
    "Unigram cuts a piece by another rule",
    "Of all the ways to cut a piece into tokens, take the one whose scores have the highest sum.",
    {
        name: Variant(phrase, partial(_in_unigram, search))
        for name, (phrase, search) in SEARCHES.items()
    }
    | {
        "best-at-each-place": Variant(
            "the token with the best score is taken at each place", _best_at_each_place
        )
    },
    home="t5",
    worth_trying=lambda clue: isinstance(clue.varied.model, Unigram),
)
