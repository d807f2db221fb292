"""The typed values of faults: the VALUE of NAME=VALUE.

A value is frozen, and `str` writes it so that its reader gives it back. Each reader raises
ValueError for text that is no such value.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar, Self, TypeVar, cast, get_type_hints

T = TypeVar("T")
LONGEST_CHARACTER = 4  # bytes


def size(text: str) -> int:
    if int(text) < LONGEST_CHARACTER:
        raise ValueError("a character must fit")
    return int(text)


def one_of(names: Iterable[str]) -> Callable[[str], str]:
    allowed = list(names)
    return lambda text: allowed[allowed.index(text)]


@dataclass(frozen=True)
class Value:
    """A value of several fields, which are written in order and joined by colons.

    A field is read by the function that its type is `Annotated` with, or else by the type itself.
    """

    @classmethod
    def read(cls, written: str) -> Self:
        parts = zip(_readers(cast(Hashable, cls)), written.split(":"), strict=True)
        return cls(*(read(part) for read, part in parts))

    def __str__(self) -> str:
        return ":".join(str(getattr(self, field.name)) for field in fields(self))

    def length(self) -> int:
        """How many separate things the value says."""
        return sum(length(getattr(self, field.name)) for field in fields(self))

    def joins(self, other: Self) -> bool:
        """Whether two rows of a `Table` are parts of one mistake."""
        return False


@dataclass(frozen=True)
class ValueWithOptionalEnd(Value):
    """A value whose last field may be empty, and is then written without its colon."""

    @classmethod
    def read(cls, written: str) -> Self:
        is_whole = written.count(":") + 1 >= len(fields(cls))
        return super().read(written if is_whole else f"{written}:")

    def __str__(self) -> str:
        return super().__str__().removesuffix(":")


@cache
def _readers(kind: Any) -> list[Callable[[str], Any]]:
    hints = get_type_hints(kind, include_extras=True)
    types = (hints[field.name] for field in fields(kind))
    return [getattr(t, "__metadata__", [getattr(t, "read", t)])[0] for t in types]


class Several(tuple[T, ...]):
    """Values of one type, joined by +."""

    joint: ClassVar[str] = "+"

    @classmethod
    def of(cls, read: Callable[[str], T]) -> Callable[[str], Self]:
        """A reader for the whole, given the reader of one part."""
        return lambda written: cls(map(read, written.split(cls.joint) if written else ()))

    def __str__(self) -> str:
        return self.joint.join(map(str, self))

    def length(self) -> int:
        return sum(map(length, self))


class Table(Several[T]):
    """Rules that are applied in order, joined by semicolons."""

    joint = ";"


ids = Several[int].of(int)


def length(value: Any) -> int:
    """How many separate things a value says. A name or a number says one."""
    return int(value.length()) if hasattr(value, "length") else 1


@dataclass(frozen=True)
class NamedToken(Value):
    spelling: str
    id: int

    @classmethod
    def read(cls, written: str) -> Self:
        spelling, number = written.rsplit(":", 1)  # the spelling may hold a colon
        return cls(spelling, int(number))


@dataclass(frozen=True)
class Renumbering(Value):
    """A run of IDs that begins at a wrong number, written FIRST:WRONG or FIRST-LAST:WRONG."""

    first: int
    last: int
    wrong: int

    @classmethod
    def read(cls, written: str) -> Self:
        run, wrong = written.split(":")
        first, _, last = run.partition("-")
        return cls(int(first), int(last or first), int(wrong))

    def __str__(self) -> str:
        run = f"{self.first}-{self.last}" if self.last != self.first else self.first
        return f"{run}:{self.wrong}"
