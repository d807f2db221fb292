"""A fault is a value: a known mistake in words, and the edit that makes the reference commit it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tokconform.model import Answer, CheckError, Stage
from tokconform.operations import Op
from tokref import Tokenizer

Vary = Callable[..., Tokenizer | None]


class Clue(NamedTuple):
    """A short failing case, from which a fault's parameter can be guessed."""

    reference: Tokenizer
    op: Op
    data: bytes
    expected: Answer
    got: Answer


@dataclass(frozen=True, eq=False, repr=False)
class Fault:
    name: str
    stage: Stage
    title: str  # this and the two sentences may hold {value}
    mistake: str
    fix: str
    vary: Vary  # takes a tokenizer and any value; gives None if there is nothing to change
    home: str = "gpt2"  # a vocabulary on which it changes answers
    example: str = ""  # a value of its parameter; empty if it takes none
    read: Callable[[str], object] = str  # turns a value's text into what `vary` takes
    tries: tuple[str, ...] = ("",)  # the values to try, unless there is a `guess`
    guess: Callable[[Clue], Iterable[object]] | None = None  # finds values in a failing case
    several: bool = False  # its value may be several, joined by +
    sized: bool = False  # its value is a length, and shorter inputs are answered rightly

    def __call__(self, tokenizer: Tokenizer, value: str = "") -> Tokenizer | None:
        """The tokenizer with this mistake, or None if the mistake has nothing to change in it."""
        try:
            arguments = [self.read(value)] if self.example else []
        except ValueError:
            raise CheckError(
                f"{value!r} is no value for the fault {self.name}. "
                f"An example is {self.name}={self.example}."
            ) from None
        return self.vary(tokenizer, *arguments)

    def __lt__(self, other: "Fault") -> bool:
        return self.name < other.name

    def __repr__(self) -> str:
        return f"<fault {self.name}>"


def fault(
    stage: Stage, title: str, mistake: str, fix: str, *, example: object = "", **options: Any
) -> Callable[[Vary], Fault]:
    """Turn an edit into a Fault that is named after it. `options` are Fault's other fields."""

    def describe(vary: Vary) -> Fault:
        name = vary.__name__.replace("_", "-")
        return Fault(name, stage, title, mistake, fix, vary, example=str(example), **options)

    return describe


class Failure(Exception):
    """Raised where a port would throw or crash. No other exception of a fault stands for that."""


def fail(*_: object) -> Any:
    raise Failure("the fault makes this request fail")
