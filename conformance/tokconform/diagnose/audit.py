"""Hold a theory to a whole unit: which faults reproduce each failure, and what contradicts it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Answer
from tokconform.core.operations import Op
from tokconform.diagnose.symptoms import Symptom, symptoms
from tokconform.diagnose.theory import (
    Observation,
    Theory,
    fewest,
    imitation_of,
    observation,
    predict,
    same,
    without,
)
from tokconform.faults import Choice
from tokconform.run.session import Session, Unit
from tokconform.run.unit import Failure

MOST_TELLING = 12  # contradictions that are reported from one unit
TWIN_SAMPLE = 100  # failures of a unit on which twins are compared
LONGEST_REPLAYED = 20_000  # bytes: only a limit can fail a longer case and pass the shorter ones


class Claim(NamedTuple):
    theory: Theory
    twins: Mapping[Choice, list[Choice]]

    def rivals(self) -> list[Theory]:
        swaps = ((choice, twin) for choice, twins in self.twins.items() for twin in twins)
        return [(*without(self.theory, choice), twin) for choice, twin in swaps]


class Task(NamedTuple):
    unit: Unit | None  # None where its passing cases are not to be looked at again
    failures: Sequence[Failure]
    not_passed: Mapping[Op, set[int]]
    claims: dict[Op, Claim]


class Tag(NamedTuple):
    causes: Theory  # empty if unexplained
    symptoms: tuple[Symptom, ...]  # if unexplained


class Audit(NamedTuple):
    tags: list[Tag]  # one for each failure
    telling: list[tuple[Op, Observation]]  # what the theory should meet


def audit(session: Session, task: Task) -> Audit:
    alike: dict[Tag, Tag] = {}  # one object for equal tags, which pickle then sends once
    tags = [
        alike.setdefault(t, t) for t in (_tag(session, task.claims[f.op], f) for f in task.failures)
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
        apart = [r for r in rivals if not same(_predict(session, r, failure), failure.got)]
        for key in (*tag.symptoms, *tag.causes, *apart):
            shortest.setdefault((failure.op, key), failure)
    telling = [(f.op, observation(f)) for f in shortest.values()]
    for op, claim in task.claims.items():
        if claim.theory and task.unit and op in task.not_passed:
            found = zip(range(MOST_TELLING), _contradictions(session, task, op), strict=False)
            telling += [(op, seen) for _, seen in found]
    return Audit(tags, telling)


def _predict(session: Session, theory: Theory, failure: Failure) -> Answer:
    return predict(session.vocabulary.reference, theory, failure.op, observation(failure))


def _tag(session: Session, claim: Claim, failure: Failure) -> Tag:
    theory = claim.theory if failure.expected.ok and not failure.reference_is_wrong else ()
    reference, seen = session.vocabulary.reference, observation(failure)
    if causes := fewest(reference, theory, failure.op, seen):
        return Tag(causes, ())
    # Judge by what is left wrong once the known faults are allowed for.
    predicted = predict(reference, theory, failure.op, seen)
    right = predicted if predicted.ok else failure.expected
    return Tag((), tuple(symptoms(session.vocabulary, failure.op, seen.data, right, seen.got)))


def _contradictions(session: Session, task: Task, op: Op) -> Iterator[Observation]:
    """Cases that the port passed, and that the theory or a twin of it would fail."""
    assert task.unit
    claim = task.claims[op]
    if isinstance(task.unit, BuiltinUnit):
        cases, expected = session.expected.get(task.unit, op)
    else:
        cases = task.unit.cases()
        expected = session.source.expect(op, [case.data for case in cases])
    imitations = [
        imitation_of(session.vocabulary.reference, t) for t in (claim.theory, *claim.rivals())
    ]
    sized = any(choice.sized for choice in claim.theory)
    for place, (case, right) in enumerate(zip(cases, expected, strict=True)):
        if place in task.not_passed[op] or (len(case.data) > LONGEST_REPLAYED and not sized):
            continue
        for imitation in imitations:
            if imitation and imitation.answer(op, case.data) != right:
                yield Observation(case.data, right, right)
                break
