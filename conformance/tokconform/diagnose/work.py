"""Bound the search by what theories are asked, not by time, so that every run finds the same."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from typing import NamedTuple

# A unit of work takes about a third of a microsecond.
PER_ANSWER, PER_BYTE = 300, 4
# A limit shows only on long inputs, so a lead may also be answered this many times over.
ANSWERS_TO_A_LEAD = 600


class Budget(NamedTuple):
    per_lead: int
    in_all: int


# Only a search of the catalogue that names nothing counts: a theory has few faults in any case.
ON_THE_CATALOGUE = Budget(24_000_000, 48_000_000)
# For pairs of faults, and for holding the best inferred causes to all that is known.
ON_SETTLING = Budget(12_000_000, 60_000_000)
ON_INFERENCE = Budget(16_000_000, 40_000_000)


class _OutOfWork(Exception):
    pass


class Work:
    def __init__(self) -> None:
        self._left = inf  # for the present search; work outside one is not bounded
        self.spent = Counter[Budget]()

    def spend(self, size: int) -> None:
        """Count one answer of a theory, to an input of this many bytes."""
        self._left -= PER_ANSWER + PER_BYTE * size
        if self._left < 0:
            raise _OutOfWork

    def is_left(self, budget: Budget) -> bool:
        return self.spent[budget] < budget.in_all

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """For work that has a bound of its own, and must not cost a search what it has found."""
        left, self._left = self._left, inf
        try:
            yield
        finally:
            self._left = left

    @contextmanager
    def on_a_lead(self, budget: Budget, size: int) -> Iterator[None]:
        """The block is left as soon as it has used its share."""
        share = min(budget.per_lead, budget.in_all - self.spent[budget])
        self._left = allowed = share + ANSWERS_TO_A_LEAD * PER_BYTE * size * (share > 0)
        try:
            with suppress(_OutOfWork):
                yield
        finally:
            self.spent[budget] += min(share, int(allowed - self._left))
            self._left = inf
