"""Add up the outcomes of a run's units, keeping the failures on disk."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from tokconform.cases.builtin import BuiltinPart
from tokconform.judge.bench import Failure, Outcome, Part, shortest
from tokconform.judge.lab import Observation
from tokconform.judge.spool import Spool
from tokconform.model import Answer, Level, Verdict
from tokconform.operations import Op
from tokconform.report.model import Data, Run, Timing, output_of
from tokconform.report.text import show_data, show_output

SAMPLE_PER_CORPUS = 60
SAMPLE_BYTES = 8000
MOST_MISRECORDED = 20
REVISITED_FILE_UNITS = 4  # of a user's corpus, whose passing cases a theory is held to


class Unit(NamedTuple):
    number: int
    corpus: str
    key: str
    part: Part | None  # kept where it will be looked at again
    failures: list[Failure]
    not_passed: dict[Op, set[int]]
    earlier: list[BuiltinPart]


class Tally:
    def __init__(self) -> None:
        self.units: Spool[Unit] = Spool()
        self.corpora: dict[str, Counter[Verdict]] = defaultdict(Counter)
        self.total = Outcome()
        self.misrecorded: list[str] = []
        self.misrecorded_count = 0
        self.quick: list[tuple[BuiltinPart, dict[Op, set[int]]]] = []  # what did not pass in each
        self._file_units = 0
        self._samples: dict[tuple[Op, str], list[tuple[int, Failure]]] = defaultdict(list)

    def add(self, number: int, part: Part, key: str, outcome: Outcome) -> None:
        total = self.total
        self.corpora[part.corpus] += outcome.verdicts
        total.verdicts += outcome.verdicts
        total.undefined += outcome.undefined
        total.left_out += outcome.left_out
        total.timings += outcome.timings
        total.restarts += outcome.restarts
        total.answered |= outcome.answered
        total.refused |= outcome.refused
        total.slow = shortest([*total.slow, *outcome.slow], 4)
        total.declined = shortest([*total.declined, *outcome.declined], 1)
        total.log = outcome.log or total.log
        for script, verdicts in outcome.scripts.items():
            total.scripts[script] += verdicts
        self.misrecorded_count += len(outcome.misrecorded)
        for op, case, right in outcome.misrecorded[: MOST_MISRECORDED - len(self.misrecorded)]:
            recorded = output_of(op, Answer(right.status, case.recorded or b""))
            self.misrecorded.append(
                f"{case.name}: {show_data(Data.of_input(op, case.data), 40)} is recorded as "
                f"{show_output(recorded, 40)}, not {show_output(output_of(op, right), 40)}."
            )
        if isinstance(part, BuiltinPart) and part.level is Level.QUICK and not part.ladder:
            self.quick.append((part, outcome.not_passed))
        self._file_units += not isinstance(part, BuiltinPart)
        revisit = isinstance(part, BuiltinPart) or self._file_units <= REVISITED_FILE_UNITS
        if revisit or outcome.failures:
            self._sample(len(self.units), part.corpus, outcome.failures)
            self.units.append(
                Unit(
                    number, part.corpus, key, part if revisit else None, outcome.failures,
                    outcome.not_passed, outcome.earlier,
                )
            )  # fmt: skip

    def _sample(self, place: int, corpus: str, failures: list[Failure]) -> None:
        """For each corpus: its shortest failures, and some from all over it."""
        for op in dict.fromkeys(failure.op for failure in failures):
            mine = [failure for failure in failures if failure.op is op]
            kept = self._samples[op, corpus]
            chosen = [*shortest(mine, 10), *mine[:: len(mine) // 10 + 1]]
            kept += {failure.place: (place, failure) for failure in chosen}.values()
            kept.sort(key=lambda item: _size(item[1]))
            kept[3:] = [item for item in kept[3:] if _size(item[1]) <= SAMPLE_BYTES]
            if len(kept) > SAMPLE_PER_CORPUS:
                kept[SAMPLE_PER_CORPUS // 2 :] = kept[SAMPLE_PER_CORPUS // 2 :: 2]

    def sample(self, op: Op) -> list[tuple[int, Failure]]:
        """Failures, each with its place in `units`."""
        return [item for (of, _), kept in self._samples.items() if of is op for item in kept]

    @property
    def failing_ops(self) -> list[Op]:
        return [op for op in Op if self.sample(op)]

    def fill(self, run: Run) -> None:
        total = self.total
        run.verdicts |= total.verdicts
        run.cases = total.verdicts.total()
        run.corpora = {name: dict(verdicts) for name, verdicts in self.corpora.items() if verdicts}
        run.scripts = {name: dict(verdicts) for name, verdicts in sorted(total.scripts.items())}
        run.undefined = dict(total.undefined)
        run.left_out |= total.left_out
        run.timings = total.timings
        run.log = total.log


def _size(failure: Failure) -> int:
    return len(failure.case.data)


def observation(failure: Failure) -> Observation:
    return Observation(failure.case.data, failure.expected, failure.got)


def growth(timings: list[Timing]) -> tuple[float, Timing] | None:
    """The steepest exponent of time against size, over rungs long enough to measure."""
    families = defaultdict(list)
    for timing in timings:
        if timing.finished and timing.seconds > 0.01:
            families[timing.family].append(timing)
    slopes = [
        (math.log(last.seconds / first.seconds) / math.log(last.size / first.size), last)
        for first, *_, last in (rungs for rungs in families.values() if len(rungs) > 1)
        if last.size >= 3.9 * first.size and last.seconds > 0.3
    ]
    return max(slopes, key=lambda slope: slope[0], default=None)
