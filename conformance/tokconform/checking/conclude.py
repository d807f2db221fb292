"""Write down a run's result, its diagnosis and the baseline's ruling, as a report holds them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import msgspec
from msgspec.structs import replace

from tokconform.baseline.ruling import Ruling, Unexcused
from tokconform.baseline.stale import fixed
from tokconform.cases.sweep import choose_probes
from tokconform.checking.coverage import judged_by_operation
from tokconform.checking.findings import finding_of
from tokconform.core.model import Answer, Blame, Gap, Stage, Status, Verdict, case_id
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose import Diagnosis
from tokconform.faults import CATALOGUE
from tokconform.report.align import first_offset
from tokconform.report.build import finding_for
from tokconform.report.data import Data, output_of
from tokconform.report.model import (
    Acceptance,
    Change,
    Comparison,
    Divergence,
    Finding,
    Run,
    Unjudged,
)
from tokconform.report.text import counted, show_data, show_output
from tokconform.run.result import RunResult
from tokconform.run.unit import Failure
from tokconform.vocabularies import Vocabulary
from tokconform.vocabularies.chat import lacking


def filled(
    blank: Run,
    vocabulary: Vocabulary,
    result: RunResult,
    findings: Iterable[Finding],
    gaps: list[Unjudged],
) -> Run:
    """Add the counts to `blank`, which names the run and has all its corpora under `never_ran`."""
    corpora: dict[str, Counter[Verdict]] = defaultdict(Counter)
    scripts: dict[str, Counter[Verdict]] = defaultdict(Counter)
    undefined: Counter[str] = Counter()
    left_out = Counter({result.stopped.words: 0} if result.stopped else {})
    for fate, count in result.fates.items():
        if fate.verdict:
            corpora[fate.corpus][fate.verdict] += count
            scripts[fate.script][fate.verdict] += count
        elif fate.gap:
            left_out[fate.gap.words] += count
        if fate.why_undefined:
            undefined[fate.why_undefined] += count
    verdicts = result.verdicts
    return replace(
        blank,
        cases=verdicts.total(),
        verdicts=blank.verdicts | verdicts,
        findings=list(findings),
        planned=result.fates.total(),
        gaps=gaps,
        never_ran=[
            name for name in blank.never_ran if not any(v.judges for v in corpora.get(name, ()))
        ],
        operations=list(result.operations),
        unchecked=_unchecked(result, vocabulary),
        not_compared=[*result.unmatched, *result.only_in_other_port] if blank.against_port else [],
        judged_by_operation=judged_by_operation(result),
        corpora={name: dict(counts) for name, counts in corpora.items()},
        scripts={name: dict(counts) for name, counts in sorted(scripts.items()) if name},
        undefined=dict(undefined),
        left_out={**left_out, **result.skipped_records},
        timings=list(result.timings),
        log=result.log,
    )


def gaps(result: RunResult, ruling: Ruling, strict: bool, baseline: str) -> Iterator[Unjudged]:
    for gap, (accepted, lost, example) in sorted(ruling.gaps.items()):
        corpora: Counter[str] = Counter()
        for fate, count in result.fates.items():
            if fate.gap is gap:
                corpora[fate.corpus] += count
        fails = gap.blame is Blame.PORT
        gone = gap is Gap.SERVER_GONE
        detail = result.log if gone else result.refusal if gap is result.stopped else ""
        yield Unjudged(
            reason=gap.value,
            words=gap.words,
            count=corpora.total(),
            at_least=gap is result.stopped and result.uncounted,
            corpora=dict(corpora),
            detail=f"The shortest case that is not accepted is {_in_words(example)}."
            if example
            else detail,
            accepted=accepted,
            acceptance=Acceptance(baseline, ruling.reasons_for_gap(gap)) if accepted else None,
            lost=lost,
            status=0 if accepted else 1 if fails else 2 if strict or gone else 0,
        )


def _in_words(case: Failure) -> str:
    return f"{case.op} of {show_data(Data.of_input(case.op, case.case.data), 40)}"


def findings(
    vocabulary: Vocabulary, result: RunResult, diagnosis: Diagnosis, ruling: Ruling
) -> Iterator[Finding]:
    for finding in (finding_of(vocabulary, bug) for bug in diagnosis.bugs):
        if not finding.verdict.fails:
            yield replace(finding, accepted=ruling.gaps[Gap.TOO_SLOW].accepted)
        elif ruling.unexcused is None:
            yield finding
        elif not (new := ruling.unexcused.get(finding.key)):
            yield replace(finding, accepted=True)
        else:
            in_part = new.changes.total() < finding.count
            shown = _regression(vocabulary, finding, new) if in_part else finding
            shown = replace(shown, changes=dict(new.changes))
            if finding.causes and ruling.accepted.accepts(finding.causes, Verdict.WRONG):
                why = "The cause is accepted, but it explains only part of this answer."
                shown = replace(shown, detail=f"{shown.detail} {why}".strip())
            yield shown
    if result.stopped is Gap.PROBE_CRASHED:
        answers = Answer(Status.UNDEFINED), Answer.failure(Status.CRASH, result.refusal)
        title = "dies or hangs on loading this vocabulary"
        died = finding_for(vocabulary, result.operations[0], b"", *answers, Stage.LOAD, title)
        accepted = ruling.gaps[Gap.PROBE_CRASHED].accepted
        yield replace(
            died, verdict=Verdict.CRASH, key=Gap.PROBE_CRASHED.value, count=1, accepted=accepted
        )


def note_acceptance(
    found: list[Finding], result: RunResult, diagnosis: Diagnosis, ruling: Ruling, baseline: str
) -> None:
    """Give each accepted finding the baseline's file, and the reasons that are written there."""
    accepted = [finding for finding in found if finding.accepted]
    reasons = ruling.reasons_by_finding(result, diagnosis) if accepted else {}
    for gap in (Gap.TOO_SLOW, Gap.PROBE_CRASHED):  # these gaps are shown as findings too
        reasons[gap] = ruling.reasons_for_gap(gap)
    for finding in accepted:
        finding.acceptance = Acceptance(baseline, reasons.get(finding.key, []))


