"""Diagnosis by reproduction: find the faults that make the reference answer as the port does.

The theory grows one fault at a time. Each step shrinks a failure that the theory so far does not
reproduce, so a frequent bug cannot hide a rare one.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from tokconform.cases.builtin import builtin_units
from tokconform.cases.lengths import around
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.probes import RealRun
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.symptoms import Symptom, symptoms
from tokconform.diagnose.theory import Observation, Theory, imitation_of, same, without
from tokconform.faults import Choice, Clue, candidates
from tokconform.model import Answer, Level, Status, Verdict
from tokconform.operations import Op, Route

# A lead is a failure that is shrunk and then matched against the faults. These bound the work.
MOST_STEPS = 40  # leads in all
MOST_LEADS = 12  # that end unexplained
MOST_LONG_LEADS = 3  # that end unexplained and long
MOST_PAIRED = 3  # unexplained leads, after which pairs of faults are no longer tried
LEADS_PER_SYMPTOM = 2
MOST_FAULTS = 14  # in a theory
MOST_VALUES = 8  # of a fault that takes several
TRIAL_SAMPLE = 250  # failures on which rival faults are first compared
BISECTION_STEPS = 20  # that find a limit in a long input
SHORT = 48  # bytes: an input within this does not fail for its length
LENGTH_BOUND = 100  # bytes: a shortest input beyond this is a matter of length
# Their quick cases are the passing cases that every theory must keep passing.
CONTROL_CORPORA = (
    "adversarial", "added-tokens", "decoding", "short", "sweep", "normalization", "merges",
    "vocabulary", "mosaics",
)  # fmt: skip


class Lead(NamedTuple):
    """A shrunk failure that no fault reproduces."""

    op: Op
    symptom: Symptom
    seen: Observation
    shortest: bool  # false if the effort ran out before shrinking was done
    start: bytes = b""  # the input that it was shrunk from


class TheorySearch:
    """Diagnoses one operation: a port may well have a bug in one and not in its siblings."""

    def __init__(
        self,
        experiments: Experiments,
        op: Op,
        settled: Sequence[Choice],
        suspects: Iterable[Choice],
        real_run: RealRun | None = None,
    ) -> None:
        self.experiments, self.op, self.real_run = experiments, op, real_run
        self.reference = experiments.vocabulary.reference
        self.settled = settled  # by a baseline or the real run: only a contradiction drops these
        self.suspects = (*settled, *suspects)  # named already, so preferred among equals
        self.theory: Theory = ()
        self.twins: dict[Choice, list[Choice]] = {}  # faults that no observation tells apart
        self.refuted: set[Choice] = set()
        self.seen: dict[bytes, Observation] = {}
        self.leads: list[Lead] = []
        self._steps = 0
        self._answers: dict[frozenset[Choice], dict[bytes, Answer]] = {}
        self._symptoms: dict[tuple[Theory, bytes], list[Symptom]] = {}
        self._around: dict[int, list[bytes]] = {}  # inputs that test a limit, by its size
        self._has_controls = False

    def study(self, observations: Iterable[Observation], may_add: bool = True) -> bool:
        """Take in more evidence. True if the theory changed."""
        before = self.theory, {choice: list(twins) for choice, twins in self.twins.items()}
        self._note(observations)
        if self.reference and not self._has_controls and self._misfits(()):
            self._has_controls = True
            self._ask_controls()
            for suspect in dict.fromkeys(self.suspects):
                if imitation_of(self.reference, (*self.theory, suspect)):
                    self.theory += (suspect,)
        while True:
            self._prune()
            while may_add and (lead := self._next_lead()):
                self._follow(*lead)
            if not self._drop_refuted():
                break
        for choice, twins in self.twins.items():
            rest = without(self.theory, choice)
            twins[:] = [t for t in twins if self._agree(self.theory, (*rest, t))]
        self.twins = {c: twins for c, twins in self.twins.items() if twins and c in self.theory}
        return before != (self.theory, self.twins)

    def _note(self, observations: Iterable[Observation]) -> None:
        for seen in observations:
            if (
                seen.verdict.fails or seen.verdict is Verdict.PASS
            ) and seen.got.status is not Status.DISORDER:
                self.seen.setdefault(seen.data, seen)

    def _ask_controls(self) -> None:
        """The quick cases, so that a theory meets passing cases whatever corpus was run."""
        session = self.experiments.session
        for part in builtin_units(session.context, session.vocabulary.corpora or CONTROL_CORPORA):
            routed = self.op in part.route.ops(session.target.ops, raw=False)
            wanted = routed or (self.op.takes_text and part.corpus == "adversarial")
            if part.level is Level.QUICK and wanted and part.route is not Route.RAW:
                cases, expected = session.expected.get(part, self.op)
                new = [n for n, case in enumerate(cases) if case.data not in self.seen]
                for start in range(0, len(new), 500):
                    self.experiments.renew()
                    places = new[start : start + 500]
                    inputs, rights = [cases[n].data for n in places], [expected[n] for n in places]
                    self._note(self.experiments.observe_all(self.op, inputs, rights))

    def predict(self, theory: Theory, seen: Observation) -> Answer:
        if not theory:
            return seen.expected
        answers = self._answers.setdefault(frozenset(theory), {})
        if seen.data not in answers:
            answers[seen.data] = self.experiments.predict(theory, self.op, seen)
        return answers[seen.data]

    def fits(self, theory: Theory, seen: Observation) -> bool:
        if not seen.expected.ok or not theory:
            return seen.got == seen.expected
        if same(self.predict(theory, seen), seen.got):
            return True
        # Where the reference itself is off, a passing case says nothing against a fault.
        plain = imitation_of(self.reference, ())
        passed = seen.got == seen.expected
        return passed and plain is not None and plain.answer(self.op, seen.data) != seen.expected

    def _misfits(self, theory: Theory) -> list[Observation]:
        return [seen for seen in self.seen.values() if not self.fits(theory, seen)]

    def _agree(self, one: Theory, other: Theory) -> bool:
        return all(self.predict(one, s) == self.predict(other, s) for s in self.seen.values())

    def symptoms(self, seen: Observation) -> list[Symptom]:
        """Of what is left wrong once the theory has had its say."""
        key = self.theory, seen.data
        if key not in self._symptoms:
            right = self.predict(self.theory, seen)
            self._symptoms[key] = symptoms(
                self.experiments.vocabulary, self.op, seen.data, right, seen.got
            )
        return self._symptoms[key]

    def _next_lead(self) -> tuple[Observation, Symptom] | None:
        """The shortest failure with the symptom that has been followed least."""
        if len(self.leads) >= MOST_LEADS or self._steps >= MOST_STEPS:
            return None
        followed = Counter(lead.symptom for lead in self.leads)
        misfits = sorted(self._misfits(self.theory), key=lambda seen: (len(seen.data), seen.data))
        examined = {data for lead in self.leads for data in (lead.seen.data, lead.start)}
        best = None
        for seen in misfits:
            for symptom in self.symptoms(seen) if seen.data not in examined else ():
                times = followed[symptom]
                if not times:
                    return seen, symptom
                if times < LEADS_PER_SYMPTOM and len(seen.data) > SHORT:
                    best = best or (seen, symptom)  # a long input may fail for its length alone
        return best

    def shrunk(
        self, start: Observation, symptom: Symptom
    ) -> tuple[Observation, dict[bytes, Observation]]:
        """The shortest input that keeps the symptom, and all that was tried on the way."""
        found = {start.data: start}

        def still_fails(data: bytes) -> bool:
            found[data] = seen = self.experiments.observe(self.op, data)
            same_way = seen.verdict.fails or seen.verdict is start.verdict
            return same_way and not self.fits(self.theory, seen) and symptom in self.symptoms(seen)

        self.experiments.renew()
        if sum(len(lead.seen.data) > LENGTH_BOUND for lead in self.leads) < MOST_LONG_LEADS:
            self.experiments.effort += BISECTION_STEPS * len(start.data)
        return found[shrink(self.op, start.data, still_fails)], found

    def _follow(self, start: Observation, symptom: Symptom) -> None:
        self._steps += 1
        small, found = self.shrunk(start, symptom)
        shortest = not self.experiments.spent or len(small.data) > 2000
        # What the shrinker met on its way lies closest to the bug, so it tells theories apart.
        near = sorted(found.values(), key=lambda seen: abs(len(seen.data) - len(small.data)))
        self._note([small, *near[: 40 if len(small.data) < 2000 else 5]])
        known = any(lead.seen.data == small.data for lead in self.leads)
        before = self.theory
        if not known and self._explain(small):
            self._prune()
            self._reopen(before)
        else:
            self.leads.append(Lead(self.op, symptom, small, shortest, start.data))

    def _reopen(self, before: Theory) -> None:
        """Forget the leads on which the change of theory bears."""
        self.leads = [
            lead
            for lead in self.leads
            if self.predict(before, lead.seen) == self.predict(self.theory, lead.seen)
        ]

    def _explain(self, small: Observation) -> bool:
        usable = small.expected.ok and small.verdict is not Verdict.TIMEOUT
        if not (self.reference and usable) or len(self.theory) >= MOST_FAULTS:
            return False
        current = self.predict(self.theory, small)
        clue = Clue(self.reference, self.op, small.data, current, small.got)
        long = len(small.data) > LENGTH_BOUND
        if (
            long
            and sum(len(lead.seen.data) > LENGTH_BOUND for lead in self.leads) >= MOST_LONG_LEADS
        ):
            return False
        effective = [
            choice
            for choice in dict.fromkeys([*self.suspects, *map(self._extended, candidates(clue))])
            if choice not in self.refuted
            and choice not in self.theory
            and (choice.fault.sized or not long)
            and imitation_of(self.reference, grown := self._grown([choice]))
            and self.predict(grown, small) != current
        ]
        for count in (1, 2) if len(small.data) <= SHORT and len(self.leads) < MOST_PAIRED else (1,):
            reproducing = [
                added
                for added in combinations(effective[: 400 if count == 1 else 24], count)
                if len({choice.name for choice in added}) == count
                and imitation_of(self.reference, grown := self._grown(added))
                and same(self.predict(grown, small), small.got)
                and not any(self.real_run and self.real_run.rules_out(self.op, c) for c in added)
            ]
            # Any one long case is fitted by some limit or other, so more are asked for.
            sizes = {int(c.value) for added in reproducing for c in added if c.fault.sized}
            for size in sorted(sizes)[-2:]:
                self.experiments.renew()
                inputs = self._around[size] = around(
                    self.experiments.session.context, size, self.op.takes_text
                )
                self._note(
                    self.experiments.observe_all(self.op, [d for d in inputs if d not in self.seen])
                )
            if best := self._best(reproducing):
                if count == 1:
                    self.twins[best[0][0]] = [added[0] for added in best[1:]]
                self.theory = self._grown(best[0])
                return True
        return False

    def _extended(self, choice: Choice) -> Choice:
        """For a fault that takes several values: this one, with those in the theory."""
        held = [c.value.split("+") for c in self.theory if c.name == choice.name]
        if not (choice.fault.several and held and len(held[0]) < MOST_VALUES):
            return choice
        return Choice(choice.fault, "+".join(sorted({*held[0], choice.value})))

    def _grown(self, added: Sequence[Choice]) -> Theory:
        """One value of a fault takes the place of another."""
        names = {choice.name for choice in added}
        return (*(choice for choice in self.theory if choice.name not in names), *added)

    def _best(self, additions: list[tuple[Choice, ...]]) -> list[tuple[Choice, ...]]:
        """Those that leave the fewest misfits, if that is fewer than now and they are twins."""
        if not additions:
            return []
        wrong = self._misfits(self.theory)
        sample = wrong[:: len(wrong) // TRIAL_SAMPLE + 1]
        gains = {a: sum(self.fits(self._grown(a), seen) for seen in sample) for a in additions}
        right = [seen for seen in self.seen.values() if self.fits(self.theory, seen)]
        scores: dict[tuple[Choice, ...], int] = {}
        for added in sorted(additions, key=lambda added: -gains[added]):
            if scores and gains[added] < gains[max(scores, key=scores.__getitem__)] * 0.9:
                break
            theory = self._grown(added)
            # A few losses are let through for now: a second fault may cancel this one there.
            allowed = gains[added] * (len(wrong) // TRIAL_SAMPLE + 1) // 8
            losses = 0
            for seen in right:
                losses += not self.fits(theory, seen)
                if losses > allowed:
                    break
            else:
                scores[added] = sum(self.fits(theory, seen) for seen in wrong) - 4 * losses
        top = [added for added, score in scores.items() if score == max(scores.values()) > 0]
        return [a for a in top if self._agree(self._grown(top[0]), self._grown(a))]

    def _prune(self) -> None:
        """Drop each fault that nothing needs."""
        for choice in self.theory:
            rest = without(self.theory, choice)
            fitting = (seen for seen in self.seen.values() if seen.got != seen.expected)
            needed = (s for s in fitting if self.fits(self.theory, s) and not self.fits(rest, s))
            if next(needed, None) is None:
                if self._objections(choice):
                    self.refuted.add(choice)
                self.theory = rest

    def _objections(self, choice: Choice) -> int:
        """A wrong name is worse than none: count the evidence against keeping this one."""
        rest = without(self.theory, choice)
        misfits = self._misfits(self.theory)
        bearing = [s for s in misfits if self.predict(rest, s) != self.predict(self.theory, s)]
        if contradicting := sum(s.got == s.expected or self.fits(rest, s) for s in bearing):
            return contradicting
        if choice in self.settled:
            return 0
        borne_out = [
            seen
            for seen in self.seen.values()
            if seen.got != seen.expected
            and self.fits(self.theory, seen)
            and not self.fits(rest, seen)
        ]
        # A port that fails on most requests bears out any fault that fails.
        errors = sum(not seen.got.ok for seen in misfits)
        if 4 * errors > len(self.seen) and not any(seen.got.ok for seen in borne_out):
            return errors
        if choice.fault.sized:  # it must account for the whole of what happens at that length
            lower = (*rest, Choice(choice.fault, str(max(int(choice.value) - 8, 4))))
            if choice not in self.suspects and self._agree(self.theory, lower):
                return 1  # nothing shows that this is the limit, and not some lower one
            tests = set(self._around.get(int(choice.value), ()))
            against = len({*bearing, *(seen for seen in misfits if seen.data in tests)})
            return against if len(borne_out) < 5 * against else 0
        # The port is wrong in some third way. That may be another bug, unless it is the rule.
        limit = max(SHORT, 4 * min((len(seen.data) for seen in borne_out), default=0))
        against, borne = (sum(len(s.data) <= limit for s in side) for side in (bearing, borne_out))
        return against if borne < 2 * against else 0

    def _drop_refuted(self) -> bool:
        objections = {choice: self._objections(choice) for choice in self.theory}
        if not any(objections.values()):
            return False
        worst = max(objections, key=objections.__getitem__)
        self.refuted.add(worst)
        before, self.theory = self.theory, without(self.theory, worst)
        self._reopen(before)
        return True
