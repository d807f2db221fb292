r"""Stage 3: cut text into pieces. No token ever spans two pieces.

>>> from tokref.patterns.dialects import Dialect
>>> words = Pattern(r" ?\p{L}+|\s+(?!\S)", Dialect.RUST)
>>> Split(words).split("one   two!", first=True)
['one', '  ', ' two', '!']
>>> Split.keeping_matches(words).split("one   two!", first=True)
['one', '  ', ' two']
"""

from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import accumulate, pairwise
from typing import Literal, Protocol

from tokref import bytelevel, unicode
from tokref.patterns.pattern import Pattern
from tokref.spans import Span, Spanned, widths


class Splitter(Protocol):
    def split(self, text: str, first: bool) -> list[str]:
        """`first` says that `text` begins the whole input. No piece is empty."""

    def spans(self, old: Spanned, size: int) -> list[Span]:
        """The spans of the `size` characters of all the pieces, where those are not the text."""


def split_by(stage: Splitter, text: str, first: bool) -> list[str]:
    if not isinstance(text, Spanned):
        return stage.split(text, first)
    pieces = stage.split(text.text, text.span[0] == 0)
    if (joined := "".join(pieces)) != text:
        text = text.becoming(joined, stage.spans(text, len(joined)))
    return [text.part(*cut) for cut in pairwise(accumulate(map(len, pieces), initial=0))]


class Behavior(StrEnum):
    """What becomes of a match. Text between matches is always a piece."""

    ISOLATED = "Isolated"
    REMOVED = "Removed"
    CONTIGUOUS = "Contiguous"
    MERGED_WITH_PREVIOUS = "MergedWithPrevious"
    MERGED_WITH_NEXT = "MergedWithNext"


@dataclass(frozen=True)
class Split:
    pattern: Pattern
    behavior: Behavior = Behavior.ISOLATED
    invert: bool = False  # swap matches with the text between them
    name: str = "Split"  # the component of tokenizer.json that this stands for

    @classmethod
    def keeping_matches(cls, pattern: Pattern) -> "Split":
        """As tiktoken splits: text that the pattern does not match is dropped."""
        return cls(pattern, Behavior.REMOVED, invert=True)

    @property
    def matches_are_pieces(self) -> bool:
        removed = self.behavior is Behavior.REMOVED
        return self.behavior is Behavior.ISOLATED or (removed and self.invert)

    def split(self, text: str, first: bool) -> list[str]:
        if self.matches_are_pieces and (pieces := self.pattern.tile(text)) is not None:
            return pieces
        stretches = self.stretches(text)
        if self.behavior is Behavior.REMOVED:
            return [text[start:stop] for start, stop, hit in stretches if not hit]
        cuts = [b[0] for a, b in pairwise(stretches) if not self._joins(a[2], b[2])]
        return [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]

    def stretches(self, text: str) -> list[tuple[int, int, bool]]:
        """The whole text as matches and gaps: start, stop, and whether it counts as a match."""
        stretches = []
        done = 0
        for start, stop in self.pattern.spans(text):
            stretches += [(done, start, self.invert), (start, stop, not self.invert)]
            done = stop
        stretches.append((done, len(text), self.invert))
        return [stretch for stretch in stretches if stretch[0] < stretch[1]]

    def _joins(self, left_matches: bool, right_matches: bool) -> bool:
        match self.behavior:
            case Behavior.CONTIGUOUS:
                return left_matches == right_matches
            case Behavior.MERGED_WITH_PREVIOUS:
                return right_matches and not left_matches
            case Behavior.MERGED_WITH_NEXT:
                return left_matches and not right_matches
        return False

    def spans(self, old: Spanned, size: int) -> list[Span]:
        kept = (old.spans[a:b] for a, b, removed in self.stretches(old.text) if not removed)
        return [span for spans in kept for span in spans]


@dataclass(frozen=True)
class PrefixSpace:
    """ByteLevel's `add_prefix_space`. It applies to every segment, not only to the first."""

    def split(self, text: str, first: bool) -> list[str]:
        return [text if text.startswith(" ") else " " + text]

    def spans(self, old: Spanned, size: int) -> list[Span]:
        return old.spans[:1] * (size - len(old)) + old.spans


@dataclass(frozen=True)
class SpellPieces:
    """ByteLevel's spelling of bytes, where more steps follow. Otherwise the model does it."""

    def split(self, text: str, first: bool) -> list[str]:
        return [bytelevel.spell(text.encode())]

    def spans(self, old: Spanned, size: int) -> list[Span]:
        return old.repeated(widths(old))


@dataclass(frozen=True)
class Metaspace:
    mark: str
    prepend: Literal["always", "first", "never"]

    def split(self, text: str, first: bool) -> list[str]:
        text = text.replace(" ", self.mark)
        wanted = self.prepend == "always" or (self.prepend == "first" and first)
        return [self.mark + text if wanted and not text.startswith(self.mark) else text]

    def spans(self, old: Spanned, size: int) -> list[Span]:
        return old.spans[:1] * (size - len(old)) + old.spans


@dataclass(frozen=True)
class FixedLength:
    length: int

    def split(self, text: str, first: bool) -> list[str]:
        return [text[start : start + self.length] for start in range(0, len(text), self.length)]

    def spans(self, old: Spanned, size: int) -> list[Span]:
        return old.spans


@dataclass(frozen=True)
class UnicodeScripts:
    """Cut where the script changes. Characters of no script join the piece before, or are lost."""

    unicode: str = unicode.HF_NORMALIZERS

    def split(self, text: str, first: bool) -> list[str]:
        cuts = []
        current = None
        for at, char in enumerate(text):
            if (script := self._script(char)) and script != current:
                cuts.append(at)
                current = script
        return [text[start:stop] for start, stop in pairwise([*cuts, len(text)])]

    def _script(self, char: str) -> str | None:
        runs = _script_runs(self.unicode)
        _, stop, name = runs[bisect_right(runs, ord(char), key=lambda run: run[0]) - 1]
        if char == " " or ord(char) >= stop:
            return None
        return "Han" if name in ("Hiragana", "Katakana") or char == "\u30fc" else name

    def spans(self, old: Spanned, size: int) -> list[Span]:
        """Only characters at the start can be lost."""
        return old.spans[len(old) - size :]


@cache
def _script_runs(version: str) -> list[tuple[int, int, str]]:
    return sorted(
        (*span, name)
        for name in unicode.scripts()
        for span in unicode.script(name, version).spans()
    )
