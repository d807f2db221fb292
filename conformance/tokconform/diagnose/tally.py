"""Pick failures out of a run, and count those of one bug."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

from tokconform.core.operations import Op
from tokconform.diagnose.diagnosis import Bug
from tokconform.run.result import UnitRecord
from tokconform.run.unit import Failure

PER_CORPUS, BYTES_PER_CORPUS = 300, 15_000  # failures of one operation that the search starts from
ALWAYS_KEPT = 3  # of a corpus's shortest failures, however long they are

Place = tuple[int, int]  # of a failure: its record among a run's, and itself within that


class Placed(NamedTuple):
    place: Place
    corpus: str
    failure: Failure


def placed_failures(records: Iterable[UnitRecord]) -> Iterator[Placed]:
    for number, record in enumerate(records):
        for at, failure in enumerate(record.failures):
            yield Placed((number, at), record.corpus, failure)


def sample_failures(records: Iterable[UnitRecord]) -> list[Placed]:
    """For each operation and corpus, its shortest failures and some from all over it."""
    samples: dict[tuple[Op, str], list[Placed]] = defaultdict(list)
    for number, record in enumerate(records):
        for op in dict.fromkeys(failure.op for failure in record.failures):
            kept = samples[op, record.corpus]
            mine = ((at, f) for at, f in enumerate(record.failures) if f.op is op)
            kept += (Placed((number, at), record.corpus, failure) for at, failure in mine)
            kept.sort(key=lambda placed: len(placed.failure.case.data))
            while len(kept) > PER_CORPUS:
                kept[PER_CORPUS // 2 :] = kept[PER_CORPUS // 2 + 1 :: 2]
            sizes = accumulate(len(placed.failure.case.data) for placed in kept)
            del kept[max(sum(size <= BYTES_PER_CORPUS for size in sizes), ALWAYS_KEPT) :]
    return [placed for kept in samples.values() for placed in kept]


@dataclass
class Tally:
    """The failures that one bug counts."""

    shortest: Failure
    libraries: Sequence[str] = ()  # that give the port's answer on all of them
    corpora: Counter[str] = field(default_factory=Counter)

    def add(self, corpus: str, failure: Failure, libraries: Sequence[str] = ()) -> None:
        self.corpora[corpus] += 1
        if len(failure.case.data) < len(self.shortest.case.data):
            self.shortest = failure
        if self.libraries:
            self.libraries = [name for name in self.libraries if name in libraries]

    def counted(self, bug: Bug) -> Bug:
        origin = self.shortest.case.name
        return replace(bug, count=self.corpora.total(), corpora=dict(self.corpora), origin=origin)


def tally_of(members: Sequence[Placed]) -> Tally:
    tally = Tally(members[0].failure)
    for _, corpus, failure in members:
        tally.add(corpus, failure)
    return tally
