"""Gather the edits that mend an example, those that are cheapest to find first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, cycle, filterfalse, islice, product

from tokconform.core.model import Stage
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose.evidence import Example, sample
from tokconform.diagnose.learn import added_tokens, character_map, paths, patterns, replacements
from tokconform.diagnose.learn.membership import Labels, widened
from tokconform.diagnose.learn.trim_sets import nearby_trim_sets
from tokconform.diagnose.port import Observation
from tokconform.diagnose.search.inquiry import Inquiry, Proposal
from tokconform.diagnose.theory import Theory, imitation_of, with_edit, without
from tokconform.diagnose.views.difference import A_TIE, Kind
from tokconform.diagnose.views.outcome import Outcome, outcome
from tokconform.diagnose.views.traits import only_character, steps_among, unusual_characters
from tokconform.faults import (
    CATALOGUE,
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
from tokconform.faults.vocabulary.tokens import SHIFTING
from tokref.models.bpe import BPE

LISTED = [fault for fault in FAULTS.values() if fault not in SPACES]
# The faults that are quick to try. Those of spans whose values are guessed are not.
PLAIN = [fault for fault in LISTED if not (fault.guess and fault.stage is Stage.OFFSETS)]
# These spaces hold most mistakes in the treatment of single characters, and are quick to search.
OF_STEPS = [FAULTS[name] for name in ("setting", "stage", "text-converted", "class-table")]
SCREENED_BYTES = 6_000_000  # On a long example, no more edits are tried than encode this much.
MOST_PAIRED = 24  # Of this many edits that change the answer, every two are tried together.
MOST_WIDENED = 4  # rival mistakes whose sets are sought
MOST_REPLACED = 2  # earlier edits in whose place one is sought that mends their example too
FURTHER_CLUES = 3
SHORTEST_FAILURES = 500  # among which a second mistake must show
PLAIN_PAIR = ("a", "b", 0)  # A pair's template can be read from the answer for this.

# For each adopted edit, these are the rivals that tied with it.
Lookalikes = Mapping[Choice, Sequence[Choice]]


class Proposer:
    def __init__(
        self, inquiry: Inquiry, suspects: Sequence[Choice], labels: Labels, lookalikes: Lookalikes
    ) -> None:
        """`suspects` have been named elsewhere, so they are tried first."""
        self.lookalikes = lookalikes
        self.inquiry, self.evidence, self.theory = inquiry, inquiry.evidence, inquiry.theory
        self.suspects, self.labels, self.failure = suspects, labels, inquiry.failure

    @property
    def _is_of_short_text(self) -> bool:
        return self.failure.op.route is Route.SPECIAL and not self.inquiry.example.is_long

    def waves(self, infers: bool) -> Iterator[list[Proposal]]:
        """Without `infers`, there is only the first, which has the known mistakes."""
        inquiry, spaces = self.inquiry, list(SPACES)
        listed = self._mending(LISTED if infers else PLAIN, self.suspects)
        whole_lists = added_tokens.proposals(inquiry, listed)
        yield self._tested([*self._lookalikes_instead(), *listed, *whole_lists])
        if not infers:
            return
        if self._is_of_short_text and inquiry.stage is Stage.NORMALIZE:
            yield self._tested(character_map.proposals(inquiry))
        guessed = []
        if self._is_of_one_character():
            spaces = [space for space in spaces if space not in OF_STEPS]
            listed += (guessed := self._mending(OF_STEPS))
            yield self._tested(p for p in guessed if not p.edit.members)
        if self.evidence.op.route in (Route.SPECIAL, Route.IDS):
            yield self._tested(replacements.proposals(inquiry))
        yield from self._with_whole_sets(guessed)
        is_only_decoder = self.evidence.op is Op.DECODE_PLAIN and not self.evidence.basis.decoder
        if self.evidence.op.route in (Route.SPECIAL, Route.IDS) or is_only_decoder:
            edited_patterns = patterns.proposals(inquiry)
            if any(edit.fault is pattern_edit for edit in self.theory):
                # Correcting that edit is simpler than adding another one that offsets it.
                yield self._tested(next(edited_patterns, []))
            guessed = self._mending(spaces)
            yield self._tested(p for p in guessed if not p.edit.members)
            if not self._is_of_a_lost_byte():
                yield self._tested(next(edited_patterns, []))
            yield from self._with_whole_sets(guessed)
            yield from map(self._tested, edited_patterns)
            yield self._tested(paths.proposals(inquiry, self.clue(self.theory), listed + guessed))
        if not inquiry.example.is_long:
            yield self._tested(self._pairs())

    def _lookalikes_instead(self) -> Iterator[Proposal]:
        """The example may be the first to tell an edit from a rival that tied with it."""
        acting = self.evidence.acting(self.theory, self.failure)
        for old in self.theory:
            tied = self.lookalikes.get(old, ()) if old in acting else ()
            versions = () if self.failure.data.isascii() else old.in_other_versions
            for lookalike in (*tied, *versions):
                yield Proposal((*without(self.theory, old, lookalike), lookalike), lookalike)

    def _is_of_one_character(self) -> bool:
        """Whether the example shows what becomes of one character, whatever stands beside it."""
        example = self.inquiry.example
        if not self._is_of_short_text:
            return False
        marks_words = self.evidence.basis.spelling.prefix
        is_one = bool(only_character(example.seen.data))
        changed = marks_words or steps_among(example.traits)
        return is_one and bool(changed) and example.difference.kind is not Kind.RECUT

    def _is_of_a_lost_byte(self) -> bool:
        """A pattern could skip that byte, but a table that lacks its token is the simpler cause."""
        is_lost = self.inquiry.example.difference.kind is Kind.LOST
        return is_lost and len(only_character(self.failure.data).encode()) == 1

    def _with_whole_sets(self, guessed: Sequence[Proposal]) -> Iterator[list[Proposal]]:
        """Only for the likeliest mistake is a set sought that has no short description."""
        for place, alike in enumerate(self._seeds([p for p in guessed if p.edit.members])):
            # A mistake that was found in place of an earlier edit is widened without that edit.
            dropped = [e for e in without(self.theory, *alike[0].theory) if not e.members]
            inquiry = self.inquiry.without(*dropped) if dropped else self.inquiry
            seeds, labels = [seed.edit for seed in alike], {} if dropped else self.labels
            clue = self.clue(inquiry.theory)
            yield self._tested(widened(inquiry, clue, seeds, labels, not place))

    def in_place_of_related(self, best: Theory) -> Iterator[Proposal]:
        """One edit that mends this example and an earlier one is simpler than an edit for each."""
        evidence, inquiry = self.evidence, self.inquiry
        new = best[-1].fault if best and best != self.theory else None
        # Known mistakes in splitting may each have been a part of another pattern or another step.
        splitting = [old for old in best[:-1] if evidence.basis.stage_of(old) is Stage.SPLIT]
        if new is pattern_edit and splitting:
            for some in patterns.proposals(inquiry.without(*splitting)):
                yield from self._tested(proposal._replace(steps=1) for proposal in some)
        # If nothing fits, an edit that acts on the example may be in the way of a better one.
        suspected = splitting if new is FAULTS["stage"] else () if new else inquiry.acting
        olds = [old for old in suspected if old in inquiry.found_for]
        for old in [*dict.fromkeys([*olds, *inquiry.related])][-MOST_REPLACED:]:
            example = inquiry.found_for[old]
            if old not in best or example.seen.op is not evidence.op or example.is_long:
                continue
            are_known = new and not (best[-1].inferred or old.inferred) and evidence.op.takes_text
            if are_known and not self._has_characters_of(example):
                continue  # Two known mistakes with unlike characters are likelier than a new one.
            alone = inquiry.without(old)
            rest, proposals = alone.theory, [*self._adding([*PLAIN, *SPACES], [], (old,))]
            if best == self.theory and self._is_of_one_character():
                # Nothing else fits, so the old edit may be in the way of a table that has both.
                for seed in islice((p.edit for p in proposals[:] if p.edit.members), 1):
                    proposals += widened(alone, self.clue(rest), [seed], {}, True)
            yield from self._tested(p for p in proposals if self._does_without(old, p.theory))

    def _has_characters_of(self, other: Example) -> bool:
        own, others = (set(unusual_characters(s.data)) for s in (self.failure, other.seen))
        return own >= others

    def _seeds(self, proposals: Sequence[Proposal]) -> Iterator[list[Proposal]]:
        """The edits whose sets are sought. Those that fare alike are taken to share one set.

        One member says little of a set, so the best edits over characters must not crowd out
        all those over tokens, nor the reverse.
        """
        most = MOST_WIDENED
        while proposals:
            groups: dict[object, list[Proposal]] = {}
            for seed, score, _ in self.inquiry.ranked(proposals):
                # On one token, a fixed ID and a shift fare alike, but each shift has its own set.
                shift = getattr(value := seed.edit.edit, "effect", "") in SHIFTING and value.number
                groups.setdefault((seed.edit.fault, score, shift), []).append(seed)
            best = [*islice(groups.values(), most)]
            yield from best
            tried = {alike[0].edit.fault.over for alike in best}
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
        if op.route is Route.SPECIAL and self.inquiry.example.difference.kind is Kind.RECUT:
            # The text is right, so an edit of it could fit only by chance, as by moving a tie.
            faults = [fault for fault in faults if fault.stage is not Stage.NORMALIZE]
        if self.inquiry.example.difference.condition == A_TIE:
            # Any change of the scores or the pieces moves some ties, and so fits by chance.
            faults = [f for f in faults if f.stage is Stage.MERGE and f not in SPACES]
        if self.evidence.basis.spelling.prefix and self._is_of_one_character():
            # BERT has no class of letters or numbers, so a mistake in those fits only by chance.
            char = only_character(self.failure.data)
            if not (char.isascii() or char.isspace()):
                faults = [f for f in faults if f.words or (f.family, f.stage) != (BPE, Stage.SPLIT)]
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
        """A cause must stand on its own, so it cannot edit a step that another cause adds."""
        inquiry = self.inquiry
        mends = inquiry.mends(proposal.theory) and self.evidence.applies((proposal.edit,))
        return mends and not inquiry.is_a_patch(proposal)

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
            # An edit that takes a step away replaces one that only changed that step.
            for old in () if self.evidence.applies(added) else added[:-1]:
                yield Proposal(without(added, old), added[-1], edit.steps)

    def _screen(self, start: Theory, edit: Choice) -> Outcome:
        """Putting an edit on top of a tokenizer is much quicker than building the theory anew."""
        evidence, seen = self.evidence, self.failure
        if seen.op.route is Route.CHAT:
            return evidence.judging(start, (*start, edit))(seen)
        if not (imitation := imitation_of(evidence.tokenizer(start), [edit])):
            return Outcome.NO_EFFECT
        before, after = evidence.answering(start)(seen.data), imitation.answer(seen.op, seen.data)
        evidence.port.work += len(seen.data)
        found = outcome(evidence.basis.spelling, seen.op, before, after, seen.got)
        # A theory puts its edits in the catalogue's order, which matters where two of them meet.
        if found is Outcome.UNCLEAR and not edit.inferred and before != seen.expected:
            return evidence.judging(start, (*start, edit))(seen)
        return found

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

    def swaps(self, proposal: Proposal) -> Iterator[Proposal]:
        """An earlier edit may have been only a part of this mistake, and now be in its way."""
        for old in self.theory:
            new = proposal.edit.fault
            is_alike = old.fault.stage is new.stage or old.in_its_space.fault is new
            is_rival = is_alike and old in proposal.theory
            theory = without(proposal.theory, old)
            if is_rival and self.inquiry.mends(theory) and self._does_without(old, theory):
                yield proposal._replace(theory=theory)

    def _does_without(self, old: Choice, theory: Theory) -> bool:
        """Whether a theory mends the example that an earlier edit was found for."""
        example = self.inquiry.found_for.get(old)
        if not example or example.seen.op is not self.evidence.op:
            return True
        return self.evidence.judging(without(self.theory, old), theory)(example.seen).holds

    def with_a_second(self, rival: Proposal) -> Iterator[Proposal]:
        """A true edit is contradicted where a second known mistake acts on the same characters."""
        if not (further := self.inquiry.beyond(rival)):
            return
        failures = [*self.inquiry.observations, *self.evidence.failures()[:SHORTEST_FAILURES]]
        for second in Proposer(further, self.suspects, self.labels, {})._mending(PLAIN):
            if second.theory[:-1] != rival.theory or not self.inquiry.mends(second.theory):
                continue
            # One that only undoes the first is no mistake of the port's.
            judge = self.evidence.judging(rival.theory, second.theory)
            if any(judge(seen).holds for seen in failures if seen.verdict.fails):
                yield Proposal(second.theory, rival.edit, rival.steps + 1)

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
