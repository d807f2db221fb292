"""Right answers for conversations: transformers renders them, and the authority encodes that.

transformers renders with Jinja, and departs from Jinja's defaults in these ways:

- `trim_blocks` and `lstrip_blocks` are on. `break`, `continue` and `{% generation %}` exist, and so
  do the functions `raise_exception` and `strftime_now`.
- `tojson` is Python's `json.dumps`. Keys stay in their order, a space follows `,` and `:`, and
  neither HTML nor characters beyond ASCII are escaped.
- The variables are `messages`, `add_generation_prompt`, `tools` and `documents` (which are none
  when absent), the named special tokens, and the keywords, which win over those tokens.
- A message's key is left out if its value is null. The first of `reasoning_content`, `thinking` and
  `reasoning` that a message has fills `reasoning_content`, and also `thinking` if that is absent.
- With `continue_final_message`, the prompt is cut after the last text of the last message. If the
  template trims that text, so does the cut.

The authority then encodes the whole text, as `encode_special` does. A conversation is `undefined`
if the template refuses it, or loses what the user last said.

The template's clock stands still on the day of the check. A port has its own clock, so the day
before and the day after pass too. A template that prints the time of day is `undefined`.
"""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cached_property
from itertools import chain

from tokconform.chat.control_tokens import encode_apart, equally_safe, marked, unmarked
from tokconform.chat.conversation import Conversation, parse, spell, texts_of, with_texts
from tokconform.chat.messages import Outcome
from tokconform.chat.shapes import MARK
from tokconform.core.model import Answer, CheckError
from tokconform.core.operations import Op
from tokconform.expected.undefined import undefined
from tokconform.targets.sandbox import Sandbox
from tokconform.vocabularies import Vocabulary

Expect = Callable[[Op, Sequence[bytes]], list[Answer]]

TELLING = 12  # characters; a shorter text may be in a prompt by chance


class _NoAnswer(Exception):
    """A part of the prompt has no right IDs. The message says why."""


class ChatAnswers:
    """Use it only for a vocabulary that has a chat template. `expect` gives the IDs of texts."""

    def __init__(self, vocabulary: Vocabulary, expect: Expect) -> None:
        assert vocabulary.chat
        self.vocabulary, self.expect = vocabulary, expect
        self.sandbox = Sandbox(vocabulary.chat)
        self.reads_clock = any("strftime_now" in t for t in vocabulary.chat.templates.values())

    @property
    def cache_key(self) -> object:
        return repr(self.sandbox.chat), self.reads_clock and str(self.sandbox.day)

    def answer(self, op: Op, data: bytes, day: date | None = None) -> Answer:
        rendering = self.sandbox.render(data, None, day)
        match rendering.outcome:
            case Outcome.RENDERED if self._loses_text(parse(data), rendering.text):
                return undefined("the chat template loses the user's text")
            case Outcome.RENDERED if op is Op.CHAT and self.sandbox.chat.sanitizes:
                return self._sanitized(parse(data), rendering.text, day)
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
            f"The chat template for {self.vocabulary.name} {problem}. Mend it, or give another "
            "with --chat-template."
        )

    def _loses_text(self, given: Conversation, prompt: str) -> bool:
        """Whether the prompt is the same whatever the user last said."""
        messages = list(given["messages"])
        places = [at for at, m in enumerate(messages) if m["role"] == "user" and any(texts_of(m))]
        if not places:
            return False
        last = messages[places[-1]]
        if any(len(text.strip()) >= TELLING and text.strip() in prompt for text in texts_of(last)):
            return False
        # The template may have rewritten or escaped the text, so try another.
        messages[places[-1]] = with_texts(last, lambda _: MARK)
        return MARK not in prompt and self.sandbox.text(given | {"messages": messages}) == prompt

    def _sanitized(self, given: Conversation, prompt: str, day: date | None) -> Answer:
        chat = self.sandbox.chat
        if (with_marks := marked(given, chat)) != given:
            rendering = self.sandbox.render(spell(with_marks), None, day)
            if rendering.outcome is not Outcome.RENDERED or unmarked(rendering.text) != prompt:
                return undefined("the chat template acts on a control token in content")
            prompt = rendering.text
        try:
            return Answer.of_ids(encode_apart(prompt, chat, self._encode))
        except _NoAnswer as missing:
            return undefined(str(missing))

    def _encode(self, op: Op, text: str) -> list[int]:
        (answer,) = self.expect(op, [text.encode()])
        if not answer.ok:
            raise _NoAnswer(answer.message)
        if op is Op.ENCODE and not self._control_ids.keys().isdisjoint(answer.ids):
            raise _NoAnswer("the vocabulary cannot encode a control token as text")
        return answer.ids

    @cached_property
    def _control_ids(self) -> dict[int, str]:
        control = set(self.sandbox.chat.control_tokens)
        return {t.id: t.content for t in self.vocabulary.added if t.content in control}

    def confirm(self, op: Op, data: bytes, expected: Answer, got: Answer) -> Answer:
        """A port has its own clock, which may be in another time zone or have passed midnight."""
        days = (self.sandbox.day + timedelta(n) for n in (-1, 1)) if self.reads_clock else ()
        rights = chain([expected], (self.answer(op, data, day) for day in days))
        return got if any(self._agree(op, right, got) for right in rights) else expected

    def _agree(self, op: Op, right: Answer, got: Answer) -> bool:
        if op is Op.CHAT and self.sandbox.chat.sanitizes and right.ok and got.ok:
            return equally_safe(right.ids, got.ids, self._control_ids, self.vocabulary.tokens)
        return right == got
