"""A local difference between a predicted answer and the port's, and how to find them in text."""

from collections.abc import Hashable, Iterator, Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

from tokconform.core.model import Stage
from tokref import unicode

# Aligning takes time and memory that grow as the square of the length. So once the common start
# and end of two answers are set aside, only this many items of each are aligned.
MOST_ALIGNED = 3000
UNKNOWN_TEXT = "\U000ffffe"  # This noncharacter spells the unknown token, which hides its text.
INSIDE_A_CHARACTER = "??"  # the condition of a boundary between the bytes of one character
A_TIE = "=="  # the condition of two ways to cut a text that a Unigram model scores alike


class Kind(StrEnum):
    """How an answer differs. The value is how a finding says so."""

    ERROR = "the port reports an error"
    CRASH = "the port dies"
    TIMEOUT = "the port hangs"
    FRAME = "other tokens are put around the text"
    NO_SUCH_ID = "an ID is given that the vocabulary lacks"
    ADDED = "an added token is missed, invented or misnumbered"
    LOST = "text is lost"
    EXTRA = "there is text that should not be there"
    CHANGED = "text is changed"
    UNKNOWN = "the unknown token is given for text that has tokens"
    KNOWN = "text that should give the unknown token does not"
    JOINED = "text that should be split stays in one piece"
    CUT = "text that should stay in one piece is split"
    RECUT = "the same text gets other tokens"
    SPAN = "the tokens are right, but their spans are not"
    TYPES = "the tokens of a pair are right, but their type IDs are not"
    MASK = "the texts of a batch have the right tokens, but not the right padding or masks"
    KEPT = "other tokens are kept under a limit"
    TOKENS = "the tokens are not those that the texts have by themselves"


NO_ANSWER = (Kind.ERROR, Kind.CRASH, Kind.TIMEOUT)
OF_BOUNDARIES = (Kind.JOINED, Kind.CUT, Kind.RECUT)
HIDING = (Kind.UNKNOWN, Kind.KNOWN)  # The unknown token hides what happened to the text.
OF_CHANGED_TEXT = (Kind.LOST, Kind.EXTRA, Kind.CHANGED)
OF_TEXT = (*OF_CHANGED_TEXT, *HIDING, *OF_BOUNDARIES)


class Difference(NamedTuple):
    """Equal differences look alike wherever they are, so they are likely to have one cause."""

    stage: Stage  # as far as the two answers show; `locate` settles it by experiment
    kind: Kind
    condition: str = ""  # the class of the text concerned, those around a boundary, or a message

    @property
    def is_of_merging(self) -> bool:
        """Whether it is another cut between two letters or two bytes, where patterns seldom cut."""
        return self.stage is Stage.MERGE and self.condition in ("LL", INSIDE_A_CHARACTER)

    def reads_like(self, other: "Difference") -> bool:
        """Whether a finding would say the same of both."""
        return self == other if self.kind is Kind.SPAN else self.kind is other.kind

    def is_same_error(self, other: "Difference") -> bool:
        """A message that quotes a long input is cut off, and then has only its first words."""
        shorter, longer = sorted((self.condition, other.condition), key=len)
        return (
            self.kind is other.kind is Kind.ERROR and bool(shorter) and longer.startswith(shorter)
        )

    def is_hidden_with(self, other: "Difference") -> bool:
        """Whether the unknown token keeps the two from being told apart."""
        kinds = {self.kind, other.kind}
        return kinds.issubset(OF_TEXT) and not kinds.isdisjoint(HIDING)

    def may_be(self, other: "Difference") -> bool:
        """Whether one bug could make both, as far as their kinds show."""
        return self.kind is other.kind or self.is_hidden_with(other)

    def is_related_to(self, other: "Difference") -> bool:
        """Whether one bug is likely to make both. Boundaries need share only one side's class."""
        if self.kind is not other.kind:
            return False
        if self.kind in OF_BOUNDARIES:
            return any(map(str.__eq__, self.condition, other.condition))
        return self.condition == other.condition


@cache
def class_of(char: str) -> str:
    """One letter: W for white space, ? for ill-formed text, or else L, M, N, P or C.

    These are the first letters of the Unicode categories. Symbols count as punctuation.
    """
    if char == "\ufffd" or "\ud800" <= char <= "\udfff":
        return "?"
    if char == "▁" or char in unicode.white_space():
        return "W"
    classes = (name for name in "LMNPS" if char in unicode.category(name, unicode.VERSIONS[-1]))
    return next(classes, "C").replace("S", "P")


class Change(NamedTuple):
    """`one[start:stop]` becomes `other[other_start:other_stop]`."""

    start: int
    stop: int
    other_start: int
    other_stop: int


def changes(one: Sequence[Hashable], other: Sequence[Hashable]) -> Iterator[Change]:
    """The stretches in which two sequences differ, by their longest common subsequence."""
    start = end = 0
    if max(len(one), len(other)) > MOST_ALIGNED:
        start, end = common_ends(one, other)
    stop, other_stop = len(one) - end, len(other) - end
    limit = start + MOST_ALIGNED
    edits = Indel.editops(one[start : min(stop, limit)], other[start : min(other_stop, limit)])
    at = other_at = start
    for a, b, size in edits.as_matching_blocks()[:-1]:
        if (start + a, start + b) != (at, other_at):
            yield Change(at, start + a, other_at, start + b)
        at, other_at = start + a + size, start + b + size
    if (at, other_at) != (stop, other_stop):
        yield Change(at, stop, other_at, other_stop)


def before_the_cut(changed: Sequence[Change], size: int) -> list[Change]:
    """Where only `size` items of two texts are aligned, the later changes may come of that cut."""
    return [change for change in changed if change.start - changed[0].start <= size // 2]


def common_ends(one: Sequence[Hashable], other: Sequence[Hashable]) -> tuple[int, int]:
    """How many items two sequences share at their start, and then how many at their end."""
    start = Prefix.similarity(one, other)
    return start, Postfix.similarity(one[start:], other[start:])


def of_text(stage: Stage, right: str, wrong: str) -> Difference:
    """The difference in which the port has `wrong` in place of `right`."""
    if UNKNOWN_TEXT in wrong:
        return Difference(stage, Kind.UNKNOWN, class_of(right[0]) if right else "")
    if UNKNOWN_TEXT in right:
        return Difference(stage, Kind.KNOWN)
    kind = Kind.CHANGED if right and wrong else Kind.LOST if right else Kind.EXTRA
    return Difference(stage, kind, class_of((right or wrong)[0]))
