"""Choose among the theories that mend one example, by trying to refute them.

Nothing here decides what is reported. A poor choice costs a name, since `certify` refuses it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import filterfalse, islice, takewhile
from typing import NamedTuple, TypeVar

from tokconform.core.model import Stage
from tokconform.core.operations import Route, spell_ids
from tokconform.diagnose.evidence import LONG, Evidence, Example, mixed
from tokconform.diagnose.other_bugs import has_failing_character, is_explained_by_parts
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory, without
from tokconform.diagnose.variations import ForSearch
from tokconform.diagnose.views.difference import Kind
from tokconform.diagnose.views.locate import is_a_wrong_merge
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import unusual_characters
from tokconform.faults import Choice

# What one input adds to a theory's score. A bug that is not known yet can cancel a true edit on a
# few inputs, so a contradiction weighs heavily but is not fatal.
POINTS = {
    Outcome.NO_EFFECT: 0,
    Outcome.EXACT: 2,
    Outcome.LOCAL: 1,
    Outcome.SAME_TEXT: 1,
    Outcome.UNCLEAR: -1,
    Outcome.CONTRADICTED: -8,
}
# Some edit always gains a few points by chance, so a theory must earn this many for each of its
# edits. An inferred one is picked from far more rivals, and must earn twice as many.
POINTS_FOR_AN_EDIT = 4
NEIGHBOURS = 120  # inputs around the example that the port is asked about in any case
POOL = 600  # further inputs, which it is asked about only where rivals disagree
TELLING = 24  # At most this many of those are asked about for each two rivals.
LONGEST_CONTROL = 16  # bytes of a right answer's input, beyond three times the example's
FINALISTS = 8
NEEDED = 8  # failures of each earlier edit, to which one that is to replace it is held
ONE_MERGE = 10  # A failure of up to this many bytes mostly shows one wrong merge.
MODEL_SHARE = 4  # An edit of the model must mend one in this many of the other wrong merges.
MOST_LOOKED_INTO = 30  # contradictions of a rival that are tested for being another bug's doing
MOST_STANDING = 2  # A rival is refuted by this many contradictions that no other bug accounts for.
ROUNDS = 3  # of looking for inputs that speak against the best finalist
# Each heat scores the rivals on this many wrong and right answers, and lets this many go on.
HEATS = ((4, 0, 200), (8, 6, 60), (20, 20, 20), (60, 60, FINALISTS))

T = TypeVar("T")


class Proposal(NamedTuple):
    theory: Theory
    edit: Choice  # what is new in the theory
    steps: int = 1  # how many separate changes that edit makes

    @property
    def cost(self) -> tuple[int, int, int]:
        return self.steps, len(self.theory), self.edit.cost


class Standing(NamedTuple):
    proposal: Proposal
    score: int
    contradictions: int

    @property
    def is_refuted(self) -> bool:
        return self.contradictions >= MOST_STANDING

    @property
    def rank(self) -> tuple[bool, int]:
        """The best is the least."""
        weight = sum(1 + edit.inferred for edit in self.proposal.theory)
        return self.is_refuted, POINTS_FOR_AN_EDIT * weight - self.score


def narrowed(
    rivals: Sequence[T],
    score: Callable[[T, Sequence[Observation]], int],
    wrong: Sequence[Observation],
    right: Sequence[Observation],
) -> list[T]:
    """Successive halving: many rivals are scored on a few answers, and then fewer on more.

    Rivals keep their order, and of those that tie the earlier ones go on.
    """
    for failures, passes, kept in HEATS:
        if len(rivals) > FINALISTS:
            scores = [score(rival, [*wrong[:failures], *right[:passes]]) for rival in rivals]
            places = sorted(range(len(rivals)), key=lambda place: -scores[place])
            # One that is behind by half of what could be gained does not go on in any case.
            close = [place for place in places if scores[place] >= scores[places[0]] - failures]
            rivals = [rivals[place] for place in sorted(close[:kept])]
    return list(rivals)


class Inquiry:
    """The work on one example that `theory` does not reproduce."""

    def __init__(
        self,
        evidence: Evidence,
        theory: Theory,
        example: Example,
        stage: Stage,
        others: Sequence[Observation],
        model_is_faulty: bool,
        found_for: Mapping[Choice, Example],
    ) -> None:
        """Rivals are scored on the `others` as well as on new inputs.

        `found_for` has the example for which each earlier edit was found.
        """
        self.found_for = {edit: found_for[edit] for edit in theory if edit in found_for}
        self.stage, self._model_is_faulty = stage, model_is_faulty
        self.evidence, self.theory, self.example = evidence, theory, example
        self.failure = example.seen
        self.variations = ForSearch(evidence.port.session.context, evidence.op, self.failure.data)
        earlier = (e.seen for e in self.found_for.values() if e.seen.op is evidence.op)
        self._asked = {seen.data: seen for seen in (self.failure, *others, *earlier)}
        self._outcomes: dict[Theory, dict[bytes, Outcome]] = {}
        self._contrary: set[bytes] = set()
        self._looked_into: set[tuple[Theory, bytes]] = set()
        self._compared: set[tuple[Theory, Theory]] = set()

    @cached_property
    def related(self) -> list[Choice]:
        """The edits that were found for examples like this one, and may be parts of its bug."""
        own = self.example
        return [
            edit
            for edit, other in self.found_for.items()
            if other.seen.op.takes is own.seen.op.takes
            if (other.traits and other.traits == own.traits)
            or (other.is_related_to(own) and other.difference.is_related_to(own.difference))
        ]

    def without(self, *edits: Choice) -> "Inquiry":
        """The same work, as if these edits had not been found."""
        shown = (
            seen for edit in edits for seen in self.evidence.borne_out(self.theory, edit, NEEDED)
        )
        others, theory = [*self._asked.values(), *shown], without(self.theory, *edits)
        return Inquiry(
            self.evidence, theory, self.example, self.stage, others, self._model_is_faulty, {}
        )

    def beyond(self, rival: Proposal) -> "Inquiry | None":
        """The work on the shortest answer that speaks against a rival, as if that were adopted."""
        against = (s for s in self._against(rival, self.observations) if len(s.data) <= LONG)
        if not (seen := min(against, key=lambda seen: seen.size, default=None)):
            return None
        example = self.evidence.as_example(seen, self.evidence.differences(rival.theory, seen))
        return Inquiry(self.evidence, rival.theory, example, self.stage, (), False, {})

    def ask(self, inputs: Iterable[bytes]) -> list[Observation]:
        self.evidence.port.begin_step()
        observations = self.evidence.ask(inputs)
        self._asked.update((seen.data, seen) for seen in observations)
        return observations

    @cached_property
    def neighbours(self) -> list[Observation]:
        count = 8 if self.example.is_long else NEIGHBOURS
        near = self.ask(self.variations.neighbours(self.failure.data, count))
        return [*self.standard, *near]

    @cached_property
    def standard(self) -> list[Observation]:
        """The answers to fixed inputs of the example's kind, such as spaces in each place."""
        return (
            [] if self.example.is_long else self.ask(self.variations.of_its_kind(self.failure.data))
        )

    @cached_property
    def pool(self) -> list[bytes]:
        made = self.variations.stream([self.failure.data])
        return [] if self.example.is_long else [*dict.fromkeys(islice(made, POOL))]

    @property
    def observations(self) -> list[Observation]:
        """What rivals are scored on."""
        return [*{seen.data: seen for seen in (*self.neighbours, *self._asked.values())}.values()]

    def mends(self, theory: Theory) -> bool:
        applies = theory != self.theory and self.evidence.applies(theory)
        return applies and self.evidence.judging(self.theory, theory)(self.failure).holds

    def is_a_patch(self, proposal: Proposal) -> bool:
        """Whether an inferred edit only makes up for what another one in its stage gets wrong.

        Enough such edits can imitate any bug, and each would pass for a bug of its own. A limit
        cannot, since it leaves short inputs alone.
        """
        olds = [old for old in self.acting if old in proposal.theory and old != proposal.edit]
        if not (olds and proposal.edit.inferred) or proposal.edit.sized:
            return False
        stage_of = self.evidence.basis.stage_of
        return stage_of(proposal.edit) in map(stage_of, olds)

    @cached_property
    def acting(self) -> Theory:
        """The edits that act on the example, apart from those that act on any text."""
        op, context = self.evidence.op, self.evidence.port.session.context
        if op.route not in (Route.SPECIAL, Route.IDS):
            return ()
        acting = self.evidence.acting(self.theory, self.failure)
        plain = self.evidence.try_out([b"a" if op.takes_text else spell_ids(context.encode("a"))])
        return without(acting, *(e for seen in plain for e in self.evidence.acting(acting, seen)))

    def covers_the_model(self, theory: Theory) -> bool:
        """Some edit fits any one wrong merge, so an edit of the model must mend others as well."""
        others, judge = self._other_wrong_merges, self.evidence.judging(self.theory, theory)
        return MODEL_SHARE * sum(judge(seen).holds for seen in others) >= len(others) - MODEL_SHARE

    @cached_property
    def _other_wrong_merges(self) -> list[Observation]:
        if not is_a_wrong_merge(self.example, self.stage):
            return []
        short = takewhile(lambda seen: len(seen.data) <= ONE_MERGE, self.evidence.failures())
        others = (seen for seen in short if self.failure.data not in seen.data)
        differences = partial(self.evidence.differences, self.theory)
        found = [seen for seen in others if any(d.is_of_merging for d in differences(seen))]
        return mixed(found)[: 4 * MODEL_SHARE]

    def ranked(self, proposals: Iterable[Proposal]) -> list[Standing]:
        """The best few that do more good than harm, the best first."""
        rivals = sorted({p.theory: p for p in proposals}.values(), key=lambda p: p.cost)
        if not rivals:
            return []
        observations, explains = self.observations, self.evidence.explaining(self.theory)
        wrong = mixed([seen for seen in observations if not explains(seen)])
        # Failures that hold the example are the likeliest to have its cause.
        around = [seen for seen in wrong if self.failure.data in seen.data][: HEATS[0][0]]
        around += filterfalse(explains, self.standard)
        # An answer that has told against one rival is the likeliest to tell against others.
        telling = (seen for seen in observations if seen.data in self._contrary)
        right = [*filter(explains, (*telling, *self.standard, *mixed(observations)))]
        finalists = narrowed(
            rivals, self._score, [*dict.fromkeys([*around, *wrong])], [*dict.fromkeys(right)]
        )
        # Only a finalist is excused where another bug acts, so the plainest rival is always one.
        rivals = [*dict.fromkeys([rivals[0], *finalists])]
        short = [seen for seen in observations if len(seen.data) <= LONG or seen is self.failure]
        standings = []
        for rival in rivals:
            # Long inputs are costly, and are not needed for a rival that the short ones refute.
            standing = self._standing(rival, short)
            standings.append(
                standing if standing.is_refuted else self._standing(rival, observations)
            )
        useful = (standing for standing in standings if standing.score > 0)
        return sorted(useful, key=lambda standing: standing.rank)[:FINALISTS]

    def _standing(self, rival: Proposal, observations: Sequence[Observation]) -> Standing:
        self._allow_for_other_bugs(rival, observations)
        score = self._score(rival, observations)
        return Standing(rival, score, self._contradictions(rival, observations))

    def best(self, proposals: Sequence[Proposal]) -> list[Standing]:
        """As `ranked`, after the requests most likely to refute the winner or to break a tie."""
        standings = self.ranked(proposals)
        for _ in range(ROUNDS if standings else 0):
            known = len(self._contrary), len(self._asked)
            against = self._against(standings[0].proposal, self.observations)
            self._contrary.update(spoiled := [*self._spoiled(standings[0])])
            self._contrary.update(seen.data for seen in against)
            self.ask([*spoiled, *self._telling(standings)])
            if known == (len(self._contrary), len(self._asked)):
                break
            if not (standings := self.ranked(proposals)):
                break
        return standings

    def is_settled(self, standing: Standing) -> bool:
        """Whether nothing speaks against a theory, and it leaves no neighbour failing alike."""
        theory, difference = standing.proposal.theory, self.example.difference
        near = (seen for seen in (self.failure, *self.neighbours) if seen.verdict.fails)

        def fails_alike(seen: Observation) -> bool:
            if not any(map(difference.is_related_to, self.evidence.differences(theory, seen))):
                return False
            return not has_failing_character(self.evidence, theory, seen, self.example.traits)

        return not (standing.contradictions or any(map(fails_alike, near)))

    def only_repeats_the_example(self, proposal: Proposal) -> bool:
        """Whether it is borne out only on inputs that hold the example."""
        outcomes = zip(self.observations, self._judged(proposal, self.observations), strict=True)
        return all(self.failure.data in seen.data for seen, found in outcomes if found.holds)

    def _contradictions(self, rival: Proposal, observations: Sequence[Observation]) -> int:
        """Those that all come of one character count as one, since it may have a bug of its own."""
        against = self._against(rival, observations)
        # Only an answer that the theory already predicts counts against a known fault.
        if not rival.edit.inferred:
            against = [*filter(self.evidence.explaining(self.theory), against)]
        chars = [set(unusual_characters(seen.data)) for seen in against if seen.op.takes_text]
        shared = set.intersection(*chars) if chars else set()
        is_one = any(
            not char.isascii() and char.encode() not in self.failure.data for char in shared
        )
        return 1 if is_one else len(against)

    def _against(self, rival: Proposal, observations: Sequence[Observation]) -> list[Observation]:
        outcomes = zip(observations, self._judged(rival, observations), strict=True)
        return [seen for seen, found in outcomes if found is Outcome.CONTRADICTED]

    def _allow_for_other_bugs(self, rival: Proposal, observations: Sequence[Observation]) -> None:
        """Take back the contradictions that the parts of their inputs account for."""
        against, standing = self._against(rival, observations), 0
        for seen in sorted(against, key=lambda seen: seen.size)[:MOST_LOOKED_INTO]:
            is_new = (rival.theory, seen.data) not in self._looked_into
            self._looked_into.add((rival.theory, seen.data))
            if is_new and is_explained_by_parts(self.evidence, self.theory, rival.theory, seen):
                self._outcomes[rival.theory][seen.data] = Outcome.NO_EFFECT
            elif (standing := standing + 1) == MOST_STANDING:
                break

    def _judged(self, rival: Proposal, observations: Sequence[Observation]) -> list[Outcome]:
        known = self._outcomes.setdefault(rival.theory, {})
        judge = self.evidence.judging(self.theory, rival.theory)
        for seen in (seen for seen in observations if seen.data not in known):
            known[seen.data] = judge(seen)
            if known[seen.data] is Outcome.CONTRADICTED and self._needs_lost_token(rival, seen):
                known[seen.data] = Outcome.NO_EFFECT
        return [known[seen.data] for seen in observations]

    def _needs_lost_token(self, rival: Proposal, seen: Observation) -> bool:
        """Whether a rival predicts a token that the port's faulty model may be unable to give."""
        predicted = self.evidence.predicting(rival.theory)(seen)
        if not (self._model_is_faulty and self.evidence.op.gives_ids and predicted.ok):
            return False
        recut = all(d.kind is Kind.RECUT for d in self.evidence.differences(rival.theory, seen))
        return recut and not self._tokens_given.issuperset(predicted.ids)

    @cached_property
    def _tokens_given(self) -> set[int]:
        return {token for seen in self.evidence if seen.got.ok for token in seen.got.ids}

    def _score(self, rival: Proposal, observations: Sequence[Observation]) -> int:
        # Otherwise a known mistake would lose to an edit that only steers clear of other bugs.
        free = () if rival.edit.inferred else (Outcome.UNCLEAR,)
        return sum(
            POINTS[found] for found in self._judged(rival, observations) if found not in free
        )

    def _spoiled(self, standing: Standing) -> Iterator[bytes]:
        """Rivals are scored on a sample, so the winner is held to all short right answers too."""
        judge = self.evidence.judging(self.theory, standing.proposal.theory)
        longest = LONGEST_CONTROL + 3 * len(self.failure.data)
        right = (s for s in self.evidence if len(s.data) <= longest and s.got == s.expected)
        new = (seen for seen in right if seen.data not in self._asked and not standing.is_refuted)
        return islice((seen.data for seen in new if judge(seen) is Outcome.CONTRADICTED), TELLING)

    def _telling(self, standings: Sequence[Standing]) -> Iterator[bytes]:
        """New inputs on which the winner predicts a change, or another one than a close rival."""
        best = standings[0].proposal.theory
        close = [s.proposal.theory for s in standings[1:] if 2 * s.score > standings[0].score]
        for other in (self.theory, *close):
            if (best, other) not in self._compared:
                self._compared.add((best, other))
                one, another = self.evidence.answering(best), self.evidence.answering(other)
                new = (data for data in self.pool if data not in self._asked)
                yield from islice((data for data in new if one(data) != another(data)), TELLING)
