"""Gather the edits that mend an example, the cheapest to find first, and pick the best of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, cycle, filterfalse, islice, product

from tokconform.core.model import Stage
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose.evidence import sample
from tokconform.diagnose.inquiry import Inquiry, Proposal, Standing
from tokconform.diagnose.learn import paths, patterns
from tokconform.diagnose.learn.membership import Labels, widened
from tokconform.diagnose.learn.trim_sets import nearby_trim_sets
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory, imitation_of, with_edit, without
from tokconform.diagnose.views.difference import Kind
from tokconform.diagnose.views.outcome import Outcome, outcome
from tokconform.diagnose.views.traits import only_character, steps_among
from tokconform.faults import (
    CATALOGUE,
    DERIVED_FAULTS,
    FAULTS,
    INTENDED_ERRORS,
    SPACES,
    Choice,
    Clue,
    Fault,
    Scope,
    candidates,
)
from tokconform.faults.split.pattern import pattern_edit

LISTED = [fault for fault in FAULTS.values() if fault not in SPACES]
# The faults that are quick to try. Those of spans whose values are guessed are not.
PLAIN = [fault for fault in LISTED if not (fault.guess and fault.stage is Stage.OFFSETS)]
# These spaces hold most mistakes in the treatment of single characters, and are quick to search.
OF_STEPS = [FAULTS[name] for name in ("setting", "stage", "text-converted", "class-table")]
SCREENED_BYTES = 6_000_000  # On a long example, no more edits are tried than encode this much.
MOST_PAIRED = 24  # Of this many edits that change the answer, every two are tried together.
MOST_WIDENED = 4  # rival mistakes whose sets are sought
MOST_REPLACED = 2  # earlier edits in whose place one is sought that mends their example too
STRONG_SCORE = 200  # An edit that scores this much may be worth having in spite of contradictions.
FURTHER_CLUES = 3
PLAIN_PAIR = ("a", "b", 0)  # A pair's template can be read from the answer for this.


class Proposer:
    def __init__(
        self,
        inquiry: Inquiry,
        suspects: Sequence[Choice],
        allowed: Callable[[Choice], bool],
        labels: Labels,
        infer: bool,
    ) -> None:
        """`suspects` have been named elsewhere, so they win among equals.

        Without `infer`, only what is quick to try is tried.
        """
        self.infer = infer
        self.inquiry, self.evidence, self.theory = inquiry, inquiry.evidence, inquiry.theory
        self.suspects, self.allowed, self.labels = suspects, allowed, labels
        self.failure = inquiry.failure

    @property
    def _is_of_short_text(self) -> bool:
        return self.failure.op.route is Route.SPECIAL and not self.inquiry.example.is_long

    def choose(self) -> list[Standing]:
        """The rivals that tie for the best score, the one to prefer first."""
        inquiry, standings = self.inquiry, list[Standing]()
        for wave in self._waves():
            leader = standings[0] if standings else None
            if leader and not (leader.proposal.edit.inferred or leader.contradictions):
                # Two known bugs must not be told as one, so only a single step may replace one.
                wave = [proposal for proposal in wave if proposal.steps == 1]
            if wave:
                swaps = [swap for s in inquiry.ranked(wave) for swap in self._swaps(s.proposal)]
                standings = inquiry.best([*(s.proposal for s in standings), *wave, *swaps])
                if standings and self._ends_the_search(standings[0]):
                    break
        best = standings[0].proposal.theory if standings else self.theory
        if joint := [*self._in_place_of_related(best)]:
            standings = inquiry.best([*(s.proposal for s in standings), *joint])
        standings = [standing for standing in standings if self.allowed(standing.proposal.edit)]
        if not (standings and self._is_worth_adopting(standings[0])):
            return []
        tied = [standing for standing in standings if standing.rank == standings[0].rank]
        if self.evidence.op in DERIVED_OPS:  # Its own mistake is simpler than one with a scope.
            tied = [s for s in tied if s.proposal.edit.name in DERIVED_FAULTS] or tied
        return sorted(tied, key=lambda standing: standing.proposal.edit not in self.suspects)

    def _ends_the_search(self, best: Standing) -> bool:
        """An inferred edit that only repeats the example may be one row of something wider."""
        proposal = best.proposal
        is_narrow = proposal.edit.inferred and self.inquiry.only_repeats_the_example(proposal)
        return not is_narrow and self.inquiry.is_settled(best)

    def _is_worth_adopting(self, best: Standing) -> bool:
        """An edit that is only nearly right is no cause, but it still accounts for much."""
        inquiry, edit, is_strong = self.inquiry, best.proposal.edit, best.score >= STRONG_SCORE
        if best.is_refuted:
            only_adds = set(self.theory) <= set(best.proposal.theory)
            return only_adds and (edit in self.suspects or (is_strong and not edit.inferred))
        if not edit.inferred or edit in self.suspects:
            return True
        # The spaces are so large that something in them always fits in part.
        if best.contradictions and not is_strong:
            return False
        return inquiry.is_settled(best) or not inquiry.only_repeats_the_example(best.proposal)

    def _waves(self) -> Iterator[list[Proposal]]:
        inquiry, spaces = self.inquiry, list(SPACES)
        listed = self._mending(LISTED if self.infer else PLAIN, self.suspects)
        yield self._tested(listed)
        if self._is_of_one_character():
            spaces = [space for space in spaces if space not in OF_STEPS]
            listed += (guessed := self._mending(OF_STEPS))
            yield self._tested(p for p in guessed if not p.edit.members)
            yield from self._with_whole_sets(guessed)
        if not self.infer:
            return
        if self.evidence.op.route in (Route.SPECIAL, Route.IDS):
            edited_patterns = patterns.proposals(inquiry)
            if any(edit.fault is pattern_edit for edit in self.theory):
                # Correcting that edit is simpler than adding another one that offsets it.
                yield self._tested(next(edited_patterns, []))
            guessed = self._mending(spaces)
            yield self._tested(p for p in guessed if not p.edit.members)
            yield self._tested(next(edited_patterns, []))
            yield from self._with_whole_sets(guessed)
            yield from map(self._tested, edited_patterns)
            yield self._tested(paths.proposals(inquiry, self.clue(self.theory), listed + guessed))
        if not inquiry.example.is_long:
            yield self._tested(self._pairs())

    def _is_of_one_character(self) -> bool:
        """Whether the example shows what becomes of one character, whatever stands beside it."""
        example = self.inquiry.example
        if not self._is_of_short_text:
            return False
        marks_words = self.evidence.basis.spelling.prefix
        is_one = bool(only_character(example.seen.data))
        changed = marks_words or steps_among(example.traits)
        return is_one and bool(changed) and example.difference.kind is not Kind.RECUT

    def _with_whole_sets(self, guessed: Sequence[Proposal]) -> Iterator[list[Proposal]]:
        """Only for the likeliest mistake is a set sought that has no short description."""
        inquiry, clue = self.inquiry, self.clue(self.theory)
        is_one = bool(only_character(self.failure.data))
        thorough = is_one and inquiry.example.difference.kind is not Kind.RECUT
        for place, alike in enumerate(self._seeds([p for p in guessed if p.edit.members])):
            yield self._tested(widened(inquiry, clue, alike, self.labels, thorough and not place))

    def _in_place_of_related(self, best: Theory) -> Iterator[Proposal]:
        """One edit that mends this example and an earlier one is simpler than an edit for each."""
        evidence, inquiry = self.evidence, self.inquiry
        spaces = SPACES if self.infer else OF_STEPS
        if best and best[-1].fault is pattern_edit and best != self.theory:
            # Known mistakes in classing characters may each have been a part of this one.
            olds = [old for old in best[:-1] if evidence.basis.stage_of(old) is Stage.SPLIT]
            for some in patterns.proposals(inquiry.without(*olds)) if olds else ():
                yield from self._tested(proposal._replace(steps=1) for proposal in some)
        for old, example in [*inquiry.related.items()][-MOST_REPLACED:]:
            if old not in best or example.seen.op is not evidence.op or example.is_long:
                continue
            alone = inquiry.without(old)
            rest, proposals = alone.theory, [*self._adding([*PLAIN, *spaces], [], (old,))]
            if best == self.theory and self._is_of_one_character():
                # Nothing else fits, so the old edit may be in the way of a table that has both.
                for seed in islice((p.edit for p in proposals[:] if p.edit.members), 1):
                    proposals += widened(alone, self.clue(rest), [seed], {}, True)
            judges = ((p, evidence.judging(rest, p.theory)) for p in proposals)
            yield from self._tested(p for p, judge in judges if judge(example.seen).holds)

    def _seeds(self, proposals: Sequence[Proposal]) -> Iterator[list[Choice]]:
        """The edits whose sets are sought. Those that fare alike are taken to share one set.

        One member says little of a set, so the best edits over characters must not crowd out
        all those over tokens, nor the reverse.
        """
        most = MOST_WIDENED
        while proposals:
            groups: dict[object, list[Choice]] = {}
            for seed, score, _ in self.inquiry.ranked(proposals):
                groups.setdefault((seed.edit.fault, score), []).append(seed.edit)
            best = [*islice(groups.values(), most)]
            yield from best
            tried = {alike[0].fault.over for alike in best}
            proposals = [p for p in proposals if tried and p.edit.fault.over not in tried]
            most = MOST_WIDENED // 2

    def clue(self, theory: Theory, seen: Observation | None = None) -> Clue:
        evidence, seen = self.evidence, seen or self.failure
        reference = evidence.port.vocabulary.require_reference("Naming a cause")
        varied = evidence.tokenizer(theory) or reference
        first, *others = (
            Clue(reference, varied, case.op, case.data, evidence.predicting(theory)(case), case.got)
            for case in (seen, *self.inquiry.standard)
        )
        return replace(first, others=tuple(others))

    def _candidates(self, theory: Theory, faults: Iterable[Fault]) -> list[Choice]:
        op, examples = self.evidence.op, [self.failure]
        if self.inquiry.example.is_long:
            faults = [fault for fault in faults if fault.sized or fault.shows_when_long]
        elif op in DERIVED_OPS:
            if self.inquiry.example.difference.kind in (Kind.SPAN, Kind.TYPES, Kind.MASK):
                # The IDs are right, so the operation does not encode in a way of its own.
                faults = [fault for fault in faults if fault.name not in CATALOGUE]
            explains = self.evidence.explaining(self.theory)
            # An empty text or a lone token hides what a longer one shows of the same mistake.
            examples += sample(filterfalse(explains, self.inquiry.observations), FURTHER_CLUES, 200)
            plain = [op.takes.spell(*PLAIN_PAIR)] if op is Op.ENCODE_PAIR else []
            examples += self.inquiry.ask(plain)
        found: list[Choice] = []
        for clue, fault in product([self.clue(theory, seen) for seen in examples], faults):
            with suppress(*INTENDED_ERRORS):  # Another bug may fail the request that it makes.
                found += candidates(clue, [fault])
        if op.route is Route.CHAT:
            found += nearby_trim_sets(self.theory, self.failure.data)
        return [*dict.fromkeys(found)]

    def _mending(self, faults: Sequence[Fault], first: Sequence[Choice] = ()) -> list[Proposal]:
        """Edits are tried beside those that act on the example, and instead of doubtful ones."""
        evidence, acting = self.evidence, self.evidence.acting(self.theory, self.failure)
        doubtful = [
            (old,)
            for old in acting
            if not evidence.judging(without(acting, old), acting)(self.failure).holds
        ]
        proposals = (p for old in [(), *doubtful] for p in self._adding(faults, first, old))
        return [*filter(self._mends, proposals)]

    def _mends(self, proposal: Proposal) -> bool:
        return self.inquiry.mends(proposal.theory) and not self.inquiry.is_a_patch(proposal)

    def _adding(
        self, faults: Sequence[Fault], first: Sequence[Choice], dropped: Theory
    ) -> Iterator[Proposal]:
        """The theory without the `dropped` edits, and with one that seems to mend the example."""
        # An edit that is idle here may act once the new one is on. One with a scope cannot be
        # built upon, so that is left off.
        acting, is_short = self.evidence.acting(self.theory, self.failure), self._is_of_short_text
        start = tuple(e for e in self.theory if e in acting or (is_short and not any(e.scope)))
        start = without(start, *dropped)
        edits = [*first, *self._candidates(start, faults)]
        for edit in islice(edits, SCREENED_BYTES // (len(self.failure.data) + 1)):
            has_one_value = not (edit.fault.words or edit.fault.several)
            others = tuple(old for old in start if not (has_one_value and old.fault is edit.fault))
            if edit not in self.theory and any(
                self._screen(s, edit).holds for s in {start, others}
            ):
                yield from self._ways_to_add(without(self.theory, *dropped), edit)

    def _ways_to_add(self, theory: Theory, edit: Choice) -> Iterator[Proposal]:
        """Another value of a catalogued fault may correct the old one, or be a second mistake."""
        olds = [old for old in theory if old.fault is edit.fault and not edit.fault.words]
        if olds and not edit.fault.several:
            yield Proposal((*without(theory, *olds), edit), edit)
        if not (olds and self.evidence.op.route is Route.CHAT):  # An option has one value.
            added = with_edit(theory, edit)
            yield Proposal(added, added[-1], edit.steps)

    def _screen(self, start: Theory, edit: Choice) -> Outcome:
        """Putting an edit on top of a tokenizer is much quicker than building the theory anew."""
        evidence, seen = self.evidence, self.failure
        if seen.op.route is Route.CHAT:
            return evidence.judging(start, (*start, edit))(seen)
        if not (imitation := imitation_of(evidence.tokenizer(start), [edit])):
            return Outcome.NO_EFFECT
        before, after = evidence.answering(start)(seen.data), imitation.answer(seen.op, seen.data)
        return outcome(evidence.basis.spelling, seen.op, before, after, seen.got)

    def _tested(self, proposals: Iterable[Proposal]) -> list[Proposal]:
        """Those that mend the example. Some limit fits any long one, so more are asked for."""
        inquiry = self.inquiry
        found = [*filter(self._mends, proposals)]
        listed = (_by_merge_list(p) for p in found if self._changes_merges(p.edit))
        found += [proposal for proposal in islice(listed, 40) if inquiry.mends(proposal.theory)]
        found = [proposal for proposal in found if inquiry.covers_the_model(proposal.theory)]
        if size := next((p.edit.size for p in found if p.edit.fault.sized), None):
            inquiry.ask(inquiry.variations.across_limit(size))
        inquiry.ask([data for proposal in found for data in self._stretched(proposal.edit)])
        return found

    def _stretched(self, edit: Choice) -> list[bytes]:
        """The example at the length that an edit names and just over it, where rivals part."""
        takes = self.evidence.op.takes
        names_a_length = edit.fault.shows_when_long and edit.value.isdigit()
        if not (names_a_length and self.evidence.op.takes_text):
            return []
        atoms = takes.atoms(self.failure.data)
        return [takes.join(islice(cycle(atoms), int(edit.value) + more)) for more in (0, 1)]

    def _changes_merges(self, edit: Choice) -> bool:
        of_model = edit.fault.stage in (Stage.LOAD, Stage.MERGE) and self.evidence.op.gives_ids
        is_space_of_text = edit.fault.words and edit.fault.stage is Stage.LOAD
        return of_model and not (is_space_of_text or edit.sized or any(edit.scope))

    def _swaps(self, proposal: Proposal) -> Iterator[Proposal]:
        """An earlier edit may have been only a part of this mistake, and now be in its way."""
        for old in self.theory:
            is_rival = old in proposal.theory and old.fault.stage is proposal.edit.fault.stage
            if is_rival and self.inquiry.mends(theory := without(proposal.theory, old)):
                yield proposal._replace(theory=theory)

    def _pairs(self) -> Iterator[Proposal]:
        """Two known mistakes may show only together, as two slips in one span do."""
        start = self.evidence.acting(self.theory, self.failure)
        listed = self._candidates(start, [fault for fault in LISTED if not fault.guess])
        if self.evidence.op in DERIVED_OPS:
            listed = [edit for edit in listed if edit.name not in CATALOGUE]
        acting = (e for e in listed if self._screen(start, e) is not Outcome.NO_EFFECT)
        for one, other in combinations(islice(acting, MOST_PAIRED), 2):
            if one.fault is not other.fault and self._screen((*start, one), other) is Outcome.EXACT:
                yield Proposal(with_edit(with_edit(self.theory, one), other), other, 2)


def _by_merge_list(proposal: Proposal) -> Proposal:
    edit = proposal.edit._replace(scope=Scope(listed=True))
    return proposal._replace(theory=(*without(proposal.theory, proposal.edit), edit), edit=edit)
