"""Files in the cache that others read by path. Each is verified before its path is handed on.

The cache is `$TOKCONFORM_CACHE`, or else `~/.cache/tokconform`. You may delete it at any time. Each
entry is verified when it is read, and made again if it is damaged. A failure to load or to import
is never cached. Its folders are:

- `expected`: the built-in cases with their expected answers. They are made again when the model's
  files, its hub name, the options, tokconform or a library's version change.
- `exports`: the files that placeholders name. They depend on the same things, except the libraries.
- `exported`: the hashes of the vocabulary files that `export` wrote, so that it may replace them.
- `derived`: what transformers builds from a folder. It depends on the model's files, its hub name
  and the libraries' versions.
- `hub`: the headers of GGUF files, for each commit of a repository.
- `vocabularies`: tiktoken's rank files, which never change.
"""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from tokconform.system.storage import write_atomically

CHECKSUMS = "checksums.json"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def holding(path: Path, content: bytes) -> Path:
    """The path, once the file there has this content."""
    if not (path.is_file() and path.read_bytes() == content):
        write_atomically(path, content)
    return path


def cached(folder: Path, make: Callable[[], Mapping[str, bytes]]) -> dict[str, Path]:
    """The files that `make` gives, by name. It is called unless the folder holds them all, whole.

    The folder's name must change with all that they depend on. If `make` raises, nothing is kept.
    """
    return verified(folder) or store(folder, make())


def verified(folder: Path) -> dict[str, Path]:
    """What `store` put in the folder. Empty if any of it is missing or has changed."""
    with suppress(OSError, ValueError):
        checksums = msgspec.json.decode((folder / CHECKSUMS).read_bytes(), type=dict[str, str])
        if all(sha256_of(folder / name) == sha256 for name, sha256 in checksums.items()):
            return {name: folder / name for name in checksums}
    return {}


def store(folder: Path, files: Mapping[str, bytes]) -> dict[str, Path]:
    paths = {name: holding(folder / name, content) for name, content in files.items()}
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    write_atomically(folder / CHECKSUMS, msgspec.json.encode(checksums))
    return paths
