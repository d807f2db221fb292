"""A conversation as a case holds it, and the simpler conversations that shrinking tries."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from tokconform.core.operations import CONVERSATION

Conversation = dict[str, Any]  # messages, add_generation_prompt, perhaps tools and OPTION_KEYS
Message = dict[str, Any]

KEYWORDS, CONTINUE = "chat_template_kwargs", "continue_final_message"
OPTION_KEYS = (KEYWORDS, CONTINUE, "documents")  # only for a port that says chat_options
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")  # the first is the usual name
# The keys under which a conversation holds what people wrote. All else is its frame: roles, names
# and IDs, without which a server would refuse it. Content may be a list of parts, each of which
# has a frame of its own. Arguments may be a string that holds JSON.
TEXT_KEYS = ("content", "description", "text", "title", *REASONING_KEYS)
JSON_KEYS = ("arguments", "properties")
# What `apply_chat_template` takes for itself, and so never hands to a template as a keyword.
NOT_KEYWORDS = frozenset({
    "self", "conversation", "conversations", "messages", "tools", "documents", "chat_template",
    "add_generation_prompt", CONTINUE, "tokenize", "sanitize_control_tokens", "padding",
    "truncation", "max_length", "return_tensors", "return_dict", "return_assistant_tokens_mask",
    "tokenizer_kwargs",
})  # fmt: skip


def spell(conversation: Conversation) -> bytes:
    return CONVERSATION.spell(conversation)


def parse(data: bytes) -> Conversation:
    conversation: Conversation = json.loads(data)
    return conversation


def has_options(conversation: Conversation) -> bool:
    return any(key in conversation for key in OPTION_KEYS)


def is_text(part: Any) -> bool:
    """Whether one part of a message's content is text, and not an image or the like."""
    is_part = isinstance(part, dict) and part.get("type") == "text"
    return is_part and isinstance(part.get("text"), str)


def texts_of(message: Message) -> list[str]:
    """What a message says: its string, or the text of each of its parts."""
    content = message.get("content")
    if isinstance(content, list):
        return [part["text"] for part in content if is_text(part)]
    return [content] if isinstance(content, str) else []


def with_texts(message: Message, change: Callable[[str], str]) -> Message:
    content = message.get("content")
    if isinstance(content, list):
        parts = [p | {"text": change(p["text"])} if is_text(p) else p for p in content]
        return message | {"content": parts}
    return message | {"content": change(content)} if isinstance(content, str) else message


def with_arguments(message: Message, change: Callable[[Any], Any]) -> Message:
    """The message, with the arguments of each of its tool calls changed."""

    def changed(call: Any) -> Any:
        match call:
            case {"function": {"arguments": arguments} as function}:
                return call | {"function": function | {"arguments": change(arguments)}}
        return call

    calls = message.get("tool_calls")
    return message | {"tool_calls": [*map(changed, calls)]} if isinstance(calls, list) else message


def with_json_arguments(message: Message) -> Message:
    """The message, with its calls' arguments as strings of JSON, as OpenAI's API holds them."""
    return with_arguments(
        message, lambda it: it if isinstance(it, str) else json.dumps(it, ensure_ascii=False)
    )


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
    yield from (_without(conversation, k) for k in ("tools", *OPTION_KEYS) if k in conversation)
    keywords = conversation.get(KEYWORDS) or {}
    for name in keywords if len(keywords) > 1 else ():
        yield conversation | {KEYWORDS: _without(keywords, name)}
    for at, message in enumerate(messages):
        plain = {"role": "user", "content": message.get("content") or ""}
        if message != plain:
            yield conversation | {"messages": _with_item(messages, at, plain)}
        lesser = [_without(message, key) for key in REASONING_KEYS if key in message]
        for key in (key for key in REASONING_KEYS[1:] if key in message):  # to the usual name
            lesser.append(_without(message, key) | {REASONING_KEYS[0]: message[key]})
        if isinstance(message.get("content"), list):
            lesser.append(message | {"content": "".join(texts_of(message))})
        yield from (conversation | {"messages": _with_item(messages, at, m)} for m in lesser)
    yield from _simpler_frame(conversation)
    if not (conversation["add_generation_prompt"] or conversation.get(CONTINUE)):
        yield conversation | {"add_generation_prompt": True}


def _simpler_frame(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for at, item in enumerate(value):
            if len(value) > 1:
                yield value[:at] + value[at + 1 :]
            yield from (_with_item(value, at, less) for less in _simpler_frame(item))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: less} for less in _simpler_field(key, item))


def _simpler_field(key: str, value: Any) -> Iterator[Any]:
    if key in JSON_KEYS and isinstance(value, str):
        with suppress(ValueError):
            yield from (json.dumps(v, ensure_ascii=False) for v in _simpler_json(json.loads(value)))
    elif key in JSON_KEYS or (key in TEXT_KEYS and isinstance(value, str)):
        yield from _simpler_json(value)
    else:
        yield from _simpler_frame(value)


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
        found = {f"role {value['role']}"} if value.get("role", "user") != "user" else set()
        if "type" in value and value["type"] not in ("text", "function", "object"):
            found.add(f"kind {value['type']}")  # of a part, such as an image, or of a parameter
        return found.union(*({f"key {key}", *traits(item)} for key, item in value.items()))
    if isinstance(value, list):
        return set().union(*map(traits, value))
    if isinstance(value, str):
        return {char for char in value if not (char.isascii() and char.isalnum())}
    return set() if value is True else {f"type {type(value).__name__}"}
