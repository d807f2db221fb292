"""Find the faults of one derived operation, by the same rule as any other's: they must reproduce.

A failure is shrunk, and each fault is tried on it. One that reproduces it joins the theory if it
spoils no answer that the theory had right. Of several, the one that explains most is taken.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, islice

from tokconform.cases.builtin import builtin_units
from tokconform.core.model import Answer, Level, Stage, Status
from tokconform.core.operations import SPANS, Op
from tokconform.diagnose.derived.inheritance import Inheritance, same_ids
from tokconform.diagnose.derived.symptoms import SPAN, TYPES, Symptom, symptom_of
from tokconform.diagnose.observations import mixed, spread
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.theory import Observation, Theory, imitation_of, same, varied, without
from tokconform.faults import BY_OPERATION, CATALOGUE, Choice, Clue
from tokconform.faults.edits import override
from tokconform.faults.scope import Scope
from tokref import Tokenizer

MOST_LEADS = 12  # failures that are shrunk
LEADS_PER_SYMPTOM = 3  # that end unexplained
CONTROLS_PER_UNIT = 100  # of a `standard` unit; all `quick` cases are controls
LONGEST_CONTROL = 5000  # bytes
RANKED_ON, RANKED_BYTES = 80, 8000  # failures on which rival faults are compared
PLAIN_PAIR = ("a", "b", 0)  # two texts and no limit, from whose answer a template can be read
MOST_PAIRED = 30  # faults that change the answer, of which every two are tried together
# Of the answers that a fault changes, the share that the theory must get right. Less than all,
# since another bug may bear on the same inputs.
LEAST_SHARE = 0.6
# Known mistakes in these stages may be made by a derived operation alone, on a path of its own.
OWN_PATH_STAGES = {False: (Stage.ADDED_TOKENS, Stage.NORMALIZE), True: (Stage.DECODE,)}


def _remembering(t: Tokenizer) -> Tokenizer:
    """Its variants share the right IDs of each text, which most faults only rewrite."""
    ids = cache(t.encode_special)
    return override(t, encode_special=lambda _, text: ids(text))


class DerivedSearch:
    def __init__(self, inheritance: Inheritance, op: Op, suspects: Sequence[Choice]) -> None:
        self.inheritance, self.experiments, self.op = inheritance, inheritance.experiments, op
        self.suspects = [c for c in suspects if c.fault in BY_OPERATION[op] or op in c.scope.ops]
        self.theory: Theory = ()
        self.twins: dict[Choice, list[Choice]] = {}  # faults that nothing seen tells apart
        self.leads: list[Observation] = []  # shrunk failures that no fault reproduces
        self.seen: dict[bytes, Observation] = {}
        self._answer = cache(self._compute)
        self._inherited = cache(partial(inheritance.inherited, op))
        self._remembering = inheritance.tokenizer and _remembering(inheritance.tokenizer)

    # Predictions.

    def predict(self, theory: Theory, seen: Observation) -> Answer:
        """The answer that follows from the port's own IDs and text, given these faults."""
        if theory or self._inherited(seen):
            return self._answer(frozenset(theory), seen.data) or seen.expected
        return seen.expected

    def _compute(self, theory: frozenset[Choice], data: bytes) -> Answer | None:
        changes_ids = any(choice.name in CATALOGUE for choice in theory)
        basis = self.inheritance.tokenizer if changes_ids else self._remembering
        imitation = imitation_of(basis, theory)
        return imitation.answer(self.op, data) if imitation else None

    def fits(self, theory: Theory, seen: Observation) -> bool:
        predicted = self.predict(theory, seen)
        if predicted == seen.got or not (predicted.ok and seen.got.ok):
            return same(predicted, seen.got)
        # Wrong tokens have no right spans, so there only the IDs are compared.
        inherited = self.op.gives is SPANS and self._inherited(seen)
        allowed_for = inherited and inherited.allowed_for
        return bool(allowed_for) and same_ids(seen._replace(expected=predicted))

    def causes_of(self, seen: Observation) -> Theory | None:
        """The faults that it takes to reproduce a failure. None if the theory does not."""
        theory = self.theory
        if not self.fits(theory, seen):
            return () if self.fits((), seen) else None
        for choice in reversed(theory):
            if self.fits(rest := without(theory, choice), seen):
                theory = rest
        return theory

    def symptom(self, seen: Observation) -> Symptom:
        right = self.predict(self.theory, seen)
        return symptom_of(self.op, seen._replace(expected=right if right.ok else seen.expected))

    def telling(self, seen: Observation) -> bool:
        """Whether an answer is evidence about this operation itself."""
        if not (seen.verdict.judges and seen.expected.ok) or seen.got.status is Status.DISORDER:
            return False
        inherited = self._inherited(seen)
        return not inherited or (inherited.allowed_for and seen.verdict.fails)

    # Asking.

    def note(self, observations: Sequence[Observation]) -> None:
        self.inheritance.look_into(self.op, observations)
        self.seen.update({seen.data: seen for seen in observations if self.telling(seen)})

    def observe(self, data: bytes) -> Observation | None:
        if data not in self.seen:
            self.note([self.experiments.observe(self.op, data)])
        return self.seen.get(data)

    def _add_controls(self) -> None:
        """The built-in cases, so that a theory meets the same evidence whatever was run."""
        session = self.experiments.session
        context = replace(session.context, level=Level.STANDARD)
        for unit in (unit for unit in builtin_units(context) if unit.route is self.op.route):
            most = None if unit.level is Level.QUICK else CONTROLS_PER_UNIT
            inputs = (case.data for case in islice(unit.cases(context), most))
            new = [data for data in inputs if data not in self.seen and len(data) < LONGEST_CONTROL]
            self.experiments.renew()
            self.note(self.experiments.observe_all(self.op, new))

    # The search.

    def study(self, failures: Sequence[Observation]) -> None:
        """`failures` do not follow from the port's own IDs and text."""
        self.note(failures)
        if self.inheritance.tokenizer:
            self._add_controls()
        starts: set[bytes] = set()
        for _ in range(MOST_LEADS):
            if not (start := self._next_start(starts)):
                break
            lead = self.shrunk(start)
            starts |= {start.data, lead.data}
            if not self._explain(lead):
                self.leads.append(lead)
            self.leads = [lead for lead in self.leads if not self.fits(self.theory, lead)]
        self._drop_doubtful()

    def _misfits(self) -> list[Observation]:
        found = (seen for seen in self.seen.values() if not self.fits(self.theory, seen))
        return sorted(found, key=self.size)

    def size(self, seen: Observation) -> tuple[int, int, bytes]:
        return self.op.takes.size(seen.data), self.op.takes.limit(seen.data), seen.data

    def _next_start(self, tried: set[bytes]) -> Observation | None:
        """The shortest failure of a new kind, or else one that is unlike the leads of its kind."""
        followed = Counter(map(self.symptom, self.leads))
        fresh = [s for s in self._misfits() if s.verdict.fails and s.data not in tried]
        for times in range(LEADS_PER_SYMPTOM):
            if alike := [seen for seen in fresh if followed[self.symptom(seen)] == times]:
                return alike[len(alike) * times // LEADS_PER_SYMPTOM]
        return None

    def shrunk(self, start: Observation) -> Observation:
        """The shortest input that the theory fails to reproduce in the same way."""
        symptom = self.symptom(start)

        def still_fails(data: bytes) -> bool:
            seen = self.observe(data)
            if not (seen and seen.verdict.fails) or self.fits(self.theory, seen):
                return False
            return self.symptom(seen) == symptom

        self.experiments.renew()
        return self.seen.get(shrink(self.op, start.data, still_fails), start)

    def _explain(self, lead: Observation) -> bool:
        if not self.inheritance.tokenizer:
            return False
        own = [*dict.fromkeys([*self.suspects, *self._candidates(lead)])]
        return (
            self._adopt(lead, self._singles(own))
            or self._adopt(lead, self._singles(self._on_own_path(lead)))
            or self._adopt(lead, self._pairs(lead, own))
        )

    def _candidates(self, lead: Observation) -> Iterator[Choice]:
        basis, reference = self.inheritance.tokenizer, self.experiments.vocabulary.reference
        assert basis and reference
        now = varied(basis, frozenset(self.theory)) or basis
        # An empty text, or a lone token, hides what a longer one shows of the same mistake.
        clues = [lead, *spread(self._misfits(), 4, RANKED_BYTES)]
        if self.op is Op.ENCODE_PAIR:
            clues += filter(None, [self.observe(self.op.takes.spell(*PLAIN_PAIR))])
        for fault in BY_OPERATION[self.op]:
            for seen in clues if fault.guess else [lead]:
                right = self.predict(self.theory, seen)
                clue = Clue(reference, now, self.op, seen.data, right, seen.got)
                values = fault.guess(clue) if fault.guess else fault.tries
                yield from (Choice(fault, str(value)) for value in values)

    def _on_own_path(self, lead: Observation) -> list[Choice]:
        if self.symptom(lead) in (SPAN, TYPES):  # with right IDs, nothing shows a path of its own
            return []
        stages, scope = OWN_PATH_STAGES[self.op.takes_ids], Scope((self.op,))
        plain = (f for f in CATALOGUE.values() if f.stage in stages and not f.guess)
        return [Choice(fault, value, scope) for fault in plain for value in fault.tries]

    def _singles(self, choices: Iterable[Choice]) -> Iterator[Theory]:
        """The theory with each fault, which may also take the place of one that it holds."""
        for new in (choice for choice in choices if choice not in self.theory):
            yield (*self.theory, new)
            for old in self.theory:
                if new.fault is old.fault and new.fault.several:
                    value = "+".join(sorted({*old.value.split("+"), *new.value.split("+")}))
                    yield (*without(self.theory, old), new._replace(value=value))
                yield (*without(self.theory, old), new)
                for twin in self.twins.get(old, ()):
                    yield (*without(self.theory, old), twin, new)

    def _pairs(self, lead: Observation, choices: Sequence[Choice]) -> Iterator[Theory]:
        now = self.predict(self.theory, lead)
        listed = (c for c in choices if not c.fault.guess and c not in self.theory)
        effective = [c for c in listed if self.predict((*self.theory, c), lead) != now]
        for one, other in combinations(effective[:MOST_PAIRED], 2):
            if one.fault is not other.fault:
                yield (*self.theory, one, other)

    def _adopt(self, lead: Observation, theories: Iterable[Theory]) -> bool:
        """Take the best of the theories that reproduce the lead and spoil nothing."""
        found = [theory for theory in dict.fromkeys(theories) if self.fits(theory, lead)]
        sample = spread(self._misfits(), RANKED_ON, RANKED_BYTES) if found else []
        held = mixed([seen for seen in self.seen.values() if self.fits(self.theory, seen)])

        best, twins, fewest = self.theory, list[Choice](), len(sample) + 1
        # Of equals the first wins: the shortest, the known before the guessed, then by catalogue.
        for theory in sorted(found, key=lambda t: (len(t), bool(t[-1].fault.guess))):
            new = theory[-1].fault  # a value that is worked out is no twin of a known mistake
            akin = not new.words or any(choice.fault is new for choice in best[-1:])
            may_tie = theory[:-1] == best[:-1] and akin and not new.guess
            missed = (seen for seen in sample if not self.fits(theory, seen))
            misses = len(list(islice(missed, fewest + may_tie)))
            if misses < fewest and all(self.fits(theory, seen) for seen in held):
                best, twins, fewest = theory, [], misses
            elif misses == fewest and may_tie:
                twins.append(theory[-1])
        if best is self.theory:
            return False
        self.theory, self.twins[best[-1]] = best, twins
        for choice in best:
            rest = without(self.theory, choice)
            if not any(self.fits(self.theory, seen) for seen in self._changed_by(choice)):
                self.theory = rest
        return True

    def _changed_by(self, choice: Choice) -> Iterator[Observation]:
        rest = without(self.theory, choice)
        for seen in self.seen.values():
            if self.predict(rest, seen) != self.predict(self.theory, seen):
                yield seen

    def _drop_doubtful(self) -> None:
        """A fault that mostly predicts other answers than the port's is only near the truth."""
        for choice in reversed(self.theory):
            changed = ((seen, self.fits(self.theory, seen)) for seen in self._changed_by(choice))
            fitting = [fits for seen, fits in changed if fits or seen.got.ok]
            if sum(fitting) < LEAST_SHARE * len(fitting):
                self.theory = without(self.theory, choice)
        for choice in self.theory:
            rest = without(self.theory, choice)
            self.twins[choice] = [
                twin
                for twin in self.twins.get(choice, ())
                if all(
                    self.predict((*rest, twin), seen) == self.predict(self.theory, seen)
                    for seen in self.seen.values()
                )
            ]

    def contradicts(self, choice: Choice) -> bool:
        """Whether this operation is free of a fault that another has."""
        self._add_controls()
        theory = (*self.theory, choice)
        held = (seen for seen in self.seen.values() if self.fits(self.theory, seen))
        return not all(self.fits(theory, seen) for seen in held)

    def shown(self, choice: Choice, failures: Sequence[Observation]) -> Observation:
        """The shortest input that shows a cause, with no other if that can be."""

        def alone(data: bytes) -> bool:
            seen = self.observe(data)
            return bool(seen and seen.verdict.fails and self.causes_of(seen) == wanted)

        known = [*failures, *self._changed_by(choice)]
        starts = [(causes, s) for s in known if choice in (causes := self.causes_of(s) or ())]
        wanted, start = min(starts, key=lambda item: (len(item[0]), self.size(item[1])))
        self.experiments.renew()
        return self.seen.get(shrink(self.op, start.data, alone), start)
