"""Explain one shrunk failure: gather the theories that reproduce it, and let the best one win.

The catalogue is tried first. The spaces of edits are searched unless that explains everything, and
an inferred cause displaces a catalogued one only if it is one edit that explains all that and more.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from tokconform.core.model import Stage, well_formed
from tokconform.core.operations import parse_ids
from tokconform.diagnose import fresh, membership, paths, pattern_search
from tokconform.diagnose.contest import Contest, Proposal, Standing
from tokconform.diagnose.observations import Observations
from tokconform.diagnose.theory import Observation, Theory, size_of, varied, without
from tokconform.diagnose.widening import Membership, widen
from tokconform.diagnose.work import ON_INFERENCE, ON_SETTLING, ON_THE_CATALOGUE
from tokconform.faults import CATALOGUE, SPACES, Choice, Clue, Fault, candidates
from tokconform.faults.fault import Over
from tokconform.faults.models import bpe_loops as loops
from tokconform.faults.scope import Scope
from tokconform.faults.sets import CHARACTERS, WRITTEN_SET, Term, Terms, Universe
from tokconform.faults.split.classes import class_table
from tokconform.faults.token_sets import tokens_of

SHORT = 48  # bytes: an input within this does not fail for its length
LENGTH_BOUND = 100  # bytes: a shortest input beyond this is a matter of length
LONGEST_ON_ANY_PATH = 2000  # bytes: beyond it, only the quick loops are tried as a second path
QUICK_LOOPS = [
    CATALOGUE[name]
    for name in (
        "ties-rightmost",
        "greedy-longest-match",
        "merge-order-not-by-rank",
        "stale-heap-entry",
    )
]
MOST_PAIRED = 24  # faults that change the answer, of which every two are tried together
MOST_LISTED = 40  # proposals of which those about merging are also tried with a merge list
MOST_VALUES = 8  # of a fault that takes several
LEAST_KEPT = 0.98  # of a catalogued cause's failures; a second bug may hide in the rest
MOST_WIDENED = 4  # rival mistakes whose sets are sought


@dataclass
class Explainer:
    """For one operation. It remembers what it has learned about sets of characters and tokens."""

    known: Observations
    allowed: Callable[[Choice], bool]  # false for a fault that has been refuted
    suspects: Sequence[Choice]  # named already, so preferred among equals
    tests_of_limits: dict[int, list[bytes]] = field(default_factory=dict)  # by the limit
    _labels: dict[tuple[Fault, str], dict[int, bool]] = field(default_factory=dict)

    def explain(
        self, theory: Theory, failure: Observation, near: Sequence[Observation], infer: bool
    ) -> list[Proposal]:
        """The best theory that reproduces the failure too, and then its twins. Or nothing."""
        known, reference = self.known, self.known.reference
        assert reference
        now = varied(reference, frozenset(theory)) or reference
        current = known.predicting(theory)(failure)
        clue = Clue(reference, now, known.op, failure.data, current, failure.got)
        contest = Contest(known, theory, failure)
        contest.ask(seen.data for seen in near)
        work, size = known.experiments.work, len(failure.data)
        catalogued = self._proposals(contest, clue, CATALOGUE.values(), self.suspects)
        best: list[Standing] = []
        spent = work.spent[ON_THE_CATALOGUE]
        with work.on_a_lead(ON_THE_CATALOGUE, size):
            best = contest.winners(self._tested(contest, catalogued))
        if best:
            work.spent[ON_THE_CATALOGUE] = spent
        if infer and work.is_left(ON_INFERENCE) and not self._explains_all(best):
            best = self._infer(contest, clue, catalogued, beside=best[:1]) or best
            if not best and size <= SHORT:
                with work.on_a_lead(ON_SETTLING, size):
                    best = contest.winners(self._pairs(contest, catalogued))[:1]
        return [standing.proposal for standing in best]

    def _proposals(
        self, contest: Contest, clue: Clue, faults: Iterable[Fault], first: Sequence[Choice] = ()
    ) -> list[Proposal]:
        if len(clue.data) > LENGTH_BOUND:
            faults = [fault for fault in faults if fault.sized or fault.shows_when_long]
        choices = dict.fromkeys([*first, *candidates(clue, faults)])
        proposals = (_adding(contest.theory, c) for c in choices if c not in contest.theory)
        return [p for p in proposals if self.allowed(p.choice)]

    def _tested(self, contest: Contest, proposals: Iterable[Proposal]) -> list[Proposal]:
        """Those that reproduce the failure. Some limit fits any long one, so more are asked for."""
        found = contest.reproducing(p for p in proposals if self.allowed(p.choice))
        merging = found[:MOST_LISTED] if contest.known.op.takes_text else []
        listed = (_by_merge_list(p) for p in merging if _changes_merges(p.choice))
        found += contest.reproducing(p for p in listed if self.allowed(p.choice))
        context, op = self.known.experiments.session.context, self.known.op
        for size in [*dict.fromkeys(size_of(p.choice) for p in found if p.choice.fault.sized)][:1]:
            if size not in self.tests_of_limits:
                self.tests_of_limits[size] = fresh.across_limit(context, op, size)
            contest.ask(self.tests_of_limits[size])
        return found

    def _infer(
        self, contest: Contest, clue: Clue, catalogued: list[Proposal], beside: list[Standing]
    ) -> list[Standing]:
        """`beside` has the catalogue's best, if that explains a part of the failures."""
        work, size = self.known.experiments.work, len(clue.data)
        proposals: list[Proposal] = []
        with work.on_a_lead(ON_INFERENCE, size):
            for wave in self._waves(contest, clue, catalogued, simple=bool(beside)):
                proposals += wave
                # Holding a theory to all that is known is costly, so it must first pass a sample.
                if wave and contest.is_settled(proposals) and contest.winners(proposals):
                    break
        with work.on_a_lead(ON_SETTLING, size):
            found = contest.winners(proposals)
            if not beside or self._displaces(contest, found, beside[0]):
                return found
        return []

    def _waves(
        self, contest: Contest, clue: Clue, catalogued: list[Proposal], simple: bool
    ) -> Iterator[list[Proposal]]:
        """Proposals that reproduce the failure, the cheapest first. `simple` ones are one edit."""
        guessed = self._tested(contest, self._proposals(contest, clue, SPACES))
        yield [p for p in guessed if not _has_set(p.choice)]
        patterns = pattern_search.proposals(contest)
        yield self._tested(contest, next(patterns, []))
        seeds = contest.ranked(
            [p for p in guessed if _has_set(p.choice) and not any(p.choice.scope)]
        )
        alike: dict[object, list[Choice]] = defaultdict(list)  # these are taken to share a set
        for seed in seeds:
            alike[seed.proposal.choice.fault, seed.gains].append(seed.proposal.choice)
        for choices in [*alike.values()][:MOST_WIDENED]:
            widened = self._tested(contest, self._widened(contest, clue, choices))
            yield [p for p in widened if p.size == 1 or not simple]
        if not simple:
            yield from (self._tested(contest, edited) for edited in patterns)
            elsewhere = self._on_other_paths(contest, clue, catalogued + guessed)
            yield self._tested(contest, paths.proposals(contest, elsewhere))

    def _displaces(self, contest: Contest, best: list[Standing], listed: Standing) -> bool:
        """Whether an inferred cause explains all that a catalogued one does, and more."""
        left = (len(self.known.misfits(s.proposal.theory)) for s in (*best[:1], listed))
        if not best or next(left) >= next(left):
            return False
        covered = [*self.known.borne_out(listed.proposal.theory, contest.theory)]
        kept = sum(map(self.known.fitting(best[0].proposal.theory), covered))
        return kept >= LEAST_KEPT * len(covered)

    def _explains_all(self, best: list[Standing]) -> bool:
        return bool(best) and not self.known.misfits(best[0].proposal.theory)

    def _on_other_paths(
        self, contest: Contest, clue: Clue, tried: list[Proposal]
    ) -> list[Proposal]:
        """Whole mistakes that reproduce the failure, though not all else."""
        if len(clue.data) > LENGTH_BOUND:
            stages = (Stage.MERGE, Stage.SPLIT, Stage.ADDED_TOKENS, Stage.NORMALIZE)
            faults = [f for f in CATALOGUE.values() if f.stage in stages] + [loops.merge_loop]
            faults = [*QUICK_LOOPS] if len(clue.data) > LONGEST_ON_ANY_PATH else faults
            tried = [_adding(contest.theory, choice) for choice in candidates(clue, faults)]
        whole = (p for p in tried if not (p.choice.sized or p.choice.fault.over))
        return contest.reproducing(p for p in whole if p.theory[:-1] == contest.theory)

    def _pairs(self, contest: Contest, singles: list[Proposal]) -> list[Proposal]:
        known, failure = self.known, contest.failure
        current = known.predicting(contest.theory)(failure)
        applying = (p for p in singles if known.applies(p.theory))
        effective = [p for p in applying if known.predicting(p.theory)(failure) != current]
        return contest.reproducing(
            _adding(one.theory, other.choice)
            for one, other in combinations(effective[:MOST_PAIRED], 2)
            if one.choice.fault is not other.choice.fault
        )

    def _widened(self, contest: Contest, clue: Clue, alike: list[Choice]) -> Iterator[Proposal]:
        """Each mistake for the first one's whole set, and for the part akin to the failure."""
        seed = alike[0]
        fault, template = seed.fault, _template(seed)
        universe = CHARACTERS if fault.over is Over.CHARACTERS else tokens_of(clue.reference)
        last = universe.read(_last_set(seed.value))
        members = [t.span[0] for t in last if t.span and t.span[0] == t.span[1] and not t.features]

        def proposal(written: str, template: str = template) -> Proposal:
            return _adding(contest.theory, Choice(fault, template.replace("[]", written)), False)

        def theory_for(some: Sequence[int]) -> Theory:
            if some:
                return proposal(universe.listing(some)).theory
            return _without_part(contest.theory, fault, template)

        labels = self._labels.setdefault((fault, template), {})
        seeds = [member for member in members if member not in labels] or members
        if not (seeds and self.known.applies(theory_for([])) and _is_text(clue, fault)):
            return
        self.known.experiments.renew()
        asking, survey = self._membership(contest, clue, seed, theory_for, seeds)
        if terms := widen(universe, asking, labels, seeds, survey):
            akin = _akin(universe, terms, labels) if fault is class_table else terms
            yield from (proposal(universe.write(akin), _template(choice)) for choice in alike)
            if akin != terms:
                yield proposal(universe.write(terms))._replace(size=2)

    def _membership(
        self,
        contest: Contest,
        clue: Clue,
        seed: Choice,
        template: membership.Template,
        seeds: list[int],
    ) -> tuple[Membership, list[int]]:
        """How to ask about members, and those that are asked about in any case."""
        known, fault = self.known, seed.fault
        fits = known.fitting(contest.theory)
        failures = [seen for seen in contest.evidence if not fits(seen) and seen.expected.ok]
        if fault.over is Over.CHARACTERS:
            texts = (s.data if clue.op.takes_text else s.expected.data for s in failures)
            survey = membership.surveyed_characters(t.decode(errors="ignore") for t in texts)
            return membership.of_characters(
                known, clue, template, seeds, fault is class_table
            ), survey
        tokens = tokens_of(clue.reference)
        if not clue.op.takes_text:
            survey = membership.surveyed_tokens(
                tokens, (n for s in failures for n in parse_ids(s.data))
            )
            return membership.of_decoded_tokens(known, clue, template, seeds), survey
        missing = ({*s.expected.ids} - {*(s.got.ids if s.got.ok else ())} for s in failures)
        survey = membership.surveyed_tokens(tokens, (n for ids in missing for n in sorted(ids)))
        if fault.over is Over.TOKENS:
            return membership.of_encoded_tokens(known, clue, template, tokens), survey
        whole = getattr(clue.reference.model, "whole_piece", False) and seed.value.endswith(
            "unmerged"
        )
        return membership.of_merges(known, clue, template, tokens, whole), survey


