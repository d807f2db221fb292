"""Findings without diagnosis: the failures, grouped only by their operation and verdict."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from tokconform.core.model import Gap, Stage, Verdict
from tokconform.diagnose import Attribution, Diagnosis
from tokconform.report.build import finding_for
from tokconform.report.model import Finding
from tokconform.run.result import RunResult
from tokconform.run.unit import Failure
from tokconform.system.spool import Spool
from tokconform.vocabularies import Vocabulary

HOW_IT_FAILS = {
    Verdict.WRONG: "gives wrong answers",
    Verdict.ERROR: "reports errors",
    Verdict.CRASH: "crashes the port",
    Verdict.TIMEOUT: "hangs",
}


def undiagnosed(vocabulary: Vocabulary, result: RunResult) -> Diagnosis:
    attributions: Spool[list[Attribution]] = Spool()
    shortest: dict[str, Failure] = {}
    corpora: dict[str, Counter[str]] = defaultdict(Counter)
    for record in (record for record in result.records if record.failures):
        keys = [f"{failure.op}-{failure.verdict}" for failure in record.failures]
        attributions.append([Attribution((), key, True) for key in keys])
        for key, failure in zip(keys, record.failures, strict=True):
            corpora[key][record.corpus] += 1
            if len(failure.case.data) < len(shortest.setdefault(key, failure).case.data):
                shortest[key] = failure
    return Diagnosis(
        findings=[_finding(vocabulary, key, shortest[key], corpora[key]) for key in shortest],
        attributions=attributions,
        causes={},
        held=frozenset(),
        refuted=frozenset(),
        rechecked={},
        interrupted=result.stopped is Gap.INTERRUPTED,
    )


def _finding(vocabulary: Vocabulary, key: str, failure: Failure, corpora: Counter[str]) -> Finding:
    op, case = failure.op, failure.case
    title = f"{op} {HOW_IT_FAILS[failure.verdict]}"
    found = finding_for(
        vocabulary, op, case.data, failure.expected, failure.got, Stage.UNKNOWN, title
    )
    return replace(found, key=key, count=corpora.total(), corpora=dict(corpora), origin=case.name)


def check_complete(diagnosis: Diagnosis, result: RunResult) -> None:
    """The exit status is read from the findings, so every failure must be in one that fails."""
    failing = {finding.key for finding in diagnosis.findings if finding.verdict.fails}
    counted = sum(
        attribution.finding in failing
        for _, attributions in diagnosis.beside(result.records)
        for attribution in attributions
    )
    if lost := sum(n for verdict, n in result.verdicts.items() if verdict.fails) - counted:
        raise ValueError(f"{lost:,} failures are in no finding")
