"""A whole check: each target on each vocabulary is run, diagnosed and held to the baseline.

The command, the API and the pytest plugin all take their verdict from `Check.run`.
"""

import io
import platform
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.file import Baseline, Coverage, Entry, read_baseline, update_baseline
from tokconform.cases import editions
from tokconform.checking import components
from tokconform.checking.advice import name_tables_for
from tokconform.checking.early import EarlyVerdict
from tokconform.checking.last_failed import LastFailed
from tokconform.checking.one_run import OneRun, Outcome, Setting
from tokconform.checking.options import DEFAULT_BASELINE, Options, cpu_count, without_probe_names
from tokconform.checking.probing import named_among, probe_formats, probe_names
from tokconform.checking.regressions import save_regressions
from tokconform.checking.reproduce import RERUN
from tokconform.components import prefix_in
from tokconform.core.model import CheckError, Gap, Level
from tokconform.diagnose.probes import RealRun
from tokconform.expected.cache import prune_cache, versions
from tokconform.report import folder, store
from tokconform.report.model import Comparison, Repair, Report, Run
from tokconform.report.text import counted
from tokconform.run.plan import PROBES, Planner
from tokconform.run.session import Unit
from tokconform.system.progress import Progress
from tokconform.system.spool import Spool
from tokconform.system.storage import replacing, write_atomically
from tokconform.targets import TargetSpec, libraries
from tokconform.targets.kinds import LIBRARY, OBJECT
from tokconform.targets.process import NeverReady
from tokconform.vocabularies import Spec, Vocabulary, open_vocabulary


