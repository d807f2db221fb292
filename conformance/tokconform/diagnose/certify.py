"""The one test that an edit must pass before it is reported as a cause.

Its new inputs come from a generator that the search never uses, and its result is not fed back.
An edit must be:

- sound: wherever it changes the prediction the port agrees, unless another bug is shown there;
- whole: no neighbour of its example fails in the same way, or else it is only a part of a bug;
- scoped by a witness: it is held to some operations only if another is seen not to have it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import filterfalse, islice
from typing import NamedTuple

from tokconform.core.model import Answer, Stage
from tokconform.core.operations import Op, Route
from tokconform.diagnose.evidence import Evidence, Example, sample
from tokconform.diagnose.port import Observation
from tokconform.diagnose.shrink import one_step_simpler
from tokconform.diagnose.theory import Theory, imitation_of, without
from tokconform.diagnose.variations import ForCertifying, for_operation
from tokconform.diagnose.views import essential
from tokconform.diagnose.views.basis import Basis
from tokconform.diagnose.views.difference import NO_ANSWER, Kind
from tokconform.diagnose.views.locate import locate
from tokconform.diagnose.views.outcome import Outcome, outcome
from tokconform.diagnose.views.tokens import Spelling
from tokconform.faults import Choice, Over

NEW_INPUTS = 300  # on which the edit changes the prediction; a fifth as many in other operations
MOST_MADE = 4000  # inputs among which those are sought
MOST_BYTES = 1_000_000  # of all those together, but at least `LEAST_MADE` inputs are made
LEAST_MADE = 12
LONGEST_SEED = 60  # bytes of a known failure from which new inputs are made
NEIGHBOURS = 400
MOST_EXAMINED = 10  # disagreements, and failing neighbours, that are shrunk to see whose they are
MOST_TWINS = 3
LIMIT_MARGIN = 8  # A limit must be told from one that is this much lower.
DISAGREEMENTS = (Outcome.CONTRADICTED, Outcome.UNCLEAR, Outcome.SAME_TEXT)  # the gravest first


class Certificate(NamedTuple):
    cause: Choice  # the edit with its scope
    example: Example
    tried: int  # new inputs on which the edit changes the prediction
    exact: int  # those of them on which the port's whole answer was predicted
    twins: Sequence[Choice]  # other faults of the catalogue that no input told from this one


def certified(
    evidence: Mapping[Op, Evidence],
    theories: Mapping[Op, Theory],
    rivals: Mapping[Choice, Sequence[Choice]],
    model_is_faulty: bool,
) -> dict[Choice, Certificate]:
    """The edits that pass when only those that pass are switched on.

    The search could not tell an edit from its `rivals`.
    `model_is_faulty` says that the port's model is known to have a bug that no edit explains.
    """
    edits: Theory = tuple(dict.fromkeys(sum(theories.values(), ())))
    test = cache(partial(_certificate, evidence, rivals))
    while True:
        trials = [
            _Trial(evidence[op], tuple(filter(edits.__contains__, found)), found, model_is_faulty)
            for op, found in theories.items()
        ]
        results = {e: test(tuple(trial for trial in trials if e in trial.theory), e) for e in edits}
        passed = {edit: found for edit, found in results.items() if found}
        if len(passed) == len(edits):
            return passed
        edits = tuple(passed)


def _certificate(
    evidence: Mapping[Op, Evidence],
    rivals: Mapping[Choice, Sequence[Choice]],
    having: Sequence["_Trial"],
    edit: Choice,
) -> Certificate | None:
    examples = ((trial, trial.evidence.example_of(trial.theory, edit)) for trial in having)
    tests = [_Test(trial, edit, example) for trial, example in examples if example]
    if not tests:
        return None
    first, *others = tests
    new = first.new_observations(NEW_INPUTS)
    if not (first.is_sound(new) and first.is_whole() and first.pins_its_limit(new)):
        return None
    # Another operation may have a bug of its own in the same place, but it may not be right there.
    if not all(test.is_sound(test.new_observations(NEW_INPUTS // 5), False) for test in others):
        return None
    exact = sum(first.judge(seen) is Outcome.EXACT for seen in new)
    held = [first.example.seen, *(seen for seen in new if first.judge(seen).holds)]
    ops = _scope(
        first.evidence.basis, [*evidence], edit, [test.evidence.op for test in tests], held
    )
    cause = edit._replace(scope=edit.scope._replace(ops=ops))
    listed = (rival for rival in rivals.get(edit, ()) if not (rival.inferred or edit.inferred))
    twins = [
        twin
        for twin in islice(listed, MOST_TWINS)
        if all(test.answers_alike(twin, new) for test in tests)
    ]
    return Certificate(cause, first.example, len(new), exact, twins)


def _scope(
    basis: Basis,
    offered: Sequence[Op],
    edit: Choice,
    having: Sequence[Op],
    held: Sequence[Observation],
) -> tuple[Op, ...]:
    """The operations that have the mistake, if there is a witness that another does not."""
    witnesses = sample(held[1:], NEW_INPUTS // 10, MOST_BYTES // 20)
    shown, lacking = set(having), False
    for op in offered:
        is_chat = op.route is Route.CHAT
        if op in having or is_chat != (having[0].route is Route.CHAT):
            continue
        reference = basis.vocabulary.reference
        imitation = basis.imitate(op, (edit,)) if is_chat else imitation_of(reference, [edit])
        inputs = (data for seen in (held[0], *witnesses) for data in for_operation(op, seen))
        basis.port.begin_step()
        asked = basis.port.observe_all(op, inputs)
        outcomes = [
            _in_tokens(basis.spelling, seen, imitation.answer(op, seen.data))
            for seen in asked
            if imitation and seen.verdict.judges and seen.expected.ok
        ]
        if any(found.holds for found in outcomes):
            shown.add(op)
        else:
            lacking |= Outcome.CONTRADICTED in outcomes
    return tuple(op for op in Op if op in shown) if lacking else ()


def _in_tokens(spelling: Spelling, seen: Observation, predicted: Answer) -> Outcome:
    """Judge a prediction without its spans or type IDs, which have bugs of their own."""
    answers, step = (seen.expected, predicted, seen.got), len(seen.op.gives.columns)
    if step < 2:
        return outcome(spelling, seen.op, *answers)
    ids = (Answer.of_ids(answer.ids[::step]) if answer.ok else answer for answer in answers)
    return outcome(spelling, Op.ENCODE, *ids)


class _Trial(NamedTuple):
    """What the edits of one operation are tested in."""

    evidence: Evidence
    theory: Theory  # the edits that have not failed
    found: Theory  # all that the search found; those that failed still show where other bugs are
    model_is_faulty: bool


class _Test:
    """The test of one edit in one operation."""

    def __init__(self, trial: _Trial, edit: Choice, example: Example) -> None:
        self.trial, self.edit, self.example = trial, edit, example
        self.evidence, self.theory = evidence, theory = trial.evidence, trial.theory
        self.rest = without(theory, edit)
        self.judge = evidence.judging(self.rest, theory)
        self.variations = ForCertifying(
            evidence.port.session.context, evidence.op, edit.name.encode()
        )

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

    def is_sound(self, new: Sequence[Observation], strictly: bool = True) -> bool:
        """Without `strictly`, only an answer that the edit would spoil counts against it."""
        if not self.evidence.port.is_available:
            return False
        explains = self.evidence.explaining(self.theory)
        known = (seen for seen in self.evidence if not explains(seen))
        judged = [(self.judge(seen), seen) for seen in sorted([*new, *known], key=lambda s: s.size)]
        on_new = [*map(self.judge, new)]
        if strictly and 2 * sum(found.holds for found in on_new) < len(on_new):
            return False
        grave = DISAGREEMENTS if strictly else DISAGREEMENTS[:1]
        against = (seen for wanted in grave for found, seen in judged if found is wanted)
        return all(map(self._is_another_bugs, self._some(against)))

    def is_whole(self) -> bool:
        evidence, (start, difference, _) = self.evidence, self.example
        if self.example.is_long:
            made = [*islice(self.variations.of_length(start.data), LEAST_MADE)]
        else:
            made = self.variations.neighbours(start.data, NEIGHBOURS)
        evidence.port.begin_step()
        near = sorted(evidence.try_out(made), key=lambda seen: seen.size)
        # Tokens have no neighbours, and an error's message says what it is wherever it comes.
        of_tokens = self.edit.fault.over in (Over.TOKENS, Over.MERGES) or self._stage is Stage.MERGE
        if of_tokens or difference.kind is Kind.ERROR:
            near += evidence.failures()
        # A failure that a known mistake reproduces is that one's, even if it has failed this test.
        listed = (edit for edit in self.trial.found if edit in self.theory or not edit.inferred)
        alike = {
            seen: found
            for seen in filterfalse(evidence.explaining(tuple(listed)), near)
            for found in (evidence.differences(self.theory, seen) if seen.verdict.fails else ())
            if found.is_related_to(difference) or (of_tokens and found.kind is difference.kind)
            if self.judge(seen) in (Outcome.NO_EFFECT, Outcome.LOCAL)
        }
        others = (evidence.example(self.theory, seen, alike[seen]) for seen in self._some(alike))
        return not any(
            other.is_related_to(self.example)
            and locate(evidence, self.theory, other) is self._stage
            for other in others
        )

    def pins_its_limit(self, new: Sequence[Observation]) -> bool:
        """Any lower limit explains a failure too, so some answer must rule that one out."""
        if not self.edit.fault.sized or not (size := self.edit.size):
            return True
        lower = self.edit.resized(size - LIMIT_MARGIN)
        if lower == self.edit or not self.evidence.applies((*self.rest, lower)):
            return True
        op, data = self.example.seen[:2]
        made = [*one_step_simpler(op, data), *islice(self.variations.of_length(data), LEAST_MADE)]
        if not op.takes_limit:
            atoms = op.takes.atoms(data)
            made += (op.takes.join(atoms[:-fewer]) for fewer in range(2, LIMIT_MARGIN))
        shorter = self.evidence.try_out(made)
        judge = self.evidence.judging((*self.rest, lower), self.theory)
        return any(judge(seen).holds for seen in (self.example.seen, *shorter, *new))

    def answers_alike(self, twin: Choice, new: Sequence[Observation]) -> bool:
        evidence = self.evidence
        known = (s for s in (*evidence.failures(), *new, *evidence) if s.op is evidence.op)
        # The two are first compared by themselves, which is quicker than among all the others.
        own, other = (evidence.explaining(t) for t in (self.theory, (*self.rest, twin)))
        alone, twin_alone = evidence.answering((self.edit,)), evidence.answering((twin,))
        parting = (seen for seen in known if alone(seen.data) != twin_alone(seen.data))
        return all(own(seen) == other(seen) for seen in parting)

    @cached_property
    def _stage(self) -> Stage:
        return locate(self.evidence, self.rest, self.example)

    def _some(self, observations: Iterable[Observation]) -> Iterator[Observation]:
        costly = self.example.is_long or self.example.difference.kind in NO_ANSWER[1:]
        return islice(observations, 3 if costly else MOST_EXAMINED)

    def _is_left_elsewhere_too(self, seen: Observation) -> bool:
        """Whether what stays wrong here is unlike this bug, and shows where the edit is idle."""
        evidence, theory = self.evidence, self.theory
        left = set(evidence.differences(theory, seen))
        if any(map(self.example.difference.is_related_to, left)):
            return False
        short = (other for other in evidence.failures() if len(other.data) <= LONGEST_SEED)
        idle = (other for other in short if self.judge(other) is Outcome.NO_EFFECT)
        return any(left == set(evidence.differences(theory, other)) for other in idle)

    def _is_another_bugs(self, disagreement: Observation) -> bool:
        """Shrink a disagreement, and look for proof that another bug acts on what is left."""
        evidence, theory, found = self.evidence, self.theory, self.judge(disagreement)
        seen = evidence.shrunk(disagreement, lambda other: self.judge(other) is found)
        for other in without(self.trial.found, self.edit):
            # An edit that acts on every input, as on this one's example, would excuse anything.
            acts = evidence.judging(without(theory, other), (*without(theory, other), other))
            if acts(seen) is not Outcome.NO_EFFECT is acts(self.example.seen):
                return True
        if self.trial.model_is_faulty and self._stage is not Stage.MERGE:
            left = Example(seen, essential(evidence.differences(theory, seen)))
            if locate(evidence, theory, left) is Stage.MERGE:
                return True
        if found is Outcome.CONTRADICTED:
            return False
        if self._is_left_elsewhere_too(seen):
            return True
        parts = [*one_step_simpler(seen.op, seen.data)]
        parts += [b"a %b a" % seen.data] if seen.op.takes_text else []
        return any(
            self.judge(part) in (Outcome.NO_EFFECT, Outcome.LOCAL)
            and any(d.kind is not Kind.FRAME for d in evidence.differences(theory, part))
            for part in evidence.try_out(parts)
        )
