"""The catalogue of known mistakes, and the reference with some of them switched on."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from types import MappingProxyType
from typing import Any, NamedTuple

from tokconform.faults.bpe import compound, load, merge
from tokconform.faults.common import added, classes, decode, ids, limits, split, text
from tokconform.faults.fault import Clue, Fault
from tokconform.model import CheckError, Stage
from tokref import Tokenizer, VocabularyError

__all__ = ["CATALOGUE", "Choice", "Clue", "Fault", "by_stage", "candidates", "switch_on"]

# Faults are switched on in this order: those deep in the pipeline before those around it.
_MODULES = (load, ids, merge, split, added, classes, compound, text, limits, decode)
CATALOGUE: Mapping[str, Fault] = MappingProxyType(
    {f.name: f for module in _MODULES for f in vars(module).values() if isinstance(f, Fault)}
)
_ORDER = {fault: place for place, fault in enumerate(CATALOGUE.values())}
DECODING = (Stage.DECODE, Stage.STREAM)


class Choice(NamedTuple):
    """A fault with a value for its parameter. It is written NAME or NAME=VALUE."""

    fault: Fault
    value: str = ""

    @classmethod
    def parse(cls, written: str) -> "Choice":
        name, _, value = written.partition("=")
        if not (fault := CATALOGUE.get(name)):
            close = get_close_matches(name, CATALOGUE, n=1)
            hint = f"Did you mean {close[0]}? " if close else ""
            raise CheckError(
                f"There is no fault named {name!r}. {hint}See `tokconform list faults`."
            )
        if value and not fault.example:
            raise CheckError(f"The fault {name} takes no value.")
        return cls(fault, value or fault.example)

    def __str__(self) -> str:
        return f"{self.name}={self.value}" if self.value else self.name

    def __reduce__(self) -> tuple[Any, ...]:
        """A fault holds functions, so a choice goes to another process as it is written."""
        return Choice.parse, (str(self),)

    @property
    def name(self) -> str:
        return self.fault.name

    def say(self, sentence: str) -> str:
        return sentence.replace("{value}", self.value)


def by_stage() -> list[Choice]:
    """The whole catalogue, each fault with its example value."""
    choices = [Choice(fault, fault.example) for fault in CATALOGUE.values()]
    return sorted(choices, key=lambda choice: list(Stage).index(choice.fault.stage))


def switch_on(tokenizer: Tokenizer, choices: Iterable[Choice]) -> Tokenizer | None:
    """The tokenizer with all these faults, or None if one of them has nothing to change in it.

    Faults from outside the catalogue are switched on after those in it.
    """
    varied: Tokenizer | None = tokenizer
    try:
        for fault, value in sorted(choices, key=lambda c: (_ORDER.get(c.fault, len(_ORDER)), c)):
            varied = varied and fault(varied, value)
    except VocabularyError:
        return None
    return varied


def candidates(clue: Clue) -> Iterator[Choice]:
    """Every fault that could bear on the clue's operation, with each value worth trying."""
    for fault in CATALOGUE.values():
        if fault.stage is Stage.LOAD or (fault.stage in DECODING) != clue.op.takes_text:
            for value in dict.fromkeys(fault.guess(clue) if fault.guess else fault.tries):
                yield Choice(fault, str(value))
