"""Ask the port new questions after a run, within a budget."""

import time
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import NamedTuple

from tokconform.core.model import Answer, Status, Verdict, verdict_of
from tokconform.core.operations import Op, spell_ids
from tokconform.diagnose.shrink import shrink
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.targets import Patience

# Effort is counted in bytes asked and not in seconds, so that findings do not depend on the load.
EFFORT_OF_A_STEP = 6_000_000
EFFORT_OF_A_REQUEST = 300
BISECTION_STEPS = 20  # Finding a limit in a long input takes about this many more requests.
RESTARTS_IN_A_STEP = 20
MOST_RESTARTS, MOST_TIMEOUTS = 120, 4  # in each phase of a diagnosis
SHORT_INPUT = 2000  # On fewer bytes than this, a hang shows soon enough to wait less for it.
LEAST_SECONDS = 10.0  # Otherwise diagnosis gets half as long as the run's time budget.


class Observation(NamedTuple):
    """One request, with its right answer and the port's."""

    op: Op
    data: bytes
    expected: Answer
    got: Answer

    @classmethod
    def of(cls, failure: Failure) -> "Observation":
        return cls(failure.op, failure.case.data, failure.expected, failure.got)

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.expected, self.got)

    @property
    def size(self) -> tuple[int, bytes]:
        """Sorting by this puts the shortest first, in the same order on every run."""
        return len(self.data), self.data


class Port:
    def __init__(
        self,
        session: Session,
        time_budget: float | None = None,
        on_progress: Callable[[str], None] = lambda doing: None,
    ) -> None:
        self.session, self.vocabulary = session, session.vocabulary
        self.closed = False  # After Ctrl-C, nothing more is asked.
        self._seconds = max(LEAST_SECONDS, time_budget / 2) if time_budget else float("inf")
        self._on_progress = on_progress
        self.work = 0  # bytes that have been asked or predicted
        self._answered: dict[tuple[Op, bytes], Observation] = {}
        self.begin_phase("", share=1)

    def begin_phase(self, doing: str, share: float) -> None:
        """Each phase gets its share of the time, so a long search leaves enough to certify."""
        self._doing, self._deadline = doing, time.monotonic() + share * self._seconds
        self._restarts, self._timeouts = MOST_RESTARTS, MOST_TIMEOUTS
        self.begin_step()

    @property
    def ops(self) -> tuple[Op, ...]:
        return self.session.offered[0]

    @property
    def is_available(self) -> bool:
        in_time = time.monotonic() < self._deadline
        return in_time and not self.closed and min(self._restarts, self._timeouts) > 0

    @property
    def spent(self) -> bool:
        """Whether the present step may ask no more."""
        return not self.is_available or min(self._effort, self._step_restarts) <= 0

    def begin_step(self, more_effort: int = 0) -> None:
        """Each step gets the same effort, so that a costly one does not starve the others."""
        self._effort, self._step_restarts = EFFORT_OF_A_STEP + more_effort, RESTARTS_IN_A_STEP
        if self._doing:
            self._on_progress(self._doing)

    def remember(self, observations: Iterable[Observation]) -> None:
        self._answered.update(
            ((seen.op, seen.data), seen) for seen in observations if not seen.got.gap
        )

    def asked_before(self, seen: Observation) -> list[tuple[Op, bytes]]:
        """The requests that diagnosis knew of or had made when it made this one, in order."""
        return [*takewhile(lambda request: request != seen[:2], self._answered)]

    def observe(self, op: Op, data: bytes) -> Observation:
        return self.observe_all(op, [data])[0]

    def observe_all(self, op: Op, inputs: Iterable[bytes]) -> list[Observation]:
        """No input is asked twice. One for which no effort is left has no verdict that judges."""
        inputs = list(inputs)
        if new := [data for data in dict.fromkeys(inputs) if (op, data) not in self._answered]:
            self.remember(self.ask_again(op, new))
        return [self._answered.get((op, data)) or _not_asked(op, data) for data in inputs]

    def ask_again(self, op: Op, inputs: list[bytes]) -> list[Observation]:
        """As `observe_all`, but the port is asked even if it has answered before."""
        session = self.session
        if self.spent:
            return [_not_asked(op, data) for data in inputs]
        expected = session.source.expect(op, inputs)
        places = [n for n, data in enumerate(inputs) if session.job.fits(op, data, expected[n])]
        seconds = session.job.timeout
        if all(len(data) < SHORT_INPUT for data in inputs):
            seconds = min(seconds, max(1.0, seconds / 5))
        patience = Patience(seconds, crashes=self._step_restarts, timeouts=1)
        asked = session.target.ask(op, [inputs[n] for n in places], patience)
        answers = dict(zip(places, asked, strict=True))
        observations = []
        for n, data in enumerate(inputs):
            right, got = expected[n], answers.get(n, Answer.skipped())
            if got.ok and got != right:
                right = session.source.confirm(op, data, right, got).expected
            self._spend(data, got.status)
            observations.append(Observation(op, data, right, got))
        return observations

    def shrunk(
        self, start: Observation, keeps: Callable[[Observation], bool], plainly: bool = False
    ) -> Observation:
        """The simplest input that is found for which `keeps` holds. It may be made plain too."""
        self.begin_step(BISECTION_STEPS * len(start.data))
        self.remember([start])
        plain_id = spell_ids(self.session.context.encode("a")[-1:]) if plainly else b""
        data = shrink(start.op, start.data, lambda d: keeps(self.observe(start.op, d)), plain_id)
        return self.observe(start.op, data)

    def _spend(self, data: bytes, status: Status) -> None:
        self._effort -= EFFORT_OF_A_REQUEST + len(data)
        self.work += EFFORT_OF_A_REQUEST + len(data)
        if status is Status.CRASH:
            self._restarts -= 1
            self._step_restarts -= 1
        elif status is Status.TIMEOUT:
            self._timeouts -= 1


def _not_asked(op: Op, data: bytes) -> Observation:
    return Observation(op, data, Answer(Status.UNDEFINED), Answer.skipped())
