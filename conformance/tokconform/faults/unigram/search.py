"""Mistakes in Unigram's search for the best tokens, and in its arithmetic."""

from array import array
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from weakref import WeakValueDictionary

from tokconform.core.model import Stage
from tokconform.faults.edits import in_model, override, owner
from tokconform.faults.fault import fault
from tokconform.faults.unigram import SENTENCEPIECE, Candidates, in_unigram
from tokref import Tokenizer
from tokref.formats.sentencepiece import REBASE_BEYOND
from tokref.models.unigram import Unigram, single

MERGE = Stage.MERGE
ONE_UNKNOWN = "A run of unknown characters is one unknown token."
UNREACHABLE = -1e9  # a score that no way can make up for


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
    """A port of tokenizers, with exact scores and these other settings."""
    if not isinstance(model := t.model, Unigram) or t.authority != "tokenizers":
        return None
    scores, lowest = _in_32_bits(model.scores), single(model.lowest_score)
    return in_model(t, scores=scores, lowest_score=lowest, **changes)


@fault(MERGE, "ties stay ties, where tokenizers breaks them by its rounding",
    "Scores are read exactly, so the same tokens in another order have the same sum. tokenizers "
    "reads a quarter of them wrongly in the last bit, and that decides such ties.",
    "Both answers are equally likely, so you may accept this in a baseline. To match tokenizers, "
    "read a score's digits as an integer, and divide that by its power of ten as doubles.",
    home="t5")  # fmt: skip
def scores_read_exactly(t: Tokenizer) -> Tokenizer | None:
    return _summing(t)


@fault(MERGE, "scores are summed as sentencepiece sums them",
    "Sums have 32 bits and run over the whole text, which decides near ties. sentencepiece does "
    "that too, but tokenizers sums each word in 64 bits.",
    SENTENCEPIECE + "sum in doubles, from 0 at each word.",
    home="t5", shows_when_long=True)  # fmt: skip
def sums_as_sentencepiece(t: Tokenizer) -> Tokenizer | None:
    varied = _summing(t, single_precision=True, rebase_beyond=REBASE_BEYOND)
    return varied and override(varied, merge=lambda merge, pieces: merge(["".join(pieces)]))


@fault(MERGE, "scores are summed in 32 bits",
    "Each word's sums are rounded to floats, which decides near ties.",
    "Sum in doubles.", home="t5")  # fmt: skip
def sums_in_32_bits(t: Tokenizer) -> Tokenizer | None:
    return _summing(t, single_precision=True)


@fault(MERGE, "scores are summed in 64 bits",
    "Sums are not rounded as sentencepiece rounds them, which decides near ties.",
    "Both answers are as good, so you may accept this in a baseline. To match sentencepiece, round "
    "every sum to 32 bits.", home="t5-model", shows_when_long=True)  # fmt: skip
def sums_in_64_bits(t: Tokenizer) -> Tokenizer | None:
    if not getattr(t.model, "single_precision", False):
        return None
    return in_unigram(t, single_precision=False, rebase_beyond=None)


@fault(MERGE, "ties go to the shortest last token",
    "Of two ways with equal sums, the one that is found later wins.",
    "Replace the best way only by a strictly better one: compare with >, not >=.",
    home="t5")  # fmt: skip
def unigram_ties_to_last(t: Tokenizer) -> Tokenizer | None:
    return in_unigram(t, beats=lambda _, total, best_so_far: total >= best_so_far)


@fault(MERGE, "the longest token is taken, and scores are never used",
    "At each place the longest token in the vocabulary is taken.",
    "Find the tokens whose scores have the highest sum, by Viterbi's search.",
    home="t5")  # fmt: skip
def unigram_greedy(t: Tokenizer) -> Tokenizer | None:
    def best_path(inherited: Callable[[str], list[str]], piece: str) -> Iterator[str]:
        start = 0
        while start < len(piece):
            stop, _ = max(owner(inherited).candidates(piece, start))
            yield piece[start:stop]
            start = stop

    return in_unigram(t, best_path=lambda inherited, piece: [*best_path(inherited, piece)])


@fault(MERGE, "each unknown character gets an unknown token",
    "Neighbouring unknown characters are not fused.",
    ONE_UNKNOWN, home="t5")  # fmt: skip
def unknown_not_fused(t: Tokenizer) -> Tokenizer | None:
    return in_unigram(t, fuse_unknown=False)


@fault(MERGE, "an unknown character makes its whole word unknown",
    "A word that the tokens cannot spell is given up, as it is in WordPiece.",
    "Only the characters that have no token are unknown. " + ONE_UNKNOWN, home="t5")  # fmt: skip
def unknown_spoils_word(t: Tokenizer) -> Tokenizer | None:
    def tokens(inherited: Callable[[str], list[str]], piece: str) -> list[str]:
        found = inherited(piece)
        return found if all(map(owner(inherited).scores.__contains__, found)) else [piece]

    return in_unigram(t, tokens=tokens) if t.splitters else None


@fault(MERGE, "an unknown character scores as much as the worst token",
    "The penalty for an unknown character is left out.",
    "It scores 10 less than the lowest score in the vocabulary.",
    home="t5/probe:ties")  # fmt: skip
def unknown_penalty_missing(t: Tokenizer) -> Tokenizer | None:
    return in_unigram(t, unknown_penalty=0.0)


@fault(MERGE, "a character is never unknown where a longer token begins",
    "The unknown token is tried only where no token at all matches.",
    "Try it wherever no token is exactly the next character.", home="t5/probe:ties")  # fmt: skip
def unknown_as_last_resort(t: Tokenizer) -> Tokenizer | None:
    def candidates(inherited: Candidates, piece: str, start: int) -> list[tuple[int, float]]:
        found = [*inherited(piece, start)]
        if len(found) > 1 and piece[start] not in owner(inherited).scores:
            found[-1] = start + 1, UNREACHABLE
        return found

    return in_unigram(t, candidates=candidates)


@fault(MERGE, "control pieces are matched in text",
    "A piece such as </s> takes part in the search, so its spelling gives its ID.",
    "Match only normal and user-defined pieces.", home="t5-model")  # fmt: skip
def control_pieces_matched(t: Tokenizer) -> Tokenizer | None:
    if not isinstance(t.model, Unigram):
        return None
    controls = {token.content for token in t.added} - t.model.scores.keys() - {t.model.unknown}
    controls &= t.model.vocab.keys()
    if not controls:
        return None
    return in_model(t, scores={**t.model.scores, **dict.fromkeys(controls, 0.0)})
