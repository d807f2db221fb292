"""Mistakes in Unigram's search for the best tokens, and in its arithmetic."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from math import inf
from typing import Any
from weakref import WeakValueDictionary

from tokconform.faults.edits import in_model, on_ids, override, owner
from tokconform.faults.fault import Parameter
from tokref import Tokenizer
from tokref.formats.sentencepiece import REBASE_BEYOND
from tokref.models.unigram import Unigram, single

Candidates = Callable[[str, int], Iterable[tuple[int, float]]]


def in_unigram(t: Tokenizer, **changes: Any) -> Tokenizer | None:
    """As `in_model`, but it gives None for a model of another family."""
    return in_model(t, **changes) if isinstance(t.model, Unigram) else None


def without_pieces(t: Tokenizer, lost: Callable[[str], bool]) -> Tokenizer | None:
    """The lost tokens never match. The scores are not copied, since there are many variants."""

    def candidates(inherited: Candidates, piece: str, start: int) -> Iterator[tuple[int, float]]:
        for stop, score in inherited(piece, start):
            if not lost(piece[start:stop]):
                yield stop, score
            elif stop == start + 1:
                yield stop, owner(inherited).unknown_score()

    def encode(inherited: Callable[[str], list[int]], piece: str) -> list[int]:
        model: Unigram = owner(inherited)
        path = model.best_path(piece)
        # To this copy, a lost character on the path is unknown.
        used = replace(model, scores={p: 0.0 for p in path if p in model.scores and not lost(p)})
        return [token_id for token in used.fuse(path) for token_id in used.ids(token)]

    return in_unigram(t, candidates=candidates, encode=encode)


UNREACHABLE = -1e9  # so low a score that no best path has it


class _SingleScores(dict[str, float]):
    """The scores as a .model file holds them. tokenizer.json spells out the same 32-bit numbers."""

    source: Mapping[str, float]  # held so that no other object can take its id()


# The table is large, so the variants of a tokenizer share one.
_single_scores: WeakValueDictionary[int, _SingleScores] = WeakValueDictionary()


def _in_32_bits(scores: Mapping[str, float]) -> _SingleScores:
    if isinstance(scores, _SingleScores):
        return scores
    if (table := _single_scores.get(id(scores))) is None:
        table = _SingleScores(zip(scores, array("f", scores.values()), strict=True))
        table.source, _single_scores[id(scores)] = scores, table
    return table


def _summing(t: Tokenizer, **changes: Any) -> Tokenizer | None:
    """The model with its scores read exactly, which tokenizers does not do, and these changes."""
    if not isinstance(model := t.model, Unigram) or t.authority != "tokenizers":
        return None
    scores, lowest = _in_32_bits(model.scores), single(model.lowest_score)
    return in_model(t, scores=scores, lowest_score=lowest, **changes)


def scores_read_exactly(t: Tokenizer) -> Tokenizer | None:
    return _summing(t)


def sums_across_words(t: Tokenizer) -> Tokenizer | None:
    if not (isinstance(t.model, Unigram) and t.splitters):
        return None
    return override(t, merge=lambda merge, pieces: merge(["".join(pieces)]))


def sums_as_sentencepiece(t: Tokenizer) -> Tokenizer | None:
    varied = _summing(t, single_precision=True, rebase_beyond=REBASE_BEYOND)
    return varied and (sums_across_words(varied) or varied)


def sums_in_32_bits(t: Tokenizer) -> Tokenizer | None:
    return _summing(t, single_precision=True)


def sums_in_64_bits(t: Tokenizer) -> Tokenizer | None:
    if not getattr(t.model, "single_precision", False):
        return None
    return in_unigram(t, single_precision=False, rebase_beyond=None)


def sums_restart_at_unknown(t: Tokenizer) -> Tokenizer | None:
    def add(inherited: Callable[[float, float], float], total: float, score: float) -> float:
        return 0.0 if score == -inf else inherited(total, score)

    return in_unigram(t, add=add, unknown_score=lambda _: -inf)


def unigram_backwards(t: Tokenizer) -> Tokenizer | None:
    def best_path(inherited: Callable[[str], list[str]], piece: str) -> Iterator[str]:
        model: Unigram = owner(inherited)
        # For each place, the sum of the best way from there on, and where its first token stops.
        best = {len(piece): (0.0, len(piece))}
        for start in reversed(range(len(piece))):
            found = [*model.candidates(piece, start)]
            tokens = [(stop, score) for stop, score in found if piece[start:stop] in model.scores]
            best[start] = max((model.add(best[at][0], score), at) for at, score in tokens or found)
        start = 0
        while start < len(piece):
            yield piece[start : (start := best[start][1])]

    return in_unigram(t, best_path=lambda inherited, piece: [*best_path(inherited, piece)])


def unigram_ties_to_last(t: Tokenizer) -> Tokenizer | None:
    return in_unigram(t, beats=lambda _, total, best_so_far: total >= best_so_far)


def unigram_greedy(t: Tokenizer) -> Tokenizer | None:
    def best_path(inherited: Callable[[str], list[str]], piece: str) -> Iterator[str]:
        start = 0
        while start < len(piece):
            stop, _ = max(owner(inherited).candidates(piece, start))
            yield piece[start:stop]
            start = stop

    return in_unigram(t, best_path=lambda inherited, piece: [*best_path(inherited, piece)])


def unknown_not_fused(t: Tokenizer) -> Tokenizer | None:
    return in_unigram(t, fuse_unknown=False)


def unknown_ids_fused(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, Unigram) or t.model.unknown is None:
        return None
    unknown = t.model.vocab[t.model.unknown]

    def fused(ids: list[int]) -> list[int]:
        return [n for at, n in enumerate(ids) if not (at and n == unknown == ids[at - 1])]

    return on_ids(t, fused)


def unknown_by_utf16_unit(t: Tokenizer) -> Tokenizer | None:
    def ids(inherited: Callable[[str], list[int]], token: str) -> list[int]:
        is_known = token in owner(inherited).scores
        return inherited(token) * (1 if is_known else 1 + sum(c > "\uffff" for c in token))

    return None if getattr(t.model, "byte_fallback", False) else in_unigram(t, ids=ids)


def unknown_for_each_byte(t: Tokenizer, steps: str) -> Tokenizer | None:
    """A search by UTF-16 units sees two halves of a character, which have three bytes each."""

    def ids(inherited: Callable[[str], list[int]], token: str) -> list[int]:
        halves = 2 * sum(char > "\uffff" for char in token) * (steps == "UTF-16")
        size = len(token.encode(errors="surrogateescape")) + halves
        return inherited(token) * (1 if token in owner(inherited).scores else size)

    if getattr(t.model, "byte_fallback", False):
        return None
    return in_unigram(t, ids=ids, fuse_unknown=False)


SEARCH_STEPS = Parameter.among(("UTF-8", "UTF-16"))


def unknown_spoils_word(t: Tokenizer) -> Tokenizer | None:
    def tokens(inherited: Callable[[str], list[str]], piece: str) -> list[str]:
        found = inherited(piece)
        return found if all(map(owner(inherited).scores.__contains__, found)) else [piece]

    return in_unigram(t, tokens=tokens) if t.splitters else None


def unknown_as_last_resort(t: Tokenizer) -> Tokenizer | None:
    def candidates(inherited: Candidates, piece: str, start: int) -> list[tuple[int, float]]:
        found = [*inherited(piece, start)]
        if len(found) > 1 and piece[start] not in owner(inherited).scores:
            found[-1] = start + 1, UNREACHABLE
        return found

    return in_unigram(t, candidates=candidates)