class Check:
    def __init__(
        self,
        options: Options,
        *,
        tokenizer: Any = None,
        progress: Progress | None = None,
        command: Iterable[str] = (),
        baseline_may_be_missing: bool = False,
        endless: Callable[[], Iterable[Unit]] | None = None,
    ) -> None:
        """`command` runs all of this check. `endless` gives units until the time budget ends."""
        options, self.named_probes = without_probe_names(options)
        self.progress = progress or Progress()
        self.ports = options.ports
        if tokenizer is not None:
            name = getattr(tokenizer, "__qualname__", type(tokenizer).__qualname__)
            self.ports = [TargetSpec(OBJECT, str(name), tokenizer)]
        if options.other_port and not self.ports:
            raise CheckError("--against-port needs a port to compare it with: add --port.")
        self.last = LastFailed(options, self.ports) if options.rechecks else None
        self.out = Path(options.out) if options.out else None  # where the report is written
        if self.out and options.finding:
            self.out /= RERUN
        if self.last and self.last.why_all_runs:
            out = self.out and str(self.out)
            options = msgspec.structs.replace(options, last_failed=False, finding=(), out=out)
        self.options, command = options, list(command)
        self.planner = Planner(options.selection)
        self.setting = Setting(
            options=options,
            planner=self.planner,
            progress=self.progress,
            update_command=shlex.join(_update_command(options, command, tokenizer is not None)),
            early=EarlyVerdict(self.progress),
            last_failed=self.last if options.rechecks else None,
            endless=endless,
        )
        self.baseline = self._read_baseline(baseline_may_be_missing)
        self.updates: dict[tuple[str, str], list[Entry]] = {}
        self.coverage: list[Coverage] = []  # for an update
        self.report = Report(
            date=folder.today(),
            strict=options.strict,
            level=options.level.value,
            seed=options.seed,
            shard=options.shard_of,
            plan=options.plan,
            versions={"python": platform.python_version(), **versions()},
            cpus=cpu_count(),
            command=command,
            notes=[self.last.why_all_runs] if self.last and self.last.why_all_runs else [],
            warnings=[*self.planner.warnings, *(w for port in self.ports for w in port.warnings)],
        )
        self.end = time.time() + options.time_budget if options.time_budget else None

    def _read_baseline(self, may_be_missing: bool) -> Baseline:
        path = Path(self.options.baseline or "")
        if self.options.baseline is None or (self.options.update_baseline and not path.exists()):
            return Baseline()
        if not (path.exists() or may_be_missing):
            raise CheckError(
                f"There is no baseline {path}. Create it with: {self.setting.update_command}"
            )
        return read_baseline(path) if path.exists() else Baseline()

    @cached_property
    def pairs(self) -> list[tuple[Spec, TargetSpec]]:
        """Each vocabulary with each target. The vocabularies are loaded to make it."""
        return list(self._pairs())

    def prepare(self) -> None:
        """Find the remaining mistakes in what was asked for, before anything is written."""
        if self.out:
            folder.refuse_foreign_files(self.out)
        self.pairs  # noqa: B018 - raises for a vocabulary that cannot be loaded

    def run(self) -> Report:
        """Raise CheckError if no run can be made. If only some cannot, `Report.error` says why."""
        options, report = self.options, self.report
        with closing(self.planner):
            self.prepare()
            with self._in_place_of_old_report():
                self._run_all()
                self._update_baseline()
                report.complete &= not (report.interrupted or report.error)
                report.rechecked = self.last.outcomes(report) if self.last else []
        # An update accepts whatever fails, so it is not offered while there is a bug to repair.
        may_accept = not (self.setting.endless or any(run.failures for run in report.runs))
        if may_accept and any(map(_has_gaps_to_accept, report.runs)):
            report.accept_with = self.setting.update_command
            if not options.baseline:
                report.notes.append(
                    "The command below accepts the cases that were not judged. "
                    f"Later checks then need --baseline {DEFAULT_BASELINE}."
                )
        if options.language:
            name_tables_for(options.language, report)
        if self.out:
            store.save(report, self.out)
            save_regressions(report, self.out, options, self.pairs)
        prune_cache()
        return report

    @contextmanager
    def _in_place_of_old_report(self) -> Iterator[None]:
        """From here on, the old report cannot pass for this check's, however the check ends."""
        if not (out := self.out):
            yield
            return
        if self.options.rechecks:
            self.setting = replace(self.setting, lines=(held := io.BytesIO()))
            yield
            # The old report is the list of what to repeat, so it stays if one was not judged anew.
            results = {outcome.result for outcome in self.report.rechecked}
            if Repair.NOT_RUN in results and not self.options.finding:
                self.out = out = out / RERUN
                folder.refuse_foreign_files(out)
            write_atomically(out / "divergences.jsonl", held.getvalue())
            return
        # A case that is run again is read from the old report, which must outlive a mistyped ID.
        voids = not self.options.case
        try:
            if voids:
                folder.mark_unfinished(out)
            with replacing(out / "divergences.jsonl") as scratch, scratch.open("wb") as lines:
                self.setting = replace(self.setting, lines=lines)
                yield
        except BaseException as error:
            if voids:
                folder.mark_failed(out, error)
            raise

    def _run_all(self) -> None:
        """A port that cannot be run on one vocabulary is still run on the others."""
        report, pairs, errors = self.report, self.pairs, dict[str, list[str]]()
        if last := self.setting.last_failed:
            pairs = [pair for pair in pairs if last.has_findings(pair[0].name, pair[1])]
        for number, (spec, target) in enumerate(pairs):
            try:
                if prefix_in(spec.name) is not None:
                    self._run_components(spec.name, target, len(pairs) - number)
                elif not target.kind.is_library or self._loads(target.name, open_vocabulary(spec)):
                    self._run_with_probes(spec, target, len(pairs) - number)
            except KeyboardInterrupt:
                report.interrupted = True
            except CheckError as error:
                errors.setdefault(str(error), []).append(spec.name)
            if self._must_stop or (errors and self.options.fail_fast):
                if number + 1 < len(pairs):
                    report.notes.append("Some vocabularies or targets were not run.")
                break
        several = len(self.options.vocabularies) > 1
        report.error = "\n".join(
            f"On {', '.join(dict.fromkeys(names))}: {error}" if several else error
            for error, names in errors.items()
        )
        if errors and not report.runs:
            raise CheckError("\n".join([report.error, *report.warnings]))
        if (missing := self.planner.missing_cases) and not (errors or self._must_stop):
            raise CheckError(
                f"There is no case {' or '.join(missing)} in the last report or the corpora, in an "
                "operation that the port offers. Give the vocabulary, --corpus and, as "
                "--case-from, the folder of the run that named it."
            )

    def _update_baseline(self) -> None:
        report, path = self.report, self.options.baseline
        in_doubt = report.interrupted or report.error or any(run.cautions for run in report.runs)
        if path and self.updates and not in_doubt:
            report.removed = update_baseline(Path(path), self.updates, self.coverage)
            count = sum(map(len, self.updates.values()))
            report.notes.append(f"Updated {path}: {count} accepted.")
        elif self.options.update_baseline:
            report.notes.append(f"{path} was not updated.")

    @property
    def _must_stop(self) -> bool:
        failed = not all(run.conforms for run in self.report.runs)
        return self.report.interrupted or (self.options.fail_fast and failed)

    def _run_with_probes(self, spec: Spec, target: TargetSpec, left: int) -> None:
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
            judged_on = self._run_probes(real, left) if self.planner.wants_probes else []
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
        hurried = options.case or options.fail_fast or real.result.cut_short or self._must_stop
        hurried = hurried or not options.diagnoses
        return bool(real.run.failures) and not (hurried or self.setting.endless)

    def _run_components(self, name: str, target: TargetSpec, left: int) -> None:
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
            if self._must_stop or real.run.problems or real.result.stopped is Gap.SLOW_PORT:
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
        due = self.planner.wants_probes and not options.by_case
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

    def _loads(self, oracle: str, vocabulary: Vocabulary) -> bool:
        self.progress.update(f"loading {oracle}")
        try:
            libraries.open_library(oracle, vocabulary)
        except CheckError as error:
            if self.options.against or oracle == vocabulary.judge:
                raise
            self.report.notes.append(f"Left out: {error}")
            return False
        return True

    def _pairs(self) -> Iterator[tuple[Spec, TargetSpec]]:
        options = self.options
        for name in options.vocabularies:
            if prefix_in(name) is not None:
                components.check_options(name, options, self.ports)
                yield from ((Spec(name), target) for target in self.ports)
                continue
            self.progress.update(f"loading {name}")
            spec = Spec(name, options.pattern, options.unicode, authority=options.authority)
            spec = replace(
                spec, chat_template=options.chat_template, sanitizes=options.sanitize_control_tokens
            )
            vocabulary = open_vocabulary(spec)
            against = options.against or (() if self.ports else libraries.applicable(vocabulary))
            # With no reference, the authority would only be compared with itself.
            against = [o for o in against if vocabulary.reference or o != vocabulary.judge]
            if not self.ports and not against:
                assert vocabulary.outline
                raise CheckError(
                    f"There is nothing to compare for {name}: {vocabulary.outline.reason}, and no "
                    f"oracle but {vocabulary.authority} applies. Give --port or --python."
                )
            yield from ((spec, target) for target in self.ports)
            yield from ((spec, TargetSpec(LIBRARY, oracle)) for oracle in against)


def _update_command(options: Options, typed: Iterable[str], of_object: bool) -> list[str]:
    words = list(typed) or options.command + ["--python", "MODULE:ATTR"] * of_object
    baseline = [] if options.baseline else ["--baseline", DEFAULT_BASELINE]
    return [*words, *baseline, "--update-baseline"]


def _has_gaps_to_accept(run: Run) -> bool:
    gaps = [Gap(gap.reason) for gap in run.gaps if gap.status]
    judged = run.judged or run.probe_of  # a port that answers nothing cannot be accepted
    return bool(judged) and not run.problems and not all(gap.cuts_short for gap in gaps)
