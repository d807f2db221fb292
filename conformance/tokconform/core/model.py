"""The few values that every layer shares: case, answer, verdict and gap."""

import hashlib
import os
from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from typing import Any

from msgspec import Struct

from tokconform.core.operations import Op, parse_ids, spell_ids


class CheckError(Exception):
    """The check could not be made. The message names the cause and the remedy."""


def require_posix() -> None:
    """Ports are run with POSIX's process groups, signals and non-blocking pipes."""
    if os.name != "posix":
        raise CheckError(
            "tokconform does not run on Windows itself. Use WSL: run `wsl --install`, and "
            "install tokconform and build your port inside it."
        )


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
    OFFSETS = "offsets"
    TRUNCATE = "truncate"
    PAIR = "pair"
    BATCH = "batch"
    TEMPLATE = "template"
    DECODE = "decode"
    STREAM = "stream"
    STATE = "state"
    TIME = "time"
    UNKNOWN = "unknown"


class Blame(Enum):
    """Who is responsible for a gap, which decides what it does to the exit status."""

    PORT = auto()  # status 1, unless a baseline accepts it
    OPTION = auto()  # the user left the cases out: status 2 under --strict
    CUT_SHORT = auto()  # the run stopped early, which no baseline can accept


class Gap(StrEnum):
    """Why a planned case was not judged: its name, who is responsible, and a report's words."""

    DECLINED = "declined", Blame.PORT, "the port declined"
    TOO_SLOW = "slow", Blame.PORT, "a long input got no answer in time"
    AFTER_SLOW = "after-slow", Blame.PORT, "longer than an input that was too slow"
    AFTER_CRASH = (
        "after-crash", Blame.PORT, "longer than an input of the same kind that crashed the port"
    )  # fmt: skip
    PROBE_REFUSED = "refused", Blame.PORT, "the port refused a probe vocabulary"
    PATTERN_GUESSED = "pattern-guessed", Blame.PORT, "the port guesses a probe's split pattern"
    PROBE_CRASHED = "crashed", Blame.PORT, "the port died or hung on loading a probe vocabulary"
    OVER_THE_CAP = "max-bytes", Blame.OPTION, "longer than --max-bytes"
    OTHER_PORT_SILENT = (
        "other-port", Blame.PORT, "the other port declined, or gave no answer in time"
    )  # fmt: skip
    NOT_IN_OTHER_PORT = "one-port", Blame.PORT, "the other port does not offer the operation"
    BOTH_FAIL = "both-fail", Blame.PORT, "both ports fail, so there was nothing to compare"
    SERVER_GONE = "server-gone", Blame.CUT_SHORT, "the server stopped answering"
    OUT_OF_RESTARTS = "restarts", Blame.CUT_SHORT, "the port had used up its restarts"
    OUT_OF_TIME = "time-budget", Blame.CUT_SHORT, "the time budget ran out"
    FAIL_FAST = "fail-fast", Blame.CUT_SHORT, "--fail-fast stopped at the first failure"
    SLOW_PORT = "slow-port", Blame.CUT_SHORT, "the port is slow, and had failed already"
    WIRING = "smoke-check", Blame.CUT_SHORT, "the smoke check failed"
    INTERRUPTED = "interrupted", Blame.CUT_SHORT, "the run was interrupted"

    blame: Blame
    words: str
    cuts_short: bool

    def __new__(cls, name: str, *row: Any) -> "Gap":
        gap = str.__new__(cls, name)
        gap._value_ = name
        gap.blame, gap.words = row
        gap.cuts_short = gap.blame is Blame.CUT_SHORT
        return gap


class Case(Struct, frozen=True, gc=False, array_like=True):
    data: bytes  # spelled as its operation's `Input` says
    name: str = ""  # reads like a path; for a user's corpus, FILE:LINE
    hunts: str = ""  # the mistake that this case is meant to catch
    script: str = ""  # ISO 15924, for real text
    op: Op | None = None  # a test vector's own operation
    recorded: bytes | None = None  # a test vector's own answer, spelled as `Answer.payload`


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    UNSUPPORTED = "unsupported"
    CRASH = "crash"
    TIMEOUT = "timeout"
    DISORDER = "disorder"  # the reply had the number of another request
    SKIPPED = "skipped"  # never asked, for the reason in `Answer.gap`
    UNDEFINED = "undefined"  # there is no right answer, or a server's API cannot ask for it
    ILL_FORMED = "ill-formed"  # the text is not UTF-8: any answer will do, but not a crash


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
    if got.status is Status.UNDEFINED:
        return Verdict.UNDEFINED
    # Only another port, and never the authority, gives an error or a crash as the expected answer.
    if expected.status in (Status.ERROR, Status.CRASH) and got.ok:
        return Verdict.WRONG
    died = got.status is Status.CRASH
    if not expected.ok:
        must_survive = expected.status in (Status.ILL_FORMED, Status.ERROR)
        return Verdict.CRASH if died and must_survive else Verdict.UNDEFINED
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
