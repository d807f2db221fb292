"""Answers that are wrong only when requests overlap, or only when inputs share a request.

Each failure is asked again alone. If some then come out otherwise, their units are run again with
one way of sharing at a time, and just as often with none, to see which of them it takes.
"""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from msgspec.structs import replace

from tokconform.core.model import Answer, Stage, Verdict
from tokconform.core.operations import Op
from tokconform.diagnose.apart import SetApart
from tokconform.diagnose.diagnosis import Attribution, Bug
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.state.history import alike
from tokconform.diagnose.tally import Place, Placed, placed_failures, tally_of
from tokconform.report.text import counted
from tokconform.run.result import RunResult
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.targets.base import Patience, Sharing

MOST_UNITS = 3  # that are run again
LEAST_INPUTS = 100  # in one such run; a short list of inputs is repeated
MOST_INPUTS = 5000  # in all, for each way of sending them
# Wrong answers under one way, with none in as many inputs sent alone. If the way made no
# difference, that would happen once in 2 ** 6 times.
CONVINCING = 6


class Conclusion(NamedTuple):
    key: str
    title: str
    advice: str


BATCHING = Conclusion(
    "batching",
    "answers are wrong only when inputs share a request",
    "Look for padding, or for state that one input of a batch leaves to the next.",
)
CONCURRENCY = Conclusion(
    "concurrency",
    "answers are wrong only under concurrency, when requests overlap",
    "Look for a buffer, a cache or a tokenizer setting that requests share without a lock.",
)
TOO_RARE = Conclusion(
    "intermittent",
    "answers are wrong now and then, and change when they are asked for again",
    "It came again too seldom to tell concurrency from state that earlier requests leave.",
)
TRIALS = {
    Sharing.BATCH: BATCHING,
    Sharing.OVERLAP: CONCURRENCY,
    Sharing.BATCH | Sharing.OVERLAP: CONCURRENCY,
}

Replay = tuple[Op, list[bytes], list[Answer]]  # inputs, each with the answer that it gets alone


def set_apart(result: RunResult, port: Port) -> SetApart:
    """If sharing changes any answer, the target is left without it for the rest of diagnosis."""
    session = port.session
    target, usual = session.target, session.target.sharing
    target.sharing = Sharing.NONE
    alone: dict[tuple[Op, bytes], Answer] = {}
    changed: list[Placed] = []
    wrong_alone: dict[Place, Failure] = {}
    for placed in placed_failures(result.records):
        failure = placed.failure
        if failure.verdict in (Verdict.WRONG, Verdict.ERROR):
            port.begin_step()
            (seen,) = port.ask_again(failure.op, [failure.case.data])
            alone[failure.op, failure.case.data] = seen.got
            if seen.verdict.judges and not alike(failure.got, seen.got):
                changed.append(placed)
                if seen.verdict in (Verdict.WRONG, Verdict.ERROR):
                    wrong_alone[placed.place] = replace(failure, verdict=seen.verdict, got=seen.got)
    if not changed:
        target.sharing = usual
        return SetApart()
    if not (found := _concluded(port, _replays(result, session, changed, alone), usual)):
        return SetApart()
    right_alone = [placed for placed in changed if alone[_asked(placed)] == placed.failure.expected]
    failure = tally_of(right_alone or changed).shortest
    detail = (
        f"{counted(len(right_alone), 'case')} of {len(changed):,} passed when asked again one at "
        f"a time. {found.advice}"
    )
    seen = Observation.of(failure)
    bug = Bug(key=found.key, stage=Stage.STATE, title=found.title, seen=seen, detail=detail)
    # What is wrong alone as well shows a second bug, which the race must not hide.
    raced = [p for p in changed if p.place not in wrong_alone or p.failure is failure]
    attribution = Attribution((), found.key, steady=False)
    return SetApart(
        bugs=[tally_of(raced).counted(bug)],
        attributions={placed.place: attribution for placed in raced},
        restated=wrong_alone,
    )


def _concluded(port: Port, replays: Sequence[Replay], usual: Sharing) -> Conclusion | None:
    """None if answers change even one at a time: then they depend on earlier requests."""
    session, sent, rng = port.session, 0, random.Random(0)
    wrong = {sharing: 0 for sharing in (Sharing.NONE, *TRIALS) if sharing in usual}
    for replay in cycle(replays):
        port.begin_step()
        if sent >= MOST_INPUTS or port.spent:
            break
        # In a fixed order, a fault of every so many requests could fall on one way each time.
        for sharing in rng.sample(list(wrong), len(wrong)):
            wrong[sharing] += _deviations(session, replay, sharing)
        if wrong[Sharing.NONE]:
            return None
        if convinced := [way for way in TRIALS if wrong.get(way, 0) >= CONVINCING]:
            return TRIALS[convinced[0]]
        sent += len(replay[1])
    return TOO_RARE


def _asked(placed: Placed) -> tuple[Op, bytes]:
    return placed.failure.op, placed.failure.case.data


def _replays(
    result: RunResult,
    session: Session,
    changed: Sequence[Placed],
    alone: dict[tuple[Op, bytes], Answer],
) -> list[Replay]:
    """The units in which most answers changed, in the order of the run, less what is unsure."""
    replays = []
    worst = Counter((placed.place[0], placed.failure.op) for placed in changed)
    for (number, op), _ in worst.most_common(MOST_UNITS):
        record = result.records[number]
        known = {
            f.place: (f.case.data, alone.get((op, f.case.data)))
            for f in record.failures
            if f.op is op
        }
        if record.unit:
            cases, rights = dict(session.cases_of(record.unit))[op]
            passed = set(range(len(cases))) - record.not_passed[op]
            known |= {place: (cases[place].data, rights[place]) for place in passed}
        pairs = [(data, got) for _, (data, got) in sorted(known.items()) if got and not got.gap]
        pairs *= -(-LEAST_INPUTS // len(pairs))
        replays.append((op, [data for data, _ in pairs], [got for _, got in pairs]))
    return replays


def _deviations(session: Session, replay: Replay, sharing: Sharing) -> int:
    (op, inputs, alone), target = replay, session.target
    target.sharing = sharing
    try:
        answers = target.ask(op, inputs, Patience(session.job.timeout))
    finally:
        target.sharing = Sharing.NONE
    return sum(not (got.gap or alike(own, got)) for own, got in zip(alone, answers, strict=True))
