"""A whole check: every target on every vocabulary, with the report and the baseline."""

import os
import platform
import secrets
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from tokconform.judge.baseline import Entry, read_baseline, update_baseline
from tokconform.judge.bench import OUT_OF_TIME, Bench, Job, Part
from tokconform.judge.gate import Gate
from tokconform.judge.options import Options, cpu_count
from tokconform.judge.parent import Parent
from tokconform.judge.plan import Planner
from tokconform.judge.run import CUT_SHORT, Progress, Runner
from tokconform.judge.sheets import prune_cache, versions
from tokconform.model import CheckError
from tokconform.report import store
from tokconform.report.model import Report
from tokconform.storage import digest, replacing
from tokconform.targets import TargetSpec, oracles
from tokconform.vocabularies import Spec, Vocabulary, open_vocabulary, probes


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
        endless: Callable[[Bench], Iterable[Part]] | None = None,
    ) -> None:
        """`endless` gives units until the time budget ends, in place of the corpora."""
        self.options, self.tokenizer, self.progress = options, tokenizer, progress
        self.update_command = shlex.join([*(command or _command(options)), "--update-baseline"])
        self.planner = Planner(options)
        self.endless = endless
        self.baseline = self._read_baseline(baseline_may_be_missing)
        self.updates: dict[tuple[str, str], list[Entry]] = {}
        self.report = Report(
            level=options.level.value,
            seed=options.seed,
            shard=options.shard_of,
            plan=digest(*(getattr(options, name) for name in PLAN_OPTIONS), options.live_examples),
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
            lines = None
            if options.out:
                scratch = stack.enter_context(replacing(Path(options.out, "divergences.jsonl")))
                lines = stack.enter_context(scratch.open("wb"))
            failure = self._run_all(pairs, lines)
            if options.case and not any(run.cases for run in report.runs) and not failure:
                raise CheckError(
                    f"There is no case {options.case} in the last report or the corpora. Give the "
                    "vocabulary, --out and --corpus of the run that named it."
                )
        cut_short = any(reason in run.left_out for run in report.runs for reason in CUT_SHORT)
        report.complete = not (cut_short or report.interrupted)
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

    def _run_all(
        self, pairs: list[tuple[Spec, TargetSpec]], lines: BinaryIO | None
    ) -> CheckError | None:
        """An error after some runs is returned, so that what they found is still saved."""
        try:
            for number, (spec, target) in enumerate(pairs):
                runner = self._run_one(spec, target, len(pairs) - number, None, lines)
                if runner and not runner.run.problems and self.planner.wants_probes:
                    self._run_probes(spec, target, runner, len(pairs) - number, lines)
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

    def _run_probes(
        self, spec: Spec, target: TargetSpec, parent: Runner, left: int, lines: BinaryIO | None
    ) -> None:
        known = Parent(parent.bench, parent.named, parent.tally.quick)
        for name in probes.applicable(parent.bench.vocabulary, target.formats):
            if self._must_stop:
                return
            if self.end and time.time() > self.end - (left - 1) * parent.run.seconds:
                parent.run.left_out.setdefault(OUT_OF_TIME, 0)
                return
            probe = replace(spec, probe=name, formats=target.formats)
            try:
                for format_name in target.formats:
                    open_vocabulary(probe).files(format_name)
            except CheckError:
                continue  # that format cannot hold this probe
            runner = self._run_one(probe, target, left, known, lines)
            if runner and runner.guesses_pattern:
                return

    def _run_one(
        self,
        spec: Spec,
        target: TargetSpec,
        left: int,
        parent: Parent | None,
        lines: BinaryIO | None,
    ) -> Runner | None:
        vocabulary = open_vocabulary(spec)
        if target.kind == "oracle" and not self._loads(target.name, vocabulary):
            return None
        gate = Gate(self.baseline, vocabulary.name, target.name if target.kind == "oracle" else "")
        deadline = self.end and time.time() + max(self.end - time.time(), 0) / left
        token = secrets.token_hex(8)
        job = Job(token, spec, target, self.options, gate.watched, deadline, gate.batched)
        runner = Runner(Bench(job), gate, parent, self.progress, self.update_command)
        run = runner.execute(self.endless or self.planner.parts, lines)
        if self.endless:
            run.left_out.pop(OUT_OF_TIME, None)
        self.report.interrupted |= runner.interrupted
        if run.cases or run.problems or not self.options.case:
            self.report.runs.append(run)
        if runner.entries is not None:
            self.updates[gate.scope] = runner.entries
            # Causes that were just accepted for a vocabulary hold for its probes too.
            self.baseline = [e for e in self.baseline if e.scope != gate.scope] + runner.entries
        return runner

    def _loads(self, oracle: str, vocabulary: Vocabulary) -> bool:
        self.progress(f"loading {oracle}", 0, None, 0)
        try:
            oracles.open_oracle(oracle, vocabulary)
        except CheckError as error:
            if self.options.against or oracle == vocabulary.authority:
                raise
            self.report.notes.append(f"Left out: {error}")
            return False
        return True

    def _pairs(self) -> Iterator[tuple[Spec, TargetSpec]]:
        options = self.options
        check_oracles(options.against)
        port = port_of(options, self.tokenizer)
        for name in options.vocabularies:
            self.progress(f"loading {name}", 0, None, 0)
            spec = Spec(name, options.pattern, options.unicode)
            vocabulary = open_vocabulary(spec)
            against = options.against or (() if port else oracles.applicable(vocabulary))
            # With no reference, the authority would only be compared with itself.
            against = [o for o in against if vocabulary.reference or o != vocabulary.authority]
            if not port and not against:
                assert vocabulary.outline
                raise CheckError(
                    f"There is nothing to compare for {name}: {vocabulary.outline.reason}, and no "
                    f"oracle but {vocabulary.authority} applies. Give --port or --python."
                )
            yield from ((spec, target) for target in [port] if target)
            yield from ((spec, TargetSpec("oracle", oracle)) for oracle in against)


PLAN_OPTIONS = (
    "vocabularies",
    "level",
    "corpus",
    "seed",
    "max_bytes",
    "unicode",
    "pattern",
    "probes",
)


def check_oracles(names: Iterable[str]) -> None:
    for name in names:
        if name not in oracles.ORACLES:
            raise CheckError(f"There is no oracle {name!r}. Use {', '.join(oracles.ORACLES)}.")


def port_of(options: Options, tokenizer: Any = None) -> TargetSpec | None:
    if tokenizer is not None:
        name = getattr(tokenizer, "__qualname__", type(tokenizer).__qualname__)
        return TargetSpec("object", str(name), tokenizer)
    if options.port is not None:
        return TargetSpec("port", options.port)
    return None if options.python is None else TargetSpec("python", options.python)


def _command(options: Options) -> list[str]:
    target = (
        ["--port", options.port] if options.port else ["--python", options.python or "MODULE:ATTR"]
    )
    corpora = [word for name in options.corpus for word in ("--corpus", name)]
    rest = ["--level", options.level.value, "--baseline", os.fspath(options.baseline or "")]
    return ["tokconform", "check", *options.vocabularies, *target, *corpora, *rest]
