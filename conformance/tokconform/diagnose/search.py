"""Diagnosis by reproduction: find the faults that make the reference answer as the port does.

The theory grows one fault at a time. Each step shrinks a failure that the theory so far does not
reproduce, the most frequent kind first, so a gross bug is peeled away and cannot hide a rare one.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokconform.core.model import Verdict
from tokconform.core.operations import Op
from tokconform.diagnose.contest import Proposal
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.explain import LENGTH_BOUND, SHORT, Explainer
from tokconform.diagnose.objections import objections
from tokconform.diagnose.observations import Observations, spread
from tokconform.diagnose.probes import RealRun
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.symptoms import DECODED, JOINED, RECUT, Symptom
from tokconform.diagnose.theory import Observation, Theory, without
from tokconform.faults import Choice
from tokconform.faults.split.pattern import pattern_edit
from tokconform.run.result import UnitRecord

# A lead is a failure that is shrunk and then matched against the faults. These bound the work.
MOST_STEPS = 40  # leads in all
MOST_LEADS = 10  # that end unexplained
MOST_LONG_LEADS = 3  # that end unexplained and long
MOST_FRUITLESS = 2  # searches of the spaces of edits that find nothing, for leads of one kind
MOST_INFERRED = 10  # searches of the spaces in all
# Enough edits of a set or a pattern fit any corner of a wider mistake. Such a cause is taken for a
# corner unless it explains one in so many of the failures of its kind, and only a few are tried.
LEAST_SHARE, MOST_CORNERS = 3, 2
NEAR_MISS = (
    10  # a refuted cause is mostly right if it is borne out so many times for each objection
)
HOPELESS_SHARE = 0.75
LEADS_PER_SYMPTOM = 2
MOST_FAULTS = 14  # in a theory
BISECTION_STEPS = 20  # that find a limit in a long input
COUNTED, COUNTED_BYTES = 300, 100_000  # failures among which symptoms are counted
KEPT_FROM_SHRINKING = 40  # inputs nearest in size to the result; an eighth as many if they are long
LONG_RESULT = 2000  # bytes: a shrunk input beyond this is as short as it gets


class Lead(NamedTuple):
    """A shrunk failure."""

    op: Op
    symptom: Symptom
    seen: Observation
    shortest: bool  # false if the effort ran out before shrinking was done
    start: bytes = b""  # the input that it was shrunk from

    @property
    def kind(self) -> tuple[object, ...]:
        """One bug's failures are mostly of one kind."""
        return _kind_of(self.symptom), len(self.seen.data) > LENGTH_BOUND


def _kind_of(symptom: Symptom) -> tuple[str, bool]:
    kind, shape = symptom
    return RECUT if kind == JOINED else kind, kind == DECODED and "ill-formed" in shape


