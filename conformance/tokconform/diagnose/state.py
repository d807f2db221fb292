"""Ports whose answers depend on earlier requests."""

from collections.abc import Sequence
from itertools import groupby

from tokconform.core.model import Answer, Status
from tokconform.core.operations import Op
from tokconform.diagnose.theory import Observation
from tokconform.run.result import UnitRecord
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.targets import Patience

Request = tuple[Op, bytes]

MOST_RESTARTS = 60
LONGEST_IN_HISTORY = 40_000  # bytes of a request


def alike(one: Answer, other: Answer) -> bool:
    """Error messages may differ from one process to the next."""
    return one == other if one.ok else one.status is other.status


def unsteady(session: Session, op: Op, failures: Sequence[Observation]) -> list[Observation]:
    """The failures that come out otherwise in another order. Restart the target first."""
    answered = [seen for seen in failures if seen.got.status in (Status.OK, Status.ERROR)]
    dying = [seen for seen in failures if seen.got.status is Status.CRASH][:3]
    asked = [*dying, *reversed(answered)]
    if not asked:
        return []
    again = session.target.ask(op, [seen.data for seen in asked], Patience(session.job.timeout, 30))
    return [
        seen
        for seen, answer in zip(asked, again, strict=True)
        if answer.status not in (Status.SKIPPED, Status.TIMEOUT) and not alike(seen.got, answer)
    ]


def replay(session: Session, requests: Sequence[Request]) -> list[Answer]:
    """A fresh process's answers, up to its death if it dies."""
    session.target.forget()
    patience = Patience(session.job.timeout, crashes=1, timeouts=1)
    answers: list[Answer] = []
    for op, group in groupby(requests, key=lambda request: request[0]):
        answers += session.target.ask(op, [data for _, data in group], patience)
    # A target may go on in a new process, whose answers say nothing of this one's state.
    deaths = (n for n, answer in enumerate(answers, 1) if answer.status is Status.CRASH)
    return [a for a in answers[: next(deaths, None)] if a.status is not Status.SKIPPED]


def requests_before(session: Session, record: UnitRecord, failure: Failure) -> list[Request]:
    """What the port's process had been asked, as far back as the run remembers."""
    requests: list[Request] = []
    for unit in (*record.earlier, *([record.unit] if record.unit else [])):
        for op, (cases, _) in session.cases_of(unit):
            last = unit is record.unit and op is failure.op
            sent = cases[: failure.place] if last else cases
            requests += [(op, case.data) for case in sent if len(case.data) < LONGEST_IN_HISTORY]
            if last:
                break
    return requests


def shortest_history(
    session: Session, history: list[Request], last: Request
) -> tuple[list[Request], Answer] | None:
    """The fewest earlier requests that change the answer, and that answer. None if none do."""
    if not session.target.forget() or not (alone := replay(session, [last])):
        return None
    best: tuple[list[Request], Answer] | None = None
    restarts = 0

    def changes(requests: list[Request]) -> bool:
        nonlocal best, restarts
        restarts += 1
        answers = replay(session, [*requests, last]) if restarts <= MOST_RESTARTS else []
        if 0 < len(answers) <= len(requests):  # it died on the way: perhaps that many is enough
            return changes(requests[: len(answers) - 1])
        if not answers or alike(alone[0], answers[-1]):
            return False
        best = requests, answers[-1]
        return True

    length = 1
    while not changes(history[-length:]) and length < len(history):
        length *= 8
    size = len(best[0]) // 2 if best else 0
    while best and size:
        # Where it stays long, only the number of requests matters, and one cut a size finds it.
        at, few = 0, len(best[0]) <= 4 * size + 4
        while at < (len(best[0]) if few else 1):
            shorter = best[0][:at] + best[0][at + size :]
            at += 0 if shorter and changes(shorter) else size
        size //= 2
    return best
