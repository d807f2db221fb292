"""The entries that --update-baseline writes for a run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from tokconform.baseline.accepted import Accepted, batch, case_of, pin, unit_of
from tokconform.baseline.file import Entry
from tokconform.cases.builtin import BuiltinUnit
from tokconform.diagnose import Diagnosis
from tokconform.model import Level, Verdict, well_formed
from tokconform.report.model import Finding
from tokconform.run.result import RunResult

MOST_LISTED = 40  # a finding with more failures is pinned by the unit, to keep the file short
LONGEST_EXAMPLE = 200  # bytes


@dataclass
class _Pins:
    cases: set[str] = field(default_factory=set)
    batches: set[str] = field(default_factory=set)


def updated_entries(
    accepted: Accepted,
    result: RunResult,
    diagnosis: Diagnosis,
    stale: Sequence[Entry],
    level: Level | None,
) -> list[Entry]:
    """This run's failures, and the old entries that it could not speak for. Reasons carry over."""
    findings = {finding.key: finding for finding in diagnosis.findings}
    entries: dict[str, Entry] = {}
    for old in accepted.entries:
        entry = _not_run(old, result)
        if (entry.cause or entry.cases or entry.batches) and entry not in stale:
            first = entries.setdefault(entry.name, entry)
            first.cases = sorted({*first.cases, *entry.cases})
            first.batches = sorted({*first.batches, *entry.batches})
    for cause, verdicts in diagnosis.causes.items():
        covered = all(accepted.accepts([cause], verdict) for verdict in verdicts)
        if not covered or accepted.causes[cause] in stale:
            entry = _entry(accepted, findings.get(cause), level, cause=cause)
            entry.verdicts = sorted(verdicts - {Verdict.WRONG})
            entry.reason = _reason(accepted, entry)
            entries[entry.name] = entry
    for key, pins in _pins(result, diagnosis).items():
        entry = _entry(accepted, findings[key], level, finding=findings[key].title)
        rest = entries.get(entry.name, entry)
        entry.cases = sorted({*pins.cases, *rest.cases})
        entry.batches = sorted({*pins.batches, *rest.batches})
        entry.reason = _reason(accepted, entry)
        entries[entry.name] = entry
    return list(entries.values())


def _pins(result: RunResult, diagnosis: Diagnosis) -> dict[str, _Pins]:
    """What to record for each finding that has no cause, by its key."""
    counts = {finding.key: finding.count for finding in diagnosis.findings}
    pins: dict[str, _Pins] = defaultdict(_Pins)
    for record, attributions in diagnosis.beside(result.records):
        # How far a ladder is climbed depends on the load, so its cases are pinned singly.
        ladder = isinstance(record.unit, BuiltinUnit) and record.unit.ladder
        batched: dict[str, list[str]] = defaultdict(list)
        for failure, (causes, key, steady) in zip(record.failures, attributions, strict=True):
            if causes or not steady:
                continue
            if ladder or counts[key] <= MOST_LISTED:
                pins[key].cases.add(pin(failure))
            else:
                batched[key].append(pin(failure))
        # A batch is matched against a unit's failures less those pinned singly, repeats and all.
        singly = {name for some in pins.values() for name in some.cases}
        rest = [name for some in batched.values() for name in some if name not in singly]
        for key in batched:
            pins[key].batches.add(batch(record.key, rest))
    return pins


def _not_run(entry: Entry, result: RunResult) -> Entry:
    """The entry, less the cases and units that this run has judged anew."""
    cases = [pin for pin in entry.cases if case_of(pin) not in result.watched]
    batches = [batch for batch in entry.batches if unit_of(batch) not in result.whole_units]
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
        entry.example = data.decode() if found.op.takes_text else found.input.ids
    entry.level = None if cause and entry.example is not None else level
    return entry


def _reason(accepted: Accepted, entry: Entry) -> str:
    marks = _marks(entry)
    kin = (old for old in accepted.entries if not marks.isdisjoint(_marks(old)))
    return " ".join(dict.fromkeys(old.reason for old in kin if old.reason))


def _marks(entry: Entry) -> set[str]:
    """Two entries that share one of these are about one bug."""
    name = entry.cause.partition("=")[0] or entry.finding
    return {name, *map(case_of, entry.cases), *map(unit_of, entry.batches)}
