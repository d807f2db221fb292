"""Take some of a run's failures out for a diagnosis of their own, and join the two diagnoses."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tokconform.core.model import Verdict
from tokconform.diagnose.diagnosis import Attribution, Diagnosis, Recheck
from tokconform.report.model import Finding
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure
from tokconform.system.spool import Spool

Place = tuple[int, int]  # of a failure: its record among a run's, and itself within that


class Placed(NamedTuple):
    place: Place
    corpus: str
    failure: Failure


@dataclass(frozen=True, kw_only=True)
class SetApart:
    """What a diagnosis of some of the failures has found."""

    findings: Sequence[Finding] = ()
    attributions: Mapping[Place, Attribution] = field(default_factory=dict)
    # Failures that are left to the other diagnosis, in a form that it understands.
    restated: Mapping[Place, Failure] = field(default_factory=dict)
    held: frozenset[str] = frozenset()
    rechecked: Mapping[str, Recheck] = field(default_factory=dict)
    interrupted: bool = False


def placed_failures(result: RunResult) -> Iterator[Placed]:
    for number, record in enumerate(result.records):
        for at, failure in enumerate(record.failures):
            yield Placed((number, at), record.corpus, failure)


def shortest_of(members: Sequence[Placed]) -> Failure:
    return min((member.failure for member in members), key=lambda f: len(f.case.data))


def counting(finding: Finding, key: str, members: Sequence[Placed]) -> Finding:
    """The finding, as the one that counts these failures."""
    finding.key, finding.count = key, len(members)
    finding.corpora = dict(Counter(member.corpus for member in members))
    finding.origin = shortest_of(members).case.name
    return finding


def joined(
    result: RunResult,
    apart: SetApart,
    diagnose_rest: Callable[[RunResult], Diagnosis],
    hides_passes: Callable[[UnitRecord], bool] = lambda record: False,
) -> Diagnosis:
    """Diagnose all that was not set apart, without the passing cases that `hides_passes` picks."""
    with closing(Spool[UnitRecord]()) as records:
        for number, record in enumerate(result.records):
            places = (((number, at), failure) for at, failure in enumerate(record.failures))
            left = [apart.restated.get(p, f) for p, f in places if p not in apart.attributions]
            unit = None if hides_passes(record) else record.unit
            records.append(record._replace(failures=left, unit=unit))
        rest = diagnose_rest(replace(result, records=records))
    causes: dict[str, set[Verdict]] = defaultdict(set)
    attributions: Spool[list[Attribution]] = Spool()
    with closing(rest.attributions):
        others = (attribution for some in rest.attributions for attribution in some)
        for number, record in enumerate(result.records):
            places_here = [(number, at) for at in range(len(record.failures))]
            if attributed := [apart.attributions.get(p) or next(others) for p in places_here]:
                attributions.append(attributed)
            for failure, attribution in zip(record.failures, attributed, strict=True):
                for cause in attribution.causes:
                    causes[cause].add(failure.verdict)
    return replace(
        rest,
        findings=[*rest.findings, *apart.findings],
        attributions=attributions,
        causes=dict(causes),
        held=rest.held | apart.held,
        rechecked={**rest.rechecked, **apart.rechecked},
        interrupted=rest.interrupted or apart.interrupted,
    )
