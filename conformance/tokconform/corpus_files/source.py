"""One file or pipe, decompressed and in UTF-8, as blocks of whole lines.

The text of a case is never trimmed, normalized or repaired. Only this is removed:

- From every file: compression, and one byte-order mark at the start. UTF-16 and UTF-32 with a mark
  become UTF-8.
- From text that is read by line: each LF with one CR before it, and empty lines. A line of spaces
  is a case, and a lone CR, U+0085 or U+2028 is text. With `--whole`, line endings are text too.
- From JSON: its syntax and escapes, and blank lines.

These files are refused, with the line and the remedy:

- Ill-formed UTF-8, such as Windows-1252, or a lone surrogate escape. Convert the file. To test such
  bytes, give them as `hex` in a case file.
- UTF-16 without a byte-order mark, or text with CRs but no LF. Save it as UTF-8 with LF, or confirm
  with `--corpus-format` that those bytes are text.
- Damaged gzip, zstd or Parquet, and a Git LFS pointer in place of the file.
- zip, tar, xz, bzip2, Arrow and spreadsheets. Unpack or convert them.

One record may have 64 MiB, and JSON may nest 200 levels deep. Only a top-level JSON array streams
item by item, so `{"data": [...]}` is one record. Any 64 KiB of gzip or zstd may expand to 32 MiB,
and one part of a Parquet file to 256 MiB. A zstd file needs as much memory as its window, which is
up to 2 GiB for `--long=31`.
"""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tokconform.core.model import CheckError
from tokconform.corpus_files.options import MAX_RECORD_BYTES, ill_formed, too_large
from tokconform.corpus_files.parts import PART_BYTES, PART_CASES
from tokconform.system.storage import zstd
from tokref.formats.files import LFS_POINTER, codec_of

CHUNK_BYTES = 64 << 10  # what is read at a time, and what a file is recognised by
MAX_CHUNK_EXPANSION = 32 << 20  # 512 times; even very repetitive text shrinks only 100 times

