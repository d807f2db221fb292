"""The entries that --update-baseline writes for a run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.batches import Batch, case_of, pin
from tokconform.baseline.file import Entry
from tokconform.baseline.gaps import declined, entry_gap, size_of
from tokconform.baseline.replay import Replay
from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Gap, Level, Verdict, well_formed
from tokconform.core.operations import parse_ids
from tokconform.diagnose import Diagnosis
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure

MOST_LISTED = 40  # a finding with more failures is pinned by the unit, to keep the file short
LONGEST_EXAMPLE = 1000  # bytes; enough for a conversation with tools


@dataclass
class _Failures:
    """A new entry takes an example from its failures, and reasons from entries that held them."""

    shortest: Failure | None = None
    forerunners: list[Entry] = field(default_factory=list)

    def note(self, accepted: Accepted, record: UnitRecord, failure: Failure) -> None:
        self.shortest = _better_example(self.shortest, failure)
        listed_by = accepted.listing(record.key, failure) if accepted.entries else []
        self.forerunners += [old for old in listed_by if old not in self.forerunners]


@dataclass
class _Pins(_Failures):
    """Cases as an entry lists them: one by one, or in batches."""

    cases: set[str] = field(default_factory=set)
    batches: set[str] = field(default_factory=set)

    def add(self, record: UnitRecord, cases: Sequence[Failure], count_in_run: int) -> None:
        # How far the ever longer inputs are asked depends on the load, so they are not batched.
        ladder = isinstance(record.unit, BuiltinUnit) and record.unit.ladder
        if ladder or count_in_run <= MOST_LISTED:
            self.cases.update(map(pin, cases))
            return
        for op in {case.op for case in cases}:
            self.batches.add(Batch.spell(record.key, [case for case in cases if case.op is op]))


@dataclass
class _Effect(_Failures):
    """What one cause does in a run."""

    verdicts: set[Verdict] = field(default_factory=set)


def updated_entries(
    accepted: Accepted,
    replay: Replay,
    result: RunResult,
    diagnosis: Diagnosis,
    stale: Sequence[Entry],
    level: Level | None,
    max_bytes: int | None,
) -> list[Entry]:
    """This run's failures and gaps, and the old entries that it could not speak for.

    Diagnosis only suggests causes. A failure that they do not reproduce is listed by its case.
    """
    entries = _still_standing(accepted, result, stale, level)
    kept = {cause for cause, entry in accepted.causes.items() if entry not in stale}
    suggested = set(filter(replay.can_replay, diagnosis.causes))
    replay = _with_useful_causes(replay.with_causes(kept), suggested, result)
    for cause, effect in _effects(accepted, replay, result).items():
        if cause not in kept or not all(accepted.accepts([cause], v) for v in effect.verdicts):
            entry = _entry(accepted, effect.shortest, level, cause=cause)
            earlier = entries[cause].verdicts if cause in entries else []
            entry.verdicts = sorted({*earlier, *effect.verdicts} - {Verdict.WRONG})
            forerunners = () if cause in accepted.causes else effect.forerunners
            entry.reason = _reason(accepted, entry, *forerunners)
            entries[cause] = entry
    titles = {bug.key: bug.title for bug in diagnosis.bugs}
    pinned = [
        (_entry(accepted, pins.shortest, level, finding=titles.get(key, key)), pins)
        for key, pins in _pins_by_finding(accepted, replay, result, diagnosis).items()
    ]
    for gap in sorted({entry_gap(gap) for gap in result.gaps if not gap.cuts_short}):
        entry = _entry(accepted, None, level)
        entry.gap, entry.size = gap, size_of(gap, result, max_bytes)
        pinned.append((entry, _declined_pins(result) if gap is Gap.DECLINED else _Pins()))
    for entry, pins in pinned:
        rest = entries.get(entry.name, entry)
        entry.cases = sorted({*pins.cases, *rest.cases})
        entry.batches = sorted({*pins.batches, *rest.batches})
        entry.reason = _reason(accepted, entry, *pins.forerunners)
        entries[entry.name] = entry
    return list(entries.values())


def _still_standing(
    accepted: Accepted, result: RunResult, stale: Sequence[Entry], level: Level | None
) -> dict[str, Entry]:
    """What this run leaves of the old entries, by name."""
    entries: dict[str, Entry] = {}
    for old in accepted.entries:
        entry = _not_run(old, result)
        met = level and level.depth >= (old.level or level).depth
        whole_gap = old.gap and not (old.cases or old.batches) and not met
        if (entry.cause or entry.cases or entry.batches or whole_gap) and entry not in stale:
            first = entries.setdefault(entry.name, entry)
            first.cases = sorted({*first.cases, *entry.cases})
            first.batches = sorted({*first.batches, *entry.batches})
    return entries


def _with_useful_causes(old: Replay, suggested: set[str], result: RunResult) -> Replay:
    """Add the suggested causes that reproduce a failure which the old ones do not."""
    replay = old.with_causes({*old.choices, *suggested})
    while True:
        useful = {
            cause
            for record in result.records
            for before, now in zip(old.needed_in(record), replay.needed_in(record), strict=True)
            if not before
            for cause in now
        }
        fewer = replay.with_causes({*old.choices, *useful})
        if fewer is replay:
            return replay
        replay = fewer


def _effects(accepted: Accepted, replay: Replay, result: RunResult) -> dict[str, _Effect]:
    effects: dict[str, _Effect] = defaultdict(_Effect)
    for record in result.records:
        for failure, causes in zip(record.failures, replay.needed_in(record), strict=True):
            for effect in (effects[cause] for cause in causes):
                effect.verdicts.add(failure.verdict)
                effect.note(accepted, record, failure)
    return effects


def _better_example(so_far: Failure | None, failure: Failure) -> Failure | None:
    """The shorter of the two, if an entry can hold its input."""
    data = failure.case.data
    shorter = so_far is None or len(data) < len(so_far.case.data)
    return failure if shorter and len(data) <= LONGEST_EXAMPLE and well_formed(data) else so_far


def _pins_by_finding(
    accepted: Accepted, replay: Replay, result: RunResult, diagnosis: Diagnosis
) -> dict[str, _Pins]:
    """The failures that no cause reproduces, by the key of their finding."""

    def unreproduced() -> Iterator[tuple[UnitRecord, str, list[Failure]]]:
        for record, attributions in diagnosis.beside(result.records):
            by_finding = defaultdict(list)
            rows = zip(record.failures, attributions, replay.needed_in(record), strict=True)
            for failure, attribution, causes in rows:
                if attribution.steady and not causes:
                    by_finding[attribution.finding].append(failure)
            yield from ((record, key, failures) for key, failures in by_finding.items())

    counts: Counter[str] = Counter()
    for _, key, failures in unreproduced():
        counts[key] += len(failures)
    pins: dict[str, _Pins] = defaultdict(_Pins)
    for record, key, failures in unreproduced():
        pins[key].add(record, failures, counts[key])
        for failure in failures:
            pins[key].note(accepted, record, failure)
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
    example: Failure | None,
    level: Level | None,
    cause: str = "",
    finding: str = "",
) -> Entry:
    vocabulary, oracle = accepted.scope
    entry = Entry(vocabulary=vocabulary, oracle=oracle, cause=cause, finding=finding)
    if example:
        entry.op, data = example.op, example.case.data
        entry.example = parse_ids(data) if example.op.takes_ids else data.decode()
    entry.level = None if cause and entry.example is not None else level
    return entry


def _reason(accepted: Accepted, entry: Entry, *forerunners: Entry) -> str:
    """The reasons of the old entries that are about the same bug."""
    marks = _marks(entry)
    alike = (old for old in accepted.entries if old.gap is entry.gap and marks & _marks(old))
    reasons = dict.fromkeys(old.reason for old in (*alike, *forerunners) if old.reason)
    # An earlier update may have joined two of them already.
    return " ".join(r for r in reasons if not any(r in other and r != other for other in reasons))


def _marks(entry: Entry) -> set[object]:
    """Two entries that share one of these are about one bug."""
    name = entry.cause.partition("=")[0] or entry.name
    batches = list(map(Batch.parse, entry.batches))
    return {name, *map(case_of, entry.cases), *((b.unit, b.op, b.places) for b in batches)}
