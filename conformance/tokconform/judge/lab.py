"""Experiments after a run: ask the target new questions, and ask the reference with faults on."""

import time
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from tokconform.faults import Choice, switch_on
from tokconform.judge.bench import Bench, verdict_of
from tokconform.model import Answer, Status, Verdict
from tokconform.operations import Op
from tokconform.targets import Patience
from tokconform.targets.base import Functions, as_target
from tokref import Tokenizer

Theory = tuple[Choice, ...]  # faults that together are to explain a port

# Effort is counted in bytes asked, not in seconds, so that findings do not depend on load.
EFFORT = 6_000_000
REQUEST_COST = 300
RESTART_COSTS = {Status.CRASH: 150_000, Status.TIMEOUT: 900_000}


class Observation(NamedTuple):
    data: bytes
    expected: Answer
    got: Answer

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.expected, self.got)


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
def _model(reference: Tokenizer, theory: frozenset[Choice]) -> Functions | None:
    tokenizer = varied(reference, theory)
    return as_target(tokenizer) if tokenizer else None


def model(reference: Tokenizer | None, theory: Iterable[Choice]) -> Functions | None:
    """The reference as the theory says the port is. None if a fault does not apply."""
    return _model(reference, frozenset(theory)) if reference else None


def predict(reference: Tokenizer | None, theory: Theory, op: Op, seen: Observation) -> Answer:
    """What the port would answer if it had just these faults."""
    imitation = model(reference, theory) if theory and seen.expected.ok else None
    return imitation.answer(op, seen.data) if imitation else seen.expected


def without(theory: Theory, choice: Choice) -> Theory:
    return tuple(other for other in theory if other != choice)


class Lab:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.vocabulary = bench, bench.vocabulary
        self.effort = EFFORT
        self.timeouts = 8
        self.deadline = float("inf")
        self.closed = False  # after Ctrl-C, nothing more is asked

    def start_clock(self) -> None:
        if budget := self.bench.options.time_budget:
            self.deadline = time.monotonic() + max(10.0, budget / 2)

    @property
    def spent(self) -> bool:
        return self.closed or self.effort <= 0 or time.monotonic() > self.deadline

    def renew(self) -> None:
        """Each lead gets the same effort, so that a costly one does not starve the others."""
        self.effort = EFFORT

    def observe(self, op: Op, data: bytes) -> Observation:
        return self.observe_all(op, [data])[0]

    def observe_all(
        self, op: Op, inputs: Sequence[bytes], expected: Sequence[Answer] | None = None
    ) -> list[Observation]:
        """Once the effort is spent, the answers are SKIPPED."""
        bench = self.bench
        if self.spent or self.timeouts <= 0:
            return [
                Observation(d, Answer(Status.UNDEFINED), Answer(Status.SKIPPED)) for d in inputs
            ]
        expected = bench.truth.expect(op, inputs) if expected is None else expected
        asked = [n for n, data in enumerate(inputs) if bench.fits(op, data, expected[n])]
        seconds = bench.options.timeout
        if all(len(data) < 2000 for data in inputs):  # a hang shows soon enough
            seconds = min(seconds, max(1.0, seconds / 5))
        patience = Patience(seconds, crashes=25, timeouts=1)
        answers = dict(
            zip(asked, bench.target.ask(op, [inputs[n] for n in asked], patience), strict=True)
        )
        observations = []
        for n, data in enumerate(inputs):
            right, got = expected[n], answers.get(n, Answer(Status.SKIPPED))
            if got.ok and got != right:
                right, _ = bench.truth.confirm(op, data, right, got)
            self.effort -= REQUEST_COST + len(data) + RESTART_COSTS.get(got.status, 0)
            self.timeouts -= got.status is Status.TIMEOUT
            observations.append(Observation(data, right, got))
        return observations

    def predict(self, theory: Iterable[Choice], op: Op, seen: Observation) -> Answer:
        return predict(self.vocabulary.reference, tuple(theory), op, seen)
