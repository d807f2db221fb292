"""What failed in the last report, for --last-failed and --finding."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

import msgspec

from tokconform.checking.options import Options
from tokconform.checking.recheck import Recheck
from tokconform.core.model import CheckError
from tokconform.report import overview, store
from tokconform.report.model import (
    UNDIAGNOSED,
    Divergence,
    Finding,
    Rechecked,
    Repair,
    Report,
    Run,
)
from tokconform.report.overview import Bug, Standing
from tokconform.targets import TargetSpec

# Of a finding's failures in one corpus, no more are asked again than this many, in this many bytes
# of divergences.jsonl. They are taken from all over the corpus.
PER_CORPUS, BYTES_PER_CORPUS = 200, 200_000


class LastFailed:
    def __init__(self, options: Options, targets: list[TargetSpec]) -> None:
        self.folder = Path(options.case_from or options.out or "")
        if not (options.case_from or options.out):
            raise CheckError("--last-failed and --finding need the last report: give its `out`.")
        exists = (self.folder / "report.json").exists()
        self.report = store.load(self.folder) if exists or options.finding else Report()
        self.bugs = [bug for bug in overview.bugs(self.report) if bug.standing is Standing.ERROR]
        if options.finding:
            self.bugs = [*dict.fromkeys(b for name in options.finding for b in self._named(name))]
        self._refuse_another_check(options, targets)
        self._rechecks: dict[tuple[str, str], Recheck] = {}

    def _named(self, name: str) -> list[Bug]:
        def names(finding: Finding) -> set[str]:
            diagnosed_as = finding.handle.removeprefix(f"{UNDIAGNOSED}/")
            return {finding.key, finding.handle, diagnosed_as, finding.case}

        if named := [b for b in self.bugs if any(name in names(f) for _, f in b.sightings)]:
            return named
        others = ", ".join(dict.fromkeys(bug.finding.handle for bug in self.bugs))
        raise CheckError(
            f"The report in {self.folder} has no failing finding {name}. "
            + (f"It has: {others}." if others else "To check again, leave out --finding.")
        )

    def _refuse_another_check(self, options: Options, targets: list[TargetSpec]) -> None:
        runs = [run for bug in self.bugs for run, _ in bug.sightings]
        if not targets and not all(run.library for run in runs):
            raise CheckError(
                f"The report in {self.folder} is about a port. Name it again, as in the check that "
                "wrote the report: with --port, --python or --url, or in tokconform.toml."
            )
        names = dict.fromkeys(run.probe_of or run.vocabulary for run in runs)
        if names and not names.keys() & options.vocabularies:
            raise CheckError(
                f"The failures in {self.folder} are on {', '.join(names)}. Name that vocabulary "
                "again, as in the check that wrote the report."
            )

    @property
    def why_all_runs(self) -> str:
        """Why the check cannot be narrowed to the failures; nothing if it can."""
        if not self.bugs:
            return f"No finding fails in {self.folder}, so the whole check ran."
        if bug := next((bug for bug in self.bugs if bug.finding.needs_run), None):
            return f"No single input shows {bug.brief_name}, so the whole check ran."
        return ""

    def on(self, vocabulary: str, target: TargetSpec) -> Recheck:
        """What is asked again of one target on one vocabulary or probe."""
        if (key := (vocabulary, target.name)) not in self._rechecks:
            runs = self._runs_of(target)
            own = [run for run in runs if run.vocabulary == vocabulary]
            parents = [run for run in runs if run.vocabulary == vocabulary.partition("/probe:")[0]]
            wanted = [f for bug in self.bugs for run, f in _to_repeat(bug) if run in own]
            known = [finding for run in (*parents, *own) for finding in run.findings]
            self._rechecks[key] = Recheck(wanted, known, [*self._divergences(own, wanted)])
        return self._rechecks[key]

    def has_findings(self, vocabulary: str, target: TargetSpec) -> bool:
        """Whether any is to be asked again on this vocabulary, or on a probe of it."""
        runs = [r for r in self._runs_of(target) if vocabulary in (r.vocabulary, r.probe_of)]
        return any(run in runs for bug in self.bugs for run, _ in _to_repeat(bug))

    def _runs_of(self, target: TargetSpec) -> list[Run]:
        """A port's command may have changed with its repair."""
        runs = self.report.runs
        if target.kind.is_library or any(run.target == target.name for run in runs):
            return [run for run in runs if run.target == target.name]
        return [run for run in runs if not run.library]

    def _divergences(self, runs: list[Run], findings: list[Finding]) -> Iterator[Divergence]:
        wanted = {(run.vocabulary, run.target, f.key) for run in runs for f in findings}
        samples: dict[tuple[str, str], _Sample] = defaultdict(_Sample)
        path, decode = self.folder / "divergences.jsonl", msgspec.json.Decoder(_Head).decode
        try:
            # Without the file, each finding still has the input that it was shown on.
            with suppress(FileNotFoundError), path.open("rb") as lines:
                for line in (line for line in lines if wanted and 1 < len(line) < BYTES_PER_CORPUS):
                    head = decode(line)
                    if (head.vocabulary, head.target, head.finding) in wanted and not head.accepted:
                        samples[head.finding, head.corpus].add(line)
            for sample in samples.values():
                yield from (msgspec.json.decode(line, type=Divergence) for line in sample.kept())
        except (ValueError, RecursionError) as error:
            raise CheckError(f"{path} is damaged: {error}. Run the whole check again.") from None

    def outcomes(self, now: Report) -> list[Rechecked]:
        """What became of each finding. One that showed in several runs gets the worst outcome."""
        outcomes = []
        for bug in self.bugs:
            seen = [self._outcome(run, finding, now) for run, finding in _to_repeat(bug)]
            repair, words = max(seen, key=lambda outcome: list(Repair).index(outcome[0]))
            outcomes.append(Rechecked(bug.finding.handle, bug.title, repair, words))
        return outcomes

    def _outcome(self, run: Run, finding: Finding, now: Report) -> tuple[Repair, str]:
        for recheck in self._rechecks.values():
            if finding.key in recheck.outcomes and any(f is finding for f in recheck.findings):
                return recheck.outcomes[finding.key]
        again = [r for r in now.runs if r.vocabulary == run.vocabulary and self.why_all_runs]
        if any(f.key == finding.key for r in again for f in r.failures):
            return Repair.FAILING, "the whole check finds it again"
        if again and now.complete and now.plan == self.report.plan:
            return Repair.FIXED, "the whole check no longer finds it"
        return Repair.NOT_RUN, f"its cases on {run.vocabulary} were not judged"


def _to_repeat(bug: Bug) -> list[tuple[Run, Finding]]:
    """Each probe costs a start of the port, so one is run only for a bug that needs it."""
    failing = [(run, finding) for run, finding in bug.sightings if not finding.accepted]
    return [(run, finding) for run, finding in failing if not run.probe_of] or failing[:1]


class _Head(msgspec.Struct, gc=False):
    """As much of a divergence as decides whether it is asked again."""

    vocabulary: str
    target: str
    corpus: str
    finding: str
    accepted: bool


@dataclass
class _Sample:
    """Evenly spaced lines, out of a number that is not known ahead."""

    lines: list[bytes] = field(default_factory=list)
    offered: int = 0
    step: int = 1

    def add(self, line: bytes) -> None:
        if self.offered % self.step == 0:
            self.lines.append(line)
        self.offered += 1
        if len(self.lines) > PER_CORPUS:
            del self.lines[1::2]
            self.step *= 2

    def kept(self) -> list[bytes]:
        lines = sorted(self.lines, key=len)
        return lines[: sum(size <= BYTES_PER_CORPUS for size in accumulate(map(len, lines)))]
