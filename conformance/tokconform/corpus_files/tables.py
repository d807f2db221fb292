"""CSV and TSV, and jtokkit's test vectors, which are CSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice

from tokconform.core.model import Case, CheckError
from tokconform.core.operations import Op
from tokconform.corpus_files import recorded
from tokconform.corpus_files.columns import folded
from tokconform.corpus_files.options import MAX_RECORD_BYTES, ReadOptions, too_large
from tokconform.corpus_files.parts import PART_BYTES, Item
from tokconform.corpus_files.source import Source, utf8
from tokconform.corpus_files.table_layout import Layout, find_layout, is_blank

_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t:~^ ])"?[,;\t]*\s*', re.IGNORECASE)
_JTOKKIT_FILE = re.compile(r"(\w+)_encodings\.csv[.\w]*$")
_JTOKKIT_HEADER = ["input", "output", "outputmaxtokens10"]
JTOKKIT_SIGNATURE = r'"?input"?,"?output"?,"?outputMaxTokens10'


def read_table(
    delimiters: str, source: Source, options: ReadOptions, quoted: bool = True
) -> Iterator[Item]:
    # The limit is one setting for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_RECORD_BYTES))
    lines = dropwhile(lambda line: not line[1].strip(" \t\r\n,;|"), enumerate(_lines(source), 1))
    sample, size = [], 0
    while size < PART_BYTES and (line := next(lines, None)):
        sample.append(line)
        size += len(line[1])
    if sample and (declared := _SEPARATOR_LINE.fullmatch(sample[0][1])):
        delimiters, sample = declared[1], sample[1:]
    texts = [text for _, text in sample]
    jtokkit = _JTOKKIT_HEADER[2] if _JTOKKIT_HEADER[2] in "".join(texts[:30]).lower() else None
    if not (layout := find_layout(texts, delimiters, quoted, options.column or jtokkit)):
        return
    rows = _rows(chain(sample, lines), layout, source.label)
    yield from ("rows above a table's header" for _ in islice(rows, layout.titles))
    if layout.has_header:
        next(rows, None)
    names = list(map(folded, layout.header))
    if options.column is None and set(names) >= set(_JTOKKIT_HEADER):
        text, answer = names.index("input"), names.index("output")
        named = _JTOKKIT_FILE.search(source.label)
        foreign = recorded.surely_other_encoding(named and named[1], options.vocabulary)
        for place, row in rows:
            ids = recorded.id_list(row[answer], place)
            yield foreign or Case(row[text].encode(), place, op=Op.ENCODE, recorded=ids)
        return
    column = layout.text_column(options.column, source.label)
    if not layout.header_is_certain:
        yield "first rows taken to be a header"
    for place, row in rows:
        yield Case(row[column].encode(), place)


def _lines(source: Source) -> Iterator[str]:
    """Yield lines with their endings, which are text inside a quoted cell."""
    newline = "" if re.match(rb"[^\r\n]*\r[^\n]", source.head) else "\n"
    for block in source.blocks():
        yield from io.StringIO(utf8(block.data, source.label, block.line), newline=newline)


def _rows(
    lines: Iterator[tuple[int, str]], layout: Layout, label: str
) -> Iterator[tuple[str, list[str]]]:
    """Yield each row that is not blank, with the place where it starts."""
    width, titles = len(layout.header), layout.titles
    start = size = 0

    def counted() -> Iterator[str]:
        nonlocal start, size
        for number, line in lines:
            start, size = start or number, size + len(line)
            if size > MAX_RECORD_BYTES + 2:
                raise too_large(f"{label}:{start}", "Look for a quote that is never closed.")
            yield line

    try:
        for row in csv.reader(counted(), layout.dialect, strict=True):
            place, start, size = f"{label}:{start}", 0, 0
            if is_blank(row, width):
                continue
            if titles:
                titles -= 1
            elif len(row) != width:  # its text may have been cut at a delimiter or a line break
                raise CheckError(
                    f"{place}: {len(row)} cells where the header has {width}. Put quotes "
                    f"around any cell that holds {layout.dialect.delimiter!r} or a line break, and "
                    "remove rows that are not records."
                )
            yield place, row
    except csv.Error:
        raise CheckError(
            f"{label}:{start}: a quote in this row is not closed or not doubled, or a carriage "
            "return stands outside quotes. Mend it or, if the file is tab-separated and its quotes "
            "are text, add --corpus-format tsv-unquoted."
        ) from None
