"""What a run found: the results of its units, added up, with the failures kept on disk."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Answer, Case, Gap, Verdict
from tokconform.core.operations import Op
from tokconform.report.model import Timing
from tokconform.run.session import Unit
from tokconform.run.unit import Failure, Fate, UnitResult, shortest_unanswered
from tokconform.system.spool import Spool

MOST_MISRECORDED = 20  # that are kept to be shown
REVISITED_FILE_UNITS = 4  # of a user's corpus, whose passing cases diagnosis may look at again


class UnitRecord(NamedTuple):
    number: int  # its place in the plan
    corpus: str
    key: str
    unit: Unit | None  # kept where it may be looked at again
    failures: Sequence[Failure]
    not_passed: Mapping[Op, set[int]]
    earlier: Sequence[BuiltinUnit]
    unanswered: Sequence[Failure] = ()


@dataclass(frozen=True, kw_only=True)
class RunResult:
    records: Spool[UnitRecord]
    operations: tuple[Op, ...] = ()
    raw: bool = False
    chat_options: bool = False
    unmatched: tuple[Op, ...] = ()  # that the target offers, and there are no expected answers for
    only_in_other_port: tuple[Op, ...] = ()  # under --against-port
    fates: Counter[Fate] = field(default_factory=Counter)
    stopped: Gap | None = None  # why the plan was not run to its end
    uncounted: bool = False  # there was no time to count all the cases that were not run
    wiring: str = ""  # what the smoke check found
    release: str = ""  # which release of tokenizers the port follows, as a sentence
    refusal: str = ""  # on a probe that it did not load, the port's own words
    whole_units: frozenset[str] = frozenset()  # keys of the indivisible units that ran to their end
    watched: Mapping[str, Verdict] = field(default_factory=dict)
    # How the example of each accepted cause fared, if it could be asked: None if it passed.
    examples: Mapping[str, Failure | None] = field(default_factory=dict)
    unanswered: Sequence[Failure] = ()  # the shortest that was declined, and that was too slow
    misrecorded: Sequence[tuple[Op, Case, Answer]] = ()
    misrecorded_count: int = 0
    skipped_records: Counter[str] = field(default_factory=Counter)
    timings: Sequence[Timing] = ()
    restarts: int = 0
    passing_stalls: int = 0
    log: str = ""
    file_units: int = 0

    @property
    def offered(self) -> list[str]:
        """All that a baseline holds the port to offering."""
        return [*self.operations, *["raw"] * self.raw, *["chat_options"] * self.chat_options]

    @property
    def verdicts(self) -> Counter[Verdict]:
        counts: Counter[Verdict] = Counter()
        for fate, count in self.fates.items():
            if fate.verdict:
                counts[fate.verdict] += count
        return counts

    @property
    def judged(self) -> int:
        return sum(n for v, n in self.verdicts.items() if v.judges)

    @property
    def judged_ops(self) -> set[Op]:
        return {fate.op for fate in self.fates if fate.verdict and fate.verdict.judges}

    @property
    def gaps(self) -> set[Gap]:
        return {gap for gap in (self.stopped, *(fate.gap for fate in self.fates)) if gap}

    @property
    def cut_short(self) -> bool:
        return any(gap.cuts_short for gap in self.gaps)

    def without(self, gap: Gap) -> "RunResult":
        fates = Counter({fate: n for fate, n in self.fates.items() if fate.gap is not gap})
        return replace(self, fates=fates, stopped=None if self.stopped is gap else self.stopped)

    def including(
        self, number: int, unit: Unit, key: str, more: UnitResult, indivisible: bool = False
    ) -> "RunResult":
        """This result and one more unit's. The two share `records`, which grows."""
        builtin = isinstance(unit, BuiltinUnit)
        kept = unit if builtin or self.file_units < REVISITED_FILE_UNITS else None
        if kept or more.failures or more.unanswered:
            self.records.append(
                UnitRecord(
                    number,
                    unit.corpus,
                    key,
                    kept,
                    more.failures,
                    more.not_passed,
                    more.earlier,
                    more.unanswered,
                )
            )
        whole = indivisible and not any(fate.gap and fate.gap.cuts_short for fate in more.fates)
        return replace(
            self,
            fates=self.fates + more.fates,
            whole_units=self.whole_units | {key} if whole else self.whole_units,
            watched={**self.watched, **more.watched},
            unanswered=shortest_unanswered([*self.unanswered, *more.unanswered]),
            misrecorded=[*self.misrecorded, *more.misrecorded][:MOST_MISRECORDED],
            misrecorded_count=self.misrecorded_count + len(more.misrecorded),
            skipped_records=self.skipped_records + Counter(more.skipped_records),
            timings=[*self.timings, *more.timings],
            restarts=self.restarts + more.restarts,
            passing_stalls=self.passing_stalls + more.passing_stalls,
            log=more.log or self.log,
            file_units=self.file_units + (not builtin),
        )
