"""The lines of the port protocol, version 1, from both ends."""

import re
from typing import BinaryIO, NamedTuple

from tokconform.core.model import Answer, CheckError, Status
from tokconform.core.offset_units import OffsetUnit
from tokconform.core.operations import Op
from tokconform.system.secret import without_key
from tokconform.targets.base import Functions

VERSION = 1
CHAT_OPTIONS, SANITIZES = "chat_options", "sanitize_control_tokens"  # words of the ready line

_REPLY = re.compile(rb"\s*(\d{1,18})[ \t]+(ok|error|unsupported)(?:\s+|$)")


class Ready(NamedTuple):
    ops: tuple[Op, ...]
    raw: bool  # the port takes ill-formed text
    unit: OffsetUnit
    chat_options: bool  # see `Target` for these two
    sanitizes: bool


def request(sequence: int, op: Op, data: bytes) -> bytes:
    return b"%d %b %b\n" % (sequence, op.encode(), op.takes.to_wire(data))


def parse_ready(line: bytes) -> Ready | None:
    """What a port says of itself. None for another line."""
    words = line.decode("utf-8-sig", errors="replace").split()
    if len(words) < 2 or words[0] != "ready" or not words[1].isdecimal():
        return None
    if words[1] != str(VERSION):
        raise CheckError(
            f"The port speaks protocol {words[1][:20]}, and this tokconform speaks {VERSION}. "
            f"Say `ready {VERSION} ...`, or upgrade tokconform."
        )
    units = [word.removeprefix("offsets=") for word in words if word.startswith("offsets=")]
    ops = tuple(op for op in Op if op in words[2:])
    unit = OffsetUnit.named(units[-1] if units else "bytes")
    return Ready(ops, "raw" in words, unit, CHAT_OPTIONS in words, SANITIZES in words)


def spells(line: bytes, sequence: int, answer: Answer) -> bool:
    return line == b"%d ok %b" % (sequence, answer.payload) and answer.status is Status.OK


def parse_reply(line: bytes, op: Op) -> tuple[int, Answer] | None:
    """The sequence number and the answer. None for a line that is not a reply."""
    found = _REPLY.match(line)
    if not found:
        return None
    payload = line[found.end() :].rstrip()
    if found[2] != b"ok":
        message = without_key(payload[:2000].decode(errors="replace"))
        return int(found[1]), Answer.failure(Status(found[2].decode()), message)
    try:
        return int(found[1]), Answer(Status.OK, op.gives.from_wire(payload))
    except ValueError as error:
        return int(found[1]), Answer.failure(Status.ERROR, f"The reply holds {error}.")


def serve(target: Functions, requests: BinaryIO, replies: BinaryIO) -> None:
    """Be a port."""
    said = [*target.ops, *[CHAT_OPTIONS] * target.chat_options, *[SANITIZES] * target.sanitizes]
    replies.write(f"ready {VERSION} {' '.join(said)}\n".encode())
    replies.flush()
    for line in requests:
        if not (words := line.split(None, 2)):
            continue
        answer = _answer(target, words[1:])
        payload = answer.payload if answer.ok else b" ".join(answer.payload.split())
        replies.write((b"%b %b %b" % (words[0], answer.status.encode(), payload)).rstrip() + b"\n")
        replies.flush()


def _answer(target: Functions, words: list[bytes]) -> Answer:
    try:
        name, rest = words
        if name.decode() not in target.ops:
            return Answer(Status.UNSUPPORTED)
        op = Op(name.decode())
        data = op.takes.from_wire(rest)
    except (ValueError, RecursionError):
        return Answer.failure(Status.ERROR, "expected: SEQUENCE OPERATION [LIMIT] COUNT PAYLOAD")
    return target.answer(op, data)
