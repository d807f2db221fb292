"""Render a chat template in a process of its own, which is ended if the template runs away."""

import atexit
import os
import signal
import sys
import threading
import time
from datetime import date
from functools import cache

import msgspec

from tokconform.chat.conversation import Conversation, spell
from tokconform.chat.dialect import Dialect
from tokconform.chat.messages import (
    CPU_SECONDS,
    LONGEST_TEXT,
    ChatFormat,
    Outcome,
    Rendering,
    Request,
)
from tokconform.core.model import CheckError
from tokconform.targets.pipes import Child, Gone, Silence

HOST = (sys.executable, "-P", "-m", "tokconform.chat.host")
# The host limits a template's time itself. This is for loading transformers on a busy machine.
LONGEST_SILENCE = 600  # seconds
LONGEST_LINE = 7 * LONGEST_TEXT  # JSON spells a character in six bytes at most

_encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(Rendering).decode


class _Host:
    """One serves all templates, since it takes seconds to load. It ends when this process does."""

    def __init__(self) -> None:
        self.child: Child | None = None
        self.chat: ChatFormat | None = None  # what the child was last told
        self.lock = threading.Lock()
        atexit.register(self.stop)

    def render(self, chat: ChatFormat, request: Request) -> Rendering:
        with self.lock:
            child = self.child = self.child or Child(HOST)
            lines = [request] if chat is self.chat else [chat, request]
            self.chat = chat
            try:
                child.send(_encode_lines(lines))
                return _decode(child.line(time.monotonic() + LONGEST_SILENCE, LONGEST_LINE))
            except (Gone, Silence):
                self.stop()
            except BaseException:  # its reply would be taken for that of the next request
                self.stop()
                raise
        if child.process.returncode == -signal.SIGPROF:
            return Rendering(Outcome.PAST_LIMIT, f"takes over {CPU_SECONDS} s")
        raise CheckError(f"The process that renders chat templates failed: {child.log.text()}")

    def stop(self) -> None:
        if child := self.child:
            self.child = self.chat = None
            child.stop()


@cache
def _host_of(process_id: int) -> _Host:
    """A forked worker must not write to the host of the process that forked it."""
    return _Host()


class Sandbox:
    """A model's templates, under a clock that stands at the day on which this was made."""

    def __init__(self, chat: ChatFormat) -> None:
        self.chat = chat
        self.day = date.today()
        self._runs_away = False

    def render(self, data: bytes, dialect: Dialect | None, day: date | None = None) -> Rendering:
        """The conversation in a dialect, or with none as transformers itself renders it."""
        request = Request(data.decode(), day or self.day, dialect)
        return _host_of(os.getpid()).render(self.chat, request)

    def text(self, conversation: Conversation) -> str | None:
        """A quick rendering that does not load transformers, for finding what a template accepts.

        None if there is no text. A template that has once gone past a limit is not run again.
        """
        if self._runs_away:
            return None
        rendering = self.render(spell(conversation), Dialect())
        self._runs_away = rendering.outcome in (Outcome.PAST_LIMIT, Outcome.MALFORMED)
        return rendering.text if rendering.outcome is Outcome.RENDERED else None
