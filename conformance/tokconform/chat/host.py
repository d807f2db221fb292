"""The process that renders chat templates, within limits on time, memory and output.

Jinja's sandbox keeps a template from Python's objects, but not from `{{ 9 ** (9 ** 9) }}`, which
no exception can interrupt. So templates run here, where the system can end them.
"""

import os
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from functools import cache
from types import SimpleNamespace
from typing import Any

import jinja2
import msgspec

from tokconform.chat import conversation, imitation, syntax
from tokconform.chat.messages import (
    CPU_SECONDS,
    DEFAULT,
    FOR_TOOLS,
    LONGEST_TEXT,
    MEMORY_BYTES,
    ChatFormat,
    Outcome,
    Rendering,
    Request,
)

QUOTED_CHARACTERS = 120  # of an error


class TimeOfDay(Exception):
    """The template prints something that no two clocks would agree on."""


def stopped_clock(day: date) -> Callable[[str], str]:
    """`strftime_now`, for a day whose hour is not known."""

    def strftime_now(layout: str) -> str:
        early, late = (datetime.combine(day, t).strftime(layout) for t in (time.min, time.max))
        if early != late:
            raise TimeOfDay(layout)
        return early

    return strftime_now


@cache
def _tokenizer() -> Any:
    """Rendering needs no vocabulary, so transformers is given an empty one."""
    import tokenizers
    import transformers

    empty = tokenizers.Tokenizer(tokenizers.models.BPE())
    return transformers.PreTrainedTokenizerFast(tokenizer_object=empty)


def _by_transformers(chat: ChatFormat, given: dict[str, Any], day: date) -> str:
    from transformers.utils import chat_template_utils

    # Its `strftime_now` calls `datetime.now().strftime`, and there is no setting for that.
    now = SimpleNamespace(strftime=stopped_clock(day))
    chat_template_utils.datetime = SimpleNamespace(now=lambda: now)
    _tokenizer().chat_template = chat.templates
    text: str = _tokenizer().apply_chat_template(
        given["messages"],
        tools=given.get("tools"),
        documents=given.get("documents"),
        add_generation_prompt=given["add_generation_prompt"],
        continue_final_message=given.get(conversation.CONTINUE, False),
        tokenize=False,
        **chat.special_tokens | given.get(conversation.KEYWORDS, {}),
    )
    return text


@contextmanager
def _limits() -> Iterator[None]:
    """Time is the processor's, so a busy machine changes nothing. SIGPROF ends the process."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError, OSError):  # a lower limit is in force, or the system has none
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, before[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, before)


def render(chat: ChatFormat, request: Request) -> Rendering:
    given = conversation.parse(request.conversation.encode())
    if taken := conversation.NOT_KEYWORDS.intersection(given.get(conversation.KEYWORDS, ())):
        return Rendering(Outcome.REFUSED, f"{min(taken)} cannot be a keyword")
    if request.dialect is None:
        _tokenizer()  # loading the library is not the template's time
    try:
        with _limits():
            if request.dialect is None:
                text = _by_transformers(chat, given, request.day)
            else:
                text = imitation.render(chat, given, request.dialect, stopped_clock(request.day))
            if len(text) > LONGEST_TEXT:
                return Rendering(Outcome.PAST_LIMIT, f"writes over {LONGEST_TEXT:,} characters")
            text.encode()  # an escape in a template can spell half of a surrogate pair
    except MemoryError:
        return Rendering(Outcome.PAST_LIMIT, f"needs over {MEMORY_BYTES >> 30} GiB of memory")
    except TimeOfDay:
        return Rendering(Outcome.TIME_OF_DAY, "")
    except jinja2.TemplateSyntaxError as error:
        return Rendering(Outcome.MALFORMED, f"line {error.lineno}: {_words(error)}")
    except ImportError:  # a broken installation, which says nothing of the template
        raise
    except Exception as error:
        try:
            for_tools = "tools" in given and chat.templates.get(FOR_TOOLS)
            _check_syntax(for_tools or chat.templates[DEFAULT])
        except syntax.NotJinja as malformed:
            return Rendering(Outcome.MALFORMED, _words(malformed))
        return Rendering(Outcome.REFUSED, _words(error))
    return Rendering(Outcome.RENDERED, str.__str__(text))


@cache
def _check_syntax(template: str) -> None:
    """Jinja's parser fails on some templates with errors of Python's, as a refusal might."""
    syntax.parse(template)


def _words(error: Exception) -> str:
    return str(error)[:QUOTED_CHARACTERS].encode(errors="replace").decode()


def main() -> None:
    os.environ |= {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_OFFLINE": "1"}
    # Whatever a library prints goes to the log, not among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    chat = ChatFormat({}, {})
    for message in map(msgspec.json.Decoder(ChatFormat | Request).decode, sys.stdin.buffer):
        if isinstance(message, ChatFormat):
            chat = message
        else:
            replies.write(msgspec.json.encode(render(chat, message)) + b"\n")
            replies.flush()


if __name__ == "__main__":
    main()
