"""Mistakes that only a port of Unigram, or of SentencePiece's character map, can make."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from tokconform.faults.edits import in_model, owner
from tokref import Tokenizer
from tokref.models.unigram import Unigram

Candidates = Callable[[str, int], Iterable[tuple[int, float]]]
# How the fix begins where the model's other library answers as the port does.
SENTENCEPIECE = "For a port of sentencepiece, pass --authority sentencepiece. Otherwise, "
TOKENIZERS = "For a port of tokenizers, check against tokenizer.json. Otherwise, "


def in_unigram(t: Tokenizer, **changes: Any) -> Tokenizer | None:
    """As `in_model`, but idle on a model of another family."""
    return in_model(t, **changes) if isinstance(t.model, Unigram) else None


def losing(t: Tokenizer, lost: Callable[[str], bool]) -> Tokenizer | None:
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
