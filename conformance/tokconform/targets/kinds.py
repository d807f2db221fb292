"""The kinds of target, and a description of one that another process can open too."""

import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from tokconform.core.model import CheckError
from tokconform.core.offset_units import OffsetUnit
from tokconform.targets.base import Target
from tokconform.targets.http.address import ServerOptions
from tokconform.targets.libraries import open_library
from tokconform.targets.process import Process
from tokconform.targets.python import BorrowedTokenizer, host_command
from tokconform.vocabularies import PLACEHOLDERS, Vocabulary, chat
from tokref.formats import FORMATS

_MARKS = ("{name}", "{folder}", chat.PLACEHOLDER, *PLACEHOLDERS)
_PLACEHOLDER = re.compile("|".join(map(re.escape, _MARKS)))
_LIKE_A_PLACEHOLDER = re.compile(
    r"(?<!\$)(?<!\\[pP])\{[A-Za-z][\w.-]*\}"
)  # but not ${HOME} or \p{L}


@dataclass(frozen=True)
class Kind:
    option: str  # the option of `check` that names such a target; empty if only the API can
    open: Callable[["TargetSpec", Vocabulary, float], Target]
    is_library: bool = False  # it is compared with the reference, and is not the user's port
    takes_files: bool = False  # its name may hold placeholders, so it can be given probes
    in_workers: bool = True  # another process can open it


@dataclass(frozen=True, eq=False)
class TargetSpec:
    kind: Kind
    name: str  # as the user gave it: a library, a command, or MODULE:ATTR
    tokenizer: Any = None  # for OBJECT
    interpreter: str | None = None  # for --python
    server: ServerOptions = field(default_factory=ServerOptions)  # for --url

    @property
    def formats(self) -> tuple[str, ...]:
        """The formats in which a port's command takes the vocabulary."""
        taken = {found for mark, (found, _) in PLACEHOLDERS.items() if mark in self.name}
        taken = {FORMATS[name].version_of or name for name in taken}
        return tuple(sorted(taken)) if self.kind.takes_files else ()

    @property
    def flags(self) -> list[str]:
        """The words of a command line that name this target."""
        own = [f"--{self.kind.option}", self.name] if self.kind.option else []
        own += self.server.flags
        return own + (["--interpreter", self.interpreter] if self.interpreter else [])

    @property
    def warnings(self) -> list[str]:
        """Braces may be meant for the port's own command, so an unknown placeholder is no error."""
        found = _LIKE_A_PLACEHOLDER.findall(self.name)
        warnings = []
        for mark in dict.fromkeys(found if self.kind.takes_files else ()):
            if mark not in _MARKS:
                close = get_close_matches(mark.lower(), _MARKS, n=1)
                hint = f"Did you mean {close[0]}?" if close else "See `tokconform list formats`."
                warnings.append(
                    f"{mark} is not a placeholder, so the port gets it unchanged. {hint}"
                )
        return warnings

    def open(self, vocabulary: Vocabulary, timeout: float) -> Target:
        target = self.kind.open(self, vocabulary, timeout)
        # In tokenizer.json, as in any unit but bytes, a span holds whole characters.
        from_json = "tokenizer.json" in self.formats or self.kind is SERVER
        whole = target.unit is not OffsetUnit.BYTES or from_json
        if whole and vocabulary.authority == "tiktoken":
            target.narrows_to = vocabulary.tokens
        return target


def _open_library(spec: TargetSpec, vocabulary: Vocabulary, timeout: float) -> Target:
    return open_library(spec.name, vocabulary)


def _open_port(spec: TargetSpec, vocabulary: Vocabulary, timeout: float) -> Target:
    return Process(_words(spec.name, vocabulary), timeout)


def _open_python(spec: TargetSpec, vocabulary: Vocabulary, timeout: float) -> Target:
    """It runs in a process of its own, so that it may crash or hang."""
    if spec.interpreter and not shutil.which(spec.interpreter):
        raise CheckError(
            f"--interpreter {spec.interpreter} is not a program. Give the path of a Python, such "
            "as .venv/bin/python."
        )
    words = host_command(spec.name, vocabulary.probe_of or vocabulary.name, spec.interpreter)
    return Process(words, timeout, shown=spec.name)


def _open_object(spec: TargetSpec, vocabulary: Vocabulary, timeout: float) -> Target:
    if isinstance(spec.tokenizer, Target):
        return spec.tokenizer
    return BorrowedTokenizer(spec.tokenizer, vocabulary.probe_of or vocabulary.name)


def _open_server(spec: TargetSpec, vocabulary: Vocabulary, timeout: float) -> Target:
    from tokconform.targets.http.server import Server

    return Server(spec.name, spec.server, vocabulary, timeout)


LIBRARY = Kind("against", _open_library, is_library=True)
OBJECT = Kind("", _open_object, in_workers=False)
PORT = Kind("port", _open_port, takes_files=True)
# One process asks it, so that the requests in flight stay few and its key stays on this machine.
SERVER = Kind("url", _open_server, in_workers=False)
# The kinds of port that an option names. A check takes one of these options at most.
PORT_KINDS = (PORT, Kind("python", _open_python), SERVER)


def _words(command: str, vocabulary: Vocabulary) -> list[str]:
    def fill(mark: re.Match[str]) -> str:
        if mark[0] == "{name}":  # a probe stands in for its parent, pattern and all
            return vocabulary.probe_of or vocabulary.name
        if mark[0] == "{folder}":
            return str(vocabulary.whole_folder())
        if mark[0] == chat.PLACEHOLDER:
            return str(chat.template_file(vocabulary.chat, vocabulary.name))
        format_name, index = PLACEHOLDERS[mark[0]]
        return str(vocabulary.files_for_port(format_name)[index])

    try:
        words = shlex.split(command)
    except ValueError as error:
        raise CheckError(f"The port's command cannot be split into words: {error}.") from None
    if not words:
        raise CheckError("The port's command is empty. Give it as --port 'node adapter.js'.")
    return [_PLACEHOLDER.sub(fill, word) for word in words]
