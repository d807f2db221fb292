"""Say what is under test, in a form that another process can open too."""

import re
import shlex
import sys
from dataclasses import dataclass
from typing import Any, Literal

from tokconform.model import CheckError
from tokconform.targets.base import Target
from tokconform.targets.oracles import open_oracle
from tokconform.targets.process import Process
from tokconform.vocabularies import PLACEHOLDERS, Vocabulary

_PLACEHOLDER = re.compile("|".join(map(re.escape, ["{name}", *PLACEHOLDERS])))


@dataclass(frozen=True, eq=False)
class TargetSpec:
    kind: Literal["oracle", "port", "python", "object"]
    name: str  # the oracle's name, the command, or MODULE:ATTR
    tokenizer: Any = None  # for "object"

    @property
    def formats(self) -> tuple[str, ...]:
        """The formats in which a port's command takes the vocabulary."""
        taken = {found for mark, (found, _) in PLACEHOLDERS.items() if mark in self.name}
        return tuple(sorted(taken)) if self.kind == "port" else ()

    def open(self, vocabulary: Vocabulary, timeout: float) -> Target:
        name = vocabulary.probe_of or vocabulary.name
        match self.kind:
            case "oracle":
                return open_oracle(self.name, vocabulary)
            case "port":
                return Process(self._words(vocabulary), timeout)
            case "python":  # in a process of its own, so that it may crash or hang
                host = [sys.executable, "-P", "-m", "tokconform.targets.python"]
                return Process([*host, self.name, name], timeout)
        from tokconform.targets.python import adapt

        return adapt(self.tokenizer, name)

    def _words(self, vocabulary: Vocabulary) -> list[str]:
        def fill(mark: re.Match[str]) -> str:
            if mark[0] == "{name}":  # a probe stands in for its parent, pattern and all
                return vocabulary.probe_of or vocabulary.name
            format_name, index = PLACEHOLDERS[mark[0]]
            return str(vocabulary.files(format_name)[index])

        try:
            words = shlex.split(self.name)
        except ValueError as error:
            raise CheckError(f"The port's command cannot be split into words: {error}.") from None
        if not words:
            raise CheckError("The port's command is empty. Give it as --port 'node adapter.js'.")
        return [_PLACEHOLDER.sub(fill, word) for word in words]
