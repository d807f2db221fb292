"""Formats with a record on each line, which workers can read in slices: plain text first."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tokconform.cases.files.options import MAX_RECORD_BYTES, ReadOptions, too_large
from tokconform.cases.files.parts import Part, batched, sift
from tokconform.cases.files.source import Block, Source, lines_of, utf8
from tokconform.model import Case, CheckError

# From a block, its file's label and its first line's number to cases and reasons for skipping.
Parser = Callable[[bytes, str, int], Iterable[Case | str]]


@dataclass(kw_only=True)
class LineSlice(Part):
    path: str
    label: str
    offset: int
    size: int
    line: int
    checksum: int  # another machine may hold another file at this path
    parse: Parser

    def cases(self) -> list[Case]:
        try:
            with Path(self.path).open("rb") as file:
                file.seek(self.offset)
                data = file.read(self.size)
        except OSError as error:
            raise CheckError(
                f"{self.path}: {error.strerror}. Every worker must see the corpus at this path."
            ) from None
        if zlib.crc32(data) != self.checksum:
            raise changed(self.path)
        cases, self.skipped = sift(self.parse(data, self.label, self.line))
        return cases


def changed(path: str) -> CheckError:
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
                path=str(source.path),
                label=source.label,
                offset=offset,
                size=len(data),
                line=line,
                checksum=zlib.crc32(data),
                parse=parse,
            )


def read_text(source: Source, options: ReadOptions) -> Iterator[Part]:
    if options.whole:
        data = source.stream.read(MAX_RECORD_BYTES + 1)
        if len(data) > MAX_RECORD_BYTES:
            raise too_large(f"{source.label}:1", "Read it by line, without --whole.")
        utf8(data, source.label, 1)
        return batched([Case(data, f"{source.label}:1")] if data else [])
    if source.ends_lines_with_cr and options.format is None:
        raise CheckError(
            f"{source.label} has carriage returns but no line feed. If they end its lines, save "
            "it with LF or CRLF endings. If they are text, add --corpus-format text."
        )
    return line_parts(source, source.blocks(), _text_cases)


def _text_cases(data: bytes, label: str, first: int) -> list[Case]:
    return [Case(line, f"{label}:{number}") for number, line in lines_of(data, label, first)]
