"""An engine that writes and encodes conversations in a dialect: a port with known chat faults."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from tokconform.chat.control_tokens import Encode, encode_apart, encode_joined, marked, unmarked
from tokconform.chat.conversation import CONTINUE, Conversation, shared_start, spell, with_texts
from tokconform.chat.dialect import ControlTokens, Dialect, Parts
from tokconform.chat.messages import ChatFormat, Outcome
from tokconform.core.operations import Op
from tokconform.faults.fault import Failure
from tokconform.targets.base import Functions
from tokconform.targets.sandbox import Sandbox

STAND_IN = "\U0010fffd"  # for a message's content, to find where the template puts it


class ChatEngine:
    """`encode` may raise `Failure`."""

    def __init__(self, sandbox: Sandbox, dialect: Dialect, encode: Encode) -> None:
        self.sandbox, self.dialect, self.encode = sandbox, dialect, encode
        tokens = sandbox.chat.special_tokens
        self.bos, self.eos = tokens.get("bos_token", ""), tokens.get("eos_token", "")
        declared = ControlTokens.TEXT_APART if sandbox.chat.sanitizes else ControlTokens.RECOGNISED
        as_declared = dialect.control_tokens is ControlTokens.AS_DECLARED
        self.control_tokens = declared if as_declared else dialect.control_tokens

    def as_target(self) -> Functions:
        functions = {Op.CHAT: self.chat, Op.CHAT_TEXT: self.chat_text}
        return Functions(functions, trusted=True, errors=(Failure,))

    def chat_text(self, conversation: Conversation) -> str:
        before, after = self._added()
        return before + self._prompt(conversation) + after

    def chat(self, conversation: Conversation) -> list[int]:
        before, after = (self.encode(Op.ENCODE_SPECIAL, t) if t else [] for t in self._added())
        if self.control_tokens is not ControlTokens.RECOGNISED:
            conversation = marked(conversation, self.sandbox.chat)
        parts = self._parts(conversation, self._prompt(conversation))
        return [*before, *(n for op, text in parts if text for n in self._ids(op, text)), *after]

    def _ids(self, op: Op, text: str) -> list[int]:
        if op is Op.ENCODE or text == unmarked(text):
            return self.encode(op, unmarked(text))
        joined = self.control_tokens is ControlTokens.TEXT_JOINED
        return (encode_joined if joined else encode_apart)(text, self.sandbox.chat, self.encode)

    def _added(self) -> tuple[str, str]:
        return self.bos * self.dialect.adds_bos, self.eos * self.dialect.adds_eos

    def _prompt(self, conversation: Conversation) -> str:
        rendering = self.sandbox.render(spell(conversation), self.dialect)
        wraps = self.dialect.wraps_strings or self.dialect.wraps_but_for_results
        if rendering.outcome is Outcome.REFUSED and wraps:
            # Engines wrap strings only for a template that takes parts. Otherwise this mistake
            # would account for any engine that fails on every conversation.
            unwrapped = replace(self.dialect, wraps_strings=False, wraps_but_for_results=False)
            rendering = self.sandbox.render(spell(conversation), unwrapped)
        if rendering.outcome is not Outcome.RENDERED:
            raise Failure(f"{rendering.outcome}: {rendering.text}")
        text = rendering.text.removeprefix(self.bos * self.dialect.drops_bos)
        return text.strip(self.dialect.spaces) if self.dialect.strips_prompt else text

    def _parts(self, conversation: Conversation, prompt: str) -> Iterator[tuple[Op, str]]:
        """The texts that are encoded one by one, each with the operation that encodes it."""
        dialect = self.dialect
        op = Op.ENCODE if dialect.specials_as_text else Op.ENCODE_SPECIAL
        if dialect.parts is Parts.CONTENT or dialect.content_specials_as_text:
            content_op = Op.ENCODE if dialect.content_specials_as_text else op
            for place, text in enumerate(self._cut_at_content(conversation, prompt)):
                yield content_op if place % 2 else op, text
        elif dialect.parts is Parts.TURNS:
            cuts = sorted({0, *self._ends_of_turns(conversation, prompt), len(prompt)})
            yield from ((op, prompt[start:stop]) for start, stop in pairwise(cuts))
        elif dialect.parts is Parts.LINES:
            yield from ((op, line) for line in re.split("(?<=\n)", prompt))
        else:
            yield op, prompt

    def _ends_of_turns(self, conversation: Conversation, prompt: str) -> Iterator[int]:
        messages = conversation["messages"]
        for count in range(1, len(messages) + 1):
            so_far = conversation | {"messages": messages[:count], "add_generation_prompt": False}
            yield shared_start(prompt, self._prompt(so_far | {CONTINUE: False}))

    def _cut_at_content(self, conversation: Conversation, prompt: str) -> list[str]:
        """The template's own text and the messages' content, by turns."""
        messages = [with_texts(m, lambda text: text and STAND_IN) for m in conversation["messages"]]
        first, *between = self._prompt(conversation | {"messages": messages}).split(STAND_IN)
        if not (between and prompt.startswith(first)):
            return [prompt]
        parts, rest = [first], prompt.removeprefix(first)
        for place, own in enumerate(between, 1):
            cut = rest.rpartition if place == len(between) else rest.partition
            content, own, rest = cut(own) if own else (rest, "", "")
            parts += [content, own]
        return [*parts[:-1], parts[-1] + rest]


def with_chat(tokenizer: Functions, chat: ChatFormat | None, dialect: Dialect) -> Functions:
    """The tokenizer, with the chat operations too if there is a template."""
    if not chat:
        return tokenizer
    engine = ChatEngine(Sandbox(chat), dialect, lambda op, text: tokenizer.functions[op](text))
    functions = {**tokenizer.functions, **engine.as_target().functions}
    target = Functions(functions, trusted=True, errors=(Failure, *tokenizer.errors))
    target.chat_options, target.sanitizes = True, chat.sanitizes
    return target
