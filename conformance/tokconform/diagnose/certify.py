"""The one test that an edit must pass before it is reported as a cause.

Its new inputs come from a generator that the search never uses, and its result is not fed back.
An edit must be:

- sound: wherever it changes the prediction the port agrees, unless another bug is shown there;
- whole: no neighbour of its example fails in the same way, or else it is only a part of a bug;
- pinned: some answer rules out each other limit or value that it could have;
- its own bug: it does more than undo or adjust another edit;
- scoped by a witness: it is held to some operations or inputs only if others are seen to lack it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import filterfalse, islice
from typing import NamedTuple, TypeVar

from tokconform.core.model import Stage
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose.evidence import Evidence, Example, sample
from tokconform.diagnose.other_bugs import is_explained_by_parts
from tokconform.diagnose.port import Observation
from tokconform.diagnose.rest_of_bug import RestOfBug
from tokconform.diagnose.scope import scope_of
from tokconform.diagnose.shrink import one_step_simpler
from tokconform.diagnose.theory import Theory, imitation_of, without
from tokconform.diagnose.variations import ForCertifying
from tokconform.diagnose.views import essential
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.difference import (
    HIDING,
    NO_ANSWER,
    OF_BOUNDARIES,
    OF_CHANGED_TEXT,
    Difference,
    Kind,
)
from tokconform.diagnose.views.locate import is_a_wrong_merge, locate
from tokconform.diagnose.views.outcome import Outcome
from tokconform.faults import DERIVED_FAULTS, Choice

NEW_INPUTS = 300  # on which the edit changes the prediction; a fifth as many in other operations
MOST_MADE = 2000  # inputs among which those are sought
MOST_BYTES = 1_000_000  # of all those together, but at least `LEAST_MADE` inputs are made
LEAST_MADE = 12
PLAINEST, SHORT = 20, 8  # known inputs on which an edit is tried by itself, and their most bytes
LONGEST_SEED = 60  # bytes of a known failure from which new inputs are made
NEIGHBOURS = 400
MOST_EXAMINED = 10  # disagreements, and failing neighbours, that are shrunk to see whose they are
MOST_LOOKED_INTO = 40  # disagreements whose parts are asked about, which is quicker than shrinking
# Of the known answers to inputs longer than this, an edit is held to a sample of so many bytes.
LONGEST_ALWAYS_JUDGED, LONGER_JUDGED_BYTES = 200, 60_000
MOST_TWINS = 3
LIMIT_MARGIN = 8  # A limit must be told from one that is this much lower.
DISAGREEMENTS = (Outcome.CONTRADICTED, Outcome.UNCLEAR, Outcome.SAME_TEXT)  # the gravest first

T = TypeVar("T")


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
) -> dict[Choice, Certificate]:
    """The edits that pass, and that the port bears out when only those are switched on.

    The search could not tell an edit from its `rivals`.
    """
    found: Theory = tuple(dict.fromkeys(sum(theories.values(), ())))

    @cache
    def tests(edit: Choice, among: Theory) -> list[_Test]:
        """One for each operation in which the port bears the edit out, beside those others."""
        trials = (
            _Trial(evidence[op], tuple(filter(among.__contains__, theory)), theory)
            for op, theory in theories.items()
            if edit in theory
        )
        examples = ((trial, trial.evidence.example_of(trial.theory, edit)) for trial in trials)
        return [_Test(trial, edit, example) for trial, example in examples if example]

    # Edits that will fail still predict much of what their bugs do, so they stay on for this part.
    new = {edit: _new_if_sound(tests(edit, found)) for edit in _likeliest_first(found)}
    passed = tuple(edit for edit in found if new[edit] is not None)

    def stands(edit: Choice, among: Theory) -> bool:
        """An edit that has failed may have made up for what this one gets wrong."""
        for test in tests(edit, among)[:1]:
            own = [seen for seen in new[edit] or () if seen.op is test.evidence.op]
            is_sound = test.theory == test.trial.found or test.is_sound(own, only_these=True)
            return is_sound and not test.rest_of_bug.shows_where_the_edit_acts(own, test.judge)
        return False

    while True:
        # A failure that a known mistake reproduces is that one's, even if it has failed this test.
        listed = tuple(edit for edit in found if edit in passed or not edit.inferred)
        whole = (e for e in passed if any(test.is_whole for test in tests(e, listed)[:1]))
        standing = tuple(filter(partial(stands, among=passed), whole))
        if standing == passed:
            kept = {op: tuple(filter(passed.__contains__, t)) for op, t in theories.items()}
            return {
                e: _certificate(evidence, kept, rivals, tests(e, passed), new[e] or [])
                for e in passed
            }
        passed = standing


def _likeliest_first(theory: Theory) -> list[Choice]:
    return sorted(theory, key=lambda edit: edit.cost)


def _new_if_sound(tests: Sequence["_Test"]) -> list[Observation] | None:
    """The answers to new inputs by which an edit was found to be sound, or None if it is not."""
    if not tests:
        return None
    first, *others = tests
    new = first.new_observations(NEW_INPUTS)
    if not (first.is_its_own_bug() and first.is_sound(new)):
        return None
    if not (first.pins_its_limit(new) and first.pins_its_value(new)):
        return None
    # Another operation may have a bug of its own in the same place, but it may not be right there.
    elsewhere = (test.is_sound(test.new_observations(NEW_INPUTS // 5), False) for test in others)
    return new if all(elsewhere) else None


def _certificate(
    evidence: Mapping[Op, Evidence],
    theories: Mapping[Op, Theory],
    rivals: Mapping[Choice, Sequence[Choice]],
    tests: Sequence["_Test"],
    new: Sequence[Observation],
) -> Certificate:
    first, edit = tests[0], tests[0].edit
    new = [seen for seen in new if seen.op is first.evidence.op]
    exact = sum(first.judge(seen) is Outcome.EXACT for seen in new)
    held = [first.example.seen, *(seen for seen in new if first.judge(seen).holds)]
    ops = scope_of(evidence, theories, edit, [test.evidence.op for test in tests], held)
    cause = edit._replace(scope=edit.scope._replace(ops=ops))
    listed = (rival for rival in rivals.get(edit, ()) if not (rival.inferred or edit.inferred))
    twins = [twin for twin in islice(listed, MOST_TWINS) if first.answers_alike(twin, new)]
    return Certificate(cause, first.example, len(new), exact, twins)


def _unexplained(evidence: Evidence, theory: Theory) -> list[Observation]:
    missed = [*filterfalse(evidence.explaining(theory), evidence)]
    longer = (seen for seen in missed if len(seen.data) > LONGEST_ALWAYS_JUDGED)
    shorter = (seen for seen in missed if len(seen.data) <= LONGEST_ALWAYS_JUDGED)
    return [*shorter, *sample(longer, NEW_INPUTS, LONGER_JUDGED_BYTES)]


class _Trial(NamedTuple):
    """What the edits of one operation are tested in."""

    evidence: Evidence
    theory: Theory  # the edits that are switched on
    found: Theory  # all that the search found; those that failed still show where other bugs are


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

    def is_its_own_bug(self) -> bool:
        """Whether it is more than a way to adjust what another edit does."""
        evidence, seen = self.evidence, self.example.seen
        if evidence.op in DERIVED_OPS and self.edit.name not in DERIVED_FAULTS:
            return self._acts_on_the_reference()
        has_company = evidence.op.route is Route.SPECIAL and self.rest
        if not (has_company and evidence.applies((self.edit,))):
            return True
        of_text = evidence.basis.stage_of(self.edit) in (Stage.NORMALIZE, Stage.SPLIT)
        alone = evidence.predicting((self.edit,))
        if alone(seen) == seen.expected and of_text and self.example.difference.kind is Kind.ADDED:
            return False
        short = [other for other in evidence if len(other.data) <= SHORT and other.expected.ok]
        acted_on = (s for s in sorted(short, key=lambda s: s.size) if alone(s) != s.expected)
        plainest = [*islice(acted_on, PLAINEST)]
        # If the others hide nearly all that it does to characters, it only makes up for a slip.
        singles = (s for s in short if s.data[:1] + s.data[-1:] == BETWEEN_LETTERS % b"")
        hidden = [self.judge(s) is Outcome.NO_EFFECT for s in singles if alone(s) != s.expected]
        if len(hidden) > PLAINEST and 10 * sum(hidden) > 9 * len(hidden):
            return False
        # A learned edit was fitted to the answers, so at least half of its effects must show.
        if self.edit.inferred and 2 * sum(hidden) > len(hidden):
            return False
        right = [other for other in plainest if other.got == other.expected]
        if 2 * len(right) <= len(plainest):
            return True
        # Another edit undoes this one on most of them. That may be so if it is a bug by itself too.
        failures = [other for other in short if other.got != other.expected]
        real = (e for e in self.rest if any(map(evidence.explaining((e,)), failures)))
        explains = evidence.explaining((*real, self.edit))
        return 2 * sum(not explains(other) for other in right) <= len(plainest)

    def _acts_on_the_reference(self) -> bool:
        """This operation is predicted from the port's own IDs or text, right or wrong.

        An edit can seem to fit just because it computes those anew, whatever its mistake is.
        """
        reference, (op, data) = self.evidence.port.vocabulary.reference, self.example.seen[:2]
        before, after = (imitation_of(reference, theory) for theory in (self.rest, self.theory))
        return not (before and after) or before.answer(op, data) != after.answer(op, data)

    def is_sound(
        self, new: Sequence[Observation], strictly: bool = True, only_these: bool = False
    ) -> bool:
        """Without `strictly`, only an answer that the edit would spoil counts against it.

        Without `only_these`, the answers that are known count as well as the new ones.
        """
        if not self.evidence.port.is_available:
            return False
        excused = partial(is_explained_by_parts, self.evidence, self.rest, self.theory)
        held = sum(self.judge(seen).holds for seen in new)
        if strictly and 2 * held < len(new):
            others = filterfalse(excused, (seen for seen in new if not self.judge(seen).holds))
            if len([*islice(others, held + 1)]) > held:
                return False
        earlier = [] if only_these else _unexplained(self.evidence, self.theory)
        known = sorted([*new, *earlier], key=lambda seen: seen.size)
        judged = [(self.judge(seen), seen) for seen in known]
        grave = DISAGREEMENTS if strictly else DISAGREEMENTS[:1]
        against = [seen for wanted in grave for found, seen in judged if found is wanted]
        # Another edit may excuse any number of these, so those that meet none get their own turn.
        turns = (
            pick(self._meets_another_edit, against[:NEW_INPUTS]) for pick in (filterfalse, filter)
        )
        doubtful = (filterfalse(excused, islice(turn, MOST_LOOKED_INTO)) for turn in turns)
        return all(self._is_another_bugs(seen) for turn in doubtful for seen in self._some(turn))

    @cached_property
    def is_whole(self) -> bool:
        """No failure that the edit leaves, near its example or among those known, has its bug."""
        evidence, example = self.evidence, self.example
        if example.is_long:
            made = [*islice(self.variations.of_length(example.seen.data), LEAST_MADE)]
        else:
            made = self.variations.neighbours(example.seen.data, NEIGHBOURS)
        evidence.port.begin_step()
        near = sorted(evidence.try_out(made), key=lambda seen: seen.size)
        rest = self.rest_of_bug
        suspects = self._some(rest.suspects(near, self.judge))
        is_part = rest.lies_outside_its_path(near) or any(map(rest.includes, suspects))
        return not (is_part or rest.is_in_a_table())

    @cached_property
    def rest_of_bug(self) -> RestOfBug:
        return RestOfBug(self.evidence, self.theory, self.edit, self.example, self._stage)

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

    def pins_its_value(self, new: Sequence[Observation]) -> bool:
        """Another bug may hide all the inputs that would tell this value from another one."""
        evidence, edit = self.evidence, self.edit
        if edit.inferred or evidence.op.route is not Route.SPECIAL or not edit.value:
            return True
        short = [seen for seen in (self.example.seen, *new, *evidence) if len(seen.data) <= SHORT]
        hidden = [*filterfalse(evidence.explaining(self.theory), short)]
        for rival in ((*self.rest, edit._replace(value=value)) for value in edit.fault.tries):
            if hidden and rival[-1].value and evidence.applies(rival):
                judge = evidence.judging(rival, self.theory)
                in_doubt = any(judge(seen) is not Outcome.NO_EFFECT for seen in hidden)
                if in_doubt and not any(judge(seen).holds for seen in (*short, *new)):
                    return False
        return True

    def answers_alike(self, twin: Choice, new: Sequence[Observation]) -> bool:
        evidence = self.evidence
        known = (seen for seen in (*new, *evidence) if len(seen.data) <= LONGEST_ALWAYS_JUDGED)
        own, other = (evidence.explaining(t) for t in (self.theory, (*self.rest, twin)))
        return all(own(seen) == other(seen) for seen in (self.example.seen, *known))

    @cached_property
    def _stage(self) -> Stage:
        return locate(self.evidence, self.rest, self.example)

    def _some(self, items: Iterable[T]) -> Iterator[T]:
        costly = self.example.is_long or self.example.difference.kind in NO_ANSWER[1:]
        return islice(items, 3 if costly else MOST_EXAMINED)

    @cached_property
    def _left_elsewhere(self) -> dict[frozenset[Difference], Observation]:
        """What stays wrong in short failures on which the edit is idle or is borne out locally.

        Each set of differences comes with the shortest failure that has it.
        """
        evidence = self.evidence
        short = (seen for seen in evidence.failures() if len(seen.data) <= LONGEST_SEED)
        apart = [s for s in short if self.judge(s) in (Outcome.NO_EFFECT, Outcome.LOCAL)]
        return {frozenset(evidence.differences(self.theory, seen)): seen for seen in apart[::-1]}

    @cached_property
    def _model_is_faulty(self) -> bool:
        """Whether the port's model goes wrong even where the edit does not act."""
        examples = (
            Example(seen, found)
            for left, seen in self._left_elsewhere.items()
            for found in sorted(left)
            if found.stage is Stage.MERGE or found.kind in HIDING
        )
        shortest = self._some(sorted(examples, key=lambda example: example.seen.size))
        return any(is_a_wrong_merge(e, locate(self.evidence, self.theory, e)) for e in shortest)

    def _is_left_elsewhere_too(self, seen: Observation) -> bool:
        """Whether what stays wrong here is unlike this bug, and is in `_left_elsewhere` too."""
        left = frozenset(self.evidence.differences(self.theory, seen))
        is_unlike = not any(map(self.example.difference.is_related_to, left))
        # All that can be seen of a span is the way that it moves, which any two bugs may share.
        is_of_spans = any(found.kind is Kind.SPAN for found in left)
        return is_unlike and not is_of_spans and left in self._left_elsewhere

    @cached_property
    def _other_edits(self) -> list[Callable[[Observation], Outcome]]:
        """A judge for each other edit, unless it acts on this one's example.

        One that acts there may act on every input, and would then excuse any disagreement.
        """
        judges = []
        for other in without(self.trial.found, self.edit):
            # One that has failed shows another bug only where it acts without this one.
            beside = without(self.theory if other in self.theory else self.rest, other)
            judges.append(self.evidence.judging(beside, (*beside, other)))
        return [judge for judge in judges if judge(self.example.seen) is Outcome.NO_EFFECT]

    def _meets_another_edit(self, seen: Observation) -> bool:
        return any(judge(seen) is not Outcome.NO_EFFECT for judge in self._other_edits)

    def _is_another_bugs(self, disagreement: Observation) -> bool:
        """Shrink a disagreement, and look for proof that another bug acts on what is left."""
        evidence, theory, found = self.evidence, self.theory, self.judge(disagreement)
        may_meet = self._meets_another_edit(disagreement)

        def disagrees_alike(other: Observation) -> bool:
            """Shrinking must not bring in another edit, which would then serve as an excuse."""
            return self.judge(other) is found and (may_meet or not self._meets_another_edit(other))

        seen = evidence.shrunk(disagreement, disagrees_alike)
        if is_explained_by_parts(evidence, self.rest, theory, seen):
            return True
        left = essential(evidence.differences(theory, seen))
        stage = locate(evidence, theory, Example(seen, left))
        if stage is not self._stage and stage is Stage.MERGE and self._model_is_faulty:
            return True
        less_likely = _likeliest_first(theory)[_likeliest_first(theory).index(self.edit) + 1 :]
        if any(evidence.explaining(without(theory, other))(seen) for other in less_likely):
            evidence.note([seen])  # That edit is tested later, and will be held to this answer.
            return True
        if seen.got == seen.expected:  # Here the causes would make a right answer wrong.
            return False
        if self._meets_another_edit(seen):
            return True
        if found is Outcome.CONTRADICTED:
            return False
        # Boundaries cannot be judged in a text that the port has changed or lost.
        if self.example.difference.kind in OF_BOUNDARIES and left.kind in OF_CHANGED_TEXT:
            return True
        is_of_added_tokens = stage is not self._stage and stage is Stage.ADDED_TOKENS
        return is_of_added_tokens or self._is_left_elsewhere_too(seen)
