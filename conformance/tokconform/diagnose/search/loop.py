"""The search for causes: one loop for all operations, which knows no particular fault.

while some failure differs from what the theory predicts:
    shrink it to an example of that difference
    add the best edit that mends the example, or else set the example aside

It runs first with the known mistakes alone. Those are quick to try, and each that is found clears
the view. It then runs again on what is left, with the spaces of edits.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose.evidence import Evidence, Example, sample
from tokconform.diagnose.learn.membership import Labels
from tokconform.diagnose.port import Observation
from tokconform.diagnose.search.choose import Chooser, Effort
from tokconform.diagnose.search.inquiry import POINTS, Inquiry, Proposal
from tokconform.diagnose.search.propose import Proposer
from tokconform.diagnose.search.set_aside import SHORT, Attempt, SetAside, key_of
from tokconform.diagnose.theory import Theory, with_edit, without
from tokconform.diagnose.variations import for_operation
from tokconform.diagnose.views.difference import Difference, Kind
from tokconform.diagnose.views.locate import locate
from tokconform.faults import BY_OPERATION, DERIVED_FAULTS, Choice

MOST_WORK = 50_000_000  # for one group of operations, even if edits are still being found
# To gather the edits for one example takes about as long as to predict this many bytes.
WORK_OF_GATHERING = {Effort.CERTAIN: 200_000, Effort.KNOWN: 200_000, Effort.ALL: 800_000}
SAMPLE, SAMPLE_BYTES = 120, 6000  # of the run's other failures, on which rivals are scored too
SHARED_INPUTS = 16  # A new edit is tried on this many of its failures in each other operation.


class Search:
    def __init__(
        self,
        evidence: Mapping[Op, Evidence],
        suspects: Sequence[Choice],
        allowed: Callable[[Op, Choice], bool],
        on_error: Callable[[Exception], None],
    ) -> None:
        self.evidence, self.allowed, self._on_error = evidence, allowed, on_error
        self.theories: dict[Op, Theory] = dict.fromkeys(evidence, ())
        self.lookalikes: dict[Choice, Sequence[Choice]] = {}
        self.set_aside = SetAside(self.theories)
        self._suspects = [edit._replace(scope=edit.scope._replace(ops=())) for edit in suspects]
        self._found_for: dict[Choice, Example] = {}
        self._labels: Labels = {}
        self._explained: dict[Op, set[bytes]] = {op: set() for op in evidence}
        self._work = Counter[Route]()
        self._infers = False

    def run(self) -> None:
        """It can be run again once the evidence has more failures."""
        near_fits = []
        if not self._infers:
            self._step()
            near_fits = [attempt for attempt in self.set_aside.attempts if attempt.nearest]
            self._infers, self.set_aside = True, SetAside(self.theories)
        while self._step() or self.set_aside.reopen(self._is_outdated):
            pass
        # A bug that no edit describes may have used up the effort before these had their turn.
        for seen, difference, *_ in (attempt.example for attempt in near_fits):
            evidence = self.evidence[seen.op]
            is_left = difference in evidence.differences(self.theories[seen.op], seen)
            if is_left and evidence.port.is_available:
                self._follow(evidence, seen, difference)

    def _step(self) -> bool:
        """Go through all failures, the shortest first, and say whether a theory has changed."""
        before = dict(self.theories)
        for evidence in self.evidence.values():
            new = partial(self._new_difference, evidence)
            if not (evidence.applies(()) and any(map(new, evidence.failures()))):
                continue
            evidence.add_controls()
            for seen in evidence.failures():
                while difference := new(seen):
                    self._follow(evidence, seen, difference)
        if self.theories != before:
            self._explained = {op: set() for op in self.evidence}
        return self.theories != before

    def _new_difference(self, evidence: Evidence, seen: Observation) -> Difference | None:
        """One that no example stands for yet, while there is effort left to follow it."""
        theory, explained = self.theories[evidence.op], self._explained[evidence.op]
        may_go_on = self._work[evidence.op.route] < MOST_WORK and evidence.port.is_available
        if seen.data in explained or not (seen.expected.ok and may_go_on):
            return None
        if not (differences := evidence.differences(theory, seen)):
            explained.add(seen.data)
        if evidence.basis.hides_its_text(seen):  # No edit could be judged on it.
            return None
        answered = (found for found in differences if found.kind is not Kind.TIMEOUT)
        return next(filter(partial(self.set_aside.is_new, evidence, seen), answered), None)

    def _follow(self, evidence: Evidence, seen: Observation, difference: Difference) -> None:
        """Shrink a failure, and either change the theory or set the example aside."""
        op, theory, work_before = evidence.op, self.theories[evidence.op], evidence.port.work
        example = evidence.example(theory, seen, difference)
        evidence.note([example.seen])
        stage = locate(evidence, theory, example)
        attempt = Attempt(key_of(evidence, seen, difference), example, stage, theory)
        if effort := self._effort_for(evidence, attempt):
            evidence.port.work += WORK_OF_GATHERING[effort]
            proposer = self._proposer(evidence, attempt)
            chooser = Chooser(proposer, effort, partial(self.allowed, op))
            try:
                standings = chooser.standings()
            except Exception as error:  # A bug in one edit must not cost the other causes.
                self._on_error(error)
                standings = []
            if tied := chooser.winners(standings):
                self._adopt(evidence, proposer.inquiry.example, tied)
            attempt = attempt._replace(nearest=standings[0].proposal.theory if standings else ())
        self._work[op.route] += (work := evidence.port.work - work_before)
        if self.theories[op] == theory:
            self.set_aside.add(attempt, work)

    def _effort_for(self, evidence: Evidence, attempt: Attempt) -> Effort | None:
        example, set_aside = attempt.example, self.set_aside
        if set_aside.holds(evidence, example):
            return None
        is_spent = set_aside.is_spent(example, attempt.stage)
        if self._infers:
            return Effort.KNOWN if is_spent else Effort.ALL
        # A known mistake may be only a part of a bug that an earlier example shows more of.
        return None if is_spent or set_aside.may_share_a_bug(example) else Effort.CERTAIN

    def _proposer(self, evidence: Evidence, attempt: Attempt) -> Proposer:
        theory, faulty = attempt.theory, self.set_aside.model_is_faulty
        example = evidence.between_letters(theory, attempt.example)
        others, found_for = self._others(evidence, example), self._found_for
        inquiry = Inquiry(evidence, theory, example, attempt.stage, others, faulty, found_for)
        suspects = [*dict.fromkeys([*self._suspects, *sum(self.theories.values(), ())])]
        return Proposer(inquiry, suspects, self._labels, self.lookalikes)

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
            *sample(alike, SAMPLE, size),
            *sample((seen for seen in failures if seen.data not in explained), SAMPLE, size),
            *sample((seen for seen in failures if seen.data in explained), SAMPLE // 3, size // 4),
            *sample(passes, SAMPLE // 2, size),
        ]

    def _is_outdated(self, attempt: Attempt) -> bool:
        """Whether an example that was set aside is worth another try.

        It is if its prediction has changed, or if an edit nearly fitted it and the theory has since
        lost an edit of that stage, which may have been in the way.
        """
        seen = attempt.example.seen
        evidence, theory = self.evidence[seen.op], self.theories[seen.op]
        gone = without(attempt.theory, *theory) if attempt.nearest else ()
        if attempt.stage in map(evidence.basis.stage_of, gone):
            return True
        return evidence.predicting(attempt.theory)(seen) != evidence.predicting(theory)(seen)

    def _adopt(self, evidence: Evidence, example: Example, tied: Sequence[Proposal]) -> None:
        """Take the rival that does best in the other operations, for each one that bears it out."""
        for proposal in tied:
            self._found_for[proposal.edit] = example
            evidence.note_support(proposal.edit, example.seen)
        before = self.theories[evidence.op]
        inputs: list[Observation] = []
        for edit in dict.fromkeys([tied[0].edit, *without(tied[0].theory, *before)]):
            held = evidence.borne_out(tied[0].theory, edit, SHARED_INPUTS)
            inputs += sample(held, SHARED_INPUTS, 40_000) or held[:1]
        scores = {proposal: self._elsewhere(evidence.op, proposal, inputs) for proposal in tied}
        best = max(tied, key=lambda rival: sum(score for _, score in scores[rival].values()))
        self.theories[evidence.op] = _pruned(evidence, best.theory, best.edit)
        for op, (theory, _) in scores[best].items():
            self.theories[op] = _pruned(self.evidence[op], theory, best.edit)
        alike = (rival for rival in tied if rival.theory == (*best.theory[:-1], rival.edit))
        self.lookalikes[best.edit] = [rival.edit for rival in alike if rival is not best]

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
