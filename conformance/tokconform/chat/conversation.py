"""A conversation as a case holds it, and the simpler conversations that shrinking tries."""

import json
from collections.abc import Iterator
from typing import Any

from tokconform.core.operations import CONVERSATION

Conversation = dict[str, Any]  # messages, add_generation_prompt, and perhaps tools

# The keys under which a conversation holds what people wrote. All else is its frame: roles, names
# and IDs, without which a server would refuse it.
TEXT_KEYS = ("content", "description")
JSON_KEYS = ("arguments", "properties")


def spell(conversation: Conversation) -> bytes:
    return CONVERSATION.spell(conversation)


def parse(data: bytes) -> Conversation:
    conversation: Conversation = json.loads(data)
    return conversation


def shared_start(one: str, other: str) -> int:
    """How many characters two renderings begin with alike."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def simpler(conversation: Conversation) -> Iterator[Conversation]:
    """Each has one thing less, and the largest cuts come first: turns, tools, then characters."""
    messages = conversation["messages"]
    for count in (2, 1):  # two at a time keeps the roles alternating
        for at in range(len(messages) - count + 1) if len(messages) > count else ():
            yield conversation | {"messages": messages[:at] + messages[at + count :]}
    if "tools" in conversation:
        yield _without(conversation, "tools")
    for at, message in enumerate(messages):
        plain = {"role": "user", "content": message.get("content") or ""}
        if message != plain:
            yield conversation | {"messages": _with_item(messages, at, plain)}
    yield from _simpler_frame(conversation)
    if not conversation["add_generation_prompt"]:
        yield conversation | {"add_generation_prompt": True}


def _simpler_frame(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for at, item in enumerate(value):
            if len(value) > 1:
                yield value[:at] + value[at + 1 :]
            yield from (_with_item(value, at, less) for less in _simpler_frame(item))
    elif isinstance(value, dict):
        for key, item in value.items():
            free = key in TEXT_KEYS or key in JSON_KEYS
            lesser = _simpler_json(item) if free else _simpler_frame(item)
            yield from (value | {key: less} for less in lesser)


def _simpler_json(value: Any) -> Iterator[Any]:
    """Each is of the same type as `value`."""
    if type(value) in (str, list):
        size = len(value)
        while size:
            yield from (value[:at] + value[at + size :] for at in range(0, len(value), size))
            size //= 2
    if isinstance(value, list):
        for at, item in enumerate(value):
            yield from (_with_item(value, at, less) for less in _simpler_json(item))
    elif isinstance(value, dict):
        yield from (_without(value, key) for key in value)
        for key, item in value.items():
            yield from (value | {key: less} for less in _simpler_json(item))


def _without(mapping: dict[str, Any], key: str) -> dict[str, Any]:
    return {other: value for other, value in mapping.items() if other != key}


def _with_item(items: list[Any], at: int, item: Any) -> list[Any]:
    return [*items[:at], item, *items[at + 1 :]]


def traits(value: Any) -> set[str]:
    """What a conversation holds beyond plain words: keys, roles, types and unusual characters.

    A failure that has all the traits of a shrunk one is taken for the same bug.
    """
    if isinstance(value, dict):
        role = {f"role {value['role']}"} if value.get("role", "user") != "user" else set()
        return role.union(*({f"key {key}", *traits(item)} for key, item in value.items()))
    if isinstance(value, list):
        return set().union(*map(traits, value))
    if isinstance(value, str):
        return {char for char in value if not (char.isascii() and char.isalnum())}
    return set() if value is True else {f"type {type(value).__name__}"}
