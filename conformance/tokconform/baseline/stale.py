"""Find the entries that a run shows to hold no longer, so that a fixed bug stays fixed."""

from collections.abc import Iterator, Sequence

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.batches import Batch, case_of
from tokconform.baseline.file import Entry
from tokconform.baseline.replay import Replay
from tokconform.core.model import Level, Verdict
from tokconform.run.result import RunResult

# Why an entry is stale, where that is because of a fix.
NOW_PASSES, NO_LONGER_SHOWS, CASES_PASS = "now passes", "no longer shows", "has cases that now pass"


def stale_entries(
    accepted: Accepted, replay: Replay, result: RunResult, covered: Level | None
) -> Iterator[tuple[Entry, str]]:
    """Each with the words that say why. `covered` is the level, if all of its cases ran."""
    mended = _mended_batches(accepted, replay, result)
    shown = _shown_causes(replay, result)
    for entry in (entry for entry in accepted.entries if not entry.gap):
        met = bool(covered and covered.depth >= (entry.level or Level.STANDARD).depth)
        if not entry.cause:
            why = _why_cases_are_gone(entry, result, mended, met)
        elif entry.cause in result.examples:
            why = _why_example_is_gone(entry, replay, result, entry.cause in shown)
        elif entry.cause in shown:
            why = ""
        elif covered and entry.example is not None and entry.op not in result.operations:
            why = f"is about {entry.op}, which the port no longer offers"
        else:
            why = NO_LONGER_SHOWS if met and entry.example is None else ""
        if why:
            yield entry, why


def fixed(stale: Sequence[tuple[Entry, str]], replay: Replay, result: RunResult) -> Iterator[str]:
    """In words, the stale entries that a fix has made so."""
    shown = _shown_causes(replay, result) if stale else set()
    for entry, why in stale:
        if why in (NOW_PASSES, NO_LONGER_SHOWS) and entry.cause not in shown:
            yield entry.name
        elif why in (NOW_PASSES, CASES_PASS):
            yield f'cases of "{entry.name}"'


def _shown_causes(replay: Replay, result: RunResult) -> set[str]:
    records = result.records if replay.choices else ()
    return {cause for record in records for some in replay.needed_in(record) for cause in some}


def _mended_batches(accepted: Accepted, replay: Replay, result: RunResult) -> set[Batch]:
    """Those whose unit ran to its end, and whose cases no longer all fail."""
    mended = {batch for unit in result.whole_units for batch, _ in accepted.batches[unit]}
    for record in result.records if mended else ():
        for batch, _ in accepted.batches.get(record.key, ()):
            if batch.op:
                holds = sum(map(batch.holds, record.failures)) == len(batch.places)
            else:
                holds = not all(accepted.excuses_singly(record.failures, replay.needed_in(record)))
            if holds:
                mended.discard(batch)
    return mended


def _why_cases_are_gone(entry: Entry, result: RunResult, mended: set[Batch], met: bool) -> str:
    verdicts = [result.watched.get(case_of(pin)) for pin in entry.cases]
    batches = set(map(Batch.parse, entry.batches))
    if Verdict.PASS in verdicts or batches & mended:
        return CASES_PASS
    if Verdict.UNSUPPORTED in verdicts:
        return "has cases that the port now declines"
    ran = any(verdicts) or any(batch.unit in result.whole_units for batch in batches)
    return "matches no case" if met and entry.level and not ran else ""


def _why_example_is_gone(entry: Entry, replay: Replay, result: RunResult, shown: bool) -> str:
    """`shown` says that the cause reproduces some failure of the run."""
    example = result.examples[entry.cause]
    if example is None:
        return NOW_PASSES
    if example.verdict is Verdict.UNSUPPORTED:
        return "is now unsupported"
    fails_otherwise = example.verdict.fails and not (shown or replay.fits(entry.cause, example))
    return "no longer fails in that way" if fails_otherwise else ""
