"""The catalogue of known mistakes, and the reference with some of them switched on."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from importlib import import_module
from typing import NamedTuple

from tokconform.faults.fault import CATALOGUE, Clue, Fault
from tokconform.model import CheckError, Stage
from tokref import Tokenizer, VocabularyError

__all__ = ["CATALOGUE", "Choice", "Clue", "Fault", "by_stage", "candidates", "switch_on"]

# Faults are switched on in this order: those deep in the pipeline before those around it.
for _module in ("load", "merge", "split", "classes", "added", "text", "limits", "decode"):
    import_module(f"{__name__}.{_module}")

_ORDER = {name: place for place, name in enumerate(CATALOGUE)}
DECODING = (Stage.DECODE, Stage.STREAM)


class Choice(NamedTuple):
    """A fault with a value for its parameter. It is written NAME or NAME=VALUE."""

    name: str
    value: str = ""

    @classmethod
    def parse(cls, text: str) -> "Choice":
        name, _, value = text.partition("=")
        if name not in CATALOGUE:
            close = get_close_matches(name, CATALOGUE, n=1)
            hint = f"Did you mean {close[0]}? " if close else ""
            raise CheckError(
                f"There is no fault named {name!r}. {hint}See `tokconform list faults`."
            )
        if value and not CATALOGUE[name].example:
            raise CheckError(f"The fault {name} takes no value.")
        return cls(name, value or CATALOGUE[name].example)

    def __str__(self) -> str:
        return f"{self.name}={self.value}" if self.value else self.name

    @property
    def fault(self) -> Fault:
        return CATALOGUE[self.name]

    def say(self, sentence: str) -> str:
        return sentence.replace("{value}", self.value)


def by_stage() -> list[Choice]:
    """The whole catalogue, each fault with its example value."""
    choices = [Choice(fault.name, fault.example) for fault in CATALOGUE.values()]
    return sorted(choices, key=lambda choice: list(Stage).index(choice.fault.stage))


def switch_on(tokenizer: Tokenizer, choices: Iterable[Choice]) -> Tokenizer | None:
    """None if one of the faults has no stage to vary here."""
    varied: Tokenizer | None = tokenizer
    for choice in sorted(choices, key=lambda choice: (_ORDER[choice.name], choice.value)):
        try:
            varied = varied and choice.fault.vary(varied, *[choice.value] * bool(choice.value))
        except VocabularyError:
            return None
        except (ValueError, LookupError):
            raise CheckError(
                f"{choice.value!r} is no value for the fault {choice.name}. "
                f"An example is {choice.name}={choice.fault.example}."
            ) from None
    return varied


def candidates(clue: Clue) -> Iterator[Choice]:
    """Every fault that could bear on the clue's operation, with each value worth trying."""
    for fault in CATALOGUE.values():
        if fault.stage is Stage.LOAD or (fault.stage in DECODING) != clue.op.takes_text:
            for value in dict.fromkeys(fault.guess(clue)):
                yield Choice(fault.name, str(value))
