"""Check a port on one vocabulary and its probes, or on the component suite."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.file import Baseline, Coverage, Entry
from tokconform.cases import editions
from tokconform.checking import components
from tokconform.checking.one_run import OneRun, Outcome, Setting
from tokconform.checking.probing import named_among, probe_formats, probe_names
from tokconform.core.model import CheckError, Gap, Level
from tokconform.diagnose.probes import RealRun
from tokconform.report.model import Comparison, Report
from tokconform.report.text import counted
from tokconform.run.plan import PROBES
from tokconform.system.spool import Spool
from tokconform.targets import TargetSpec
from tokconform.targets.process import NeverReady
from tokconform.vocabularies import Spec, open_vocabulary


class Runs:
    """Adds each run to the report, and gathers what an update of the baseline would write."""

    def __init__(
        self,
        setting: Setting,
        report: Report,
        baseline: Baseline,
        named_probes: Mapping[str, list[str]],
        end: float | None,
    ) -> None:
        """`named_probes` were asked for by name. `end` is when the time budget runs out."""
        self.setting, self.options, self.progress = setting, setting.options, setting.progress
        self.report, self.baseline = report, baseline
        self.named_probes, self.end = named_probes, end
        self.updates: dict[tuple[str, str], list[Entry]] = {}
        self.coverage: list[Coverage] = []

    @property
    def must_stop(self) -> bool:
        failed = not all(run.conforms for run in self.report.runs)
        return self.report.interrupted or (self.options.fail_fast and failed)

    def on_vocabulary(self, spec: Spec, target: TargetSpec, left: int) -> None:
        """`left` counts this pair and those after it, which share the rest of the time budget."""
        with closing(Spool[Any]()) as records:
            started = time.monotonic()
            try:
                real = self.run_one(spec, target, left, records, None)
            except NeverReady as error:
                # The search starts the port some 20 times, which a port that hangs rules out.
                hung = time.monotonic() - started > self.options.timeout and not error.refused
                if hung or not self._blames_a_field(spec, target, error.words):
                    raise
                return
            judged_on = self._run_probes(real, left) if self.setting.planner.wants_probes else []
        if self._may_try_components(real):
            self.progress.update(f"{spec.name}: trying its components one at a time")
            components.observe_components(real.run, open_vocabulary(spec), target, self.options)
        if not target.kind.is_library:
            self._record_or_compare_coverage(real, judged_on)
        elif real.ruling.new_entries is not None:
            name, oracle = real.ruling.accepted.scope
            self.coverage.append(Coverage(vocabulary=name, oracle=oracle, edition=editions.EDITION))

    def _blames_a_field(self, spec: Spec, target: TargetSpec, words: str) -> bool:
        self.progress.update(f"{spec.name}: finding what keeps the port from loading it")
        run = components.failed_load(open_vocabulary(spec), target, self.options, words)
        self.report.runs += [run] if run else []
        return run is not None

    def _may_try_components(self, real: Outcome) -> bool:
        options = self.options
        hurried = options.case or options.fail_fast or real.result.cut_short or self.must_stop
        hurried = hurried or not options.diagnoses
        return bool(real.run.failures) and not (hurried or self.setting.endless)

    def on_components(self, name: str, target: TargetSpec, left: int) -> None:
        if (self.options.shard_of or (1,))[0] > 1:
            return  # the first shard runs the whole suite
        outcome = components.run_suite(self.setting, name, target, self.baseline, self._share(left))
        self.report.runs.append(outcome.run)
        self.report.interrupted |= outcome.interrupted
        self.report.complete &= not outcome.run.gaps
        if outcome.error:
            raise CheckError(outcome.error)
        if outcome.update:
            entries, coverage = outcome.update
            self._accept(coverage.scope, entries)
            self.coverage.append(coverage)
            others = [c for c in self.baseline.coverage if c.scope != coverage.scope]
            self.baseline = self.baseline._replace(coverage=[*others, coverage])

    def _share(self, left: int) -> float | None:
        """The deadline of a run that shares the rest of the time budget with `left - 1` more."""
        return self.end and time.time() + max(self.end - time.time(), 0) / left

    def _accept(self, scope: tuple[str, str], entries: list[Entry]) -> None:
        self.updates[scope] = entries
        # Causes that were just accepted for a vocabulary hold for its probes too.
        others = [e for e in self.baseline.entries if e.scope != scope]
        self.baseline = self.baseline._replace(entries=others + entries)

    def _run_probes(self, real: Outcome, left: int) -> list[str] | None:
        """Return the probes that the port loaded, or None if it was not given them all."""
        session, taken = real.as_real_run.session, list[tuple[str, bool]]()
        target, skipped_for = session.job.target, None
        formats = probe_formats(session)
        edition, names = session.job.edition, list(probe_names(session))
        due = [name for name in names if editions.of_probe(name, session.vocabulary) <= edition]
        if named := self.named_probes.get(session.job.spec.name):
            names = due = named_among(named, names, session)
        if last := self.setting.last_failed:
            prefix = f"{session.vocabulary.name}/probe:"
            names = due = [name for name in names if last.has_findings(prefix + name, target)]
        if newer := len(names) - len(due):
            real.run.waiting.append(counted(newer, "probe"))
        for name in due:
            if self.must_stop or real.run.problems or real.result.stopped is Gap.SLOW_PORT:
                real.run.never_ran += [PROBES] * (not taken)
                return None
            if self.end and time.time() > self.end - (left - 1) * real.run.seconds:
                skipped_for = skipped_for or Gap.OUT_OF_TIME
            probe = replace(session.job.spec, probe=name, formats=formats)
            try:
                for format_name in formats:
                    open_vocabulary(probe).files(format_name)
            except CheckError:
                continue  # that format cannot hold this probe
            with closing(Spool[Any]()) as records:
                outcome = self.run_one(probe, target, left, records, real.as_real_run, skipped_for)
            if outcome.result.stopped is Gap.PATTERN_GUESSED:
                skipped_for = Gap.PATTERN_GUESSED
            taken.append((name, not (skipped_for or outcome.result.refusal)))
        recorded = real.ruling.accepted.coverage
        # A recorded probe that the port now refuses is reported as a gap, and not as lost too.
        kept = recorded.probes if recorded and not self.options.update_baseline else []
        if named or skipped_for is Gap.OUT_OF_TIME:
            return None
        return [name for name, ok in taken if ok or name in kept]

    def _record_or_compare_coverage(self, real: Outcome, judged_on: list[str] | None) -> None:
        """Record what the port was judged on, or fail it for probes that it is no longer given."""
        options, accepted, run = self.options, real.ruling.accepted, real.run
        recorded = accepted.coverage.probes if accepted.coverage else []
        level_has_probes = options.level is not Level.QUICK and not (
            options.corpus or options.by_case
        )
        due = self.setting.planner.wants_probes and not options.by_case
        due |= level_has_probes and (options.strict or options.update_baseline)
        probed = judged_on if due and judged_on is not None else recorded
        if real.ruling.new_entries is not None:
            levels = [level for level in Level if level is options.level or accepted.covers(level)]
            self.coverage.append(
                Coverage(
                    vocabulary=accepted.scope[0],
                    edition=editions.EDITION,
                    sha256=run.sha256,
                    level=levels[-1],
                    operations=real.result.offered,
                    probes=probed,
                )
            )
        elif lost := [name for name in recorded if name not in probed]:
            run.baseline = Comparison(fixed=run.baseline.fixed if run.baseline else [], lost=True)
            run.problems.append(
                f"The baseline records the probes {', '.join(lost)}, which no longer run. Give "
                "the port its vocabulary through a placeholder, or update the baseline with: "
                + self.setting.update_command
            )

    def run_one(
        self,
        spec: Spec,
        target: TargetSpec,
        left: int,
        records: Spool[Any],
        real: RealRun | None,
        skipped_for: Gap | None = None,
    ) -> Outcome:
        """Make one run, and add it to the report."""
        name = self.baseline.name_for(
            spec.name, open_vocabulary(replace(spec, probe=None, formats=())).sha256
        )
        oracle = target.name if target.kind.is_library else ""
        accepted = Accepted.of(self.baseline, name, spec.probe, oracle)
        steps = OneRun(self.setting, spec, target, accepted, self._share(left), real)
        outcome = steps.execute(records, skipped_for)
        self.report.interrupted |= outcome.interrupted
        self.report.complete &= not outcome.result.cut_short
        if outcome.run.planned or outcome.run.problems or not self.options.case:
            self.report.runs.append(outcome.run)
        if (entries := outcome.ruling.new_entries) is not None:
            self._accept(accepted.scope, entries)
        return outcome
