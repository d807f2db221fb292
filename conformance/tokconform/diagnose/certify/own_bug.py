"""Test that an edit is a bug by itself, and does not just undo or adjust another edit."""

from itertools import islice

from tokconform.core.model import Stage
from tokconform.core.operations import DERIVED_OPS, Route
from tokconform.diagnose.certify.trial import SHORT, Trial
from tokconform.diagnose.theory import imitation_of
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.difference import Kind
from tokconform.diagnose.views.outcome import Outcome
from tokconform.faults import DERIVED_FAULTS

PLAINEST = 20  # known inputs on which an edit is tried by itself
TEXT_STAGES = (Stage.NORMALIZE, Stage.SPLIT)


def is_its_own_bug(trial: Trial) -> bool:
    """Whether it is more than a way to adjust what another edit does."""
    evidence, seen = trial.evidence, trial.example.seen
    if evidence.op in DERIVED_OPS:
        is_of_the_operation = trial.edit.name in DERIVED_FAULTS
        return _acts_by_itself(trial) if is_of_the_operation else _acts_on_the_reference(trial)
    encodes = evidence.op.route is Route.SPECIAL
    of_text = encodes and evidence.basis.stage_of(trial.edit) in TEXT_STAGES
    is_of_a_token = of_text and trial.example.difference.kind is Kind.ADDED
    # If a port misses some added tokens, changing a letter that only they hold gives its answers
    # too. So a learned set of characters is no cause if its shortest example is an added token.
    if is_of_a_token and trial.edit.members:
        return False
    has_company = encodes and trial.rest
    if not (has_company and evidence.applies((trial.edit,))):
        return True
    alone = evidence.predicting((trial.edit,))
    if alone(seen) == seen.expected and is_of_a_token:
        return False
    short = [other for other in evidence if len(other.data) <= SHORT and other.expected.ok]
    acted_on = (s for s in sorted(short, key=lambda s: s.size) if alone(s) != s.expected)
    plainest = [*islice(acted_on, PLAINEST)]
    # If the others hide nearly all that it does to characters, it only makes up for a slip.
    singles = (s for s in short if s.data[:1] + s.data[-1:] == BETWEEN_LETTERS % b"")
    hidden = [trial.judge(s) is Outcome.NO_EFFECT for s in singles if alone(s) != s.expected]
    if len(hidden) > PLAINEST and 10 * sum(hidden) > 9 * len(hidden):
        return False
    # A learned edit was fitted to the answers, so at least half of its effects must show.
    if trial.edit.inferred and 2 * sum(hidden) > len(hidden):
        return False
    right = [other for other in plainest if other.got == other.expected]
    if 2 * len(right) <= len(plainest):
        return True
    # Another edit undoes this one on most of them. That may be so if it is a bug by itself too.
    failures = [other for other in short if other.got != other.expected]
    real = (e for e in trial.rest if any(map(evidence.explaining((e,)), failures)))
    explains = evidence.explaining((*real, trial.edit))
    return 2 * sum(not explains(other) for other in right) <= len(plainest)


def _acts_by_itself(trial: Trial) -> bool:
    """An edit that changes nothing without the others only makes up for a slip in one of them."""
    evidence = trial.evidence
    plain, alone = evidence.predicting(()), evidence.predicting((trial.edit,))
    return any(alone(seen) != plain(seen) for seen in (trial.example.seen, *evidence))


def _acts_on_the_reference(trial: Trial) -> bool:
    """This operation is predicted from the port's own IDs or text, right or wrong.

    An edit can seem to fit just because it computes those anew, whatever its mistake is.
    """
    reference, (op, data) = trial.evidence.port.vocabulary.reference, trial.example.seen[:2]
    before, after = (imitation_of(reference, theory) for theory in (trial.rest, trial.theory))
    return not (before and after) or before.answer(op, data) != after.answer(op, data)
