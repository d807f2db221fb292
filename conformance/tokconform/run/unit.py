"""Judge one unit of cases: ask the target, and give each answer its verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Answer, Case, Gap, Status, Verdict, case_id, verdict_of
from tokconform.core.operations import Op
from tokconform.report.model import Timing
from tokconform.run.asking import Asker
from tokconform.run.session import WHOLE, Session, Unit

UNANSWERED = {Verdict.UNSUPPORTED: Gap.DECLINED, Verdict.SLOW: Gap.TOO_SLOW}
NOT_ASKED = Answer.skipped(Gap.FAIL_FAST)


class Fate(NamedTuple):
    """How a case ended. Cases are counted by this, and every total is derived from the counts."""

    corpus: str
    op: Op
    script: str = ""
    verdict: Verdict | None = None  # None if it was never asked
    gap: Gap | None = None
    why_undefined: str = ""
    has_answer: bool = False  # it is undefined only because a server's API cannot ask it


class Failure(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """A case that did not pass."""

    place: int  # among its unit's cases
    op: Op
    case: Case
    verdict: Verdict
    expected: Answer
    got: Answer
    reference_is_wrong: bool = False


class Failures(list[Failure]):
    """These are pickled as one block, several times faster, since nearly every case may fail."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (msgspec.msgpack.encode(list(self)),)


def _unpack(packed: bytes) -> Failures:
    return Failures(msgspec.msgpack.decode(packed, type=list[Failure]))


@dataclass(frozen=True, kw_only=True)
class UnitResult:
    fates: Counter[Fate]
    failures: Sequence[Failure]
    unanswered: Sequence[Failure]  # declined, or too slow
    not_passed: Mapping[Op, set[int]]  # the places, for each operation that ran
    watched: Mapping[str, Verdict]  # by case ID
    misrecorded: Sequence[tuple[Op, Case, Answer]]  # test vectors, each with its right answer
    skipped_records: Mapping[str, int]  # of a user's file, which hold no case; by reason
    timings: Sequence[Timing]
    earlier: Sequence[BuiltinUnit]  # what this process of the port was asked before
    restarts: int
    passing_stalls: int
    log: str

    def joined(self, later: "UnitResult") -> "UnitResult":
        """The result of this span of a unit's cases together with the next span's."""
        return replace(
            later,
            fates=self.fates + later.fates,
            failures=Failures(sorted([*self.failures, *later.failures], key=_order_asked)),
            unanswered=Failures([*self.unanswered, *later.unanswered]),
            not_passed={op: s | later.not_passed[op] for op, s in self.not_passed.items()},
            watched={**self.watched, **later.watched},
            misrecorded=[*self.misrecorded, *later.misrecorded],
            timings=[*self.timings, *later.timings],
            earlier=self.earlier,
            restarts=self.restarts + later.restarts,
            passing_stalls=self.passing_stalls + later.passing_stalls,
            log=later.log or self.log,
        )


def _order_asked(failure: Failure) -> tuple[int, int]:
    return list(Op).index(failure.op), failure.place


def run_unit(session: Session, unit: Unit, span: slice = WHOLE) -> UnitResult:
    job, asker, earlier = session.job, Asker(session, unit, span.start > 0), list(session.recent)
    stalls_before, stopped = session.target.passing_stalls, False
    fates: Counter[Fate] = Counter()
    others: list[Failure] = []
    not_passed: dict[Op, set[int]] = {}
    watched: dict[str, Verdict] = {}
    misrecorded = []
    for op, (cases, rights) in session.cases_of(unit, span):
        answers = (
            [NOT_ASKED] * len(cases) if stopped else _answers(session, asker, op, cases, rights)
        )
        passed: Counter[str] = Counter()
        not_passed[op] = set()
        rows = zip(cases, rights, answers, strict=True)
        for place, (case, expected, got) in enumerate(rows, span.start):
            verdict = Verdict.PASS
            if (gap := got.gap or expected.gap) or stopped:
                fates[Fate(unit.corpus, op, gap=gap or Gap.FAIL_FAST)] += 1
                not_passed[op].add(place)
                continue
            if case.recorded is not None and expected.ok and case.recorded != expected.payload:
                misrecorded.append((op, case, expected))
            if got != expected:
                other = _judged(session, place, op, case, expected, got, asker.long)
                verdict = other.verdict
                not_passed[op].add(place)
                if other.expected.gap:
                    fates[Fate(unit.corpus, op, gap=other.expected.gap)] += 1
                    continue
            if job.watched and (name := case_id(op, case.data)) in job.watched:
                watched[name] = verdict
            if verdict is Verdict.PASS:
                passed[case.script] += 1
                continue
            fate = Fate(unit.corpus, op, case.script, verdict, UNANSWERED.get(verdict))
            if verdict is Verdict.UNDEFINED:
                why = other.expected.message or got.message
                fate = fate._replace(why_undefined=why, has_answer=other.expected.ok)
            fates[fate] += 1
            others.append(other)
            stopped = job.stop_at_failure and verdict.fails
        fates.update({Fate(unit.corpus, op, s, Verdict.PASS): n for s, n in passed.items()})
    if isinstance(unit, BuiltinUnit) and unit not in earlier:
        session.recent.append(unit)
    session.target.deadline = float("inf")
    return UnitResult(
        fates=fates,
        failures=Failures(failure for failure in others if failure.verdict.fails),
        unanswered=Failures(case for case in others if case.verdict in UNANSWERED),
        not_passed=not_passed,
        watched=watched,
        misrecorded=misrecorded,
        skipped_records={} if isinstance(unit, BuiltinUnit) else unit.skipped,
        timings=asker.timings,
        earlier=earlier,
        restarts=asker.restarts,
        passing_stalls=session.target.passing_stalls - stalls_before,
        log=session.target.log,
    )


def _answers(
    session: Session, asker: Asker, op: Op, cases: list[Case], rights: list[Answer]
) -> list[Answer]:
    if not session.job.max_bytes:
        return asker.ask(op, cases, rights)
    places = [n for n, case in enumerate(cases) if session.job.fits(op, case.data, rights[n])]
    answers = asker.ask(op, [cases[n] for n in places], [rights[n] for n in places])
    asked = dict(zip(places, answers, strict=True))
    return [asked.get(n) or Answer.skipped(Gap.OVER_THE_CAP) for n in range(len(cases))]


def _judged(
    session: Session, place: int, op: Op, case: Case, expected: Answer, got: Answer, long: int
) -> Failure:
    reference_is_wrong = False
    if got.status in (Status.OK, Status.ERROR) or got.status is expected.status is Status.CRASH:
        expected, reference_is_wrong = session.source.confirm(op, case.data, expected, got)
    verdict = verdict_of(expected, got, len(case.data) > long)
    if verdict in UNANSWERED and expected.status in (Status.UNDEFINED, Status.ILL_FORMED):
        verdict = Verdict.UNDEFINED  # no answer could have been judged
    return Failure(place, op, case, verdict, expected, got, reference_is_wrong)


def shortest(failures: Iterable[Failure], count: int) -> list[Failure]:
    return sorted(failures, key=lambda failure: len(failure.case.data))[:count]


def shortest_unanswered(cases: Sequence[Failure]) -> list[Failure]:
    return [f for v in UNANSWERED for f in shortest((f for f in cases if f.verdict is v), 1)]
