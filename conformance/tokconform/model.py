"""The few values that every layer shares: operation, case, answer.

Inputs and answers stay in the spelling of the port protocol, so that judging a case that passes
is one comparison of bytes.
"""

import hashlib
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct
from msgspec.json import Decoder, encode

_decode_ids = Decoder(list[int]).decode


class CheckError(Exception):
    """The check could not be made. The message names the cause and the remedy."""


class Op(StrEnum):
    ENCODE = "encode"
    ENCODE_SPECIAL = "encode_special"
    ENCODE_WRAPPED = "encode_wrapped"
    DECODE = "decode"
    DECODE_TEXT = "decode_text"
    DECODE_STREAM = "decode_stream"

    def __init__(self, name: str) -> None:
        self.encodes = name.startswith("encode")


ENCODE_OPS = (Op.ENCODE, Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED)
DECODE_OPS = (Op.DECODE, Op.DECODE_TEXT, Op.DECODE_STREAM)


class Route(StrEnum):
    """Which of a target's operations a group of cases goes through."""

    TEXT = "text"  # the first encode operation offered
    SPECIAL = "special"  # every encode operation
    IDS = "ids"  # every decode operation
    RAW = "raw"  # ill-formed UTF-8: as TEXT, but only for a target that says `raw`

    def ops(self, offered: Iterable[Op], raw: bool) -> list[Op]:
        family = DECODE_OPS if self is Route.IDS else ENCODE_OPS
        usable = [op for op in family if op in offered]
        if self is Route.RAW and not raw:
            return []
        return usable[:1] if self in (Route.TEXT, Route.RAW) else usable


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
    data: bytes  # text as UTF-8, or IDs as `spell_ids` writes them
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
    payload: bytes = b""  # if OK, IDs in decimal or bytes in lower-case hex; otherwise a message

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


def spell_ids(ids: Iterable[int]) -> bytes:
    # The JSON encoder writes a list of integers several times faster than str.join does.
    return encode(ids if isinstance(ids, list) else list(ids))[1:-1].replace(b",", b" ")


def parse_ids(spelled: bytes) -> list[int]:
    return _decode_ids(b"[%b]" % spelled.replace(b" ", b","))


def well_formed(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def case_id(op: Op, data: bytes) -> str:
    """An ID that comes from content alone, and so is the same in every release."""
    return hashlib.sha256(op.encode() + b" " + data).hexdigest()[:16]
