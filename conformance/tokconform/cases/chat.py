"""Conversations. They are the same for every template, which may refuse some of them."""

import random
from collections.abc import Iterator
from typing import Any

from tokconform.cases.recipe import Context, Recipe
from tokconform.chat.conversation import spell
from tokconform.chat.dialect import NEAR_SPACES, PYTHON_SPACES
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route

Message = dict[str, Any]

MOST_SPECIALS = 8  # of a vocabulary's added tokens, that are tried in content
MIXED = 200  # conversations that are put together at random

CONTENTS = {
    "empty": "",
    "blank": " ",
    "padded": "  Hello  ",
    "line-breaks": "\n\nHello\n\n",
    "crlf": "One\r\nTwo\r\n",
    "paragraphs": "One.\n\nTwo.\n  Three.",
    "full-stop": "Hello.",
    "digits": "1234567",
    "non-ascii": "Grüße, 世界 \U0001f642",
    "decomposed": "e\u0301",
    # In UTF-8 these end with the bytes A0 and 85, which are white space in Latin-1.
    "ends-in-a0": "voil\xe0",
    "ends-in-85": "\xc5",
    "markup": "<b>\"a\" & 'b'</b>",
    "backslashes": "C:\\new\\table \\u0041 $1 $& %s",
    "jinja": "{{ 7 * 7 }} {% if x %} {# y #}",
    "thinking": "<think>\nHm.\n</think>\n\nYes.",
}
ARGUMENTS: dict[str, dict[str, Any]] = {
    "none": {},
    "one": {"city": "Oslo"},
    "key-order": {"zone": "b", "area": "a", "Mode": "c"},
    "integer-keys": {"b": "x", "10": "y", "2": "z"},
    "nested": {"to": {"z": [1, [2, {"y": "x"}]], "a": {}}, "cc": []},
    "non-ascii": {"städte": "Zürich 東京 \U0001f642"},
    "markup": {"html": "<a href='x'>&</a>"},
    "slash": {"url": "a/b"},
    "escapes": {"text": '"a"\\\n\t\r\b\f\x01\x7f\u2028'},
    "padded": {"text": " a "},
    "integers": {"n": 0, "m": -12, "big": 2**53 - 1},
    "whole-float": {"x": 1.0},
    "fraction": {"x": -0.5},
    "long-fraction": {"x": 0.123456789},
    "small-float": {"x": 1e-7, "y": 0.00001},
    "large-float": {"x": 1.5e22},
    "booleans": {"yes": True, "no": False},
    "null": {"nothing": None},
}
PROPERTIES: dict[str, dict[str, Any]] = {
    "none": {},
    "one": {"city": {"type": "string", "description": "A city."}},
    "key-order": {
        "zone": {"type": "string", "description": "A zone."},
        "area": {"type": "integer", "description": "An area."},
    },
    "non-ascii": {"ort": {"type": "string", "description": "Zürich, 東京 \U0001f642"}},
    "markup": {"tag": {"type": "string", "description": "The user's <tag> & a/b."}},
    "enum": {"unit": {"type": "string", "description": "A unit.", "enum": ["°C", "K"]}},
    "numbers": {"x": {"type": "number", "description": "x", "minimum": 0.0, "maximum": 1e-7}},
    "defaults": {"on": {"type": "boolean", "description": "On?", "default": True}},
    "nested": {
        "stops": {
            "type": "array",
            "description": "The stops.",
            "items": {"type": "object", "properties": {"at": {"type": "string"}}},
        }
    },
}
# Each letter is a role: System, User, Assistant or Developer.
TURNS = (
    "U", "SU", "UA", "SUA", "UAU", "SUAU", "UAUAUAU", "S", "A", "AU", "UU", "UAAU", "SSU", "UASU",
    "DU",
)  # fmt: skip
ROLES = {"S": "system", "U": "user", "A": "assistant", "D": "developer"}


def chat(context: Context) -> Iterator[Recipe]:
    yield Recipe("turns", Level.QUICK, _turns, Route.CHAT)
    yield Recipe("content", Level.QUICK, lambda: _content(context), Route.CHAT)
    yield Recipe("tools", Level.QUICK, _tools, Route.CHAT)
    yield Recipe("mixed", Level.STANDARD, lambda: _mixed(context), Route.CHAT)


def _case(name: str, hunts: str, messages: list[Message], prompt: bool = True, **more: Any) -> Case:
    return Case(spell({"messages": messages, "add_generation_prompt": prompt, **more}), name, hunts)


def _say(role: str, content: str | None) -> Message:
    return {"role": role, "content": content}


def _tool(properties: dict[str, Any], name: str = "look_up") -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties}
    function = {"name": name, "description": "Looks it up.", "parameters": parameters}
    return {"type": "function", "function": function}


