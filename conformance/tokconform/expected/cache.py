"""The built-in cases with their right answers, kept on disk between runs."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TypeVar

import msgspec

from tokconform.cases.builtin import FUZZ, BuiltinUnit
from tokconform.cases.recipe import Context
from tokconform.core.model import Answer, Case
from tokconform.core.operations import Op, Route
from tokconform.expected.source import Source
from tokconform.system.storage import cache_dir, code_digest, digest, write_atomically, zstd

T = TypeVar("T")
AnsweredCases = tuple[list[Case], list[Answer]]

# Their versions can change the cases or the answers.
LIBRARIES = (
    "tokconform", "tiktoken", "tokenizers", "transformers", "sentencepiece", "regex", "hypothesis",
    "gflanguages", "jinja2",
)  # fmt: skip
KEPT_FOLDERS = 150  # of each kind; one folder holds one vocabulary under one set of options
_FAST_AND_CHECKED: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}
_decode = msgspec.msgpack.Decoder(AnsweredCases).decode
_decode_sizes = msgspec.msgpack.Decoder(list[int]).decode


@cache
def versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


class ExpectedCache:
    def __init__(self, context: Context, source: Source) -> None:
        self.context, self.source = context, source
        key = digest(
            context.vocabulary.key,
            source.cache_key,
            context.pack_bytes,
            code_digest(),
            versions(),
        )
        self.folder = cache_dir() / "expected" / key
        self._last: tuple[BuiltinUnit, list[Case]] | None = None

    def get(self, unit: BuiltinUnit, op: Op) -> AnsweredCases:
        def answered() -> AnsweredCases:
            cases = self._cases(unit)
            return cases, self.source.expect(op, [case.data for case in cases])

        return self._kept(unit, op, _decode, answered)

    def sizes(self, unit: BuiltinUnit) -> list[int]:
        """The length of each of a unit's cases, without the cost of their answers."""
        return self._kept(
            unit, "sizes", _decode_sizes, lambda: [len(case.data) for case in self._cases(unit)]
        )

    def _kept(
        self, unit: BuiltinUnit, what: str, decode: Callable[[bytes], T], make: Callable[[], T]
    ) -> T:
        """A cache that is missing, damaged or cannot be written costs only time."""
        if unit.corpus == FUZZ or not self.source.cache_key:
            return make()
        of_chat = unit.route is Route.CHAT and self.context.vocabulary.chat
        templates = [self.source.chat.cache_key, self.context.edition] if of_chat else []
        path = self.folder / f"{digest(unit.key, what, *templates)}.zst"
        with suppress(OSError, zstd.ZstdError, msgspec.DecodeError):
            return decode(zstd.decompress(path.read_bytes()))
        made = make()
        packed = zstd.compress(msgspec.msgpack.encode(made), options=_FAST_AND_CHECKED)
        with suppress(OSError):
            write_atomically(path, packed)
        return made

    def _cases(self, unit: BuiltinUnit) -> list[Case]:
        if not self._last or self._last[0] != unit:
            self._last = unit, unit.cases(self.context)
        return self._last[1]


def prune_cache() -> None:
    """Keep what was written last. Anything removed is made again when it is needed."""
    for kind in ("expected", "exports"):
        with suppress(OSError):
            folders: list[Path] = sorted(
                (cache_dir() / kind).iterdir(), key=lambda folder: -folder.stat().st_mtime
            )
            for folder in folders[KEPT_FOLDERS:]:
                shutil.rmtree(folder, ignore_errors=True)
