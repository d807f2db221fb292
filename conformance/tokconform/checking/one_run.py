"""One target on one vocabulary: run the cases, diagnose, rule by the baseline, write it down."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, BinaryIO, NamedTuple

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.batches import case_of
from tokconform.baseline.changes import change_of
from tokconform.baseline.replay import Replay
from tokconform.baseline.ruling import Extent, Ruling, rule
from tokconform.cases import everyday
from tokconform.cases.builtin import SMOKE
from tokconform.cases.editions import EDITION
from tokconform.checking import conclude, coverage, impact, reproduce
from tokconform.checking.early import EarlyVerdict
from tokconform.checking.last_failed import LastFailed
from tokconform.checking.options import Options
from tokconform.checking.undiagnosed import check_complete, undiagnosed
from tokconform.core.model import Case, CheckError, Gap, Level, Verdict
from tokconform.core.operations import Op
from tokconform.diagnose import Diagnosis, Given, diagnose
from tokconform.diagnose.probes import RealRun
from tokconform.faults import Choice
from tokconform.lint import cautions
from tokconform.report.model import Change, Run, Scope
from tokconform.report.text import duration, program_name
from tokconform.run import runner
from tokconform.run.plan import OneCase, Planner
from tokconform.run.result import RunResult
from tokconform.run.session import Job, Session, Unit
from tokconform.run.start import start, start_on_probe
from tokconform.run.unit import Failure, UnitResult, run_unit
from tokconform.run.workers import Workers, workers_for
from tokconform.system.interrupts import uninterrupted
from tokconform.system.progress import Progress
from tokconform.system.spool import Spool
from tokconform.targets import TargetSpec
from tokconform.vocabularies import Spec, open_vocabulary

# A run that would take longer than this is cut short once the port has failed, since the exit
# status is then settled. It is given a little time to find more, and to name what it found.
LONG_RUN_SECONDS = 300
FAILING_RUN_SECONDS = 15
FAILING_DIAGNOSIS_SECONDS = 15
WRAPPING_OPS = frozenset({Op.ENCODE_WRAPPED, Op.ENCODE_TRUNCATED, Op.ENCODE_PAIR, Op.ENCODE_BATCH})


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What all the runs of a check share."""

    options: Options
    planner: Planner
    progress: Progress
    early: EarlyVerdict
    update_command: str
    last_failed: LastFailed | None = None  # its failures run in place of the planner's units
    endless: Callable[[], Iterable[Unit]] | None = (
        None  # for `fuzz`: units in place of the planner's
    )
    lines: BinaryIO | None = None  # divergences.jsonl


class Outcome(NamedTuple):
    run: Run
    result: RunResult
    ruling: Ruling
    interrupted: bool
    as_real_run: RealRun  # what the runs on its probes need of it


