"""How a table was saved: its delimiter, and the row that is its header.

The delimiter is a comma, semicolon, tab or bar, or what a first line `sep=` gives. Row endings, the
quotes around a cell and the doubling of quotes are removed, and line breaks inside a quoted cell
stay. Rows of empty cells are skipped. So are the header and up to 19 shorter title rows above it,
which are counted. If the header has a space after every delimiter, spaces after a delimiter are
removed outside quotes.

A table has no header if its first row has a number in a column of numbers. If the first row could
be either a header or a case, the table is refused: give `--column`, or read it as `text`. With
`--column NUMBER`, such a row is taken for a header, and counted. A row with more or fewer cells
than the header, or an unclosed quote, is refused too: quote the cell, or use `tsv-unquoted`.
"""

# `csv.Sniffer` does not say which row is the header, and fails on 3 of the tests' 12 dialects.

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from tokconform.core.model import CheckError
from tokconform.corpus_files.columns import USUAL_NAMES, choose, folded, listing

SAMPLE_ROWS = 200
_TITLE_ROWS = 20  # the header is among these first rows
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/ T+-]{0,40}\s*")  # or a date


@dataclass(frozen=True)
class Layout:
    dialect: Any  # for `csv.reader`
    titles: int  # rows above the header, blank ones not counted
    rows: list[list[str]]  # a sample, from the header on
    named: bool  # the header has the name that was looked for

    @property
    def header(self) -> list[str]:
        return self.rows[0]

    @property
    def has_header(self) -> bool:
        """A first row with a number where the others have numbers is a record, not a header."""
        return self.named or not any(
            _NUMBER.fullmatch(cell) and self._is_numeric(i) for i, cell in enumerate(self.header)
        )

    @property
    def header_is_certain(self) -> bool:
        """Whether a name, or a column of numbers, settles `has_header`."""
        return self.named or any(map(self._is_numeric, range(len(self.header))))

    def text_column(self, wanted: str | None, label: str) -> int:
        names = self.header if self.has_header else [""] * len(self.header)
        columns = [((name,), self._is_text(i)) for i, name in enumerate(names)]
        index = choose(columns, wanted, label)
        if (wanted is None or self.titles) and not self.header_is_certain:
            raise CheckError(
                f"{label}: the first row may be a header, a title or a case: {listing(names)}. "
                "Give the column's name with --column, or read lines with --corpus-format text."
            )
        return index

    def _cells(self, index: int) -> list[str]:
        return [row[index] for row in self.rows[1:] if index < len(row) and row[index].strip()]

    def _is_text(self, index: int) -> bool:
        return not all(map(_NUMBER.fullmatch, self._cells(index)))

    def _is_numeric(self, index: int) -> bool:
        return bool(self._cells(index)) and not self._is_text(index)


def is_blank(row: list[str], width: int) -> bool:
    """In a table of one column, or beside a delimiter, spaces are text."""
    return not any(row) or (len(row) == 1 < width and row[0].isspace())


def find_layout(
    lines: list[str], delimiters: str, quoted: bool, wanted: str | None
) -> Layout | None:
    """Choose the delimiter that finds a known header, or else the most regular rows, if any."""
    name = folded(wanted) if wanted and not wanted.isdecimal() else None
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    layouts = (_layout(lines, name, delimiter=each, quoting=quoting) for each in delimiters)
    return max(filter(None, layouts), key=_merit, default=None)


def _layout(lines: list[str], name: str | None, **settings: Any) -> Layout | None:
    reader = csv.reader(lines, **settings)
    rows: list[list[str]] = []
    try:
        while len(rows) < SAMPLE_ROWS and (row := next(reader, None)) is not None:
            if not is_blank(row, 1 if rows else 2):
                rows.append(row)
    except csv.Error:  # the real reading reports this, with its line
        rows = rows or [lines[0].split(reader.dialect.delimiter)]
    if not rows:
        return None
    named = _named_header(rows, name)
    titles = _regular_header(rows) if named is None else named
    layout = Layout(reader.dialect, titles, rows[titles:], named is not None)
    # Only a header tells a space after each delimiter from text that starts with a space.
    padded = len(layout.header) > 1 and all(cell.startswith(" ") for cell in layout.header[1:])
    certain = layout.has_header and layout.header_is_certain
    if padded and certain and not reader.dialect.skipinitialspace:
        return _layout(lines, name, **settings, skipinitialspace=True)
    return layout


def _merit(layout: Layout) -> tuple[bool, bool, float, int]:
    width = len(layout.header)
    regular = sum(len(row) == width for row in layout.rows) / (len(layout.rows) + layout.titles)
    # With one column, the usual delimiter wins: a tie goes to the first.
    return layout.named, width > 1, regular if width > 1 else 0, width


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _named_header(rows: list[list[str]], name: str | None) -> int | None:
    """A row with a known name is the header only if all above it are shorter, as titles are."""
    names = {*USUAL_NAMES, name}
    widest = -1
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        plausible = index == 0 or not any(map(_NUMBER.fullmatch, row))
        if plausible and _filled(row) > widest and names & set(map(folded, row)):
            return index
        # Over a single column a title is no shorter, so only the user can say which is which.
        if widest <= 1 and list(map(folded, row)) == [name]:
            return index
        widest = max(widest, _filled(row))
    return None


def _regular_header(rows: list[list[str]]) -> int:
    # Of equally common widths, the greater: a title is narrower than its table.
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        padded_title = width > 1 and not any(row[1:])
        if len(row) >= width and not padded_title:
            return index
    return 0
