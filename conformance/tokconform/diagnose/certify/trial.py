"""What the certifying test knows of one edit in one operation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

from tokconform.core.model import Stage
from tokconform.diagnose.evidence import Evidence, Example, sample
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.variations import ForCertifying
from tokconform.diagnose.views.difference import Kind
from tokconform.diagnose.views.locate import locate
from tokconform.diagnose.views.outcome import Outcome
from tokconform.faults import Choice

NEW_INPUTS = 300  # on which the edit changes the prediction; a fifth as many in other operations
MOST_MADE = 2000  # inputs among which those are sought
MOST_BYTES = 1_000_000  # of all those together, but at least `LEAST_MADE` inputs are made
LEAST_MADE = 12
SHORT = 8  # bytes of an input that is likely to show only one thing
LONGEST_SEED = 60  # bytes of a known failure from which new inputs are made
LONGEST_ALWAYS_JUDGED = 200  # bytes of a known answer's input
# So many failures are shrunk to see whose they are, and fewer if each costs a restart or is long.
MOST_EXAMINED, MOST_IF_COSTLY = 10, 3

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Trial:
    evidence: Evidence
    theory: Theory  # the edits that are switched on, with this one
    found: Theory  # all that the search found; those that failed still show where other bugs are
    edit: Choice
    example: Example

    @cached_property
    def rest(self) -> Theory:
        return without(self.theory, self.edit)

    @cached_property
    def judge(self) -> Callable[[Observation], Outcome]:
        """A test of whether an answer bears the edit out."""
        return self.evidence.judging(self.rest, self.theory)

    @cached_property
    def stage(self) -> Stage:
        return locate(self.evidence, self.rest, self.example)

    def some(self, failures: Iterable[T]) -> Iterator[T]:
        """As many of these as may be shrunk."""
        is_costly = self.example.difference.kind in (Kind.CRASH, Kind.TIMEOUT)
        is_costly |= self.example.is_long
        return islice(failures, MOST_IF_COSTLY if is_costly else MOST_EXAMINED)

    @cached_property
    def variations(self) -> ForCertifying:
        context = self.evidence.port.session.context
        return ForCertifying(context, self.evidence.op, self.edit.name.encode())

    def new_observations(self, count: int) -> list[Observation]:
        """The port's answers to new inputs on which the edit changes the prediction."""
        evidence, start = self.evidence, self.example.seen.data
        if self.example.is_long:
            made = self.variations.of_length(start)
        else:
            judged = (seen for seen in evidence.failures() if len(seen.data) <= LONGEST_SEED)
            held = (seen for seen in sample(judged, 400, MOST_BYTES) if self.judge(seen).holds)
            seeds = [seen.data for seen in islice(held, 40)]
            made = self.variations.stream([start] * (len(seeds) // 3 + 1) + seeds)
        most = min(MOST_MADE * count // NEW_INPUTS, MOST_BYTES // (len(start) + 1))
        new = (data for data in islice(made, max(most, LEAST_MADE)) if data not in evidence)
        before, after = evidence.answering(self.rest), evidence.answering(self.theory)
        chosen: dict[bytes, None] = {}
        for data in (data for data in new if before(data) != after(data)):
            chosen[data] = None
            if len(chosen) == count:
                break
        evidence.port.begin_step()
        return [s for s in evidence.try_out(chosen) if self.judge(s) is not Outcome.NO_EFFECT]
