"""The lines of the port protocol, version 1, from both ends."""

import re
from typing import BinaryIO

from tokconform.model import Answer, CheckError, Op, Status, spell_ids
from tokconform.targets.base import Functions

VERSION = 1

_REPLY = re.compile(rb"\s*(\d{1,18})[ \t]+(ok|error|unsupported)(?:\s+|$)")
_INTEGER = re.compile(rb"-?\d{1,19}")
_PADDED = re.compile(rb" 0[0-9]")


def request(sequence: int, op: Op, data: bytes) -> bytes:
    if not data:
        return b"%d %b 0\n" % (sequence, op.encode())
    if op.encodes:
        return b"%d %b %d %b\n" % (sequence, op.encode(), len(data), data.hex().encode())
    return b"%d %b %d %b\n" % (sequence, op.encode(), data.count(b" ") + 1, data)


def parse_ready(line: bytes) -> tuple[tuple[Op, ...], bool] | None:
    """The operations offered, and whether the port takes ill-formed text. None for another line."""
    words = line.decode("utf-8-sig", errors="replace").split()
    if len(words) < 2 or words[0] != "ready" or not words[1].isdecimal():
        return None
    if words[1] != str(VERSION):
        raise CheckError(
            f"The port speaks protocol {words[1][:20]}, and this tokconform speaks {VERSION}. "
            f"Say `ready {VERSION} ...`, or upgrade tokconform."
        )
    return tuple(op for op in Op if op in words[2:]), "raw" in words[2:]


def spells(line: bytes, sequence: int, answer: Answer) -> bool:
    return line == b"%d ok %b" % (sequence, answer.payload) and answer.status is Status.OK


def parse_reply(line: bytes, op: Op) -> tuple[int, Answer] | None:
    """The sequence number and the answer. None for a line that is not a reply."""
    found = _REPLY.match(line)
    if not found:
        return None
    payload = line[found.end() :].rstrip()
    if found[2] == b"ok":
        return int(found[1]), _ids(payload) if op.encodes else _bytes(payload)
    return int(found[1]), Answer(Status(found[2].decode()), payload[:2000])


def _ids(payload: bytes) -> Answer:
    plain = not payload.translate(None, b"0123456789 ") and b"  " not in payload
    if plain and not _PADDED.search(b" " + payload) and not _has_huge_number(payload):
        return Answer(Status.OK, payload)
    words = payload.split()
    for word in words:
        if not _INTEGER.fullmatch(word):
            hint = "; separate IDs by blanks" * (b"," in word)
            return _malformed(f"{word[:30]!r} where an integer ID belongs{hint}")
    return Answer(Status.OK, spell_ids(map(int, words)))


_ALL_NINES = bytes.maketrans(b"012345678", b"9" * 9)


def _has_huge_number(payload: bytes) -> bool:
    return b"9" * 20 in payload.translate(_ALL_NINES)


def _bytes(payload: bytes) -> Answer:
    try:
        return Answer.of_bytes(bytes.fromhex(payload.decode("ascii")))
    except ValueError:
        return _malformed(f"{payload[:30]!r}, which is not hex with two digits a byte")


def _malformed(what: str) -> Answer:
    return Answer.failure(Status.ERROR, f"The reply holds {what.removeprefix('b')}.")


def serve(target: Functions, requests: BinaryIO, replies: BinaryIO) -> None:
    """Be a port."""
    replies.write(f"ready {VERSION} {' '.join(target.ops)}\n".encode())
    replies.flush()
    for line in requests:
        if not (words := line.split(None, 3)):
            continue
        answer = _answer(target, words[1:])
        payload = answer.payload if answer.ok else b" ".join(answer.payload.split())
        replies.write((b"%b %b %b" % (words[0], answer.status.encode(), payload)).rstrip() + b"\n")
        replies.flush()


def _answer(target: Functions, words: list[bytes]) -> Answer:
    try:
        name, _count, *payload = words
        if name.decode() not in target.ops:
            return Answer(Status.UNSUPPORTED)
        op, data = Op(name.decode()), b"".join(payload)
        data = bytes.fromhex(data.decode()) if op.encodes else b" ".join(data.split())
    except ValueError:
        return Answer.failure(Status.ERROR, "expected: SEQUENCE OPERATION COUNT PAYLOAD")
    return target.answer(op, data)
