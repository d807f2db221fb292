"""Count how many everyday texts, and how many of the user's own, a run and its findings change."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from tokconform.cases import everyday
from tokconform.core.operations import Op, Route
from tokconform.diagnose import Attribution, Diagnosis
from tokconform.report.align import common_start, token_alignment
from tokconform.report.impact import in_order
from tokconform.report.model import Data, Example, Finding, Run, Tally, output_of
from tokconform.run.result import RunResult
from tokconform.run.unit import Failure

Blamed = tuple[Failure, Attribution]


def measured(
    run: Run,
    result: RunResult,
    diagnosis: Diagnosis,
    own_corpora: Collection[str],
    tokens: Mapping[int, bytes],
) -> Run:
    """The run with its impact filled in, and its findings in that order.

    An everyday text goes through several operations and counts once, by its name. The user's texts
    are counted in the one operation that all of them go through.
    """
    repeats = Route.OTHER_TEXT.ops(result.operations, result.raw)
    repeats = repeats if Route.TEXT.ops(result.operations, result.raw) else []
    ordinary: list[Blamed] = []
    own: Counter[Attribution] = Counter()  # only counted, since a user's corpus may be huge
    for corpus, failure, attribution in _failures(result, diagnosis):
        if corpus == everyday.NAME:
            ordinary.append((failure, attribution))
        elif corpus in own_corpora and failure.op.takes_text and failure.op not in repeats:
            own[attribution] += 1
    findings = []
    for finding in run.findings:
        changed = [blamed for blamed in ordinary if _had_a_part(finding, blamed[1])]
        names = _names(changed)
        findings.append(
            replace(
                finding,
                ordinary_text=len(names),
                ordinary_kinds=dict(Counter(map(everyday.kind_of, names))),
                ordinary_example=_example(finding, changed, tokens) if changed else None,
                own_text=sum(n for blamed, n in own.items() if _had_a_part(finding, blamed)),
            )
        )
    wrong = len(_names(ordinary))
    sampled = max([wrong, *_judged(result, [everyday.NAME]).values()])
    by_op = _judged(result, own_corpora)
    own_judged = sum(n for op, n in by_op.items() if op.takes_text and op not in repeats)
    return replace(
        run,
        findings=in_order(findings),
        ordinary_text=Tally(sampled, wrong),
        own_text=Tally(own_judged, own.total()),
    )


def _failures(
    result: RunResult, diagnosis: Diagnosis
) -> Iterator[tuple[str, Failure, Attribution]]:
    """Each that is the target's doing, with its corpus."""
    for record, attributions in diagnosis.beside(result.records):
        for failure, attribution in zip(record.failures, attributions, strict=True):
            if not failure.reference_is_wrong:
                yield record.corpus, failure, attribution


def _names(changed: Sequence[Blamed]) -> list[str]:
    return sorted({failure.case.name for failure, _ in changed})


def _judged(result: RunResult, corpora: Collection[str]) -> Counter[Op]:
    counts: Counter[Op] = Counter()
    for fate, count in result.fates.items():
        if fate.corpus in corpora and fate.verdict and fate.verdict.judges:
            counts[fate.op] += count
    return counts


def _had_a_part(finding: Finding, attribution: Attribution) -> bool:
    """A failure is counted by one finding, but others may have a part in it."""
    return finding.key == attribution.finding or finding.key in attribution.also


def _example(finding: Finding, changed: Sequence[Blamed], tokens: Mapping[int, bytes]) -> Example:
    """The shortest of the texts in which the fewest other bugs have a part."""

    def rank(blamed: Blamed) -> tuple[int, bool, int, str]:
        failure, attribution = blamed
        other_op = failure.op is not finding.op
        return len(attribution.also), other_op, len(failure.case.data), failure.case.name

    failure, _ = min(changed, key=rank)
    op, name = failure.op, failure.case.name
    right, wrong = output_of(op, failure.expected), output_of(op, failure.got)
    if op.takes_ids and isinstance(right, Data):
        decoded = wrong if isinstance(wrong, Data) else None
        offset = common_start(right.raw, decoded.raw) if decoded else 0
        return Example(name, op, right, offset, decoded=decoded)
    spans = token_alignment(op, failure.expected, failure.got, tokens)
    span = next((span for span in spans if span.differs), None)
    return Example(name, op, Data(hex=failure.case.data.hex()), span.offset if span else 0, span)
