"""The corpus formats, and which a file is: by its signature, its suffix, or how it starts.

- `text` (`.txt`, or any other suffix): each line is a case. With `--whole`, each file is.
- `jsonl` (`.jsonl`, `.ndjson`, `.jsonlines`): the text column of each line.
- `json` (`.json`): the text column of each item of a top-level array, or of each other top-level
  value.
- `csv` and `tsv` (`.csv`, `.tsv`, `.tab`): the text column of each row, quoted as in RFC 4180. In
  `tsv-unquoted`, quotes are ordinary text.
- `parquet` (`.parquet`): the text column of each row. It needs `pip install pyarrow`, and a plain
  file.

Test vectors, Parquet, gzip and zstd are recognised by their content, under any name. After that the
suffix decides, without a final `.gz` or `.zst`. Standard input and files with other suffixes are
read as JSON if they start like it, as a table if the first line is a header with the text column's
name, and otherwise as text. A `.txt` file with such a header and tabs is a table, since that is how
Excel saves "Unicode text". `--whole` turns these guesses off, and `--corpus-format` overrides
everything but decompression.
"""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from tokconform.core.model import CheckError
from tokconform.corpus_files import case_file, json_files, line_vectors, llamacpp, parquet, plans
from tokconform.corpus_files.columns import USUAL_NAMES, folded
from tokconform.corpus_files.lines import read_text
from tokconform.corpus_files.options import ReadOptions
from tokconform.corpus_files.parts import Item
from tokconform.corpus_files.source import CHUNK_BYTES, Source
from tokconform.corpus_files.tables import JTOKKIT_SIGNATURE, read_table


class Format(NamedTuple):
    read: Callable[[Source, ReadOptions], Iterable[Item]]
    suffixes: tuple[str, ...] = ()
    signature: str | None = None  # a regex for a start of the text that overrides any suffix


FORMATS = {
    "text": Format(read_text, (".txt",)),
    "jsonl": Format(json_files.read_json_lines, (".jsonl", ".ndjson", ".jsonlines")),
    "json": Format(json_files.read_json, (".json",)),
    "csv": Format(partial(read_table, ",;\t|"), (".csv",), JTOKKIT_SIGNATURE),
    "tsv": Format(partial(read_table, "\t,;|"), (".tsv", ".tab")),
    "tsv-unquoted": Format(partial(read_table, "\t", quoted=False)),
    "parquet": Format(parquet.read_parquet, (".parquet",)),
    "cases": Format(case_file.read_case_file, signature=case_file.SIGNATURE),
    "vectors-jsonl": Format(case_file.read_case_file),
    "vectors-lines": Format(line_vectors.read_line_vectors, (), rf"{line_vectors.SIGNATURE} +\d"),
    "testplans": Format(plans.read_test_plans, signature=r"EncodingName:.*\nSample:"),
}
CORPUS_FORMATS = (*FORMATS, llamacpp.NAME)  # llama.cpp's is two files, so it has no one `Source`

_SUFFIXES = {suffix: name for name, row in FORMATS.items() for suffix in row.suffixes}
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
    for format, row in FORMATS.items():
        if row.signature and re.match(row.signature, start):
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
    """Tell JSON from JSON Lines by the first line, since each often has the other's suffix."""
    first, newline, rest = start.partition("\n")
    if source.ends_lines_with_cr or re.match(r"\[\s*[{\]]|[\[{]\s*$", first):
        return "json"
    if by_suffix == "json" and not newline and len(source.head) >= CHUNK_BYTES - len(BOM_UTF8):
        return "json"  # one long line; this reader takes JSON Lines too, only not in slices
    if by_suffix == "json" and first.startswith("["):
        return "json"
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return by_suffix
    return "jsonl" if rest.strip() else by_suffix


def _starts_with_header(start: str, delimiter: str, options: ReadOptions) -> bool:
    """Look for bare names with the text column's among them. Prose has spaces after commas."""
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
