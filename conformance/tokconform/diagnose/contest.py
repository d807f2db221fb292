"""Choose among rival theories by trying to refute them.

All the rivals reproduce one failure. They are scored on fresh inputs around it, the best are then
asked about where they part from each other, and the winner is held to everything that is known.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

from tokconform.diagnose import fresh
from tokconform.diagnose.observations import Observations, mixed, spread
from tokconform.diagnose.theory import Observation, Theory
from tokconform.faults import SPACES, Choice

ASKED_BLINDLY = 160  # inputs around the failure, whatever any theory predicts of them
ASKED_TO_REFUTE = 40  # more where the best theory predicts a failure, and as many where rivals part
SEARCHED = 900  # inputs among which those are sought
FINALISTS = 8  # rivals that are told apart by further requests
MOST_REFUTING = 8  # inputs that speak against a rival, and are kept to test the others
ROUNDS = 3  # of that, since other rivals move up when finalists are refuted
SAMPLED_MISFITS, SAMPLED_BYTES = 120, 16_000  # of the run's other failures, to score rivals on
# A second fault that is still unknown may cancel this one on a few inputs, so one input that a
# theory gets newly wrong is let through for this many that it gets newly right.
GAINS_PER_LOSS = 8
LOSS_WEIGHT = 4  # but each counts this much against it
LEAST_CARRIED = 8  # of so many failures that hold the shrunk one, an inferred cause explains one
# Wrong and right answers that rivals are scored on, and how many of the rivals go on from that.
HEATS = ((4, 0, 200), (6, 6, 60), (16, 16, 24), (50, 50, 10))
TIES = 2  # times as many go on, at most, where the last of them are tied

T = TypeVar("T")


class Proposal(NamedTuple):
    theory: Theory
    choice: Choice  # what is new in it
    size: int = 1  # how many separate edits or terms that takes

    @property
    def brevity(self) -> tuple[int, int]:
        """Of proposals that fare alike, the least wins: the catalogue's, then the shortest."""
        space = SPACES.index(self.choice.fault) + 1 if self.choice.fault.words else 0
        return self.size + bool(self.choice.scope.path) + self.choice.scope.listed, space


class Standing(NamedTuple):
    proposal: Proposal
    gains: frozenset[bytes]  # inputs that it newly reproduces
    losses: int  # and how many it no longer does

    @property
    def score(self) -> int:
        return len(self.gains) - LOSS_WEIGHT * self.losses


