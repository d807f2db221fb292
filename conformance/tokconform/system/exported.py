"""Tell an earlier export, which a new one may replace, from a file that is somebody else's."""

import hashlib
import re
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path

from tokconform.core.model import CheckError
from tokconform.system.storage import cache_dir

# How exports begin, in every release. Users write test vectors in the same formats, so
# those are known by their first built-in cases. The hex is "Hello, world!".
_SIGNATURE = re.compile(
    rb"(//|!) (Written|Code generated) by `tokconform export "
    rb'|\{"tokconform": "unicode-classes"'
    rb'|\{"tokconform": "cases", "format": \d+, "about": "Fixtures '
    rb'|\{"tokconform": "cases", .*"vocabulary": .*\n\{"name": "[a-z-]+/.*", "hunts": "'
    rb"|tokconform-vectors .*\n(\w+ 0 .*\n)+\w+ 13 48656c6c6f2c20776f726c6421 "
    rb"|\n__ggml_vocab_test__\nHello, world!\n__ggml_vocab_test__\nThe quick brown fox "
)
_HEAD_BYTES = 4096


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remember(path: Path) -> None:
    """Note the file's hash in the cache, since a vocabulary file has no place for a signature."""
    with suppress(OSError):  # without the note, a later export only refuses more
        note = cache_dir() / "exported" / _digest(path)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()


def is_export(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        # An editor, or Git on Windows, may have added a byte-order mark or carriage returns.
        head = file.read(_HEAD_BYTES).removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        if _SIGNATURE.match(head):
            return True
    return (cache_dir() / "exported" / _digest(path)).exists()


def refuse_to_replace(path: Path, content: bytes | None = None) -> None:
    """Raise CheckError if anything would be lost by writing here. `content` is the new file's."""
    if not path.exists() or is_export(path):
        return
    if path.is_file():
        size = path.stat().st_size
        if not size or (content and size == len(content) and path.read_bytes() == content):
            return
    raise CheckError(
        f"{path} exists, and is not known to be an earlier export. Choose another --out, or "
        "delete that file if you no longer need it."
    )
