"""One run: a target on a vocabulary, from its first request to its findings."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from typing import BinaryIO, Protocol

from tokconform.cases.builtin import SMOKE
from tokconform.cases.sweep import choose_probes
from tokconform.faults import Choice
from tokconform.judge import bench as reasons
from tokconform.judge.baseline import Entry
from tokconform.judge.bench import Bench, Failure, Outcome, Part
from tokconform.judge.findings import describe, slow_finding
from tokconform.judge.gate import Gate
from tokconform.judge.inquiry import Inquiry
from tokconform.judge.lab import Lab, Theory, same
from tokconform.judge.ledger import Ledger
from tokconform.judge.parent import Parent
from tokconform.judge.smoke import smoke_check
from tokconform.judge.tally import Tally, observation
from tokconform.judge.workers import Workers, workers_for
from tokconform.model import CheckError, Level, Verdict
from tokconform.operations import Op
from tokconform.report.model import Data, Run
from tokconform.report.text import show_data

MOST_RESTARTS = 500
MOST_TIMEOUTS = 4
ORDINARY_SIZE = 20_000  # bytes: a port that stalls on less gets a warning, on more a note
FAIL_FAST = "--fail-fast stopped at the first failure"
WIRING = "the smoke check failed"
INTERRUPTED = "the run was interrupted"
CUT_SHORT = (FAIL_FAST, WIRING, INTERRUPTED, reasons.OUT_OF_TIME, reasons.OUT_OF_RESTARTS)


class Progress(Protocol):
    def __call__(self, doing: str, done: int, total: int | None, cases: int) -> None: ...


class Runner:
    def __init__(
        self,
        bench: Bench,
        gate: Gate,
        parent: Parent | None,
        progress: Progress,
        update_command: str = "",
    ) -> None:
        self.bench, self.gate, self.parent, self.progress = bench, gate, parent, progress
        self.options, vocabulary = bench.options, bench.vocabulary
        self.tally = Tally()
        self.lab = Lab(bench)
        self.inquiry = Inquiry(self.lab, self.tally, list(gate.causes), parent)
        self.run = Run(
            vocabulary=vocabulary.name,
            target=bench.job.target.name,
            label=self.options.label if bench.job.target.kind != "oracle" else "",
            sha256=vocabulary.sha256,
            authority="the reference" if vocabulary.unicode else vocabulary.authority,
            probe_of=vocabulary.probe_of,
        )
        self.update_command = update_command
        self.interrupted = False
        self.guesses_pattern = False  # then no probe stands in for its parent
        self.named: list[Choice] = []
        self.entries: list[Entry] | None = None  # with --update-baseline, this run's new entries

    def execute(self, plan: Callable[[Bench], Iterable[Part]], lines: BinaryIO | None) -> Run:
        started = time.monotonic()
        workers = workers_for(self.bench)
        first_line = lines.tell() if lines else 0
        with ExitStack() as stack:
            for resource in (self.bench, self.tally.units, self.inquiry):
                stack.enter_context(closing(resource))
            stack.callback(workers.stop)
            try:
                if self._smoke():
                    self._ask_all(workers, plan(self.bench))
                if self.tally.failing_ops:
                    self.progress(f"{self._title}: finding causes", 0, None, self._cases)
                    self.lab.start_clock()
                    self.inquiry.conduct(workers)
                workers.stop()
                self._conclude(lines)
            except KeyboardInterrupt:
                workers.stop()
                self.interrupted = self.lab.closed = True
                self.run.left_out[INTERRUPTED] = 0
                if lines:
                    lines.truncate(lines.seek(first_line))
                self._conclude(lines)
        self.run.seconds = round(time.monotonic() - started, 2)
        return self.run

    @property
    def _title(self) -> str:
        return f"{self.run.vocabulary} on {self.run.label or self.run.target}"

    @property
    def _cases(self) -> int:
        return self.tally.total.verdicts.total()

    def _smoke(self) -> bool:
        """Whether to go on."""
        self.progress(self._title, 0, None, 0)
        probe = self.run.probe_of is not None
        try:
            wiring, outcome = smoke_check(self.bench)
        except CheckError as error:
            if not probe:
                raise
            wiring, outcome = str(error), Outcome()
        else:
            target = self.bench.target
            self.run.operations = list(target.ops)
            self.run.unchecked = [op.value for op in Op if op not in target.ops]
            self.run.unchecked += [] if target.raw else ["raw"]
            boundaries = self.bench.job.spec.probe == "boundaries" and not wiring
            if (
                self.parent
                and boundaries
                and (other := self.parent.pattern_chosen_by_file(self.lab))
            ):
                self.guesses_pattern = True
                wiring = f"The port splits a small vocabulary with {other}'s pattern"
                self.run.notes.append(f"{wiring}, so no probe was run.")
        first_shard = (self.options.shard_of or (1,))[0] == 1
        if wiring and probe:
            self.tally.total.verdicts[Verdict.UNSUPPORTED] = int(first_shard)
            self.tally.total.log = outcome.log or wiring
            self.run.notes = self.run.notes or [f"The port cannot load {self.run.vocabulary}."]
        elif wiring:
            self.run.problems.append(wiring)
            self.run.left_out[WIRING] = 0
            if first_shard:
                self.tally.add(0, SMOKE, SMOKE.key, outcome)
        return not wiring

    def _ask_all(self, workers: Workers, parts: Iterable[Part]) -> None:
        index, count = self.options.shard_of or (1, 1)
        mine = (unit for unit in enumerate(parts) if unit[0] % count == index - 1)
        total = len(parts[index - 1 :: count]) if isinstance(parts, list) else None
        for done, ((number, part), outcome) in enumerate(workers.map(_run_unit, mine), 1):
            key = self.bench.unit_key(part)
            self.tally.add(number, part, key, outcome)
            self.gate.verdicts |= outcome.watched
            if not outcome.left_out.keys() & CUT_SHORT:
                self.gate.note_unit(key)
            self.progress(self._title, done, total, self._cases)
            if done != total and (reason := self._reason_to_stop(key, outcome)):
                self.run.left_out[reason] = 0
                workers.stop()
                break
        if reasons.OUT_OF_RESTARTS in {**self.run.left_out, **self.tally.total.left_out}:
            self.run.problems.append(
                "The port crashed, hung or broke the protocol too often to be restarted again, "
                "so some cases were not run. Fix that first."
            )

    def _reason_to_stop(self, unit: str, outcome: Outcome) -> str:
        total, deadline = self.tally.total, self.bench.job.deadline
        if total.restarts >= MOST_RESTARTS or total.verdicts[Verdict.TIMEOUT] >= MOST_TIMEOUTS:
            return reasons.OUT_OF_RESTARTS
        if self.options.fail_fast and outcome.failures:
            accepted = tuple(self.gate.causes)
            causes = [self._reproducing(accepted, failure) for failure in outcome.failures]
            if not all(self.gate.excuse(unit, outcome.failures, causes)):
                return FAIL_FAST
        return reasons.OUT_OF_TIME if deadline and time.time() > deadline else ""

    def _reproducing(self, accepted: Theory, failure: Failure) -> Theory:
        """A quick stand-in for diagnosis, which comes later and has the last word."""
        seen = observation(failure)
        theories = (accepted, *((choice,) for choice in accepted))
        return next(
            (t for t in theories if same(self.lab.predict(t, failure.op, seen), seen.got)), ()
        )

    def _conclude(self, lines: BinaryIO | None) -> None:
        run, options = self.run, self.options
        self.tally.fill(run)
        sound = run.judged > 0 and not self.interrupted
        updating = options.update_baseline and sound and not run.problems
        ledger = Ledger(self.inquiry, self.gate, accepting=updating)
        self.named = list(ledger.causes)
        run.findings = [describe(self.inquiry, group) for group in ledger.groups.values()]
        partial = options.case or options.corpus or options.shard or options.max_bytes
        covered = None if partial or run.left_out.keys() & CUT_SHORT else options.level
        stale = self._stale(covered) if sound else []
        if lines:
            ledger.write(run, lines)
        if updating:
            gone = [entry for entry, _ in stale]
            self.entries = self.gate.updated(
                run.findings, ledger.causes, ledger.pins(), gone, covered
            )
        else:
            run.problems += [
                f'The baseline entry "{entry.name}" {why}. Update it with: {self.update_command}'
                for entry, why in stale
            ]
        if FAIL_FAST in run.left_out and run.conforms:
            run.problems.append("The run stopped early at an accepted failure. Drop --fail-fast.")
        self._note_slowness()
        run.findings.sort(key=lambda f: (not f.verdict.fails, -f.count, f.key))
        self._add_notes()

    def _stale(self, covered: Level | None) -> list[tuple[Entry, str]]:
        sleuths = self.inquiry.sleuths.values()
        held = {choice for sleuth in sleuths for choice in sleuth.theory}
        refuted = {(sleuth.op, choice) for sleuth in sleuths for choice in sleuth.refuted}
        return list(self.gate.stale(self.lab, held, refuted, covered))

    def _note_slowness(self) -> None:
        run, slow = self.run, self.tally.total.slow
        if slow and len(slow[0].case.data) <= ORDINARY_SIZE:
            count = run.verdicts[Verdict.SLOW]
            run.findings.append(slow_finding(self.bench, slow[0], count, run.timings))
        elif slow and not run.probe_of:
            case = slow[0].case
            run.notes.append(
                f"The first input that was too slow: {case.name} ({len(case.data):,} bytes)."
            )

    def _add_notes(self) -> None:
        run, vocabulary, tally = self.run, self.bench.vocabulary, self.tally
        if vocabulary.outline:
            run.notes.append(
                f"{vocabulary.authority} alone judges {vocabulary.name}, because "
                f"{vocabulary.outline.reason}. Causes cannot be named."
            )
        if run.cases and not run.judged and not (run.probe_of or self.options.shard):
            run.notes.append(
                f"No case was judged for {self._title}: none got an answer that counts."
            )
        elif not run.probe_of:
            run.unchecked += [op.value for op in sorted(tally.total.refused - tally.total.answered)]
            run.notes += [
                f"Declined cases are not judged. The shortest is {declined.op} of "
                f"{show_data(Data.of_input(declined.op, declined.case.data), 40)}."
                for declined in tally.total.declined
                if declined.op in tally.total.answered and self.bench.job.target.kind != "oracle"
            ]
        if "sweep" in run.corpora and (invisible := choose_probes(vocabulary).invisible):
            run.notes.append(
                f"With {vocabulary.name}, the sweep cannot always tell {', or '.join(invisible)}."
            )
        if tally.misrecorded:
            summary = f"{tally.misrecorded_count:,} recorded answers disagree with {run.authority}."
            # A port is not to be blamed for a file. With no port, the file is what is checked.
            (run.problems if self.bench.job.target.kind == "oracle" else run.notes).append(summary)
            run.notes += tally.misrecorded


def _run_unit(bench: Bench, unit: tuple[int, Part]) -> Outcome:
    return bench.run(unit[1])
