"""What a baseline accepts of one target on one vocabulary."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tokconform.baseline.batches import Batch, case_of, digest_of, pin
from tokconform.baseline.file import Baseline, Coverage, Entry, scope
from tokconform.baseline.first_release import came_later
from tokconform.core.model import Gap, Verdict
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.run.unit import Failure


@dataclass(frozen=True)
class Accepted:
    scope: tuple[str, str]
    entries: Sequence[Entry]
    causes: Mapping[str, Entry]  # those accepted for a vocabulary hold for its probes too
    coverage: Coverage | None  # that the target had on this vocabulary or probe

    @classmethod
    def of(cls, baseline: Baseline, vocabulary: str, probe: str | None, oracle: str) -> "Accepted":
        real = scope(vocabulary, oracle)
        own = scope(f"{vocabulary}/probe:{probe}", oracle) if probe else real
        causes = {e.cause: e for e in baseline.entries if e.cause and e.scope in (own, real)}
        recorded = (c for c in baseline.coverage if scope(c.vocabulary, "") == real)
        coverage = next((c for c in recorded if not probe or probe in c.probes), None)
        return cls(own, [e for e in baseline.entries if e.scope == own], causes, coverage)

    @cached_property
    def pins(self) -> dict[str, Entry]:
        return {pin: entry for entry in self.entries for pin in entry.cases}

    @cached_property
    def pinned_cases(self) -> frozenset[str]:
        return frozenset(map(case_of, self.pins))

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

    def accepts(self, causes: Sequence[str], verdict: Verdict) -> bool:
        entries = [self.causes.get(cause) for cause in causes]
        fails_so = verdict is Verdict.WRONG or any(e and verdict in e.verdicts for e in entries)
        return bool(entries) and all(entries) and fails_so

    def excusing_singly(
        self, failures: Sequence[Failure], causes: Iterable[Sequence[str]]
    ) -> Iterator[Entry | None]:
        """For each failure, the entry that accepts it by its causes or by its own pin."""
        for failure, names in zip(failures, causes, strict=True):
            if self.causes and self.accepts(names, failure.verdict):
                yield self.causes[names[-1]]
            else:
                yield self.pins.get(pin(failure)) if self.pins else None

    def excusing(
        self, unit: str, failures: Sequence[Failure], causes: Sequence[Sequence[str]]
    ) -> list[Entry | None]:
        """For each of a unit's failures, the entry that accepts it, singly or in a batch."""
        found = list(self.excusing_singly(failures, causes))
        rest = [n for n, entry in enumerate(found) if entry is None]
        for batch, entry in self.batches.get(unit, ()):
            held = [n for n, f in enumerate(failures) if batch.holds(f)] if batch.op else rest
            if not entry.gap and digest_of(failures[n] for n in held) == batch.digest:
                for n in held:
                    found[n] = found[n] or entry
        if self.predates(unit):
            for n in (n for n in rest if not causes[n]):
                found[n] = self._presumed_entry(failures[n])
        return found

    def predates(self, unit: str) -> bool:
        """Whether the baseline was written by a release that did not have this unit."""
        return self.coverage is None and came_later(unit) and unit not in self.batches

    def _presumed_entry(self, failure: Failure) -> Entry | None:
        """The entry without a cause that may be this failure's bug, which it could not have pinned.

        Nothing can tell whether it is, so the gate stays as strict as it was, and no stricter.
        """
        if case_of(pin(failure)) in self.pinned_cases:
            return None
        unnamed = (entry for entry in self.entries if not (entry.cause or entry.gap))
        route = failure.op.route
        if failure.op in DERIVED_OPS:  # it inherits the bugs of the operations that it builds on
            route = Route.IDS if failure.op.takes_ids else Route.SPECIAL
        # An entry records its operation only together with an example.
        alike = (e for e in unnamed if e.example is None or e.op.route is route)
        return next(alike, None)

    def knows_place(self, unit: str, case: Failure, as_gap: bool = False) -> bool:
        """Whether a batch holds this case, whatever its answer was then."""
        batches = self.batches.get(unit, ())
        return any(bool(entry.gap) == as_gap and batch.holds(case) for batch, entry in batches)