def _changes_merges(choice: Choice) -> bool:
    fault = choice.fault
    of_merging = fault in (loops.merge_rank, loops.merge_loop) or fault.over is Over.MERGES
    catalogued = not fault.words and fault.stage in (Stage.LOAD, Stage.MERGE)
    return (of_merging or catalogued) and not (choice.sized or any(choice.scope))


def _by_merge_list(proposal: Proposal) -> Proposal:
    choice = proposal.choice._replace(scope=Scope(listed=True))
    return proposal._replace(theory=(*proposal.theory[:-1], choice), choice=choice)


def _is_text(clue: Clue, fault: Fault) -> bool:
    """Characters are tried in the failure's text, so that must be well-formed."""
    return fault.over is not Over.CHARACTERS or well_formed(
        clue.text.encode(errors="surrogateescape")
    )


def _akin(universe: Universe, terms: Terms, labels: dict[int, bool]) -> Terms:
    """The terms that have characters of the same class as the first: slips in one table."""

    def classes(term: Term) -> set[str]:
        holds = universe.holds((term,))
        inside = [member for member, label in labels.items() if label and holds(member)]
        tests = {name: universe.test(name) for name in ("White_Space", "L", "N", "M")}
        return {next((name for name, test in tests.items() if test(n)), "") for n in inside}

    return tuple(term for term in terms if classes(term) & classes(terms[0]))


