"""What a chat template does that serves well, but spoils training on its conversations.

These are warnings, since many templates that serve well have them.

- `earlier-turns-change`: a new message changes the tokens of earlier turns, as when their reasoning
  is dropped. That spoils training on several turns, and loops that append a tool's result.
- `generation-prompt-differs`: the generation prompt's tokens do not begin an assistant's turn, with
  or without reasoning. The model is then prompted with something that it never saw.
- `tool-calls-dropped`: a tool call is left out with no error, which spoils training on tool use.
- `assistant-mask-empty`: the assistant's text is in no `{% generation %}` block, so a loss cannot
  be limited to the assistant's tokens.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from tokconform.chat.conversation import REASONING_KEYS, Conversation, Message, shared_start
from tokconform.chat.shapes import ARGUMENTS, TOOLS
from tokconform.chat.turns import calling, conversation
from tokconform.lint.problem import Problem, Severity, quoted
from tokconform.lint.published import Published
from tokconform.lint.rendering import ASK, ASK_AGAIN, REPLY, Renderer, exchange
from tokconform.vocabularies.folder import Place

CALL, RESULT = calling(ARGUMENTS, result="It is 3 degrees.")
THOUGHT = "Add them up."
# Templates read reasoning from a key of the message, or from its content.
REASONED = REPLY | dict.fromkeys(REASONING_KEYS, THOUGHT)
REASONED_INLINE = REPLY | {"content": f"<think>\n{THOUGHT}\n</think>\n\n{REPLY['content']}"}
# In each of these, the last message is the one that is added. The shortest come first.
GROWING = (
    (ASK, REPLY, ASK_AGAIN),
    (ASK, CALL, RESULT),
    (ASK, REASONED, ASK_AGAIN),
    (ASK, CALL, RESULT, REPLY, ASK_AGAIN),
)
GENERATION_TAG = re.compile(r"\{%[-+]?\s*(end)?generation\s*[-+]?%\}")
OPEN, CLOSE = "\ue000", "\ue001"  # private-use characters, which mark the ends of the mask


class Flaw(NamedTuple):
    kind: str
    conversation: Conversation
    message: str
    fix: str


def problems(
    model: Published, template: Renderer, place: Place, tools_place: Place
) -> Iterator[Problem]:
    flaws = [*_dropped_calls(template), *_empty_mask(template)]
    if model.can_encode:
        flaws = [*_changed_prefix(model, template), *_other_prompt(model, template), *flaws]
    for kind, given, message, fix in flaws:
        file, key = tools_place if "tools" in given else place
        yield Problem(
            severity=Severity.WARNING,
            kind=kind,
            file=file,
            key=key,
            message=message,
            conversation=template.fit(given),
            fix=fix,
        )


def _changed_prefix(model: Published, template: Renderer) -> Iterator[Flaw]:
    for messages in GROWING:
        tools = {"tools": TOOLS} if CALL in messages else {}
        longer = exchange(*messages) | tools
        before, after = template.text(exchange(*messages[:-1]) | tools), template.text(longer)
        if before and after and (parting := _parting(model, before, after)):
            yield Flaw(
                "earlier-turns-change",
                longer,
                "The last message changes the tokens of the turns before it: {} becomes {}.".format(
                    *parting
                ),
                "For training, render each turn in the same way whatever follows it.",
            )
            return


def _other_prompt(model: Published, template: Renderer) -> Iterator[Flaw]:
    prompt = template.text(exchange(ASK))
    # A prompt that opens the reasoning is right if a turn with reasoning begins with it.
    replies: tuple[Message, ...] = (REPLY, REASONED, REASONED_INLINE)
    turns = [text for reply in replies if (text := template.text(exchange(ASK, reply)))]
    if not (prompt and turns):
        return
    partings = [_parting(model, prompt, turn) for turn in turns]
    header = turns[0].removeprefix(prompt).partition(REPLY["content"])[0]
    if partings[0] and all(partings):
        message = "The generation prompt has {} where an assistant's turn has {}."
        message = message.format(*partings[0])
    elif header.strip() and prompt == template.text(conversation(ASK, prompt=False)):
        message = f"There is no generation prompt, but an assistant's turn begins {quoted(header)}."
    else:
        return
    fix = "With add_generation_prompt, write exactly the tokens that begin an assistant's turn."
    yield Flaw("generation-prompt-differs", exchange(ASK, REPLY), message, fix)


def _dropped_calls(template: Renderer) -> Iterator[Flaw]:
    given = exchange(ASK, CALL) | {"tools": TOOLS}
    text = template.text(given)
    if text is not None and not all(value in text for value in ARGUMENTS.values()):
        message = "The assistant's tool call is left out of the prompt, with no error."
        fix = "Print tool_calls, or call raise_exception for them if the model has no tools."
        yield Flaw("tool-calls-dropped", given, message, fix)


def _empty_mask(template: Renderer) -> Iterator[Flaw]:
    def mark(tag: re.Match[str]) -> str:
        return CLOSE + tag[0] if tag[1] else tag[0] + OPEN

    own = template.chat.templates
    marked = {name: GENERATION_TAG.sub(mark, text) for name, text in own.items()}
    given = exchange(ASK, REPLY)
    if template.text(given) is None:
        return
    text = Renderer(replace(template.chat, templates=marked)).text(given) if marked != own else ""
    if REPLY["content"] not in "".join(re.findall(f"(?s){OPEN}(.*?){CLOSE}", text or "")):
        yield Flaw(
            "assistant-mask-empty",
            given,
            "The assistant's text is in no {% generation %} block, so the mask that "
            "return_assistant_tokens_mask gives leaves it out of the loss.",
            "Put {% generation %} and {% endgeneration %} around that text and its stop token.",
        )


def _parting(model: Published, shorter: str, longer: str) -> tuple[str, str] | None:
    """How the two go on from where they part, unless the tokens of one begin the other's."""
    first, second = model.encode(shorter), model.encode(longer)
    if second[: len(first)] == first:
        return None
    if longer.startswith(shorter):  # the last token is joined to what follows it
        at = next(n for n, token in enumerate(first) if second[n : n + 1] != [token])
        old, new = (
            " ".join(quoted(model.text_of(n)) for n in ids[at : at + 2]) for ids in (first, second)
        )
        return f"the tokens {old}", new
    # Begin at a line or a tag, so that no token is shown in part.
    at = shared_start(shorter, longer)
    at = max(at - 20, shorter.rfind("<", 0, at + 1), shorter.rfind("\n", 0, at), 0)
    return quoted(shorter[at:]), quoted(longer[at:])
