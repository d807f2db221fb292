"""A tokenizer.json in the format that its reader needs. Each copy is made once, and then cached."""

from collections.abc import Callable
from pathlib import Path

from tokconform.system.cached_files import cached, sha256_of
from tokconform.system.storage import cache_dir, code_digest, digest
from tokconform.vocabularies.folder import folder_digest, naming, tokenizer_files
from tokref.formats import json_versions, tokenizer_json
from tokref.formats.json_versions import Document

NAME = "tokenizer.json"


def is_format_2(path: Path) -> bool:
    with naming(path):
        return tokenizer_json.version_of(path) == json_versions.SECOND


def in_format_1(path: Path) -> Path:
    """For tokenizers 0.23, and all that is built on it."""
    return _converted(path, json_versions.as_format_1) if is_format_2(path) else path


def in_format_2(path: Path) -> Path:
    return path if is_format_2(path) else _converted(path, json_versions.as_format_2)


def folder_in_format_1(folder: Path) -> Path:
    """For transformers: the folder, or a copy of its tokenizer's files if it has format 2.0."""
    if not ((folder / NAME).is_file() and is_format_2(folder / NAME)):
        return folder

    def files() -> dict[str, bytes]:
        own = {p.relative_to(folder).as_posix(): p.read_bytes() for p in tokenizer_files(folder)}
        return own | {NAME: in_format_1(folder / NAME).read_bytes()}

    return cached(_place(folder_digest(folder)), files)[NAME].parent


def _converted(path: Path, convert: Callable[[Document], Document]) -> Path:
    def files() -> dict[str, bytes]:
        with naming(path):
            return {NAME: tokenizer_json.spell(convert(tokenizer_json.load_document(path)))}

    return cached(_place(sha256_of(path)), files)[NAME]


def _place(key: str) -> Path:
    return cache_dir().absolute() / "exports" / f"json-{digest(key, code_digest())}"
