"""Tell whether an answer speaks against an edit, or only shows that another bug was in the way."""

from collections.abc import Iterator

from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.port import Observation
from tokconform.diagnose.shrink import one_step_simpler
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.difference import OF_BOUNDARIES, Difference, Kind
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import Traits, unusual_characters

MOST_TRIED_ALONE = 24  # characters or IDs of one input


def is_explained_by_parts(
    evidence: Evidence, before: Theory, after: Theory, seen: Observation
) -> bool:
    """Whether all that stays wrong here is also wrong in parts where the edit is not to blame.

    The edit is the step from `before` to `after`.
    """
    if not (seen.op.takes_text or seen.op.takes_ids):
        return False
    judge = evidence.judging(before, after)
    parts = (part for part in evidence.try_out(_parts(seen)) if part.verdict.fails)
    blameless = (part for part in parts if judge(part) in (Outcome.NO_EFFECT, Outcome.LOCAL))
    elsewhere = {found for part in blameless for found in evidence.differences(after, part)}
    left = [found for found in evidence.differences(after, seen) if found.kind is not Kind.FRAME]

    def accounts_for(other: Difference, found: Difference) -> bool:
        if found.kind in OF_BOUNDARIES and not found.is_hidden_with(other):
            # A part is cut into other tokens than the whole, so it may fail for reasons of its own.
            return seen.verdict.fails and found == other
        return found.may_be(other)

    return bool(left) and all(any(accounts_for(d, found) for d in elsewhere) for found in left)


def has_failing_character(
    evidence: Evidence, theory: Theory, seen: Observation, apart_from: Traits = frozenset()
) -> bool:
    """Whether a character of the text, with none of these traits, goes wrong by itself."""
    chars = unusual_characters(seen.data)[:MOST_TRIED_ALONE] if seen.op.takes_text else []
    others = (char for char in chars if evidence.basis.traits.of_character(char) not in apart_from)
    alone = evidence.try_out(BETWEEN_LETTERS % char.encode() for char in others)
    return not all(map(evidence.explaining(theory), alone))


def _parts(seen: Observation) -> Iterator[bytes]:
    yield from one_step_simpler(seen.op, seen.data)
    if seen.op.takes_ids:
        yield from seen.op.takes.atoms(seen.data)[:MOST_TRIED_ALONE]
    else:
        chars = unusual_characters(seen.data)[:MOST_TRIED_ALONE]
        yield from (BETWEEN_LETTERS % char.encode() for char in chars)
        yield from (seen.data.replace(char.encode(), b"a") for char in chars)
