"""A conversation on one line, in the words of its turns and with none of its JSON frame."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from tokconform.chat.conversation import parse


def show_conversation(data: bytes, quoted: Callable[[str], str]) -> str:
    """`quoted` spells a message's content."""
    conversation = parse(data)
    parts = [" ".join(_turn(message, quoted)) for message in conversation["messages"]]
    if "tools" in conversation:
        parameters = (
            tool["function"]["parameters"]["properties"] for tool in conversation["tools"]
        )
        parts.append(f"tools taking {_json(list(parameters))}")
    return ", ".join(parts + ["no generation prompt"] * (not conversation["add_generation_prompt"]))


def _turn(message: dict[str, Any], quoted: Callable[[str], str]) -> Iterator[str]:
    yield message["role"]
    yield "null" if message["content"] is None else quoted(message["content"])
    for call in message.get("tool_calls", ()):
        yield f"calls with {_json(call['function']['arguments'])}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
