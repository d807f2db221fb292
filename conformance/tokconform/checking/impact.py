"""Count how many everyday texts, and how many of the user's own, a run and its findings change."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from tokconform.cases import everyday
from tokconform.core.operations import Op, Route
from tokconform.diagnose import Attribution, Diagnosis
from tokconform.report.align import common_start, token_alignment
from tokconform.report.data import Data, output_of
from tokconform.report.impact import in_order
from tokconform.report.model import Example, Finding, Run, Tally
from tokconform.run.result import RunResult
from tokconform.run.unit import Failure

Blamed = tuple[Failure, Attribution]


@dataclass
class _Sample:
    """The failures among the texts, or among the conversations."""

    ops: set[Op]
    own_ops: set[Op]  # those in which the user's own are counted
    ordinary: list[Blamed] = field(default_factory=list)
    own: Counter[Attribution] = field(default_factory=Counter)  # a user's corpus may be huge

    def ordinary_tally(self, judged: Counter[Op]) -> Tally:
        wrong = len(_names(self.ordinary))
        return Tally(max([wrong, *(judged[op] for op in self.ops)]), wrong)

    def ids_tally(self, judged: Counter[Op]) -> Tally:
        """Texts whose IDs are right do not count, whatever their offsets and their decoding."""
        ops = {op for op in self.ops if op.gives_ids}
        wrong = len(_names([blamed for blamed in self.ordinary if blamed[0].op in ops]))
        return Tally(max([wrong, *(judged[op] for op in ops)]), wrong)

    def own_tally(self, judged: Counter[Op]) -> Tally:
        return Tally(sum(judged[op] for op in self.own_ops), self.own.total())


def measured(
    run: Run,
    result: RunResult,
    diagnosis: Diagnosis,
    own_corpora: Collection[str],
    tokens: Mapping[int, bytes],
) -> Run:
    """The run with its impact filled in, and its findings in that order.

    An everyday text goes through several operations and counts once, by its name. The user's texts
    are counted in the one operation that all of them go through. Conversations are counted apart
    from texts, in the same way.
    """
    repeats = Route.OTHER_TEXT.ops(result.operations, result.raw)
    repeats = repeats if Route.TEXT.ops(result.operations, result.raw) else []
    chat_ops = Route.CHAT.ops(result.operations, result.raw)
    texts = _Sample(set(Op) - {*chat_ops}, {op for op in Op if op.takes_text} - {*repeats})
    chats = _Sample({*chat_ops}, {*chat_ops[:1]})
    for corpus, failure, attribution in _failures(result, diagnosis):
        sample = chats if failure.op in chat_ops else texts
        if corpus == everyday.NAME:
            sample.ordinary.append((failure, attribution))
        elif corpus in own_corpora and failure.op in sample.own_ops:
            sample.own[attribution] += 1
    findings = []
    for finding in run.findings:
        sample = chats if finding.op in chat_ops else texts
        changed = [blamed for blamed in sample.ordinary if _had_a_part(finding, blamed[1])]
        if finding.op.route is Route.SPECIAL:
            # Spans are put down to a bug in IDs even if that text's own IDs are right.
            changed = [blamed for blamed in changed if blamed[0].op is not Op.ENCODE_OFFSETS]
        names, shown = _names(changed), changed and sample is texts
        findings.append(
            replace(
                finding,
                ordinary_text=len(names),
                ordinary_kinds=dict(Counter(map(everyday.kind_of, names))),
                ordinary_example=_example(finding, changed, tokens) if shown else None,
                own_text=sum(n for blamed, n in sample.own.items() if _had_a_part(finding, blamed)),
            )
        )
    ordinary, own = _judged(result, [everyday.NAME]), _judged(result, own_corpora)
    return replace(
        run,
        findings=in_order(findings),
        ordinary_text=texts.ordinary_tally(ordinary),
        ordinary_ids=texts.ids_tally(ordinary),
        own_text=texts.own_tally(own),
        ordinary_chat=chats.ordinary_tally(ordinary),
        own_chat=chats.own_tally(own),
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


def _example(
    finding: Finding, changed: Sequence[Blamed], tokens: Mapping[int, bytes]
) -> Example | None:
    """The shortest text in which no other bug has a part, since it might show that bug instead."""

    def rank(blamed: Blamed) -> tuple[int, bool, int, str]:
        failure, attribution = blamed
        other_op = failure.op is not finding.op
        return len(attribution.also), other_op, len(failure.case.data), failure.case.name

    failure, attribution = min(changed, key=rank)
    if attribution.also:
        return None
    op, name = failure.op, failure.case.name
    right, wrong = output_of(op, failure.expected), output_of(op, failure.got)
    if op.takes_ids and isinstance(right, Data):
        decoded = wrong if isinstance(wrong, Data) else None
        offset = common_start(right.raw, decoded.raw) if decoded else 0
        return Example(name, op, right, offset, decoded=decoded)
    spans = token_alignment(op, failure.expected, failure.got, tokens)
    span = next((span for span in spans if span.differs), None)
    return Example(name, op, Data(hex=failure.case.data.hex()), span.offset if span else 0, span)
