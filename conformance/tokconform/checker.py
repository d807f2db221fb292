"""A whole check: each target on each vocabulary is run, diagnosed and held to the baseline.

The command, the API and the pytest plugin all take their verdict from `Check.run`. (A module
named `check` would hide the public function of that name.)
"""

import platform
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from tokconform import conclude
from tokconform.baseline.accepted import Accepted, case_of, unit_of
from tokconform.baseline.file import Entry, read_baseline, update_baseline
from tokconform.baseline.ruling import rule
from tokconform.config import Options, cpu_count
from tokconform.diagnose import Diagnosis, Known, diagnose, known_causes_of
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.probes import RealRun
from tokconform.expected.cache import prune_cache, versions
from tokconform.faults import Choice
from tokconform.interrupts import uninterrupted
from tokconform.model import CheckError, Gap, Verdict
from tokconform.report import store
from tokconform.report.model import Report, Run
from tokconform.run import runner
from tokconform.run.plan import Planner
from tokconform.run.result import RunResult
from tokconform.run.session import Job, Session, Unit
from tokconform.run.unit import UnitResult
from tokconform.run.workers import Workers, workers_for
from tokconform.spool import Spool
from tokconform.storage import replacing
from tokconform.targets import TargetSpec, libraries
from tokconform.targets.kinds import LIBRARY
from tokconform.vocabularies import Spec, Vocabulary, open_vocabulary, probes

Progress = Callable[[str, int, int | None, int], None]  # what is going on; units done, of; cases


def no_progress(doing: str, done: int, total: int | None, cases: int) -> None:
    pass


