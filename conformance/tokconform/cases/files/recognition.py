"""Which reader a file gets: by its signature, then by its suffix, then by how it starts."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import PurePath

from tokconform.cases.files import json_records, line_vectors, parquet, tables
from tokconform.cases.files.case_file import read_case_file
from tokconform.cases.files.columns import USUAL_NAMES, folded
from tokconform.cases.files.lines import read_text
from tokconform.cases.files.options import ReadOptions
from tokconform.cases.files.parts import Part
from tokconform.cases.files.plans import read_test_plans
from tokconform.cases.files.source import HEAD_BYTES, Source
from tokconform.model import CheckError

READERS: dict[str, Callable[[Source, ReadOptions], Iterator[Part]]] = {
    "text": read_text,
    "jsonl": json_records.read_json_lines,
    "json": json_records.read_json,
    "csv": tables.read_csv,
    "tsv": tables.read_tsv,
    "tsv-unquoted": tables.read_unquoted_tsv,
    "parquet": parquet.read_parquet,
    "cases": read_case_file,
    "vectors-jsonl": read_case_file,
    "vectors-lines": line_vectors.read_line_vectors,
    "testplans": read_test_plans,
}
CORPUS_FORMATS = (*READERS, "vectors-llamacpp")

_SIGNATURES = {
    "cases": re.compile(r'\{[^\n]{0,500}?(?<!\\)"tokconform"\s*:\s*"cases"|\{\s*"tokconform"\s*:'),
    "vectors-lines": re.compile(rf"{line_vectors.SIGNATURE} +\d"),
    "testplans": re.compile(r"EncodingName:.*\nSample:"),
    "csv": re.compile(r'"?input"?,"?output"?,"?outputMaxTokens10'),
}
_SUFFIXES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".jsonlines": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".txt": "text",
}
_CASES_IN_AN_ARRAY = re.compile(r'\[\s*\{[^{}]{0,500}"tokconform"\s*:\s*"cases"')
_COMPRESSED = re.compile(r"\.(gz|gzip|zst|zstd)$")
_OBJECT_START = re.compile(r'\{\s*"[^"\n]*"\s*:')
_ARRAY_START = re.compile(r'\[\s*(\{\s*"|"([^"\\\n]|\\.)*"\s*[,\]])')
_COLUMN_NAME = re.compile(r'"?[\w.-]*"?')


def recognise(source: Source, options: ReadOptions) -> str:
    # A text may start with these four letters, but does not go on with a field of Thrift.
    if source.head.startswith(parquet.MAGIC + b"\x15"):
        return "parquet"
    start = source.head.decode(errors="replace").lstrip(" \t\r\n")
    name = _COMPRESSED.sub("", source.label.lower())
    by_suffix = _SUFFIXES.get(PurePath(name).suffix)
    if by_suffix != "parquet":
        _refuse_unmarked_utf16(source)
    if _CASES_IN_AN_ARRAY.match(start):
        raise CheckError(
            f"{source.label} is a case file saved as a JSON array. Save it with one object a line."
        )
    for format, signature in _SIGNATURES.items():
        if signature.match(start):
            return format
    if by_suffix in ("json", "jsonl"):
        return _json_kind(source, start, by_suffix)
    if by_suffix not in (None, "text") or options.whole:
        return by_suffix or "text"
    # Excel saves a table as "Unicode text" with tabs, and names it .txt.
    if _starts_with_header(start, "\t", options):
        return "tsv"
    if by_suffix == "text":
        return "text"
    if _OBJECT_START.match(start) or _ARRAY_START.match(start):
        return _json_kind(source, start, "json")
    if start.startswith("sep=") or any(_starts_with_header(start, d, options) for d in ",;|"):
        return "csv"
    return "text"


def _json_kind(source: Source, start: str, by_suffix: str) -> str:
    """Either suffix is often given to the other kind."""
    first, newline, rest = start.partition("\n")
    if source.ends_lines_with_cr or re.match(r"\[\s*[{\]]|[\[{]\s*$", first):
        return "json"
    if by_suffix == "json" and not newline and len(source.head) >= HEAD_BYTES - 3:
        return "json"  # one long line; this reader takes JSON Lines too, only not in slices
    if by_suffix == "json" and first.startswith("["):
        return "json"
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return by_suffix
    return "jsonl" if rest.strip() else by_suffix


def _starts_with_header(start: str, delimiter: str, options: ReadOptions) -> bool:
    """Bare names with the text column's among them: prose has spaces after its commas."""
    cells = start.partition("\n")[0].removesuffix("\r").split(delimiter)
    names = {folded(cell.strip('"')) for cell in cells}
    if len(cells) > 1 and options.column and folded(options.column) in names:
        return True
    bare = all(map(_COLUMN_NAME.fullmatch, cells))
    return len(cells) > 1 and bare and bool(options.column or names & set(USUAL_NAMES))


def _refuse_unmarked_utf16(source: Source) -> None:
    """Much UTF-16 is also well-formed UTF-8, so that it would be misread without a word."""
    head = source.head
    for high, low in ((head[1::2], head[::2]), (head[::2], head[1::2])):
        zeros = high.count(0)
        lopsided = zeros > 2 and zeros > 8 * low.count(0)
        if lopsided and (zeros > len(high) // 2 or (b"\n\0" in head and zeros > len(high) // 16)):
            raise CheckError(
                f"{source.label} looks like UTF-16 without a byte-order mark. Save it as UTF-8. "
                "If its NUL bytes are text, name its format with --corpus-format."
            )
