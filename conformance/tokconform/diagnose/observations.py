"""All that is known of how a port answers one operation, and how theories fare against it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random

from tokconform.cases.builtin import builtin_units
from tokconform.core.model import Answer, Level, Status
from tokconform.core.operations import Op, Route
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.symptoms import Symptom, symptoms
from tokconform.diagnose.theory import Observation, Theory, imitation_of, observation, same
from tokconform.faults import Choice
from tokconform.run.result import UnitRecord
from tokconform.targets.base import Functions

# Their quick cases are the passing cases that every theory must keep passing.
CONTROL_CORPORA = (
    "adversarial", "added-tokens", "decoding", "short", "sweep", "normalization", "merges",
    "vocabulary", "mosaics", "words",
)  # fmt: skip
CONTROLS_AT_ONCE = 500  # that are asked on one allowance of effort

Predictor = Callable[[Observation], Answer]


class Observations:
    def __init__(self, experiments: Experiments, op: Op) -> None:
        self.experiments, self.op = experiments, op
        self.reference = experiments.vocabulary.reference
        self._seen: dict[bytes, Observation] = {}
        self._answers: dict[frozenset[Choice], dict[bytes, Answer]] = {}
        self._applying: dict[frozenset[Choice], bool] = {}
        self._symptoms: dict[tuple[Answer, bytes], list[Symptom]] = {}

    def __iter__(self) -> Iterator[Observation]:
        return iter(self._seen.values())

    def __len__(self) -> int:
        return len(self._seen)

    def note(self, observations: Iterable[Observation]) -> None:
        for seen in observations:
            if seen.verdict.judges and seen.got.status is not Status.DISORDER:
                self._seen.setdefault(seen.data, seen)

    def ask(self, inputs: Iterable[bytes]) -> list[Observation]:
        """The port's answers to those of the inputs that can be judged. None is asked twice."""
        wanted = [*dict.fromkeys(inputs)]
        if new := [data for data in wanted if data not in self._seen]:
            self.note(self.experiments.observe_all(self.op, new))
        return [self._seen[data] for data in wanted if data in self._seen]

    def add_controls(self, records: Iterable[UnitRecord]) -> None:
        """The quick cases, so that a theory meets passing cases whatever corpus was run."""
        session, op = self.experiments.session, self.op
        wanted = [
            part
            for part in builtin_units(
                session.context, session.vocabulary.corpora or CONTROL_CORPORA
            )
            if part.level is Level.QUICK
            and part.route is not Route.RAW
            and (
                op in part.route.ops(session.target.ops, raw=False)
                or (op.takes_text and part.corpus == "adversarial")
            )
        ]
        run = {r.unit: r for r in records if op in r.not_passed and r.unit in wanted}
        for part in wanted:
            cases, expected = session.expected.get(part, op)
            if record := run.get(part):
                passed = (n for n in range(len(cases)) if n not in record.not_passed[op])
                self.note(Observation(cases[n].data, expected[n], expected[n]) for n in passed)
                failures = (f for f in record.failures if f.op is op and not f.reference_is_wrong)
                self.note(map(observation, failures))
                continue
            new = [n for n, case in enumerate(cases) if case.data not in self._seen]
            for start in range(0, len(new), CONTROLS_AT_ONCE):
                self.experiments.renew()
                places = new[start : start + CONTROLS_AT_ONCE]
                inputs, rights = [cases[n].data for n in places], [expected[n] for n in places]
                self.note(self.experiments.observe_all(op, inputs, rights))

    def answering(self, theory: Theory) -> Callable[[bytes], Answer]:
        """How the reference answers any input with these faults, which must apply to it."""
        answers = self._answers.setdefault(frozenset(theory), {})
        target: Functions | None = None  # built only if an answer is not known yet

        def answer(data: bytes) -> Answer:
            nonlocal target
            if data not in answers:
                self.experiments.work.spend(len(data))
                target = target or imitation_of(self.reference, theory)
                assert target
                answers[data] = target.answer(self.op, data)
            return answers[data]

        return answer

    def applies(self, theory: Theory) -> bool:
        if (key := frozenset(theory)) not in self._applying:
            self._applying[key] = imitation_of(self.reference, theory) is not None
        return self._applying[key]

    def predicting(self, theory: Theory) -> Predictor:
        if not (theory and self.applies(theory)):
            return lambda seen: seen.expected
        answer = self.answering(theory)
        return lambda seen: answer(seen.data) if seen.expected.ok else seen.expected

    def fitting(self, theory: Theory) -> Callable[[Observation], bool]:
        """A test of whether the port answered as the theory says."""
        if not (theory and self.applies(theory)):
            return lambda seen: seen.got == seen.expected
        predicted, plain = self.answering(theory), self.answering(())

        def fits(seen: Observation) -> bool:
            if not seen.expected.ok:
                return seen.got == seen.expected
            if same(predicted(seen.data), seen.got):
                return True
            # Where the reference itself is off, a passing case says nothing against a fault.
            return seen.got == seen.expected != plain(seen.data)

        return fits

    def misfits(self, theory: Theory) -> list[Observation]:
        fits = self.fitting(theory)
        return [seen for seen in self if not fits(seen)]

    def borne_out(self, theory: Theory, rest: Theory) -> Iterator[Observation]:
        """The failures that `theory` reproduces and `rest` does not."""
        fits, fits_without = self.fitting(theory), self.fitting(rest)
        return (s for s in self if s.got != s.expected and fits(s) and not fits_without(s))

    def agree(self, one: Theory, other: Theory, on: Sequence[Observation] | None = None) -> bool:
        first, second = self.predicting(one), self.predicting(other)
        return all(first(seen) == second(seen) for seen in (self if on is None else on))

    def symptoms(self, theory: Theory, seen: Observation) -> list[Symptom]:
        """Of what is left wrong once the theory has had its say."""
        right = self.predicting(theory)(seen)
        if (right, seen.data) not in self._symptoms:
            found = symptoms(self.experiments.vocabulary, self.op, seen.data, right, seen.got)
            self._symptoms[right, seen.data] = found
        return self._symptoms[right, seen.data]


def spread(observations: Iterable[Observation], count: int, size: int) -> list[Observation]:
    """At most `count` of them, from the shortest to the longest, and at most `size` bytes."""
    ordered = sorted(observations, key=lambda seen: len(seen.data))
    sample = []
    for seen in ordered[:: len(ordered) // count + 1]:
        if (size := size - len(seen.data)) < 0:
            break
        sample.append(seen)
    return sample


def mixed(observations: Sequence[Observation]) -> list[Observation]:
    """In an order in which any first few are a fair sample, and the same on every run."""
    return Random(0).sample(observations, len(observations))
