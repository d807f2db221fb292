"""Right answers for conversations: transformers renders them, and the authority encodes that."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta

from tokconform.chat.messages import Outcome
from tokconform.core.model import Answer, CheckError
from tokconform.core.operations import Op
from tokconform.expected.undefined import undefined
from tokconform.targets.sandbox import Sandbox
from tokconform.vocabularies import Vocabulary

Expect = Callable[[Op, Sequence[bytes]], list[Answer]]


class ChatAnswers:
    """Use it only for a vocabulary that has a chat template. `expect` gives the IDs of texts."""

    def __init__(self, vocabulary: Vocabulary, expect: Expect) -> None:
        assert vocabulary.chat
        self.name, self.expect = vocabulary.name, expect
        self.sandbox = Sandbox(vocabulary.chat)
        self.reads_clock = any("strftime_now" in t for t in vocabulary.chat.templates.values())

    @property
    def cache_key(self) -> object:
        return repr(self.sandbox.chat), self.reads_clock and str(self.sandbox.day)

    def answer(self, op: Op, data: bytes, day: date | None = None) -> Answer:
        rendering = self.sandbox.render(data, None, day)
        match rendering.outcome:
            case Outcome.RENDERED if op is Op.CHAT:
                return self.expect(Op.ENCODE_SPECIAL, [rendering.text.encode()])[0]
            case Outcome.RENDERED:
                return Answer.of_bytes(rendering.text.encode())
            case Outcome.REFUSED:
                return undefined(f"the chat template refuses it: {rendering.text}")
            case Outcome.TIME_OF_DAY:
                return undefined("the chat template prints the time of day")
            case Outcome.MALFORMED:
                problem = f"is not valid Jinja, at {rendering.text.rstrip('.')}"
            case Outcome.PAST_LIMIT:
                problem = f"{rendering.text} for a conversation of {len(data):,} bytes"
        raise CheckError(
            f"The chat template for {self.name} {problem}. Mend it, or give another with "
            "--chat-template."
        )

    def confirm(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Answer:
        """A port has its own clock, which may be in another time zone or have passed midnight."""
        days = (self.sandbox.day + timedelta(n) for n in (-1, 1)) if self.reads_clock else ()
        return got if any(self.answer(op, data, day) == got for day in days) else expected
