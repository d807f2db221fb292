"""Test that the port does what an edit predicts, unless another bug is shown to be in the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import filterfalse, islice

from tokconform.core.model import Stage
from tokconform.diagnose.certify.trial import (
    LONGEST_ALWAYS_JUDGED,
    LONGEST_SEED,
    NEW_INPUTS,
    Trial,
)
from tokconform.diagnose.evidence import Evidence, Example, sample
from tokconform.diagnose.other_bugs import is_explained_by_parts
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory, likeliest_first, without
from tokconform.diagnose.views import essential
from tokconform.diagnose.views.difference import (
    HIDING,
    OF_BOUNDARIES,
    OF_CHANGED_TEXT,
    Difference,
    Kind,
)
from tokconform.diagnose.views.locate import is_a_wrong_merge, locate
from tokconform.diagnose.views.outcome import Outcome

MOST_LOOKED_INTO = 40  # disagreements whose parts are asked about, which is quicker than shrinking
LONGER_JUDGED_BYTES = 60_000  # the size of the sample of known answers to long inputs
DISAGREEMENTS = (Outcome.CONTRADICTED, Outcome.UNCLEAR, Outcome.SAME_TEXT)  # the gravest first


def is_sound(
    trial: Trial, new: Sequence[Observation], strictly: bool = True, only_these: bool = False
) -> bool:
    """Without `strictly`, only an answer that the edit would spoil counts against it.

    Without `only_these`, the answers that are known count as well as the new ones.
    """
    if not trial.evidence.port.is_available:
        return False
    excused = partial(is_explained_by_parts, trial.evidence, trial.rest, trial.theory)
    held = sum(trial.judge(seen).holds for seen in new)
    if strictly and 2 * held < len(new):
        others = filterfalse(excused, (seen for seen in new if not trial.judge(seen).holds))
        if len([*islice(others, held + 1)]) > held:
            return False
    earlier = [] if only_these else _unexplained(trial.evidence, trial.theory)
    known = sorted([*new, *earlier], key=lambda seen: seen.size)
    judged = [(trial.judge(seen), seen) for seen in known]
    grave = DISAGREEMENTS if strictly else DISAGREEMENTS[:1]
    against = [seen for wanted in grave for found, seen in judged if found is wanted]
    excuses = _Excuses(trial)
    # Another edit may excuse any number of these, so those that meet none get their own turn.
    turns = (
        pick(excuses.meets_another_edit, against[:NEW_INPUTS]) for pick in (filterfalse, filter)
    )
    doubtful = (filterfalse(excused, islice(turn, MOST_LOOKED_INTO)) for turn in turns)
    return all(excuses.is_another_bugs(seen) for turn in doubtful for seen in trial.some(turn))


def _unexplained(evidence: Evidence, theory: Theory) -> list[Observation]:
    missed = [*filterfalse(evidence.explaining(theory), evidence)]
    longer = (seen for seen in missed if len(seen.data) > LONGEST_ALWAYS_JUDGED)
    shorter = (seen for seen in missed if len(seen.data) <= LONGEST_ALWAYS_JUDGED)
    return [*shorter, *sample(longer, NEW_INPUTS, LONGER_JUDGED_BYTES)]


@dataclass(frozen=True)
class _Excuses:
    """What may show that a disagreement with the edit comes of another bug."""

    trial: Trial

    def is_another_bugs(self, disagreement: Observation) -> bool:
        """Shrink a disagreement, and look for proof that another bug acts on what is left."""
        trial = self.trial
        evidence, theory, found = trial.evidence, trial.theory, trial.judge(disagreement)
        may_meet = self.meets_another_edit(disagreement)

        def disagrees_alike(other: Observation) -> bool:
            """Shrinking must not bring in another edit, which would then serve as an excuse."""
            return trial.judge(other) is found and (may_meet or not self.meets_another_edit(other))

        seen = evidence.shrunk(disagreement, disagrees_alike)
        if is_explained_by_parts(evidence, trial.rest, theory, seen):
            return True
        left = essential(evidence.differences(theory, seen))
        stage = locate(evidence, theory, Example(seen, left))
        if stage is not trial.stage and stage is Stage.MERGE and self._model_is_faulty:
            return True
        less_likely = likeliest_first(theory)[likeliest_first(theory).index(trial.edit) + 1 :]
        if any(evidence.explaining(without(theory, other))(seen) for other in less_likely):
            evidence.note([seen])  # That edit is tested later, and will be held to this answer.
            return True
        if seen.got == seen.expected:  # Here the causes would make a right answer wrong.
            return False
        if self.meets_another_edit(seen):
            return True
        if found is Outcome.CONTRADICTED:
            return False
        # Boundaries cannot be judged in a text that the port has changed or lost.
        if trial.example.difference.kind in OF_BOUNDARIES and left.kind in OF_CHANGED_TEXT:
            return True
        is_of_added_tokens = stage is not trial.stage and stage is Stage.ADDED_TOKENS
        # An inferred edit was fitted to the answers, so it may be a part of what is left elsewhere.
        return is_of_added_tokens or (not trial.edit.inferred and self._is_left_elsewhere_too(seen))

    def meets_another_edit(self, seen: Observation) -> bool:
        return any(judge(seen) is not Outcome.NO_EFFECT for judge in self._other_edits)

    @cached_property
    def _other_edits(self) -> list[Callable[[Observation], Outcome]]:
        """A judge for each other edit, unless it acts on this one's example.

        One that acts there may act on every input, and would then excuse any disagreement.
        """
        trial = self.trial
        judges = []
        for other in without(trial.found, trial.edit):
            # One that has failed shows another bug only where it acts without this one.
            beside = without(trial.theory if other in trial.theory else trial.rest, other)
            judges.append(trial.evidence.judging(beside, (*beside, other)))
        return [judge for judge in judges if judge(trial.example.seen) is Outcome.NO_EFFECT]

    @cached_property
    def _model_is_faulty(self) -> bool:
        """Whether the port's model goes wrong even where the edit does not act."""
        trial = self.trial
        examples = (
            Example(seen, found)
            for left, seen in self._left_elsewhere.items()
            for found in sorted(left)
            if found.stage is Stage.MERGE or found.kind in HIDING
        )
        shortest = trial.some(sorted(examples, key=lambda example: example.seen.size))
        return any(is_a_wrong_merge(e, locate(trial.evidence, trial.theory, e)) for e in shortest)

    def _is_left_elsewhere_too(self, seen: Observation) -> bool:
        """Whether what stays wrong here is unlike this bug, and is in `_left_elsewhere` too."""
        trial = self.trial
        left = frozenset(trial.evidence.differences(trial.theory, seen))
        is_unlike = not any(map(trial.example.difference.is_related_to, left))
        # All that can be seen of a span is the way that it moves, which any two bugs may share.
        is_of_spans = any(found.kind is Kind.SPAN for found in left)
        return is_unlike and not is_of_spans and left in self._left_elsewhere

    @cached_property
    def _left_elsewhere(self) -> dict[frozenset[Difference], Observation]:
        """What stays wrong in short failures on which the edit is idle or is borne out locally.

        Each set of differences comes with the shortest failure that has it.
        """
        trial, evidence = self.trial, self.trial.evidence
        short = (seen for seen in evidence.failures() if len(seen.data) <= LONGEST_SEED)
        apart = [s for s in short if trial.judge(s) in (Outcome.NO_EFFECT, Outcome.LOCAL)]
        return {frozenset(evidence.differences(trial.theory, seen)): seen for seen in apart[::-1]}