def _regression(vocabulary: Vocabulary, finding: Finding, new: Unexcused) -> Finding:
    """A finding that is accepted in part is shown on a case that is not, though that is longer."""
    case = new.example
    shown = finding_for(
        vocabulary, case.op, case.case.data, case.expected, case.got, finding.stage, finding.title
    )
    return replace(
        shown,
        causes=finding.causes,
        explanations=finding.explanations,
        key=finding.key,
        count=finding.count,
        corpora=finding.corpora,
        origin=case.case.name,
        detail=f"The baseline accepts all but {new.changes.total():,} of its "
        f"{counted(finding.count, 'case')}. The input shown is not accepted.",
    )


def comparison(run: Run, result: RunResult, ruling: Ruling) -> Comparison | None:
    if ruling.unexcused is None or ruling.new_entries is not None:
        return None
    lost = bool(ruling.lost_operations) or any(gap.lost for gap in run.gaps)
    return Comparison(fixed=[*fixed(ruling.stale, ruling.replay, result)], lost=lost)


def _worth_mentioning(op: Op, vocabulary: Vocabulary) -> bool:
    """Whether a port that does not offer the operation is told so.

    A model whose texts get a closing token reads them whole, to tag, rank or embed them. The
    models that continue a text have little use for the derived operations, and most
    tokenizers have nothing to do with chat.
    """
    if op not in DERIVED_OPS:
        return op.route is not Route.CHAT
    reference = vocabulary.reference
    if op is Op.DECODE_AFTER or not (reference and reference.wrapper[1]):
        return False
    if op is Op.ENCODE_OFFSETS:
        return vocabulary.authority == "tokenizers"
    return op is not Op.ENCODE_PAIR or reference.pairing.pair is not None


def _unchecked(result: RunResult, vocabulary: Vocabulary) -> list[str]:
    probe = vocabulary.probe_of
    declined = {fate.op for fate in result.fates if fate.verdict is Verdict.UNSUPPORTED}
    only_declined = sorted(declined - result.judged_ops) if result.judged and not probe else []
    not_offered = [
        op.value
        for op in Op
        if op not in result.operations
        and (_worth_mentioning(op, vocabulary) or op in result.unmatched)
    ]
    if Route.CHAT.ops(result.operations, result.raw) and not result.chat_options:
        not_offered.append("chat_options")
    return [*not_offered, *["raw"] * (not result.raw), *(op.value for op in only_declined)]


def problems(run: Run, result: RunResult, ruling: Ruling, update_command: str) -> Iterator[str]:
    """Why the run fails whatever its findings."""
    if result.wiring:
        yield result.wiring
    if Gap.OUT_OF_RESTARTS in result.gaps:
        yield (
            "The port crashed, hung or broke the protocol too often to be restarted again, "
            "so some cases were not run. Fix that first."
        )
    if lost := ruling.lost_operations:
        yield (
            f"The port no longer offers {', '.join(lost)}, which the baseline records. If you "
            f"meant that, update it with: {update_command}"
        )
    # An update accepts whatever fails, so it must not be offered as the remedy for a new bug.
    is_worse = any(set(finding.changes) != {Change.WRONG_BEFORE} for finding in run.failures)
    advice = "Fix the new failures first. Then update it" if is_worse else "Update it"
    for entry, why in ruling.stale:
        if entry.op not in lost:
            yield f'The baseline entry "{entry.name}" {why}. {advice} with: {update_command}'
    if result.stopped is Gap.FAIL_FAST and not run.failures and not ruling.stale:
        yield "The run stopped early at an accepted failure. Drop --fail-fast."


