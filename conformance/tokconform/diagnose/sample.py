"""Choose the few failures from which the search for causes starts."""

from collections import defaultdict
from collections.abc import Iterable

from tokconform.core.operations import Op
from tokconform.run.result import UnitRecord
from tokconform.run.unit import Failure, shortest

PER_CORPUS = 60
PER_UNIT = 10  # of its shortest failures, and as many again from all over it
ALWAYS_KEPT = 3  # of a corpus's shortest failures, however long they are
LONGEST = 8000  # bytes

Sample = list[tuple[int, Failure]]  # each failure with the place of its unit's record


def sample_failures(records: Iterable[UnitRecord]) -> dict[Op, Sample]:
    """For each operation that failed: from every corpus, its shortest failures and some others."""
    samples: dict[tuple[Op, str], Sample] = defaultdict(list)
    for place, record in enumerate(records):
        for op in dict.fromkeys(failure.op for failure in record.failures):
            mine = [failure for failure in record.failures if failure.op is op]
            kept = samples[op, record.corpus]
            chosen = [*shortest(mine, PER_UNIT), *mine[:: len(mine) // PER_UNIT + 1]]
            kept += {failure.place: (place, failure) for failure in chosen}.values()
            kept.sort(key=lambda item: len(item[1].case.data))
            kept[ALWAYS_KEPT:] = [i for i in kept[ALWAYS_KEPT:] if len(i[1].case.data) <= LONGEST]
            if len(kept) > PER_CORPUS:
                kept[PER_CORPUS // 2 :] = kept[PER_CORPUS // 2 :: 2]
    by_op = {op: [i for (of, _), kept in samples.items() if of is op for i in kept] for op in Op}
    return {op: sample for op, sample in by_op.items() if sample}