class OneRun:
    def __init__(
        self,
        setting: Setting,
        spec: Spec,
        target: TargetSpec,
        accepted: Accepted,
        deadline: float | None,
        real: RealRun | None = None,
    ) -> None:
        """`real` is given for a probe: the run on the vocabulary that it stands in for."""
        self.setting, self.accepted, self.real = setting, accepted, real
        self.options = options = setting.options
        edition = EDITION if options.update_baseline else setting.planner.edition(accepted.edition)
        last = setting.last_failed
        self.recheck = last.on(open_vocabulary(spec).name, target) if last else None
        watched = [*map(case_of, accepted.pins), *(self.recheck.cases if self.recheck else ())]
        job = Job(
            spec=spec,
            target=target,
            against=options.other_port,
            level=options.level,
            edition=edition,
            seed=options.seed,
            examples=options.live_examples,
            timeout=options.timeout,
            max_bytes=options.max_bytes,
            only_ops=options.op,
            deadline=deadline,
            stop_at_failure=options.fail_fast and options.baseline is None,
            watched=frozenset(watched),
            # A batch is one digest of a unit's failures, so such a unit must run to its end.
            indivisible=frozenset(() if options.op else accepted.batches),
            all_indivisible=options.update_baseline,
            never_stalled=accepted.never_stalled and not options.update_baseline,
        )
        self.session = Session(job)
        self.diagnosis_error = ""
        self.label = "" if target.kind.is_library else options.label
        self.title = f"{self.session.vocabulary.name} on {self.label or program_name(target.name)}"

    @cached_property
    def replay(self) -> Replay:
        """It is made once the port has started, and said how it treats control tokens."""
        return Replay(self.session.vocabulary, self.accepted.causes, bool(self.session.job.against))

    def execute(self, records: Spool[Any], skipped_for: Gap | None = None) -> Outcome:
        """With `skipped_for`, a probe's cases are not run, but counted as that gap."""
        started, options, session = time.monotonic(), self.options, self.session
        workers = workers_for(session, 1 if options.by_case else options.workers, options.scheduler)
        with closing(session), ExitStack() as stack:
            stack.callback(workers.stop)
            self.setting.progress.update(self.title)
            result = self._start(records, skipped_for)
            if session.vocabulary.before_1:  # accepted causes are then changes to 1.x
                self.replay = Replay(session.vocabulary, self.accepted.causes, False)
            result = self._leave_out(result) if result.stopped else self._run(result, workers)
            result = self._with_examples(self._with_uncompared(result))
            waiting = [] if self.real else list(coverage.waiting(self.setting.planner, session))
            try:
                self._tell_early(result)
            except KeyboardInterrupt:
                result = replace(result, stopped=Gap.INTERRUPTED)
            diagnosis = self._diagnose(result, workers)
            self.remarks = session.remarks
        with closing(diagnosis.attributions):
            try:
                ruling = self._rule(result, diagnosis)
            except KeyboardInterrupt:
                self.replay.stopped, diagnosis = True, replace(diagnosis, interrupted=True)
                ruling = self._rule(result, diagnosis)
            with uninterrupted():
                run = self._as_reported(result, diagnosis, ruling)
        run.waiting = waiting
        run.seconds = round(time.monotonic() - started, 2)
        causes = dict.fromkeys([*diagnosis.causes, *self.accepted.causes])
        named = [Choice.parse(cause) for cause in causes if self.replay.can_replay(cause)]
        real = RealRun(session, named, records)
        interrupted = diagnosis.interrupted or result.stopped is Gap.INTERRUPTED
        return Outcome(run, result, ruling, interrupted, real)

    @property
    def _is_first_shard(self) -> bool:
        return (self.options.shard_of or (1,))[0] == 1

    def _start(self, records: Spool[Any], skipped_for: Gap | None) -> RunResult:
        options, session = self.options, self.session
        if self.real is None:
            # A baseline that lists cases, and shards, need the same cases on every machine.
            listed = self.accepted.pins or self.accepted.batches or options.update_baseline
            may_repack = not (listed or options.shard)
            result = start(session, records, self._is_first_shard, may_repack=may_repack)
            if missing := [op for op in options.op if op not in result.operations]:
                offered = ", ".join(result.operations)
                raise CheckError(
                    f"--op {missing[0]} cannot be judged on {self.title}. Use: {offered}."
                )
            return result
        result = start_on_probe(session, records, self.real.session, skipped_for)
        shows_pattern = session.job.spec.probe == "boundaries" and not result.stopped
        if shows_pattern and (family := self.real.pattern_chosen_by_file(session)):
            words = f"The port splits a small vocabulary with {family}'s pattern."
            return replace(result, stopped=Gap.PATTERN_GUESSED, refusal=words)
        return result

    def _units(self) -> Iterable[runner.NumberedUnit]:
        """This shard's units of work, as a list where their number is known ahead."""
        endless, (index, count) = self.setting.endless, self.options.shard_of or (1, 1)
        units: Iterable[Unit]
        if self.recheck:  # A vocabulary may have nothing to repeat but for its probes.
            units = [*self.recheck.units()] or [SMOKE]
        else:
            units = endless() if endless else self.setting.planner.units(self.session)
        # One shard runs all the everyday texts, so that one that fails twice still counts once.
        mine = (
            (number, unit)
            for number, unit in enumerate(units)
            if (0 if unit.corpus == everyday.NAME else number % count) == index - 1
        )
        return list(mine) if isinstance(units, list) else mine

    def _leave_out(self, result: RunResult) -> RunResult:
        """Count all the planned cases as gaps, for a run that stopped before its first unit."""
        assert result.stopped
        units = () if self.setting.endless else self._units()
        result = runner.leave_out(result, self.session, units, result.stopped)
        if not (result.refusal and result.fates and self._is_first_shard):
            return result
        # A probe that the port did not take counts as one case with the verdict `unsupported`.
        first = next(iter(result.fates))
        declined = Counter([first._replace(verdict=Verdict.UNSUPPORTED)])
        return replace(result, fates=result.fates - Counter([first]) + declined)

    def _run(self, result: RunResult, workers: Workers) -> RunResult:
        options, accepted, session = self.options, self.accepted, self.session
        units, started, failed = self._units(), time.monotonic(), False
        long = session.job.pace.slow and self._announce_pace(units, workers) > LONG_RUN_SECONDS
        may_give_up = long and not (
            options.time_budget or options.update_baseline or accepted.entries
        )

        def reason_to_stop(key: str, unit: UnitResult) -> Gap | None:
            nonlocal failed
            failed |= bool(unit.failures)
            if unit.failures and self._may_tell_early and not (accepted.entries or accepted.causes):
                self.setting.early.tell(self.title, unit.failures)
            if may_give_up and failed and time.monotonic() > started + FAILING_RUN_SECONDS:
                return Gap.SLOW_PORT
            failures = unit.failures if options.fail_fast else ()
            causes = map(self.replay.needed, failures)
            return None if all(accepted.excuses(key, failures, causes)) else Gap.FAIL_FAST

        progress, endless = partial(self.setting.progress.update, self.title), self.setting.endless
        result = runner.run_units(result, workers, units, reason_to_stop, progress, bool(endless))
        return result.without(Gap.OUT_OF_TIME) if endless else result

    def _announce_pace(self, units: Iterable[runner.NumberedUnit], workers: Workers) -> float:
        """Say how long a slow port will take, and return that, or 0 if it is not known."""
        pace = self.session.job.pace
        seconds = runner.expected_seconds(self.session, units) if isinstance(units, list) else 0
        seconds /= workers.count
        if self.real is None:
            estimate = f" This run will take about {duration(seconds)}." if seconds else ""
            lower = "" if self.options.level is Level.QUICK else "--level quick, "
            self.setting.progress.say(
                f"The port is slow: {duration(pace.seconds(1000))} for 1,000 bytes.{estimate} "
                f"To shorten it, use --time-budget 60, {lower}--max-bytes 200 or more --jobs. "
                "Ctrl-C keeps what was judged."
            )
        return seconds

    def _with_uncompared(self, result: RunResult) -> RunResult:
        if not (self.session.job.against and self._is_first_shard) or self.setting.endless:
            return result
        gaps = coverage.not_compared(self.setting.planner, self.session, result)
        return replace(result, fates=result.fates + gaps)

    def _with_examples(self, result: RunResult) -> RunResult:
        """Ask the example of each accepted cause, since the corpora that ran may not hold it."""
        if not result.judged or result.stopped in (Gap.INTERRUPTED, Gap.SERVER_GONE):
            return result
        examples: dict[str, Failure | None] = {}
        try:
            for cause, (op, data) in self.accepted.examples.items():
                if op in result.operations:
                    asked = run_unit(self.session, OneCase.of(op, Case(data), "baseline"))
                    others = [*asked.failures, *asked.unanswered]
                    if others or any(fate.verdict is Verdict.PASS for fate in asked.fates):
                        examples[cause] = others[0] if others else None
        except KeyboardInterrupt:
            return replace(result, stopped=Gap.INTERRUPTED)
        return replace(result, examples=examples)

    @property
    def _may_tell_early(self) -> bool:
        quiet = self.setting.early.said or self.options.update_baseline or self.options.by_case
        return not (quiet or self._cautions)

    def _tell_early(self, result: RunResult) -> None:
        """What a baseline accepts is known only once the run is over, and its failures replayed."""
        accepted, replay, level = self.accepted, self.replay, self.options.level
        fails = any(verdict.fails for verdict in result.verdicts)
        for record in result.records if fails and result.stopped is not Gap.INTERRUPTED else ():
            if not self._may_tell_early:
                return
            excused = accepted.excuses(record.key, record.failures, replay.needed_in(record))
            new = (f for f, done in zip(record.failures, excused, strict=True) if not done)
            changes = ((f, change_of(accepted, replay, record, f, level)) for f in new)
            worse = (f for f, change in changes if change is not Change.WRONG_BEFORE)
            self.setting.early.tell(self.title, worse)

    def _diagnose(self, result: RunResult, workers: Workers) -> Diagnosis:
        if self.recheck:
            return self.recheck.diagnosis(self.session, result)
        if not self.options.diagnoses:
            return undiagnosed(result)
        accepted, budget = self.accepted, self.options.time_budget
        if any(verdict.fails for verdict in result.verdicts):
            cases = result.verdicts.total()
            self.setting.progress.update(f"{self.title}: finding causes", cases=cases)
            if self.session.job.pace.slow and result.cut_short:
                seconds = max(FAILING_DIAGNOSIS_SECONDS, (budget or 0) / 2)
                self.session.target.deadline, budget = time.time() + seconds, 2 * seconds
        started = time.monotonic()

        def on_progress(doing: str) -> None:
            self.setting.progress.update(f"{self.title}: {doing}")
            if not self.options.update_baseline:  # an update needs the causes
                self.setting.early.offer_to_stop(time.monotonic() - started)

        given = Given(
            accepted=list(accepted.causes),
            real_run=self.real,
            time_budget=budget,
            on_progress=on_progress,
            on_error=self._note_error,
        )
        try:
            diagnosis = diagnose(result, workers, given)
            check_complete(diagnosis, result)
        except Exception as error:  # the verdicts are settled, and do not need it
            self._note_error(error)
            return undiagnosed(result)
        return diagnosis

    def _note_error(self, error: Exception) -> None:
        if os.environ.get("TOKCONFORM_DEBUG"):
            raise error
        self.diagnosis_error = f"{type(error).__name__}: {error}"

    def _rule(self, result: RunResult, diagnosis: Diagnosis) -> Ruling:
        options = self.options
        whole = not (options.by_case or options.flags(["corpus", "op", "shard", "max_bytes"]))
        extent = Extent(options.level, whole, options.max_bytes)
        update = options.update_baseline and not self._cautions
        return rule(self.accepted, self.replay, result, diagnosis, extent, update)

    @cached_property
    def _cautions(self) -> list[str]:
        """Why the right answers are in doubt, in the operations that the port offers."""
        job, vocabulary = self.session.job, self.session.vocabulary
        if job.target.kind.is_library or job.against or vocabulary.probe_of:
            return []
        wraps = not WRAPPING_OPS.isdisjoint(self.session.offered[0])
        return cautions(vocabulary, wraps)

    def _as_reported(self, result: RunResult, diagnosis: Diagnosis, ruling: Ruling) -> Run:
        setting, session = self.setting, self.session
        job, vocabulary = session.job, session.vocabulary
        is_port = not job.target.kind.is_library
        blank = Run(
            vocabulary=vocabulary.name,
            target=job.target.name,
            label=self.label,
            library=not is_port,
            sha256=vocabulary.sha256,
            authority=session.source.name,
            against_port=self.options.against_port,
            probe_of=vocabulary.probe_of,
            scope=Scope.SOME_CORPORA if setting.endless else setting.planner.scope,
            never_ran=[] if setting.endless else setting.planner.corpora(session),
        )
        findings = list(conclude.findings(vocabulary, result, diagnosis, ruling))
        for finding in findings:
            finding.detail = conclude.with_advice(finding, self.remarks.advice)
            finding.reproduce = reproduce.command(finding, job.spec, job.target, self.options)
        baseline = self.options.baseline or ""
        conclude.note_acceptance(findings, result, diagnosis, ruling, baseline)
        gaps = list(conclude.gaps(result, ruling, self.options.strict, baseline))
        run = conclude.filled(blank, vocabulary, result, findings, gaps)
        run = impact.measured(run, result, diagnosis, setting.planner.files, vocabulary.tokens)
        run.problems = list(conclude.problems(run, result, ruling, setting.update_command))
        run.baseline = conclude.comparison(run, result, ruling)
        run.blind_spots = list(conclude.blind_spots(run, vocabulary))
        run.cautions = self._cautions
        run.notes = [*self.remarks.notes, *conclude.notes(run, result, vocabulary, is_port)]
        if self.diagnosis_error:
            run.warnings.append(
                "The search for causes failed, so findings may lack theirs. The verdicts still "
                f"hold. {self.diagnosis_error} (set TOKCONFORM_DEBUG=1 to see where)."
            )
        if disagreements := list(conclude.misrecorded(run, result)):
            # A port is not to be blamed for a file. With no port, the file is what is checked.
            (run.notes if is_port else run.problems).append(disagreements[0])
            run.notes += disagreements[1:]
        if setting.lines:
            conclude.write_divergences(setting.lines, run, vocabulary, result, diagnosis, ruling)
        return run
