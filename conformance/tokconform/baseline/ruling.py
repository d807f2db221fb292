"""A baseline's ruling on a run: what it excuses, what is stale, and what an update writes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.changes import change_of
from tokconform.baseline.file import Entry
from tokconform.baseline.gaps import GapRuling, entry_gap, rule_on_gap
from tokconform.baseline.replay import Replay
from tokconform.baseline.stale import stale_entries
from tokconform.baseline.update import updated_entries
from tokconform.core.model import Blame, Gap, Level
from tokconform.diagnose import Attribution, Diagnosis
from tokconform.report.model import Change
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure

_GRAVEST_FIRST = list(Change)


class Extent(NamedTuple):
    """How much a run was asked to do."""

    level: Level
    whole: bool  # all of that level's cases, and no others
    max_bytes: int | None


class Unexcused(NamedTuple):
    """The failures of one finding that the baseline does not accept."""

    changes: Counter[Change]
    example: Failure  # the shortest of those with the gravest change


@dataclass(frozen=True)
class Ruling:
    accepted: Accepted
    replay: Replay  # of the accepted causes
    gaps: Mapping[Gap, GapRuling]
    stale: Sequence[tuple[Entry, str]] = ()  # each with the words that say why
    lost_operations: Sequence[str] = ()
    new_entries: list[Entry] | None = None  # what an update writes
    unexcused: Mapping[str, Unexcused] | None = None  # by finding; None without a baseline

    def excuse(self, record: UnitRecord, attributions: Sequence[Attribution]) -> list[bool]:
        """Whether each of a unit's failures is accepted."""
        if self.new_entries is not None:  # an update accepts every failure that can be repeated
            return [attribution.steady for attribution in attributions]
        return self.accepted.excuses(record.key, record.failures, self.replay.needed_in(record))

    @cached_property
    def _in_force(self) -> Accepted:
        """What the baseline accepts once this run has updated it, if it does."""
        if (entries := self.new_entries) is None:
            return self.accepted
        causes = {**self.accepted.causes, **{e.cause: e for e in entries if e.cause}}
        return replace(self.accepted, entries=entries, causes=causes)

    def reasons_for_gap(self, gap: Gap) -> list[str]:
        entries = (entry for entry in self._in_force.entries if entry.gap is entry_gap(gap))
        return list(dict.fromkeys(entry.reason for entry in entries if entry.reason))

    def reasons_by_finding(self, result: RunResult, diagnosis: Diagnosis) -> dict[str, list[str]]:
        """The reasons of the entries that accept each finding's failures, by the finding's key."""
        accepted = self._in_force
        if not any(entry.reason for entry in (*accepted.entries, *accepted.causes.values())):
            return {}
        reasons: dict[str, dict[str, None]] = defaultdict(dict)
        for record, attributions in diagnosis.beside(result.records):
            replayed = self.replay.needed_in(record)
            for failure, found, needed in zip(record.failures, attributions, replayed, strict=True):
                causes = needed if self.new_entries is None else found.causes
                entries = accepted.accepting(record.key, failure, causes)
                reasons[found.finding] |= dict.fromkeys(entry.reason for entry in entries)
        # An input may meet other bugs too, so the entry for a finding's own cause speaks alone.
        for bug in diagnosis.bugs:
            if bug.causes and (own := accepted.causes.get(bug.causes[0].name)):
                reasons[bug.key] = {own.reason: None}
        return {key: list(filter(None, some)) for key, some in reasons.items()}


def rule(
    accepted: Accepted,
    replay: Replay,
    result: RunResult,
    diagnosis: Diagnosis,
    extent: Extent,
    update: bool,
) -> Ruling:
    # A port may decline a whole probe, but one that answers nothing on a real vocabulary is broken.
    declined = replay.vocabulary.probe_of and any(gap.blame is Blame.PORT for gap in result.gaps)
    sound = bool(result.judged or declined) and not diagnosis.interrupted
    covered = extent.level if extent.whole and not result.cut_short else None
    gaps = {
        g: rule_on_gap(g, accepted, result, extent.level, extent.max_bytes) for g in result.gaps
    }
    recorded = accepted.coverage.operations if accepted.coverage else []
    ruling = Ruling(
        accepted,
        replay,
        gaps,
        stale=list(stale_entries(accepted, replay, result, covered)) if sound else [],
        lost_operations=[op for op in recorded if op not in result.offered],
    )
    if update and sound and result.gaps.isdisjoint({Gap.WIRING, Gap.OUT_OF_RESTARTS}):
        gone = [entry for entry, _ in ruling.stale]
        entries = updated_entries(
            accepted, replay, result, diagnosis, gone, covered, extent.max_bytes
        )
        gaps = {gap: GapRuling(accepted=not gap.cuts_short) for gap in gaps}
        ruling = Ruling(accepted, replay, gaps, new_entries=entries)
    elif not (accepted.entries or accepted.causes or accepted.coverage):
        return ruling
    return replace(ruling, unexcused=_unexcused(ruling, result, diagnosis, extent.level))


def _unexcused(
    ruling: Ruling, result: RunResult, diagnosis: Diagnosis, level: Level
) -> dict[str, Unexcused]:
    def rank(change: Change, failure: Failure) -> tuple[int, int]:
        return _GRAVEST_FIRST.index(change), len(failure.case.data)

    changes: dict[str, Counter[Change]] = defaultdict(Counter)
    shown: dict[str, tuple[Change, Failure]] = {}
    for record, attributions in diagnosis.beside(result.records):
        excused = ruling.excuse(record, attributions)
        for failure, (_, key, *_), done in zip(record.failures, attributions, excused, strict=True):
            if not done:
                change = change_of(ruling.accepted, ruling.replay, record, failure, level)
                changes[key][change] += 1
                if key not in shown or rank(change, failure) < rank(*shown[key]):
                    shown[key] = change, failure
    return {key: Unexcused(changes[key], failure) for key, (_, failure) in shown.items()}
