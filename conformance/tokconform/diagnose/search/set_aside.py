"""The examples that the search could not explain, and how much more it may spend on their like.

These rules only bound the work. A real port has bugs that no edit describes, and each fails
thousands of inputs that look unlike, so the search must know them again without a new inquiry.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tokconform.chat.conversation import parse, traits
from tokconform.core.model import Stage
from tokconform.core.operations import Op, Route
from tokconform.diagnose.evidence import LONG, Evidence, Example
from tokconform.diagnose.port import Observation
from tokconform.diagnose.theory import Theory
from tokconform.diagnose.views.difference import Difference, class_of
from tokconform.diagnose.views.locate import is_a_wrong_merge
from tokconform.diagnose.views.traits import steps_among

SHORT = 16  # Of inputs up to this many bytes, one is followed for each mix of character classes.
MOST_ALIKE = 4  # examples with one difference that are set aside
# Work is counted in bytes that are predicted or asked, so that it does not depend on the load.
# This much may be spent in vain on one kind of example, and on one group of operations.
WASTE_FOR_A_KIND, WASTE_IN_ALL = 2_000_000, 4_000_000
WASTE_FOR_EACH_EDIT = 1_000_000  # A port in which bugs have been found is likely to have more.


class Attempt(NamedTuple):
    """An example for which no edit was found."""

    key: object  # which failures it stands for
    example: Example
    stage: Stage
    theory: Theory  # at that time
    nearest: Theory = ()  # the theory with the best edit that was refused

    def marks(self, evidence: Evidence, seen: Observation) -> bool:
        """An edit that is only nearly right still shows which failures have its bug."""
        is_comparable = bool(self.nearest) and self.example.seen.op is seen.op
        return is_comparable and evidence.judging(self.theory, self.nearest)(seen).holds


class SetAside:
    def __init__(self, theories: Mapping[Op, Theory]) -> None:
        self._theories = theories
        self.attempts: list[Attempt] = []
        self._wasted = Counter[object]()
        self._reopened: set[Example] = set()

    def add(self, attempt: Attempt, work: int) -> None:
        self.attempts.append(attempt)
        self._wasted[_group(attempt.example.seen)] += work
        self._wasted[_kind(attempt.example, attempt.stage)] += work

    def reopen(self, is_outdated: Callable[[Attempt], bool]) -> bool:
        """Forget such examples, each only once, so that they are tried again. Say if any were."""
        fresh = (attempt for attempt in self.attempts if attempt.example not in self._reopened)
        outdated = {attempt.example for attempt in filter(is_outdated, fresh)}
        self._reopened |= outdated
        for attempt in (attempt for attempt in self.attempts if attempt.example in outdated):
            del self._wasted[_kind(attempt.example, attempt.stage)]
        self.attempts = [attempt for attempt in self.attempts if attempt.example not in outdated]
        return bool(outdated)

    def is_spent(self, example: Example, stage: Stage) -> bool:
        """Whether the work that may be wasted on this kind of example is used up.

        A long failure can shrink to a short example after the work for short inputs is used up.
        Then only a kind of example that has not been tried yet gets a try.
        """
        wasted = self._wasted[_kind(example, stage)]
        return wasted > 0 if self._is_group_spent(example.seen) else wasted >= WASTE_FOR_A_KIND

    def _is_group_spent(self, seen: Observation) -> bool:
        earned = WASTE_FOR_EACH_EDIT * len(self._theories[seen.op])
        return self._wasted[_group(seen)] >= WASTE_IN_ALL + earned

    @property
    def model_is_faulty(self) -> bool:
        """Whether the port's model is known to have a bug that no edit explains."""
        return bool(self._wrong_merges())

    def is_new(self, evidence: Evidence, seen: Observation, difference: Difference) -> bool:
        """Whether a failure may have a bug that none of these examples has."""
        if self._is_group_spent(seen):
            return False
        merges = self._wrong_merges() if difference.is_of_merging else ()
        if any(self.is_spent(known.example, known.stage) for known in merges):
            return False
        key, own = key_of(evidence, seen, difference), evidence.basis.traits.of(seen)
        is_short, alike = len(seen.data) <= SHORT, 0
        for attempt in self.attempts:
            known = attempt.example
            if attempt.key == key:
                return False
            if known.difference != difference or known.seen.op.takes is not seen.op.takes:
                continue
            if attempt.marks(evidence, seen):
                return False
            # An input with other traits may have another bug, however alike the answers differ.
            if known.traits <= own and (known.traits or not (is_short and own)):
                if known.seen.data and known.seen.data in seen.data:
                    return False
                # Wrong merges look like wrong cuts, and must not use up their share.
                same_length = known.is_long == (len(seen.data) > LONG)
                alike += same_length and not (attempt.stage is Stage.MERGE and is_short)
        return alike < MOST_ALIKE

    def holds(self, evidence: Evidence, example: Example) -> bool:
        seen = example.seen
        return any(a.example.seen[1:] == seen[1:] or a.marks(evidence, seen) for a in self.attempts)

    def may_share_a_bug(self, example: Example) -> bool:
        """Whether one of these is a part of the example, or differs alike on like characters."""
        seen = example.seen
        return seen.op.takes_text and any(
            (known.seen.data and known.seen.data in seen.data) or known[1:] == example[1:]
            for known in (attempt.example for attempt in self.attempts)
            if known.seen.op is seen.op
        )

    def _wrong_merges(self) -> list[Attempt]:
        return [a for a in self.attempts if is_a_wrong_merge(a.example, a.stage)]


def key_of(evidence: Evidence, seen: Observation, difference: Difference) -> object:
    """Failures with one key are likely to have one cause, so only the first of them is followed."""
    if len(seen.data) > SHORT or not seen.op.takes_text:
        return seen.op.takes, difference, variety(seen)
    text = seen.data.decode(errors="surrogateescape")
    classes = frozenset(map(class_of, text))
    return seen.op.takes, difference, classes, evidence.basis.traits.of(seen), text.isascii()


def variety(seen: Observation) -> tuple[str, ...] | int:
    """What sort of input this is: the keys and roles of a conversation, or else a class of sizes.

    That is 0 for a short input, and one more each time that the length is four times as great.
    """
    if seen.op.route is Route.CHAT:
        return tuple(sorted(trait for trait in traits(parse(seen.data)) if len(trait) > 1))
    return ((seen.op.takes.size(seen.data) // LONG).bit_length() + 1) // 2


def _group(seen: Observation) -> object:
    """Long inputs are counted apart, so that waste on short ones does not hide a bug of length."""
    return seen.op.route, len(seen.data) > LONG


def _kind(example: Example, stage: Stage) -> object:
    steps = frozenset() if example.is_long else steps_among(example.traits)
    # A damaged table can spoil any text in any way.
    look = None if stage is Stage.LOAD else steps or example.difference.kind
    return _group(example.seen), stage, look
