"""Parquet, through pyarrow, which is an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from tokconform.core.model import Case, CheckError
from tokconform.corpus_files import conversations
from tokconform.corpus_files.columns import USUAL_NAMES, Column, cases_of, choose
from tokconform.corpus_files.lines import changed, reopened
from tokconform.corpus_files.options import MAX_RECORD_BYTES, ReadOptions, ill_formed, too_large
from tokconform.corpus_files.parts import PART_BYTES, PART_CASES, Item, Part, batched, sift
from tokconform.corpus_files.source import Source

MAGIC = b"PAR1"

# A row group can only be read from its start, so each slice of it pays for those before it.
# Past this size, one pass that carries the cases is cheaper.
_MAX_SLICED_GROUP_BYTES = 32 << 20
_MAX_SLICE_BYTES = 256 << 20
# Few, because a dictionary lets a small group expand to a long text in each row.
_BATCH_ROWS = 32
# Writers give up on a column's dictionary at about 1 MiB.
_DICTIONARY_BYTES = 2 << 20


@dataclass(frozen=True)
class _RowGroup:
    path: Path
    label: str
    column: Column
    index: int
    first_row: int  # counted from 1, in the file
    shape: tuple[int, int]  # the file's rows and the size of its footer

    def items(self, file: Any, start: int, stop: int) -> Iterator[Case | str]:
        field = self.column[0]
        batches = file.iter_batches(_BATCH_ROWS, [self.index], [field], use_threads=False)
        at = 0
        for batch in batches:
            if at + len(batch) > start:
                values = batch.column(field)
                for row in range(max(start, at), min(stop, at + len(batch))):
                    place = f"{self.label}:{self.first_row + row}"
                    try:
                        value = values[row - at].as_py()
                    except UnicodeDecodeError as error:
                        raise ill_formed(place, error) from None
                    yield from cases_of({field: value}, self.column, place)
            at += len(batch)
            if at >= stop:
                return
        raise ValueError("a row group has fewer rows than it declares")


@dataclass(kw_only=True)
class RowSlice(Part):
    group: _RowGroup
    start: int
    stop: int

    def cases(self) -> list[Case]:
        found: list[Case | str] = []
        size = 0
        with _opened(self.group.path, self.group.label) as file:
            if _shape(file) != self.group.shape:
                raise changed(self.group.path)
            for item in self.group.items(file, self.start, self.stop):
                found.append(item)
                if not isinstance(item, Case):
                    continue
                if len(item.data) > MAX_RECORD_BYTES:
                    raise too_large(item.name)
                if (size := size + len(item.data)) > _MAX_SLICE_BYTES:
                    raise CheckError(
                        f"{item.name}: a few rows expand past {_MAX_SLICE_BYTES >> 20} MiB, as a "
                        "compression bomb would. If you trust the file, save it as JSON Lines."
                    )
        cases, self.skipped = sift(found)
        return cases


def read_parquet(source: Source, options: ReadOptions) -> Iterator[Item]:
    if source.path is None:
        raise CheckError(
            f"{source.label}: Parquet cannot be read from a pipe or from inside gzip or zstd, "
            "because its index is at its end. Save it as a plain file, and name that."
        )
    with _opened(source.path, source.label) as file:
        if options.conversations and "messages" in file.schema_arrow.names:
            sample = islice(_conversation_records(file, source.label), _BATCH_ROWS)
            if conversations.holds_conversations(record for _, record in sample):
                yield from conversations.conversation_items(
                    _conversation_records(file, source.label)
                )
                return
        columns = list(_leaves(file.schema_arrow, ()))
        column = columns[choose(columns, options.column, source.label)][0]
        first_row = 1
        for index in range(file.num_row_groups):
            group = _RowGroup(source.path, source.label, column, index, first_row, _shape(file))
            yield from _group_parts(file, group)
            first_row += file.metadata.row_group(index).num_rows
        if first_row - 1 != file.metadata.num_rows:
            raise ValueError("the row groups do not add up to the file's rows")


def _conversation_records(file: Any, label: str) -> Iterator[tuple[str, Any]]:
    names = [
        name for name in file.schema_arrow.names if name in (*conversations.KEYS, *USUAL_NAMES)
    ]
    batches = file.iter_batches(_BATCH_ROWS, columns=names, use_threads=False)
    rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
    return ((f"{label}:{n}", conversations.without_nulls(row)) for n, row in enumerate(rows, 1))


def _group_parts(file: Any, group: _RowGroup) -> Iterator[Part]:
    metadata = file.metadata.row_group(group.index)
    rows = metadata.num_rows
    if rows <= 0:
        return
    limit = rows * (MAX_RECORD_BYTES + PART_BYTES)
    if metadata.total_byte_size > limit and _stored_bytes(file, group) > limit:
        raise too_large(f"{group.label}:{group.first_row}")
    # Repeated texts are stored once, so only reading some rows tells how long they are. Reading
    # comes first because it raises on damaged column metadata, where a look at that aborts.
    sampled = min(rows, _BATCH_ROWS)
    cases, _ = sift(group.items(file, 0, sampled))
    size = _stored_bytes(file, group)
    if size < _DICTIONARY_BYTES:
        size = max(size, sum(len(case.data) for case in cases) * rows // sampled)
    step = max(1, min(PART_CASES, rows * PART_BYTES // max(size, 1)))
    if size > _MAX_SLICED_GROUP_BYTES or rows > step * _MAX_SLICED_GROUP_BYTES // PART_BYTES:
        yield from batched(group.items(file, 0, rows))
    else:
        for start in range(0, rows, step):
            yield RowSlice(group=group, start=start, stop=min(rows, start + step))


def _stored_bytes(file: Any, group: _RowGroup) -> int:
    metadata = file.metadata.row_group(group.index)
    return sum(
        metadata.column(index).total_uncompressed_size
        for index in range(file.metadata.num_columns)
        if f"{file.schema.column(index).path}.".startswith(f"{group.column[0]}.")
    )


def _shape(file: Any) -> tuple[int, int]:
    return file.metadata.num_rows, file.metadata.serialized_size


def _leaves(kind: Any, column: Column) -> Iterator[tuple[Column, bool]]:
    from pyarrow import types

    if not column or types.is_struct(kind):  # the schema itself, or a struct
        for field in kind:
            yield from _leaves(field.type, (*column, field.name))
    elif hasattr(kind, "value_type"):  # every kind of list, and a dictionary
        yield from _leaves(kind.value_type, column)
    else:
        tests = (types.is_string, types.is_large_string, types.is_string_view)
        yield column, any(test(kind) for test in tests)


@contextmanager
def _opened(path: Path, label: str) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise CheckError(
            f"{label} is a Parquet file, and reading it needs pyarrow: pip install pyarrow"
        ) from None
    try:
        # With a buffer, a column is read a page at a time instead of all at once.
        with reopened(path) as raw:
            yield pyarrow.parquet.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False)
    except (pyarrow.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
        raise CheckError(
            f"{label} is damaged, cut off or not Parquet ({str(error).strip()[:200]!r}). "
            "Get a fresh copy."
        ) from None
