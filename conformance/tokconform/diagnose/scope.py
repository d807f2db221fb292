"""Find the operations that have a mistake, where it is not all of them."""

from collections.abc import Mapping, Sequence

from tokconform.core.model import Answer
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose.evidence import Evidence, sample
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory, imitation_of
from tokconform.diagnose.variations import for_operation
from tokconform.diagnose.views.outcome import Outcome, outcome
from tokconform.diagnose.views.tokens import Spelling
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
        is_chat = op.route is Route.CHAT
        if op in having or is_chat != (having[0].route is Route.CHAT):
            continue
        reference = basis.vocabulary.reference
        imitation = basis.imitate(op, (edit,)) if is_chat else imitation_of(reference, [edit])
        basis.port.begin_step()
        asked = basis.port.observe_all(
            op, (d for seen in witnesses for d in for_operation(op, seen))
        )
        judged = [seen for seen in asked if seen.verdict.judges and seen.expected.ok]
        outcomes = [
            _in_tokens(basis.spelling, seen, imitation.answer(op, seen.data))
            for seen in judged
            if imitation
        ]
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


def _in_tokens(spelling: Spelling, seen: Observation, predicted: Answer) -> Outcome:
    """Judge a prediction without its spans or type IDs, which have bugs of their own."""
    answers, step = (seen.expected, predicted, seen.got), len(seen.op.gives.columns)
    if step < 2:
        return outcome(spelling, seen.op, *answers)
    ids = (Answer.of_ids(answer.ids[::step]) if answer.ok else answer for answer in answers)
    return outcome(spelling, Op.ENCODE, *ids)
