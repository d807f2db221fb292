"""Plain text, and the slices in which workers read any format that has a record on each line."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tokconform.core.model import Case, CheckError
from tokconform.corpus_files.options import MAX_RECORD_BYTES, ReadOptions, too_large
from tokconform.corpus_files.parts import Part, sift
from tokconform.corpus_files.source import Block, Source, lines_of, utf8

# From a block, its file's label and its first line's number to cases and reasons for skipping.
Parser = Callable[[bytes, str, int], Iterable[Case | str]]


@dataclass(kw_only=True)
class LineSlice(Part):
    path: Path
    label: str
    offset: int
    size: int
    line: int
    checksum: int  # another machine may hold another file at this path
    parse: Parser

    def cases(self) -> list[Case]:
        with reopened(self.path) as file:
            file.seek(self.offset)
            data = file.read(self.size)
        if zlib.crc32(data) != self.checksum:
            raise changed(self.path)
        cases, self.skipped = sift(self.parse(data, self.label, self.line))
        return cases


def reopened(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise CheckError(
            f"{path}: {error.strerror}. Every worker must see the corpus at this path."
        ) from None


def changed(path: Path) -> CheckError:
    return CheckError(
        f"{path} changed during the check, or differs between machines. "
        "Check a copy that nothing writes to."
    )


def line_parts(source: Source, blocks: Iterable[Block], parse: Parser) -> Iterator[Part]:
    for offset, line, data in blocks:
        if data.isspace() and not lines_of(data, source.label, line):
            continue
        if source.path is None:
            cases, skipped = sift(parse(data, source.label, line))
            yield Part(carried=cases, skipped=skipped)
        else:
            yield LineSlice(
                path=source.path,
                label=source.label,
                offset=offset,
                size=len(data),
                line=line,
                checksum=zlib.crc32(data),
                parse=parse,
            )


def read_text(source: Source, options: ReadOptions) -> Iterable[Case | Part]:
    if options.whole:
        data = source.stream.read(MAX_RECORD_BYTES + 1)
        if len(data) > MAX_RECORD_BYTES:
            raise too_large(f"{source.label}:1", "Read it by line, without --whole.")
        return [Case(data, f"{source.label}:1")] if utf8(data, source.label, 1) else []
    if source.ends_lines_with_cr and options.format is None:
        raise CheckError(
            f"{source.label} has carriage returns but no line feed. If they end its lines, save "
            "it with LF or CRLF endings. If they are text, add --corpus-format text."
        )
    return line_parts(source, source.blocks(), _text_cases)


def _text_cases(data: bytes, label: str, first: int) -> list[Case]:
    return [Case(line, f"{label}:{number}") for number, line in lines_of(data, label, first)]
