"""One file or pipe, decompressed and in UTF-8, as blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tokconform.cases.files import compression
from tokconform.cases.files.options import MAX_RECORD_BYTES, too_large
from tokconform.cases.files.parts import PART_BYTES, PART_CASES
from tokconform.model import CheckError

HEAD_BYTES = 64 << 10

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
}


class Block(NamedTuple):
    offset: int  # in the file, if the source has a `path`
    line: int  # the number of its first line
    data: bytes


@dataclass
class Source:
    label: str  # the FILE of FILE:LINE
    head: bytes  # the first bytes of `stream`, to recognise it by
    stream: BinaryIO
    path: Path | None  # absolute; set only if a worker can read the same bytes from there
    offset: int  # where `stream` starts in `path`

    @property
    def ends_lines_with_cr(self) -> bool:
        return b"\r" in self.head[:-1] and b"\n" not in self.head

    def blocks(self) -> Iterator[Block]:
        """Runs of whole lines, each the size of a part. Runs of empty lines are kept."""
        offset, line = self.offset, 1
        while data := self.stream.read(PART_BYTES):
            last_line = data.rfind(b"\n") + 1
            if last_line < len(data):
                data += self.stream.readline(MAX_RECORD_BYTES + 2)
                ending = data.endswith(b"\n") + data.endswith(b"\r\n")
                if len(data) - last_line - ending > MAX_RECORD_BYTES:
                    before = data.count(b"\n", 0, last_line)
                    raise too_large(f"{self.label}:{line + before}")
            for piece, lines in _halved(data):
                yield Block(offset, line, piece)
                offset += len(piece)
                line += lines

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not empty, with its number and without its ending."""
        for block in self.blocks():
            for number, line in lines_of(block.data, self.label, block.line):
                yield number, line.decode()


def open_source(file: BinaryIO, label: str, path: Path | None) -> Source:
    head, chunks = _peeked(iter(partial(file.read, compression.WINDOW_BYTES), b""))
    if packed := compression.compression_of(head):
        head, chunks = _peeked(compression.decompressed(chunks, packed, label))
        path = None
    compression.refuse_archives(head, label)
    for mark, encoding in _WIDE_MARKS.items():
        if head.startswith(mark):
            head, chunks = _peeked(_transcoded(chunks, encoding, label))
            path = None
            break
    stream = io.BufferedReader(_Chunks(chunks))
    offset = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    stream.read(offset)
    return Source(label, head[offset:], stream, path, offset)


def lines_of(data: bytes, label: str, first: int) -> list[tuple[int, bytes]]:
    """The lines that are not empty, checked to be UTF-8, with their numbers."""
    utf8(data, label, first)
    lines = data.replace(b"\r\n", b"\n").split(b"\n")
    return [(number, line) for number, line in enumerate(lines, first) if line]


def utf8(data: bytes, label: str, first_line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise not_utf8(f"{label}:{line}", error) from None


def not_utf8(place: str, error: UnicodeDecodeError) -> CheckError:
    return CheckError(
        f"{place}: byte 0x{error.object[error.start]:02x} is not valid UTF-8 here. Save the file "
        "as UTF-8 (from Windows-1252: iconv -f cp1252 -t utf-8), or leave it out if it is not "
        'text. To test ill-formed bytes, give them as "hex" in a case file.'
    )


def _halved(data: bytes) -> Iterator[tuple[bytes, int]]:
    """Pieces of few enough lines, and their line feeds. Counting is far cheaper than splitting."""
    feeds = data.count(b"\n")
    if feeds + (not data.endswith(b"\n")) <= PART_CASES or not data.strip(b"\n"):
        yield data, feeds
        return
    middle = len(data) // 2
    cut = data.rfind(b"\n", 0, middle) + 1 or data.find(b"\n", middle) + 1
    yield from _halved(data[:cut])
    yield from _halved(data[cut:])


def _peeked(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    start = b""
    while len(start) < HEAD_BYTES and (chunk := next(chunks, None)) is not None:
        start += chunk
    return start[:HEAD_BYTES], chain([start], chunks)


def _transcoded(chunks: Iterator[bytes], encoding: str, label: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in chunks:
            text = decoder.decode(chunk)
            line += text.count("\n")
            yield text.encode()
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise CheckError(
            f"{label}:{line}: the file starts as {encoding} but is ill-formed here "
            f"({error.reason}). Save it again, as UTF-8."
        ) from None


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size] = rest[:size]
        self._rest = rest[size:]
        return size
