"""Why two ports differ. Each is diagnosed against the authority, on the cases where they do.

What only one of them does wrong explains a difference. A bug that they share explains none.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

import msgspec

from tokconform.core.model import Answer, Stage, Verdict, verdict_of
from tokconform.core.operations import Op, Route
from tokconform.diagnose.apart import (
    Place,
    Placed,
    SetApart,
    counting,
    placed_failures,
    shortest_of,
)
from tokconform.diagnose.chat.shrink import shrink_conversation
from tokconform.diagnose.diagnosis import Attribution, Diagnosis
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.theory import Observation, observation
from tokconform.expected.source import Source
from tokconform.report.build import finding_for
from tokconform.report.model import Finding, Side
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
    findings: dict[str, Finding]  # by key
    interrupted: bool


def set_apart(result: RunResult, experiments: Experiments, diagnose: Diagnose) -> SetApart:
    """Every failure of a run against another port."""
    job = experiments.session.job
    assert job.against
    with ExitStack() as stack:
        departures = {}
        for side, target in ((Side.PORT, job.target), (Side.OTHER, job.against)):
            session = stack.enter_context(
                closing(Session(replace(job, target=target, against=None)))
            )
            departures[side] = _departures(result, session, side, diagnose)
            experiments.closed |= departures[side].interrupted
        groups: dict[tuple[Side, str], list[Placed]] = defaultdict(list)
        attributions = {}
        for placed in placed_failures(result):
            port, other = (one.attributions.get(placed.place) for one in departures.values())
            side, own = _explaining(port, other)
            groups[side, own.finding].append(placed)
            attributions[placed.place] = own._replace(finding=f"{side}/{own.finding}")
        findings = []
        for (side, key), members in groups.items():
            basis = departures[side].findings.get(key) if side in departures else None
            finding = _finding(experiments, session.source, side, basis, members)
            findings.append(counting(finding, f"{side}/{key}", members))
    return SetApart(
        findings=findings,
        attributions=attributions,
        held=frozenset(cause for one in attributions.values() for cause in one.causes),
        interrupted=experiments.closed,
    )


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
    findings = {finding.key: finding for finding in diagnosis.findings}
    return Departures(dict(zip(places, attributions, strict=True)), findings, diagnosis.interrupted)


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
    unshared = tuple(
        c for c in (*other.causes, *port.causes) if (c in port.causes) != (c in other.causes)
    )
    if not unshared:
        return Side.PORT, port
    side = Side.PORT if unshared[-1] in port.causes else Side.OTHER
    return side, Attribution(unshared, unshared[-1], port.steady and other.steady)


def _finding(
    experiments: Experiments,
    authority: Source,
    side: Side,
    basis: Finding | None,
    members: Sequence[Placed],
) -> Finding:
    """`basis` is what the diagnosis of that one port found."""
    op, seen = _example(experiments, authority, basis, shortest_of(members))
    title = NO_RIGHT_ANSWER if side is Side.NEITHER else f"{NAMES[side]} departs from the authority"
    stage = basis.stage if basis else Stage.UNKNOWN
    finding = finding_for(experiments.vocabulary, op, *seen, stage, title)
    if basis:
        finding.title = f"in {NAMES[side]}, {basis.title}"
        finding.causes, finding.explanations = basis.causes, basis.explanations
        finding.ranges, finding.threshold = basis.ranges, basis.threshold
        finding.history = basis.history
    finding.authority_sides_with = sides_with = _siding(authority, op, seen)
    taken = f"sides with {NAMES[sides_with]}" if sides_with else "has no answer here"
    finding.detail = f"{authority.name} {taken}. {basis.detail if basis else ''}".strip()
    return finding


def _example(
    experiments: Experiments, authority: Source, basis: Finding | None, failure: Failure
) -> tuple[Op, Observation]:
    """The basis's short input, unless it shows a bug that both have. Else one that is shrunk."""
    experiments.renew()
    if basis and (seen := experiments.observe(basis.op, basis.input.raw)).verdict.fails:
        return basis.op, seen
    op, start = failure.op, observation(failure)
    siding = _siding(authority, op, start)

    def differs_alike(data: bytes) -> bool:
        seen = experiments.observe(op, data)
        return seen.verdict is failure.verdict and _siding(authority, op, seen) is siding

    if op.route is Route.CHAT:
        data = shrink_conversation(start.data, differs_alike)
    else:
        data = shrink(op, start.data, differs_alike)
    experiments.renew()
    return op, seen if (seen := experiments.observe(op, data)).verdict.fails else start


def _siding(authority: Source, op: Op, seen: Observation) -> Side | None:
    """None if the authority has no answer."""
    answers = {Side.PORT: seen.got, Side.OTHER: seen.expected}
    verdicts = {s: verdict_of(_right(authority, op, seen.data, a), a) for s, a in answers.items()}
    if Verdict.UNDEFINED in verdicts.values():
        return None
    return next((side for side in verdicts if verdicts[side] is Verdict.PASS), Side.NEITHER)
