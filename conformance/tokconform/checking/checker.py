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

from tokconform.baseline.file import Baseline, read_baseline, update_baseline
from tokconform.checking.advice import name_tables_for
from tokconform.checking.early import EarlyVerdict
from tokconform.checking.last_failed import LastFailed
from tokconform.checking.one_run import Setting
from tokconform.checking.options import DEFAULT_BASELINE, Options, cpu_count, without_probe_names
from tokconform.checking.pairs import pairs_to_run
from tokconform.checking.regressions import save_regressions
from tokconform.checking.reproduce import RERUN
from tokconform.checking.runs import Runs
from tokconform.components import prefix_in
from tokconform.core.model import CheckError, Gap
from tokconform.expected.cache import prune_cache, versions
from tokconform.report import folder, store
from tokconform.report.model import Repair, Report, Run
from tokconform.run.plan import Planner
from tokconform.run.session import Unit
from tokconform.system.progress import Progress
from tokconform.system.storage import replacing, write_atomically
from tokconform.targets import TargetSpec, libraries
from tokconform.targets.kinds import OBJECT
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
        return list(pairs_to_run(self.options, self.ports, self.progress))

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
                runs = self.runs()
                self._run_all(runs)
                self._update_baseline(runs)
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

    def runs(self) -> Runs:
        return Runs(self.setting, self.report, self.baseline, self.named_probes, self.end)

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

    def _run_all(self, runs: Runs) -> None:
        """A port that cannot be run on one vocabulary is still run on the others."""
        report, pairs, errors = self.report, self.pairs, dict[str, list[str]]()
        if last := self.setting.last_failed:
            pairs = [pair for pair in pairs if last.has_findings(pair[0].name, pair[1])]
        for number, (spec, target) in enumerate(pairs):
            try:
                if prefix_in(spec.name) is not None:
                    runs.on_components(spec.name, target, len(pairs) - number)
                elif not target.kind.is_library or self._loads(target.name, open_vocabulary(spec)):
                    runs.on_vocabulary(spec, target, len(pairs) - number)
            except KeyboardInterrupt:
                report.interrupted = True
            except CheckError as error:
                errors.setdefault(str(error), []).append(spec.name)
            if runs.must_stop or (errors and self.options.fail_fast):
                if number + 1 < len(pairs):
                    report.notes.append("Some vocabularies or ports were not checked.")
                break
        several = len(self.options.vocabularies) > 1
        report.error = "\n".join(
            f"On {', '.join(dict.fromkeys(names))}: {error}" if several else error
            for error, names in errors.items()
        )
        if errors and not report.runs:
            raise CheckError("\n".join([report.error, *report.warnings]))
        if (missing := self.planner.missing_cases) and not (errors or runs.must_stop):
            raise CheckError(
                f"There is no case {' or '.join(missing)} in the last report or the corpora, in an "
                "operation that the port offers. Give the vocabulary, --corpus and, as "
                "--case-from, the folder of the run that named it."
            )

    def _update_baseline(self, runs: Runs) -> None:
        report, path = self.report, self.options.baseline
        in_doubt = report.interrupted or report.error or any(run.cautions for run in report.runs)
        if path and runs.updates and not in_doubt:
            report.removed = update_baseline(Path(path), runs.updates, runs.coverage)
            count = sum(map(len, runs.updates.values()))
            report.notes.append(f"Updated {path}: {count} accepted.")
        elif self.options.update_baseline:
            report.notes.append(f"{path} was not updated.")

    def _loads(self, oracle: str, vocabulary: Vocabulary) -> bool:
        self.progress.update(f"loading {oracle}")
        try:
            libraries.open_library(oracle, vocabulary)
        except CheckError as error:
            if self.options.against or oracle == vocabulary.judge:
                raise
            self.report.notes.append(f"A library was skipped: {error}")
            return False
        return True


def _update_command(options: Options, typed: Iterable[str], of_object: bool) -> list[str]:
    words = list(typed) or options.command + ["--python", "MODULE:ATTR"] * of_object
    baseline = [] if options.baseline else ["--baseline", DEFAULT_BASELINE]
    return [*words, *baseline, "--update-baseline"]


def _has_gaps_to_accept(run: Run) -> bool:
    gaps = [Gap(gap.reason) for gap in run.gaps if gap.status]
    judged = run.judged or run.probe_of  # a port that answers nothing cannot be accepted
    return bool(judged) and not run.problems and not all(gap.cuts_short for gap in gaps)
