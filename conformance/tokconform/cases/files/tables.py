"""CSV and TSV, and jtokkit's test vectors, which are CSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from tokconform.cases.files import recorded
from tokconform.cases.files.columns import folded
from tokconform.cases.files.options import MAX_RECORD_BYTES, ReadOptions, too_large
from tokconform.cases.files.parts import PART_BYTES, Item, Part, batched
from tokconform.cases.files.source import Source, utf8
from tokconform.cases.files.table_layout import Layout, find_layout, is_blank
from tokconform.model import Case, CheckError
from tokconform.operations import Op

_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t:~^ ])"?[,;\t]*\s*', re.IGNORECASE)
_JTOKKIT_FILE = re.compile(r"(\w+)_encodings\.csv[.\w]*$")
_JTOKKIT_HEADER = ["input", "output", "outputmaxtokens10"]


def read_csv(source: Source, options: ReadOptions) -> Iterator[Part]:
    return batched(_items(source, options, ",;\t|", quoted=True))


def read_tsv(source: Source, options: ReadOptions) -> Iterator[Part]:
    return batched(_items(source, options, "\t,;|", quoted=True))


def read_unquoted_tsv(source: Source, options: ReadOptions) -> Iterator[Part]:
    return batched(_items(source, options, "\t", quoted=False))


def _items(source: Source, options: ReadOptions, delimiters: str, quoted: bool) -> Iterator[Item]:
    # The limit is one setting for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_RECORD_BYTES))
    lines = _lines(source)
    sample = _first_lines(lines)
    if sample and (declared := _SEPARATOR_LINE.fullmatch(sample[0][1])):
        delimiters, sample = declared[1], sample[1:]
    texts = [line for _, line in sample]
    layout = find_layout(texts, delimiters, quoted, options.column or _jtokkit_column(texts))
    if layout is None:
        return
    rows = _rows(chain(sample, lines), layout, source.label)
    for _ in islice(rows, layout.titles):
        yield "rows above a table's header"
    if layout.has_header:
        next(rows, None)
    names = list(map(folded, layout.header))
    if options.column is None and set(names) >= set(_JTOKKIT_HEADER):
        text, answer = names.index("input"), names.index("output")
        named = _JTOKKIT_FILE.search(source.label)
        foreign = recorded.surely_other_encoding(named and named[1], options.vocabulary)
        for place, row in _checked(rows, layout):
            ids = recorded.id_list(row[answer], place)
            yield foreign or Case(row[text].encode(), place, op=Op.ENCODE, recorded=ids)
        return
    column = layout.text_column(options.column, source.label)
    if not layout.header_is_certain:
        yield "first rows taken to be a header"
    for place, row in _checked(rows, layout):
        yield Case(row[column].encode(), place)


def _jtokkit_column(lines: list[str]) -> str | None:
    return _JTOKKIT_HEADER[2] if _JTOKKIT_HEADER[2] in "".join(lines[:30]).lower() else None


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    """Lines with their endings, which are text inside a quoted cell."""
    newline = "" if re.match(rb"[^\r\n]*\r[^\n]", source.head) else "\n"
    number = 0
    for block in source.blocks():
        text = utf8(block.data, source.label, block.line)
        for line in io.StringIO(text, newline=newline):
            number += 1
            yield number, line


def _first_lines(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    sample: list[tuple[int, str]] = []
    size = 0
    for number, line in lines:
        if sample or line.strip(" \t\r\n,;|"):
            sample.append((number, line))
            size += len(line)
        if size >= PART_BYTES:
            break
    return sample


def _rows(
    lines: Iterator[tuple[int, str]], layout: Layout, label: str
) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not blank, with the place where it starts."""
    start = size = 0

    def counted() -> Iterator[str]:
        nonlocal start, size
        for number, line in lines:
            start = start or number
            size += len(line)
            if size > MAX_RECORD_BYTES + 2:
                raise too_large(f"{label}:{start}", "Look for a quote that is never closed.")
            yield line

    try:
        for row in layout.dialect.rows(counted(), strict=True):
            if not is_blank(row, len(layout.header)):
                yield f"{label}:{start}", row
            start = size = 0
    except csv.Error as error:
        if "new-line" in str(error):
            problem = "a carriage return stands outside quotes. Save it with one kind of ending"
        else:
            problem = (
                "a quote in this row is not closed, or not doubled. Mend it or, if the file is "
                "tab-separated and its quotes are text, add --corpus-format tsv-unquoted"
            )
        raise CheckError(f"{label}:{start}: {problem}.") from None


def _checked(
    rows: Iterator[tuple[str, list[str]]], layout: Layout
) -> Iterator[tuple[str, list[str]]]:
    """Refuse a row whose text may have been cut at a delimiter or a line break."""
    width = len(layout.header)
    for place, row in rows:
        if len(row) != width:
            raise CheckError(
                f"{place}: {len(row)} cells where the header has {width}. Put quotes "
                f"around any cell that holds {layout.dialect.delimiter!r} or a line break, and "
                "remove rows that are not records."
            )
        yield place, row
