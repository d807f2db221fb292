"""The variables that an engine of some `Dialect` gives a template, for one conversation."""

import json
from typing import Any

from tokconform.chat.conversation import (
    KEYWORDS,
    REASONING_KEYS,
    Conversation,
    Message,
    is_text,
    texts_of,
    with_json_arguments,
    with_texts,
)
from tokconform.chat.dialect import Dialect, Keywords, Nulls, Reasoning
from tokconform.chat.turns import text_part


def variables_of(given: Conversation, dialect: Dialect) -> dict[str, Any]:
    given, forced = _as_read(given, dialect), dialect.generation_prompt
    variables = {
        "messages": [_message(message, dialect) for message in given["messages"]],
        "add_generation_prompt": given["add_generation_prompt"] if forced is None else forced,
        "documents": given.get("documents") if dialect.passes_documents else None,
    }
    tools = given.get("tools") if dialect.passes_tools else None
    if tools and dialect.rebuilds_tools:
        tools = list(map(_rebuilt_tool, tools))
    if tools is not None or dialect.defines_absent_tools:
        variables["tools"] = tools
    if dialect.thinking is not None:
        variables["enable_thinking"] = dialect.thinking
    return variables | _keywords(given.get(KEYWORDS, {}), dialect.keywords)


def _as_read(value: Any, dialect: Dialect) -> Any:
    """A JSON value after the engine's own types have held it."""
    if isinstance(value, dict):
        keys = sorted(value) if dialect.sorts_mappings else list(value)
        if dialect.integer_keys_first:
            keys.sort(key=lambda key: int(key) if key.isdecimal() else float("inf"))
        return {key: _as_read(value[key], dialect) for key in keys}
    if isinstance(value, list):
        return [_as_read(item, dialect) for item in value]
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if whole and dialect.whole_floats_as_integers else value


def _keywords(given: dict[str, Any], way: Keywords) -> dict[str, Any]:
    match way:
        case Keywords.PASSED:
            return given
        case Keywords.IGNORED:
            return {}
        case Keywords.TRUE_ONLY:
            return {name: value for name, value in given.items() if value is not False}
        case Keywords.AS_STRINGS:
            return {n: v if isinstance(v, str) else json.dumps(v) for n, v in given.items()}


def _rebuilt_tool(tool: Any) -> Any:
    match tool:
        case {"function": dict(function)}:
            fields = {key: function.get(key) for key in ("name", "description", "parameters")}
            strict = {"strict": function["strict"]} if "strict" in function else {}
            return {"type": "function", "function": fields | strict}
    return tool


def _rebuilt_call(call: Any) -> Any:
    match call:
        case {"id": call_id, "function": {"name": name, "arguments": arguments}}:
            function = {"arguments": arguments, "name": name}
            return {"id": call_id, "function": function, "type": "function"}
    return call


def _message(message: Message, dialect: Dialect) -> Message:
    if dialect.rebuilds_calls and isinstance(calls := message.get("tool_calls"), list):
        message["tool_calls"] = list(map(_rebuilt_call, calls))
    if dialect.wraps_but_for_results and message.get("role") == "tool":
        message["content"] = "\n".join(texts_of(message))
    elif dialect.wraps_but_for_results and not isinstance(message.get("content"), list):
        message["content"] = list(map(text_part, texts_of(message)))
    if dialect.nulls is Nulls.EMPTY:
        message["content"] = message.get("content") or ""
    if isinstance(content := message.get("content"), list):
        if not dialect.passes_media:
            message["content"] = list(filter(is_text, content))
        if dialect.joins_parts_by is not None:
            message["content"] = dialect.joins_parts_by.join(texts_of(message))
    elif isinstance(content, str) and dialect.wraps_strings:
        message["content"] = [text_part(content)]
    if dialect.strips_content:
        message = with_texts(message, lambda text: text.strip(dialect.spaces))
    if dialect.arguments_as_string:
        message = with_json_arguments(message)
    message = {k: v for k, v in message.items() if v is not None or dialect.nulls is Nulls.KEPT}
    return _with_reasoning(message, dialect.reasoning)


def _with_reasoning(message: Message, way: Reasoning) -> Message:
    if way is Reasoning.DROPPED:
        return {key: value for key, value in message.items() if key not in REASONING_KEYS}
    given = [message[key] for key in REASONING_KEYS if message.get(key) is not None]
    if given and way is Reasoning.COPIED:
        return {"thinking": given[0], **message, "reasoning_content": given[0]}
    return message
