"""Build the messages and tools of a conversation, in the form that OpenAI's API gave them."""

from typing import Any

from tokconform.chat.conversation import Conversation, Message


def conversation(*messages: Message, prompt: bool = True, **more: Any) -> Conversation:
    return {"messages": list(messages), "add_generation_prompt": prompt, **more}


def say(role: str, content: str | list[Any] | None, **more: Any) -> Message:
    return {"role": role, "content": content, **more}


def text_part(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def tool(properties: dict[str, Any], name: str = "look_up", **more: Any) -> dict[str, Any]:
    """`more` goes into the schema of its parameters, as `required` does."""
    parameters = {"type": "object", "properties": properties, **more}
    function = {"name": name, "description": "Looks it up.", "parameters": parameters}
    return {"type": "function", "function": function}


def calling(*arguments: Any, content: Any = "", result: Any = "4", **more: Any) -> list[Message]:
    """The assistant's calls, and a result for each. Mistral wants IDs of nine characters."""
    calls = [
        {
            "type": "function",
            "function": {"name": "look_up", "arguments": given},
            "id": f"call{n:05}",
        }
        for n, given in enumerate(arguments)
    ]
    results = [say("tool", result, tool_call_id=call["id"]) for call in calls]
    return [say("assistant", content, tool_calls=calls, **more), *results]
