"""Mistakes in writing a conversation. Each changes a `Dialect`, and no tokenizer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from msgspec import convert
from msgspec.structs import asdict

from tokconform.chat.dialect import PYTHON_SPACES, Dialect
from tokconform.faults.fault import Fault, Parameter

Settings = dict[str, Any]  # fields of Dialect


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChatFault(Fault):
    """As a `Fault`, it finds nothing to change in any tokenizer."""

    settings: Callable[[str], Settings]  # for a value as it is written

    def edit(self, dialect: Dialect, value: str) -> Dialect:
        self.arguments(value)  # this refuses a bad value
        return convert(asdict(dialect) | self.settings(value), Dialect)


class Chosen(Protocol):
    @property
    def fault(self) -> Fault: ...

    @property
    def value(self) -> str: ...


def dialect_of(choices: Iterable[Chosen]) -> Dialect:
    """How an engine with the chat faults among these writes a conversation."""
    dialect = Dialect()
    for choice in choices:
        if isinstance(choice.fault, ChatFault):
            dialect = choice.fault.edit(dialect, choice.value)
    return dialect


_UNICODE = set(PYTHON_SPACES) - set("\x1c\x1d\x1e\x1f")
SPACE_SETS = {
    "unicode": _UNICODE,  # the White_Space property: Rust and Go
    "javascript": _UNICODE - {"\x85"} | {"\ufeff"},
    "c": set(" \t\n\v\f\r"),
    "json": set(" \t\n\r"),
    "java-trim": set(map(chr, range(0x21))),
    "java-strip": set(PYTHON_SPACES) - set("\x85\xa0\u2007\u202f"),
    "space": {" "},
    "nothing": set(),
}


def spell_spaces(spaces: Iterable[str]) -> str:
    """The value of chat-trim-set for any set: the code points on which it and Python's differ."""
    return "+".join(f"{ord(char):04X}" for char in sorted(set(spaces) ^ set(PYTHON_SPACES)))


def _spaces(value: str) -> set[str]:
    if value in SPACE_SETS:
        return SPACE_SETS[value]
    return {chr(int(point, 16)) for point in value.split("+")} ^ set(PYTHON_SPACES)


def _read_spaces(value: str) -> str:
    return value if value in SPACE_SETS else spell_spaces(_spaces(value))


SPACES = Parameter(_read_spaces, tuple(SPACE_SETS))


def trim_set(value: str) -> Settings:
    return {"spaces": "".join(sorted(_spaces(value)))}
