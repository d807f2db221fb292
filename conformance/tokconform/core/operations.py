"""The operation table: what each operation of the protocol takes and gives.

Inputs and answers are kept as bytes, in the spellings defined here, so that judging a case that
passes is one comparison of bytes. An operation is one row of `Op`. A row names an `Input` and an
`Output`, which say how its request and its answer are spelled, measured and taken apart.
"""

import json
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sized
from enum import StrEnum
from itertools import chain
from typing import Annotated, Any, NotRequired, TypedDict

from msgspec import Meta
from msgspec.json import Decoder, encode

LARGEST_LIMIT = 2**31 - 1  # so that any port can read one


class _Message(TypedDict):
    role: str


class _Chat(TypedDict):
    messages: Annotated[list[_Message], Meta(min_length=1)]
    add_generation_prompt: bool
    tools: NotRequired[list[Any] | None]
    documents: NotRequired[list[Any] | None]
    chat_template_kwargs: NotRequired[dict[str, Any]]
    continue_final_message: NotRequired[bool]


_decode_ids = Decoder(list[int]).decode
_decode_conversation = Decoder(_Chat).decode


def spell_ids(ids: Iterable[int]) -> bytes:
    # The JSON encoder writes a list of integers several times faster than str.join does.
    return encode(ids if isinstance(ids, list) else list(ids))[1:-1].replace(b",", b" ")


def parse_ids(spelled: bytes) -> list[int]:
    return _decode_ids(b"[%b]" % spelled.replace(b" ", b","))


class Input(ABC):
    """What an operation takes, and how `Case.data` holds it."""

    unit: str  # what `size` counts
    fields: tuple[str, ...]  # of a request, each "number", "text", "json" or "ids"
    longest_reply: int  # for each byte of input; a port that sends more is taken to be looping

    @abstractmethod
    def size(self, data: bytes) -> int: ...

    @abstractmethod
    def to_wire(self, data: bytes) -> bytes:
        """All of a request that follows the operation's name."""

    @abstractmethod
    def from_wire(self, line: bytes) -> bytes:
        """The reverse of `to_wire`. Raises ValueError for a malformed request."""

    @abstractmethod
    def arguments(self, data: bytes) -> tuple[Any, ...]:
        """What a Python method of the operation's name is called with."""

    @abstractmethod
    def spell(self, *arguments: Any) -> bytes:
        """The reverse of `arguments`."""

    def texts(self, data: bytes) -> list[bytes]:
        """The texts in an input that are to be encoded."""
        return []

    def limit(self, data: bytes) -> int:
        """The most IDs that the answer may have. 0 is no limit."""
        return 0

    @abstractmethod
    def atoms(self, data: bytes) -> list[bytes]:
        """The smallest parts of an input, which shrinking deletes one by one."""

    @abstractmethod
    def join(self, atoms: Iterable[bytes]) -> bytes:
        """The reverse of `atoms`."""


class _Text(Input):
    """Text, as UTF-8 that need not be well-formed."""

    unit = "byte"
    fields: tuple[str, ...] = ("text",)
    longest_reply = 64

    def size(self, data: bytes) -> int:
        return len(data)

    def to_wire(self, data: bytes) -> bytes:
        return b"%d %b" % (len(data), data.hex().encode()) if data else b"0"

    def from_wire(self, line: bytes) -> bytes:
        return bytes.fromhex(b"".join(line.split()[1:]).decode())

    def arguments(self, data: bytes) -> tuple[Any, ...]:
        return (data.decode(),)

    def spell(self, *arguments: Any) -> bytes:
        return str.encode(*arguments)

    def texts(self, data: bytes) -> list[bytes]:
        return [data]

    def atoms(self, data: bytes) -> list[bytes]:
        text = data.decode(errors="surrogateescape")
        return [char.encode(errors="surrogateescape") for char in text]

    def join(self, atoms: Iterable[bytes]) -> bytes:
        return b"".join(atoms)


