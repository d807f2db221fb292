"""Test that the port's answers rule out the other limits and values that an edit could have."""

from collections.abc import Sequence
from itertools import filterfalse, islice

from tokconform.core.operations import Route
from tokconform.diagnose.certify.trial import LEAST_MADE, LONGEST_ALWAYS_JUDGED, SHORT, Trial
from tokconform.diagnose.port import Observation
from tokconform.diagnose.shrink import one_step_simpler
from tokconform.diagnose.views.outcome import Outcome
from tokconform.faults import Choice

LIMIT_MARGIN = 8  # A limit must be told from one that is this much lower.


def pins_its_limit(trial: Trial, new: Sequence[Observation]) -> bool:
    """Any lower limit explains a failure too, so some answer must rule that one out."""
    if not trial.edit.fault.sized or not (size := trial.edit.size):
        return True
    lower = trial.edit.resized(size - LIMIT_MARGIN)
    if lower == trial.edit or not trial.evidence.applies((*trial.rest, lower)):
        return True
    op, data = trial.example.seen[:2]
    made = [*one_step_simpler(op, data), *islice(trial.variations.of_length(data), LEAST_MADE)]
    if not op.takes_limit:
        atoms = op.takes.atoms(data)
        made += (op.takes.join(atoms[:-fewer]) for fewer in range(2, LIMIT_MARGIN))
    shorter = trial.evidence.try_out(made)
    judge = trial.evidence.judging((*trial.rest, lower), trial.theory)
    return any(judge(seen).holds for seen in (trial.example.seen, *shorter, *new))


def pins_its_value(trial: Trial, new: Sequence[Observation]) -> bool:
    """Another bug may hide all the inputs that would tell this value from another one."""
    evidence, edit = trial.evidence, trial.edit
    if edit.inferred or evidence.op.route is not Route.SPECIAL or not edit.value:
        return True
    short = [seen for seen in (trial.example.seen, *new, *evidence) if len(seen.data) <= SHORT]
    hidden = [*filterfalse(evidence.explaining(trial.theory), short)]
    for rival in ((*trial.rest, edit._replace(value=value)) for value in edit.fault.tries):
        if hidden and rival[-1].value and evidence.applies(rival):
            judge = evidence.judging(rival, trial.theory)
            in_doubt = any(judge(seen) is not Outcome.NO_EFFECT for seen in hidden)
            if in_doubt and not any(judge(seen).holds for seen in (*short, *new)):
                return False
    return True


def answers_alike(trial: Trial, lookalike: Choice, new: Sequence[Observation]) -> bool:
    evidence = trial.evidence
    known = (seen for seen in (*new, *evidence) if len(seen.data) <= LONGEST_ALWAYS_JUDGED)
    own, other = (evidence.explaining(t) for t in (trial.theory, (*trial.rest, lookalike)))
    return all(own(seen) == other(seen) for seen in (trial.example.seen, *known))
