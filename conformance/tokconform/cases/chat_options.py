"""Conversations for a port that says chat_options: keywords, documents and continued messages.

What a template takes is read off its own text, and a case is kept if it changes the rendering.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from tokconform.cases.chat_today import (
    ANSWER,
    ASK,
    CITY,
    MEDIA,
    SYSTEM,
    TOOLS,
    Named,
    read_template,
    thinking,
)
from tokconform.cases.recipe import Context
from tokconform.chat.conversation import (
    CONTINUE,
    KEYWORDS,
    REASONING_KEYS,
    Conversation,
    with_json_arguments,
)
from tokconform.chat.shapes import MARK, shows_mark
from tokconform.chat.turns import calling, conversation, say, text_part

DOCUMENTS = [{"title": "Oslo", "text": " It's <cold>.\n"}, {"title": "Zürich", "text": "It rains."}]
CONTINUED = {"plain": "The answer is", "padded": " The answer is \n", "empty": ""}
# For keywords that take a list or an object: names of tools, tools, and formats of the reply.
STRUCTURED_VALUES = (
    ["browser", "python", "look_up"],
    TOOLS,
    {"type": "json_object"},
    {"type": "json_schema", "json_schema": {"name": "city", "schema": {"type": "string"}}},
)
_CALL = calling(CITY, reasoning_content="Hm.")
PICTURES = conversation(say("user", [MEDIA["image"], MEDIA["video"], text_part(MARK)]))
# A keyword may show in only one of these.
SETTINGS = {
    "question": conversation(ASK),
    "system": conversation(SYSTEM, ASK),
    "reasoning": conversation(ASK, thinking(), ASK, ANSWER, ASK, thinking(), prompt=False),
    "calls": conversation(ASK, *_CALL, thinking(), ASK, *_CALL, tools=TOOLS),
}
USUAL_FIELDS = ("role", "content", "tool_calls", "tool_call_id", *REASONING_KEYS)


def options(context: Context) -> Named:
    continuing = partial(conversation, prompt=False, **{CONTINUE: True})
    for name, text in CONTINUED.items():
        yield f"continue/{name}", continuing(ASK, say("assistant", text))
    yield "continue/reasoning", continuing(ASK, thinking())
    yield (
        "continue/parts",
        continuing(ASK, say("assistant", [text_part("One. "), text_part("Two")])),
    )
    yield "continue/false", conversation(ASK, ANSWER, prompt=False, **{CONTINUE: False})
    yield "documents", conversation(ASK, documents=DOCUMENTS)
    yield "documents/with-tools", conversation(SYSTEM, ASK, documents=DOCUMENTS[:1], tools=TOOLS)
    yield "keywords/none", conversation(ASK) | {KEYWORDS: {}}
    yield from ((name, given) for name, given in _other_forms() if context.rendered(given))
    yield from keywords(context)
    yield from _fields(context)


def _other_forms() -> Named:
    for key in REASONING_KEYS[1:]:
        yield key, conversation(ASK, ANSWER | {key: "Hm."}, prompt=False)
    call, result = calling(CITY)
    yield "arguments-as-string", conversation(ASK, with_json_arguments(call), result, tools=TOOLS)
    bare_call = call | {"tool_calls": [call["tool_calls"][0]["function"]]}
    yield "bare-call", conversation(ASK, bare_call, say("tool", "4"), tools=TOOLS)
    yield "bare-tool", conversation(ASK, tools=[TOOLS[0]["function"]])


def keywords(context: Context) -> Named:
    reading = read_template(context)
    settings = SETTINGS | ({"pictures": PICTURES} if shows_mark(context.rendered(PICTURES)) else {})
    for name in reading.keywords():
        values = [*reading.values(name), *STRUCTURED_VALUES]
        for place, setting in settings.items():
            tried = [(value, setting | {KEYWORDS: {name: value}}) for value in values]
            for number, given in enumerate(_telling(context, setting, tried)):
                yield f"keywords/{name}/{place}/{number}", given


def _fields(context: Context) -> Named:
    """Keys that a message has only for this template, such as the `tools` of a system message."""
    reading = read_template(context)
    messages = [SYSTEM, ASK, *calling(CITY), ANSWER]
    if not context.rendered(conversation(*messages)):
        messages = [SYSTEM, ASK, ANSWER]
    setting = conversation(*messages, prompt=False)
    for name in (name for name in reading.fields() if name not in USUAL_FIELDS):
        values = [True, False, "word", TOOLS]
        tried = [(v, setting | {"messages": [m | {name: v} for m in messages]}) for v in values]
        for number, given in enumerate(_telling(context, setting, tried)):
            yield f"fields/{name}/{number}", given


def _telling(
    context: Context, plain: Conversation, tried: Iterable[tuple[Any, Conversation]]
) -> Iterator[Conversation]:
    """Of conversations that differ in one value, one for each thing that the template does.

    Values that are only printed count as one. If a boolean matters, both are kept: an engine may
    get the default's value wrong too.
    """
    default = context.rendered(plain)
    effects: dict[str, list[tuple[Any, Conversation]]] = {}
    for value, given in tried if default else ():
        if text := context.rendered(given):
            printed = default is not None and text.count(str(value)) > default.count(str(value))
            effects.setdefault(text.replace(str(value), "") if printed else text, []).append(
                (value, given)
            )
    if effects.keys() <= {default}:
        return
    for effect, alike in effects.items():
        booleans = [given for value, given in alike if isinstance(value, bool)]
        words = [given for value, given in alike if isinstance(value, str)]
        if len(booleans) == 1:
            yield booleans[0]
        elif effect != default:
            yield (words or [alike[0][1]])[0]