class TheorySearch:
    """Diagnoses one operation: a port may well have a bug in one and not in its siblings."""

    def __init__(
        self,
        experiments: Experiments,
        op: Op,
        records: Iterable[UnitRecord],
        settled: Sequence[Choice],
        siblings: Sequence["TheorySearch"],
        real_run: RealRun | None = None,
    ) -> None:
        self.experiments, self.op, self.real_run = experiments, op, real_run
        self.known = Observations(experiments, op)
        self.settled = settled  # by a baseline or the real run: only a contradiction drops these
        self.suspects = (*settled, *(choice for other in siblings for choice in other.theory))
        self.theory: Theory = ()
        self.twins: dict[Choice, list[Choice]] = {}  # faults that no observation tells apart
        self.refuted: set[Choice] = set()
        self.leads: list[Lead] = []  # that no fault reproduces
        self.origins: dict[Choice, Lead] = {}  # the lead for which each cause was found
        self.corners: set[Choice] = set()
        self._explainer = Explainer(self.known, self._allowed, self.suspects)
        self._records: Iterable[UnitRecord] | None = records  # until the controls are taken
        self._shrunk: dict[object, tuple[Lead, list[Observation]]] = {}
        # Refuted causes that were mostly right. Each stands in for a bug that is still there, so
        # that the failures which it leaves do not refute the other causes, one after another.
        self._near_misses: Theory = ()
        self._steps = self._inferences = 0
        # What defeated inference in a sibling will mostly do so here, so it gets one more try.
        failed = [lead for s in siblings if s.op.takes is op.takes for lead in s.leads]
        self._fruitless = Counter(dict.fromkeys((x.kind for x in failed), MOST_FRUITLESS - 1))
        self._tried = {lead.seen for lead in failed}

    def study(self, observations: Iterable[Observation], may_add: bool = True) -> bool:
        """Take in more evidence. True if the theory changed."""
        before = self.theory, {choice: list(twins) for choice, twins in self.twins.items()}
        known = self.known
        known.note(observations)
        if known.reference and self._records is not None and known.misfits(()):
            known.add_controls(self._records)
            self._records = None
            for suspect in dict.fromkeys(self.suspects):
                if known.applies((*self.theory, suspect)):
                    self.theory += (suspect,)
        if may_add and not self._steps:
            self._try_the_catalogue()
        while True:
            self._prune()
            while may_add and (lead := self._next_lead()):
                self._follow(*lead, infer=True)
            if not self._drop_refuted():
                break
        for choice, twins in self.twins.items():
            rest = without(self.theory, choice)
            twins[:] = [twin for twin in twins if known.agree(self.theory, (*rest, twin))]
        self.twins = {c: twins for c, twins in self.twins.items() if twins and c in self.theory}
        return before != (self.theory, self.twins)

    def symptoms(self, seen: Observation) -> list[Symptom]:
        return self.known.symptoms(self.theory, seen)

    def withdraw(self, choice: Choice) -> None:
        """Take a cause back for good. The failure that it was found for is then unexplained."""
        self.refuted.add(choice)
        self.theory = without(self.theory, choice)
        self.leads += filter(None, [self.origins.pop(choice, None)])

    def _try_the_catalogue(self) -> None:
        """Inference is costly, so first see if known faults of unlike stages explain it all."""
        self._prune()
        start, refuted = self.theory, set(self.refuted)
        while not self.leads and (lead := self._next_lead()):
            self._follow(*lead, infer=False)
        stages = [choice.fault.stage for choice in self.theory if choice not in start]
        if self.leads or len(set(stages)) < len(stages):
            self.theory, self.refuted, self.leads, self._steps = start, refuted, [], 0
            self.twins, self.origins = {}, {}

    def _allowed(self, choice: Choice) -> bool:
        return choice not in self.refuted

    def _next_lead(self) -> tuple[Observation, Symptom] | None:
        """The shortest failure with the most frequent symptom that has not been followed."""
        if len(self.leads) >= MOST_LEADS or self._steps >= MOST_STEPS:
            return None
        if self._is_hopeless():
            return None
        followed = Counter(lead.symptom for lead in self.leads)
        examined = {data for lead in self.leads for data in (lead.seen.data, lead.start)}
        misfits = [seen for seen in self.known.misfits(self.theory) if seen.data not in examined]
        misfits.sort(key=lambda seen: (len(seen.data), seen.data))
        counts = Counter(
            s for seen in spread(misfits, COUNTED, COUNTED_BYTES) for s in self.symptoms(seen)
        )
        wanted = next(
            (symptom for symptom, _ in counts.most_common() if not followed[symptom]), None
        )
        again = None
        for seen in misfits:
            for symptom in self.symptoms(seen):
                if symptom == wanted or not (wanted or followed[symptom]):
                    return seen, symptom
                if followed[symptom] < LEADS_PER_SYMPTOM and len(seen.data) > SHORT:
                    again = again or (seen, symptom)  # a long input may fail for its length alone
        return again

    def _is_hopeless(self) -> bool:
        """An unexplained bug that spoils most answers leaves too few to bear out another."""
        spoiled = len(self.known.misfits(self.theory)) > HOPELESS_SHARE * len(self.known)
        return spoiled and self._fruitless.total() >= MOST_FRUITLESS

    def shrunk(
        self, start: Observation, symptom: Symptom
    ) -> tuple[Observation, dict[bytes, Observation]]:
        """The shortest input that keeps the symptom, and all that was tried on the way."""
        found, fits = {start.data: start}, self.known.fitting(self.theory)

        def still_fails(data: bytes) -> bool:
            found[data] = seen = self.experiments.observe(self.op, data)
            same_way = seen.verdict.fails or seen.verdict is start.verdict
            return same_way and not fits(seen) and symptom in self.symptoms(seen)

        self.experiments.renew()
        if self._has_room_for_long_leads:
            self.experiments.effort += BISECTION_STEPS * len(start.data)
        return found[shrink(self.op, start.data, still_fails)], found

    @property
    def _has_room_for_long_leads(self) -> bool:
        return sum(len(lead.seen.data) > LENGTH_BOUND for lead in self.leads) < MOST_LONG_LEADS

    def _follow(self, start: Observation, symptom: Symptom, infer: bool) -> None:
        self._steps += 1
        akin = [
            seen
            for seen in spread(self.known.misfits(self.theory), COUNTED, COUNTED_BYTES)
            if _kind_of(symptom) in map(_kind_of, self.symptoms(seen))
        ]
        key = start.data, symptom, self.theory
        if key not in self._shrunk:
            self._shrunk[key] = self._lead_from(start, symptom)
        lead, near = self._shrunk[key]
        before = self.theory
        is_new = all(other.seen.data != lead.seen.data for other in self.leads)
        if is_new and self._explain(lead, near, akin, infer):
            self._prune()
            self._reopen(before)
        # A cause that only undoes another is pruned at once, and would be found over and over.
        if self.theory == before:
            self.leads.append(lead)

    def _lead_from(self, start: Observation, symptom: Symptom) -> tuple[Lead, list[Observation]]:
        small, found = self.shrunk(start, symptom)
        long = len(small.data) > LONG_RESULT
        lead = Lead(self.op, symptom, small, long or not self.experiments.spent, start.data)
        # What the shrinker met on its way lies closest to the bug, so it tells theories apart.
        near = sorted(found.values(), key=lambda seen: abs(len(seen.data) - len(small.data)))
        near = near[: KEPT_FROM_SHRINKING // (8 if long else 1)]
        self.known.note([small, *near])
        return lead, near

    def _reopen(self, before: Theory) -> None:
        """Forget the leads on which the change of theory bears."""
        self.leads = [
            lead for lead in self.leads if self.known.agree(before, self.theory, [lead.seen])
        ]

    def _explain(
        self, lead: Lead, near: list[Observation], akin: list[Observation], infer: bool
    ) -> bool:
        """`akin` are failures of the lead's kind that were known before it."""
        small = lead.seen
        usable = small.expected.ok and small.verdict is not Verdict.TIMEOUT
        room = len(small.data) <= LENGTH_BOUND or self._has_room_for_long_leads
        if not (self.known.reference and usable and room) or len(self.theory) >= MOST_FAULTS:
            return False
        hopeful = self._fruitless[lead.kind] < MOST_FRUITLESS and small not in self._tried
        # Where the port is right, some edit can always undo a wrong cause. That would be no bug.
        hopeful &= small.got != small.expected
        infer = infer and hopeful and self._inferences < MOST_INFERRED
        while found := self._explainer.explain(self.theory, small, near, infer):
            best, real = found[0], self.real_run
            if self._is_corner(best, akin):
                if len(self.corners) >= MOST_CORNERS:
                    break
                self.corners.add(best.choice)
            if not (real and real.rules_out(self.op, best.choice)):
                self._inferences += best.choice.inferred
                self.theory, self.origins[best.choice] = best.theory, lead
                self.twins[best.choice] = [twin.choice for twin in found[1:]]
                return True
            self.refuted.add(best.choice)
            infer = infer and not best.choice.inferred
        self._fruitless[lead.kind] += infer
        return False

    def _is_corner(self, proposal: Proposal, akin: list[Observation]) -> bool:
        fault = proposal.choice.fault
        if not (fault.over or fault is pattern_edit):
            return False
        # A long input meets many bugs, so it counts as explained if it has fewer symptoms now.
        mended = sum(
            len(self.known.symptoms(proposal.theory, seen)) < len(self.symptoms(seen))
            or self.known.fitting(proposal.theory)(seen)
            for seen in akin
        )
        return LEAST_SHARE * mended < len(akin)

    def _objections(self, choice: Choice) -> int:
        tests = self._explainer.tests_of_limits
        settled, suspected = choice in self.settled, choice in self.suspects
        count = objections(self.known, self.theory, choice, tests, settled, suspected)
        fuller = (*self.theory, *self._near_misses)
        if count and self._near_misses and self.known.applies(fuller):
            return min(count, objections(self.known, fuller, choice, tests, settled, suspected))
        return count

    def _prune(self) -> None:
        """Drop each fault that nothing needs."""
        for choice in self.theory:
            rest = without(self.theory, choice)
            if next(self.known.borne_out(self.theory, rest), None) is None:
                if self._objections(choice):
                    self.refuted.add(choice)
                self.theory = rest

    def _drop_refuted(self) -> bool:
        counts = {choice: self._objections(choice) for choice in self.theory}
        if not any(counts.values()):
            return False
        worst = max(counts, key=counts.__getitem__)
        self.refuted.add(worst)
        before, self.theory = self.theory, without(self.theory, worst)
        if len([*self.known.borne_out(before, self.theory)]) >= NEAR_MISS * counts[worst]:
            self._near_misses += (worst,)
        self._reopen(before)
        return True
