"""Findings without diagnosis: the failures, grouped only by their operation and verdict."""

from tokconform.core.model import Gap, Stage, Verdict
from tokconform.diagnose import Attribution, Bug, Diagnosis
from tokconform.diagnose.port import Observation
from tokconform.diagnose.tally import Tally
from tokconform.run.result import RunResult
from tokconform.system.spool import Spool

HOW_IT_FAILS = {
    Verdict.WRONG: "gives wrong answers",
    Verdict.ERROR: "reports errors",
    Verdict.CRASH: "crashes the port",
    Verdict.TIMEOUT: "hangs",
}


def undiagnosed(result: RunResult) -> Diagnosis:
    attributions: Spool[list[Attribution]] = Spool()
    tallies: dict[str, Tally] = {}
    for record in (record for record in result.records if record.failures):
        keys = [f"{failure.op}-{failure.verdict}" for failure in record.failures]
        attributions.append([Attribution((), key, True) for key in keys])
        for key, failure in zip(keys, record.failures, strict=True):
            tallies.setdefault(key, Tally(failure)).add(record.corpus, failure)
    bugs = [
        tally.counted(_bug(key, Observation.of(tally.shortest))) for key, tally in tallies.items()
    ]
    interrupted = result.stopped is Gap.INTERRUPTED
    return Diagnosis(bugs=bugs, attributions=attributions, causes=(), interrupted=interrupted)


def _bug(key: str, seen: Observation) -> Bug:
    title = f"{seen.op} {HOW_IT_FAILS[seen.verdict]}"
    return Bug(key=key, stage=Stage.UNKNOWN, title=title, seen=seen)


def check_complete(diagnosis: Diagnosis, result: RunResult) -> None:
    """The exit status is read from the findings, so every failure must be in one that fails."""
    failing = {bug.key for bug in diagnosis.bugs if bug.seen.verdict.fails and not bug.is_slowness}
    counted = sum(
        attribution.finding in failing
        for _, attributions in diagnosis.beside(result.records)
        for attribution in attributions
    )
    if lost := sum(n for verdict, n in result.verdicts.items() if verdict.fails) - counted:
        raise ValueError(f"{lost:,} failures are in no finding")
