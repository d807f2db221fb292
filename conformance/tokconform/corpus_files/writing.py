"""Writing cases and test vectors: streamed, and whole or not at all."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tokconform.core.model import Case, CheckError
from tokconform.corpus_files import case_file, line_vectors, llamacpp
from tokconform.system.storage import replacing

VECTOR_FORMATS = ("vectors-jsonl", "vectors-lines", "vectors-llamacpp")


@dataclass(frozen=True)
class Written:
    paths: list[Path]
    count: int
    skipped: dict[str, int]  # reason: cases that the format cannot hold


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """Write a case file. A case holds IDs if its `op` decodes, and otherwise text."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(case_file.header())
        file.writelines(map(case_file.record, cases))


def write_vectors(format: str, path: Path, vocabulary: str, cases: Iterable[Case]) -> Written:
    if format == "vectors-jsonl":
        headers = {path: case_file.header(vocabulary)}
    elif format == "vectors-lines":
        headers = {path: line_vectors.header(vocabulary)}
    elif format == "vectors-llamacpp":
        headers = {Path(name): b"" for name in llamacpp.pair(str(path))}
    else:
        raise CheckError(f"{format!r} is not a vector format. Use {', '.join(VECTOR_FORMATS)}.")
    for target in (path, *headers):
        if target.is_dir():
            raise CheckError(f"{target} is a folder. Name a file to write.")
    skipped: Counter[str] = Counter()

    def writable() -> Iterator[list[bytes]]:
        for case in cases:
            if isinstance(records := _records(format, case), str):
                skipped[records] += 1
            else:
                yield records

    vectors, count = writable(), 0
    if (first := next(vectors, None)) is None:
        why = "; ".join(skipped) or "no case of these operations has a right answer"
        raise CheckError(f"There is no vector to write as {format}: {why}. Choose another --op.")
    with ExitStack() as stack:
        # Every file is closed before any is put in place, so a full disk cannot split a pair.
        scratches = [stack.enter_context(replacing(target)) for target in headers]
        files = [stack.enter_context(scratch.open("wb")) for scratch in scratches]
        for file, header in zip(files, headers.values(), strict=True):
            file.write(header)
        for records in chain([first], vectors):
            for file, record in zip(files, records, strict=True):
                file.write(record)
            count += 1
    return Written(list(headers), count, dict(skipped))


def _records(format: str, case: Case) -> list[bytes] | str:
    """Return what goes into each file, or why nothing can."""
    if case.op is None or case.recorded is None:
        return "no expected answer"
    if format == "vectors-jsonl":
        return [case_file.record(case)]
    if format == "vectors-lines":
        return [line_vectors.record(case.op, case.data, case.recorded)]
    ids = b" " + case.recorded if case.recorded else b""
    return llamacpp.obstacle(case.op, case.data) or [case.data + llamacpp.SEPARATOR, ids + b"\n"]
