"""A chat fault is a known mistake in words, and the settings of a dialect that commit it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from tokconform.chat.dialect import Dialect
from tokconform.core.model import CheckError, Stage
from tokconform.faults.fault import Fault

Settings = Mapping[str, Any]  # fields of Dialect


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChatFault(Fault):
    """As a `Fault`, it finds nothing to change in any tokenizer."""

    settings: Callable[[str], Settings]  # for a value; raises ValueError or KeyError for a bad one

    def edit(self, dialect: Dialect, value: str) -> Dialect:
        try:
            return replace(dialect, **self.settings(value))
        except (KeyError, ValueError):
            raise CheckError(
                f"{value!r} is no value for the fault {self.name}. "
                f"Some that are: {', '.join(self.tries)}."
            ) from None


def switch(name: str, title: str, mistake: str, fix: str, **settings: Any) -> ChatFault:
    """A fault that takes no value."""
    return family(name, title, mistake, fix, {"": settings})


def family(
    name: str,
    title: str,
    mistake: str,
    fix: str,
    named: Mapping[str, Settings],
    other: Callable[[str], Settings] | None = None,
) -> ChatFault:
    """A fault with settings for each of its `named` values. `other` reads any further value."""
    return ChatFault(
        name,
        Stage.TEMPLATE,
        title,
        mistake,
        fix,
        lambda *_: None,
        example=next(iter(named)),
        tries=tuple(named),
        settings=lambda value: other(value) if other and value not in named else named[value],
    )
