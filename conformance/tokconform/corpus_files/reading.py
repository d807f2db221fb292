"""From a `--corpus` argument to parts: walking folders, and choosing each file's reader.

A folder is read recursively, in the byte order of its names, following links. Names that start with
a dot are skipped, and empty files are counted. Any other file that cannot be read stops the check,
and so does a corpus with no records.

A case is named `FILE:LINE`, by the line where its record starts, or by its row in Parquet. Both
count from 1. If one record gives several cases, ` #1`, ` #2` and so on follow.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tokconform.core.model import CheckError
from tokconform.corpus_files import llamacpp
from tokconform.corpus_files.formats import CORPUS_FORMATS, FORMATS, recognise
from tokconform.corpus_files.options import ReadOptions
from tokconform.corpus_files.parts import FilePart, Item, Part, batched
from tokconform.corpus_files.source import open_source

STDIN = "<stdin>"


def file_parts(source: str, options: ReadOptions) -> Iterator[FilePart]:
    """Yield the parts of a file, of a folder or, for "-", of standard input."""
    if options.format not in (None, *CORPUS_FORMATS):
        raise CheckError(
            f"{options.format!r} is not a corpus format. Use one of {', '.join(CORPUS_FORMATS)}."
        )
    corpus = _printable(source)
    found = False
    empty_files = 0
    try:
        for label, items in _files(source, options):
            count = 0
            for count, part in enumerate(batched(items), 1):
                # The key holds the corpus, since a folder's file may also be named by itself.
                part.corpus, part.key = corpus, f"{corpus}|{label}#{count}"
                yield part
            found |= count > 0
            empty_files += count == 0
    except OSError as error:
        name = _printable(str(error.filename or source))
        raise CheckError(f"{name} cannot be read: {error.strerror or error}.") from None
    if not found:
        name = "Standard input" if source == "-" else corpus
        raise CheckError(f"{name} holds no cases. Name a corpus with some text in it.")
    if empty_files:
        yield Part(corpus=corpus, key=f"{corpus}#empty", skipped={"empty files": empty_files})


def _files(source: str, options: ReadOptions) -> Iterator[tuple[str, Iterator[Item]]]:
    if source == "-":
        if sys.stdin is None:
            raise CheckError("Standard input is closed. Pipe a corpus in, or name a file.")
        yield STDIN, _read(sys.stdin.buffer, STDIN, None, options)
    elif source and Path(source).is_dir():
        for path in _walk(Path(source), ()):
            if not (path.suffix == ".out" and llamacpp.is_of_pair(path, options.format)):
                label = _printable(path.as_posix())
                yield label, _read_path(path, label, options)
    elif not source:
        raise CheckError("The corpus's name is empty. Name a file, a folder, or - for a pipe.")
    else:
        yield _printable(source), _read_path(Path(source), _printable(source), options)


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        raise CheckError(f"{_printable(str(folder))} links to a folder that holds it. Remove it.")
    for path in sorted(folder.iterdir(), key=lambda path: os.fsencode(path.name)):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _walk(path, (*above, real))
        elif path.is_file():
            yield path
        else:
            raise CheckError(
                f"{_printable(str(path))} is a broken link, a pipe or a device. "
                "Move it out of the corpus's folder."
            )


def _read_path(path: Path, label: str, options: ReadOptions) -> Iterator[Item]:
    if options.format == llamacpp.NAME or llamacpp.is_of_pair(path, options.format):
        yield from llamacpp.read_llamacpp(path, label)
        return
    with path.open("rb") as file:
        # A pipe, such as a shell's <(...), can be read only once and only here.
        real = path.resolve()
        yield from _read(file, label, real if real.is_file() else None, options)


def _read(file: BinaryIO, label: str, path: Path | None, options: ReadOptions) -> Iterator[Item]:
    if options.format == llamacpp.NAME:
        raise CheckError("llama.cpp's vectors are two files, so they cannot be piped. Name one.")
    source = open_source(file, label, path)
    if source.head:
        yield from FORMATS[options.format or recognise(source, options)].read(source, options)


def _printable(name: str) -> str:
    """A file name need not be UTF-8, but a report must be."""
    return os.fsencode(name).decode(errors="backslashreplace")
