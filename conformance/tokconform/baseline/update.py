"""The entries that --update-baseline writes for a run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.batches import Batch, case_of, pin
from tokconform.baseline.file import Entry
from tokconform.baseline.gaps import declined, entry_gap, size_of
from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Gap, Level, Verdict, well_formed
from tokconform.diagnose import Diagnosis
from tokconform.report.model import Finding
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure

MOST_LISTED = 40  # a finding with more failures is pinned by the unit, to keep the file short
LONGEST_EXAMPLE = 200  # bytes


@dataclass
class _Pins:
    cases: set[str] = field(default_factory=set)
    batches: set[str] = field(default_factory=set)

    def add(self, record: UnitRecord, cases: Sequence[Failure], count_in_run: int) -> None:
        # How far a ladder is climbed depends on the load, so its cases are pinned singly.
        ladder = isinstance(record.unit, BuiltinUnit) and record.unit.ladder
        if ladder or count_in_run <= MOST_LISTED:
            self.cases.update(map(pin, cases))
            return
        for op in {case.op for case in cases}:
            self.batches.add(Batch.spell(record.key, [case for case in cases if case.op is op]))


def updated_entries(
    accepted: Accepted,
    result: RunResult,
    diagnosis: Diagnosis,
    stale: Sequence[Entry],
    explained: Mapping[str, Sequence[Entry]],
    level: Level | None,
    max_bytes: int | None,
) -> list[Entry]:
    """This run's failures and gaps, and the old entries that it could not speak for.

    Reasons carry over, also to a cause from the entries without one that it has `explained`.
    """
    findings = {finding.key: finding for finding in diagnosis.findings}
    entries: dict[str, Entry] = {}
    for old in accepted.entries:
        entry = _not_run(old, result)
        met = level and level.depth >= (old.level or level).depth
        whole_gap = old.gap and not (old.cases or old.batches) and not met
        if (entry.cause or entry.cases or entry.batches or whole_gap) and entry not in stale:
            first = entries.setdefault(entry.name, entry)
            first.cases = sorted({*first.cases, *entry.cases})
            first.batches = sorted({*first.batches, *entry.batches})
    for cause, verdicts in diagnosis.causes.items():
        covered = all(accepted.accepts([cause], verdict) for verdict in verdicts)
        if not covered or accepted.causes[cause] in stale:
            entry = _entry(accepted, findings.get(cause), level, cause=cause)
            entry.verdicts = sorted(verdicts - {Verdict.WRONG})
            entry.reason = _reason(accepted, entry, *explained.get(cause, ()))
            entries[entry.name] = entry
    pinned = [
        (_entry(accepted, findings[key], level, finding=findings[key].title), pins)
        for key, pins in _pins_by_finding(result, diagnosis).items()
    ]
    for gap in sorted({entry_gap(gap) for gap in result.gaps if not gap.cuts_short}):
        entry = _entry(accepted, None, level)
        entry.gap, entry.size = gap, size_of(gap, result, max_bytes)
        pinned.append((entry, _declined_pins(result) if gap is Gap.DECLINED else _Pins()))
    for entry, pins in pinned:
        rest = entries.get(entry.name, entry)
        entry.cases = sorted({*pins.cases, *rest.cases})
        entry.batches = sorted({*pins.batches, *rest.batches})
        entry.reason = _reason(accepted, entry)
        entries[entry.name] = entry
    return list(entries.values())


def _pins_by_finding(result: RunResult, diagnosis: Diagnosis) -> dict[str, _Pins]:
    """What to record for each finding that has no cause, by its key."""
    counts = {finding.key: finding.count for finding in diagnosis.findings}
    pins: dict[str, _Pins] = defaultdict(_Pins)
    for record, attributions in diagnosis.beside(result.records):
        by_finding = defaultdict(list)
        for failure, attribution in zip(record.failures, attributions, strict=True):
            if attribution.steady and not attribution.causes:
                by_finding[attribution.finding].append(failure)
        for key, failures in by_finding.items():
            pins[key].add(record, failures, counts[key])
    return pins


def _declined_pins(result: RunResult) -> _Pins:
    pins, count = _Pins(), result.verdicts[Verdict.UNSUPPORTED]
    for record, cases in declined(result):
        pins.add(record, cases, count)
    return pins


def _not_run(entry: Entry, result: RunResult) -> Entry:
    """The entry, less the cases and units that this run has judged anew."""
    cases = [pin for pin in entry.cases if case_of(pin) not in result.watched]
    batches = [
        batch for batch in entry.batches if Batch.parse(batch).unit not in result.whole_units
    ]
    return replace(entry, cases=cases, batches=batches)


def _entry(
    accepted: Accepted,
    found: Finding | None,
    level: Level | None,
    cause: str = "",
    finding: str = "",
) -> Entry:
    """`found` is None for a cause that shows only together with another."""
    vocabulary, oracle = accepted.scope
    entry = Entry(vocabulary=vocabulary, oracle=oracle, cause=cause, finding=finding)
    if found and len(data := found.input.raw) <= LONGEST_EXAMPLE and well_formed(data):
        entry.op = found.op
        entry.example = found.input.ids if found.op.takes_ids else data.decode()
    entry.level = None if cause and entry.example is not None else level
    return entry


def _reason(accepted: Accepted, entry: Entry, *forerunners: Entry) -> str:
    marks = _marks(entry)
    alike = (old for old in accepted.entries if old.gap is entry.gap and marks & _marks(old))
    return " ".join(dict.fromkeys(old.reason for old in (*alike, *forerunners) if old.reason))


def _marks(entry: Entry) -> set[object]:
    """Two entries that share one of these are about one bug."""
    name = entry.cause.partition("=")[0] or entry.name
    batches = list(map(Batch.parse, entry.batches))
    return {name, *map(case_of, entry.cases), *((b.unit, b.op, b.places) for b in batches)}
