"""SentencePiece's precompiled character map, and the two ways in which libraries apply it.

The map rewrites short strings, its keys. Most models have one that is close to NFKC. Say that it
has the keys "ª" for "a", and "ª" with a combining acute accent for "á". On that second key:

- `MapLongest`, SentencePiece's reading, takes the longest key and gives "á".
- `MapClusters`, that of `tokenizers`, takes the shortest and gives "a". The accent is lost.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from tokref.errors import VocabularyError
from tokref.spans import Span, Spanned
from tokref.unicode import graphemes

# The trie is an array of 32-bit units. A node's child for a byte is at the node's base XOR that
# byte, if the unit there has the byte as its label.
_UNIT = 4  # bytes
_IS_VALUE = 1 << 31  # the other bits then say where a replacement starts
_LABEL = _IS_VALUE | 0xFF
_ENDS_KEY = 1 << 8  # the unit at this node's base is a value
_LARGE_OFFSET = 1 << 9  # the offset counts in steps of 256
_OFFSET_SHIFT = 10
# A damaged trie may have a cycle. `entries` takes it for one past these sizes.
MAX_KEY = 256  # bytes
MAX_PREFIXES = 1 << 21  # several times what the usual map has


@dataclass(frozen=True)
class CharacterMap:
    """The map as files hold it: the trie's size, the trie, and replacements that end in NUL."""

    data: bytes = field(repr=False)

    def __post_init__(self) -> None:
        self._parts  # noqa: B018 - refuse a damaged map when it is loaded

    def matches(self, text: str, start: int = 0) -> Iterator[tuple[int, str]]:
        """The end and the replacement of each key that begins at `start`, shortest first."""
        units, _ = self._parts
        base = self._base(0)
        for stop in range(start, len(text)):
            for byte in text[stop].encode():
                node = base ^ byte
                if not byte or node >= len(units) or units[node] & _LABEL != byte:
                    return
                base = self._base(node)
            if units[node] & _ENDS_KEY:
                yield stop + 1, self._replacement(base)

    def entries(self) -> Iterator[tuple[str, str]]:
        """Every key with its replacement. The usual map has over 200,000."""
        units, _ = self._parts
        children = defaultdict(list)
        for node, unit in enumerate(units):
            if 0 < (label := unit & _LABEL) < _IS_VALUE:
                children[node ^ label].append((bytes([label]), node))
        pending = [(b"", 0)]
        visited = count()
        while pending:
            key, node = pending.pop()
            if len(key) > MAX_KEY or next(visited) > MAX_PREFIXES:
                raise _damaged("its trie has no end")
            if key and units[node] & _ENDS_KEY:
                yield key.decode(errors="replace"), self._replacement(self._base(node))
            pending += ((key + byte, child) for byte, child in children[self._base(node)])

    @property
    def replacements(self) -> list[str]:
        return self._parts[1].decode().split("\0")

    def _base(self, node: int) -> int:
        unit = self._parts[0][node]
        return node ^ (unit >> _OFFSET_SHIFT) * (256 if unit & _LARGE_OFFSET else 1)

    def _replacement(self, base: int) -> str:
        units, replacements = self._parts
        try:
            start = units[base] & ~_IS_VALUE
            return replacements[start : replacements.index(0, start)].decode()
        except (IndexError, ValueError):
            raise _damaged("a key has no replacement") from None

    @cached_property
    def _parts(self) -> tuple[tuple[int, ...], bytes]:
        size = int.from_bytes(self.data[:_UNIT], "little")
        if not 0 < size <= len(self.data) - _UNIT or size % _UNIT:
            raise _damaged(f"it has {len(self.data):,} bytes, and claims a trie of {size:,}")
        replacements = self.data[_UNIT + size :]
        try:
            replacements.decode()
        except UnicodeDecodeError as error:
            raise _damaged(f"its byte {_UNIT + size + error.start:,} is not UTF-8") from None
        return struct.unpack_from(f"<{size // _UNIT}I", self.data, _UNIT), replacements


def _damaged(problem: str) -> VocabularyError:
    return VocabularyError(
        f"its character map is empty or damaged: {problem}. Download the file again."
    )


@dataclass(frozen=True)
class MapLongest:
    """SentencePiece's reading: replace the longest key at each place."""

    table: CharacterMap
    protected: frozenset[str] = frozenset()  # user-defined symbols, which are copied as they are

    def normalize(self, text: str) -> str:
        return "".join(new for _, new in self.rewrites(text))

    def rewrites(self, text: str) -> Iterator[tuple[str, str]]:
        """The whole text in parts, each with what it becomes."""
        start = 0
        while start < len(text):
            stop, new = self.match(text, start)
            yield text[start:stop], new
            start = stop

    def match(self, text: str, start: int) -> tuple[int, str]:
        if self.protected and (symbol := self._symbol.match(text, start)):
            return symbol.end(), symbol[0]
        return max(self.table.matches(text, start), default=(start + 1, text[start]))

    @cached_property
    def _symbol(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self.protected, key=len, reverse=True))))

    def spans(self, old: Spanned) -> list[Span]:
        """All of a replacement has the span of the whole key."""
        spans, at = [], 0
        for part, new in self.rewrites(old.text):
            spans += [old.part(at, at + len(part)).span] * len(new)
            at += len(part)
        return spans


@dataclass(frozen=True)
class MapClusters:
    """The reading of `tokenizers`: replace each grapheme cluster whole, or else by characters."""

    table: CharacterMap
    max_cluster_bytes: int = 5  # a longer cluster is always mapped a character at a time

    def normalize(self, text: str) -> str:
        return "".join(new for _, new in self.rewrites(text))

    def rewrites(self, text: str) -> Iterator[tuple[str, str]]:
        """The whole text in parts, each with what it becomes."""
        for cluster in self.clusters(text):
            short = len(cluster.encode()) <= self.max_cluster_bytes
            if short and (new := self.look_up(cluster)) is not None:
                yield cluster, new
                continue
            for char in cluster:
                new = self.look_up(char)
                yield char, char if new is None else new

    def clusters(self, text: str) -> list[str]:
        return graphemes.clusters(text)

    def look_up(self, part: str) -> str | None:
        """The replacement of the shortest key that begins the part. It stands for all of it."""
        return next((new for _, new in self.table.matches(part)), None)

    def spans(self, old: Spanned) -> list[Span]:
        """A deletion is noted on the character before it. At the start there is none, so the
        library forgets the deletion, and every later span is too early."""
        changes: list[int] = []
        for part, new in self.rewrites(old.text):
            changes += [0] * min(len(part), len(new)) + [1] * (len(new) - len(part))
            if changes and len(new) < len(part):
                changes[-1] += len(new) - len(part)
        return old.changed(changes)
