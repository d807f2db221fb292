"""Vocabulary files: find one, tell its format from its content, and read or write it.

Each module's `write(tokenizer, tokens_only)` returns file contents by file name, or refuses with
the reason. With `tokens_only`, whoever reads the files knows the rest of the pipeline already.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from tokref.errors import VocabularyError
from tokref.formats import ranks, sentencepiece, tekken, tokenizer_json, vocab_merges
from tokref.formats.files import as_json, as_text, json_shapes, read_bytes
from tokref.tokenizer import Tokenizer

WRITERS = {
    "tiktoken": "ranks",
    "tokenizer.json": "tokenizer_json",
    "vocab-merges": "vocab_merges",
    "sentencepiece": "sentencepiece",
    "gguf": "gguf",
    "llmc": "llmc",
}
# What to read from a model's folder, in order of preference.
FOLDER_FILES = (
    "tokenizer.json", "tekken.json", "tokenizer.model", "spiece.model", "*.tiktoken", "vocab.json",
    "encoder.json", "*.model", "tokenizer.model.v*", "*.gguf", "*tokenizer.bin",
)  # fmt: skip
PAIRS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))
LLMC_MAGIC = (20240328).to_bytes(4, "little")


class Source(NamedTuple):
    format: str
    paths: tuple[Path, ...]


def locate(path: Path) -> Source:
    if path.is_dir():
        path = _in_folder(path)
    with _about(path):
        with path.open("rb") as file:
            head = file.read(4096)
        kind = _sniff(head)
        if kind == "json":
            kind = _json_kind(path)
        if kind == "merges":
            return Source("vocab-merges", (_partner(path, 1), path))
        if kind == "vocab":
            return Source("vocab-merges", (path, _partner(path, 0)))
        return Source(kind, (path,))


def read(source: Source, pattern: str | None = None) -> Tokenizer:
    path = source.paths[0]
    with _about(path):
        if pattern and source.format in ("tokenizer.json", "tekken", "sentencepiece"):
            raise VocabularyError("it says itself how text is split. Leave out the pattern.")
        match source.format:
            case "tiktoken":
                return ranks.read(read_bytes(path), pattern)
            case "tokenizer.json":
                return tokenizer_json.read(as_json(read_bytes(path)))
            case "tekken":
                return tekken.read(as_json(read_bytes(path)))
            case "sentencepiece":
                return sentencepiece.read(read_bytes(path))
            case "vocab-merges":
                document, merges = as_json(read_bytes(path)), read_bytes(source.paths[1])
                return vocab_merges.read(document, merges, pattern)
        # These two take a path: a GGUF file may hold gigabytes of weights.
        tokenizer: Tokenizer = import_module(f"{__name__}.{source.format}").read(path, pattern)
        return tokenizer


def write(tokenizer: Tokenizer, format_name: str, tokens_only: bool = False) -> dict[str, bytes]:
    module = import_module(f"{__name__}.{WRITERS[format_name]}")
    files: dict[str, bytes] = module.write(tokenizer, tokens_only)
    return files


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
    for name in FOLDER_FILES:
        found = sorted(folder.glob(name))
        if len(found) > 1:
            names = ", ".join(path.name for path in found[:5])
            raise VocabularyError(f"{folder} holds several vocabularies ({names}). Name one.")
        if found:
            return found[0]
    raise VocabularyError(
        f"{folder} holds no vocabulary. Name the file, or add one of: {', '.join(FOLDER_FILES)}."
    )


def _sniff(head: bytes) -> str:
    if head.startswith(b"GGUF"):
        return "gguf"
    if head.startswith(LLMC_MAGIC):
        return "llmc"
    if re.match(rb"\n[\x03-\x7f]\n[\x01-\x7f].{1,127}?\x15", head, re.DOTALL):
        return "sentencepiece"
    text = as_text(head, errors="ignore").lstrip()
    if text.startswith("{"):
        return "json"
    if text.startswith("version https://git-lfs"):
        raise VocabularyError("it is a Git LFS pointer, not the file. Run `git lfs pull`.")
    if re.match(r"[A-Za-z0-9+/]{2,}=*[ \t]+\d+\s", text + "\n"):
        return "tiktoken"
    if re.match(r"#version|(?:\S+ \S+[ \t]*[\r\n]\s*){2}", text):
        return "merges"
    raise VocabularyError(
        f"it is {'not a vocabulary' if head else 'empty'}. Give a tokenizer.json, a tiktoken rank "
        "file, vocab.json with merges.txt, a SentencePiece, Tekken, GGUF or llm.c file."
    )


def _json_kind(path: Path) -> str:
    keys = json_shapes(read_bytes(path))
    if keys.get("model") == "{":
        return "tokenizer.json"
    if keys.get("config") == "{" and keys.get("vocab") == "[":
        return "tekken"
    if keys and all(opening.isdigit() for opening in keys.values()):
        return "vocab"
    raise VocabularyError(
        "it is JSON, but not a tokenizer.json, a vocab.json or a Tekken file. Name one of those."
    )


def _partner(path: Path, side: int) -> Path:
    """The other file of a pair: by this one's name with the ending swapped, or its usual name."""
    names = [path.name.replace(pair[side], pair[1 - side]) for pair in PAIRS]
    for name in [*names, *(pair[1 - side] for pair in PAIRS)]:
        if name != path.name and path.with_name(name).is_file():
            return path.with_name(name)
    raise VocabularyError(f"it needs {PAIRS[0][1 - side]} beside it.")
