"""Ordinary conversations, and a chat template that runs on them in the sandbox."""

from functools import cached_property

from msgspec.structs import replace

from tokconform.chat.conversation import Conversation, Message, spell
from tokconform.chat.dialect import Dialect
from tokconform.chat.messages import ChatFormat, Outcome, Rendering
from tokconform.chat.shapes import Fit, fitting
from tokconform.chat.turns import conversation, say
from tokconform.targets.sandbox import Sandbox

# Model-written. None is a part of another, or something that a template would write itself.
ASK = say("user", "What's 2 + 2?")
REPLY = say("assistant", "That makes 4.")
ASK_AGAIN = say("user", "And twice that?")
REPLY_AGAIN = say("assistant", "Then it's 8.")
SYSTEM = say("system", "Answer in a few words.")
# The sandbox has no time of day to give, and any time will do here.
FIXED_CLOCK = "{% macro strftime_now(layout) %}12:00{% endmacro %}"


def exchange(*messages: Message) -> Conversation:
    """As a server renders it if the assistant is to speak next, and otherwise as a trainer does."""
    return conversation(*messages, prompt=messages[-1]["role"] != "assistant")


class Renderer:
    """Each conversation is first put in the form that the template reads, such as parts."""

    def __init__(self, chat: ChatFormat) -> None:
        self.chat = chat
        self.sandbox = Sandbox(chat)
        self.past_limit: Rendering | None = None  # after which the template is not run again

    @cached_property
    def fit(self) -> Fit:
        return fitting(lambda given: _text(self._run(given)), keep_turns=True)

    def render(self, given: Conversation) -> Rendering:
        return self._run(self.fit(given))

    def text(self, given: Conversation) -> str | None:
        return _text(self.render(given))

    def _run(self, given: Conversation) -> Rendering:
        if self.past_limit:
            return self.past_limit
        rendering = self.sandbox.render(spell(given), Dialect())
        if rendering.outcome is Outcome.TIME_OF_DAY:
            timed = {name: FIXED_CLOCK + text for name, text in self.chat.templates.items()}
            rendering = Sandbox(replace(self.chat, templates=timed)).render(spell(given), Dialect())
        if rendering.outcome is Outcome.PAST_LIMIT:
            self.past_limit = rendering
        return rendering


def _text(rendering: Rendering) -> str | None:
    return rendering.text if rendering.outcome is Outcome.RENDERED else None
