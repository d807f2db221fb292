"""Findings without diagnosis: the failures, grouped only by their operations and verdict."""

from collections import defaultdict
from collections.abc import Callable

from tokconform.core.model import Gap, Stage, Verdict
from tokconform.core.operations import Op
from tokconform.diagnose import Attribution, Bug, Diagnosis
from tokconform.diagnose.port import Observation
from tokconform.diagnose.slowness import slow_bug
from tokconform.diagnose.tally import Tally
from tokconform.report.model import UNDIAGNOSED
from tokconform.run.result import RunResult
from tokconform.run.unit import Failure
from tokconform.system.spool import Spool

HOW_IT_FAILS = {
    Verdict.WRONG: "wrong answers",
    Verdict.ERROR: "errors",
    Verdict.CRASH: "crashes",
    Verdict.TIMEOUT: "hangs",
}
MOST_OTHERS, LONGEST_OTHER = 5, 200  # further inputs that a finding lists, and the bytes of each


def undiagnosed(
    result: RunResult,
    known: Callable[[Failure], Attribution | None] = lambda failure: None,
    known_bug: Callable[[str, Failure], Bug | None] = lambda key, shortest: None,
) -> Diagnosis:
    """`known` may put a failure down to a bug of an earlier check, which `known_bug` gives."""
    attributions: Spool[list[Attribution]] = Spool()
    tallies: dict[str, Tally] = {}
    shortest: dict[str, dict[tuple[str, Op], Failure]] = defaultdict(dict)
    for record in (record for record in result.records if record.failures):
        attributed = [known(f) or Attribution((), _key(f), True) for f in record.failures]
        attributions.append(attributed)
        for (_, key, *_), failure in zip(attributed, record.failures, strict=True):
            if key not in tallies:
                tallies[key] = Tally(failure)
            tallies[key].add(record.corpus, failure)
            so_far = shortest[key].setdefault((record.corpus, failure.op), failure)
            if len(failure.case.data) < len(so_far.case.data):
                shortest[key][record.corpus, failure.op] = failure
    bugs = [
        tally.counted(known_bug(key, tally.shortest) or _bug(key, [*shortest[key].values()]))
        for key, tally in tallies.items()
    ]
    bugs += filter(None, [slow_bug(result)])
    interrupted = result.stopped is Gap.INTERRUPTED
    return Diagnosis(bugs=bugs, attributions=attributions, causes=(), interrupted=interrupted)


def _key(failure: Failure) -> str:
    blamed = "/reference" * failure.reference_is_wrong
    return f"{UNDIAGNOSED}/{_GROUP_OF[failure.op]}-{failure.verdict}{blamed}"


# The operations that encode a text mostly fail together, and so do those that decode.
_GROUP_OF = {op: op.route.ops(Op, raw=False)[0] for op in Op}


def _bug(key: str, failures: list[Failure]) -> Bug:
    """`failures` has the shortest of each corpus and operation."""
    first, *rest = sorted(failures, key=lambda failure: len(failure.case.data))
    ops = [op for op in Op if any(failure.op is op for failure in failures)]
    others = {f.case.data: f.op for f in rest if len(f.case.data) <= LONGEST_OTHER}
    others.pop(first.case.data, None)
    return Bug(
        key=key,
        stage=Stage.UNKNOWN,
        title=f"{HOW_IT_FAILS[first.verdict]} in {', '.join(ops)}",
        seen=Observation.of(first),
        other_inputs=[(op, data) for data, op in others.items()][:MOST_OTHERS],
        reference_is_wrong=first.reference_is_wrong,
    )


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
