"""Tell whether an answer speaks against an edit, or only shows that another bug was in the way.

The test is a control experiment. Parts of the input are asked about by themselves, and if the
theory fails on one of those although the edit is not to blame, the input meets another bug.
"""

from collections.abc import Iterable, Iterator

from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.port import Observation
from tokconform.diagnose.shrink import one_step_simpler
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.views.basis import BETWEEN_LETTERS
from tokconform.diagnose.views.difference import OF_BOUNDARIES, Difference, Kind
from tokconform.diagnose.views.outcome import Outcome
from tokconform.diagnose.views.traits import Traits, unusual_characters

MOST_TRIED_ALONE = 24  # characters or IDs of one input
MOST_MADE_PLAIN = 4  # characters of one input that are replaced by a plain one, each in turn


def is_explained_by_parts(
    evidence: Evidence, before: Theory, after: Theory, seen: Observation
) -> bool:
    """Whether another bug acts on this input than the edit from `before` to `after`."""
    if not (seen.op.takes_text or seen.op.takes_ids):
        return False
    judge = evidence.judging(before, after)

    def wrong_in(inputs: Iterable[bytes]) -> set[Difference]:
        parts = evidence.try_out(inputs)
        blameless = (part for part in parts if judge(part) in (Outcome.NO_EFFECT, Outcome.LOCAL))
        return {found for part in blameless for found in evidence.differences(after, part)}

    # What becomes of a character can change all that follows, so the differences need not be alike.
    alone = wrong_in(_each_alone(evidence, seen))
    if alone and any(map(_is_of_text, alone - wrong_in([BETWEEN_LETTERS % b""]))):
        return True
    elsewhere = alone | wrong_in(_parts(seen))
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


def _is_of_text(found: Difference) -> bool:
    """A wrong merge follows the tokens, so it says nothing of the character in other company."""
    return found.kind not in (Kind.RECUT, Kind.FRAME)


def _parts(seen: Observation) -> Iterator[bytes]:
    """The input less one character or ID, or with one plain; each ID; and a long one's ends."""
    takes, atoms = seen.op.takes, seen.op.takes.atoms(seen.data)
    yield from one_step_simpler(seen.op, seen.data)
    for char in unusual_characters(seen.data)[:MOST_MADE_PLAIN] if seen.op.takes_text else ():
        if not char.isascii():
            yield seen.data.replace(char.encode(), b" " if char.isspace() else b"a")
    yield from atoms[:MOST_TRIED_ALONE] if seen.op.takes_ids else ()
    if len(atoms) > MOST_TRIED_ALONE:
        yield from map(takes.join, (atoms[:MOST_TRIED_ALONE], atoms[-MOST_TRIED_ALONE:]))


def _each_alone(evidence: Evidence, seen: Observation) -> Iterator[bytes]:
    """Each unusual character and each added token of a text, between two letters."""
    if seen.op.takes_text:
        added = sorted(s for s in evidence.port.vocabulary.added_spellings if s in seen.data)
        parts = [*added, *map(str.encode, unusual_characters(seen.data))]
        yield from (BETWEEN_LETTERS % part for part in parts[:MOST_TRIED_ALONE])
