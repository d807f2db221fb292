"""One run: a target on a vocabulary, from its first request to its last verdict."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from tokconform.cases.builtin import SMOKE
from tokconform.model import Gap, Verdict
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.session import Session, Unit
from tokconform.run.smoke import smoke_check
from tokconform.run.unit import UnitResult, run_unit
from tokconform.run.workers import Workers
from tokconform.spool import Spool

# A port that needs more restarts or hangs more often than this is given up on.
MOST_RESTARTS = 500
MOST_TIMEOUTS = 4


def start(session: Session, records: Spool[UnitRecord], first_shard: bool) -> RunResult:
    """Start the target and make the smoke check. If that fails, the result is the run's last."""
    wiring, smoke = smoke_check(session)
    result = RunResult(records=records, operations=session.target.ops, raw=session.target.raw)
    if not wiring:
        return result
    result = result.including(0, SMOKE, SMOKE.key, smoke) if first_shard else result
    return replace(result, wiring=wiring, stopped=Gap.WIRING, log=smoke.log)


def run_units(
    result: RunResult,
    workers: Workers,
    units: Iterable[Unit],
    shard: tuple[int, int],
    fails_fast: Callable[[str, UnitResult], bool],
    progress: Callable[[int, int | None, int], None],
) -> RunResult:
    """Add this shard's units to the result. `fails_fast` is shown each one, with its key.

    `progress` is told how many units are done, of how many, and how many cases.
    """
    job, (index, count) = workers.session.job, shard
    mine = (numbered for numbered in enumerate(units) if numbered[0] % count == index - 1)
    total = len(units[index - 1 :: count]) if isinstance(units, list) else None
    try:
        for done, ((number, unit), more) in enumerate(workers.map(_run_numbered, mine), 1):
            key = job.key_of(unit)
            result = result.including(number, unit, key, more, key in job.indivisible)
            verdicts = result.verdicts
            progress(done, total, verdicts.total())
            if done == total:
                break
            if result.restarts >= MOST_RESTARTS or verdicts[Verdict.TIMEOUT] >= MOST_TIMEOUTS:
                return _stop(result, workers, Gap.OUT_OF_RESTARTS)
            if fails_fast(key, more):
                return _stop(result, workers, Gap.FAIL_FAST)
            if job.deadline and time.time() > job.deadline:
                return _stop(result, workers, Gap.OUT_OF_TIME)
    except KeyboardInterrupt:
        return _stop(result, workers, Gap.INTERRUPTED)
    return result


def _stop(result: RunResult, workers: Workers, why: Gap) -> RunResult:
    workers.stop()
    return replace(result, stopped=why)


def _run_numbered(session: Session, numbered: tuple[int, Unit]) -> UnitResult:
    return run_unit(session, numbered[1])
