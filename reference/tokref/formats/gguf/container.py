"""The GGUF container: typed metadata, a list of tensors, then the tensors' data.

The `gguf` package builds two numpy arrays for each token, which takes many seconds on a large
vocabulary, and it reports damage as numpy errors with no place. So the header is parsed here.
The file is mapped, and only the pages that are looked at are ever read.
"""

import math
import mmap
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tokref.errors import Unsupported, VocabularyError
from tokref.formats.files import MAX_BYTES, damaged

T = TypeVar("T")

UINT8, UINT32, INT32, FLOAT32, BOOL, STRING, ARRAY = 0, 4, 5, 6, 7, 8, 9
# By type number, as `struct` names them.
NUMBERS = {
    UINT8: "B", 1: "b", 2: "H", 3: "h", UINT32: "I", INT32: "i", FLOAT32: "f", BOOL: "?",
    10: "Q", 11: "q", 12: "d",
}  # fmt: skip
INT8_TENSOR, INT32_TENSOR = 24, 26
TENSOR_NUMBERS = {INT8_TENSOR: "B", INT32_TENSOR: "i"}  # int8 is read as bytes
STORED_AS: dict[type, set[type]] = {str: {bytes}, float: {float, int}}
ALIGNMENT = 32
MAX_COUNT = 1 << 22  # of anything in a header; the largest vocabularies have 2**19 merges
MAX_DEPTH = 8
MAX_DIMENSIONS = 4

Value = str | bool | int | bytes | list[str] | list[int] | list[float]


class Field(NamedTuple):
    offset: int
    value: Any  # strings are still bytes: only those that are used must be UTF-8


class Tensor(NamedTuple):
    offset: int  # of its description
    size: int  # in numbers
    kind: int
    start: int  # within the data


class CutShort(VocabularyError):
    """The file ends before something that it promises."""


@contextmanager
def opened(path: Path) -> Iterator["Container"]:
    with path.open("rb") as file:
        if not file.read(1):
            raise damaged(0, "the file is empty", CutShort)
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield Container(data)


