"""Tell what became of a case since the baseline was written, so that a fix is no regression."""

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.replay import Replay
from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Level
from tokconform.report.model import Change
from tokconform.run.result import UnitRecord
from tokconform.run.unit import Failure


def change_of(
    accepted: Accepted, replay: Replay, record: UnitRecord, failure: Failure, level: Level
) -> Change:
    """`failure` is one that the baseline does not accept, and `level` is that of this run."""
    if accepted.lists_case(record.key, failure) or replay.spoils(failure):
        return Change.WRONG_BEFORE
    return Change.BROKEN if _was_judged(accepted, record, failure, level) else Change.UNKNOWN


def _was_judged(accepted: Accepted, record: UnitRecord, failure: Failure, level: Level) -> bool:
    """A baseline does not record the user's own corpora, nor which live cases were drawn."""
    unit, coverage = record.unit, accepted.coverage
    if not (coverage and isinstance(unit, BuiltinUnit)) or unit.corpus == "hypothesis":
        return False
    too_long = any(
        entry.size and len(failure.case.data) >= entry.size for entry in accepted.entries
    )
    # A batch of format 1 does not say which of its unit's cases it holds.
    perhaps_listed = any(not batch.op for batch, _ in accepted.batches.get(record.key, ()))
    return (
        accepted.covers(level if unit.ladder else unit.level)
        and unit.edition <= accepted.edition
        and failure.op in coverage.operations
        and not (too_long or perhaps_listed or accepted.knows_place(record.key, failure, True))
    )
