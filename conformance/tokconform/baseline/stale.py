"""Find the entries that a run shows to hold no longer, so that a fixed bug stays fixed."""

from collections.abc import Iterator

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.batches import Batch, case_of
from tokconform.baseline.file import Entry
from tokconform.core.model import Level, Verdict
from tokconform.diagnose import Diagnosis
from tokconform.run.result import RunResult


def stale_entries(
    accepted: Accepted, result: RunResult, diagnosis: Diagnosis, covered: Level | None
) -> Iterator[tuple[Entry, str]]:
    """Each with the words that say why. `covered` is the level, if all of its cases ran."""
    mended = _mended_batches(accepted, result, diagnosis)
    for entry in (entry for entry in accepted.entries if not entry.gap):
        met = bool(covered and covered.depth >= (entry.level or Level.STANDARD).depth)
        if entry.cause:
            why = _why_cause_is_gone(entry, result, diagnosis, met, bool(covered))
        else:
            why = _why_cases_are_gone(entry, result, mended, met)
        if why:
            yield entry, why


def _mended_batches(accepted: Accepted, result: RunResult, diagnosis: Diagnosis) -> set[Batch]:
    """Those whose unit ran to its end, and whose cases no longer all fail."""
    mended = {batch for unit in result.whole_units for batch, _ in accepted.batches[unit]}
    for record, attributions in diagnosis.beside(result.records) if mended else ():
        for batch, _ in accepted.batches.get(record.key, ()):
            if batch.op:
                holds = sum(map(batch.holds, record.failures)) == len(batch.places)
            else:
                causes = (attribution.causes for attribution in attributions)
                holds = not all(accepted.excusing_singly(record.failures, causes))
            if holds:
                mended.discard(batch)
    return mended


def _why_cases_are_gone(entry: Entry, result: RunResult, mended: set[Batch], met: bool) -> str:
    verdicts = [result.watched.get(case_of(pin)) for pin in entry.cases]
    batches = set(map(Batch.parse, entry.batches))
    if Verdict.PASS in verdicts or batches & mended:
        return "has cases that now pass"
    if Verdict.UNSUPPORTED in verdicts:
        return "has cases that are now unsupported"
    ran = any(verdicts) or any(batch.unit in result.whole_units for batch in batches)
    return "matches no case" if met and entry.level and not ran else ""


def _why_cause_is_gone(
    entry: Entry, result: RunResult, diagnosis: Diagnosis, met: bool, whole: bool
) -> str:
    if entry.cause in diagnosis.held:
        return ""
    refuted = (entry.op, entry.cause) in diagnosis.refuted
    if entry.op not in result.operations and entry.example is not None and whole:
        return f"is about {entry.op}, which the port no longer offers"
    if entry.cause not in diagnosis.rechecked:
        return "no longer shows" if met or refuted else ""
    verdict, reproduced = diagnosis.rechecked[entry.cause]
    if verdict is Verdict.PASS:
        return "now passes"
    if verdict is Verdict.UNSUPPORTED:
        return "is now unsupported"
    fails_otherwise = verdict and verdict.fails and not reproduced
    return "no longer fails in that way" if refuted or fails_otherwise else ""
