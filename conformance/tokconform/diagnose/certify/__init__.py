"""The one test that an edit must pass before it is reported as a cause.

Its new inputs come from a generator that the search never uses, and its result is not fed back.
An edit must meet five conditions, each of which has a module here. It must be:

- sound: wherever it changes the prediction the port agrees, unless another bug is shown there;
- whole: no neighbour of its example fails in the same way, or else it is only a part of a bug;
- pinned: some answer rules out each other limit or value that it could have;
- its own bug: it does more than undo or adjust another edit;
- scoped by a witness: it is held to some operations or inputs only if others are seen to lack it.
"""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from tokconform.core.operations import Op
from tokconform.diagnose.certify.own_bug import is_its_own_bug
from tokconform.diagnose.certify.pinned import answers_alike, pins_its_limit, pins_its_value
from tokconform.diagnose.certify.scope import scope_of
from tokconform.diagnose.certify.sound import is_sound
from tokconform.diagnose.certify.trial import NEW_INPUTS, Trial
from tokconform.diagnose.certify.whole import RestOfBug, is_whole
from tokconform.diagnose.evidence import Evidence, Example
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory, likeliest_first
from tokconform.diagnose.views.outcome import Outcome
from tokconform.faults import Choice

MOST_LOOKALIKES = 3


class Certificate(NamedTuple):
    cause: Choice  # the edit with its scope
    example: Example
    tried: int  # new inputs on which the edit changes the prediction
    exact: int  # those of them on which the port's whole answer was predicted
    lookalikes: Sequence[Choice]  # other faults of the catalogue that no input told from this one


def certified(
    evidence: Mapping[Op, Evidence],
    theories: Mapping[Op, Theory],
    rivals: Mapping[Choice, Sequence[Choice]],
) -> dict[Choice, Certificate]:
    """The edits that pass, and that the port bears out when only those are switched on.

    The search could not tell an edit from its `rivals`.
    """
    found: Theory = tuple(dict.fromkeys(sum(theories.values(), ())))

    @cache
    def trials(edit: Choice, among: Theory) -> list[Trial]:
        """One for each operation in which the port bears the edit out, beside those others."""
        made = []
        for op in (op for op in theories if edit in theories[op]):
            theory = tuple(filter(among.__contains__, theories[op]))
            if example := evidence[op].example_of(theory, edit):
                made.append(Trial(evidence[op], theory, theories[op], edit, example))
        return made

    # Edits that will fail still predict much of what their bugs do, so they stay on for this part.
    new = {edit: _new_if_sound(trials(edit, found)) for edit in likeliest_first(found)}
    passed = tuple(edit for edit in found if new[edit] is not None)

    def stands(edit: Choice, among: Theory) -> bool:
        """An edit that has failed may have made up for what this one gets wrong."""
        for trial in trials(edit, among)[:1]:
            own = [seen for seen in new[edit] or () if seen.op is trial.evidence.op]
            holds = trial.theory == trial.found or is_sound(trial, own, only_these=True)
            return holds and not RestOfBug(trial).shows_where_the_edit_acts(own)
        return False

    is_a_whole_bug = cache(is_whole)
    while True:
        # A failure that a known mistake reproduces is that one's, even if it has failed this test.
        listed = tuple(edit for edit in found if edit in passed or not edit.inferred)
        whole = (e for e in passed if any(map(is_a_whole_bug, trials(e, listed)[:1])))
        standing = tuple(filter(partial(stands, among=passed), whole))
        if standing == passed:
            kept = {op: tuple(filter(passed.__contains__, t)) for op, t in theories.items()}
            return {
                e: _certificate(evidence, kept, rivals, trials(e, passed), new[e] or [])
                for e in passed
            }
        passed = standing


def _new_if_sound(trials: Sequence[Trial]) -> list[Observation] | None:
    """The answers to new inputs by which an edit was found to be sound, or None if it is not."""
    if not trials:
        return None
    first, *others = trials
    new = first.new_observations(NEW_INPUTS)
    if not (is_its_own_bug(first) and is_sound(first, new)):
        return None
    if not (pins_its_limit(first, new) and pins_its_value(first, new)):
        return None
    # Another operation may have a bug of its own in the same place, but it may not be right there.
    answers = ((trial, trial.new_observations(NEW_INPUTS // 5)) for trial in others)
    return new if all(is_sound(trial, own, strictly=False) for trial, own in answers) else None


def _certificate(
    evidence: Mapping[Op, Evidence],
    theories: Mapping[Op, Theory],
    rivals: Mapping[Choice, Sequence[Choice]],
    trials: Sequence[Trial],
    new: Sequence[Observation],
) -> Certificate:
    first, edit = trials[0], trials[0].edit
    new = [seen for seen in new if seen.op is first.evidence.op]
    exact = sum(first.judge(seen) is Outcome.EXACT for seen in new)
    held = [first.example.seen, *(seen for seen in new if first.judge(seen).holds)]
    ops = scope_of(evidence, theories, edit, [trial.evidence.op for trial in trials], held)
    cause = edit._replace(scope=edit.scope._replace(ops=ops))
    listed = (rival for rival in rivals.get(edit, ()) if not (rival.inferred or edit.inferred))
    lookalikes = [e for e in islice(listed, MOST_LOOKALIKES) if answers_alike(first, e, new)]
    return Certificate(cause, first.example, len(new), exact, lookalikes)
