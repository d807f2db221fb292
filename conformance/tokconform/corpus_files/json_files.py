"""JSON Lines, and JSON documents of any size."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec

from tokconform.core.model import Case, CheckError
from tokconform.corpus_files.columns import Column, cases_of, column_of
from tokconform.corpus_files.conversations import conversation_items, holds_conversations
from tokconform.corpus_files.lines import line_parts
from tokconform.corpus_files.options import MAX_RECORD_BYTES, ReadOptions, too_large
from tokconform.corpus_files.parts import PART_BYTES, Item
from tokconform.corpus_files.source import Source, decoded, lines_of

MAX_DEPTH = 200
SAMPLE_RECORDS = 100  # the text column is chosen by these first records

# What may stand before a record. Outside an array: empty arrays, and then the opening of one.
# After an array's item: a comma, or the closing of the array and then what may stand outside one.
_BLANK = r"[ \t\r\n]*"
_OUTSIDE = re.compile(rf"(?:{_BLANK}\[{_BLANK}\])*{_BLANK}\[?{_BLANK}")
_AFTER_ITEM = re.compile(rf"{_BLANK},?{_BLANK}(?:\]{_OUTSIDE.pattern})?")
# The end of a buffer that may have cut a token in two: a few characters, or an unclosed string.
_CUT_TOKEN = re.compile(r'.{0,16}\Z|"(?:[^"\\]++|\\.)*+.?\Z', re.DOTALL)


def read_json_lines(source: Source, options: ReadOptions) -> Iterator[Item]:
    blocks = (block for block in source.blocks() if not block.data.isspace())
    if first := next(blocks, None):
        records = _line_records(first.data, source.label, first.line)
        sample = [record for _, record in islice(records, SAMPLE_RECORDS)]
        if options.conversations and holds_conversations(sample):
            for block in chain([first], blocks):
                yield from conversation_items(_line_records(block.data, source.label, block.line))
            return
        column = column_of(sample, options.column, source.label)
        yield from line_parts(source, chain([first], blocks), partial(_line_cases, column))


def _line_records(data: bytes, label: str, first: int) -> Iterator[tuple[str, Any]]:
    for number, line in lines_of(data, label, first):
        if not line.isspace():
            place = f"{label}:{number}"
            yield place, parse_line(line.decode(), place)


def _line_cases(column: Column, data: bytes, label: str, first: int) -> Iterator[Case | str]:
    for place, record in _line_records(data, label, first):
        yield from cases_of(record, column, place)


def parse_line(line: str, place: str) -> Any:
    try:
        try:
            value = msgspec.json.decode(line)
        except msgspec.DecodeError:
            # The standard parser is slower, but takes the NaN that Python writes.
            # A byte-order mark here is the start of a file that was joined on.
            value = json.loads(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise _refusal(place, error) from None
    return _within_depth(value, place)


def read_json(source: Source, options: ReadOptions) -> Iterator[Item]:
    records, sample = _document_records(source), []
    for place, record, end in islice(records, SAMPLE_RECORDS):
        sample.append((place, record, end))
        if end > PART_BYTES:
            break
    if options.conversations and holds_conversations(record for _, record, _ in sample):
        yield from conversation_items(found[:2] for found in chain(sample, records))
    elif sample:
        column = column_of((record for _, record, _ in sample), options.column, source.label)
        for place, record, _ in chain(sample, records):
            yield from cases_of(record, column, place)


def _document_records(source: Source) -> Iterator[tuple[str, Any, int]]:
    """Yield each item of a top-level array and each other top-level value, with its place and end.

    The standard parser reads a record at a time. The streaming libraries tell no line, and
    change what is read: ijson 3.6 refuses NaN and turns a lone surrogate into "?", and
    json-stream 2.5 refuses a lone surrogate even in a column that is not the text.
    """
    chunks = iter(partial(source.stream.read, PART_BYTES), b"")
    pieces, parse = decoded(chunks, "utf-8", source.label), json.JSONDecoder().raw_decode
    text, at, line, dropped, in_array = "", 0, 1, 0, False
    while gap := (_AFTER_ITEM if in_array else _OUTSIDE).match(text, at):
        start, mark, problem = gap.end(), gap[0].rstrip()[-1:], None
        first_line = line + text.count("\n", at, start)
        place = f"{source.label}:{first_line}"
        try:
            if in_array and not mark:
                raise json.JSONDecodeError("Expecting ',' or ']'", text, start)
            value, end = parse(text, start)
        except json.JSONDecodeError as error:
            problem, end = error, error.pos
        except (ValueError, RecursionError) as error:
            raise _refusal(place, error) from None
        cut = _CUT_TOKEN.match(text, end)
        if (size := (len(text) if cut and problem else end) - start) > MAX_RECORD_BYTES:
            raise too_large(place, "Save the records as a top-level array, or as JSON Lines.")
        # Reading as much again as is held keeps the repeated parsing of a long record linear.
        wanted = min(size, MAX_RECORD_BYTES - size) // PART_BYTES + 1
        if cut and (more := "".join(islice(pieces, wanted))):
            held = "".join(gap[0].split()) + text[start:]  # blanks could fill the memory
            text, at, line, dropped = held + more, 0, first_line, dropped + len(text) - len(held)
            continue
        in_array, line = mark in ("[", ",") or (in_array and not mark), first_line
        line += text.count("\n", start, end)
        if start == len(text) and not in_array:
            return
        if problem:
            raise _refusal(f"{source.label}:{line}", problem)
        at = end
        yield place, _within_depth(value, place), dropped + end


def _within_depth(value: Any, place: str) -> Any:
    level = [value] if isinstance(value, (dict, list)) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return value
    raise _refusal(place, RecursionError())


def _refusal(place: str, error: ValueError | RecursionError) -> CheckError:
    if isinstance(error, RecursionError):
        return CheckError(
            f"{place}: this record is nested deeper than the limit of {MAX_DEPTH} levels. "
            "Flatten it, or leave it out."
        )
    reason = str(error)
    if isinstance(error, json.JSONDecodeError):
        rest = error.doc[error.pos : error.pos + 20]
        reason = f"{error.msg.removesuffix(' at')} at {repr(rest) if rest else 'the end'}"
    return CheckError(
        f"{place}: this is not valid JSON ({reason}). "
        "Mend it, or name the file's real format with --corpus-format."
    )
