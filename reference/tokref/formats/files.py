"""Read vocabulary files as editors and checkouts really save them."""

import json
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tokref.errors import VocabularyError

T = TypeVar("T")

MAX_BYTES = 256 << 20  # the largest published vocabularies are about 35 MB
MAX_ID = (1 << 32) - 1
MAX_DIGITS = 100  # of an integer in a configuration, where transformers writes "no limit" in 31
HEAD_BYTES = 4096  # enough to recognise a file by
LFS_POINTER = "version https://git-lfs"  # how the stub begins that Git leaves without LFS


class NeedsPattern(VocabularyError):
    """The file does not say how text is split, and no pattern was given."""


class Sample:
    """What a file's format is recognised by."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self.head = file.read(HEAD_BYTES)
        self.text = as_text(self.head, errors="ignore").lstrip()
        self.is_json = self.text.startswith("{")

    @cached_property
    def json_shapes(self) -> dict[str, str]:
        """The first character of each top-level value, if the file is a JSON object."""
        values = _decode(read_bytes(self.path), dict[str, msgspec.Raw]) if self.is_json else {}
        return {key: chr(memoryview(value)[0]) for key, value in values.items()}


def damaged(
    offset: int, problem: str, kind: type[VocabularyError] = VocabularyError
) -> VocabularyError:
    """The error for damage at a place in a binary file."""
    return kind(f"it is damaged at byte {offset:,}: {problem}. Download it again.")


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
    if len(data) > MAX_BYTES:
        raise VocabularyError(
            f"it is over {MAX_BYTES >> 20} MiB, the limit for a vocabulary. Is it a weights file?"
        )
    return data


def codec_of(head: bytes) -> str:
    """The codec for text that starts with these bytes. It honours and drops a byte-order mark."""
    return json.detect_encoding(head)


def as_text(data: bytes, errors: str = "strict") -> str:
    """Turn the bytes of a user's file into text."""
    try:
        return data.decode(codec_of(data), errors)
    except UnicodeDecodeError as error:
        raise VocabularyError(
            f"byte {error.start} is not valid {error.encoding.upper()}. The file is damaged, or "
            "was saved in another encoding; save it as UTF-8 or download it again."
        ) from None


def read_json(path: Path) -> dict[str, Any]:
    return _decode(read_bytes(path), dict[str, Any])


def read_json_as(path: Path, shape: type[T]) -> T:
    """Keys that the shape lacks are skipped, which is far faster than reading them."""
    return _decode(read_bytes(path), shape)


def read_python_json(path: Path) -> dict[str, Any]:
    """A file that Python's json wrote, which may hold Infinity or NaN. Those are read as null."""
    data = read_bytes(path)
    # The strict decoder says what is wrong.
    with suppress(json.JSONDecodeError, UnicodeError, RecursionError):
        document = json.loads(data, parse_constant=lambda _: None, parse_int=_integer)
        data = json.dumps(document).encode()
    return _decode(data, dict[str, Any])


def _integer(digits: str) -> int:
    if len(digits) > MAX_DIGITS:
        raise VocabularyError(f"it has a number of over {MAX_DIGITS} digits. Repair the file.")
    return int(digits)


def _decode(data: bytes, shape: type[T]) -> T:
    text = as_text(data)
    try:
        return msgspec.json.decode(text, type=shape)
    except RecursionError:
        reason = "it is nested too deeply. Repair the file"
    except msgspec.DecodeError as error:
        reason = f"{error}. Repair the file"
        if place := re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error)):
            line = text.encode().count(b"\n", 0, int(place[2])) + 1
            reason = f"{place[1]} in line {line:,}. Correct it there"
        elif "truncated" in reason:
            reason = f"it ends early, after {len(data):,} bytes. Complete it, or copy it anew"
    raise VocabularyError(f"it is not a whole JSON object: {reason}.")


def shaped(value: object, shape: type[T], where: str) -> T:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, RecursionError) as error:
        raise VocabularyError(f"{where} is damaged: {error}. Correct that value.") from None


def check_ids(vocab: dict[str, int]) -> None:
    if not vocab:
        raise VocabularyError("it holds no tokens. Download it again.")
    if not 0 <= min(vocab.values()) <= max(vocab.values()) <= MAX_ID:
        raise VocabularyError(f"it has an ID outside 0 to {MAX_ID}. Repair the file.")
    if len(set(vocab.values())) < len(vocab):
        owners: dict[int, str] = {}
        for token, token_id in vocab.items():
            if owners.setdefault(token_id, token) != token:
                raise VocabularyError(
                    f"the tokens {owners[token_id]!r} and {token!r} share the ID {token_id}, so "
                    "no library reads it reliably. Give each token its own ID."
                )
