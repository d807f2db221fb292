"""A baseline's ruling on a run: what it excuses, what is stale, and what an update writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.file import Entry
from tokconform.baseline.stale import stale_entries
from tokconform.baseline.update import updated_entries
from tokconform.diagnose import Attribution, Diagnosis
from tokconform.model import Gap, Level
from tokconform.run.result import RunResult, UnitRecord


@dataclass(frozen=True)
class Ruling:
    accepted: Accepted
    stale: Sequence[tuple[Entry, str]] = ()  # each with the words that say why
    new_entries: list[Entry] | None = None  # for an update, which accepts all that it can pin
    excused_findings: frozenset[str] = frozenset()  # the keys of those with no other failure

    def excuse(self, record: UnitRecord, attributions: Sequence[Attribution]) -> list[bool]:
        if self.new_entries is not None:
            return [attribution.steady for attribution in attributions]
        return self.accepted.excuse(record.key, record.failures, (a.causes for a in attributions))


def rule(
    accepted: Accepted, result: RunResult, diagnosis: Diagnosis, covered: Level | None, update: bool
) -> Ruling:
    """`covered` is the level, if all of its cases ran."""
    sound = result.judged > 0 and not diagnosis.interrupted
    stale = list(stale_entries(accepted, result, diagnosis, covered)) if sound else []
    ruling = Ruling(accepted, stale)
    if update and sound and result.gaps.isdisjoint({Gap.WIRING, Gap.OUT_OF_RESTARTS}):
        gone = [entry for entry, _ in stale]
        ruling = Ruling(accepted, (), updated_entries(accepted, result, diagnosis, gone, covered))
    elif not (accepted.entries or accepted.causes):
        return ruling
    excused = {finding.key for finding in diagnosis.findings if finding.verdict.fails}
    for record, attributions in diagnosis.beside(result.records):
        pairs = zip(attributions, ruling.excuse(record, attributions), strict=True)
        excused -= {attribution.finding for attribution, done in pairs if not done}
    return replace(ruling, excused_findings=frozenset(excused))