def narrowed(
    rivals: Sequence[T],
    score: Callable[[T, Sequence[Observation], Sequence[Observation]], int],
    wrong: Sequence[Observation],
    right: Sequence[Observation],
) -> list[T]:
    """Successive halving: many rivals are scored on a few observations, and then fewer on more.

    `wrong` are those that the present theory gets wrong. Rivals keep their order.
    """
    for count, controls, kept in HEATS:
        if len(rivals) > FINALISTS:
            scores = [score(rival, wrong[:count], right[:controls]) for rival in rivals]
            places = sorted(range(len(rivals)), key=lambda place: -scores[place])
            # One that is behind by half of what could be gained does not go on in any case.
            least = max(scores[places[:kept][-1]], scores[places[0]] - count // 2)
            tied = [place for place in places if scores[place] >= least]
            rivals = [rivals[place] for place in sorted(tied[: TIES * kept])]
    return list(rivals)


class Contest:
    """It finds the best change to `theory` that reproduces one shrunk failure."""

    def __init__(self, known: Observations, theory: Theory, failure: Observation) -> None:
        self.known, self.theory, self.failure = known, theory, failure
        self.asked: dict[bytes, Observation] = {failure.data: failure}
        self._told_apart: set[frozenset[Theory]] = set()
        self._fits = known.fitting(theory)

    @cached_property
    def pool(self) -> list[bytes]:
        return fresh.near(self.known.experiments.session.context, self.known.op, self.failure.data)

    @cached_property
    def _others(self) -> list[Observation]:
        self.ask(self.pool[:ASKED_BLINDLY])
        size = SAMPLED_BYTES + 3 * len(self.failure.data)
        return spread(self.known.misfits(self.theory), SAMPLED_MISFITS, size)

    @property
    def evidence(self) -> list[Observation]:
        """What rivals are scored on."""
        others = [seen for seen in self._others if seen.data not in self.asked]
        return [*self.asked.values(), *others]

    def ask(self, inputs: Iterable[bytes]) -> list[Observation]:
        self.known.experiments.renew()
        observations = self.known.ask(inputs)
        self.asked |= {seen.data: seen for seen in observations}
        return observations

    def reproducing(self, proposals: Iterable[Proposal]) -> list[Proposal]:
        known, unique = self.known, {p.theory: p for p in reversed([*proposals])}
        applying = (p for p in reversed(unique.values()) if known.applies(p.theory))
        return [p for p in applying if known.fitting(p.theory)(self.failure)]

    def ranked(self, proposals: Sequence[Proposal]) -> list[Standing]:
        """The best few that the evidence so far does not refute, best first."""
        evidence = self.evidence if proposals else []
        wrong = [seen for seen in evidence if not self._fits(seen)]
        right = [seen for seen in evidence if self._fits(seen)]
        # Failures that hold the shrunk one are the likeliest to have its cause.
        around = mixed([seen for seen in wrong if self.failure.data in seen.data])[: HEATS[1][0]]
        in_order = [*dict.fromkeys([*around, *mixed(wrong)])]
        proposals = narrowed(proposals, self._score, in_order, mixed(right))
        hopes = [(p, self._gains(p, wrong)) for p in proposals]
        standings: list[Standing] = []
        for proposal, gains in sorted(hopes, key=lambda hope: (-len(hope[1]), hope[0].brevity)):
            if sum(not standing.losses for standing in standings) >= FINALISTS:
                break
            if (losses := self._losses(proposal, len(gains), right)) is not None:
                standings.append(Standing(proposal, gains, losses))
        return sorted(standings, key=lambda s: (-s.score, s.proposal.brevity))[:FINALISTS]

    def finalists(self, proposals: Sequence[Proposal]) -> list[Standing]:
        """As `ranked`, after the requests that are most likely to refute them."""
        standings = self.ranked(proposals)
        for _ in range(ROUNDS):
            if not (standings and self.ask(self._telling(standings))):
                break
            before, standings = standings, self.ranked(proposals)
            if {s.proposal for s in standings} <= {s.proposal for s in before}:
                break
        return standings

    def is_settled(self, proposals: Sequence[Proposal]) -> bool:
        """Whether the best of them leaves nothing in the sample unexplained."""
        best = self.finalists(proposals)[:1]
        return bool(best) and all(map(self.known.fitting(best[0].proposal.theory), self.evidence))

    def winners(self, proposals: Sequence[Proposal]) -> list[Standing]:
        """The best that all that is known bears out, and then those that answer just as it does."""
        for _ in range(ROUNDS):
            count = len(self.asked)
            best = self._held_to_all([*filter(self._carries_over, self.finalists(proposals))])
            if best or len(self.asked) == count:
                break
        return best

    def _held_to_all(self, standings: list[Standing]) -> list[Standing]:
        """What refutes one of them joins the evidence, on which the next round is ranked."""
        if not standings:
            return []
        wrong = self.known.misfits(self.theory)
        right = [seen for seen in self.known if self._fits(seen)]
        best: list[Standing] = []
        work = self.known.experiments.work
        for standing in standings:
            # The evidence was a sample, so the whole may still part those that it did not.
            if best and (standing.score < standings[0].score or len(best[0].gains) == len(wrong)):
                break
            # A catalogued fault may have more twins than one lead's work would pay for.
            named = best and not best[0].proposal.choice.inferred
            with work.uncounted() if named else nullcontext():
                gains = self._gains(standing.proposal, wrong)
                losses = self._losses(standing.proposal, len(gains), right)
            if losses is not None:
                best = [
                    max([*best, Standing(standing.proposal, gains, losses)], key=lambda s: s.score)
                ]
        if not best or best[0].proposal.choice.inferred:
            return best
        theory = best[0].proposal.theory
        rest = (s for s in standings if s.proposal.theory != theory)
        others = (s for s in rest if not s.proposal.choice.inferred)
        alike = (s for s in others if self.known.agree(theory, s.proposal.theory, self.evidence))
        with work.uncounted():
            return [*best, *(s for s in alike if self.known.agree(theory, s.proposal.theory))]

    def _carries_over(self, standing: Standing) -> bool:
        """An edit that was fitted to one failure must also hold where that stands among others."""
        choice, inner = standing.proposal.choice, self.failure.data
        around = [data for data, s in self.asked.items() if inner in data and not self._fits(s)]
        held = len(standing.gains.intersection(around))
        return not choice.inferred or choice.sized or LEAST_CARRIED * held >= len(around)

    def _score(
        self, proposal: Proposal, wrong: Sequence[Observation], right: Sequence[Observation]
    ) -> int:
        fits = self.known.fitting(proposal.theory)
        return sum(map(fits, wrong)) + LOSS_WEIGHT * sum(map(fits, right))

    def _gains(self, proposal: Proposal, wrong: Sequence[Observation]) -> frozenset[bytes]:
        return frozenset(seen.data for seen in filter(self.known.fitting(proposal.theory), wrong))

    def _losses(self, proposal: Proposal, gains: int, right: Sequence[Observation]) -> int | None:
        """None if there are too many."""
        fits, allowed = self.known.fitting(proposal.theory), gains // GAINS_PER_LOSS
        lost = [*islice((seen for seen in right if not fits(seen)), allowed + 1)]
        self.asked |= {seen.data: seen for seen in lost[:MOST_REFUTING]}
        return len(lost) if len(lost) <= allowed else None

    def _telling(self, standings: Sequence[Standing]) -> list[bytes]:
        """Inputs on which the best theory predicts a failure, and on which each rival differs."""
        unasked = [data for data in self.pool[:SEARCHED] if data not in self.asked]
        best = self.known.answering(standings[0].proposal.theory)
        close = [s.proposal.theory for s in standings[1:] if 2 * s.score > standings[0].score]
        telling: list[bytes] = []
        for theory in (self.theory, *close):
            if (pair := frozenset([standings[0].proposal.theory, theory])) in self._told_apart:
                continue
            self._told_apart.add(pair)
            other = self.known.answering(theory)
            count = ASKED_TO_REFUTE // (1 if theory is self.theory else len(close))
            telling += islice((data for data in unasked if best(data) != other(data)), count)
        return telling
