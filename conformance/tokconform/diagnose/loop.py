"""The search for causes: one loop for all operations, which knows no particular fault.

while some failure differs from what the theory predicts:
    shrink it to an example of that difference
    add the best edit that mends the example, or else set the example aside
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import filterfalse, islice
from typing import NamedTuple

from tokconform.chat.conversation import parse, traits
from tokconform.core.model import Stage
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose.evidence import LONG, Evidence, Example, sample
from tokconform.diagnose.inquiry import POINTS, Inquiry, Proposal
from tokconform.diagnose.learn.membership import Labels
from tokconform.diagnose.other_bugs import is_explained_by_parts
from tokconform.diagnose.port import Observation
from tokconform.diagnose.propose import Proposer
from tokconform.diagnose.shrink import one_step_simpler
from tokconform.diagnose.theory import Theory, with_edit, without
from tokconform.diagnose.variations import for_operation
from tokconform.diagnose.views.difference import Difference, Kind, class_of
from tokconform.diagnose.views.locate import is_a_wrong_merge, locate
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import Traits, steps_among, unusual_characters
from tokconform.faults import BY_OPERATION, DERIVED_FAULTS, Choice

# These bound the work, and so decide only how long a hard port is searched.
MOST_STEPS, MOST_INQUIRIES = 500, 80  # examples in all, and those for which edits are sought
MOST_EDITS = 24  # in the theory of one operation
MOST_ALIKE = 4  # examples with one difference that are set aside
# Searching the spaces of edits is costly. It stops after this many fruitless searches for one kind
# of difference, and after this many for one group of operations.
FRUITLESS_FOR_A_KIND, FRUITLESS_IN_ALL = 2, 7
FRUITLESS_FOR_TRAITS = 6  # After this many for short texts with the same traits, nothing is tried.
MOST_WORK = 15_000_000  # Once this many bytes have been predicted, it stops as well.
# Long failures are costly to shrink and to explain. So many may be followed or searched in vain.
LONG_FAILURE, MOST_LONG_FOLLOWED, MOST_LONG_SEARCHED = 1500, 16, 2
SHORT = 16  # Of inputs up to this many bytes, one is followed for each mix of character classes.
SAMPLE, SAMPLE_BYTES = 120, 10_000  # of the run's other failures, on which rivals are scored too
ALIKE = 120  # short inputs with the example's traits, on which they are scored as well
REVISIONS = 3  # times that edits are taken back because a known answer contradicts them
COUNTEREXAMPLES = 8  # to each such edit that are kept
SHARED_INPUTS = 16  # A new edit is tried on this many of its failures in each other operation.


class Attempt(NamedTuple):
    """An example for which no edit was found, or only one that leaves its neighbours failing."""

    key: object  # which failures it stands for; None if it stands only for itself
    example: Example
    stage: Stage
    theory: Theory  # at that time
    inferred: bool  # the spaces of edits were searched for it


class Search:
    def __init__(
        self,
        evidence: Mapping[Op, Evidence],
        suspects: Sequence[Choice],
        allowed: Callable[[Op, Choice], bool],
    ) -> None:
        self.evidence, self.allowed = evidence, allowed
        self.theories: dict[Op, Theory] = dict.fromkeys(evidence, ())
        self.twins: dict[Choice, Sequence[Choice]] = {}
        self.attempts: list[Attempt] = []
        self._suspects = [edit._replace(scope=edit.scope._replace(ops=())) for edit in suspects]
        self._found_for: dict[Choice, Example] = {}
        self._labels: Labels = {}
        self._retried: set[Example] = set()
        self._explained: dict[Op, set[bytes]] = {op: set() for op in evidence}
        self._counterexamples: dict[Op, list[Observation]] = {op: [] for op in evidence}
        self._doubted: set[Choice] = set()  # chosen although they were contradicted
        self._fruitless = Counter[tuple[Route, Traits]]()
        self._steps = self._long_followed = self._inquiries = self._revisions = 0

    def run(self) -> None:
        while self._step() or self._reopen() or self._revise():
            pass

    @property
    def model_is_faulty(self) -> bool:
        """Whether the port's model is known to have a bug that no edit explains."""
        return any(attempt.inferred for attempt in self._wrong_merges())

    def _has_given_up_on_the_model(self) -> bool:
        """No edit of the model can be certified while these stay unexplained."""
        merges = self._wrong_merges()
        searched = sum(attempt.inferred for attempt in merges)
        return searched >= FRUITLESS_FOR_A_KIND or (searched > 0 and len(merges) >= MOST_ALIKE)

    def _wrong_merges(self) -> list[Attempt]:
        set_aside = (attempt for attempt in self.attempts if attempt.key is not None)
        return [a for a in set_aside if is_a_wrong_merge(a.example, a.stage)]

    def _step(self) -> bool:
        """Go through all failures, the shortest first, and say whether a theory has changed."""
        before = dict(self.theories)
        for op, evidence in self.evidence.items():
            new = partial(self._new_difference, evidence)
            if not (evidence.applies(()) and any(map(new, evidence.failures()))):
                continue
            evidence.add_controls()
            for seen in evidence.failures():
                while difference := new(seen):
                    self._steps += 1
                    example = evidence.example(self.theories[op], seen, difference)
                    theory = self.theories[op]
                    self._follow(evidence, _key(evidence, seen, difference), example)
                    in_vain = self.theories[op] == theory
                    self._long_followed += in_vain and len(seen.data) > LONG_FAILURE
        return self.theories != before

    def _new_difference(self, evidence: Evidence, seen: Observation) -> Difference | None:
        """One that no example stands for yet, while there is effort left to follow it."""
        theory, explained = self.theories[evidence.op], self._explained[evidence.op]
        may_go_on = self._steps < MOST_STEPS and len(theory) < MOST_EDITS
        may_go_on &= len(seen.data) <= LONG_FAILURE or self._long_followed < MOST_LONG_FOLLOWED
        if seen.data in explained or not (seen.expected.ok and may_go_on):
            return None
        if not evidence.port.is_available:
            return None
        if not (differences := evidence.differences(theory, seen)):
            explained.add(seen.data)
        answered = (found for found in differences if found.kind is not Kind.TIMEOUT)
        return next((found for found in answered if self.is_new(seen, found)), None)

    def is_new(self, seen: Observation, difference: Difference) -> bool:
        if difference.is_of_merging and self._has_given_up_on_the_model():
            return False
        evidence, is_short = self.evidence[seen.op], len(seen.data) <= SHORT
        key, traits, alike = _key(evidence, seen, difference), evidence.basis.traits.of(seen), 0
        for attempt in (attempt for attempt in self.attempts if attempt.key is not None):
            known = attempt.example
            if attempt.key == key:
                return False
            if known.difference != difference or known.seen.op.takes is not seen.op.takes:
                continue
            # An input with other traits may have another bug, however alike the answers differ.
            if known.traits <= traits and (known.traits or not (is_short and traits)):
                if known.seen.data and known.seen.data in seen.data:
                    return False
                # Wrong merges look like wrong cuts, and must not use up their share.
                same_length = known.is_long == (len(seen.data) > LONG)
                alike += same_length and not (attempt.stage is Stage.MERGE and is_short)
        return alike < MOST_ALIKE

    def _follow(self, evidence: Evidence, key: object, example: Example) -> None:
        op, theory = evidence.op, self.theories[evidence.op]
        evidence.note([example.seen])
        stage = locate(evidence, theory, example)
        if self._is_old(evidence, example) or self._is_futile(example, stage):
            self.attempts.append(Attempt(key, example, stage, theory, False))
            return
        self._inquiries += 1
        infer = self._may_infer(evidence, example)
        suspects = dict.fromkeys([*self._suspects, *sum(self.theories.values(), ())])
        others = self._others(evidence, example)
        related = self._related(theory, example)
        inquiry = Inquiry(evidence, theory, example, stage, others, self.model_is_faulty, related)
        proposer = Proposer(inquiry, [*suspects], partial(self.allowed, op), self._labels, infer)
        if tied := proposer.choose():
            for standing in tied:
                self._found_for[standing.proposal.edit] = example
                evidence.note_support(standing.proposal.edit, example.seen)
            self._adopt(evidence, [standing.proposal for standing in tied])
            self._doubted.update(s.proposal.edit for s in tied if s.contradictions)
        changed = self.theories[op] != theory
        self._fruitless[op.route, example.traits] += not changed
        if not (changed and inquiry.is_settled(tied[0])):
            key = None if changed else key
            self.attempts.append(Attempt(key, example, stage, theory, infer))

    def _may_infer(self, evidence: Evidence, example: Example) -> bool:
        """Whether the spaces of edits are to be searched for this example."""
        route = evidence.op.route
        searched = [
            a.example for a in self.attempts if a.inferred and a.example.seen.op.route is route
        ]
        if example.is_long and sum(other.is_long for other in searched) >= MOST_LONG_SEARCHED:
            return False
        of_its_kind = sum(_kind(other) == _kind(example) for other in searched)
        has_failed = of_its_kind >= FRUITLESS_FOR_A_KIND or len(searched) >= FRUITLESS_IN_ALL
        return not has_failed and (not searched or evidence.basis.work < MOST_WORK)

    def _is_futile(self, example: Example, stage: Stage) -> bool:
        if is_a_wrong_merge(example, stage) and self._has_given_up_on_the_model():
            return True
        in_vain = self._fruitless[example.seen.op.route, example.traits]
        has_failed = (
            bool(example.traits) and not example.is_long and in_vain >= FRUITLESS_FOR_TRAITS
        )
        return has_failed or self._inquiries >= MOST_INQUIRIES

    def _is_old(self, evidence: Evidence, example: Example) -> bool:
        """Whether the example has been set aside before, or a part of it that fails alike.

        Two bugs that meet can give a difference that neither gives alone, which stops shrinking.
        """
        if any(attempt.example.seen[1:] == example.seen[1:] for attempt in self.attempts):
            return True
        seen, theory = example.seen, self.theories[evidence.op]
        if example.is_long or not seen.op.takes_text or len(unusual_characters(seen.data)) < 2:
            return False
        return any(
            found.may_be(example.difference) and not self.is_new(part, found)
            for part in evidence.try_out(one_step_simpler(seen.op, seen.data))
            for found in (evidence.differences(theory, part) if part.verdict.fails else ())
        )

    def _related(self, theory: Theory, example: Example) -> dict[Choice, Example]:
        """The edits that were found for examples like this one."""
        found = ((edit, self._found_for[edit]) for edit in theory if edit in self._found_for)
        return {
            edit: other
            for edit, other in found
            if other.seen.op.takes is example.seen.op.takes
            if (other.traits and other.traits == example.traits)
            or (other.is_related_to(example) and other.difference.is_related_to(example.difference))
        }

    def _others(self, evidence: Evidence, example: Example) -> list[Observation]:
        """Failures that may be unexplained, and answers that a new theory must not lose."""
        failures, explained = evidence.failures(), self._explained[evidence.op]
        size = SAMPLE_BYTES + 3 * len(example.seen.data)
        short = [seen for seen in evidence if len(seen.data) <= SHORT]
        passes = (seen for seen in short if seen.got == seen.expected)
        alike = (
            s for s in short if example.traits and evidence.basis.traits.of(s) == example.traits
        )
        return [
            *sample(alike, ALIKE, size),
            *sample((seen for seen in failures if seen.data not in explained), SAMPLE, size),
            *sample((seen for seen in failures if seen.data in explained), SAMPLE // 3, size // 4),
            *sample(passes, SAMPLE // 2, size),
            *self._counterexamples[evidence.op],
        ]

    def _revise(self) -> bool:
        """Hold the theories to all known answers, since each edit was chosen on a sample.

        An edit that answers outside that sample contradict is taken back. The search then meets
        its failures again, and this time knows those answers.
        """
        if self._revisions >= REVISIONS:
            return False
        self._revisions += 1
        revised = False
        for op, evidence in self.evidence.items():
            theory, known = self.theories[op], self._counterexamples[op]
            missed = [*filterfalse(evidence.explaining(theory), evidence)] if theory else []
            lost = self._explained[op].intersection(seen.data for seen in missed)
            self._explained[op] -= lost
            revised |= bool(lost)
            spoiled = sample((seen for seen in missed if seen.got == seen.expected), SAMPLE, 50_000)
            for edit in without(theory, *self._doubted):
                judge = evidence.judging(rest := without(theory, edit), theory)
                contrary = (seen for seen in spoiled if judge(seen) is Outcome.CONTRADICTED)
                excused = partial(is_explained_by_parts, evidence, rest, theory)
                if against := [*islice(filterfalse(excused, contrary), COUNTEREXAMPLES)]:
                    known += against
                    self._suspects.append(edit)  # It comes back if nothing better is found.
                    self.theories = {op: without(t, edit) for op, t in self.theories.items()}
                    self._explained = {op: set() for op in self.evidence}
                    revised = True
        return revised

    def _reopen(self) -> bool:
        """Once each, take up the examples again whose prediction later edits have changed."""

        def is_outdated(attempt: Attempt) -> bool:
            seen = attempt.example.seen
            evidence, theory = self.evidence[seen.op], self.theories[seen.op]
            if attempt.theory == theory or attempt.example in self._retried:
                return False
            before, now = (evidence.predicting(t)(seen) for t in (attempt.theory, theory))
            return attempt.key is not None and before != now

        outdated = {attempt.example for attempt in self.attempts if is_outdated(attempt)}
        self._retried |= outdated
        self.attempts = [attempt for attempt in self.attempts if attempt.example not in outdated]
        return bool(outdated)

    def _adopt(self, evidence: Evidence, tied: Sequence[Proposal]) -> None:
        """Take the rival that does best in the other operations, for each one that bears it out."""
        before = self.theories[evidence.op]
        held = evidence.borne_out(tied[0].theory, tied[0].edit, SHARED_INPUTS)
        inputs = sample(held, SHARED_INPUTS, 40_000) or held[:1]
        scores = {proposal: self._elsewhere(evidence.op, proposal, inputs) for proposal in tied}
        best = max(tied, key=lambda rival: sum(score for _, score in scores[rival].values()))
        self.theories[evidence.op] = _pruned(evidence, best.theory, best.edit)
        for op, (theory, _) in scores[best].items():
            self.theories[op] = _pruned(self.evidence[op], theory, best.edit)
        alike = (rival for rival in tied if rival.theory[:-1] == best.theory[:-1] == before)
        self.twins[best.edit] = [rival.edit for rival in alike if rival is not best]

    def _elsewhere(
        self, found_in: Op, proposal: Proposal, held: Sequence[Observation]
    ) -> dict[Op, tuple[Theory, int]]:
        """The theory and the score of each other operation that bears the proposal out."""
        before, found = self.theories[found_in], {}
        for op in (op for op in self.evidence if may_share(found_in, op, proposal.edit)):
            other, old = self.evidence[op], self.theories[op]
            kept = without(old, *without(before, *proposal.theory))
            new = reduce(with_edit, without(proposal.theory, *before), kept)
            other.port.begin_step()
            asked = other.ask(data for seen in held for data in for_operation(op, seen))
            outcomes = map(other.judging(old, new), asked) if other.applies(new) else ()
            score = sum(map(POINTS.__getitem__, outcomes))
            # A correction of an edit goes wherever that edit went, unless answers speak against it.
            if score > 0 or (score == 0 and kept != old):
                found[op] = new, score
        return found


def may_share(found_in: Op, op: Op, edit: Choice) -> bool:
    """The operations that build on others inherit their mistakes, and need no edit for them."""
    if op is found_in or (op.route is Route.CHAT) != (found_in.route is Route.CHAT):
        return False
    if edit.name in DERIVED_FAULTS:
        return edit.fault in BY_OPERATION.get(op, ())
    return op not in DERIVED_OPS


def _pruned(evidence: Evidence, theory: Theory, new: Choice) -> Theory:
    """The theory without the earlier edits that no failure needs any more."""
    for edit in without(theory, new):
        if not evidence.borne_out(theory, edit, 1):
            theory = without(theory, edit)
    return theory


def _key(evidence: Evidence, seen: Observation, difference: Difference) -> object:
    """Failures with one key are likely to have one cause, so only the first of them is followed."""
    if len(seen.data) > SHORT or not seen.op.takes_text:
        return seen.op.takes, difference, variety(seen)
    text = seen.data.decode(errors="surrogateescape")
    classes = frozenset(map(class_of, text))
    return seen.op.takes, difference, classes, evidence.basis.traits.of(seen), text.isascii()


def variety(seen: Observation) -> tuple[str, ...] | int:
    """What sort of input this is: the keys and roles of a conversation, or else a class of sizes.

    That is 0 for a short input, and one more each time that the length is four times as great.
    """
    if seen.op.route is Route.CHAT:
        return tuple(sorted(trait for trait in traits(parse(seen.data)) if len(trait) > 1))
    return ((seen.op.takes.size(seen.data) // LONG).bit_length() + 1) // 2


def _kind(example: Example) -> tuple[object, ...]:
    steps = frozenset() if example.is_long else steps_among(example.traits)
    return example.difference[:2], example.is_long, steps
