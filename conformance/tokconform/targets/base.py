"""What every target offers, and the target that is a set of functions in this process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, NamedTuple

from tokconform.core.model import Answer, Status
from tokconform.core.offset_units import OffsetUnit, in_bytes, narrowed
from tokconform.core.operations import SPANS, Op, Route
from tokref import Tokenizer
from tokref.errors import TooSlow


@dataclass
class Patience:
    """How long to wait for each answer, and how many restarts are left. Asking uses them up."""

    seconds: float
    crashes: int = 100
    timeouts: int = 2
    confirm: bool = False  # a stall counts only if it comes again when the request is repeated

    @property
    def spent(self) -> bool:
        return self.crashes <= 0 or self.timeouts <= 0


class Sharing(Flag):
    """The ways in which one input may meet others inside a target."""

    NONE = 0
    BATCH = auto()  # in one request
    OVERLAP = auto()  # in requests that are in flight together


class Remarks(NamedTuple):
    """What a target knows of itself, for a report."""

    notes: list[str]
    # To follow a finding: by the name of one of its causes, or by that of its operation.
    advice: Mapping[str, str]


class Target(ABC):
    ops: tuple[Op, ...]
    raw: bool = False
    chat_options = False  # it takes a conversation's keywords, documents and continuation
    sanitizes = False  # it encodes the control tokens in a conversation's content as text
    unit = OffsetUnit.BYTES  # of its offsets; `ask` gives them in bytes
    # A rank file's tokens, for a target that cannot say that one of them is part of a character.
    narrows_to: Mapping[int, bytes] | None = None
    log: str = ""
    remarks: Remarks | None = None
    seconds_per_byte = 0.0  # allowed for each answer on top of the patience, for a slow target
    deadline = float("inf")  # on the wall clock; from then on, whatever is asked is skipped
    passing_stalls = 0  # that did not come again when the request was repeated
    memory_fault = False  # whether it has died as a segmentation fault kills
    sharing = Sharing.NONE  # diagnosis narrows this, to see whether a failure needs it

    def start(self) -> None:  # noqa: B027 - only a process has anything to start
        """Be ready, so that the next answer's time is that of the answer alone."""

    @abstractmethod
    def ask(
        self, op: Op, inputs: Sequence[bytes], patience: Patience, likely: Sequence[Answer] = ()
    ) -> list[Answer]:
        """One answer for each input, in order. A reply that spells `likely` need not be parsed."""

    def converts(self, op: Op) -> bool:
        """Whether the target spells its answers otherwise than right answers are spelled."""
        return op.gives is SPANS and (self.unit is not OffsetUnit.BYTES or bool(self.narrows_to))

    def converted(self, op: Op, data: bytes, answer: Answer) -> Answer:
        """An answer as the target gave it, with any spans put in bytes."""
        if not (answer.ok and self.converts(op)):
            return answer
        text = data.decode(errors="replace")
        rows = in_bytes(SPANS.rows(answer.payload), text, self.unit)
        rows = narrowed(rows, text, self.narrows_to) if self.narrows_to else rows
        return Answer(Status.OK, SPANS.from_python(rows, trusted=True))

    def forget(self) -> bool:
        """Drop all state from earlier requests. False if this target cannot."""
        return False

    def replies_only_at_exit(self, op: Op, data: bytes, seconds: float) -> bool:
        """Whether a target that seems to hang is only holding its replies in a buffer."""
        return False

    def close(self) -> None:  # noqa: B027 - only a process has anything to release
        pass


class Functions(Target):
    """Functions in this process, each called as its operation's `Input` and `Output` say."""

    never_answers: tuple[type[BaseException], ...] = (KeyboardInterrupt, TooSlow)  # always raised

    def __init__(
        self,
        functions: Mapping[Any, Callable[..., Any]],
        trusted: bool = False,
        errors: tuple[type[BaseException], ...] = (BaseException,),  # a Rust panic is no Exception
    ) -> None:
        self.functions = functions
        self.unit = OffsetUnit.named(getattr(functions.get(Op.ENCODE_OFFSETS), "unit", "bytes"))
        self.trusted = trusted  # to return values of the right type
        self.errors = errors  # these are answers; any other exception is a bug of our own
        self.ops = tuple(op for op in Op if op in functions)

    def ask(
        self, op: Op, inputs: Sequence[bytes], patience: Patience, likely: Sequence[Answer] = ()
    ) -> list[Answer]:
        if self.converts(op):
            return [self.converted(op, data, self.answer(op, data)) for data in inputs]
        return [self.answer(op, data) for data in inputs]

    def answer(self, op: Op, data: bytes) -> Answer:
        if op not in self.functions:
            return Answer(Status.UNSUPPORTED)
        try:
            result = self.functions[op](*op.takes.arguments(data))
            return Answer(Status.OK, op.gives.from_python(result, self.trusted))
        except NotImplementedError:
            return Answer(Status.UNSUPPORTED)
        except self.never_answers:
            raise
        except self.errors as error:
            return Answer.failure(Status.ERROR, f"{type(error).__name__}: {str(error)[:500]}")


def as_target(reference: Tokenizer, *errors: type[Exception]) -> Functions:
    """With `errors`, only those count as the tokenizer's own, and all others are raised."""
    functions = {op: getattr(reference, op) for op in Op if op.route is not Route.CHAT}
    return Functions(functions, trusted=True, errors=errors or (Exception,))
