"""Why two ports differ. Each is diagnosed against the authority, on the cases where they do.

What only one of them does wrong explains a difference. A bug that they share explains none.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

import msgspec

from tokconform.core.model import Answer, Stage, Verdict, verdict_of
from tokconform.core.operations import Op
from tokconform.diagnose.apart import SetApart
from tokconform.diagnose.diagnosis import Attribution, Bug, Diagnosis
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.tally import Place, Placed, placed_failures, tally_of
from tokconform.expected.source import Source
from tokconform.report.model import Side
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.system.spool import Spool

Diagnose = Callable[[RunResult, Session], Diagnosis]  # one port, against the authority

NAMES = {Side.PORT: "the port", Side.OTHER: "the other port", Side.NEITHER: "neither port"}
NO_RIGHT_ANSWER = "the ports differ where there is no right answer"


class Departures(NamedTuple):
    """Where one of the two ports departs from the authority."""

    attributions: dict[Place, Attribution]
    bugs: dict[str, Bug]  # by key
    interrupted: bool


def set_apart(result: RunResult, compared: Port, diagnose: Diagnose) -> SetApart:
    """Every failure of a run against another port."""
    job = compared.session.job
    assert job.against
    with ExitStack() as stack:
        departures = {}
        for side, target in ((Side.PORT, job.target), (Side.OTHER, job.against)):
            session = stack.enter_context(
                closing(Session(replace(job, target=target, against=None)))
            )
            departures[side] = _departures(result, session, side, diagnose)
            compared.closed |= departures[side].interrupted
        groups: dict[tuple[Side, str], list[Placed]] = defaultdict(list)
        attributions = {}
        for placed in placed_failures(result.records):
            port, other = (one.attributions.get(placed.place) for one in departures.values())
            side, own = _explaining(port, other)
            groups[side, own.finding].append(placed)
            attributions[placed.place] = own._replace(finding=f"{side}/{own.finding}", also=())
        bugs = []
        for (side, key), members in groups.items():
            basis, tally = (
                departures[side].bugs.get(key) if side in departures else None,
                tally_of(members),
            )
            bug = _bug(compared, session.source, side, basis, Observation.of(tally.shortest))
            bugs.append(tally.counted(replace(bug, key=f"{side}/{key}")))
    return SetApart(bugs=bugs, attributions=attributions, interrupted=compared.closed)


def _departures(result: RunResult, session: Session, side: Side, diagnose: Diagnose) -> Departures:
    places: list[Place] = []
    with closing(Spool[UnitRecord]()) as records:
        for number, record in enumerate(result.records):
            judged = (_judged(session.source, failure, side) for failure in record.failures)
            wrong = {(number, at): f for at, f in enumerate(judged) if f.verdict.fails}
            places += wrong
            # Where the ports agree they may both be wrong, so those cases are no evidence.
            records.append(record._replace(failures=list(wrong.values()), unit=None))
        if not places:
            return Departures({}, {}, False)
        diagnosis = diagnose(replace(result, records=records, unanswered=(), timings=()), session)
    with closing(diagnosis.attributions):
        attributions = [one for some in diagnosis.attributions for one in some]
    bugs = {bug.key: bug for bug in diagnosis.bugs}
    return Departures(dict(zip(places, attributions, strict=True)), bugs, diagnosis.interrupted)


def _judged(authority: Source, failure: Failure, side: Side) -> Failure:
    got = failure.got if side is Side.PORT else failure.expected
    right = _right(authority, failure.op, failure.case.data, got)
    return msgspec.structs.replace(failure, expected=right, got=got, verdict=verdict_of(right, got))


def _right(authority: Source, op: Op, data: bytes, got: Answer) -> Answer:
    (right,) = authority.expect(op, [data])
    return right if got == right else authority.confirm(op, data, right, got).expected


def _explaining(port: Attribution | None, other: Attribution | None) -> tuple[Side, Attribution]:
    """The port whose departure from the authority makes a difference, and what makes it."""
    if not port:
        return (Side.OTHER, other) if other else (Side.NEITHER, Attribution((), "undefined", True))
    if not other:
        return Side.PORT, port
    if not (port.causes and other.causes):
        return (Side.OTHER, other) if port.causes else (Side.PORT, port)
    # A cause that both ports have makes no difference between them.
    for side, own, shared in ((Side.PORT, port, other), (Side.OTHER, other, port)):
        if causes := tuple(cause for cause in own.causes if cause not in shared.causes):
            keys = (k for k in (own.finding, *own.also) if k not in (shared.finding, *shared.also))
            return side, Attribution(causes, next(keys, own.finding), port.steady and other.steady)
    return Side.PORT, port


def _bug(
    compared: Port, authority: Source, side: Side, basis: Bug | None, start: Observation
) -> Bug:
    """`basis` is what the diagnosis of that one port found."""
    # Its short input is shown, unless that shows a bug which both ports have.
    compared.begin_step()
    if not (basis and (seen := compared.observe(*basis.seen[:2])).verdict.fails):
        siding = _siding(authority, start)
        seen = compared.shrunk(
            start,
            lambda other: other.verdict is start.verdict and _siding(authority, other) is siding,
        )
    sides_with = _siding(authority, seen)
    taken = f"sides with {NAMES[sides_with]}" if sides_with else "has no answer here"
    bug = Bug(key="", stage=Stage.UNKNOWN, title=NO_RIGHT_ANSWER, seen=seen)
    if basis:
        bug = replace(basis, title=f"in {NAMES[side]}, {basis.title}", seen=seen, other_inputs=())
    detail = f"{authority.name} {taken}. {bug.detail}".strip()
    return replace(bug, detail=detail, authority_sides_with=sides_with)


def _siding(authority: Source, seen: Observation) -> Side | None:
    """None if the authority has no answer."""
    answers = {Side.PORT: seen.got, Side.OTHER: seen.expected}
    verdicts = {s: verdict_of(_right(authority, *seen[:2], a), a) for s, a in answers.items()}
    if Verdict.UNDEFINED in verdicts.values():
        return None
    return next((side for side in verdicts if verdicts[side] is Verdict.PASS), Side.NEITHER)
