"""Whether a chat template brings a conversation to the model, and lets the model stop.

- `template-fails`: the template fails on every conversation, or passes a limit of the sandbox. It
  is a warning if it fails on some. It may refuse a system message or tools.
- `template-loses-text`: the user's or the assistant's text is not in the prompt. It is a warning
  for the system's text.
- `no-stop-token`: no stop stands between the assistant's text and the next message, or the end. A
  stop is any file's EOS, an entry of `stop_strings`, or a GGUF's EOT or EOM.
"""

from collections.abc import Iterator
from typing import Any

from tokconform.chat.conversation import Conversation
from tokconform.chat.messages import Outcome
from tokconform.lint.problem import Problem, Severity, quoted, some
from tokconform.lint.published import Published
from tokconform.lint.rendering import (
    ASK,
    ASK_AGAIN,
    REPLY,
    REPLY_AGAIN,
    SYSTEM,
    Renderer,
    exchange,
)
from tokconform.lint.roles import stated_ids
from tokconform.vocabularies.folder import GENERATION_CONFIG, TOKENIZER_CONFIG, Place
from tokref.formats.gguf.tokens import KEY, ROLE_KEYS

# The shortest come first. A template may refuse a system message, but none of the others.
PLAIN = (
    exchange(ASK),
    exchange(ASK, REPLY),
    exchange(ASK, REPLY, ASK_AGAIN),
    exchange(ASK, REPLY, ASK_AGAIN, REPLY_AGAIN),
)
ORDINARY = (*PLAIN, exchange(SYSTEM, ASK), exchange(SYSTEM, ASK, REPLY))
GGUF_STOPS = ("eos_token", "eot_token", "eom_token")


def problems(model: Published, template: Renderer, place: Place) -> Iterator[Problem]:
    broken = [*_failure(template, place), *_lost_text(template, place)]
    yield from broken
    if not any(problem.severity is Severity.ERROR for problem in broken):
        yield from _no_stop(model, template, place)


def _failure(template: Renderer, place: Place) -> Iterator[Problem]:
    failed = [given for given in ORDINARY if template.text(given) is None]
    if not failed or failed[0] not in PLAIN:
        return
    outcome, reason = (rendering := template.render(failed[0])).outcome, rendering.text
    always = len(failed) == len(ORDINARY)
    how = f"raises {quoted(reason, 140)}" if outcome is Outcome.REFUSED else reason
    yield Problem(
        severity=Severity.error_if(always or template.past_limit),
        kind="template-fails",
        file=place.file,
        key=place.key,
        message=f"It fails on {'every' if always else 'an'} ordinary conversation: it {how}.",
        conversation=template.fit(failed[0]),
        fix="Fix the template, so that apply_chat_template renders this conversation.",
    )


def _lost_text(template: Renderer, place: Place) -> Iterator[Problem]:
    lost: dict[str, tuple[Conversation, str]] = {}
    for given in ORDINARY:
        text = template.text(given)
        for message in given["messages"]:
            if text is not None and message["content"] not in text:
                lost.setdefault(message["role"], (given, message["content"]))
    # Some models have no use for a system message, so its loss is the least of these.
    if role := next((role for role in ("user", "assistant", "system") if role in lost), None):
        given, content = lost[role]
        yield Problem(
            severity=Severity.error_if(role != "system"),
            kind="template-loses-text",
            file=place.file,
            key=place.key,
            message=f"The {role}'s text {quoted(content)} is not in the prompt, which is "
            f"{quoted(template.text(given) or '', 200)}.",
            conversation=template.fit(given),
            fix="Print each message's content, or call raise_exception for a role that the model "
            "does not have.",
        )


def _no_stop(model: Published, template: Renderer, place: Place) -> Iterator[Problem]:
    if model.vocabulary.cautions:  # its special tokens are not known, as the report says
        return
    # Some templates end only the last turn with a stop, and some models stop at the next header.
    endings = {
        text.partition(REPLY["content"])[2].partition(ASK_AGAIN["content"])[0]: given
        for given in PLAIN[1:3]
        if (text := template.text(given)) is not None
    }
    if not (endings and model.can_encode):
        model.unchecked.append(f"Whether the model can stop, because no turn of {place} was read.")
        return
    stops, stop_place = _stops(model)
    stop_texts = _stop_texts(model)
    written = [n for ending in endings for n in model.encode(ending)]
    if stops.intersection(written) or any(s in end for s in stop_texts for end in endings):
        return
    controls = {token.id for token in model.added.values() if token.content.strip()}
    ending = max(endings, key=lambda text: not controls.isdisjoint(model.encode(text)))
    named = [model.text_of(n) for n in sorted(stops) if n in model.spellings]
    stated = (
        f"the only stop is {some(named)}" if len(named) == 1 else f"the stops are {some(named)}"
    )
    fix = "End the assistant's turn with eos_token."
    at_fault = place
    # If the template ends the turn with a token of its own, the list of stops is what lacks it.
    if (own := next((n for n in model.encode(ending) if n in controls), None)) is not None:
        at_fault = stop_place
        fix = f"Name {quoted(model.text_of(own))} (ID {own}) as a stop, or end the turn with one."
    yield Problem(
        severity=Severity.ERROR,
        kind="no-stop-token",
        file=at_fault.file,
        key=at_fault.key,
        message=f"The template in {place.file} follows the assistant's text with "
        f"{quoted(ending) if ending else 'nothing'}, but "
        f"{stated if named else 'no file names a stop'}. Generation would run on past the turn.",
        conversation=template.fit(endings[ending]),
        fix=fix,
    )


def _stops(model: Published) -> tuple[set[int], Place]:
    """The IDs that any file names as a stop, and the place that generation reads first."""
    configuration = model.configuration
    stated: list[tuple[Place, list[Any]]] = [
        (Place(model.main_file, KEY + ROLE_KEYS[name]), [role.id])
        for name in GGUF_STOPS
        if (role := model.metadata.roles.get(name))
    ]
    stated += stated_ids(model, "eos_token")
    tokens = [m.content for m in configuration.mentions if m.role == "eos_token"]
    tokens.append(configuration.special_tokens.get("eos_token", ""))
    stated.append((Place(TOKENIZER_CONFIG, "eos_token"), [*map(model.ids.get, tokens)]))
    return {n for _, ids in stated for n in ids if isinstance(n, int)}, stated[0][0]


def _stop_texts(model: Published) -> list[str]:
    _, stated = model.configuration.of_model(GENERATION_CONFIG, "stop_strings") or (None, [])
    listed = stated if isinstance(stated, list) else [stated]
    return [text for text in listed if text and isinstance(text, str)]
