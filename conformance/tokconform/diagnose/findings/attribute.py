"""Read every failure of a run against the theories: which edits act on it, and what is left."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from tokconform.cases.recipe import chunked
from tokconform.core.model import Status
from tokconform.core.operations import Op
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.search.set_aside import SHORT, variety
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.views.basis import Basis
from tokconform.diagnose.views.difference import Difference
from tokconform.diagnose.views.traits import Traits
from tokconform.faults import Choice
from tokconform.run.result import RunResult, UnitRecord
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
    traits: Traits  # A long input has nearly all traits, so it is given none.


class Reading(NamedTuple):
    """What one failure is made of. It has neither part if it is not about its input."""

    edits: Theory = ()  # that are certified
    # An edit that is no cause still marks the failures of one bug, so it is among these.
    left: tuple[Left | Choice, ...] = ()


class Edits(NamedTuple):
    """What failures are read against."""

    found: Theories  # all that the search has found
    certified: Theories

    def still_holding(self, earlier: "Edits") -> Callable[[Reading], Reading | None]:
        """What a reading by the earlier edits is by these, unless it must be made anew."""
        certified = {edit for theory in self.certified.values() for edit in theory}
        lost = {e for op, old in earlier.found.items() for e in without(old, *self.found[op])}

        def renewed(old: Reading) -> Reading | None:
            if old.left or not lost.isdisjoint(old.edits):
                return None
            others = without(old.edits, *certified)
            return Reading(without(old.edits, *others), others) if others else old

        return renewed


class Readings(NamedTuple):
    edits: Edits
    of_records: Spool[list[Reading]]  # a list for each record that has failures
    shortest: dict[Left, Observation]


# The failures of a unit, each with its earlier reading if that still holds.
Task = tuple[Sequence[tuple[Failure, Reading | None]], Edits]


def is_about_input(failure: Failure) -> bool:
    return not failure.reference_is_wrong and failure.got.status is not Status.DISORDER


def read_failures(
    result: RunResult, basis: Basis, edits: Edits, workers: Workers, earlier: Readings | None
) -> Readings:
    """Those of operations that have no theory are not read. The `earlier` readings are used up."""
    if earlier and earlier.edits == edits:
        return earlier
    tasks = ((rows, edits) for rows in _with_earlier(result.records, edits, earlier))
    count = sum(n for verdict, n in result.verdicts.items() if verdict.fails)
    if count >= IN_PARALLEL_FROM and workers.count > 1 and not basis.port.closed:
        results = (result for _, result in workers.map(_read_in_worker, tasks))
    else:
        results = (_read_unit(basis, task) for task in tasks)
    readings = Readings(edits, Spool(), {})
    for of_record, shortest in results:
        readings.of_records.append(of_record)
        for left, seen in shortest.items():
            _keep_shortest(readings.shortest, left, seen)
    return readings


def _with_earlier(
    records: Iterable[UnitRecord], edits: Edits, earlier: Readings | None
) -> Iterator[Sequence[tuple[Failure, Reading | None]]]:
    """A failure that some edits reproduce need not be read again while the search holds to them."""
    units = (record.failures for record in records if record.failures)
    if not earlier:
        yield from ([(failure, None) for failure in failures] for failures in units)
        return
    renewed = edits.still_holding(earlier.edits)
    with closing(earlier.of_records):
        for failures, old in zip(units, earlier.of_records, strict=True):
            yield [*zip(failures, map(renewed, old), strict=True)]


def _keep_shortest(shortest: dict[Left, Observation], left: Left, seen: Observation) -> None:
    if len(seen.data) < len(shortest.setdefault(left, seen).data):
        shortest[left] = seen


def _read_in_worker(session: Session, task: Task) -> tuple[list[Reading], dict[Left, Observation]]:
    return _read_unit(Basis(Port(session)), task)


def _read_unit(basis: Basis, task: Task) -> tuple[list[Reading], dict[Left, Observation]]:
    rows, theories = task
    readers = {op: _Reader(Evidence(basis, op), theories) for op in theories.found}
    shortest: dict[Left, Observation] = {}
    alike: dict[Reading, Reading] = {}  # Equal readings are one object, which is stored once.

    def read(failure: Failure) -> Reading:
        if failure.op not in readers or not is_about_input(failure):
            return Reading()
        seen = Observation.of(failure)
        parts = [*basis.inherited(seen)[:MOST_LEFT], *[seen] * basis.is_telling(seen)]
        edits: Theory = ()
        left: dict[Left | Choice, None] = {}
        for part in (part for part in parts if part.op in readers):
            causes, others, differences = readers[part.op].read(part)
            edits += without(causes, *edits)
            left |= dict.fromkeys(others)
            traits = basis.traits.of(part) if len(part.data) <= SHORT else frozenset()
            for difference in differences[:MOST_LEFT]:
                left[found := Left(part.op, difference, variety(part), traits)] = None
                _keep_shortest(shortest, found, part)
        reading = Reading(edits, tuple(left))
        return alike.setdefault(reading, reading)

    readings: list[Reading] = []
    for some in chunked(rows, AT_ONCE):
        basis.port.begin_step()
        basis.prepare(Observation.of(failure) for failure, known in some if known is None)
        readings += (read(failure) if known is None else known for failure, known in some)
    return readings, shortest


class _Reader:
    def __init__(self, evidence: Evidence, theories: Edits) -> None:
        self.evidence, self.found = evidence, theories.found[evidence.op]
        self.certified = theories.certified[evidence.op]
        self._likely: Theory = ()  # Neighbouring failures mostly need the same edits.

    def read(self, seen: Observation) -> tuple[Theory, Theory, tuple[Difference, ...]]:
        """The causes that act on a failure, the other edits that do, and what all of them leave."""
        evidence, certified = self.evidence, self.certified
        likely = tuple(edit for edit in certified if edit in self._likely)
        theory = likely if evidence.explaining(likely)(seen) else certified
        left = evidence.differences(theory, seen)
        if left:
            # An edit that is no cause may add differences of its own, which the port does not have.
            theory = self.found
            left = tuple(filter(evidence.differences(theory, seen).__contains__, left))
        likely = tuple(edit for edit in theory if edit in self._likely)
        suffices = evidence.predicting(likely)(seen) == evidence.predicting(theory)(seen)
        self._likely = evidence.acting(likely if suffices else theory, seen)
        others = without(self._likely, *certified)
        if not (left or self._likely):  # Two edits cancel here, so what is left is neither's.
            left = evidence.differences(theory, seen)
        return without(self._likely, *others), others, left
