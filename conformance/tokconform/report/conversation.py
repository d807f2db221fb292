"""A conversation on one line, in the words of its turns and with none of its JSON frame."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from tokconform.chat.conversation import CONTINUE, KEYWORDS, Message, is_text, parse

Quote = Callable[[str], str]


def show_conversation(data: bytes, quoted: Quote) -> str:
    """`quoted` spells a message's content. A user's own conversation may have any shape."""
    conversation = parse(data)
    parts = [" ".join(_turn(message, quoted)) for message in conversation["messages"]]
    if conversation.get("tools") is not None:
        parts.append(f"tools taking {_json(list(map(_parameters, conversation['tools'])))}")
    if "documents" in conversation:
        parts.append(f"documents {_json(conversation['documents'])}")
    parts += [f"{name}={_json(value)}" for name, value in conversation.get(KEYWORDS, {}).items()]
    if conversation.get(CONTINUE):
        parts.append("to be continued")
    elif not conversation["add_generation_prompt"]:
        parts.append("no generation prompt")
    return ", ".join(parts)


def _turn(message: Message, quoted: Quote) -> Iterator[str]:
    yield message["role"]
    yield _content(message.get("content"), quoted)
    for key, value in message.items():
        if key == "tool_calls" and isinstance(value, list):
            yield from (f"calls with {_json(_arguments(call))}" for call in value)
        elif key not in ("role", "content", "tool_call_id"):
            yield f"with {key} {quoted(value) if isinstance(value, str) else _json(value)}"


def _content(content: Any, quoted: Quote) -> str:
    if isinstance(content, list):
        return f"[{', '.join(quoted(p['text']) if is_text(p) else _json(p) for p in content)}]"
    return quoted(content) if isinstance(content, str) else _json(content)


def _parameters(tool: Any) -> Any:
    match tool:
        case {"function": {"parameters": {"properties": properties}}}:
            return properties
    return tool


def _arguments(call: Any) -> Any:
    match call:
        case {"function": {"arguments": arguments}}:
            return arguments
    return call


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
