"""Hold one run to its baseline: what is excused, what is stale, and what an update would record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from tokconform.faults import Choice
from tokconform.judge.baseline import Entry, scope
from tokconform.judge.bench import Failure
from tokconform.judge.lab import Lab, Theory, same
from tokconform.model import Level, Status, Verdict, case_id, well_formed
from tokconform.operations import Op
from tokconform.report.model import Finding
from tokconform.storage import digest

MOST_LISTED = 40  # a finding with more failures is pinned by the unit, to keep the file short
LONGEST_EXAMPLE = 200


def pin(failure: Failure) -> str:
    """The case, and how it fails. A port's own words may vary, so they are left out."""
    answer = failure.got.payload if failure.got.ok else b""
    return f"{case_id(failure.op, failure.case.data)}:{digest(failure.verdict.value, answer)[:8]}"


def batch(unit: str, pins: Iterable[str]) -> str:
    ordered = sorted(pins)
    return f"{unit} {len(ordered)} {digest(ordered)}"


def _unit_of(batch: str) -> str:
    return batch.rsplit(" ", 2)[0]


@dataclass
class Pins:
    """What an update would record for one unexplained finding."""

    cases: set[str] = field(default_factory=set)
    batches: set[str] = field(default_factory=set)


class Gate:
    def __init__(self, entries: Sequence[Entry], vocabulary: str, oracle: str) -> None:
        self.scope = scope(vocabulary, oracle)
        self.entries = [entry for entry in entries if entry.scope == self.scope]
        # A cause that is accepted for a vocabulary is accepted for its probes.
        parent = scope(vocabulary.partition("/probe:")[0], oracle)
        self.causes = {
            Choice.parse(entry.cause): entry
            for entry in entries
            if entry.cause and entry.scope in (self.scope, parent)
        }
        self.pins = {pin for entry in self.entries for pin in entry.cases}
        self.batches = {batch for entry in self.entries for batch in entry.batches}
        self.batched = frozenset(map(_unit_of, self.batches))
        self.watched = frozenset(pin.partition(":")[0] for pin in self.pins)
        self.verdicts: dict[str, Verdict] = {}  # of the watched cases that ran
        self.whole_units: dict[str, bool] = {}  # that ran in full: whether any failure was left

    def note_unit(self, unit: str) -> None:
        if unit in self.batched:
            self.whole_units.setdefault(unit, False)

    def accepts(self, causes: Theory, verdict: Verdict) -> bool:
        entries = [self.causes.get(cause) for cause in causes]
        fails_so = verdict is Verdict.WRONG or any(e and verdict in e.verdicts for e in entries)
        return bool(entries) and all(entries) and fails_so

    def excuse(
        self, unit: str, failures: Sequence[Failure], causes: Sequence[Theory]
    ) -> list[bool]:
        if not (self.entries or self.causes):
            return [False] * len(failures)
        excused = [
            self.accepts(theory, failure.verdict) or pin(failure) in self.pins
            for failure, theory in zip(failures, causes, strict=True)
        ]
        rest = [pin(failure) for failure, done in zip(failures, excused, strict=True) if not done]
        if rest and unit in self.whole_units:
            self.whole_units[unit] = True
        return [True] * len(failures) if rest and batch(unit, rest) in self.batches else excused

    def stale(
        self, lab: Lab, named: set[Choice], refuted: set[tuple[Op, Choice]], covered: Level | None
    ) -> Iterator[tuple[Entry, str]]:
        """Entries that no longer hold. `covered` is the level, if all of its cases ran."""
        for entry in self.entries:
            met = bool(covered and covered.depth >= (entry.level or Level.STANDARD).depth)
            if entry.cause:
                choice = Choice.parse(entry.cause)
                if choice not in named and (
                    why := self._why_gone(
                        lab, entry, (entry.op, choice) in refuted, met, bool(covered)
                    )
                ):
                    yield entry, why
                continue
            verdicts = [self.verdicts.get(pin.partition(":")[0]) for pin in entry.cases]
            units = [self.whole_units.get(_unit_of(batch)) for batch in entry.batches]
            if Verdict.PASS in verdicts or False in units:
                yield entry, "has cases that now pass"
            elif Verdict.UNSUPPORTED in verdicts:
                yield entry, "has cases that are now unsupported"
            elif met and entry.level and not any(verdicts) and not any(units):
                yield entry, "matches no case"

    def _why_gone(self, lab: Lab, entry: Entry, refuted: bool, met: bool, whole: bool) -> str:
        data = entry.example_data
        if entry.op not in lab.bench.target.ops and entry.example is not None and whole:
            return f"is about {entry.op}, which the port no longer offers"
        if data is None or entry.op not in lab.bench.target.ops:
            return "no longer shows" if met or refuted else ""
        lab.renew()
        seen = lab.observe(entry.op, data)
        if seen.verdict is Verdict.PASS:
            return "now passes"
        if seen.got.status is Status.UNSUPPORTED:
            return "is now unsupported"
        reproduced = same(lab.predict(self.causes, entry.op, seen), seen.got)
        return (
            "no longer fails in that way"
            if refuted or (seen.verdict.fails and not reproduced)
            else ""
        )

    def updated(
        self,
        findings: Sequence[Finding],
        causes: Mapping[Choice, set[Verdict]],
        pins: Mapping[str, Pins],
        stale: list[Entry],
        level: Level | None,
    ) -> list[Entry]:
        """This run's failures, and what it could not speak for. Reasons carry over."""
        by_key = {finding.key: finding for finding in findings}
        entries: dict[str, Entry] = {}
        for entry in map(self._unseen, self.entries):
            if (entry.cause or entry.cases or entry.batches) and entry not in stale:
                first = entries.setdefault(entry.name, entry)
                first.cases = sorted({*first.cases, *entry.cases})
                first.batches = sorted({*first.batches, *entry.batches})
        for choice, verdicts in causes.items():
            if (
                not all(self.accepts((choice,), v) for v in verdicts)
                or self.causes[choice] in stale
            ):
                entry = self._entry(by_key.get(str(choice)), level, cause=str(choice))
                entry.verdicts = sorted(verdicts - {Verdict.WRONG})
                entry.reason = self._reason(entry)
                entries[entry.name] = entry
        for key, pinned in pins.items():
            entry = self._entry(by_key[key], level, finding=by_key[key].title)
            rest = entries.get(entry.name, entry)
            entry.cases = sorted({*pinned.cases, *rest.cases})
            entry.batches = sorted({*pinned.batches, *rest.batches})
            entry.reason = self._reason(entry)
            entries[entry.name] = entry
        return list(entries.values())

    def _reason(self, entry: Entry) -> str:
        marks = _marks(entry)
        kin = (old for old in self.entries if not marks.isdisjoint(_marks(old)))
        return " ".join(dict.fromkeys(old.reason for old in kin if old.reason))

    def _unseen(self, entry: Entry) -> Entry:
        cases = [pin for pin in entry.cases if pin.partition(":")[0] not in self.verdicts]
        batches = [batch for batch in entry.batches if _unit_of(batch) not in self.whole_units]
        return msgspec.structs.replace(entry, cases=cases, batches=batches)

    def _entry(
        self, found: Finding | None, level: Level | None, cause: str = "", finding: str = ""
    ) -> Entry:
        """A cause that shows only together with another has no finding of its own."""
        entry = Entry(vocabulary=self.scope[0], oracle=self.scope[1], cause=cause, finding=finding)
        if found and len(data := found.input.raw) <= LONGEST_EXAMPLE and well_formed(data):
            entry.op, entry.example = (
                found.op,
                data.decode() if found.op.takes_text else found.input.ids,
            )
        entry.level = None if cause and entry.example is not None else level
        return entry


def _marks(entry: Entry) -> set[str]:
    """What tells that two entries are about one bug."""
    name = entry.cause.partition("=")[0] or entry.finding
    return {name, *(pin[:16] for pin in entry.cases), *map(_unit_of, entry.batches)}
