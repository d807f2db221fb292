"""Put a unit's inputs to a target, within the time and the restarts that it is allowed.

A request that gets no reply in time is sent again to a fresh process. One stall that does not come
again is put down to the machine, and a second is a `timeout`. On a long input it is `slow` instead,
and longer inputs of that kind are skipped. Long means over 1,100 bytes in the corpus `lengths`, and
over 32 KiB elsewhere.

Each group of cases allows 100 crashes or 2 timeouts, and each vocabulary 500 or 4. A reply out of
order counts as 25 crashes. Past those limits the remaining cases are skipped, and the check fails
whatever the baseline says.

With `--jobs N`, up to N + 1 copies of a port run at once. Ctrl-C and SIGTERM end them all. If
tokconform is killed outright, a small `/bin/sh` watchdog beside each copy ends it.
"""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from tokconform.cases.builtin import SMOKE, BuiltinUnit
from tokconform.core.model import Answer, Case, Gap, Level, Status
from tokconform.core.operations import Op
from tokconform.report.model import Timing
from tokconform.run.session import Session, Unit
from tokconform.targets import Patience

# Running out of time on more bytes than these is `slow`, not `timeout`. Every built-in case
# outside the ladders is shorter, so a hang on some character in it cannot pass for slowness.
LONG_INPUT = 32_768
LONG_RUNG = 1100
LADDER_BYTES_PER_TIMEOUT = 500_000  # for this much input, a ladder is allowed one more --timeout
# A port may have been only just in time when its baseline was written. So that a busier machine
# does not fail its gate, a second try then gets this many times a whole ladder's allowance.
GRACE = 4
LEAST_TIMED_SIZE = 61  # shorter inputs measure the pipe, not the port
MOST_CRASHES_IN_FAMILY = 2
SECONDS_BETWEEN_LOOKS = 0.1  # at the clock, under a time budget


class Asker:
    """It lives for one unit, and keeps what that unit has used up."""

    def __init__(self, session: Session, unit: Unit, continued: bool = False) -> None:
        """`continued` says that an earlier span of this unit has been begun."""
        self.session, job = session, session.job
        self.is_ladder = isinstance(unit, BuiltinUnit) and unit.ladder
        self.long = LONG_RUNG if self.is_ladder else LONG_INPUT
        self.timings: list[Timing] = []
        self.patience = Patience(job.timeout, timeouts=1 if unit == SMOKE else 2, confirm=True)
        self._crashes = self.patience.crashes
        self._timed = unit != SMOKE and job.deadline is not None
        if job.all_indivisible or job.key_of(unit) in job.indivisible:
            self._timed = self.is_ladder or (not continued and self._late())

    @property
    def restarts(self) -> int:
        return self._crashes - self.patience.crashes

    def ask(self, op: Op, cases: list[Case], likely: list[Answer]) -> list[Answer]:
        session, target = self.session, self.session.target
        # A request that is under way when the time runs out still gets its timeout.
        target.deadline = session.deadline + session.job.timeout if self._timed else float("inf")
        if op not in target.ops:  # a test vector's own, or lost in a restart
            return [Answer(Status.UNSUPPORTED)] * len(cases)
        if self.is_ladder:
            return list(self._climb(op, cases))
        return self._in_batches(op, [case.data for case in cases], likely)

    def _late(self) -> bool:
        return self._timed and time.time() > self.session.deadline

    def _in_batches(self, op: Op, inputs: list[bytes], likely: list[Answer]) -> list[Answer]:
        answers: list[Answer] = []
        patience = self.patience
        for long, group in groupby(inputs, key=lambda data: len(data) > LONG_INPUT):
            waiting = list(group)
            size = 1 if long or self.session.job.deadline else len(waiting)
            while waiting and not self._late():
                started = time.monotonic()
                spare = patience.timeouts
                rights = likely[len(answers) : len(answers) + size]
                answers += self.session.target.ask(op, waiting[:size], patience, rights)
                del waiting[:size]
                if long:  # a slow input uses up no restart
                    patience.timeouts = spare
                elif time.monotonic() - started < SECONDS_BETWEEN_LOOKS:
                    size *= 2
            if waiting:
                break
        return answers + [Answer.skipped(Gap.OUT_OF_TIME)] * (len(inputs) - len(answers))

    def _climb(self, op: Op, cases: list[Case]) -> Iterator[Answer]:
        """Ask ever longer inputs one by one, under an allowance of time that grows linearly."""
        target, job = self.session.target, self.session.job
        allowance = job.timeout / 3 if job.level is Level.QUICK else job.timeout
        grace = GRACE * allowance if job.never_stalled else 0
        stopped: Gap | None = None
        crashes: Counter[str] = Counter()
        for case in cases:
            family, _, size = case.name.partition("/")
            long = len(case.data) > LONG_RUNG
            if gap := stopped or (Gap.OUT_OF_TIME if self._late() else None):
                yield Answer.skipped(gap)
                continue
            if crashes[family] >= MOST_CRASHES_IN_FAMILY:
                yield Answer.skipped(Gap.AFTER_CRASH)
                continue
            share = job.timeout * len(case.data) / LADDER_BYTES_PER_TIMEOUT
            allowance += share
            seconds = max(job.timeout / 10, min(allowance, job.timeout + share))
            answer, took = self._timed_answer(op, case.data, seconds if long else job.timeout)
            if answer.status is Status.TIMEOUT:  # the machine may have been busy
                again = max(2 * seconds, grace) if long else job.timeout
                answer, took = self._timed_answer(op, case.data, again)
            allowance -= max(took - target.seconds_per_byte * len(case.data), 0)
            if answer.status is Status.TIMEOUT:
                stopped = Gap.AFTER_SLOW if long else Gap.OUT_OF_RESTARTS
            crashes[family] += answer.status is Status.CRASH
            timed = int(size) >= LEAST_TIMED_SIZE and op in (Op.DECODE, *target.ops[:1])
            if timed and (answer.ok or stopped):
                length, unit = op.takes.size(case.data), op.takes.unit
                self.timings.append(Timing(family, length, round(took, 6), not stopped, unit))
            yield answer

    def _timed_answer(self, op: Op, data: bytes, seconds: float) -> tuple[Answer, float]:
        target = self.session.target
        target.start()
        started = time.perf_counter()
        (answer,) = target.ask(op, [data], Patience(seconds))
        return answer, time.perf_counter() - started
