"""Conversations. From edition 3 on, each is fitted to the shapes that the template accepts.

`quick` has roles in many orders, with and without a generation prompt. Content is empty, null or
padded, or holds each white-space character and look-alike, or special tokens. Tools have schemas,
calls and results with nested, non-ASCII and numeric JSON. Reasoning stands in past and present
turns, beside calls, and inside content between the template's own tags. Messages have one part or
several, with placeholders for each kind of media that the template shows. `standard` adds 200
seeded mixtures. All the text is model-written.

Each variable that the template leaves open is tried as a keyword, with both booleans, the usual
efforts, two numbers, a few lists and objects, and the words that stand beside it in the template. A
value that the template computes may be missed.

A few samples show whether the template takes strings or parts in each role, arguments as objects or
strings, a system role, tool calls, several calls at once, and two turns of one side in a row. Each
conversation is then rewritten as far as the template needs.
"""

import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tokconform.cases import chat_today
from tokconform.cases.chat_options import options
from tokconform.cases.editions import FITTED_CHAT
from tokconform.cases.recipe import Context, Recipe
from tokconform.chat.conversation import Message, spell
from tokconform.chat.dialect import NEAR_SPACES, PYTHON_SPACES
from tokconform.chat.turns import calling, conversation, say, tool
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route
from tokconform.vocabularies.chat_probes import OF_TODAY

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
    def recipe(name: str, level: Level, make: Callable[[], Iterable[Case]], edition: int) -> Recipe:
        fitted = max(edition, context.edition) >= FITTED_CHAT
        cases = (lambda: map(context.fitted, make())) if fitted else make
        return Recipe(name, level, cases, Route.CHAT, edition=edition)

    yield recipe("turns", Level.QUICK, _turns, 2)
    yield recipe("content", Level.QUICK, lambda: _content(context), 2)
    yield recipe("tools", Level.QUICK, _tools, 2)
    # A probe template keeps to one subject: mixtures show nothing more on it, and only one probe
    # reads reasoning, parts and keywords.
    is_probe = context.vocabulary.probe_of is not None
    if not (is_probe and context.edition >= FITTED_CHAT):
        yield recipe("mixed", Level.STANDARD, lambda: _mixed(context), 2)
    if is_probe and not context.vocabulary.name.endswith(OF_TODAY):
        return
    yield recipe("today", Level.QUICK, lambda: _today(context), 3)
    if context.chat_options:
        hunts = "keywords, documents and continued messages that do not reach the template"
        yield recipe("options", Level.QUICK, lambda: _named("options", hunts, options(context)), 3)


def _case(name: str, hunts: str, messages: list[Message], prompt: bool = True, **more: Any) -> Case:
    return Case(spell(conversation(*messages, prompt=prompt, **more)), name, hunts)


def _named(group: str, hunts: str, conversations: chat_today.Named) -> Iterator[Case]:
    return (Case(spell(given), f"{group}/{name}", hunts) for name, given in conversations)


def _today(context: Context) -> Iterator[Case]:
    yield from _named(
        "reasoning", "reasoning that is lost, kept or moved", chat_today.reasoning(context)
    )
    yield from _named("parts", "parts that are joined or lost", chat_today.parts(context))
    yield from _named("schemas", "tools and results that are rewritten", chat_today.tools())


def _turns() -> Iterator[Case]:
    hunts = "a role or a generation prompt that is lost, added or written otherwise"
    for letters in TURNS:
        messages = [say(ROLES[letter], f"Turn {n}") for n, letter in enumerate(letters, 1)]
        yield _case(f"turns/{letters}/prompt", hunts, messages)
        yield _case(f"turns/{letters}", hunts, messages, prompt=False)


def _specials(context: Context) -> list[str]:
    named = context.vocabulary.chat.special_tokens.values() if context.vocabulary.chat else ()
    added = (token.content for token in context.vocabulary.added)
    return list(dict.fromkeys([*named, *added]))[:MOST_SPECIALS]


def _content(context: Context) -> Iterator[Case]:
    for char in PYTHON_SPACES + NEAR_SPACES:
        hunts = "another set of white space than Python's"
        yield _case(f"space/U+{ord(char):04X}", hunts, [say("user", f"{char}a{char}")])
    for name, text in CONTENTS.items():
        hunts = "content that is trimmed, escaped, or encoded apart from the template's text"
        yield _case(f"content/{name}", hunts, [say("user", text)])
        everywhere = [say(role, text) for role in ("system", "user", "assistant")]
        yield _case(f"content/{name}/each-role", hunts, [*everywhere, say("user", "a")])
    for place, special in enumerate(_specials(context)):
        hunts = "special tokens in content"
        yield _case(f"special/{place}", hunts, [say("user", special)])
        yield _case(f"special/{place}/inside", hunts, [say("user", f"a {special} b{special}c")])


def _tools() -> Iterator[Case]:
    hunts = "JSON that is ordered, spaced, escaped or rounded otherwise than Python's"
    ask, one, tools = say("user", "Hi"), ARGUMENTS["one"], [tool(PROPERTIES["one"])]
    for name, properties in PROPERTIES.items():
        yield _case(f"tool/{name}", hunts, [ask], tools=[tool(properties)])
    for name, arguments in ARGUMENTS.items():
        yield _case(f"call/{name}", hunts, [ask, *calling(arguments)], tools=tools)
    hunts = "tools and their calls, in the shapes that clients send"
    yield _case("tool/no-tools", hunts, [ask], tools=[])
    yield _case("tool/two", hunts, [ask], tools=[*tools, tool({}, "add")])
    yield _case("tool/system", hunts, [say("system", "Be brief."), ask], tools=tools)
    yield _case("call/two", hunts, [ask, *calling(one, {})], tools=tools)
    yield _case("call/undeclared", hunts, [ask, *calling(one)])
    yield _case("call/last", hunts, [ask, calling(one)[0]], prompt=False, tools=tools)
    yield _case("call/with-text", hunts, [ask, *calling(one, content=" Wait. ")], tools=tools)
    yield _case("call/null-content", hunts, [ask, *calling(one, content=None)], tools=tools)
    yield _case("call/json-result", hunts, [ask, *calling(one, result='{"é": 1.0}')], tools=tools)
    answered = [ask, *calling(one), say("assistant", "Four."), ask]
    yield _case("call/answered", hunts, answered, tools=tools)
    yield _case("null-content", hunts, [ask, say("assistant", None), ask])


def _mixed(context: Context) -> Iterator[Case]:
    rng = random.Random(0)
    fragments = [*CONTENTS.values(), *_specials(context), *PYTHON_SPACES]

    def turn(role: str) -> Message:
        return say(role, "".join(rng.choices(fragments, k=rng.randint(1, 3))))

    for number in range(MIXED):
        messages = [turn("system"), turn("user")][rng.randint(0, 1) :]
        for _ in range(rng.randint(0, 3)):
            if rng.random() < 1 / 3:
                messages += calling(rng.choice(list(ARGUMENTS.values())))
            messages += [turn("assistant"), turn("user")]
        tools = {"tools": [tool(rng.choice(list(PROPERTIES.values())))]} if number % 2 else {}
        hunts = "mistakes that show only in combination"
        yield _case(f"mixed/{number}", hunts, messages, rng.random() < 3 / 4, **tools)
