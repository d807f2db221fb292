"""One run: a target on a vocabulary, from its first request to its last verdict."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from tokconform.core.model import Gap, Verdict
from tokconform.run.result import RunResult
from tokconform.run.session import WHOLE, Session, Unit
from tokconform.run.unit import Fate, UnitResult, run_unit
from tokconform.run.workers import Workers

# A port that needs more restarts or hangs more often than this is given up on.
MOST_RESTARTS = 500
MOST_TIMEOUTS = 4
SPAN_SECONDS = 1.5  # of a slow port's work, after which its results are taken in
# How long the cases that were not run may be counted for. A user's corpus may be vast.
COUNTING_SECONDS = 20.0
COUNTING_SECONDS_AFTER_INTERRUPT = 2.0

NumberedUnit = tuple[int, Unit]  # with its place in the plan


class Task(NamedTuple):
    unit: Unit
    span: slice  # of the unit's cases; the last span has no end


def run_units(
    result: RunResult,
    workers: Workers,
    units: Iterable[NumberedUnit],
    reason_to_stop: Callable[[str, UnitResult], Gap | None],
    progress: Callable[[int, int | None, int], None],
    endless: bool = False,
) -> RunResult:
    """Add the units to the result, as judged or as gaps.

    `reason_to_stop` is shown each unit's key and result. `progress` is told how many units are
    done, of how many, and how many cases.
    """
    session, job = workers.session, workers.session.job
    total = len(units) if isinstance(units, list) else None
    waiting, begun = iter(units), deque[NumberedUnit]()
    so_far: UnitResult | None = None  # of the first unit in `begun`
    done = reached = 0  # units; cases of that unit
    stop: Gap | None = None

    def tasks() -> Iterator[Task]:
        for numbered in waiting:
            begun.append(numbered)
            yield from (Task(numbered[1], span) for span in _spans(session, numbered[1]))

    try:
        for (unit, span), more in workers.map(_run_task, tasks()):
            key = job.key_of(unit)
            more = so_far.joined(more) if so_far else more
            if span.stop is None:
                result = result.including(begun[0][0], unit, key, more, key in job.indivisible)
                begun.popleft()
                so_far, reached, done = None, 0, done + 1
            else:
                so_far, reached = more, span.stop
            verdicts = result.verdicts
            verdicts.update(
                f.verdict for f in (so_far.fates.elements() if so_far else ()) if f.verdict
            )
            progress(done, total, verdicts.total())
            if done == total:
                break
            if Gap.SERVER_GONE in result.gaps:
                stop = Gap.SERVER_GONE
            elif result.restarts >= MOST_RESTARTS or verdicts[Verdict.TIMEOUT] >= MOST_TIMEOUTS:
                stop = Gap.OUT_OF_RESTARTS
            elif not (so_far and (job.all_indivisible or key in job.indivisible)):
                late = job.deadline and time.time() > job.deadline
                stop = reason_to_stop(key, more) or (Gap.OUT_OF_TIME if late else None)
            if stop:
                break
    except KeyboardInterrupt:
        stop = Gap.INTERRUPTED
    if not stop:
        return result
    workers.stop()
    if so_far:
        number, unit = begun[0]
        unasked = set(range(reached, len(session.sizes_of(unit)[1])))
        so_far = replace(
            so_far, not_passed={op: s | unasked for op, s in so_far.not_passed.items()}
        )
        result = result.including(number, unit, job.key_of(unit), so_far)
    rest = () if endless else chain(begun, waiting)
    result = leave_out(result, session, rest, stop, reached)
    # Ctrl-C may have ended the reading of a file, whose other units are then unknown.
    return replace(result, uncounted=True) if stop is Gap.INTERRUPTED and not total else result


def leave_out(
    result: RunResult, session: Session, units: Iterable[NumberedUnit], why: Gap, reached: int = 0
) -> RunResult:
    """Count the units' cases as gaps. `reached` cases of the first unit have been run."""
    seconds = COUNTING_SECONDS_AFTER_INTERRUPT if why is Gap.INTERRUPTED else COUNTING_SECONDS
    end, fates, uncounted = time.monotonic() + seconds, Counter[Fate](), True
    with suppress(KeyboardInterrupt):
        for _, unit in units:
            if time.monotonic() > end:
                break
            ops, sizes = session.sizes_of(unit)
            fates += Counter({Fate(unit.corpus, op, gap=why): len(sizes) - reached for op in ops})
            reached = 0
        else:
            uncounted = False
    nothing_left = not (fates or uncounted) and why is Gap.OUT_OF_TIME
    stopped = None if nothing_left else why
    return replace(result, fates=result.fates + fates, stopped=stopped, uncounted=uncounted)


def expected_seconds(session: Session, units: Iterable[NumberedUnit]) -> float:
    """How long one process of the target needs for the units, at its pace."""
    sized = (session.sizes_of(unit) for _, unit in units)
    return sum(len(ops) * sum(map(session.job.pace.seconds, sizes)) for ops, sizes in sized)


def _spans(session: Session, unit: Unit) -> Iterator[slice]:
    """A slow port gets a unit in spans, so that progress shows and Ctrl-C loses little."""
    if not session.job.pace.slow:
        yield WHOLE
        return
    ops, sizes = session.sizes_of(unit)
    start, seconds = 0, 0.0
    for place, size in enumerate(sizes):
        if seconds > SPAN_SECONDS:
            yield slice(start, place)
            start, seconds = place, 0.0
        seconds += len(ops) * session.job.pace.seconds(size)
    yield slice(start, None)


def _run_task(session: Session, task: Task) -> UnitResult:
    return run_unit(session, task.unit, task.span)
