"""The component suite as a run of a check, and its use when a port fails on a real model."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tokconform.baseline.batches import pin
from tokconform.baseline.components import AcceptedFiles
from tokconform.baseline.file import Baseline, Coverage, Entry
from tokconform.checking.one_run import Setting
from tokconform.checking.options import Options
from tokconform.checking.reproduce import RERUN
from tokconform.components import NAME, findings, of_model, ports, prefix_in, unloadable
from tokconform.components.files import whole_suite
from tokconform.components.ports import Loader
from tokconform.components.suite import names_under
from tokconform.components.trials import Trial, Trials
from tokconform.core.model import Case, CheckError, Gap, Verdict, case_id
from tokconform.core.operations import Op, Route
from tokconform.report.data import Data, output_of
from tokconform.report.model import Acceptance, Component, Divergence, Run, Scope, Support, Unjudged
from tokconform.report.text import counted, one_line
from tokconform.run.unit import Failure
from tokconform.targets import TargetSpec
from tokconform.vocabularies import Vocabulary

# These choose the cases or the answers of a real vocabulary. The suite brings its own.
FOR_VOCABULARIES = (
    "corpus", "case", "against", "against_port", "pattern", "unicode", "authority", "shard", "op",
)  # fmt: skip
LEFT_OFF = (
    "The port leaves a file's saved {section} off throughout, as the protocol asks. tokenizers "
    "applies it, and either is right."
)


class SuiteOutcome(NamedTuple):
    run: Run
    interrupted: bool
    error: str  # why nothing could be judged
    update: tuple[list[Entry], Coverage] | None


def check_options(name: str, options: Options, targets: Sequence[TargetSpec]) -> None:
    names_under(prefix_in(name) or "")
    if not targets:
        raise CheckError(
            "The component suite needs a port: add --port 'COMMAND {tokenizer.json}', or --python "
            "with a function from a path to a tokenizer."
        )
    for port in targets:
        ports.require_loader(port)
    alone = all(prefix_in(other) is not None for other in options.vocabularies)
    if alone and (flags := options.flags(FOR_VOCABULARIES)):
        raise CheckError(
            f"The component suite has its own files and answers. Leave out {flags[0]}. To check "
            f"a part of it, give a name such as {NAME}/normalizer/NFC."
        )


def run_suite(
    setting: Setting, name: str, port: TargetSpec, baseline: Baseline, deadline: float | None
) -> SuiteOutcome:
    with closing(Loader(port, setting.options.timeout)) as loader:
        return _run_suite(setting, name, loader, baseline, deadline)


def _run_suite(
    setting: Setting, name: str, loader: Loader, baseline: Baseline, deadline: float | None
) -> SuiteOutcome:
    started, options, port = time.monotonic(), setting.options, loader.port
    prefix = prefix_in(name) or ""
    names, accepted = names_under(prefix), AcceptedFiles(baseline, NAME)
    trials = Trials(whole_suite(), loader)

    def goes_on(trial: Trial) -> bool:
        cases = sum(len(one.asked) for one in trials.done.values())
        setting.progress.update(NAME, min(len(trials.done), len(names)), len(names), cases)
        fails = trial.name in names and trial.result is Support.WRONG
        return not (options.fail_fast and fails and not accepted.accepts(trial.name, _pins(trial)))

    trials.run(names, options.workers, deadline, goes_on)
    chosen = [trials.done[name] for name in names if name in trials.done]
    results = {trial.name: trial.result for trial in chosen}
    cases = {trial.name: _pins(trial) for trial in chosen if trial.result is Support.WRONG}
    run = _counted(name, port, options.label, chosen)
    run.scope = Scope.SOME_COMPONENTS if prefix else Scope.LEVEL
    if (left := len(names) - len(chosen)) and (gap := _why_stopped(trials, options, deadline)):
        status = 2 if options.strict else 0
        run.gaps = [Unjudged(reason=gap, words=gap.words, count=left, at_least=True, status=status)]
    updates = options.update_baseline and run.judged and not left
    known = {file for file, pins in cases.items() if updates or accepted.accepts(file, pins)}
    run.components = [replace(file, accepted=file.name in known) for file in run.components]

    for bug in findings.bugs(list(trials.done.values())):
        if wrong := [trial for trial in bug.trials if trial.name in cases]:
            new = [trial for trial in wrong if trial.name not in known]
            # A bug that is accepted in part is shown on a file that is not.
            if new and bug.first not in new and bug.first.name in cases:
                bug = findings.bug_of(new)
            finding = findings.finding_of(bug, loader)
            finding.accepted, finding.corpora = not new, {NAME: finding.count}
            if finding.accepted:
                reasons = accepted.reasons(trial.name for trial in wrong)
                finding.acceptance = Acceptance(options.baseline or "", reasons)
            finding.reproduce = _command(f"{NAME}/{bug.first.name}", port, options)
            run.findings.append(finding)
            if setting.lines:
                rows = (
                    row for t in wrong for row in _divergences(run, t, finding.key, t not in new)
                )
                setting.lines.write(msgspec.json.Encoder().encode_lines(rows))
    for how, moved in accepted.outdated(results, cases) if run.judged and not updates else ():
        if moved:
            advice = f"If you meant that, update it with: {setting.update_command}"
            run.problems.append(f"{how}: {findings.listed(moved)}. {advice}")
    run.seconds = round(time.monotonic() - started, 2)
    error = "" if run.judged or trials.interrupted else _why_nothing_was_judged(chosen)
    update = accepted.updated(results, cases) if updates else None
    return SuiteOutcome(run, trials.interrupted, error, update)


def _why_stopped(trials: Trials, options: Options, deadline: float | None) -> Gap:
    if trials.interrupted:
        return Gap.INTERRUPTED
    if deadline and time.time() > deadline:
        return Gap.OUT_OF_TIME
    return Gap.FAIL_FAST if options.fail_fast else Gap.OUT_OF_RESTARTS


def _counted(name: str, port: TargetSpec, label: str, trials: list[Trial]) -> Run:
    run = Run(vocabulary=name, target=port.name, label=label, authority="tokenizers")
    asked = [asked for trial in trials for asked in trial.asked.values()]
    verdicts = Counter(one.verdict for one in asked if one.verdict.judges)
    verdicts.update(Verdict.CRASH for trial in trials if trial.death)
    run.verdicts |= verdicts
    run.cases = run.planned = verdicts.total()
    run.operations = [op for op in Op if any(one.request.op is op for one in asked)]
    run.corpora = {NAME: dict(verdicts)} if verdicts else {}
    for trial in trials:
        detail = one_line(trial.refusal, 300) if trial.result is Support.REFUSED else ""
        if trial.result is Support.RIGHT and trial.leaves_settings_off:
            detail = LEFT_OFF.format(section=trial.file.variant.section)
            run.notes += [detail] * (detail not in run.notes)
        if trial.result:
            run.components.append(Component(trial.name, trial.result, detail))
    if unasked := [trial for trial in trials if trial.result is None]:
        ops = dict.fromkeys(trial.file.telling[0].op for trial in unasked)
        run.notes.append(
            f"The table leaves out {counted(len(unasked), 'file')} that the port loads, since it "
            f"would have to offer {' or '.join(ops)} to show whether it reads them correctly."
        )
    return run


def _why_nothing_was_judged(trials: list[Trial]) -> str:
    refusal = next((trial.refusal for trial in trials if trial.refusal), None)
    if refusal is None:
        return "The port offers no operation that shows whether it reads these files correctly."
    return (
        "The port refused every component file that it could have been judged on. On the first: "
        + one_line(refusal, 600)
    )


def _pins(trial: Trial) -> list[str]:
    failures = [
        Failure(0, a.request.op, Case(trial.file.data(a.request)), a.verdict, a.expected, a.got)
        for a in trial.failures
    ]
    # A death on loading has no input, so it is written down as a crash on the empty text.
    return sorted(set(map(pin, failures))) or [f"{case_id(Op.ENCODE, b'')}:{0:08}"]


def _divergences(run: Run, trial: Trial, key: str, accepted: bool) -> Iterator[Divergence]:
    for asked in trial.failures:
        op, data = asked.request.op, trial.file.data(asked.request)
        yield Divergence(
            vocabulary=run.vocabulary,
            target=run.target,
            case=case_id(op, data),
            corpus=NAME,
            name=f"{trial.name}/{trial.file.base.name}",
            hunts="",
            op=op,
            verdict=asked.verdict,
            input=Data.of_input(op, data),
            expected=output_of(op, asked.expected),
            got=output_of(op, asked.got),
            message=asked.got.message,
            offset=None,
            causes=[],
            finding=key,
            accepted=accepted,
            unit=0,
        )


def _command(name: str, port: TargetSpec, options: Options) -> list[str]:
    out = ["--out", os.path.join(options.out, RERUN)] if options.out else []
    return ["tokconform", "check", name, *port.flags, *options.flags(["timeout"]), *out]


def failed_load(
    vocabulary: Vocabulary, port: TargetSpec, options: Options, message: str
) -> Run | None:
    """A run with a finding for each field that keeps the port from loading a model, if any does."""
    if options.other_port or not ports.takes_the_file(port):
        return None
    with closing(Loader(port, options.timeout, vocabulary)) as loader:
        found = unloadable.findings(loader, vocabulary, message)
    if not found:
        return None
    run = Run(vocabulary=vocabulary.name, target=port.name, label=options.label, findings=found)
    run.sha256, run.authority, run.log = vocabulary.sha256, vocabulary.judge, message
    for finding in found:
        finding.reproduce = _command(vocabulary.name, port, options)
    return run


def observe_components(
    run: Run, vocabulary: Vocabulary, port: TargetSpec, options: Options
) -> None:
    """Add to a failed run what the model's components do, each on its own. No verdict changes."""
    only_chat = all(finding.op.route is Route.CHAT for finding in run.failures)
    if only_chat or options.other_port or not ports.takes_the_file(port):
        return
    with closing(Loader(port, options.timeout, vocabulary)) as loader:
        try:
            run.notes += of_model.observe(loader, vocabulary, run.failures, options.workers)
        except Exception as error:
            if os.environ.get("TOKCONFORM_DEBUG"):
                raise
            run.warnings.append(f"The model's components could not be tried: {error!r}")
