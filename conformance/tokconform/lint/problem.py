"""What `lint` finds, in the form in which `--json` prints it."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

FORMAT = 1
SHOWN_TOKENS = 3  # of a list in a message
SHOWN_IDS = 16


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"

    @classmethod
    def error_if(cls, harmful: object) -> "Severity":
        return cls.ERROR if harmful else cls.WARNING


class Example(Struct, frozen=True):
    """An input that shows a problem's effect."""

    text: str  # the input
    ids: dict[str, list[int]]  # by the file or library that gives them

    def __str__(self) -> str:
        answers = (f"{_listed(ids)} by {who}" for who, ids in self.ids.items())
        return f"{quoted(self.text)} is {', but '.join(answers)}"


class Problem(Struct, frozen=True, kw_only=True):
    severity: Severity  # a warning fails only under --strict
    kind: str  # a stable name, such as `id-differs`
    file: str  # within the model's folder
    key: str = ""  # within that file
    message: str  # what is wrong
    example: Example | None = None  # an input that shows it
    conversation: dict[str, Any] | None = None  # the shortest that shows it, as a chat request
    fix: str  # what to do about it

    @property
    def place(self) -> str:
        return f"{self.file} ({self.key})" if self.key else self.file


class LintReport(Struct, frozen=True, kw_only=True):
    format: int = FORMAT  # the version of this schema
    vocabulary: str  # as it was given
    files: list[str]  # all that were read
    problems: list[Problem]  # errors first
    unchecked: list[str]  # what could not be looked at, and why
    configuration_checked: bool = True  # false if the effect of the configuration is unknown
    base: str | None = None  # as --base names it
    allowed: list[str] = []  # what is new since the base, and no problem
    strict: bool = False  # warnings fail too

    @property
    def status(self) -> int:
        if any(self.strict or problem.severity is Severity.ERROR for problem in self.problems):
            return 1
        return 2 if self.unchecked else 0


def quoted(text: str, limit: int = 60) -> str:
    if len(text) <= limit:
        return repr(text)
    return f"{text[: limit * 2 // 3]!r}... ({len(text):,} characters)"


def some(tokens: list[str], shown: int = SHOWN_TOKENS) -> str:
    """The first few tokens of a list, for a message."""
    more = f" and {len(tokens) - shown:,} more" * (len(tokens) > shown)
    return ", ".join(map(quoted, tokens[:shown])) + more


def _listed(ids: list[int]) -> str:
    more = f" ... ({len(ids):,} IDs)" * (len(ids) > SHOWN_IDS)
    return " ".join(map(str, ids[:SHOWN_IDS])) + more if ids else "no IDs"
