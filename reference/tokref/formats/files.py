"""Read vocabulary files as editors and checkouts really save them."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tokref.errors import VocabularyError

T = TypeVar("T")

MAX_BYTES = 256 << 20  # the largest published vocabularies are about 35 MB
MAX_ID = (1 << 32) - 1


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
    if len(data) > MAX_BYTES:
        raise VocabularyError(
            f"it is over {MAX_BYTES >> 20} MiB, the limit for a vocabulary. Is it a weights file?"
        )
    return data


def as_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 or 32 if a byte order mark or the zero bytes say so. A mark is dropped."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        raise VocabularyError(
            f"byte {error.start} is not valid {error.encoding.upper()}. The file is damaged, or "
            "was saved in another encoding; save it as UTF-8 or download it again."
        ) from None


def as_json(data: bytes) -> dict[str, Any]:
    return _decode(data, dict[str, Any])


def json_shapes(data: bytes) -> dict[str, str]:
    """The first character of each top-level value, without building the values."""
    values = _decode(data, dict[str, msgspec.Raw])
    return {key: chr(memoryview(value)[0]) for key, value in values.items()}


def _decode(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(as_text(data), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise VocabularyError(
            f"it is not a whole JSON object ({reason}; {len(data):,} bytes). Download it again."
        ) from None


def shaped(value: object, shape: type[T], where: str) -> T:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, RecursionError) as error:
        raise VocabularyError(f"{where} is damaged: {error}. Download the file again.") from None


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
