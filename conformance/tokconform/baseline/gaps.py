"""Hold a run's gaps to the baseline: which are accepted, and which are coverage that was lost."""

from collections.abc import Iterator
from typing import NamedTuple

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.batches import pin
from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Blame, Gap, Level, Verdict
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.unit import Failure, shortest

# The length from which a port stalls depends on the load, so half of it is accepted too.
STALL_TOLERANCE = 2


class GapRuling(NamedTuple):
    accepted: bool = False
    lost: bool = False  # the baseline was written when these cases were judged
    example: Failure | None = None  # the shortest case that is not accepted


def rule_on_gap(
    gap: Gap, accepted: Accepted, result: RunResult, level: Level, max_bytes: int | None
) -> GapRuling:
    if gap is Gap.DECLINED:
        return _rule_on_declined(accepted, result, level)
    stalled = gap in (Gap.TOO_SLOW, Gap.AFTER_SLOW)
    entry = next((e for e in accepted.entries if e.gap is entry_gap(gap)), None)
    size = size_of(gap, result, max_bytes) or 0
    if entry and size * (STALL_TOLERANCE if stalled else 1) >= (entry.size or 0):
        return GapRuling(accepted=True)
    return GapRuling(lost=accepted.covers(level) and gap.blame is Blame.PORT)


def entry_gap(gap: Gap) -> Gap:
    """One entry accepts both a stall and the longer inputs that were left out after it."""
    return Gap.TOO_SLOW if gap is Gap.AFTER_SLOW else gap


def size_of(gap: Gap, result: RunResult, max_bytes: int | None) -> int | None:
    """The length of input from which a gap holds, if it is a matter of length."""
    if entry_gap(gap) is Gap.TOO_SLOW:
        slow = (len(f.case.data) for f in result.unanswered if f.verdict is Verdict.SLOW)
        return min(slow, default=None)
    return max_bytes + 1 if gap is Gap.OVER_THE_CAP and max_bytes else None


def declined(result: RunResult) -> Iterator[tuple[UnitRecord, list[Failure]]]:
    for record in result.records if Gap.DECLINED in result.gaps else ():
        if cases := [case for case in record.unanswered if case.verdict is Verdict.UNSUPPORTED]:
            yield record, cases


def _rule_on_declined(accepted: Accepted, result: RunResult, level: Level) -> GapRuling:
    if not (accepted.entries or accepted.coverage):
        return GapRuling()
    examples: list[Failure] = []
    lost = False
    for record, cases in declined(result):
        unbatched = (c for c in cases if not accepted.knows_place(record.key, c, as_gap=True))
        if new := [case for case in unbatched if pin(case) not in accepted.pins]:
            examples = shortest([*examples, *new], 1)
            unit, needed = record.unit, Level.QUICK
            if isinstance(unit, BuiltinUnit):  # a ladder is longer at each level
                needed = level if unit.ladder else unit.level
            lost |= accepted.covers(needed)
    return GapRuling(not examples, lost, next(iter(examples), None))
