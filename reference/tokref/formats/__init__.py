"""Vocabulary files: find one, tell its format from its content, and read or write it.

All that is known of each format comes from table.py.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tokref.errors import VocabularyError
from tokref.fast import Tokenizer
from tokref.formats import foreign
from tokref.formats.files import LFS_POINTER, Sample
from tokref.formats.table import FOLDER_FILES, FORMATS, PLACEHOLDERS, WRITERS, Format

__all__ = ["FORMATS", "PLACEHOLDERS", "WRITERS", "Source", "locate", "read", "write"]


class Source(NamedTuple):
    format: str
    paths: tuple[Path, ...]


def locate(path: Path) -> Source:
    """Find the vocabulary that a file is part of, or the preferred one in a folder."""
    if path.is_dir():
        try:
            return locate(_in_folder(path))
        except VocabularyError:
            foreign.refuse_folder(path, str(path))
            raise
    with _about(path):
        sample = Sample(path)
        foreign.refuse_file(sample)
        found = _format_of(sample)
        return Source(found.name, found.gather(sample) if found.gather else (path,))


def read(source: Source, pattern: str | None = None) -> Tokenizer:
    row = FORMATS[source.format]
    with _about(source.paths[0]):
        if pattern and not row.takes_pattern:
            raise VocabularyError("it says itself how text is split. Leave out the pattern.")
        return row.read(source.paths, pattern)


def write(tokenizer: Tokenizer, format_name: str, tokens_only: bool = False) -> dict[str, bytes]:
    """Return each file's contents by its name, or refuse with what the format would lose.

    With `tokens_only`, whoever reads the files knows the rest of the pipeline already.
    """
    return WRITERS[format_name](tokenizer, tokens_only)


@contextmanager
def _about(path: Path) -> Iterator[None]:
    """Readers say what is wrong with "it"; this says which file that is."""
    try:
        yield
    except VocabularyError as error:
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise VocabularyError(f"{error.filename or path}: {error.strerror}.") from None


def _in_folder(folder: Path) -> Path:
    secondary = "|".join(row.secondary for row in FORMATS.values() if row.secondary)
    for name in FOLDER_FILES:
        found = sorted(path for path in folder.glob(name) if not re.search(secondary, path.name))
        if len(found) > 1:
            names = ", ".join(path.name for path in found[:5])
            raise VocabularyError(f"{folder} holds several vocabularies ({names}). Name one.")
        if found:
            return found[0]
    raise VocabularyError(
        f"{folder} holds no vocabulary. Name the file, or add one of: {', '.join(FOLDER_FILES)}."
    )


def _format_of(sample: Sample) -> Format:
    for row in FORMATS.values():
        if row.magic and re.match(row.magic, sample.head, re.DOTALL):
            return row
    if sample.text.startswith(LFS_POINTER):
        raise VocabularyError("it is a Git LFS pointer, not the file. Run `git lfs pull`.")
    for row in FORMATS.values():
        if row.recognises(sample):
            return row
    if sample.is_json:
        problem = "JSON, but not a tokenizer.json or another vocabulary"
    else:
        problem = "not a vocabulary" if sample.head else "empty"
    *titles, last = (row.title for row in FORMATS.values() if not row.version_of)
    raise VocabularyError(f"it is {problem}. Give {', '.join(titles)} or {last}.")
