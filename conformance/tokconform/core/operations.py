"""The operation table: what each operation of the protocol takes and gives.

Inputs and answers are kept as bytes, in the spellings defined here, so that judging a case that
passes is one comparison of bytes. An operation is one row of `Op`. A row names an `Input` and an
`Output`, which say how its request and its answer are spelled, measured and taken apart.
"""

import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sized
from enum import StrEnum
from itertools import chain
from typing import Any

from tokconform.core.inputs import (
    BATCH,
    CONVERSATION,
    ID_LIST,
    LARGEST_LIMIT,
    LIMITED_PAIR,
    LIMITED_TEXT,
    PROMPT_AND_IDS,
    TEXT,
    Input,
    parse_ids,
    spell_ids,
)

__all__ = [
    "BATCH", "BYTES", "CONVERSATION", "DERIVED_OPS", "IDS", "ID_LIST", "LARGEST_LIMIT",
    "LIMITED_PAIR", "LIMITED_TEXT", "MASKED_IDS", "PROMPT_AND_IDS", "SPANS", "TEXT", "TYPED_IDS",
    "Input", "Op", "Output", "Route", "parse_ids", "spell_ids",
]  # fmt: skip


class Output(ABC):
    """What an operation gives, and how `Answer.payload` holds it."""

    columns: tuple[str, ...] = ()  # the numbers that it has for each token; none if it is bytes

    @abstractmethod
    def from_wire(self, payload: bytes) -> bytes:
        """The one spelling of a port's reply. Raises ValueError that says what it holds instead."""

    @abstractmethod
    def from_python(self, result: Any, trusted: bool) -> bytes:
        """The spelling of what a method returned. A trusted result's type is not checked."""


class _Ids(Output):
    """IDs, as `spell_ids` writes them."""

    columns: tuple[str, ...] = ("ID",)

    INTEGER = re.compile(rb"-?\d{1,19}")
    PADDED = re.compile(rb" 0[0-9]")
    ALL_NINES = bytes.maketrans(b"012345678", b"9" * 9)

    def from_wire(self, payload: bytes) -> bytes:
        plain = not payload.translate(None, b"0123456789 ") and b"  " not in payload
        huge = plain and b"9" * 20 in payload.translate(self.ALL_NINES)
        if plain and not huge and not self.PADDED.search(b" " + payload):
            return payload
        words = payload.split()
        for word in words:
            if not self.INTEGER.fullmatch(word):
                hint = "; separate IDs by blanks" * (b"," in word)
                raise ValueError(f"{_quoted(word)} where an integer ID belongs{hint}")
        return spell_ids(map(int, words))

    def from_python(self, result: Any, trusted: bool) -> bytes:
        if trusted:
            return spell_ids(result)
        if isinstance(result, str | Mapping) or result is None:
            raise TypeError(f"encoding returned {type(result).__name__}, not a sequence of IDs")
        return spell_ids(map(operator.index, result))


class _Rows(_Ids):
    """Several numbers for each token, all in one row of `spell_ids`."""

    def __init__(self, *columns: str) -> None:
        self.columns = columns

    def from_wire(self, payload: bytes) -> bytes:
        spelled = super().from_wire(payload)
        if (count := ID_LIST.size(spelled)) % len(self.columns):
            raise ValueError(f"{count} numbers, where each token needs {' '.join(self.columns)}")
        return spelled

    def from_python(self, result: Any, trusted: bool) -> bytes:
        rows = result if trusted else list(result)
        if not (trusted or all(isinstance(r, Sized) and len(r) == len(self.columns) for r in rows)):
            raise TypeError(f"each token must be a tuple ({', '.join(self.columns)})")
        return super().from_python(chain.from_iterable(rows), trusted)

    def rows(self, payload: bytes) -> list[tuple[int, ...]]:
        return list(zip(*[iter(parse_ids(payload))] * len(self.columns), strict=True))


class _MaskedRows(_Rows):
    """The rows of a batch. A vocabulary need not name a token to pad with, so that ID is made 0."""

    def from_wire(self, payload: bytes) -> bytes:
        return self._without_pad_ids(super().from_wire(payload))

    def from_python(self, result: Any, trusted: bool) -> bytes:
        return self._without_pad_ids(super().from_python(chain.from_iterable(result), trusted))

    def _without_pad_ids(self, payload: bytes) -> bytes:
        return spell_ids(n for row in self.rows(payload) for n in (row if row[1] else (0, 0)))


