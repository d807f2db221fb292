"""Ask the inputs of earlier findings again, and tell of each finding whether it is fixed.

No cause is searched for. An answer that is the same as before belongs to the same finding. One
that has changed belongs to the findings whose causes reproduce it, so that an input that met two
bugs does not keep a fixed one alive.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tokconform.baseline.replay import Replay
from tokconform.checking.undiagnosed import undiagnosed
from tokconform.core.model import Case, Verdict, case_id
from tokconform.corpus_files.parts import Part, batched
from tokconform.diagnose import Attribution, Bug, Diagnosis
from tokconform.diagnose.port import Observation
from tokconform.report.data import output_of
from tokconform.report.model import UNDIAGNOSED, Divergence, Finding, Repair
from tokconform.report.overview import alternatives
from tokconform.report.text import counted
from tokconform.run.plan import OneCase
from tokconform.run.result import RunResult
from tokconform.run.session import Session
from tokconform.run.unit import Failure

CORPUS = "last-failed"


class _Earlier(NamedTuple):
    """A case as the last report holds it."""

    finding: str  # its key
    origin: str
    seen: Finding | Divergence


class _Blame(NamedTuple):
    finding: str
    causes: tuple[str, ...]
    is_certain: bool  # the answer is the same as before, or the finding's cause reproduces it


class Recheck:
    def __init__(
        self, findings: list[Finding], known: list[Finding], divergences: Sequence[Divergence]
    ) -> None:
        """`findings` are asked again. `known` has all that were found on this vocabulary."""
        self.findings = findings
        self.known = {finding.key: finding for finding in known if finding.verdict.fails}
        self.cases = {d.case: _Earlier(d.finding, d.name, d) for d in divergences}
        self.cases |= {f.case: _Earlier(f.key, f.origin, f) for f in findings}
        self.outcomes: dict[str, tuple[Repair, str]] = {}  # by key, once the run is made

    def units(self) -> list[Part]:
        asked = (
            OneCase.of(seen.op, Case(seen.input.raw, origin), CORPUS)
            for _, origin, seen in self.cases.values()
        )
        parts = batched((one.route, one.case) for one in asked)
        return [replace(part, corpus=CORPUS, key=f"{CORPUS}/{n}") for n, part in enumerate(parts)]

    def diagnosis(self, session: Session, result: RunResult) -> Diagnosis:
        replay = Replay(session.vocabulary, (), bool(session.job.against))
        # A finding lists its own cause first, and then those of other bugs that its input meets.
        owners = {
            cause: key
            for key, finding in self.known.items()
            for cause in finding.causes
            if cause not in alternatives(finding)
        }
        owners |= {f.causes[0]: key for key, f in self.known.items() if f.causes}
        failures = {_id(f): f for record in result.records for f in record.failures}
        if not all(map(self._is_as_before, failures.values())):  # building replays takes time
            replay = replay.with_causes(filter(replay.can_replay, owners))
        blames = {case: self._blame(f, replay, owners) for case, f in failures.items()}
        by_finding = defaultdict(list)
        for blame in filter(None, blames.values()):
            by_finding[blame.finding].append(blame)
        self.outcomes = {f.key: self._outcome(f, by_finding[f.key], result) for f in self.findings}
        # What diagnosis said of a finding need not hold once the port behaves in another way.
        changed = {
            f"{UNDIAGNOSED}/{key.removeprefix(UNDIAGNOSED + '/')}": key
            for key, (repair, _) in self.outcomes.items()
            if repair is Repair.CHANGED
        }
        renamed = {old: new for new, old in changed.items()}

        def attribution(failure: Failure) -> Attribution | None:
            blame = blames[_id(failure)]
            if blame and blame.finding in renamed:
                return Attribution((), renamed[blame.finding], True)
            return Attribution(blame.causes, blame.finding, True) if blame else None

        def bug(key: str, shortest: Failure) -> Bug | None:
            if key in changed or key not in self.known:
                return None
            finding = self.known[key]
            own = (blame := blames.get(finding.case)) and blame.finding == key
            return _as_bug(finding, failures[finding.case] if own else shortest)

        return undiagnosed(result, attribution, bug)

    def _is_as_before(self, failure: Failure) -> bool:
        earlier, got = self.cases.get(_id(failure)), output_of(failure.op, failure.got)
        return bool(earlier and (earlier.seen.verdict, earlier.seen.got) == (failure.verdict, got))

    def _blame(self, failure: Failure, replay: Replay, owners: dict[str, str]) -> _Blame | None:
        if not (earlier := self.cases.get(_id(failure))):
            return None  # it is from the smoke check
        if self._is_as_before(failure):
            return _Blame(earlier.finding, tuple(earlier.seen.causes), True)
        causes = replay.needed(failure)
        keys = [owners[cause] for cause in causes]
        key = keys[0] if keys and earlier.finding not in keys else earlier.finding
        return _Blame(key, causes, bool(causes))

    def _outcome(
        self, finding: Finding, blames: list[_Blame], result: RunResult
    ) -> tuple[Repair, str]:
        own = {case: old.seen for case, old in self.cases.items() if old.finding == finding.key}
        verdicts = [result.watched.get(case) for case in own]
        # On ill-formed text any answer will do, so a crash that is mended leaves no verdict.
        passed = sum(verdict in (Verdict.PASS, Verdict.UNDEFINED) for verdict in verdicts)
        failed = sum(bool(verdict and verdict.fails) for verdict in verdicts)
        cases = f"of {counted(len(verdicts), 'case')} asked again"
        # Other cases may have needed two bugs to fail, and so pass once the other one is fixed.
        alone = [c for c, seen in own.items() if _has_one_cause(seen, finding)] or [finding.case]
        in_part = any(result.watched.get(case) is Verdict.PASS for case in alone)
        unjudged = len(verdicts) - passed - failed
        left = f", and {unjudged:,} got no verdict" if unjudged else ""
        if not in_part and any(blame.is_certain for blame in blames):
            return Repair.FAILING, f"{failed:,} {cases} fail{left}"
        if blames:
            how = "fail" if passed else "fail, but in another way"
            return Repair.CHANGED, f"{failed:,} {cases} {how}{left}"
        if unjudged:
            return Repair.NOT_RUN, f"{unjudged:,} {cases} got no verdict"
        rest = ", and other findings account for the rest" if failed else ""
        return Repair.FIXED, f"{passed:,} {cases} pass{rest}"


def _has_one_cause(seen: Finding | Divergence, finding: Finding) -> bool:
    return len(set(seen.causes) - {*alternatives(finding)}) == 1


def _id(failure: Failure) -> str:
    return case_id(failure.op, failure.case.data)


def _as_bug(finding: Finding, shown: Failure) -> Bug:
    """An earlier finding with a new answer. The other bugs that it listed may have been fixed."""
    first = finding.explanations[:1]
    own = [c for c in finding.explanations if c in first or c.name in first[0].or_else]
    return Bug(
        key=finding.key,
        stage=finding.stage,
        title=finding.title,
        seen=Observation.of(shown),
        detail=finding.detail,
        causes=own,
        ranges=finding.ranges,
        threshold=finding.threshold,
        reference_is_wrong=finding.reference_is_wrong,
        same_as=finding.same_as,
    )
