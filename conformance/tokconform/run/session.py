"""A job says what to run on what. A session is a job opened in one process."""

import secrets
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tokconform.cases.builtin import BuiltinUnit
from tokconform.cases.files import FilePart
from tokconform.cases.recipe import PACK_BYTES, Context
from tokconform.expected import source_for
from tokconform.expected.cache import AnsweredCases, ExpectedCache
from tokconform.model import Answer, Level
from tokconform.operations import Op
from tokconform.targets import Target, TargetSpec
from tokconform.vocabularies import Spec, open_vocabulary

Unit = BuiltinUnit | FilePart  # the cases that a worker takes at one time

LEAST_SECONDS = 1  # of asking, even if loading has used up the time budget
REMEMBERED_UNITS = 12  # as far back as the search for a port's state looks


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """One target on one vocabulary. A worker needs nothing else to take part."""

    spec: Spec
    target: TargetSpec
    level: Level
    seed: int = 0
    examples: int = 0  # live Hypothesis cases
    timeout: float = 10.0
    max_bytes: int | None = None
    deadline: float | None = None  # on the wall clock, which other processes share
    stop_at_failure: bool = False  # within a unit
    watched: frozenset[str] = frozenset()  # IDs of cases whose verdicts are wanted one by one
    indivisible: frozenset[str] = frozenset()  # keys of units that are finished once begun
    all_indivisible: bool = False
    token: str = field(default_factory=lambda: secrets.token_hex(8))

    def key_of(self, unit: Unit) -> str:
        """Under another cap a unit holds other cases, so it goes by another key."""
        return f"{unit.key}@{self.max_bytes}" if self.max_bytes else unit.key

    def fits(self, op: Op, data: bytes, expected: Answer) -> bool:
        """Whether neither the input nor the text that it decodes to is over --max-bytes."""
        if not self.max_bytes:
            return True
        size = len(data) if op.takes_text else max(data.count(b" "), len(expected.payload) // 2)
        return size <= self.max_bytes


class Session:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.vocabulary = open_vocabulary(job.spec)
        self.source = source_for(self.vocabulary, job.target.kind.is_library)
        pack_bytes = min(job.max_bytes or PACK_BYTES, PACK_BYTES)
        self.context = Context(
            self.vocabulary, job.level, self.source.encode, job.seed, job.examples, pack_bytes
        )
        self.expected = ExpectedCache(self.context, self.source)
        self.recent: deque[BuiltinUnit] = deque(maxlen=REMEMBERED_UNITS)

    @cached_property
    def target(self) -> Target:
        return self.job.target.open(self.vocabulary, self.job.timeout)

    @cached_property
    def deadline(self) -> float:
        """It is settled at the first request that the time budget holds for."""
        return max(self.job.deadline or float("inf"), time.time() + LEAST_SECONDS)

    def close(self) -> None:
        self.source.close()
        if target := vars(self).pop("target", None):
            target.close()

    def cases_of(self, unit: Unit) -> Iterator[tuple[Op, AnsweredCases]]:
        """The unit's cases with their right answers, for each operation that they go through."""
        ops = unit.route.ops(self.target.ops, self.target.raw)
        if isinstance(unit, BuiltinUnit):
            yield from ((op, self.expected.get(unit, op)) for op in ops)
            return
        cases = unit.cases()
        for op in [cases[0].op] if cases and cases[0].op and ops else ops:
            yield op, (cases, self.source.expect(op, [case.data for case in cases]))