def notes(run: Run, result: RunResult, vocabulary: Vocabulary, is_port: bool) -> Iterator[str]:
    for unanswered in result.unanswered if not run.probe_of else ():
        case, op = unanswered.case, unanswered.op
        if unanswered.verdict is Verdict.UNSUPPORTED:
            if is_port and op in result.judged_ops:
                yield f"The shortest case that the port declined is {_in_words(unanswered)}."
        elif all(finding.verdict.fails for finding in run.findings):
            yield f"The first input that was too slow: {case.name} ({len(case.data):,} bytes)."
    if result.unmatched and not run.against_port:
        yield f"Not checked: {', '.join(result.unmatched)}. {lacking(vocabulary.name)}"
    if result.passing_stalls:
        yield "A request that failed or timed out was answered when it was sent again."
    if result.release:
        yield result.release
    yield from vocabulary.notes
    if _follows_original_bert(run):
        yield (
            "In every finding the port answers as the original BERT does, which differs from "
            "tokenizers."
        )
    if vocabulary.outline:
        yield (
            f"{vocabulary.judge} alone judges {vocabulary.name}, because "
            f"{vocabulary.outline.reason}. So findings have no cause."
        )


def blind_spots(run: Run, vocabulary: Vocabulary) -> Iterator[str]:
    if "sweep" in run.corpora and (invisible := choose_probes(vocabulary).invisible):
        yield f"With {vocabulary.name}, the cases cannot always tell {', or '.join(invisible)}."


def with_advice(finding: Finding, advice: Mapping[str, str]) -> str:
    """The finding's detail, and then what the target says of its operation or its causes."""
    topics = dict.fromkeys([finding.op, *(cause.partition("=")[0] for cause in finding.causes)])
    return " ".join([finding.detail, *(advice[t] for t in topics if t in advice)]).strip()


def _follows_original_bert(run: Run) -> bool:
    """Google's code takes its Unicode tables from its host, so any version will do."""
    failing = [finding for finding in run.findings if finding.verdict.fails]
    names = {cause.partition("=")[0] for finding in failing for cause in finding.causes}
    names.discard("unicode-table-version")
    original = {fault.name for fault in CATALOGUE.values() if fault.original}
    return all(finding.causes for finding in failing) and bool(names) and names <= original


def misrecorded(run: Run, result: RunResult) -> Iterator[str]:
    """A summary of the test vectors that the authority disagrees with, and then the first few."""
    if result.misrecorded:
        yield f"{result.misrecorded_count:,} test vectors have another answer than {run.authority}."
    for op, case, right in result.misrecorded:
        recorded = output_of(op, Answer(right.status, case.recorded or b""))
        yield (
            f"{case.name}: {show_data(Data.of_input(op, case.data), 40)} is recorded as "
            f"{show_output(recorded, 40)}, not {show_output(output_of(op, right), 40)}."
        )


def write_divergences(
    lines: BinaryIO,
    run: Run,
    vocabulary: Vocabulary,
    result: RunResult,
    diagnosis: Diagnosis,
    ruling: Ruling,
) -> None:
    for record, attributions in diagnosis.beside(result.records):
        excused = ruling.excuse(record, attributions)
        rows = [
            Divergence(
                vocabulary=run.vocabulary,
                target=run.target,
                case=case_id(f.op, f.case.data),
                corpus=record.corpus,
                name=f.case.name,
                hunts=f.case.hunts,
                op=f.op,
                verdict=f.verdict,
                input=Data.of_input(f.op, f.case.data),
                expected=_output(f.op, f.expected),
                got=_output(f.op, f.got),
                message=f.got.message,
                offset=first_offset(f.op, f.expected, f.got, vocabulary.tokens),
                causes=list(attribution.causes),
                finding=attribution.finding,
                accepted=accepted,
                unit=record.number,
            )
            for f, attribution, accepted in zip(record.failures, attributions, excused, strict=True)
        ]
        lines.write(msgspec.json.Encoder().encode_lines(rows))


def _output(op: Op, answer: Answer) -> Any:
    """As `output_of`, without parsing IDs only to write them again."""
    if op.gives_ids and answer.ok:
        return msgspec.Raw(b"[%b]" % answer.payload.replace(b" ", b","))
    return output_of(op, answer)
