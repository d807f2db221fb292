"""A job says what to run on what. A session is a job opened in one process."""

import secrets
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from tokconform.cases.builtin import SMOKE, BuiltinUnit
from tokconform.cases.editions import EDITION
from tokconform.cases.recipe import PACK_BYTES, Context
from tokconform.chat.conversation import Conversation
from tokconform.core.model import Answer, Case, Level
from tokconform.core.operations import Op
from tokconform.corpus_files import FilePart
from tokconform.expected import source_for
from tokconform.expected.cache import AnsweredCases, ExpectedCache
from tokconform.expected.port import PortSource
from tokconform.run.keys import plain_key
from tokconform.run.pace import MARGIN, Pace
from tokconform.targets import Target, TargetSpec
from tokconform.targets.base import Remarks
from tokconform.vocabularies import Spec, open_vocabulary

Unit = BuiltinUnit | FilePart  # the cases that a worker takes at one time

WHOLE = slice(0, None)
LEAST_SECONDS = 1  # of asking, even if loading has used up the time budget
REMEMBERED_UNITS = 12  # as far back as the search for a port's state looks


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """One target on one vocabulary. A worker needs nothing else to take part."""

    spec: Spec
    target: TargetSpec
    against: TargetSpec | None = None  # another port, whose answers are the expected ones
    level: Level
    edition: int = EDITION  # of the built-in cases
    seed: int = 0
    examples: int = 0  # live Hypothesis cases
    timeout: float = 10.0
    max_bytes: int | None = None
    only_ops: tuple[Op, ...] = ()  # if any, the cases of the other operations are left out
    deadline: float | None = None  # on the wall clock, which other processes share
    pack_bytes: int = PACK_BYTES
    # These are learned when the target first starts, and then hold for every process of it.
    pace: Pace = field(default_factory=Pace)
    offered: tuple[tuple[Op, ...], bool] | None = None  # its operations, and whether `raw`
    chat_options: bool = False  # it offers chat, and says that it takes keywords and the like
    stop_at_failure: bool = False  # within a unit
    watched: frozenset[str] = frozenset()  # IDs of cases whose verdicts are wanted one by one
    indivisible: frozenset[str] = frozenset()  # keys of units that are finished once begun
    all_indivisible: bool = False
    never_stalled: bool = False  # when the baseline was written
    token: str = field(default_factory=lambda: secrets.token_hex(8))

    def key_of(self, unit: Unit) -> str:
        """Under another --max-bytes a unit holds other cases, so it goes by another key."""
        return plain_key(f"{unit.key}@{self.max_bytes}" if self.max_bytes else unit.key)

    def fits(self, op: Op, data: bytes, expected: Answer) -> bool:
        """Whether neither the input nor the text that it decodes to is over --max-bytes."""
        if not self.max_bytes:
            return True
        size = op.takes.size(data)
        if op.takes_ids:
            size = max(size - 1, len(expected.payload) // 2)
        return size <= self.max_bytes


class Session:
    def __init__(self, job: Job) -> None:
        self.recent: deque[BuiltinUnit] = deque(maxlen=REMEMBERED_UNITS)
        self._target: Target | None = None
        self.shown_release: bool | None = None  # whether the port follows 1.x, once it has shown it
        self._open(job)
        self.take_up(job)

    def _open(self, job: Job) -> None:
        self.job = job
        self.vocabulary = open_vocabulary(job.spec)
        self.source = (
            PortSource(self.vocabulary, job.against, job.timeout, job.max_bytes)
            if job.against
            else source_for(self.vocabulary, job.target.kind.is_library)
        )

    def follow(self, tokenizers_1: bool) -> None:
        """From here on, take the right answers from tokenizers 1.x, or else from 0.23."""
        if tokenizers_1 != self.job.spec.tokenizers_1:
            self.take_up(replace(self.job, spec=replace(self.job.spec, tokenizers_1=tokenizers_1)))

    def take_up(self, job: Job) -> None:
        """Go on with a job that has the same vocabulary and target, and knows more of them."""
        if job.spec != self.job.spec:  # the target has shown which right answers hold for it
            self.source.close()
            self._open(job)
        self.job = job
        pack_bytes = min(job.max_bytes or job.pack_bytes, job.pack_bytes)
        self.context = Context(
            self.vocabulary,
            job.level,
            self.source.encode,
            job.seed,
            job.examples,
            pack_bytes,
            self._render,
            job.edition,
            job.chat_options,
        )
        self.expected = ExpectedCache(self.context, self.source)

    def _render(self, conversation: Conversation) -> str | None:
        return self.source.chat.sandbox.text(conversation) if self.vocabulary.chat else None

    @property
    def target(self) -> Target:
        if self._target is None:
            self._target = self.job.target.open(self.vocabulary, self.job.timeout)
        self._target.seconds_per_byte = MARGIN * self.job.pace.per_byte
        return self._target

    @property
    def offered(self) -> tuple[tuple[Op, ...], bool]:
        """The target's operations that this job can judge, and whether it takes ill-formed text."""
        if self.job.offered:
            return self.job.offered
        target, source = self.target, self.source
        ops = (op for op in target.ops if op.edition <= self.job.edition and source.offers(op))
        return tuple(ops), target.raw and source.raw

    @cached_property
    def deadline(self) -> float:
        """It is settled at the first request that the time budget holds for."""
        return max(self.job.deadline or float("inf"), time.time() + LEAST_SECONDS)

    @property
    def remarks(self) -> Remarks:
        return (self._target and self._target.remarks) or Remarks([], {})

    def close(self) -> None:
        self.source.close()
        if target := self._target:
            self._target = None
            target.close()

    def ops_for(self, unit: Unit) -> list[Op]:
        """The operations that a unit's cases go through, unless they have one of their own."""
        ops, only = unit.route.ops(*self.offered), self.job.only_ops
        return [op for op in ops if op in only] if only and unit != SMOKE else ops

    def cases_of(self, unit: Unit, span: slice = WHOLE) -> Iterator[tuple[Op, AnsweredCases]]:
        """The unit's cases with their right answers, for each operation that they go through."""
        if isinstance(unit, BuiltinUnit):
            for op in self.ops_for(unit):
                cases, rights = self.expected.get(unit, op)
                yield op, (cases[span], rights[span])
            return
        cases = unit.cases()[span]
        for op in self._ops_of(unit, cases):
            yield op, (cases, self.source.expect(op, [case.data for case in cases]))

    def sizes_of(self, unit: Unit) -> tuple[list[Op], list[int]]:
        """The operations that a unit's cases go through, and the length of each case."""
        if isinstance(unit, BuiltinUnit):
            ops = self.ops_for(unit)
            return ops, self.expected.sizes(unit) if ops else []
        cases = unit.cases()
        return self._ops_of(unit, cases), [len(case.data) for case in cases]

    def _ops_of(self, unit: FilePart, cases: list[Case]) -> list[Op]:
        if not (cases and (own := cases[0].op)):
            return self.ops_for(unit)
        wanted = own in (self.job.only_ops or Op) and unit.route.ops(*self.offered)
        return [own] if wanted else []
