"""Conversations in OpenAI's format, which all servers with chat follow, and what it cannot say.

Servers rename or refuse roles beyond OpenAI's four, and take an empty list of tools for none. They
change or refuse a message, tool or call that is not in OpenAI's form, and would load a part that is
not text. Such conversations are `undefined`. A server parses a tool call's arguments from a string,
so an object is sent as a string, and a conversation whose arguments are a string already is
`undefined`.

llama.cpp also rewrites some conversations, and no cause names that. Build 9222 gives a tool empty
`parameters` if it has none. It continues a message by adding its text to the generation prompt, or
leaves the message out if it is empty.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from tokconform.chat.conversation import (
    CONTINUE,
    KEYWORDS,
    Conversation,
    is_text,
    with_json_arguments,
)

GENERATION_PROMPT, DOCUMENTS = "add_generation_prompt", "documents"
ROLES = ("system", "user", "assistant", "tool")
MESSAGE_KEYS = {"role", "content", "tool_calls", "tool_call_id", "name", "reasoning_content"}


def request_of(**switches: bool) -> Callable[[Conversation], dict[str, Any]]:
    """The conversation's own keys win over the switches."""
    return lambda chat: (
        switches | chat | {"messages": [*map(with_json_arguments, chat["messages"])]}
    )


def needed(chat: Conversation) -> Iterator[str]:
    """The fields that a server must know, if it is to render this conversation as it is meant."""
    yield from (key for key in (KEYWORDS, CONTINUE, DOCUMENTS) if chat.get(key))
    if not (chat[GENERATION_PROMPT] or chat.get(CONTINUE)):
        yield GENERATION_PROMPT


def lacks(fields: Collection[str], chat: Conversation) -> str:
    field = next((field for field in needed(chat) if field in fields), None)
    return f"this server takes no {field}" if field else ""


def beyond_openai(chat: Conversation) -> str:
    if chat.get("tools") == []:
        return "the server treats an empty list of tools as no tools"
    if not all(map(_is_tool, chat.get("tools") or ())):
        return "the server takes tools only in OpenAI's form"
    return next(filter(None, map(_beyond_a_message, chat["messages"])), "")


def ends_with_assistant(chat: Conversation) -> str:
    """For a server that continues only an assistant's text, and may do so unasked."""
    last = chat["messages"][-1]
    if not chat.get(CONTINUE) and last.get("role") == "assistant":
        return "the server treats a last assistant message as the start of its reply"
    is_reply = last.get("role") == "assistant" and isinstance(last.get("content"), str)
    if chat.get(CONTINUE) and not is_reply:
        return "the server continues only an assistant's message, and only one that is a string"
    return beyond_openai(chat)


def _beyond_a_message(message: dict[str, Any]) -> str:
    if message.get("role") not in ROLES:
        return "the server renames or refuses roles other than system, user, assistant and tool"
    if not message.keys() <= MESSAGE_KEYS:
        return "the server drops or renames the keys of a message that OpenAI's format lacks"
    content = message.get("content")
    if isinstance(content, list) and not all(map(is_text, content)):
        return "the server would try to load a part that is not text"
    if not isinstance(content, str | list | None):
        return "the server takes content only as a string or a list of parts"
    if not all(map(_is_call, message.get("tool_calls") or ())):
        return "the server takes tool calls only in OpenAI's form, and parses their arguments"
    return ""


def _is_tool(tool: Any) -> bool:
    match tool:
        case {"type": "function", "function": {"name": str()}}:
            return True
    return False


def _is_call(call: Any) -> bool:
    match call:
        case {"id": str(), "type": "function", "function": {"name": str(), "arguments": dict()}}:
            return True
    return False
