"""What a baseline accepts of one target on one vocabulary."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tokconform.baseline.batches import Batch, case_of, digest_of, pin
from tokconform.baseline.file import Baseline, Coverage, Entry, scope
from tokconform.core.model import Gap, Level, Verdict, case_id
from tokconform.core.operations import Op
from tokconform.run.unit import Failure


@dataclass(frozen=True)
class Accepted:
    scope: tuple[str, str]
    entries: Sequence[Entry]
    causes: Mapping[str, Entry]  # those accepted for a vocabulary hold for its probes too
    coverage: Coverage | None  # that the target had on this vocabulary or probe
    edition: int  # of the built-in cases

    @classmethod
    def of(cls, baseline: Baseline, vocabulary: str, probe: str | None, oracle: str) -> "Accepted":
        real = scope(vocabulary, oracle)
        own = scope(f"{vocabulary}/probe:{probe}", oracle) if probe else real
        causes = {e.cause: e for e in baseline.entries if e.cause and e.scope in (own, real)}
        recorded = (c for c in baseline.coverage if c.scope == real and c.level)
        coverage = next((c for c in recorded if not probe or probe in c.probes), None)
        entries = [e for e in baseline.entries if e.scope == own]
        return cls(own, entries, causes, coverage, baseline.edition_for(real))

    @cached_property
    def pins(self) -> dict[str, Entry]:
        return {pin: entry for entry in self.entries for pin in entry.cases}

    @cached_property
    def _failing_cases(self) -> set[str]:
        return {case_of(pin) for pin, entry in self.pins.items() if not entry.gap}

    @cached_property
    def batches(self) -> dict[str, list[tuple[Batch, Entry]]]:
        """By the key of their unit."""
        found = defaultdict(list)
        for entry in self.entries:
            for batch in map(Batch.parse, entry.batches):
                found[batch.unit].append((batch, entry))
        return dict(found)

    @property
    def examples(self) -> dict[str, tuple[Op, bytes]]:
        with_cause = (entry for entry in self.entries if entry.cause)
        return {e.cause: (e.op, e.example_data) for e in with_cause if e.example_data is not None}

    @property
    def never_stalled(self) -> bool:
        """Whether the baseline records that every long input was answered in time."""
        return self.coverage is not None and all(e.gap is not Gap.TOO_SLOW for e in self.entries)

    def covers(self, level: Level) -> bool:
        """Whether the baseline records that the port was judged at this level, or a higher one."""
        recorded = self.coverage.level if self.coverage else None
        return recorded is not None and recorded.depth >= level.depth

    def accepts(self, causes: Sequence[str], verdict: Verdict) -> bool:
        """Whether a failure that these causes reproduce is accepted with this verdict."""
        entries = [self.causes.get(cause) for cause in causes]
        fails_so = verdict is Verdict.WRONG or any(e and verdict in e.verdicts for e in entries)
        return bool(entries) and all(entries) and fails_so

    def excuses_singly(
        self, failures: Sequence[Failure], causes: Iterable[Sequence[str]]
    ) -> list[bool]:
        """Whether each failure is accepted for the causes that reproduce it, or is listed."""
        return [
            self.accepts(names, failure.verdict) or (bool(self.pins) and pin(failure) in self.pins)
            for failure, names in zip(failures, causes, strict=True)
        ]

    def excuses(
        self, unit: str, failures: Sequence[Failure], causes: Iterable[Sequence[str]]
    ) -> list[bool]:
        """Whether each of a unit's failures is accepted, singly or in a batch."""
        excused = self.excuses_singly(failures, causes)
        rest = [n for n, done in enumerate(excused) if not done]
        for batch, entry in self.batches.get(unit, ()):
            held = [n for n, f in enumerate(failures) if batch.holds(f)] if batch.op else rest
            if not entry.gap and digest_of(failures[n] for n in held) == batch.digest:
                for n in held:
                    excused[n] = True
        return excused

    def listing(self, unit: str, failure: Failure) -> list[Entry]:
        """The entries that may hold this failure by its case, and not by a cause."""
        if entry := self.pins.get(pin(failure)):
            return [entry]
        batches = self.batches.get(unit, ())
        return [e for batch, e in batches if not e.gap and (batch.holds(failure) or not batch.op)]

    def accepting(self, unit: str, failure: Failure, causes: Sequence[str]) -> list[Entry]:
        """The entries by which an accepted failure is accepted. `causes` reproduce it."""
        if self.accepts(causes, failure.verdict):
            return [self.causes[cause] for cause in causes]
        return self.listing(unit, failure)

    def lists_case(self, unit: str, failure: Failure) -> bool:
        """Whether this case is listed as failing, whatever its answer was then."""
        listed = self.pins and case_id(failure.op, failure.case.data) in self._failing_cases
        return bool(listed) or self.knows_place(unit, failure)

    def knows_place(self, unit: str, case: Failure, as_gap: bool = False) -> bool:
        """Whether a batch holds this case, whatever its answer was then."""
        batches = self.batches.get(unit, ())
        return any(bool(entry.gap) == as_gap and batch.holds(case) for batch, entry in batches)
