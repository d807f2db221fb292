"""Find the operations that have a mistake, where it is not all of them."""

from collections.abc import Iterator, Mapping, Sequence

from tokconform.core.model import Answer
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose.evidence import Evidence, sample
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory, imitation_of, without
from tokconform.diagnose.variations import for_operation
from tokconform.diagnose.views.basis import Basis
from tokconform.diagnose.views.outcome import Outcome, outcome
from tokconform.faults import Choice

WITNESSES, WITNESS_BYTES = 30, 50_000  # failures that are tried in each other operation


def scope_of(
    evidence: Mapping[Op, Evidence],
    theories: Mapping[Op, Theory],
    edit: Choice,
    having: Sequence[Op],
    held: Sequence[Observation],
) -> tuple[Op, ...]:
    """The operations that have the mistake, if another is seen not to. Otherwise it is empty.

    It was confirmed in those of `having`, and `held` are failures that bear it out in the first.
    """
    basis = evidence[having[0]].basis
    witnesses = [held[0], *sample(held[1:], WITNESSES, WITNESS_BYTES)]
    shown, lacking = set(having), False
    for op in evidence:
        if op in having or (op.route is Route.CHAT) != (having[0].route is Route.CHAT):
            continue
        basis.port.begin_step()
        asked = basis.port.observe_all(
            op, (d for seen in witnesses for d in for_operation(op, seen))
        )
        judged = [seen for seen in asked if seen.verdict.judges and seen.expected.ok]
        outcomes = [*_outcomes(basis, theories[having[0]], edit, judged)]
        if _has_another_cause(evidence[op], theories[op], edit, judged):
            lacking = True
        elif any(found.holds for found in outcomes):
            shown.add(op)
        else:
            lacking |= Outcome.CONTRADICTED in outcomes
    return tuple(op for op in Op if op in shown) if lacking else ()


def _has_another_cause(
    evidence: Evidence, theory: Theory, edit: Choice, asked: Sequence[Observation]
) -> bool:
    """Whether the operation's own causes give the port's answer where the edit gives another."""
    if not theory or evidence.op in DERIVED_OPS or not evidence.applies((edit,)):
        return False
    explains, alone = evidence.explaining(theory), evidence.predicting((edit,))
    failures = (seen for seen in asked if seen.verdict.fails and explains(seen))
    return any(alone(seen) not in (seen.expected, seen.got) for seen in failures)


def _outcomes(
    basis: Basis, theory: Theory, edit: Choice, asked: Sequence[Observation]
) -> Iterator[Outcome]:
    """How the edit fares alone, or else among the other edits of the operation that has it."""
    for seen in asked:
        found = _in_tokens(basis, seen, (), (edit,))
        yield found if found.holds else _in_tokens(basis, seen, without(theory, edit), theory)


def _in_tokens(basis: Basis, seen: Observation, before: Theory, after: Theory) -> Outcome:
    """Judge predictions without their spans or type IDs, which have bugs of their own."""
    op, reference = seen.op, basis.vocabulary.reference
    old, new = (
        basis.imitate(op, theory) if op.route is Route.CHAT else imitation_of(reference, theory)
        for theory in (before, after)
    )
    if not (old and new):
        return Outcome.NO_EFFECT
    answers = (
        old.answer(op, seen.data) if before else seen.expected,
        new.answer(op, seen.data),
        seen.got,
    )
    if (step := len(op.gives.columns)) < 2:
        return outcome(basis.spelling, op, *answers)
    ids = (Answer.of_ids(answer.ids[::step]) if answer.ok else answer for answer in answers)
    return outcome(basis.spelling, Op.ENCODE, *ids)
