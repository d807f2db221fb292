"""A whole check: each target on each vocabulary is run, diagnosed and held to the baseline.

The command, the API and the pytest plugin all take their verdict from `Check.run`.
"""

import platform
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tokconform.baseline.accepted import Accepted
from tokconform.baseline.file import Baseline, Coverage, Entry, read_baseline, update_baseline
from tokconform.checking.one_run import OneRun, Outcome, Setting
from tokconform.checking.options import Options, cpu_count
from tokconform.core.model import CheckError, Gap, Level
from tokconform.core.operations import Route
from tokconform.diagnose.probes import RealRun
from tokconform.expected.cache import prune_cache, versions
from tokconform.report import store
from tokconform.report.model import Report
from tokconform.run.plan import PROBES, Planner
from tokconform.run.session import Session, Unit
from tokconform.system.progress import Progress
from tokconform.system.spool import Spool
from tokconform.system.storage import replacing, write_atomically
from tokconform.targets import TargetSpec, libraries
from tokconform.targets.kinds import LIBRARY, OBJECT
from tokconform.vocabularies import Spec, Vocabulary, chat_probes, open_vocabulary, probes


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
        """`endless` gives units until the time budget ends, in place of the corpora."""
        self.options, self.progress = options, progress or Progress()
        self.ports = options.ports
        if tokenizer is not None:
            name = getattr(tokenizer, "__qualname__", type(tokenizer).__qualname__)
            self.ports = [TargetSpec(OBJECT, str(name), tokenizer)]
        if options.other_port and not self.ports:
            raise CheckError("--against-port needs a port to compare it with: add --port.")
        self.planner = Planner(options.selection)
        self.setting = Setting(
            options=options,
            planner=self.planner,
            progress=self.progress,
            update_command=shlex.join([*(command or options.command), "--update-baseline"]),
            endless=endless,
        )
        self.baseline = self._read_baseline(baseline_may_be_missing)
        self.updates: dict[tuple[str, str], list[Entry]] = {}
        self.coverage: list[Coverage] = []  # for an update
        self.report = Report(
            date=_today(),
            strict=options.strict,
            level=options.level.value,
            seed=options.seed,
            shard=options.shard_of,
            plan=options.plan,
            versions={"python": platform.python_version(), **versions()},
            cpus=cpu_count(),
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

    def run(self) -> Report:
        options, report = self.options, self.report
        with ExitStack() as stack:
            stack.enter_context(closing(self.planner))
            pairs = list(self._pairs())
            if options.out:
                scratch = stack.enter_context(replacing(Path(options.out, "divergences.jsonl")))
                self.setting = replace(self.setting, lines=stack.enter_context(scratch.open("wb")))
            failure = self._run_all(pairs)
            if options.case and not any(run.cases for run in report.runs) and not failure:
                raise CheckError(
                    f"There is no case {options.case} in the last report or the corpora. Give the "
                    "vocabulary, --corpus and, as --case-from, the folder of the run that named it."
                )
        report.complete &= not report.interrupted
        if options.baseline and self.updates and not report.interrupted:
            update_baseline(Path(options.baseline), self.updates, self.coverage)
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
                raise CheckError("\n".join([str(error), *self.report.warnings])) from None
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
            real = self.run_one(spec, target, left, records, None)
            judged_on = self._run_probes(real, left) if self.planner.wants_probes else []
        if not target.kind.is_library:
            self._hold_coverage(real, judged_on)

    def _run_probes(self, real: Outcome, left: int) -> list[str] | None:
        """Return those that the port took up, or None if it was not shown them all."""
        session, taken = real.as_real_run.session, list[tuple[str, bool]]()
        target, skipped_for = session.job.target, None
        formats = _formats(session)
        for name in _probes(session):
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
        # A probe that is refused now has a gap to show for it, so it stays among the recorded.
        kept = recorded.probes if recorded and not self.options.update_baseline else []
        return None if skipped_for is Gap.OUT_OF_TIME else [n for n, ok in taken if ok or n in kept]

    def _hold_coverage(self, real: Outcome, judged_on: list[str] | None) -> None:
        """Record what the port was judged on, or fail it for probes that it is no longer given."""
        options, accepted, run = self.options, real.ruling.accepted, real.run
        recorded = accepted.coverage.probes if accepted.coverage else []
        level_has_probes = options.level is not Level.QUICK and not (options.corpus or options.case)
        due = self.planner.wants_probes and not options.case
        due |= level_has_probes and (options.strict or options.update_baseline)
        probed = judged_on if due and judged_on is not None else recorded
        if real.ruling.new_entries is not None:
            levels = [options.level, *([accepted.coverage.level] if accepted.coverage else [])]
            self.coverage.append(
                Coverage(
                    vocabulary=accepted.scope[0],
                    sha256=run.sha256,
                    level=max(levels, key=lambda level: level.depth),
                    operations=[*run.operations, *["raw"] * real.result.raw],
                    probes=probed,
                )
            )
        elif lost := [name for name in recorded if name not in probed]:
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
        deadline = self.end and time.time() + max(self.end - time.time(), 0) / left
        steps = OneRun(self.setting, spec, target, accepted, deadline, real)
        outcome = steps.execute(records, skipped_for)
        self.report.interrupted |= outcome.interrupted
        self.report.complete &= not outcome.result.cut_short
        if outcome.run.cases or outcome.run.problems or not self.options.case:
            self.report.runs.append(outcome.run)
        if (entries := outcome.ruling.new_entries) is not None:
            self.updates[accepted.scope] = entries
            # Causes that were just accepted for a vocabulary hold for its probes too.
            others = [e for e in self.baseline.entries if e.scope != accepted.scope]
            self.baseline = self.baseline._replace(entries=others + entries)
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
            self.progress.update(f"loading {name}")
            spec = Spec(name, options.pattern, options.unicode, authority=options.authority)
            spec = replace(spec, chat_template=options.chat_template)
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


def _ports(session: Session) -> list[TargetSpec]:
    return [port for port in (session.job.target, session.job.against) if port]


def _formats(session: Session) -> tuple[str, ...]:
    return tuple(sorted({name for port in _ports(session) for name in port.formats}))


def _probes(session: Session) -> Iterator[str]:
    """The probe vocabularies and templates that can be handed to the port, or to both of two."""
    ports, routes = _ports(session), {op.route for op in session.offered[0]}
    if routes - {Route.CHAT} and all(port.formats for port in ports):
        yield from probes.applicable(session.vocabulary, _formats(session))
    if Route.CHAT in routes and all(port.kind.takes_files for port in ports):
        yield from chat_probes.applicable([port.name for port in ports])


@contextmanager
def outdating(out: str | None) -> Iterator[None]:
    """If the block fails to make a report in `out`, the old one must not pass for its result."""
    path = Path(out or "", "report.json")
    before = path.stat().st_mtime_ns if out and path.is_file() else None
    try:
        yield
    except BaseException as error:
        with suppress(OSError):
            if before == path.stat().st_mtime_ns:
                why = str(error) or "The check was interrupted."
                report = Report(date=_today(), complete=False, interrupted=True, error=why)
                write_atomically(path.with_name("divergences.jsonl"), b"")
                store.save(report, path.parent)
        raise


def _today() -> str:
    return datetime.now(UTC).date().isoformat()
