"""Read every failure of a run against the theories: which edits act on it, and what is left."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tokconform.cases.recipe import chunked
from tokconform.core.model import Status
from tokconform.core.operations import Op
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.loop import variety
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.views.basis import Basis
from tokconform.diagnose.views.difference import Difference
from tokconform.run.result import UnitRecord
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.run.workers import Workers
from tokconform.system.spool import Spool

IN_PARALLEL_FROM = 20_000  # For fewer failures, the workers would spend longer on getting ready.
AT_ONCE = 1000  # failures that are read on one allowance of effort
MOST_LEFT = 4  # differences of one failure that are kept

Theories = Mapping[Op, Theory]


class Left(NamedTuple):
    """A difference that the theories leave. Failures that share one are taken for one bug."""

    op: Op
    difference: Difference
    variety: object


class Reading(NamedTuple):
    """What one failure is made of. It has neither part if it is not about its input."""

    edits: Theory = ()
    left: tuple[Left, ...] = ()


class Readings(NamedTuple):
    of_records: Spool[list[Reading]]  # a list for each record that has failures
    shortest: dict[Left, Observation]


def is_about_input(failure: Failure) -> bool:
    return not failure.reference_is_wrong and failure.got.status is not Status.DISORDER


def read_failures(
    records: Iterable[UnitRecord], count: int, basis: Basis, theories: Theories, workers: Workers
) -> Readings:
    """`count` is the number of failures. Those of operations that have no theory are not read."""
    tasks = ((record.failures, theories) for record in records if record.failures)
    if count >= IN_PARALLEL_FROM and workers.count > 1 and not basis.port.closed:
        results = (result for _, result in workers.map(_read_in_worker, tasks))
    else:
        results = (_read_unit(basis, *task) for task in tasks)
    readings = Readings(Spool(), {})
    for of_record, shortest in results:
        readings.of_records.append(of_record)
        for left, seen in shortest.items():
            _keep_shortest(readings.shortest, left, seen)
    return readings


def _keep_shortest(shortest: dict[Left, Observation], left: Left, seen: Observation) -> None:
    if len(seen.data) < len(shortest.setdefault(left, seen).data):
        shortest[left] = seen


def _read_in_worker(
    session: Session, task: tuple[Sequence[Failure], Theories]
) -> tuple[list[Reading], dict[Left, Observation]]:
    return _read_unit(Basis(Port(session)), *task)


def _read_unit(
    basis: Basis, failures: Sequence[Failure], theories: Theories
) -> tuple[list[Reading], dict[Left, Observation]]:
    readers = {op: _Reader(Evidence(basis, op), theory) for op, theory in theories.items()}
    shortest: dict[Left, Observation] = {}
    alike: dict[Reading, Reading] = {}  # Equal readings are one object, which is stored once.

    def read(failure: Failure) -> Reading:
        if failure.op not in readers or not is_about_input(failure):
            return Reading()
        seen = Observation.of(failure)
        parts = [*basis.inherited(seen)[:MOST_LEFT], *[seen] * basis.is_telling(seen)]
        edits: Theory = ()
        left: dict[Left, None] = {}
        for part in (part for part in parts if part.op in readers):
            acting, differences = readers[part.op].read(part)
            edits += without(acting, *edits)
            for difference in differences[:MOST_LEFT]:
                left[found := Left(part.op, difference, variety(part))] = None
                _keep_shortest(shortest, found, part)
        reading = Reading(edits, tuple(left))
        return alike.setdefault(reading, reading)

    readings: list[Reading] = []
    for some in chunked(failures, AT_ONCE):
        basis.port.begin_step()
        basis.prepare(map(Observation.of, some))
        readings += map(read, some)
    return readings, shortest


class _Reader:
    def __init__(self, evidence: Evidence, theory: Theory) -> None:
        self.evidence, self.theory = evidence, theory
        self._likely = theory  # Neighbouring failures mostly need the same edits.

    def read(self, seen: Observation) -> tuple[Theory, tuple[Difference, ...]]:
        evidence = self.evidence
        for theory in dict.fromkeys([self._likely, self.theory]):
            if evidence.explaining(theory)(seen):
                self._likely = evidence.acting(theory, seen)
                return self._likely, ()
        return evidence.acting(self.theory, seen), evidence.differences(self.theory, seen)