def _calling(
    *arguments: dict[str, Any], content: str | None = "", result: str = "4"
) -> list[Message]:
    """The assistant's calls, and a result for each. Mistral wants IDs of nine characters."""
    calls = [
        {
            "type": "function",
            "function": {"name": "look_up", "arguments": given},
            "id": f"call{n:05}",
        }
        for n, given in enumerate(arguments)
    ]
    results = [_say("tool", result) | {"tool_call_id": call["id"]} for call in calls]
    return [_say("assistant", content) | {"tool_calls": calls}, *results]


def _turns() -> Iterator[Case]:
    hunts = "a role or a generation prompt that is lost, added or written otherwise"
    for letters in TURNS:
        messages = [_say(ROLES[letter], f"Turn {n}") for n, letter in enumerate(letters, 1)]
        yield _case(f"turns/{letters}/prompt", hunts, messages)
        yield _case(f"turns/{letters}", hunts, messages, prompt=False)


def _specials(context: Context) -> list[str]:
    named = context.vocabulary.chat.special_tokens.values() if context.vocabulary.chat else ()
    added = (token.content for token in context.vocabulary.added)
    return list(dict.fromkeys([*named, *added]))[:MOST_SPECIALS]


def _content(context: Context) -> Iterator[Case]:
    for char in PYTHON_SPACES + NEAR_SPACES:
        hunts = "another set of white space than Python's"
        yield _case(f"space/U+{ord(char):04X}", hunts, [_say("user", f"{char}a{char}")])
    for name, text in CONTENTS.items():
        hunts = "content that is trimmed, escaped, or encoded apart from the template's text"
        yield _case(f"content/{name}", hunts, [_say("user", text)])
        everywhere = [_say(role, text) for role in ("system", "user", "assistant")]
        yield _case(f"content/{name}/each-role", hunts, [*everywhere, _say("user", "a")])
    for place, special in enumerate(_specials(context)):
        hunts = "special tokens in content"
        yield _case(f"special/{place}", hunts, [_say("user", special)])
        yield _case(f"special/{place}/inside", hunts, [_say("user", f"a {special} b{special}c")])


def _tools() -> Iterator[Case]:
    hunts = "JSON that is ordered, spaced, escaped or rounded otherwise than Python's"
    ask, one, tools = _say("user", "Hi"), ARGUMENTS["one"], [_tool(PROPERTIES["one"])]
    for name, properties in PROPERTIES.items():
        yield _case(f"tool/{name}", hunts, [ask], tools=[_tool(properties)])
    for name, arguments in ARGUMENTS.items():
        yield _case(f"call/{name}", hunts, [ask, *_calling(arguments)], tools=tools)
    hunts = "tools and their calls, in the shapes that clients send"
    yield _case("tool/no-tools", hunts, [ask], tools=[])
    yield _case("tool/two", hunts, [ask], tools=[*tools, _tool({}, "add")])
    yield _case("tool/system", hunts, [_say("system", "Be brief."), ask], tools=tools)
    yield _case("call/two", hunts, [ask, *_calling(one, {})], tools=tools)
    yield _case("call/undeclared", hunts, [ask, *_calling(one)])
    yield _case("call/last", hunts, [ask, _calling(one)[0]], prompt=False, tools=tools)
    yield _case("call/with-text", hunts, [ask, *_calling(one, content=" Wait. ")], tools=tools)
    yield _case("call/null-content", hunts, [ask, *_calling(one, content=None)], tools=tools)
    yield _case("call/json-result", hunts, [ask, *_calling(one, result='{"é": 1.0}')], tools=tools)
    answered = [ask, *_calling(one), _say("assistant", "Four."), ask]
    yield _case("call/answered", hunts, answered, tools=tools)
    yield _case("null-content", hunts, [ask, _say("assistant", None), ask])


def _mixed(context: Context) -> Iterator[Case]:
    rng = random.Random(0)
    fragments = [*CONTENTS.values(), *_specials(context), *PYTHON_SPACES]

    def say(role: str) -> Message:
        return _say(role, "".join(rng.choices(fragments, k=rng.randint(1, 3))))

    for number in range(MIXED):
        messages = [say("system"), say("user")][rng.randint(0, 1) :]
        for _ in range(rng.randint(0, 3)):
            if rng.random() < 1 / 3:
                messages += _calling(rng.choice(list(ARGUMENTS.values())))
            messages += [say("assistant"), say("user")]
        tools = {"tools": [_tool(rng.choice(list(PROPERTIES.values())))]} if number % 2 else {}
        hunts = "mistakes that show only in combination"
        yield _case(f"mixed/{number}", hunts, messages, rng.random() < 3 / 4, **tools)
