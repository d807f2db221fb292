"""Finding the text in records that have several fields.

Without `--column`, the text is in the first of these that exists:

- the column `text`, or else `content`, in any letter case;
- a nested `text` or `content`, if no top-level column holds strings;
- the only column that holds text. In a table, numbers and dates are not text.

If several fit, the check stops and lists the columns. `--column` takes a name, a dotted path, or a
number from that list. Columns are taken from the first 100 records of JSON or 200 rows of a table,
within the first 512 KiB. Plain text has no columns, and ignores the option.

A path goes through lists, so `messages.content` gives a case for each message. A JSON record that
is a string is its own text, and one that is an array has the columns `1`, `2` and so on. If a JSON
key is repeated, the last counts. An empty string or cell is a case. A null, NaN or absent value is
skipped and counted. Any other value that is not a string is an error.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from tokconform.core.model import Case, CheckError
from tokconform.corpus_files.options import ill_formed, shown

# The keys that lead to a value. Lists on the way take no key: each of their items is followed.
Column = tuple[str, ...]

USUAL_NAMES = ("text", "content")
_LISTED = 30  # how many columns a message names


def folded(name: str) -> str:
    return name.strip().casefold()


def choose(columns: Sequence[tuple[Column, bool]], wanted: str | None, label: str) -> int:
    """Return the index of the text column. Each column comes with whether it holds text."""
    names = [".".join(column) for column, _ in columns]
    if wanted is None:
        found = _unnamed(columns)
        problem = "several columns could be the text" if found else "no column holds text"
    else:
        found = _named(names, wanted)
        problem = f"there is {'more than one' if found else 'no'} column {shown(wanted)}"
        if not found and (close := get_close_matches(wanted, names[:1000], n=1)):
            problem += f" (did you mean {shown(close[0])}?)"
    if len(found) == 1:
        return found[0]
    raise CheckError(
        f"{label}: {problem}. Choose one with --column, by name or number: {listing(names)}."
    )


def listing(names: Sequence[str]) -> str:
    first = ", ".join(f"{n} {shown(name)}" for n, name in enumerate(names[:_LISTED], 1))
    return f"{first} and {len(names) - _LISTED} more" if len(names) > _LISTED else first or "none"


def _named(names: list[str], wanted: str) -> list[int]:
    return (
        [i for i, name in enumerate(names) if name == wanted]
        or [i for i, name in enumerate(names) if folded(name) == folded(wanted)]
        or [i for i in range(len(names)) if str(i + 1) == wanted]
    )


def _unnamed(columns: Sequence[tuple[Column, bool]]) -> list[int]:
    names = [folded(".".join(column)) for column, _ in columns]
    for usual in USUAL_NAMES:
        if usual in names:
            return [i for i, name in enumerate(names) if name == usual]
    textual = [i for i, (_, holds_text) in enumerate(columns) if holds_text]
    nested = [i for i in textual if columns[i][0] and folded(columns[i][0][-1]) in USUAL_NAMES]
    # Text at the top, such as "body", is at least as likely as a "text" inside some metadata.
    return nested if nested and all(len(columns[i][0]) > 1 for i in textual) else textual


def column_of(records: Iterable[Any], wanted: str | None, label: str) -> Column:
    """Choose the text column of a sample of JSON records."""
    spellings: dict[Column, Column] = {}
    holds_text: dict[Column, bool] = {}
    for record in records:
        leaves: dict[Column, bool] = {}
        _add_leaves(_keyed(record), (), leaves)
        for column, is_text in leaves.items():
            # "Text" in one record is "text" in another; in the same record they are two columns.
            first = spellings.setdefault(tuple(map(folded, column)), column)
            known = column if first in leaves else first
            holds_text[known] = holds_text.get(known, False) or is_text
    if list(holds_text) == [()]:
        return ()
    # A null where other records have an object is no column of its own.
    parents = {column[:n] for column in holds_text for n in range(len(column))}
    columns = [
        (column, text) for column, text in holds_text.items() if text or column not in parents
    ]
    return columns[choose(columns, wanted, label)][0]


def _keyed(record: Any) -> Any:
    """A record that is an array is a row, whose columns have numbers."""
    return {str(n): v for n, v in enumerate(record, 1)} if isinstance(record, list) else record


def _add_leaves(value: Any, column: Column, leaves: dict[Column, bool]) -> None:
    if isinstance(value, dict):
        for key, child in value.items():
            _add_leaves(child, (*column, key), leaves)
    elif isinstance(value, list):
        for child in value:
            _add_leaves(child, column, leaves)
    else:
        leaves[column] = leaves.get(column, False) or isinstance(value, str)


def cases_of(record: Any, column: Column, place: str) -> Iterator[Case | str]:
    """Yield the cases in one record, and a reason for each value that is absent."""
    values = list(_values(_keyed(record), column, place)) or [None]
    for number, value in enumerate(values, 1):
        if isinstance(value, (str, bytes)):
            yield Case(text_bytes(value, place), f"{place} #{number}" if len(values) > 1 else place)
        elif value is None or value != value:  # NaN is how pandas writes a missing text
            yield "records without text"
        else:
            what = f"the column {shown('.'.join(column))}" if column else "the record"
            raise CheckError(
                f"{place}: {what} holds {shown(str(value))}, which is not a string. "
                "Mend the record, or choose another column with --column."
            )


def _values(value: Any, column: Column, place: str) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _values(item, column, place)
    elif not column or value is None:
        yield value
    elif isinstance(value, dict):
        key = column[0]
        if key not in value:
            key = next((other for other in value if folded(other) == folded(key)), key)
        yield from _values(value.get(key), column[1:], place)
    else:
        raise CheckError(
            f"{place}: {shown(str(value))} stands where other records have an object with "
            f"{shown(column[0])}. Give all records one shape."
        )


def text_bytes(text: str | bytes, place: str) -> bytes:
    """Return the exact UTF-8 of a JSON string or of a Parquet value."""
    try:
        return (text.decode() if isinstance(text, bytes) else text).encode()
    except UnicodeDecodeError as error:
        raise ill_formed(place, error) from None
    except UnicodeEncodeError as error:
        raise CheckError(
            f"{place}: \\u{ord(error.object[error.start]):04x} is a lone surrogate, which UTF-8 "
            'cannot hold. Remove it, or give the bytes to test as "hex" in a case file.'
        ) from None
