"""The few values that every layer shares: case, answer, verdict and gap."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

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
        self.judges = self.fails or name == "pass"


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


class Gap(StrEnum):
    """Why a planned case was not judged: its name, its words in a report, and if it ends a run."""

    OVER_THE_CAP = "max-bytes", "longer than --max-bytes", False
    AFTER_SLOW = "after-slow", "longer than an input that was too slow", False
    AFTER_CRASH = (
        "after-crash",
        "longer than an input of the same kind that crashed the port",
        False,
    )
    OUT_OF_RESTARTS = "restarts", "the port had used up its restarts", True
    OUT_OF_TIME = "time-budget", "the time budget ran out", True
    FAIL_FAST = "fail-fast", "--fail-fast stopped at the first failure", True
    WIRING = "smoke-check", "the smoke check failed", True
    INTERRUPTED = "interrupted", "the run was interrupted", True

    words: str
    cuts_short: bool

    def __new__(cls, name: str, *row: Any) -> "Gap":
        gap = str.__new__(cls, name)
        gap._value_ = name
        gap.words, gap.cuts_short = row
        return gap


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
    DISORDER = "disorder"  # the reply that came was to another request
    SKIPPED = "skipped"  # never asked, for the reason in `Answer.gap`
    # Only an expected answer has these two.
    UNDEFINED = "undefined"  # there is no right answer
    ILL_FORMED = "ill-formed"  # nor is there for text that is not UTF-8, but a port may not die


class Answer(Struct, frozen=True, gc=False, array_like=True):
    status: Status
    payload: bytes = b""  # if OK, spelled as its operation's `Output` says; otherwise a message
    gap: Gap | None = None

    @classmethod
    def of_ids(cls, ids: Iterable[int]) -> "Answer":
        return cls(Status.OK, spell_ids(ids))

    @classmethod
    def of_bytes(cls, data: bytes) -> "Answer":
        return cls(Status.OK, data.hex().encode())

    @classmethod
    def failure(cls, status: Status, message: str) -> "Answer":
        return cls(status, message.encode(errors="replace"))

    @classmethod
    def skipped(cls, gap: Gap = Gap.OUT_OF_RESTARTS) -> "Answer":
        return cls(Status.SKIPPED, gap=gap)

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


def verdict_of(expected: Answer, got: Answer, long: bool = False) -> Verdict:
    """`long` says that the input is long enough for running out of time to be mere slowness."""
    if got.status is Status.TIMEOUT:
        return Verdict.SLOW if long else Verdict.TIMEOUT
    if got.status in (Status.UNSUPPORTED, Status.SKIPPED):
        return Verdict.UNSUPPORTED
    died = got.status is Status.CRASH
    if not expected.ok:
        return Verdict.CRASH if died and expected.status is Status.ILL_FORMED else Verdict.UNDEFINED
    if not got.ok:
        return Verdict.CRASH if died else Verdict.ERROR
    return Verdict.PASS if got == expected else Verdict.WRONG


def well_formed(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def case_id(op: Op, data: bytes) -> str:
    """An ID that comes from content alone, and so is the same in every release."""
    return hashlib.sha256(op.encode() + b" " + data).hexdigest()[:16]
