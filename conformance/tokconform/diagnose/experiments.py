"""Ask the target new questions after a run, within a budget."""

import time
from collections.abc import Iterable, Sequence

from tokconform.core.model import Answer, Status
from tokconform.core.operations import Op
from tokconform.diagnose.theory import Observation, predict
from tokconform.diagnose.work import Work
from tokconform.faults import Choice
from tokconform.run.session import Session
from tokconform.targets import Patience

# Effort is counted in bytes asked, not in seconds, so that findings do not depend on load.
EFFORT = 6_000_000
REQUEST_COST = 300
RESTART_COSTS = {Status.CRASH: 150_000, Status.TIMEOUT: 900_000}
MOST_TIMEOUTS = 8
SHORT_INPUT = 2000  # bytes, on which a hang shows soon enough to wait less
LEAST_SECONDS = 10.0  # for diagnosis, which otherwise gets half as long as the time budget


class Experiments:
    def __init__(self, session: Session, time_budget: float | None = None) -> None:
        self.session, self.vocabulary = session, session.vocabulary
        self.effort = EFFORT
        self.work = Work()
        self.timeouts = MOST_TIMEOUTS
        seconds = max(LEAST_SECONDS, time_budget / 2) if time_budget else float("inf")
        self.deadline = time.monotonic() + seconds
        self.closed = False  # after Ctrl-C, nothing more is asked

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
        session = self.session
        if self.spent or self.timeouts <= 0:
            return [Observation(d, Answer(Status.UNDEFINED), Answer.skipped()) for d in inputs]
        expected = session.source.expect(op, inputs) if expected is None else expected
        asked = [n for n, data in enumerate(inputs) if session.job.fits(op, data, expected[n])]
        seconds = session.job.timeout
        if all(len(data) < SHORT_INPUT for data in inputs):
            seconds = min(seconds, max(1.0, seconds / 5))
        patience = Patience(seconds, crashes=25, timeouts=1)
        answers = dict(
            zip(asked, session.target.ask(op, [inputs[n] for n in asked], patience), strict=True)
        )
        observations = []
        for n, data in enumerate(inputs):
            right, got = expected[n], answers.get(n, Answer.skipped())
            if got.ok and got != right:
                right, _ = session.source.confirm(op, data, right, got)
            self.effort -= REQUEST_COST + len(data) + RESTART_COSTS.get(got.status, 0)
            self.timeouts -= got.status is Status.TIMEOUT
            observations.append(Observation(data, right, got))
        return observations

    def predict(self, theory: Iterable[Choice], op: Op, seen: Observation) -> Answer:
        return predict(self.vocabulary.reference, tuple(theory), op, seen)