class _LimitedTexts(_Text):
    """Well-formed texts and then a limit, as a JSON array. A request puts the limit first."""

    def __init__(self, count: int) -> None:
        self.fields = ("number", *["text"] * count)

    def size(self, data: bytes) -> int:
        return sum(map(len, self.texts(data)))

    def to_wire(self, data: bytes) -> bytes:
        return b" ".join([b"%d" % self.limit(data), *map(TEXT.to_wire, self.texts(data))])

    def from_wire(self, line: bytes) -> bytes:
        limit, *words = line.split()
        texts = []
        while words:
            size = int(words.pop(0))
            texts.append(bytes.fromhex(words.pop(0).decode()).decode() if size and words else "")
        return self.spell(*texts, int(limit))

    def arguments(self, data: bytes) -> tuple[Any, ...]:
        return tuple(json.loads(data))

    def spell(self, *arguments: Any) -> bytes:
        if len(arguments) != len(self.fields) or not 0 <= arguments[-1] <= LARGEST_LIMIT:
            raise ValueError("the number of texts or the limit is wrong")
        return json.dumps(arguments, ensure_ascii=False).encode()

    def texts(self, data: bytes) -> list[bytes]:
        return [text.encode() for text in self.arguments(data)[:-1]]

    def limit(self, data: bytes) -> int:
        return int(data[data.rindex(b" ") : -1])


class _Conversation(_Text):
    """A JSON object with `messages`, `add_generation_prompt` and perhaps more, as UTF-8."""

    fields = ("json",)

    def from_wire(self, line: bytes) -> bytes:
        self.arguments(data := super().from_wire(line))
        return data

    def arguments(self, data: bytes) -> tuple[Any, ...]:
        _decode_conversation(data)  # raises ValueError for any other JSON
        return (json.loads(data),)

    def spell(self, *arguments: Any) -> bytes:
        """Keys keep their order and 1.0 its point, since templates show both."""
        return json.dumps(*arguments, ensure_ascii=False, separators=(",", ":")).encode()

    def texts(self, data: bytes) -> list[bytes]:
        return []


class _IdList(Input):
    """IDs, as `spell_ids` writes them."""

    unit = "ID"
    fields = ("ids",)
    longest_reply = 600

    def size(self, data: bytes) -> int:
        return data.count(b" ") + 1 if data else 0

    def to_wire(self, data: bytes) -> bytes:
        return b"%d %b" % (self.size(data), data) if data else b"0"

    def from_wire(self, line: bytes) -> bytes:
        return b" ".join(line.split()[1:])

    def arguments(self, data: bytes) -> tuple[Any, ...]:
        return (parse_ids(data),)

    def spell(self, *arguments: Any) -> bytes:
        return spell_ids(*arguments)

    def atoms(self, data: bytes) -> list[bytes]:
        return data.split()

    def join(self, atoms: Iterable[bytes]) -> bytes:
        return b" ".join(atoms)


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


TEXT, ID_LIST, CONVERSATION = _Text(), _IdList(), _Conversation()
LIMITED_TEXT, LIMITED_PAIR = _LimitedTexts(1), _LimitedTexts(2)
IDS, BYTES = _Ids(), _Bytes()
SPANS, TYPED_IDS = _Rows("ID", "START", "END"), _Rows("ID", "TYPE")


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

    takes: Input
    gives: Output
    route: Route
    edition: int
    takes_text: bool  # its input is one text, and nothing else
    takes_ids: bool
    takes_limit: bool
    gives_ids: bool  # its answer is IDs, and nothing else

    def __new__(cls, name: str, *row: Any) -> "Op":
        op = str.__new__(cls, name)
        op._value_ = name
        op.takes, op.gives, op.route, op.edition = row
        op.takes_text, op.gives_ids = op.takes is TEXT, op.gives is IDS
        op.takes_ids = op.takes is ID_LIST
        op.takes_limit = isinstance(op.takes, _LimitedTexts)
        return op


# These build on what another operation gives, and so inherit its bugs.
DERIVED_OPS = (Op.ENCODE_OFFSETS, Op.ENCODE_TRUNCATED, Op.ENCODE_PAIR, Op.DECODE_PLAIN)
