"""Hold a theory to a whole unit: which faults reproduce each failure, and what contradicts it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tokconform.cases.builtin import BuiltinPart
from tokconform.faults import Choice
from tokconform.judge.bench import Bench, Failure, Part
from tokconform.judge.lab import Observation, Theory, model, predict, same, without
from tokconform.judge.symptoms import Symptom, symptoms
from tokconform.judge.tally import observation
from tokconform.model import Answer
from tokconform.operations import Op

MOST_TELLING = 12
TWIN_SAMPLE = 100  # failures of a unit on which twins are compared
LONG = 20_000  # only a fault with a size can tell a longer passing case from its shorter kin


class Claim(NamedTuple):
    theory: Theory
    twins: Mapping[Choice, list[Choice]]

    def rivals(self) -> list[Theory]:
        swaps = ((choice, twin) for choice, twins in self.twins.items() for twin in twins)
        return [(*without(self.theory, choice), twin) for choice, twin in swaps]


class Task(NamedTuple):
    part: Part | None  # None where its passing cases are not to be looked at again
    failures: list[Failure]
    not_passed: dict[Op, set[int]]
    claims: dict[Op, Claim]


class Tag(NamedTuple):
    causes: Theory  # empty if unexplained
    symptoms: tuple[Symptom, ...]  # if unexplained


class Audit(NamedTuple):
    tags: list[Tag]  # one for each failure
    telling: list[tuple[Op, Observation]]  # what the theory should meet


def audit(bench: Bench, task: Task) -> Audit:
    alike: dict[Tag, Tag] = {}  # one object for equal tags, which pickle then sends once
    tags = [
        alike.setdefault(t, t) for t in (_tag(bench, task.claims[f.op], f) for f in task.failures)
    ]
    stride = len(tags) // TWIN_SAMPLE + 1
    shortest: dict[tuple[Op, object], Failure] = {}
    for failure, tag in sorted(
        zip(task.failures, tags, strict=True), key=lambda pair: len(pair[0].case.data)
    ):
        if failure.reference_is_wrong:  # no fault of the port is to be sought in it
            continue
        rivals = (
            task.claims[failure.op].rivals() if tag.causes and not failure.place % stride else []
        )
        apart = [r for r in rivals if not same(_predict(bench, r, failure), failure.got)]
        for key in (*tag.symptoms, *tag.causes, *apart):
            shortest.setdefault((failure.op, key), failure)
    telling = [(f.op, observation(f)) for f in shortest.values()]
    for op, claim in task.claims.items():
        if claim.theory and task.part and op in task.not_passed:
            found = zip(range(MOST_TELLING), _contradictions(bench, task, op), strict=False)
            telling += [(op, seen) for _, seen in found]
    return Audit(tags, telling)


def _predict(bench: Bench, theory: Theory, failure: Failure) -> Answer:
    return predict(bench.vocabulary.reference, theory, failure.op, observation(failure))


def _tag(bench: Bench, claim: Claim, failure: Failure) -> Tag:
    def reproduces(theory: Theory) -> bool:
        return bool(theory) and same(_predict(bench, theory, failure), failure.got)

    theory = claim.theory if failure.expected.ok and not failure.reference_is_wrong else ()
    predicted = _predict(bench, theory, failure)
    if not theory or not same(predicted, failure.got):
        # Judge by what is left wrong once the known faults are allowed for.
        right = predicted if predicted.ok else failure.expected
        return Tag(
            (), tuple(symptoms(bench.vocabulary, failure.op, failure.case.data, right, failure.got))
        )
    for choice in reversed(theory):
        if reproduces(without(theory, choice)):
            theory = without(theory, choice)
    return Tag(theory, ())


def _contradictions(bench: Bench, task: Task, op: Op) -> Iterator[Observation]:
    """Cases that the port passed, and that the theory or a twin of it would fail."""
    assert task.part
    claim = task.claims[op]
    if isinstance(task.part, BuiltinPart):
        cases, expected = bench.sheets.get(task.part, op)
    else:
        cases = task.part.cases()
        expected = bench.truth.expect(op, [case.data for case in cases])
    imitations = [model(bench.vocabulary.reference, t) for t in (claim.theory, *claim.rivals())]
    sized = any(choice.fault.sized for choice in claim.theory)
    for place, (case, right) in enumerate(zip(cases, expected, strict=True)):
        if place in task.not_passed[op] or (len(case.data) > LONG and not sized):
            continue
        for imitation in imitations:
            if imitation and imitation.answer(op, case.data) != right:
                yield Observation(case.data, right, right)
                break
