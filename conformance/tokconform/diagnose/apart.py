"""Take some of a run's failures out for a diagnosis of their own, and join the two diagnoses."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from tokconform.diagnose.diagnosis import Attribution, Bug, Diagnosis
from tokconform.diagnose.tally import Place
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure
from tokconform.system.spool import Spool


@dataclass(frozen=True, kw_only=True)
class SetApart:
    """What a diagnosis of some of the failures has found."""

    bugs: Sequence[Bug] = ()
    attributions: Mapping[Place, Attribution] = field(default_factory=dict)
    # Failures that are left to the other diagnosis, with the answer that they get by themselves.
    restated: Mapping[Place, Failure] = field(default_factory=dict)
    interrupted: bool = False


def joined(
    result: RunResult, apart: SetApart, diagnose_rest: Callable[[RunResult], Diagnosis]
) -> Diagnosis:
    with closing(Spool[UnitRecord]()) as records:
        for number, record in enumerate(result.records):
            places = (((number, at), failure) for at, failure in enumerate(record.failures))
            left = [apart.restated.get(p, f) for p, f in places if p not in apart.attributions]
            records.append(record._replace(failures=left))
        rest = diagnose_rest(replace(result, records=records))
    attributions: Spool[list[Attribution]] = Spool()
    with closing(rest.attributions):
        others = (attribution for some in rest.attributions for attribution in some)
        for number, record in enumerate(result.records):
            places_here = [(number, at) for at in range(len(record.failures))]
            if attributed := [apart.attributions.get(p) or next(others) for p in places_here]:
                attributions.append(attributed)
    causes = (cause for found in apart.attributions.values() for cause in found.causes)
    return Diagnosis(
        bugs=[*rest.bugs, *apart.bugs],
        attributions=attributions,
        causes=[*dict.fromkeys([*rest.causes, *causes])],
        interrupted=rest.interrupted or apart.interrupted,
    )
