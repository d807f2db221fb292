"""The few values that every layer shares: case, answer, verdict."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from tokconform.operations import Op, parse_ids, spell_ids


class CheckError(Exception):
    """The check could not be made. The message names the cause and the remedy."""


class Level(StrEnum):
    """Each level runs all of the one before it, and more."""

    QUICK = "quick"
    STANDARD = "standard"
    FULL = "full"

    @property
    def depth(self) -> int:
        return list(Level).index(self)


class Verdict(StrEnum):
    PASS = "pass"
    WRONG = "wrong"
    ERROR = "error"
    CRASH = "crash"
    TIMEOUT = "timeout"
    SLOW = "slow"
    UNSUPPORTED = "unsupported"
    UNDEFINED = "undefined"

    def __init__(self, name: str) -> None:
        self.fails = name in ("wrong", "error", "crash", "timeout")


class Stage(StrEnum):
    LOAD = "load"
    ADDED_TOKENS = "added-tokens"
    NORMALIZE = "normalize"
    SPLIT = "split"
    MERGE = "merge"
    WRAP = "wrap"
    DECODE = "decode"
    STREAM = "stream"
    STATE = "state"
    TIME = "time"
    UNKNOWN = "unknown"


class Case(Struct, frozen=True, gc=False, array_like=True):
    data: bytes  # spelled as its operation's `Input` says
    name: str = ""  # reads like a path; for a user's corpus, FILE:LINE
    hunts: str = ""  # the mistake that this case is there to catch
    script: str = ""  # ISO 15924, for real text
    op: Op | None = None  # a test vector's own operation
    recorded: bytes | None = None  # a test vector's own answer, spelled as `Answer.payload`


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    UNSUPPORTED = "unsupported"
    CRASH = "crash"
    TIMEOUT = "timeout"
    UNDEFINED = "undefined"  # from a judge: there is no right answer
    SKIPPED = "skipped"  # never sent, because the port had used up its restarts


class Answer(Struct, frozen=True, gc=False, array_like=True):
    status: Status
    payload: bytes = b""  # if OK, spelled as its operation's `Output` says; otherwise a message

    @classmethod
    def of_ids(cls, ids: Iterable[int]) -> "Answer":
        return cls(Status.OK, spell_ids(ids))

    @classmethod
    def of_bytes(cls, data: bytes) -> "Answer":
        return cls(Status.OK, data.hex().encode())

    @classmethod
    def failure(cls, status: Status, message: str) -> "Answer":
        return cls(status, message.encode(errors="replace"))

    @property
    def ok(self) -> bool:
        return self.status is Status.OK

    @property
    def ids(self) -> list[int]:
        return parse_ids(self.payload)

    @property
    def data(self) -> bytes:
        return bytes.fromhex(self.payload.decode())

    @property
    def message(self) -> str:
        return "" if self.ok else self.payload.decode(errors="replace")


def well_formed(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def case_id(op: Op, data: bytes) -> str:
    """An ID that comes from content alone, and so is the same in every release."""
    return hashlib.sha256(op.encode() + b" " + data).hexdigest()[:16]