# Files from `zstd --long=31` need the largest window.
_LONG_WINDOWS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_UNPACK = "Unpack it, or save it as text, CSV, JSON Lines or Parquet."
_REFUSED = {
    rb"BZh[1-9]1AY&SY": ("a bzip2 file", _UNPACK),
    rb"\xfd7zXZ\x00": ("an xz file", _UNPACK),
    rb"PK\x03\x04": ("a zip archive or a spreadsheet", _UNPACK),
    rb".{257}ustar(\x0000|  \x00)": ("a tar archive", _UNPACK),
    rb"ARROW1\x00\x00": ("an Arrow file", _UNPACK),
    LFS_POINTER.encode() + rb".{1,900}\noid sha256:": ("a Git LFS pointer", "Run `git lfs pull`."),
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
        """Yield runs of whole lines, each the size of a part. Runs of empty lines are kept."""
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

    def lines(self) -> Iterator[tuple[str, str]]:
        """Yield FILE:LINE and the text of each line that is not blank."""
        for block in self.blocks():
            for number, line in lines_of(block.data, self.label, block.line):
                if not (text := line.decode()).isspace():
                    yield f"{self.label}:{number}", text


def open_source(file: BinaryIO, label: str, path: Path | None) -> Source:
    head, chunks = _peeked(iter(partial(file.read, CHUNK_BYTES), b""))
    if packing := next((magic for magic in _COMPRESSED if re.match(magic, head)), None):
        (head, chunks), path = _peeked(_decompressed(chunks, packing, label)), None
    for magic, (what, remedy) in _REFUSED.items():
        if re.match(magic, head, re.DOTALL):
            raise CheckError(f"{label} is {what}, which tokconform does not read. {remedy}")
    codec = codec_of(head)
    if codec in ("utf-16", "utf-32"):  # those with a mark: without one, NUL bytes may be text
        (head, chunks), path = _peeked(map(str.encode, decoded(chunks, codec, label))), None
    stream = io.BufferedReader(_Chunks(chunks))
    offset = len(stream.read(len(codecs.BOM_UTF8))) if codec == "utf-8-sig" else 0
    return Source(label, head[offset:], stream, path, offset)


def decoded(chunks: Iterable[bytes], codec: str, label: str, line: int = 1) -> Iterator[str]:
    """Turn a stream of bytes into text, or name the line where it is ill-formed."""
    try:
        for text in codecs.iterdecode(chunks, codec):
            yield text
            line += text.count("\n")
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        raise ill_formed(f"{label}:{line}", error) from None


def utf8(data: bytes, label: str, first_line: int) -> str:
    return "".join(decoded([data], "utf-8", label, first_line))


def lines_of(data: bytes, label: str, first: int) -> list[tuple[int, bytes]]:
    """Return the lines that are not empty, checked to be UTF-8, with their numbers."""
    utf8(data, label, first)
    lines = data.replace(b"\r\n", b"\n").split(b"\n")
    return [(number, line) for number, line in enumerate(lines, first) if line]


def _halved(data: bytes) -> Iterator[tuple[bytes, int]]:
    """Halve `data` until no piece has too many lines for a part, and count each one's lines."""
    feeds = data.count(b"\n")
    if feeds + (not data.endswith(b"\n")) <= PART_CASES or not data.strip(b"\n"):
        yield data, feeds
        return
    middle = len(data) // 2
    cut = data.rfind(b"\n", 0, middle) + 1 or data.find(b"\n", middle) + 1
    yield from _halved(data[:cut])
    yield from _halved(data[cut:])


def _peeked(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first bytes of a stream, and the whole stream."""
    start = b""
    while len(start) < CHUNK_BYTES and (chunk := next(chunks, None)) is not None:
        start += chunk
    return start[:CHUNK_BYTES], chain([start], chunks)


def _gzip_members(packed: io.BufferedReader) -> Iterator[bytes]:
    with gzip.open(packed) as file:
        yield from iter(partial(file.read1, PART_BYTES), b"")


def _zstd_frames(packed: io.BufferedReader) -> Iterator[bytes]:
    """Go frame by frame, since `zstd.open` refuses the zeros that pad a file to a whole block."""
    data = b""
    while data := data or packed.read1():
        if data := data.lstrip(b"\0"):
            frame = zstd.ZstdDecompressor(options=_LONG_WINDOWS)
            while not frame.eof:
                if frame.needs_input and not (data := data or packed.read1()):
                    raise EOFError("it ends inside a frame")
                yield frame.decompress(data, PART_BYTES)
                data = b""
            data = frame.unused_data


_COMPRESSED = {
    rb"\x1f\x8b": _gzip_members,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd_frames,
}


def _decompressed(chunks: Iterator[bytes], packing: bytes, label: str) -> Iterator[bytes]:
    """Hold back what each chunk expands to until it is whole, so that a bomb is refused early."""
    packed, held, judged = _Chunks(chunks), bytearray(), 0
    try:
        for data in _COMPRESSED[packing](io.BufferedReader(packed)):
            if packed.taken > judged:
                yield bytes(held)
                limit = (packed.taken - judged) * MAX_CHUNK_EXPANSION
                held, judged = bytearray(), packed.taken
            held += data
            if len(held) > limit:
                raise CheckError(
                    f"{label}: {CHUNK_BYTES >> 10} KiB of this file expand past the limit of "
                    f"{MAX_CHUNK_EXPANSION >> 20} MiB, as a compression bomb would. "
                    "If you trust it, decompress it first."
                )
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
        raise CheckError(f"{label} is damaged or cut off ({error}). Get a fresh copy.") from None
    yield bytes(held)


class _Chunks(io.RawIOBase):
    """A file that reads from an iterator of bytes, and counts the chunks that it has taken."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")
        self.taken = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        rest = self._rest or memoryview(next(self._chunks, b""))
        self.taken += bool(rest and not self._rest)
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
