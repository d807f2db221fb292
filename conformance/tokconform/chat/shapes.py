"""Find the shapes of conversation that a template accepts, and fit conversations to them.

Each `Repair` has a sample conversation. A template needs the repair if it refuses the sample or
loses the marked text in it, and accepts the sample once it is repaired.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from tokconform.chat.conversation import Conversation, Message, texts_of, with_json_arguments
from tokconform.chat.turns import calling, conversation, say, text_part, tool

Render = Callable[[Conversation], str | None]  # None if the template refuses the conversation
Fit = Callable[[Conversation], Conversation]
Messages = list[Message]

MARK = "Zyxwv"  # a word that no template writes itself
# A template that expects a string may print a list of parts as Python or JSON does.
PRINTED_PART = re.compile(r"""["']type["']: ?["']text["']""")
PARTS = [text_part(MARK)]
TOOLS = [tool({"city": {"type": "string", "description": "A city."}})]
ARGUMENTS = {"city": "Oslo"}


class Repair(NamedTuple):
    sample: Messages
    change: Callable[[Messages], Messages]
    keeps_turns: bool = False  # it only writes the same thing in another form


def fitting(render: Render, keep_turns: bool = False) -> Fit:
    """A function that fits conversations to the template. Most templates need no change.

    With `keep_turns` only the form of content and arguments changes, and no message comes or goes.
    """
    needed: list[Repair] = []

    def accepts(messages: Messages) -> bool:
        tools = {"tools": TOOLS} if any("tool_calls" in m for m in messages) else {}
        return shows_mark(render(_fitted(needed, conversation(*messages) | tools)))

    for repair in _repairs():
        if not accepts(repair.sample) and accepts(repair.change(repair.sample)):
            needed.append(repair)
    return partial(_fitted, [r for r in needed if r.keeps_turns or not keep_turns])


def shows_mark(text: str | None) -> bool:
    return text is not None and MARK in text and not PRINTED_PART.search(text)


def _fitted(repairs: Sequence[Repair], given: Conversation) -> Conversation:
    """The repairs that were found first are made last, since the later ones rely on them."""
    messages = reduce(lambda so_far, r: r.change(so_far), reversed(repairs), given["messages"])
    return given | {"messages": messages}


def _repairs() -> Iterator[Repair]:
    ask, marked, answer = say("user", "Hi"), say("user", MARK), say("assistant", "Hello")
    system = say("system", "Be brief.")

    def of_content(role: str, sample: Callable[[Any], Messages]) -> Iterator[Repair]:
        yield Repair(sample(MARK), partial(_each, role, _as_parts), keeps_turns=True)
        yield Repair(sample(PARTS), partial(_each, role, _as_string), keeps_turns=True)

    yield from of_content("user", lambda content: [say("user", content)])
    yield from of_content("system", lambda content: [say("system", content), ask])
    yield from of_content("developer", lambda content: [say("developer", content), ask])
    yield from of_content("assistant", lambda content: [ask, say("assistant", content), ask])
    call = calling(ARGUMENTS)[0]
    yield Repair([marked, call], partial(_each, "assistant", with_json_arguments), keeps_turns=True)
    yield from of_content("tool", lambda content: [ask, *calling(ARGUMENTS, result=content)])
    yield Repair([marked, say("assistant", ""), ask], partial(_each, "assistant", _not_silent))
    yield Repair([marked, say("assistant", None), ask], _without_nulls)
    yield Repair([marked, *calling(ARGUMENTS, content=None)], _without_nulls)
    yield Repair([marked, *calling(ARGUMENTS), answer, ask], _without_calls)
    yield Repair([marked, *calling(ARGUMENTS, ARGUMENTS)], _one_call_at_a_time)
    yield Repair([system, marked], partial(_without, "system", 0))
    yield Repair([ask, answer, system, marked], partial(_without, "system", 1))
    yield Repair([say("developer", "Be brief."), marked], partial(_without, "developer", 0))
    yield Repair([marked, ask], _alternating)
    yield Repair([say("assistant", MARK)], _opened_by_user)


def _each(role: str, change: Callable[[Message], Message], messages: Messages) -> Messages:
    return [change(message) if message["role"] == role else message for message in messages]


def _as_parts(message: Message) -> Message:
    content = message.get("content")
    return message | {"content": [text_part(content)]} if isinstance(content, str) else message


def _as_string(message: Message) -> Message:
    """A message that holds an image, say, has no such form, and stays as it is."""
    content, texts = message.get("content"), texts_of(message)
    only_text = isinstance(content, list) and len(texts) == len(content)
    return message | {"content": "".join(texts)} if only_text else message


def _not_silent(message: Message) -> Message:
    silent = not (message.get("content") or message.get("tool_calls"))
    return message | {"content": "Hello"} if silent else message


def _without_nulls(messages: Messages) -> Messages:
    return [message | {"content": message.get("content") or ""} for message in messages]


def _without_calls(messages: Messages) -> Messages:
    return [m for m in messages if m["role"] != "tool" and not m.get("tool_calls")]


def _one_call_at_a_time(messages: Messages) -> Messages:
    later = [call.get("id") for m in messages for call in m.get("tool_calls", ())[1:]]
    kept = [m for m in messages if m["role"] != "tool" or m.get("tool_call_id") not in later]
    return [m | {"tool_calls": m["tool_calls"][:1]} if "tool_calls" in m else m for m in kept]


def _without(role: str, start: int, messages: Messages) -> Messages:
    """Leave out each message of this role from the place `start` on."""
    kept = [m for at, m in enumerate(messages) if m["role"] != role or at < start]
    return kept or [say("user", "Hi")]


def _alternating(messages: Messages) -> Messages:
    """Put a turn of the other side between two of the same side."""
    other = {"user": "assistant", "assistant": "user"}
    turns = messages[:1]
    for message in messages[1:]:
        role = message["role"]
        if role in other and turns[-1]["role"] == role:
            turns.append(say(other[role], "Go on."))
        turns.append(message)
    return turns


def _opened_by_user(messages: Messages) -> Messages:
    start = next((at for at, m in enumerate(messages) if m["role"] != "system"), len(messages))
    if start < len(messages) and messages[start]["role"] == "user":
        return messages
    return [*messages[:start], say("user", "Hi"), *messages[start:]]
