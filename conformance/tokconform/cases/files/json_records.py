"""JSON Lines, and JSON documents of any size."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from tokconform.cases.files.columns import Column, cases_of, column_of
from tokconform.cases.files.json_values import check_depth, not_json, parse_line
from tokconform.cases.files.lines import line_parts
from tokconform.cases.files.options import MAX_RECORD_BYTES, ReadOptions, too_deep, too_large
from tokconform.cases.files.parts import PART_BYTES, Part, batched
from tokconform.cases.files.source import Source, lines_of, not_utf8
from tokconform.model import Case

SAMPLE_RECORDS = 100

_NOT_BLANK = re.compile(r"[^ \t\r\n]")
# A token that the buffer's end cuts in two, such as an escaped pair, fails this near to it.
_LONGEST_TOKEN = 16


def read_json_lines(source: Source, options: ReadOptions) -> Iterator[Part]:
    blocks = (block for block in source.blocks() if not block.data.isspace())
    if (first := next(blocks, None)) is None:
        return
    sample = islice(_line_records(first.data, source.label, first.line), SAMPLE_RECORDS)
    column = column_of((record for _, record in sample), options.column, source.label)
    yield from line_parts(source, chain([first], blocks), partial(_line_cases, column))


def _line_records(data: bytes, label: str, first: int) -> Iterator[tuple[str, Any]]:
    for number, line in lines_of(data, label, first):
        if not line.isspace():
            place = f"{label}:{number}"
            yield place, parse_line(line.decode(), place)


def _line_cases(column: Column, data: bytes, label: str, first: int) -> Iterator[Case | str]:
    for place, record in _line_records(data, label, first):
        yield from cases_of(record, column, place)


def read_json(source: Source, options: ReadOptions) -> Iterator[Part]:
    document = _Document(source)
    records = document.records()
    sample = []
    for place, record in islice(records, SAMPLE_RECORDS):
        sample.append((place, record))
        if document.consumed > PART_BYTES:
            break
    if sample:
        column = column_of((record for _, record in sample), options.column, source.label)
        found = (cases_of(record, column, place) for place, record in chain(sample, records))
        yield from batched(chain.from_iterable(found))


class _Document:
    """Top-level values one after another. The items of an array are records; so is any other.

    The standard parser reads each record, so that only one is held at a time and its line is
    known, which the streaming parsers on offer do not tell.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._parse = json.JSONDecoder().raw_decode
        self._text = ""
        self._at = 0
        self._line = 1
        self.consumed = 0  # characters

    @property
    def _place(self) -> str:
        return f"{self._source.label}:{self._line}"

    def records(self) -> Iterator[tuple[str, Any]]:
        while mark := self._next_mark():
            if mark != "[":
                yield self._record()
                continue
            self._advance(self._at + 1)
            while self._next_mark() != "]":
                yield self._record()
                mark = self._next_mark()
                if mark == ",":
                    self._advance(self._at + 1)
                elif mark != "]":
                    found = repr(mark) if mark else "the end of the file"
                    raise not_json(self._place, f"expected ',' or ']', found {found}")
            self._advance(self._at + 1)

    def _next_mark(self) -> str:
        """Skip blanks, and look at the character after them; "" at the end."""
        while not (mark := _NOT_BLANK.search(self._text, self._at)):
            self._advance(len(self._text))
            if not self._read_more():
                return ""
        self._advance(mark.start())
        return mark[0]

    def _record(self) -> tuple[str, Any]:
        place = self._place
        while True:
            try:
                value, end = self._parse(self._text, self._at)
            except RecursionError:
                raise too_deep(place) from None
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated string") or self._near_end(error.pos)
                if cut and self._read_more():
                    continue
                line = self._line + self._text.count("\n", self._at, error.pos)
                raise not_json(f"{self._source.label}:{line}", error) from None
            except ValueError as error:
                raise not_json(place, error) from None
            if not (self._near_end(end) and self._read_more()):  # a number may go on
                break
        if end - self._at > MAX_RECORD_BYTES:
            raise self._too_large()
        check_depth(value, place)
        self._advance(end)
        return place, value

    def _near_end(self, position: int) -> bool:
        return position + _LONGEST_TOKEN >= len(self._text)

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self.consumed += to - self._at
        self._at = to

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held > MAX_RECORD_BYTES + _LONGEST_TOKEN:
            raise self._too_large()
        # Doubling keeps the repeated parsing of a long record linear.
        data = self._source.stream.read(max(PART_BYTES, min(held, MAX_RECORD_BYTES - held)))
        try:
            more = self._decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            line = self._line + self._text.count("\n", self._at)
            line += error.object.count(b"\n", 0, error.start)
            raise not_utf8(f"{self._source.label}:{line}", error) from None
        if data:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(data)

    def _too_large(self) -> Exception:
        return too_large(self._place, "Save the records as a top-level array, or as JSON Lines.")
