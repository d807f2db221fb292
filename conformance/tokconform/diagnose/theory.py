"""A theory is a set of faults that together are to explain a port. It predicts its answers."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from tokconform.core.model import Answer, Status, Verdict, verdict_of
from tokconform.core.operations import Op
from tokconform.faults import Choice, switch_on
from tokconform.run.unit import Failure
from tokconform.targets.base import Functions
from tokconform.targets.faulty import faulty_target
from tokref import Tokenizer

Theory = tuple[Choice, ...]


class Observation(NamedTuple):
    data: bytes
    expected: Answer
    got: Answer

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.expected, self.got)


def observation(failure: Failure) -> Observation:
    return Observation(failure.case.data, failure.expected, failure.got)


def same(predicted: Answer, got: Answer) -> bool:
    """A fault that raises stands for a port that reports an error or dies."""
    if predicted.ok:
        return predicted == got
    return got.status in (Status.ERROR, Status.CRASH)


@lru_cache(maxsize=600)
def varied(reference: Tokenizer, theory: frozenset[Choice]) -> Tokenizer | None:
    reference.spellings  # noqa: B018 - built once here, and then shared by the variants
    return switch_on(reference, theory)


@lru_cache(maxsize=600)
def _imitation(reference: Tokenizer, theory: frozenset[Choice]) -> Functions | None:
    tokenizer = varied(reference, theory)
    return faulty_target(tokenizer) if tokenizer else None


def imitation_of(reference: Tokenizer | None, theory: Iterable[Choice]) -> Functions | None:
    """The reference as the theory says the port is. None if a fault does not apply."""
    return _imitation(reference, frozenset(theory)) if reference else None


def predict(reference: Tokenizer | None, theory: Theory, op: Op, seen: Observation) -> Answer:
    """What the port would answer if it had just these faults."""
    imitation = imitation_of(reference, theory) if theory and seen.expected.ok else None
    return imitation.answer(op, seen.data) if imitation else seen.expected


_SIZE = re.compile(r"(?<![\w-])[0-9]+")  # in the value of a limit


def size_of(limit: Choice) -> int:
    return int(_SIZE.findall(limit.value)[0])


def resized(limit: Choice, size: int) -> Choice:
    return limit._replace(value=_SIZE.sub(str(size), limit.value))


def without(theory: Theory, choice: Choice) -> Theory:
    return tuple(other for other in theory if other != choice)


def fewest(reference: Tokenizer | None, theory: Theory, op: Op, seen: Observation) -> Theory:
    """The faults of a theory that it needs to reproduce a failure. None if it does not."""
    if not same(predict(reference, theory, op, seen), seen.got):
        return ()
    for choice in reversed(theory):
        rest = without(theory, choice)
        if rest and same(predict(reference, rest, op, seen), seen.got):
            theory = rest
    return theory
