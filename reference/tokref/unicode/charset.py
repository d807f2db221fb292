"""Sets of code points."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

END = 0x110000


@dataclass(frozen=True)
class CharSet:
    """Kept as the sorted points at which membership flips, starting outside the set."""

    edges: tuple[int, ...] = ()

    @classmethod
    def of_spans(cls, spans: Iterable[tuple[int, int]]) -> "CharSet":
        """From half-open spans, in any order."""
        edges: list[int] = []
        for start, stop in sorted(spans):
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], stop)
            elif start < stop:
                edges += (start, stop)
        return cls(tuple(edges))

    @classmethod
    def of(cls, chars: Iterable[str]) -> "CharSet":
        return cls.of_spans((ord(char), ord(char) + 1) for char in chars)

    @classmethod
    def between(cls, first: int, last: int) -> "CharSet":
        return cls((first, last + 1))

    def spans(self) -> list[tuple[int, int]]:
        return list(zip(self.edges[::2], self.edges[1::2], strict=True))

    def as_regex(self) -> str:
        inside = "".join(f"\\U{start:08x}-\\U{stop - 1:08x}" for start, stop in self.spans())
        return f"[{inside}]" if inside else "(?!)"

    def __contains__(self, char: str) -> bool:
        return bisect_right(self.edges, ord(char)) % 2 == 1

    def __iter__(self) -> Iterator[str]:
        return (chr(point) for start, stop in self.spans() for point in range(start, stop))

    def __len__(self) -> int:
        return sum(self.edges[1::2]) - sum(self.edges[::2])

    def __invert__(self) -> "CharSet":
        edges = self.edges[1:] if self.edges[:1] == (0,) else (0, *self.edges)
        return CharSet(edges[:-1] if edges[-1:] == (END,) else (*edges, END))

    def __or__(self, other: "CharSet") -> "CharSet":
        return CharSet.of_spans(self.spans() + other.spans())

    def __and__(self, other: "CharSet") -> "CharSet":
        return ~(~self | ~other)

    def __sub__(self, other: "CharSet") -> "CharSet":
        return ~(~self | other)


ASCII = CharSet.between(0, 0x7F)
SCALARS = ~CharSet.between(0xD800, 0xDFFF)