class _Bytes(Output):
    """Bytes, in lower-case hex."""

    def from_wire(self, payload: bytes) -> bytes:
        try:
            return bytes.fromhex(payload.decode("ascii")).hex().encode()
        except ValueError:
            raise ValueError(
                f"{_quoted(payload)}, which is not hex with two digits a byte"
            ) from None

    def from_python(self, result: Any, trusted: bool) -> bytes:
        return self._bytes_of(result).hex().encode()

    def _bytes_of(self, result: Any) -> bytes:
        if isinstance(result, str):
            return result.encode(errors="surrogatepass")
        if isinstance(result, bytes | bytearray):
            return bytes(result)
        return b"".join(map(self._bytes_of, result))


def _quoted(data: bytes) -> str:
    return repr(data[:30]).removeprefix("b")


IDS, BYTES = _Ids(), _Bytes()
SPANS, TYPED_IDS = _Rows("ID", "START", "END"), _Rows("ID", "TYPE")
MASKED_IDS = _MaskedRows("ID", "MASK")


class Route(StrEnum):
    """Which of a target's operations a group of cases goes through."""

    SPECIAL = "special"  # every operation that encodes a text
    TEXT = "text"  # only the first of those that is offered
    OTHER_TEXT = "other-text"  # every operation that takes one text, but for that first one
    RAW = "raw"  # ill-formed UTF-8: as TEXT, but only for a target that says `raw`
    IDS = "ids"  # every operation that decodes all of its IDs
    CHAT = "chat"  # every operation that takes a conversation
    # Each of these is for one operation alone.
    OFFSETS = "offsets"
    TRUNCATED = "truncated"
    PAIR = "pair"
    PLAIN = "plain"
    AFTER = "after"
    BATCH = "batch"

    def ops(self, offered: Iterable["Op"], raw: bool) -> list["Op"]:
        if self is Route.RAW and not raw:
            return []
        if self in (Route.TEXT, Route.RAW):
            return Route.SPECIAL.ops(offered, raw)[:1]
        if self is Route.OTHER_TEXT:
            first = Route.TEXT.ops(offered, raw)
            return [op for op in Op if op.takes_text and op in offered and op not in first]
        return [op for op in Op if op.route is self and op in offered]


class Op(StrEnum):
    """One row an operation: its name in the protocol, its input, its output and its cases.

    Last comes the edition of the built-in cases that first asked it: see cases/editions.py.
    """

    ENCODE = "encode", TEXT, IDS, Route.SPECIAL, 1
    ENCODE_SPECIAL = "encode_special", TEXT, IDS, Route.SPECIAL, 1
    ENCODE_WRAPPED = "encode_wrapped", TEXT, IDS, Route.SPECIAL, 1
    DECODE = "decode", ID_LIST, BYTES, Route.IDS, 1
    DECODE_TEXT = "decode_text", ID_LIST, BYTES, Route.IDS, 1
    DECODE_STREAM = "decode_stream", ID_LIST, BYTES, Route.IDS, 1
    ENCODE_OFFSETS = "encode_offsets", TEXT, SPANS, Route.OFFSETS, 2
    ENCODE_TRUNCATED = "encode_truncated", LIMITED_TEXT, IDS, Route.TRUNCATED, 2
    ENCODE_PAIR = "encode_pair", LIMITED_PAIR, TYPED_IDS, Route.PAIR, 2
    DECODE_PLAIN = "decode_plain", ID_LIST, BYTES, Route.PLAIN, 2
    CHAT = "chat", CONVERSATION, IDS, Route.CHAT, 2
    CHAT_TEXT = "chat_text", CONVERSATION, BYTES, Route.CHAT, 2
    DECODE_AFTER = "decode_after", PROMPT_AND_IDS, BYTES, Route.AFTER, 3
    ENCODE_BATCH = "encode_batch", BATCH, MASKED_IDS, Route.BATCH, 3

    takes: Input
    gives: Output
    route: Route
    edition: int
    takes_text: bool  # its input is one text, and nothing else
    takes_ids: bool  # its input is one list of IDs
    decodes: bool
    takes_limit: bool
    gives_ids: bool  # its answer is IDs, and nothing else

    def __new__(cls, name: str, *row: Any) -> "Op":
        op = str.__new__(cls, name)
        op._value_ = name
        op.takes, op.gives, op.route, op.edition = row
        op.takes_text, op.gives_ids = op.takes is TEXT, op.gives is IDS
        op.takes_ids = op.takes is ID_LIST
        op.decodes = op.takes in (ID_LIST, PROMPT_AND_IDS)
        op.takes_limit = op.takes in (LIMITED_TEXT, LIMITED_PAIR)
        return op


# These build on what another operation gives, and so inherit its bugs.
DERIVED_OPS = (
    Op.ENCODE_OFFSETS, Op.ENCODE_TRUNCATED, Op.ENCODE_PAIR, Op.DECODE_PLAIN, Op.DECODE_AFTER,
    Op.ENCODE_BATCH,
)  # fmt: skip
