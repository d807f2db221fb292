"""A theory is a set of edits that together are to make the reference answer as the port does."""

from collections.abc import Iterable
from functools import lru_cache

from tokconform.core.model import Answer, Status
from tokconform.faults import Choice, Fault, switch_on
from tokconform.targets.base import Functions
from tokconform.targets.faulty import faulty_target
from tokref import Tokenizer

Theory = tuple[Choice, ...]  # in the order in which the edits were found


def without(theory: Theory, *edits: Choice) -> Theory:
    return tuple(edit for edit in theory if edit not in edits)


def with_edit(theory: Theory, new: Choice) -> Theory:
    """For a fault that takes several values, the new one joins those that are there."""
    for old in theory:
        if new.fault.several and (joined := old.joined(new)):
            return (*without(theory, old), joined)
    return (*without(theory, new), new)


def likeliest_first(theory: Theory) -> list[Choice]:
    return sorted(theory, key=lambda edit: edit.cost)


def same(predicted: Answer, got: Answer) -> bool:
    """An edit that fails a request stands for a port that reports an error or dies."""
    if predicted.ok:
        return predicted == got
    return got.status in (Status.ERROR, Status.CRASH)


def edited(tokenizer: Tokenizer, edits: Iterable[Choice]) -> Tokenizer | None:
    """The tokenizer with these edits, or None if one of them has nothing to change in it."""
    return _edited(tokenizer, frozenset(edits))


def imitation_of(tokenizer: Tokenizer | None, edits: Iterable[Choice]) -> Functions | None:
    """As `edited`, in a form that answers requests."""
    varied = tokenizer and edited(tokenizer, edits)
    return _as_target(varied) if varied else None


@lru_cache(maxsize=1500)
def _edited(tokenizer: Tokenizer, edits: frozenset[Choice]) -> Tokenizer | None:
    return switch_on(tokenizer, edits, _applied) if edits else tokenizer


# Theories that begin with the same edits then share a model, and so the pieces that it remembers.
_applied = lru_cache(maxsize=1500)(Fault.__call__)
_as_target = lru_cache(maxsize=1500)(faulty_target)
