"""Reserved pieces, such as </s>, that a Unigram model takes for ordinary ones.

A value is SET:FUSING, as in `[1-2]:apart`. FUSING says what becomes of the unknown piece's own
spelling beside an unknown character.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated

from tokconform.core.model import Stage
from tokconform.faults.edits import in_model
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.token_sets import TokenSet, tokens_of
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer
from tokref.models.unigram import Unigram

# Given whether each of two unknown neighbours is the unknown piece's spelling, do they become one?
FUSING: dict[str, Callable[[bool, bool], bool]] = {
    "apart": lambda first, second: not (first or second),
    "takes-next": lambda first, second: not second,
    "fused": lambda first, second: True,
}


def matching(t: Tokenizer, holds: Callable[[int], bool], fusing: str) -> Tokenizer | None:
    """The added tokens with these IDs compete with the best possible score."""
    if not isinstance(model := t.model, Unigram):
        return None

    def fuse(inherited: Callable[[list[str]], list[str]], path: list[str]) -> list[str]:
        runs: list[list[str]] = []
        for part in path:
            spelled = (runs[-1][-1] if runs else "") == model.unknown, part == model.unknown
            if runs and FUSING[fusing](*spelled):
                runs[-1].append(part)
            else:
                runs.append([part])
        return [token for run in runs for token in inherited(run)]

    texts = (token.content for token in t.added if holds(token.id))
    new = tuple(text for text in texts if text in model.vocab and text not in model.scores)
    return in_model(replace(t, model=_with_pieces(model, new)), fuse=fuse) if new else None


@lru_cache(maxsize=8)
def _with_pieces(model: Unigram, pieces: tuple[str, ...]) -> Unigram:
    """The table is large, so the variants of a tokenizer share one copy."""
    return replace(model, scores={**model.scores, **dict.fromkeys(pieces, 0.0)})


def control_pieces_matched(t: Tokenizer) -> Tokenizer | None:
    unknown = t.model.vocab.get(getattr(t.model, "unknown", None) or "")
    return matching(t, lambda token_id: token_id != unknown, "fused")


def reserved_pieces_matched(t: Tokenizer) -> Tokenizer | None:
    """Tokens that other files add come after all the pieces, and a .model file lacks them."""
    return matching(t, lambda token_id: token_id < len(getattr(t.model, "scores", ())), "apart")


@dataclass(frozen=True)
class Matched(Value):
    pieces: TokenSet
    fusing: Annotated[str, one_of(FUSING)]


def _guess(clue: Clue) -> Iterator[Matched]:
    """The standard cases for such a failure are the spellings of all the added tokens."""
    t = clue.reference
    given = {
        token_id
        for case in clue.others
        if case.got.ok and case.got.ids != t.encode(case.text)
        for token_id in case.got.ids
        if t.spellings.get(token_id) == case.text
    }
    if given:
        yield from (Matched(TokenSet.listing(sorted(given)), fusing) for fusing in FUSING)


def _describe(t: Tokenizer, wrong: Matched) -> Words:
    phrase = f"ordinary text can match {tokens_of(t).say(wrong.pieces.terms)}"
    return Words.of(Stage.MERGE, phrase, "Match only normal and user-defined pieces.")


@space(
    Stage.MERGE,
    "reserved pieces are matched in text",
    f"Unigram takes some reserved pieces for ordinary ones: SET:{'|'.join(FUSING)}.",
    example="[special]:takes-next",
    read=Matched.read,
    guess=_guess,
    words=_describe,
    home="t5-model",
)
def pieces_matched(t: Tokenizer, wrong: Matched) -> Tokenizer | None:
    return matching(t, tokens_of(t).holds(wrong.pieces.terms), wrong.fusing)
