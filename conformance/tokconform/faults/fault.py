"""A fault is a mistake in words, with the edit that makes the reference commit it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from tokconform.core.model import Answer, CheckError, Stage
from tokconform.core.operations import Op
from tokconform.faults.values import one_of
from tokref import Tokenizer, VocabularyError
from tokref.models.bpe import BPE
from tokref.models.unigram import Unigram
from tokref.models.wordpiece import WordPiece
from tokref.normalize import SPACE_MARK

Vary = Callable[..., Tokenizer | None]


class Failure(Exception):
    """Raised where a port would throw or crash. No other exception of a fault stands for that."""


def fail(*_: object) -> Any:
    raise Failure("the fault makes this request fail")


# What a tokenizer with faults raises on purpose. Anything else is a bug in a fault's own code.
INTENDED_ERRORS = (Failure, VocabularyError, UnicodeError)


@dataclass(frozen=True)
class Clue:
    """A short failing case, from which a fault's parameter can be guessed."""

    reference: Tokenizer
    varied: Tokenizer  # the reference with the faults that were found before
    op: Op
    data: bytes
    expected: Answer  # what `varied` gives
    got: Answer
    others: tuple["Clue", ...] = ()  # a few standard cases of its kind, which may pass

    @cached_property
    def text(self) -> str:
        """The input, or for decoding the text that it should give."""
        return (
            self.data.decode(errors="replace")
            if self.op.takes_text
            else self.spelled(self.expected)
        )

    def spelled(self, answer: Answer) -> str:
        """The text that an answer is, or that its IDs stand for."""
        if not answer.ok:
            return ""
        if not self.op.gives_ids:
            return answer.data.decode(errors="surrogateescape")
        t = self.reference
        wrappers = {*t.wrapper[0], *t.wrapper[1]} if self.op is Op.ENCODE_WRAPPED else ()
        data = b"".join(
            t.token_bytes(n) for n in answer.ids if n in t.spellings and n not in wrappers
        )
        text = data.decode(errors="surrogateescape")
        return text if t.model.byte_level else text.replace(SPACE_MARK, " ")

    @property
    def keeps_text(self) -> bool:
        """Whether the port's IDs spell what the right ones do, so that only the cuts differ."""
        return self.got.ok and self.spelled(self.got) == self.spelled(self.expected)

    def is_reproduced_by(self, tokenizer: Tokenizer) -> bool:
        try:
            result = getattr(tokenizer, self.op)(*self.op.takes.arguments(self.data))
            return self.op.gives.from_python(result, True) == self.got.payload and self.got.ok
        except INTENDED_ERRORS:
            return not self.got.ok


class Words(NamedTuple):
    """A mistake as a report tells it."""

    stage: Stage
    title: str
    mistake: str
    fix: str
    more: str | None = None  # what `mistake` adds to the title, if it begins by repeating that

    @classmethod
    def of(cls, stage: Stage, title: str, fix: str, more: str = "") -> "Words":
        """Where the title says the mistake itself. `more` is a further sentence about it."""
        return cls(stage, title, f"In this port, {title}. {more}".strip(), fix, more)


class Over(Enum):
    """What the last set in a fault's value is a set of."""

    CHARACTERS = auto()
    TOKENS = auto()  # that are decoded, or treated otherwise once they have been found
    MERGES = auto()  # tokens again, but one that is lost takes with it those that are made from it


class Parameter(NamedTuple):
    """The value that an entry of the catalogue takes. Its fields are described at `Fault`."""

    read: Callable[[str], object]
    tries: tuple[str, ...] = ("",)
    guess: Callable[[Clue], Iterable[object]] | None = None
    several: bool = False
    sized: bool = False

    @classmethod
    def among(cls, names: Collection[str]) -> "Parameter":
        return cls(one_of(names), tuple(names))


@dataclass(frozen=True, eq=False, repr=False)
class Fault:
    name: str
    stage: Stage  # a space that can strike any stage has LOAD
    title: str  # this and the two sentences may hold the placeholders of `Choice.say`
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
    shows_when_long: bool = False  # its shortest input may be long, though it has no such value
    original: bool = False  # Google's code for BERT does this too
    same_as: str = ""  # the inferred cause that it is a name for, which may hold {value}
    # The rest is for spaces of edits. Their title and mistake describe the space as a whole.
    words: Callable[[Tokenizer, Any], Words] | None = None  # tells the mistake of one value
    over: Over | None = None  # its value holds a set, which diagnosis widens from one member

    def __call__(self, tokenizer: Tokenizer, value: str = "") -> Tokenizer | None:
        """The tokenizer with this mistake, or None if the mistake has nothing to change in it."""
        return self.vary(tokenizer, *self.arguments(value))

    @property
    def family(self) -> type:
        """The class of the model in its home vocabulary."""
        families = (("bert", WordPiece), ("t5", Unigram), ("xlm-r", Unigram))
        return next((model for name, model in families if self.home.startswith(name)), BPE)

    def arguments(self, value: str) -> list[object]:
        try:
            return [_read(self, value)] if self.example else []
        except ValueError:
            raise CheckError(
                f"{value!r} is no value for the fault {self.name}. "
                f"An example is {self.name}={self.example}."
            ) from None

    def __lt__(self, other: "Fault") -> bool:
        return self.name < other.name

    def __repr__(self) -> str:
        return f"<fault {self.name}>"


@lru_cache(maxsize=4096)
def _read(fault: Fault, value: str) -> object:
    return fault.read(value)


def space(
    stage: Stage, title: str, grammar: str, *, example: str, **options: Any
) -> Callable[[Vary], Fault]:
    """Turn an edit into a space of edits that is named after it. `options` are Fault's fields.

    An entry of the catalogue is one mistake that has been met before. A space holds every mistake
    of a kind, such as "these characters are in that class". It proposes values from one short
    failure with `guess`, and says what each value means with `words`.
    """

    def describe(vary: Vary) -> Fault:
        name = vary.__name__.replace("_", "-")
        return Fault(name, stage, title, grammar, "", vary, example=example, **options)

    return describe