class Check:
    def __init__(
        self,
        options: Options,
        *,
        tokenizer: Any = None,
        progress: Progress = no_progress,
        command: Iterable[str] = (),
        baseline_may_be_missing: bool = False,
        endless: Callable[[], Iterable[Unit]] | None = None,
    ) -> None:
        """`endless` gives units until the time budget ends, in place of the corpora."""
        self.options, self.tokenizer, self.progress = options, tokenizer, progress
        self.update_command = shlex.join([*(command or options.command), "--update-baseline"])
        self.planner = Planner(options.selection)
        self.endless = endless
        self.baseline = self._read_baseline(baseline_may_be_missing)
        self.updates: dict[tuple[str, str], list[Entry]] = {}
        self.lines: BinaryIO | None = None  # divergences.jsonl
        self.report = Report(
            level=options.level.value,
            seed=options.seed,
            shard=options.shard_of,
            plan=options.plan,
            versions={"python": platform.python_version(), **versions()},
            cpus=cpu_count(),
        )
        self.end = time.time() + options.time_budget if options.time_budget else None

    def _read_baseline(self, may_be_missing: bool) -> list[Entry]:
        if self.options.baseline is None:
            return []
        path = Path(self.options.baseline)
        if path.exists():
            return read_baseline(path)
        if not (may_be_missing or self.options.update_baseline):
            raise CheckError(f"There is no baseline {path}. Create it with: {self.update_command}")
        return []

    def run(self) -> Report:
        options, report = self.options, self.report
        with ExitStack() as stack:
            stack.enter_context(closing(self.planner))
            pairs = list(self._pairs())
            if options.out:
                scratch = stack.enter_context(replacing(Path(options.out, "divergences.jsonl")))
                self.lines = stack.enter_context(scratch.open("wb"))
            failure = self._run_all(pairs)
            if options.case and not any(run.cases for run in report.runs) and not failure:
                raise CheckError(
                    f"There is no case {options.case} in the last report or the corpora. Give the "
                    "vocabulary, --out and --corpus of the run that named it."
                )
        report.complete &= not report.interrupted
        if options.baseline and self.updates and not report.interrupted:
            update_baseline(Path(options.baseline), self.updates)
            count = sum(map(len, self.updates.values()))
            report.notes.append(f"Updated {options.baseline}: {count} accepted.")
        if options.out:
            store.save(report, Path(options.out))
        prune_cache()
        if failure:
            raise failure
        return report

    def _run_all(self, pairs: list[tuple[Spec, TargetSpec]]) -> CheckError | None:
        """An error after some runs is returned, so that what they found is still saved."""
        try:
            for number, (spec, target) in enumerate(pairs):
                if not target.kind.is_library or self._loads(target.name, open_vocabulary(spec)):
                    self._run_with_probes(spec, target, len(pairs) - number)
                if self._must_stop:
                    if number + 1 < len(pairs):
                        self.report.notes.append("Some vocabularies or targets were not run.")
                    break
        except KeyboardInterrupt:
            self.report.interrupted = True
        except CheckError as error:
            if not self.report.runs:
                raise
            self.report.interrupted = True
            self.report.notes.append(str(error))
            return error
        return None

    @property
    def _must_stop(self) -> bool:
        failed = not all(run.conforms for run in self.report.runs)
        return self.report.interrupted or (self.options.fail_fast and failed)

    def _run_with_probes(self, spec: Spec, target: TargetSpec, left: int) -> None:
        """`left` counts this pair and those after it, which share what remains of the time."""
        with closing(Spool[Any]()) as records:
            run, real_run = self.run_one(spec, target, left, records, None)
            if run.problems or not self.planner.wants_probes:
                return
            for name in probes.applicable(real_run.session.vocabulary, target.formats):
                if self._must_stop:
                    return
                if self.end and time.time() > self.end - (left - 1) * run.seconds:
                    run.left_out.setdefault(Gap.OUT_OF_TIME.words, 0)
                    self.report.complete = False
                    return
                probe = replace(spec, probe=name, formats=target.formats)
                try:
                    for format_name in target.formats:
                        open_vocabulary(probe).files(format_name)
                except CheckError:
                    continue  # that format cannot hold this probe
                with closing(Spool[Any]()) as own:
                    try:
                        self.run_one(probe, target, left, own, real_run)
                    except _ProbeRefused as refusal:
                        self.report.runs.append(refusal.run)
                        if refusal.guesses_pattern:
                            return

    def run_one(
        self, spec: Spec, target: TargetSpec, left: int, records: Spool[Any], real: RealRun | None
    ) -> tuple[Run, RealRun]:
        """The four steps: run the cases, diagnose, rule by the baseline, and write it down."""
        options, started = self.options, time.monotonic()
        vocabulary = open_vocabulary(spec)
        is_port = not target.kind.is_library
        accepted = Accepted.of(self.baseline, vocabulary.name, "" if is_port else target.name)
        session = Session(self._job(spec, target, accepted, left))
        blank = Run(
            vocabulary=vocabulary.name,
            target=target.name,
            label=options.label if is_port else "",
            sha256=vocabulary.sha256,
            authority=session.source.name,
            probe_of=vocabulary.probe_of,
        )
        title = f"{blank.vocabulary} on {blank.label or blank.target}"
        workers = workers_for(session, 1 if options.case else options.workers, options.scheduler)
        with closing(session), ExitStack() as stack:
            stack.callback(workers.stop)
            self.progress(title, 0, None, 0)
            result = self._start(session, records, blank, real)
            if not result.stopped:
                result = self._run_units(result, workers, accepted, title)
            self.progress(f"{title}: finding causes", 0, None, result.verdicts.total())
            known = Known(causes=list(accepted.causes), examples=accepted.examples, real_run=real)
            diagnosis = diagnose(result, workers, known, options.time_budget)
        with closing(diagnosis.attributions), uninterrupted():
            run = self._conclude(blank, vocabulary, is_port, accepted, result, diagnosis)
            run.seconds = round(time.monotonic() - started, 2)
        return run, RealRun(session, list(map(Choice.parse, diagnosis.causes)), records)

    def _job(self, spec: Spec, target: TargetSpec, accepted: Accepted, left: int) -> Job:
        options = self.options
        return Job(
            spec=spec,
            target=target,
            level=options.level,
            seed=options.seed,
            examples=options.live_examples,
            timeout=options.timeout,
            max_bytes=options.max_bytes,
            deadline=self.end and time.time() + max(self.end - time.time(), 0) / left,
            stop_at_failure=options.fail_fast and options.baseline is None,
            watched=frozenset(map(case_of, accepted.pins)),
            # Half of a unit would not match its batch, now or when the baseline is next used.
            indivisible=frozenset(map(unit_of, accepted.batches)),
            all_indivisible=options.update_baseline,
        )

    def _start(
        self, session: Session, records: Spool[Any], blank: Run, real: RealRun | None
    ) -> RunResult:
        first_shard = (self.options.shard_of or (1,))[0] == 1
        if real is None:
            return runner.start(session, records, first_shard)
        guessed = ""
        try:
            result = runner.start(session, records, first_shard)
            words = result.wiring and (result.log or result.wiring)
            if not words and session.job.spec.probe == "boundaries":
                guessed = real.pattern_chosen_by_file(Experiments(session))
        except CheckError as error:
            words = str(error)
        if not (words or guessed):
            return result
        blank.cases = blank.verdicts[Verdict.UNSUPPORTED] = int(first_shard)
        blank.log = words
        blank.notes = [
            f"The port splits a small vocabulary with {guessed}'s pattern, so no probe was run."
            if guessed
            else f"The port cannot load {blank.vocabulary}."
        ]
        raise _ProbeRefused(blank, bool(guessed))

    def _run_units(
        self, result: RunResult, workers: Workers, accepted: Accepted, title: str
    ) -> RunResult:
        session = workers.session

        def fails_fast(key: str, unit: UnitResult) -> bool:
            failures = unit.failures if self.options.fail_fast else ()
            reference = session.vocabulary.reference
            causes = (known_causes_of(f, list(accepted.causes), reference) for f in failures)
            return not all(accepted.excuse(key, failures, causes))

        units = self.endless() if self.endless else self.planner.units(session)
        shard, progress = self.options.shard_of or (1, 1), partial(self.progress, title)
        result = runner.run_units(result, workers, units, shard, fails_fast, progress)
        return result.without(Gap.OUT_OF_TIME) if self.endless else result

    def _conclude(
        self,
        blank: Run,
        vocabulary: Vocabulary,
        is_port: bool,
        accepted: Accepted,
        result: RunResult,
        diagnosis: Diagnosis,
    ) -> Run:
        options, report = self.options, self.report
        chosen = options.case or options.corpus or options.shard or options.max_bytes
        covered = None if chosen or result.cut_short else options.level
        ruling = rule(accepted, result, diagnosis, covered, options.update_baseline)
        run = conclude.filled(blank, result, diagnosis, ruling)
        run.problems = list(conclude.problems(run, result, ruling, self.update_command))
        run.notes = list(conclude.notes(run, result, vocabulary, is_port))
        if disagreements := list(conclude.misrecorded(run, result)):
            # A port is not to be blamed for a file. With no port, the file is what is checked.
            (run.notes if is_port else run.problems).append(disagreements[0])
            run.notes += disagreements[1:]
        if self.lines:
            conclude.write_divergences(self.lines, run, vocabulary, result, diagnosis, ruling)
        report.interrupted |= diagnosis.interrupted
        report.complete &= not result.cut_short
        if run.cases or run.problems or not options.case:
            report.runs.append(run)
        if (entries := ruling.new_entries) is not None:
            self.updates[accepted.scope] = entries
            # Causes that were just accepted for a vocabulary hold for its probes too.
            self.baseline = [e for e in self.baseline if e.scope != accepted.scope] + entries
        return run

    def _loads(self, oracle: str, vocabulary: Vocabulary) -> bool:
        self.progress(f"loading {oracle}", 0, None, 0)
        try:
            libraries.open_library(oracle, vocabulary)
        except CheckError as error:
            if self.options.against or oracle == vocabulary.authority:
                raise
            self.report.notes.append(f"Left out: {error}")
            return False
        return True

    def _pairs(self) -> Iterator[tuple[Spec, TargetSpec]]:
        options = self.options
        port = options.port_target(self.tokenizer)
        for name in options.vocabularies:
            self.progress(f"loading {name}", 0, None, 0)
            spec = Spec(name, options.pattern, options.unicode)
            vocabulary = open_vocabulary(spec)
            against = options.against or (() if port else libraries.applicable(vocabulary))
            # With no reference, the authority would only be compared with itself.
            against = [o for o in against if vocabulary.reference or o != vocabulary.authority]
            if not port and not against:
                assert vocabulary.outline
                raise CheckError(
                    f"There is nothing to compare for {name}: {vocabulary.outline.reason}, and no "
                    f"oracle but {vocabulary.authority} applies. Give --port or --python."
                )
            yield from ((spec, target) for target in [port] if target)
            yield from ((spec, TargetSpec(LIBRARY, oracle)) for oracle in against)


class _ProbeRefused(Exception):
    """The port does not load a probe, or takes another pattern for it than for a real file."""

    def __init__(self, run: Run, guesses_pattern: bool) -> None:
        self.run, self.guesses_pattern = run, guesses_pattern
