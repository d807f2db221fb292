"""Write down a run's result, its diagnosis and the baseline's ruling, as a report holds them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec
from msgspec.structs import replace

from tokconform.baseline.ruling import Ruling
from tokconform.cases.sweep import choose_probes
from tokconform.diagnose import Diagnosis
from tokconform.model import Answer, Gap, Verdict, case_id
from tokconform.operations import Op
from tokconform.report.align import first_offset
from tokconform.report.model import Data, Divergence, Run, output_of
from tokconform.report.text import show_data, show_output
from tokconform.run.result import RunResult
from tokconform.vocabularies import Vocabulary


def filled(blank: Run, result: RunResult, diagnosis: Diagnosis, ruling: Ruling) -> Run:
    """`blank` says only what was run on what."""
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
    findings = [replace(f, accepted=f.key in ruling.excused_findings) for f in diagnosis.findings]
    verdicts = result.verdicts
    return replace(
        blank,
        cases=verdicts.total(),
        verdicts=blank.verdicts | verdicts,
        findings=sorted(findings, key=lambda f: (not f.verdict.fails, -f.count, f.key)),
        operations=list(result.operations),
        unchecked=_unchecked(result, bool(blank.probe_of)),
        corpora={name: dict(counts) for name, counts in corpora.items()},
        scripts={name: dict(counts) for name, counts in sorted(scripts.items()) if name},
        undefined=dict(undefined),
        left_out={**left_out, **result.skipped_records},
        timings=list(result.timings),
        log=result.log,
    )


def _unchecked(result: RunResult, probe: bool) -> list[str]:
    declined = {fate.op for fate in result.fates if fate.verdict is Verdict.UNSUPPORTED}
    only_declined = sorted(declined - result.judged_ops) if result.judged and not probe else []
    not_offered = [op.value for op in Op if op not in result.operations]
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
    for entry, why in ruling.stale:
        yield f'The baseline entry "{entry.name}" {why}. Update it with: {update_command}'
    if result.stopped is Gap.FAIL_FAST and not run.failures and not ruling.stale:
        yield "The run stopped early at an accepted failure. Drop --fail-fast."


def notes(run: Run, result: RunResult, vocabulary: Vocabulary, is_port: bool) -> Iterator[str]:
    for unanswered in result.unanswered if not run.probe_of else ():
        case, op = unanswered.case, unanswered.op
        if unanswered.verdict is Verdict.UNSUPPORTED:
            if is_port and op in result.judged_ops:
                shown = show_data(Data.of_input(op, case.data), 40)
                yield f"Declined cases are not judged. The shortest is {op} of {shown}."
        elif all(finding.verdict.fails for finding in run.findings):
            yield f"The first input that was too slow: {case.name} ({len(case.data):,} bytes)."
    if vocabulary.outline:
        yield (
            f"{vocabulary.authority} alone judges {vocabulary.name}, because "
            f"{vocabulary.outline.reason}. Causes cannot be named."
        )
    if "sweep" in run.corpora and (invisible := choose_probes(vocabulary).invisible):
        yield f"With {vocabulary.name}, the sweep cannot always tell {', or '.join(invisible)}."


def misrecorded(run: Run, result: RunResult) -> Iterator[str]:
    """A summary of the test vectors that the authority disagrees with, and then the first few."""
    if result.misrecorded:
        yield f"{result.misrecorded_count:,} recorded answers disagree with {run.authority}."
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
