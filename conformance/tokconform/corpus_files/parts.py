"""Units of work, and how a stream of cases is cut into them.

A corpus is cut into parts of about 512 KiB, or at most 5,000 records. The cuts depend on the file
alone, so they are the same for any `--jobs`, shard or machine.

Each worker reads its own range of an uncompressed UTF-8 text or JSON Lines file, and its own rows
of a Parquet file. With `--scheduler`, workers must therefore see those files at the same absolute
path. A range is verified by a checksum, and a Parquet file by its row count and its footer's size.
The main process reads everything else and sends the cases to the workers. It also reads a row group
that has over 32 MiB in the text column, or over 64 parts.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from tokconform.core.model import Case
from tokconform.core.operations import Op, Route
from tokconform.corpus_files.options import MAX_RECORD_BYTES, too_large

# Baselines pin parts by their keys, so where a file is cut must not change between releases.
PART_BYTES = 512 << 10
PART_CASES = 5_000


class FilePart(Protocol):
    """Cases of one operation, in a form that can be pickled for a worker."""

    corpus: str  # the argument as typed
    key: str  # stable, and unique within the run
    route: Route
    skipped: dict[str, int]  # records, by reason; whole only after `cases()`

    def cases(self) -> list[Case]: ...


@dataclass(kw_only=True)
class Part:
    corpus: str = ""  # `file_parts` fills in this and the key
    key: str = ""
    route: Route = Route.TEXT
    skipped: dict[str, int] = field(default_factory=dict)
    carried: list[Case] = field(default_factory=list, repr=False)

    def cases(self) -> list[Case]:
        return self.carried


# A reader yields text, a case for another route, why a record was skipped, or a finished part.
Item = Case | tuple[Route, Case] | str | Part


def batched(items: Iterable[Item]) -> Iterator[Part]:
    """Gather cases into parts that carry them, each of one route and one operation."""
    filling: dict[tuple[Route, Op | None], list[Case]] = {}
    sizes: Counter[tuple[Route, Op | None]] = Counter()
    skipped: Counter[str] = Counter()
    for item in items:
        if isinstance(item, str):
            skipped[item] += 1
            continue
        if isinstance(item, Part):
            yield item
            continue
        route, case = item if isinstance(item, tuple) else (Route.TEXT, item)
        if len(case.data) > MAX_RECORD_BYTES:
            raise too_large(case.name)
        kind = route, case.op
        cases = filling.setdefault(kind, [])
        cases.append(case)
        sizes[kind] += len(case.data)
        if sizes[kind] >= PART_BYTES or len(cases) == PART_CASES:
            del sizes[kind]
            yield Part(route=route, carried=filling.pop(kind))
    last = [Part(route=route, carried=cases) for (route, _), cases in filling.items()]
    if skipped:
        last = last or [Part()]
        last[-1].skipped = dict(skipped)
    yield from last


def sift(items: Iterable[Case | str]) -> tuple[list[Case], dict[str, int]]:
    """Separate the cases from the reasons for skipping, and count each reason."""
    found = list(items)
    reasons = Counter(item for item in found if isinstance(item, str))
    return [item for item in found if isinstance(item, Case)], dict(reasons)
