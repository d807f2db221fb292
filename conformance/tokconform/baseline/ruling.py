"""A baseline's ruling on a run: what it excuses, what is stale, and what an update writes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.file import Entry
from tokconform.baseline.gaps import GapRuling, rule_on_gap
from tokconform.baseline.stale import stale_entries
from tokconform.baseline.update import updated_entries
from tokconform.core.model import Gap, Level
from tokconform.diagnose import Attribution, Diagnosis
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure


class Extent(NamedTuple):
    """How much a run was asked to do."""

    level: Level
    whole: bool  # all of that level's cases, and no others
    max_bytes: int | None


class Unexcused(NamedTuple):
    """The failures of one finding that the baseline does not accept."""

    number: int
    newest: Failure  # the shortest, of those that the baseline has never met if there are any
    met: bool  # a batch holds that case, but the batch has changed


@dataclass(frozen=True)
class Ruling:
    accepted: Accepted
    gaps: Mapping[Gap, GapRuling]
    stale: Sequence[tuple[Entry, str]] = ()  # each with the words that say why
    lost_operations: Sequence[str] = ()
    # Causes that explain the failures of entries that name none, and that those so accept.
    explained: Mapping[str, Sequence[Entry]] = field(default_factory=dict)
    presumed: int = 0  # failures that are excused only because the baseline predates their units
    new_entries: list[Entry] | None = None  # for an update, which accepts all that it can pin
    unexcused: Mapping[str, Unexcused] | None = None  # by finding; None if nothing is accepted

    def excuse(self, record: UnitRecord, attributions: Sequence[Attribution]) -> list[bool]:
        if self.new_entries is not None:
            return [attribution.steady for attribution in attributions]
        causes = [attribution.causes for attribution in attributions]
        entries = self.accepted.excusing(record.key, record.failures, causes)
        return [
            entry is not None or (bool(self.explained) and self._inherited(names))
            for entry, names in zip(entries, causes, strict=True)
        ]

    def _inherited(self, causes: Sequence[str]) -> bool:
        others = [cause for cause in causes if cause not in self.explained]
        return len(others) < len(causes) and all(cause in self.accepted.causes for cause in others)


def rule(
    accepted: Accepted, result: RunResult, diagnosis: Diagnosis, extent: Extent, update: bool
) -> Ruling:
    sound = (result.judged > 0 or bool(result.refusal)) and not diagnosis.interrupted
    covered = extent.level if extent.whole and not result.cut_short else None
    gaps = {
        g: rule_on_gap(g, accepted, result, extent.level, extent.max_bytes) for g in result.gaps
    }
    offered = [*result.operations, *["raw"] * result.raw]
    recorded = accepted.coverage.operations if accepted.coverage else []
    ruling = Ruling(
        accepted,
        gaps,
        stale=list(stale_entries(accepted, result, diagnosis, covered)) if sound else [],
        lost_operations=[op for op in recorded if op not in offered],
        explained=_explained(accepted, result, diagnosis),
        presumed=_presumed(accepted, result, diagnosis),
    )
    if update and sound and result.gaps.isdisjoint({Gap.WIRING, Gap.OUT_OF_RESTARTS}):
        gone = [entry for entry, _ in ruling.stale]
        entries = updated_entries(
            accepted, result, diagnosis, gone, ruling.explained, covered, extent.max_bytes
        )
        gaps = {gap: GapRuling(accepted=not gap.cuts_short) for gap in gaps}
        ruling = Ruling(accepted, gaps, new_entries=entries)
    elif not (accepted.entries or accepted.causes):
        return ruling
    return replace(ruling, unexcused=_unexcused(ruling, result, diagnosis))


def _explained(
    accepted: Accepted, result: RunResult, diagnosis: Diagnosis
) -> dict[str, list[Entry]]:
    """A later release may name a bug that was accepted without a name, and find it in more cases.

    A cause that also fails new cases beside the pinned ones is not that bug, but a larger one.
    """
    explained: dict[str, list[Entry]] = defaultdict(list)
    larger: set[str] = set()
    for record, attributions in diagnosis.beside(result.records) if accepted.entries else ():
        causes = [attribution.causes for attribution in attributions]
        pairs = list(
            zip(accepted.excusing(record.key, record.failures, causes), causes, strict=True)
        )
        pinned = [(entry, names) for entry, names in pairs if entry and not entry.cause]
        if (pinned or record.key in accepted.batches) and not accepted.predates(record.key):
            larger.update(cause for entry, names in pairs if not entry for cause in names)
        for entry, names in pinned:
            for cause in names:
                if cause not in accepted.causes and entry not in explained[cause]:
                    explained[cause].append(entry)
    return {cause: entries for cause, entries in explained.items() if cause not in larger}


def _presumed(accepted: Accepted, result: RunResult, diagnosis: Diagnosis) -> int:
    count = 0
    for record, attributions in diagnosis.beside(result.records) if accepted.entries else ():
        if accepted.predates(record.key):
            causes = [attribution.causes for attribution in attributions]
            count += sum(map(bool, accepted.excusing(record.key, record.failures, causes)))
            count -= sum(map(bool, accepted.excusing_singly(record.failures, causes)))
    return count


def _unexcused(ruling: Ruling, result: RunResult, diagnosis: Diagnosis) -> dict[str, Unexcused]:
    found: dict[str, Unexcused] = {}
    for record, attributions in diagnosis.beside(result.records):
        excused = ruling.excuse(record, attributions)
        for failure, attribution, done in zip(record.failures, attributions, excused, strict=True):
            if not done:
                this = Unexcused(0, failure, ruling.accepted.knows_place(record.key, failure))
                old = found.get(attribution.finding, this)
                best = min(old, this, key=lambda u: (u.met, len(u.newest.case.data)))
                found[attribution.finding] = best._replace(number=old.number + 1)
    return found
