r"""Text that remembers where in the input each character came from, as `tokenizers` tracks it.

A span counts UTF-8 bytes of the input, and excludes its end. All that a character expands to has
that character's span, and so has a prefix that is put before it:

>>> text = normalized(NormalForm("NFKC"), Spanned.of("½é"))
>>> text.text, text.spans
('1⁄2é', [(0, 2), (0, 2), (0, 2), (2, 4)])
>>> [piece.spans for piece in pieces(PrefixSpace(), Spanned.of("ab"))]
[[(0, 1), (0, 1), (1, 2)]]

What several characters are composed to has the span of the first, and what they are replaced by
has that of the last:

>>> normalized(NormalForm("NFC"), Spanned.of("e\u0301")).spans
[(0, 1)]
>>> normalized(Replace("  ", " "), Spanned.of("a  b")).spans
[(0, 1), (2, 3), (3, 4)]

The stages themselves know nothing of spans. Each gives its text, and a rule here gives the spans.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from tokref.character_map import MapClusters, MapLongest
from tokref.normalize import (
    Lowercase,
    NormalForm,
    Normalizer,
    Prepend,
    Replace,
    SpellBytes,
    SqueezeSpaces,
    Strip,
    Surround,
)
from tokref.split import Metaspace, PrefixSpace, SpellPieces, Split, Splitter, UnicodeScripts
from tokref.unicode import forms

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Spanned:
    text: str
    spans: list[Span]  # one for each character
    origin: int = 0  # where the text began in the input, before anything was deleted from it

    @classmethod
    def of(cls, text: str) -> "Spanned":
        return cls(text, list(pairwise(accumulate(widths(text), initial=0))))

    @property
    def span(self) -> Span:
        """From the first character to the last, with whatever was deleted between them."""
        return (self.spans[0][0], self.spans[-1][1]) if self.spans else (self.origin, self.origin)

    def part(self, start: int, stop: int) -> "Spanned":
        spans = self.spans[start:stop]
        return Spanned(self.text[start:stop], spans, spans[0][0] if spans else self.origin)

    def before(self, at: int) -> Span:
        """The span of a character that is inserted here: that of the one before it."""
        return self.spans[at - 1] if at else (self.origin, self.origin)

    def repeated(self, counts: Iterable[int]) -> list[Span]:
        """The spans, where each character becomes so many."""
        return [span for span, n in zip(self.spans, counts, strict=True) for _ in range(n)]

    def changed(self, changes: Iterable[int]) -> list[Span]:
        """The spans of new characters, each described by how it changes the length of the text.

        One with 1 is inserted. One with 0 takes the place of the next old character, and one with
        -N takes its place and deletes the N after it.
        """
        spans, at = [], 0
        for change in changes:
            spans.append(self.before(at) if change > 0 else self.spans[at])
            at += 0 if change > 0 else 1 - change
        return spans


def widths(text: str) -> list[int]:
    """The bytes of each character."""
    return [1] * len(text) if text.isascii() else [len(char.encode()) for char in text]


def normalized(stage: Normalizer, old: Spanned) -> Spanned:
    text = stage.normalize(old.text)
    return _fitted(old, text, _normalizer_spans(stage, old) if old.text else None)


def _normalizer_spans(stage: Normalizer, old: Spanned) -> list[Span] | None:
    match stage:
        case NormalForm(form, version):
            return old.changed(forms.changes(form, old.text, version))
        case Lowercase() | SpellBytes():
            return old.repeated(len(stage.normalize(char)) for char in old.text)
        case Surround(pattern):
            padded = {start for start, _ in pattern.spans(old.text)}
            return old.repeated(3 if at in padded else 1 for at in range(len(old.text)))
        case Replace(str(sought), new):
            return _replaced(old, (m.span() for m in re.finditer(re.escape(sought), old.text)), new)
        case Replace(pattern, new) if not isinstance(pattern, str):
            return _replaced(old, pattern.spans(old.text), new)
        case Prepend(""):
            return [old.before(0), *old.spans[1:]]  # the library takes it for an insertion
        case Prepend(prefix):
            return old.spans[:1] * len(prefix) + old.spans
        case Strip(left):
            start = len(old.text) - len(Strip(left, False).normalize(old.text))
            return old.spans[start:][: len(stage.normalize(old.text))]
        case SqueezeSpaces():
            kept = [old.spans[m.start()] for m in re.finditer("(?s)(?<=[^ ]) |[^ ]", old.text)]
            return kept[: len(stage.normalize(old.text))]
        case MapClusters():
            return old.changed(_changes(stage.rewrites(old.text)))
        case MapLongest():
            return list(_whole_parts(old, stage.rewrites(old.text)))
    return None


def _replaced(old: Spanned, matches: Iterable[tuple[int, int]], new: str) -> list[Span]:
    spans, done = [], 0
    for start, stop in matches:
        spans += old.spans[done:start] + [old.before(stop)] * len(new)
        done = stop
    return spans + old.spans[done:]


def _changes(rewrites: Iterable[tuple[str, str]]) -> list[int]:
    """A deletion is noted on the character before it. At the start there is none, so the library
    forgets the deletion, and every later span is too early."""
    changes: list[int] = []
    for old, new in rewrites:
        changes += [0] * min(len(old), len(new)) + [1] * (len(new) - len(old))
        if changes and len(new) < len(old):
            changes[-1] += len(new) - len(old)
    return changes


def _whole_parts(old: Spanned, rewrites: Iterable[tuple[str, str]]) -> Iterator[Span]:
    at = 0
    for part, new in rewrites:
        yield from [old.part(at, at + len(part)).span] * len(new)
        at += len(part)


def pieces(stage: Splitter, old: Spanned) -> list[Spanned]:
    texts = stage.split(old.text, old.span[0] == 0)
    joined = "".join(texts)
    whole = old if joined == old.text else _fitted(old, joined, _splitter_spans(stage, old, joined))
    return [whole.part(*cut) for cut in pairwise(accumulate(map(len, texts), initial=0))]


def _splitter_spans(stage: Splitter, old: Spanned, joined: str) -> list[Span] | None:
    """The spans of all the pieces together, for a stage that does more than cut."""
    match stage:
        case Split():
            kept = (old.spans[a:b] for a, b, removed in stage.stretches(old.text) if not removed)
            return [span for spans in kept for span in spans]
        case PrefixSpace() | Metaspace():
            return old.spans[:1] * (len(joined) - len(old.text)) + old.spans
        case SpellPieces():
            return old.repeated(widths(old.text))
        case UnicodeScripts():
            return old.spans[len(old.text) - len(joined) :]
    return None


def _fitted(old: Spanned, text: str, spans: list[Span] | None) -> Spanned:
    """Where no rule fits, as for a stage that was varied, all that changed shares one span."""
    if spans is None or len(spans) != len(text):
        head = _shared_start(old.text, text)
        tail = _shared_start(old.text[head:][::-1], text[head:][::-1])
        middle = old.part(head, len(old.text) - tail)
        shared = middle.span if middle.text else old.before(head)
        spans = old.spans[:head] + [shared] * (len(text) - head - tail)
        spans += old.spans[len(old.text) - tail :]
    return Spanned(text, spans, old.origin)


def _shared_start(one: str, other: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