class Container:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.fields: dict[str, Field] = {}
        self.tensors: dict[str, Tensor] = {}
        self._data = data
        self._end = min(len(data), MAX_BYTES)  # a header stops here at the latest
        self._at = 4
        if data[:4] != b"GGUF":
            raise damaged(0, "the magic number is not GGUF's")
        self._order = ">" if data[4:6] == b"\0\0" else "<"
        if (version := self._number("I")) not in (2, 3):
            raise VocabularyError(
                f"it has GGUF version {version} at byte 4, where 2 and 3 are known. "
                "Convert the model again."
            )
        tensor_count, field_count = self._count("tensors", 24), self._count("keys", 13)
        for _ in range(field_count):
            offset, key = self._at, self._name(self.fields)
            self.fields[key] = Field(offset, self._value(self._kind(), 0))
        for _ in range(tensor_count):
            offset, name = self._at, self._name(self.tensors)
            self.tensors[name] = self._tensor(offset)
        alignment = self.get("general.alignment", int, ALIGNMENT)
        if alignment <= 0:
            raise self.damaged("general.alignment", "is not positive")
        self._tensor_data = self._at + -self._at % alignment

    def damaged(self, name: str, problem: str) -> VocabularyError:
        """An error about a key or a tensor, at its place."""
        place = self.fields.get(name) or self.tensors.get(name)
        return damaged(place.offset if place else self._at, f"{name} {problem}")

    @contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        """Report what another format's reader finds wrong as damage to a key or a tensor."""
        try:
            yield
        except Unsupported:
            raise
        except VocabularyError as error:
            problem = str(error).rpartition(". ")[0] or str(error).rstrip(".")  # less its remedy
            raise self.damaged(name, f"is wrong, for {problem}") from None

    def get(self, key: str, kind: type[T], default: T) -> T:
        if key not in self.fields:
            return default
        return self._typed(key, [self.fields[key].value], kind)[0]

    def array(self, key: str, kind: type[T]) -> list[T]:
        if key not in self.fields:
            raise self.damaged(key, "is missing from the header, which ends here")
        if not isinstance(values := self.fields[key].value, list):
            raise self.damaged(key, "is not an array")
        return self._typed(key, values, kind)

    def tensor(self, name: str) -> tuple[int, ...]:
        """The numbers in a small tensor of integers."""
        tensor = self.tensors.get(name)
        if not tensor or tensor.kind not in TENSOR_NUMBERS or tensor.size > 4 * MAX_COUNT:
            raise self.damaged(name, "is missing, or is not a small tensor of integers")
        layout = struct.Struct(f"{self._order}{tensor.size}{TENSOR_NUMBERS[tensor.kind]}")
        start = self._tensor_data + tensor.start
        if start + layout.size > len(self._data):
            problem = f"the file ends before the tensor {name} does"
            raise damaged(len(self._data), problem, CutShort)
        return layout.unpack_from(self._data, start)

    def _typed(self, key: str, values: list[Any], kind: type[T]) -> list[T]:
        allowed = STORED_AS.get(kind, {kind})
        if not allowed.issuperset(map(type, values)):
            raise self.damaged(key, f"does not hold {kind.__name__} values")
        try:
            return [value.decode() for value in values] if kind is str else values
        except UnicodeDecodeError as error:
            raise self.damaged(
                key, f"is not UTF-8 in item {values.index(error.object):,}"
            ) from None

    def _numbers(self, code: str, count: int) -> tuple[Any, ...]:
        layout = struct.Struct(f"{self._order}{count}{code}")
        if self._at + layout.size > self._end:
            raise damaged(self._at, "the file ends within its header", CutShort)
        self._at += layout.size
        return layout.unpack_from(self._data, self._at - layout.size)

    def _number(self, code: str) -> int:
        return int(self._numbers(code, 1)[0])

    def _count(self, what: str, least_size: int) -> int:
        count = self._number("Q")
        if count > MAX_COUNT or count * least_size > self._end - self._at:
            promise = f"{count:,} {what} are promised in a file of {len(self._data):,} bytes"
            raise damaged(self._at - 8, promise, CutShort)
        return count

    def _kind(self) -> int:
        kind = self._number("I")
        if kind not in NUMBERS and kind not in (STRING, ARRAY):
            raise damaged(self._at - 4, f"{kind} is not a type of value")
        return kind

    def _strings(self, count: int) -> list[bytes]:
        length_at = struct.Struct(f"{self._order}Q").unpack_from
        data, at, end = self._data, self._at, self._end
        strings = []
        for _ in range(count):
            start = at + 8
            if start > end or (stop := start + length_at(data, at)[0]) > end:
                raise damaged(at, "a string is cut short, or its length is wrong", CutShort)
            strings.append(data[start:stop])
            at = stop
        self._at = at
        return strings

    def _name(self, taken: Mapping[str, object]) -> str:
        offset, name = self._at, self._strings(1)[0].decode(errors="backslashreplace")
        if not name or name in taken:
            raise damaged(offset, f"the name {name[:60]!r} is empty or is used twice")
        return name

    def _value(self, kind: int, depth: int) -> Any:
        if kind == STRING:
            return self._strings(1)[0]
        if kind in NUMBERS:
            return self._numbers(NUMBERS[kind], 1)[0]
        if depth == MAX_DEPTH:
            raise damaged(self._at, "arrays are nested too deeply")
        kind = self._kind()
        count = self._count("items", struct.calcsize(NUMBERS.get(kind, "Q")))
        if kind == ARRAY:
            return [self._value(kind, depth + 1) for _ in range(count)]
        return self._strings(count) if kind == STRING else [*self._numbers(NUMBERS[kind], count)]

    def _tensor(self, offset: int) -> Tensor:
        if (dimensions := self._number("I")) > MAX_DIMENSIONS:
            raise damaged(self._at - 4, f"a tensor has {dimensions:,} dimensions")
        count = math.prod(self._numbers("Q", dimensions))
        return Tensor(offset, count, kind=self._number("I"), start=self._number("Q"))


def serialize(fields: Mapping[str, Value]) -> bytes:
    """A file of version 3 with no tensors. An int is a uint32, but in an array an int32."""
    parts = [struct.pack("<4sIQQ", b"GGUF", 3, 0, len(fields))]
    for key, value in fields.items():
        parts.append(_packed(STRING, [key]))
        if isinstance(value, list):
            kind = {str: STRING, int: INT32, float: FLOAT32}[type(value[0]) if value else str]
            parts += [struct.pack("<IIQ", ARRAY, kind, len(value)), _packed(kind, value)]
        elif isinstance(value, bytes):
            parts += [struct.pack("<IIQ", ARRAY, UINT8, len(value)), value]
        else:
            kind = {str: STRING, bool: BOOL, int: UINT32}[type(value)]
            parts += [struct.pack("<I", kind), _packed(kind, [value])]
    data = b"".join(parts)
    return data + bytes(-len(data) % ALIGNMENT)


def _packed(kind: int, values: list[Any]) -> bytes:
    if kind == STRING:
        return b"".join(struct.pack("<Q", len(text)) + text for text in map(str.encode, values))
    return struct.pack(f"<{len(values)}{NUMBERS[kind]}", *values)
