"""Conversations with reasoning, lists of parts, and tools with the schemas that clients write."""

from collections.abc import Iterator
from typing import Any

from tokconform.cases.recipe import Context
from tokconform.chat.conversation import Conversation, Message
from tokconform.chat.keywords import Reading
from tokconform.chat.shapes import MARK, shows_mark
from tokconform.chat.turns import calling, conversation, say, text_part, tool

Named = Iterator[tuple[str, Conversation]]

ASK, ANSWER, SYSTEM = say("user", "Hi"), say("assistant", "Hello."), say("system", "Be brief.")
CITY = {"city": "Oslo"}
TOOLS = [tool({"city": {"type": "string", "description": "A city."}}, required=["city"])]
REASONINGS = {"plain": "Hm.", "padded": "\n Hm.\n\nYes. \n", "empty": ""}
# Placeholders for what is not text. None has an address that an engine could fetch.
MEDIA: dict[str, dict[str, Any]] = {
    "image": {"type": "image"},
    "image-url": {"type": "image_url", "image_url": {"url": "data:,"}},
    "video": {"type": "video"},
    "audio": {"type": "audio"},
    "thinking": {"type": "thinking", "thinking": "Hm."},
}
STRING, INTEGER = {"type": "string"}, {"type": "integer"}
PLACE = {
    "type": "object",
    "description": "A place.",
    "properties": {"name": STRING | {"description": "Its name."}, "floor": INTEGER},
    "required": ["name", "floor"],
}
SCHEMAS: dict[str, dict[str, Any]] = {
    "scalars": {"s": STRING, "i": INTEGER, "n": {"type": "number"}, "b": {"type": "boolean"}},
    "arrays": {
        f"of_{name}": {"type": "array", "items": {"type": name}}
        for name in ("string", "number", "integer", "boolean", "object")
    },
    "open": {"list": {"type": "array"}, "map": {"type": "object"}, "any": {"description": "Any."}},
    "objects": {"place": PLACE, "places": {"type": "array", "items": PLACE}},
    "defaults": {
        "unit": STRING | {"enum": ["C", "F"], "default": "C"},
        "count": INTEGER | {"default": 3, "minimum": 1},
    },
    "nullable": {
        "name": STRING | {"nullable": True},
        "names": {"type": "array", "items": STRING, "nullable": True},
    },
    "type-lists": {
        "note": {"type": ["string", "null"]},
        "only": {"type": ["string"]},
        "notes": {"type": "array", "items": {"type": ["string", "null"]}},
    },
    "unions": {
        "one": {
            "oneOf": [PLACE, STRING | {"description": "A name.", "default": "a"}],
            "default": "a",
        },
        "any": {"anyOf": [STRING, INTEGER]},
    },
}


def thinking(reasoning: str = "Hm.", content: str | list[Any] = "Hello.") -> Message:
    return say("assistant", content, reasoning_content=reasoning)


def read_template(context: Context) -> Reading:
    """It is parsed in this process only once the sandbox has shown that this takes little time."""
    chat = context.vocabulary.chat
    return Reading(chat.templates.values() if chat and context.rendered(conversation(ASK)) else ())


def reasoning(context: Context) -> Named:
    """Templates keep the reasoning of the present turn, and most drop that of past turns."""
    for name, text in REASONINGS.items():
        call = calling(CITY, reasoning_content=text)
        yield f"{name}/present", conversation(ASK, thinking(text), prompt=False)
        yield f"{name}/past", conversation(ASK, thinking(text), ASK)
        yield f"{name}/present-call", conversation(ASK, *call, tools=TOOLS)
        yield f"{name}/past-call", conversation(ASK, *call, thinking(text), ASK, tools=TOOLS)
    yield "alone", conversation(ASK, thinking(content=""), prompt=False)
    yield "answered-call", conversation(ASK, *calling(CITY), thinking(), prompt=False, tools=TOOLS)
    yield "with-parts", conversation(ASK, thinking(content=[text_part("Yes.")]), prompt=False)
    inline = {"whole": "<think>\nHm.\n</think>\n\nYes.", "open": "<think>Hm."}
    for number, tag in enumerate(read_template(context).tags()):
        text = f"One {tag} two."
        forms: dict[str, Any] = {"string": text, "parts": [text_part(text)]}
        for form, content in forms.items():
            if context.rendered(given := conversation(ASK, say("assistant", content), ASK)):
                yield f"tag-{number}/{form}", given
    for name, text in inline.items():
        call = calling(CITY, content=text)
        yield f"inline-{name}/present", conversation(ASK, say("assistant", text), prompt=False)
        yield f"inline-{name}/past", conversation(ASK, say("assistant", text), ASK)
        yield f"inline-{name}/past-call", conversation(ASK, *call, ANSWER, ASK, tools=TOOLS)


def _in_each_role(content: list[Any]) -> Named:
    yield "user", conversation(say("user", content))
    yield "system", conversation(say("system", content), ASK)
    yield "system-with-tools", conversation(say("system", content), ASK, tools=TOOLS)
    yield "past", conversation(ASK, say("assistant", content), ASK)
    yield "present", conversation(ASK, say("assistant", content), prompt=False)
    yield "result", conversation(ASK, *calling(CITY, result=content), tools=TOOLS)


def parts(context: Context) -> Named:
    """A kind of part is tried in each role in which the template shows it."""
    one, two = text_part(" One. "), text_part(f"{MARK}\n")
    for name, content in {"one": [one], "two": [one, two]}.items():
        yield from ((f"{name}/{role}", given) for role, given in _in_each_role(content))
    without = {role: context.rendered(given) for role, given in _in_each_role([one, two])}
    for name, part in MEDIA.items():
        for role, given in _in_each_role([part, one, part, two]):
            if shows_mark(text := context.rendered(given)) and text != without[role]:
                yield f"{name}/{role}", given


def tools() -> Named:
    for name, properties in SCHEMAS.items():
        yield name, conversation(ASK, tools=[tool(properties, required=list(properties)[:2])])
    bare = {"type": "function", "function": {"name": "now", "description": "Tells the time."}}
    yield "no-parameters", conversation(ASK, tools=[bare])
    more = {"strict": True, "response": PLACE}
    yield (
        "more-keys",
        conversation(ASK, tools=[TOOLS[0] | {"function": TOOLS[0]["function"] | more}]),
    )
    call, *results = calling(CITY, {"city": "Rome", "days": [1, 2]}, content="Wait.")
    results[1]["content"] = "5"
    named = [result | {"name": "look_up"} for result in results]
    yield "named-results", conversation(ASK, call, *named, tools=TOOLS)
    yield "reversed-results", conversation(ASK, call, *reversed(results), tools=TOOLS)
    yield "two-rounds", conversation(SYSTEM, ASK, *calling(CITY), *calling({}), tools=TOOLS)
    yield "interrupted", conversation(ASK, *calling(CITY), ASK, tools=TOOLS)
    yield "result-last", conversation(ASK, *calling(CITY), prompt=False, tools=TOOLS)
    wrapped = say("user", "<tool_response>\n4\n</tool_response>")
    yield "result-as-user", conversation(ASK, thinking(), wrapped, tools=TOOLS)
