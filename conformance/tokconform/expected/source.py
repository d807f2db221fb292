"""What a source of right answers offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from tokconform.core.model import Answer
from tokconform.core.operations import Op, Route
from tokconform.expected.chat import ChatAnswers
from tokconform.expected.undefined import UndefinedInputs
from tokconform.vocabularies import Vocabulary


class Confirmed(NamedTuple):
    expected: Answer  # the answer to judge by
    reference_is_wrong: bool = False  # the authority sides with the target


class Source(ABC):
    name: str  # what a report calls the authority
    cache_key: str | None  # tells its answers from other sources'; None if they may change

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.undefined = UndefinedInputs(vocabulary)

    @property
    def raw(self) -> bool:
        """Whether ill-formed text may be asked."""
        return True

    @property
    def chat_options(self) -> bool:
        """Whether a conversation may have keywords and the like."""
        return True

    def offers(self, op: Op) -> bool:
        return op.route is not Route.CHAT or self.vocabulary.chat is not None

    @cached_property
    def chat(self) -> ChatAnswers:
        return ChatAnswers(self.vocabulary, self.expect)

    @abstractmethod
    def answers(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        """The answers to inputs that are not known to be undefined."""

    def expect(self, op: Op, inputs: Sequence[bytes]) -> list[Answer]:
        if op.route is Route.CHAT:
            return [self.chat.answer(op, data) for data in inputs]
        known = [self.undefined.answer(op, data) for data in inputs]
        defined = [data for data, answer in zip(inputs, known, strict=True) if answer is None]
        found = iter(self.answers(op, defined) if defined else ())
        answers = [answer or next(found) for answer in known]
        return self.undefined.against_protocol(op, inputs, answers)

    def confirm(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Confirmed:
        """Take a second look at a case on which a target has diverged."""
        if op.route is Route.CHAT:
            return Confirmed(self.chat.confirm(op, data, expected, got))
        return self.reconsider(op, data, expected, got)

    def reconsider(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Confirmed:
        """`confirm`, for an operation of the tokenizer."""
        return Confirmed(expected)

    def encode(self, text: str) -> list[int]:
        (answer,) = self.expect(Op.ENCODE, [text.encode()])
        return answer.ids if answer.ok else []

    def close(self) -> None:  # noqa: B027 - only a process has anything to release
        pass