def _last_set(value: str) -> str:
    found = [*WRITTEN_SET.finditer(value.rpartition(";")[2])]
    return found[-1][0] if found else ""


def _has_set(choice: Choice) -> bool:
    """Whether there is something to widen. A rule about a literal text has no set."""
    return bool(choice.fault.over and _last_set(choice.value))


def _template(choice: Choice) -> str:
    """The last part of its value, with an empty set in it."""
    return WRITTEN_SET.sub("[]", choice.value.rpartition(";")[2])


def _without_part(theory: Theory, fault: Fault, template: str) -> Theory:
    """The theory without the part of a value that is this template with some set."""

    def rest(choice: Choice) -> Iterator[Choice]:
        parts = choice.value.split(";") if choice.fault is fault and not any(choice.scope) else []
        kept = [part for part in parts if WRITTEN_SET.sub("[]", part) != template]
        if kept or not parts:
            yield choice._replace(value=";".join(kept)) if parts else choice

    return tuple(other for choice in theory for other in rest(choice))


def _adding(theory: Theory, new: Choice, uniting: bool = True) -> Proposal:
    """The theory with one more mistake, which may take the place of one in it or extend it."""
    fault = new.fault
    held = [choice for choice in theory if choice.fault is fault and choice.scope == new.scope]
    if fault.over:
        template, written = _template(new), _last_set(new.value)
        parts = (part for choice in held for part in choice.value.split(";"))
        old = [_last_set(part) for part in parts if WRITTEN_SET.sub("[]", part) == template]
        if old and written and uniting:
            new = new._replace(value=template.replace("[]", f"{old[0][:-1]}+{written[1:]}"))
        theory = _without_part(theory, fault, template)
        joining = (
            c
            for c in theory
            if c.fault is fault and fault.joins and fault.joins(c.value, new.value)
        )
        if table := next(joining, None):
            theory, new = without(theory, table), new._replace(value=f"{table.value};{new.value}")
    elif held and not fault.words:  # one value of a catalogued fault takes the place of another
        values = held[0].value.split("+")
        if fault.several and len(values) < MOST_VALUES:
            new = new._replace(value="+".join(sorted({*values, *new.value.split("+")})))
        theory = without(theory, held[0])
    return Proposal((*theory, new), new)
