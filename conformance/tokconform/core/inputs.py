"""What the operations take: how each kind of input is spelled, measured and taken apart."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta
from msgspec.json import Decoder, encode

LARGEST_LIMIT = 2**31 - 1  # so that any port can read one
Side = Literal["left", "right"]  # on which a batch is padded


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
_decode_two_lists = Decoder(tuple[list[int], list[int]]).decode
_decode_batch = Decoder(tuple[Annotated[list[str], Meta(min_length=1)], Side]).decode
_decode_conversation = Decoder(_Chat).decode


def spell_ids(ids: Iterable[int]) -> bytes:
    # The JSON encoder writes a list of integers several times faster than str.join does.
    return encode(ids if isinstance(ids, list) else list(ids))[1:-1].replace(b",", b" ")


def parse_ids(spelled: bytes) -> list[int]:
    return _decode_ids(b"[%b]" % spelled.replace(b" ", b","))


class Input(ABC):
    """What an operation takes, and how `Case.data` holds it."""

    unit: str  # what `size` counts
    fields: tuple[str, ...]  # of a request, each "number", "text", "json", "ids", "side" or "texts"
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
        return self.spell(*_texts_in(words), int(limit))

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


class _PromptAndIds(Input):
    """Two lists of IDs, as a JSON array. As an atom, an ID of the first has a mark before it."""

    unit = "ID"
    fields = ("ids", "ids")
    longest_reply = 600
    MARK = b"prompt:"

    def size(self, data: bytes) -> int:
        return sum(map(len, self.arguments(data)))

    def to_wire(self, data: bytes) -> bytes:
        return b" ".join(ID_LIST.to_wire(spell_ids(ids)) for ids in self.arguments(data))

    def from_wire(self, line: bytes) -> bytes:
        count, *rest = map(int, line.split())
        more, *ids = rest[count:]
        if count < 0 or more != len(ids):
            raise ValueError("the counts do not match the IDs")
        return self.spell(rest[:count], ids)

    def arguments(self, data: bytes) -> tuple[Any, ...]:
        return _decode_two_lists(data)

    def spell(self, *arguments: Any) -> bytes:
        return encode(arguments)

    def atoms(self, data: bytes) -> list[bytes]:
        prompt, ids = self.arguments(data)
        return [*(self.MARK + b"%d" % n for n in prompt), *(b"%d" % n for n in ids)]

    def join(self, atoms: Iterable[bytes]) -> bytes:
        split = [atom.rpartition(self.MARK) for atom in atoms]
        return self.spell(
            *([int(n) for _, mark, n in split if mark == m] for m in (self.MARK, b""))
        )


class _Batch(Input):
    """Well-formed texts and then a side, as a JSON array. A request puts the side first.

    Its atoms are characters, a word between each two texts, and a word for the left side.
    """

    unit = "byte"
    fields = ("side", "texts")
    longest_reply = 6400  # Every row is as long as the longest.
    BETWEEN, LEFT = b"between", b"left"

    def size(self, data: bytes) -> int:
        return sum(map(len, self.texts(data)))

    def to_wire(self, data: bytes) -> bytes:
        side, texts = self.arguments(data)[1].encode(), self.texts(data)
        return b" ".join([side, b"%d" % len(texts), *map(TEXT.to_wire, texts)])

    def from_wire(self, line: bytes) -> bytes:
        side, count, *words = line.split()
        if len(texts := _texts_in(words)) != int(count):
            raise ValueError("the count does not match the texts")
        self.arguments(data := self.spell(texts, side.decode()))
        return data

    def arguments(self, data: bytes) -> tuple[Any, ...]:
        return _decode_batch(data)

    def spell(self, *arguments: Any) -> bytes:
        return encode(arguments)

    def texts(self, data: bytes) -> list[bytes]:
        return [text.encode() for text in self.arguments(data)[0]]

    def atoms(self, data: bytes) -> list[bytes]:
        atoms = [atom for text in self.texts(data) for atom in (self.BETWEEN, *TEXT.atoms(text))]
        return atoms[1:] + [self.LEFT] * (self.arguments(data)[1] == "left")

    def join(self, atoms: Iterable[bytes]) -> bytes:
        texts, side = [""], "right"
        for atom in atoms:
            if atom == self.BETWEEN:
                texts.append("")
            elif atom == self.LEFT:
                side = "left"
            else:
                texts[-1] += atom.decode()
        return self.spell(texts, side)


def _texts_in(words: list[bytes]) -> list[str]:
    """Each is a count of bytes, and then the bytes in hex unless there are none."""
    texts, rest = [], iter(words)
    for size in rest:
        texts.append(bytes.fromhex(next(rest, b"").decode()).decode() if int(size) else "")
    return texts


TEXT, ID_LIST, CONVERSATION = _Text(), _IdList(), _Conversation()
LIMITED_TEXT, LIMITED_PAIR = _LimitedTexts(1), _LimitedTexts(2)
PROMPT_AND_IDS, BATCH = _PromptAndIds(), _Batch()
