"""Find failures that have the same bug as an edit's example, but that the edit leaves wrong."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tokconform.core.model import Stage
from tokconform.core.operations import DERIVED_OPS
from tokconform.diagnose.evidence import Evidence, Example
from tokconform.diagnose.other_bugs import has_failing_character
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.views.difference import Difference, Kind
from tokconform.diagnose.views.locate import locate
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import only_character, steps_among
from tokconform.faults import Choice, Over

LONGEST_KNOWN = 60  # bytes of a known failure that is compared with the example


@dataclass(frozen=True)
class RestOfBug:
    evidence: Evidence
    theory: Theory  # with the edit
    edit: Choice
    example: Example
    stage: Stage  # of the example

    def suspects(
        self, near: Sequence[Observation], judge: Callable[[Observation], Outcome]
    ) -> Iterator[Example]:
        """Failures that look like the example, each shrunk. The likeliest come first."""
        evidence, traits = self.evidence, self.evidence.basis.traits.of
        failures = (seen for seen in (*near, *self._known()) if seen.verdict.fails)
        alike = {
            seen: found
            for seen in failures
            for found in evidence.differences(self.theory, seen)
            if self._looks_alike(seen, found) and judge(seen) in (Outcome.NO_EFFECT, Outcome.LOCAL)
        }
        for seen in sorted(alike, key=lambda seen: len(traits(seen) ^ self.example.traits)):
            yield evidence.example(self.theory, seen, alike[seen])

    def includes(self, other: Example) -> bool:
        evidence, own = self.evidence, self.example
        if self._needs_its_character(other.seen):
            return locate(evidence, self.theory, other) is self.stage
        if not other.is_related_to(own):
            return False
        # Behind the unknown token any two bugs look alike. But if this one shows on a character
        # between two letters, so does the rest of it.
        is_hidden = own.difference.is_hidden_with(other.difference)
        if (
            is_hidden
            and self._is_of_a_character
            and not has_failing_character(evidence, self.theory, other.seen)
        ):
            return False
        return locate(evidence, self.theory, other) is self.stage

    @property
    def _is_of_a_character(self) -> bool:
        seen, rest = self.example.seen, without(self.theory, self.edit)
        return bool(only_character(seen.data)) and has_failing_character(self.evidence, rest, seen)

    @property
    def _is_of_tokens(self) -> bool:
        return self.edit.fault.over in (Over.TOKENS, Over.MERGES) or self.stage is Stage.MERGE

    def _known(self) -> list[Observation]:
        """The failures that count although they are not near the example."""
        failures = self.evidence.failures()
        # Tokens have no neighbours, and an error's message says what it is wherever it comes.
        if self._is_of_tokens or self.example.difference.kind is Kind.ERROR:
            return failures
        short = [seen for seen in failures if len(seen.data) <= LONGEST_KNOWN]
        return short if self.evidence.op in DERIVED_OPS else [*filter(self._has_its_steps, short)]

    def _looks_alike(self, seen: Observation, found: Difference) -> bool:
        own = self.example.difference
        if found.is_related_to(own) or found.is_hidden_with(own) or self._needs_its_character(seen):
            return True
        return found.kind is own.kind and (self._is_of_tokens or self._has_its_steps(seen))

    def _needs_its_character(self, seen: Observation) -> bool:
        """An inferred edit may fit what one character does in one place, and not in the others."""
        char = only_character(self.example.seen.data) if seen.op.takes_text else ""
        return self.edit.inferred and not char.isascii() and char.encode() in seen.data

    def _has_its_steps(self, seen: Observation) -> bool:
        traits = self.example.traits
        return bool(steps_among(traits)) and self.evidence.basis.traits.of(seen) == traits
