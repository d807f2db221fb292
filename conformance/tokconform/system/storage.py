"""Where files live, and how they are written."""

import fcntl
import hashlib
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

SCRATCH_ENDING = ".tokconform-tmp"
PACKAGE = Path(__file__).parents[1]


def bundled(relative: str) -> Path:
    """Data that ships with the package: under bundled/ when installed, else in the checkout."""
    installed = PACKAGE / "bundled"
    return (installed if installed.is_dir() else PACKAGE.parents[1]) / relative


def cache_dir() -> Path:
    if chosen := os.environ.get("TOKCONFORM_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("tokconform")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends well.

    So a full disk, a killed run or a second writer leaves either the old file or a whole new one.
    """
    if path.is_symlink():
        path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep(path.parent)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}{SCRATCH_ENDING}")
    try:
        with scratch.open("wb") as held:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(held, fcntl.LOCK_EX)
            yield scratch
            scratch.replace(path)
    except OSError as error:
        if error.filename and Path(os.fsdecode(error.filename)) != scratch:
            raise  # The block failed on another file, which the message must name.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    """Remove the scratch files of killed runs. A running writer holds a lock on its file."""
    for scratch in folder.glob(f".*{SCRATCH_ENDING}"):
        with suppress(OSError), scratch.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            scratch.unlink()


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from changing a file. The lock leaves nothing beside it."""
    from filelock import FileLock

    name = f"tokconform-{os.getuid()}-{digest(str(path.resolve()))}.lock"
    with FileLock(Path(tempfile.gettempdir(), name)):
        yield


def digest(*parts: object) -> str:
    """A short name for a combination of plain values."""
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:16]


@cache
def code_digest() -> str:
    """Changes with any source or data file, so that no cache outlives the code that filled it."""
    import tokref

    hashed = hashlib.sha256()
    for root in (Path(tokref.__file__).parent, PACKAGE, bundled("corpora")):
        for path in sorted(root.rglob("*")):
            if path.suffix in (".py", ".json", ".jsonl"):
                hashed.update(path.read_bytes())
    return hashed.hexdigest()[:12]
