"""Decide which of the edits that mend an example joins the theory, if any does."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile

from tokconform.core.operations import DERIVED_OPS
from tokconform.diagnose.search.inquiry import Inquiry, Proposal, Standing
from tokconform.diagnose.search.propose import Proposer
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.views.locate import is_a_wrong_merge
from tokconform.faults import DERIVED_FAULTS, Choice

# No further edits are gathered for an example that has taken this much work, or twice this much
# while its best edit is refuted.
MOST_WORK = 6_000_000
MOST_HELPED = 2  # For so many of the best rivals, a second mistake is sought.
MOST_ROWS_OF_TOKENS, MOST_ROWS_OF_CHARACTERS = 2, 4  # edits that a theory takes for one table
STRONG_SCORE = 200  # An edit that scores this much may be worth having in spite of contradictions.
STRONG_IF_INFERRED = 600  # An inferred one needs this much, if the contradictions refute it.


class Effort(Enum):
    """Which edits are tried for an example, and which may be taken."""

    CERTAIN = auto()  # Known mistakes. One is taken only if it leaves nothing like the example.
    ALL = auto()
    KNOWN = auto()  # Known mistakes, once the work for all edits is spent.


@dataclass(frozen=True)
class Chooser:
    proposer: Proposer
    effort: Effort
    allowed: Callable[[Choice], bool]
    _helped: set[Theory] = field(default_factory=set)

    @property
    def _inquiry(self) -> Inquiry:
        return self.proposer.inquiry

    def standings(self) -> list[Standing]:
        """The best few rivals, the best first. Costlier edits are gathered only while in doubt."""
        proposer, inquiry, standings = self.proposer, self._inquiry, list[Standing]()
        port, infers = inquiry.evidence.port, self.effort is Effort.ALL
        work_before = port.work
        for wave in proposer.waves(infers):
            leader = standings[0] if standings else None
            if leader and not (leader.proposal.edit.inferred or leader.contradictions):
                # Two known bugs must not be told as one, so only a single step may replace one.
                wave = [proposal for proposal in wave if proposal.steps == 1]
            if wave:
                swaps = [swap for s in inquiry.ranked(wave) for swap in proposer.swaps(s.proposal)]
                standings = inquiry.best([*(s.proposal for s in standings), *wave, *swaps])
                standings = self._with_second_mistakes(standings)
                if standings and self._ends_the_search(standings[0]):
                    break
            # One costly edit that is refuted must not keep the other spaces from their turn.
            is_refuted = bool(standings) and standings[0].is_refuted
            if port.work - work_before > MOST_WORK * (1 + is_refuted):
                break
        best = standings[0].proposal.theory if standings else inquiry.theory
        if (infers or standings) and (joint := [*proposer.in_place_of_related(best)]):
            standings = inquiry.best([*(s.proposal for s in standings), *joint])
        return [standing for standing in standings if self.allowed(standing.proposal.edit)]

    def _with_second_mistakes(self, standings: list[Standing]) -> list[Standing]:
        """Add the theories in which a further known mistake answers what speaks against a rival."""
        leaders = takewhile(lambda standing: standing.contradictions, standings)
        unlike = {s.proposal.edit.fault: s.proposal for s in reversed([*leaders][:MOST_HELPED])}
        rivals = [rival for rival in unlike.values() if rival.theory not in self._helped]
        self._helped.update(rival.theory for rival in rivals)
        if not (pairs := [pair for rival in rivals for pair in self.proposer.with_a_second(rival)]):
            return standings
        return self._inquiry.best([*(s.proposal for s in standings), *pairs])

    def winners(self, standings: list[Standing]) -> list[Proposal]:
        """The rivals that tie for the best score, the one to prefer first, if that is any good."""
        if not (standings and self._is_worth_adopting(standings[0])):
            return []
        tied = [standing.proposal for standing in standings if self._ties(standing, standings[0])]
        if self._inquiry.evidence.op in DERIVED_OPS:
            # A mistake of the operation's own is simpler than one with a scope.
            tied = [proposal for proposal in tied if proposal.edit.name in DERIVED_FAULTS] or tied
        return sorted(tied, key=self._strangeness)

    def _ties(self, rival: Standing, best: Standing) -> bool:
        """A cause that a baseline or an earlier run has named pays nothing for being inferred."""
        scores_alike = (rival.is_refuted, rival.score) == (best.is_refuted, best.score)
        is_suspect = rival.proposal.edit in self.proposer.suspects
        return rival.rank == best.rank or (is_suspect and scores_alike)

    def _strangeness(self, proposal: Proposal) -> tuple[bool, int, int, bool]:
        """Of theories that answer alike, the likelier has fewer edits, of this family of models."""
        edit, reference = proposal.edit, self._inquiry.evidence.port.vocabulary.reference
        is_at_home = reference and isinstance(reference.model, edit.fault.family)
        is_foreign = edit.inferred or not is_at_home
        return edit not in self.proposer.suspects, proposal.steps, len(proposal.theory), is_foreign

    def _ends_the_search(self, best: Standing) -> bool:
        """An inferred edit that only repeats the example may be one row of something wider."""
        proposal = best.proposal
        is_narrow = proposal.edit.inferred and self._inquiry.only_repeats_the_example(proposal)
        return not is_narrow and self._inquiry.is_settled(best)

    def _is_worth_adopting(self, best: Standing) -> bool:
        """An edit that is only nearly right is no cause, but it still accounts for much."""
        inquiry, edit, is_strong = self._inquiry, best.proposal.edit, best.score >= STRONG_SCORE
        is_suspect = edit in self.proposer.suspects
        # Some string fits any example, and a bug of a class would take one edit for each string.
        names_a_string = edit.fault.over and not edit.members
        if self.effort is Effort.CERTAIN or names_a_string:
            return inquiry.is_settled(best)
        if best.is_refuted:
            only_adds = set(inquiry.theory) <= set(best.proposal.theory)
            is_likely = best.score >= STRONG_IF_INFERRED if edit.inferred else is_strong
            return only_adds and (is_suspect or is_likely)
        if is_suspect or not edit.inferred:
            return True
        if _is_a_row_too_many(inquiry, edit):
            return False
        # The spaces are so large that something in them always fits in part.
        if best.contradictions and not is_strong:
            return False
        return inquiry.is_settled(best) or not inquiry.only_repeats_the_example(best.proposal)


def _is_a_row_too_many(inquiry: Inquiry, edit: Choice) -> bool:
    """A large table would take an edit for each of its rows, and none of them would be a cause.

    An edit of almost any space can be made to fit one wrong merge, and is then such a row too.
    """
    theory = inquiry.theory
    spaces = Counter(old.fault for old in theory if old.is_of_tokens)
    if is_a_wrong_merge(inquiry.example, inquiry.stage):
        return max(spaces.values(), default=0) >= MOST_ROWS_OF_TOKENS
    if edit.is_of_tokens:
        return spaces[edit.fault] >= MOST_ROWS_OF_TOKENS
    rows = (old for old in theory if edit.fault.over and old.joined(edit))
    return len([*rows]) >= MOST_ROWS_OF_CHARACTERS
