"""Answer sheets: a part's cases with their right answers, cached for the built-in corpora."""

import shutil
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec
import zstandard

from tokconform.cases.builtin import BuiltinPart
from tokconform.cases.recipe import Context
from tokconform.judge.truth import Truth
from tokconform.model import Answer, Case
from tokconform.operations import Op
from tokconform.storage import cache_dir, code_digest, digest, write_atomically

Sheet = tuple[list[Case], list[Answer]]

LIBRARIES = (
    "tokconform", "tiktoken", "tokenizers", "transformers", "sentencepiece", "regex", "hypothesis",
    "gflanguages",
)  # fmt: skip
KEPT_FOLDERS = 150
_decode = msgspec.msgpack.Decoder(Sheet).decode


@cache
def versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


class Sheets:
    def __init__(self, context: Context, truth: Truth) -> None:
        self.context, self.truth = context, truth
        key = digest(
            context.vocabulary.key,
            truth.by_reference,
            context.pack_bytes,
            code_digest(),
            versions(),
        )
        self.folder = cache_dir() / "expected" / key
        self._last: tuple[BuiltinPart, list[Case]] | None = None

    def get(self, part: BuiltinPart, op: Op) -> Sheet:
        path = self.folder / f"{digest(part.key, op)}.zst"
        # A cache that is missing, damaged or cannot be written costs only time.
        with suppress(OSError, zstandard.ZstdError, msgspec.DecodeError):
            return _decode(zstandard.decompress(path.read_bytes()))
        if not self._last or self._last[0] != part:
            self._last = part, part.cases(self.context)
        cases = self._last[1]
        sheet = cases, self.truth.expect(op, [case.data for case in cases])
        if part.corpus != "fuzz":
            packer = zstandard.ZstdCompressor(level=1, write_checksum=True)
            with suppress(OSError):
                write_atomically(path, packer.compress(msgspec.msgpack.encode(sheet)))
        return sheet


def prune_cache() -> None:
    """Keep what was written last. Anything removed is made again when it is needed."""
    for kind in ("expected", "exports"):
        with suppress(OSError):
            folders: list[Path] = sorted(
                (cache_dir() / kind).iterdir(), key=lambda folder: -folder.stat().st_mtime
            )
            for folder in folders[KEPT_FOLDERS:]:
                shutil.rmtree(folder, ignore_errors=True)
