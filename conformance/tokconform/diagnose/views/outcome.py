"""Judge an edit on one input, by the places where it changes the prediction and by no others."""

from collections.abc import Hashable, Sequence
from enum import Enum, auto

from rapidfuzz.distance import Indel

from tokconform.core.model import Answer
from tokconform.core.operations import Op
from tokconform.diagnose.theory import same
from tokconform.diagnose.views import text_of
from tokconform.diagnose.views.difference import MOST_ALIGNED, changes
from tokconform.diagnose.views.tokens import Spelling


class Outcome(Enum):
    NO_EFFECT = auto()  # The edit does not change the prediction, or the port gave no answer.
    EXACT = auto()  # With the edit, the prediction is the port's answer.
    LOCAL = auto()  # The port has all that the edit changes, and differs only elsewhere.
    SAME_TEXT = auto()  # The port changes the text as the edit does, but gives it other tokens.
    UNCLEAR = auto()  # The port has a third thing there, as when another bug is in the way.
    CONTRADICTED = auto()  # The port leaves as it was something that the edit changes.

    @property
    def holds(self) -> bool:
        return self in (Outcome.EXACT, Outcome.LOCAL, Outcome.SAME_TEXT)


AGAINST = (Outcome.CONTRADICTED, Outcome.UNCLEAR)


def outcome(spelling: Spelling, op: Op, before: Answer, after: Answer, got: Answer) -> Outcome:
    """`before` and `after` are the predictions without the edit and with it."""
    if before == after or not (before.ok or after.ok):
        return Outcome.NO_EFFECT
    if same(after, got):
        return Outcome.EXACT
    if same(before, got) or not after.ok:
        return Outcome.CONTRADICTED
    if not got.ok:  # An error is a bug of its own, and says nothing of this edit.
        return Outcome.NO_EFFECT
    if not before.ok:
        return Outcome.UNCLEAR
    answers = before, after, got
    texts = [text_of(spelling, op, answer) for answer in answers]
    if not op.gives.columns:
        return _three_ways(*texts)
    by_tokens = _three_ways(*(_rows(op, answer) for answer in answers))
    if by_tokens is Outcome.LOCAL or texts[0] == texts[1] or not op.gives_ids:
        return by_tokens
    by_text = _three_ways(*texts)
    return Outcome.SAME_TEXT if by_text is Outcome.LOCAL else by_text


def _rows(op: Op, answer: Answer) -> Sequence[Hashable]:
    ids, step = answer.ids, len(op.gives.columns)
    return ids if step == 1 else list(zip(*[iter(ids)] * step, strict=True))


def _three_ways(
    before: Sequence[Hashable], after: Sequence[Hashable], got: Sequence[Hashable]
) -> Outcome:
    """Compare what the edit changes in `before` with what the port changes, as diff3 does."""
    ports = {(c.start, c.stop): got[c.other_start : c.other_stop] for c in changes(before, got)}
    edits = {(c.start, c.stop): after[c.other_start : c.other_stop] for c in changes(before, after)}
    missing = [place for place, new in edits.items() if ports.get(place) != new]
    if not missing:
        return Outcome.LOCAL
    untouched = any(all(stop < a or b < start for a, b in ports) for start, stop in missing)
    # In a run of equal items, the same change can be aligned at several places. So an untouched
    # place counts only if the edit also fails to bring the prediction wholly nearer.
    if untouched and max(map(len, (before, after, got))) <= MOST_ALIGNED:
        distance = Indel.distance
        if distance(before, after) + distance(after, got) > distance(before, got):
            return Outcome.CONTRADICTED
    return Outcome.UNCLEAR
