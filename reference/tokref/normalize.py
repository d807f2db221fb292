"""Stage 2: rewrite the text between added tokens. SentencePiece, for example, takes two steps:

>>> Replace(" ", SPACE_MARK).normalize(Prepend(SPACE_MARK).normalize("Hello world"))
'▁Hello▁world'
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

from tokref import bytelevel, unicode
from tokref.patterns.pattern import Pattern
from tokref.spans import Span, Spanned, widths
from tokref.unicode import forms

SPACE_MARK = "\u2581"  # ▁, which SentencePiece writes for a space


class Normalizer(Protocol):
    def normalize(self, text: str) -> str: ...

    def spans(self, old: Spanned) -> list[Span]:
        """The span of each character that `normalize` gives for a text that is not empty."""
        return []


def normalized(stage: Normalizer, text: str) -> str:
    if not isinstance(text, Spanned):
        return stage.normalize(text)
    return text.becoming(stage.normalize(text.text), stage.spans(text) if text else [])


@dataclass(frozen=True)
class NormalForm:
    form: forms.Form
    unicode: str = unicode.HF_NORMALIZERS

    def normalize(self, text: str) -> str:
        return forms.normalize(self.form, text, self.unicode)

    def spans(self, old: Spanned) -> list[Span]:
        return old.changed(forms.changes(self.form, old.text, self.unicode))


@dataclass(frozen=True)
class Lowercase:
    unicode: str = unicode.RUST_STD

    def normalize(self, text: str) -> str:
        return text.translate(unicode.lowercase(self.unicode))

    def spans(self, old: Spanned) -> list[Span]:
        return old.repeated(len(self.normalize(char)) for char in old)


@dataclass(frozen=True)
class Replace:
    old: str | Pattern
    new: str
    name: str = field(default="", compare=False, repr=False)  # of what it matches, if built in

    def normalize(self, text: str) -> str:
        if isinstance(self.old, str):
            return text and text.replace(self.old, self.new)  # nothing matches in empty text
        return self.old.replace(text, self.new)

    def spans(self, old: Spanned) -> list[Span]:
        """The replacement has the span of the last character that it replaces."""
        if isinstance(self.old, str):
            matches = [found.span() for found in re.finditer(re.escape(self.old), old)]
        else:
            matches = [*self.old.spans(old.text)]
        spans, done = [], 0
        for start, stop in matches:
            spans += old.spans[done:start] + [old.before(stop)] * len(self.new)
            done = stop
        return spans + old.spans[done:]


@dataclass(frozen=True)
class Surround:
    """Put a space on each side of every match."""

    pattern: Pattern
    name: str = field(default="", compare=False, repr=False)  # of what it matches, if built in

    def normalize(self, text: str) -> str:
        edges = [0, *(edge for span in self.pattern.spans(text) for edge in span), len(text)]
        return " ".join(text[start:stop] for start, stop in pairwise(edges))

    def spans(self, old: Spanned) -> list[Span]:
        padded = {start for start, _ in self.pattern.spans(old.text)}
        return old.repeated(3 if at in padded else 1 for at in range(len(old)))


@dataclass(frozen=True)
class Prepend:
    prefix: str
    to_empty: bool = False  # SentencePiece prepends even if its map has deleted all of the text

    def normalize(self, text: str) -> str:
        return self.prefix + text if text or self.to_empty else text

    def spans(self, old: Spanned) -> list[Span]:
        if not self.prefix:
            return [old.before(0), *old.spans[1:]]  # the library takes this for an insertion
        return old.spans[:1] * len(self.prefix) + old.spans


@dataclass(frozen=True)
class Strip:
    left: bool
    right: bool

    def normalize(self, text: str) -> str:
        spaces = "".join(unicode.white_space())
        return text.lstrip(spaces * self.left).rstrip(spaces * self.right)

    def spans(self, old: Spanned) -> list[Span]:
        start = len(old) - len(Strip(self.left, right=False).normalize(old))
        return old.spans[start:][: len(self.normalize(old))]


@dataclass(frozen=True)
class SpellBytes:
    def normalize(self, text: str) -> str:
        return bytelevel.spell(text.encode())

    def spans(self, old: Spanned) -> list[Span]:
        return old.repeated(widths(old))


@dataclass(frozen=True)
class SqueezeSpaces:
    """SentencePiece's `remove_extra_whitespaces`, which knows U+0020 alone."""

    def normalize(self, text: str) -> str:
        return re.sub(" +", " ", text.lstrip(" ")).rstrip(" " + SPACE_MARK)

    def spans(self, old: Spanned) -> list[Span]:
        kept = [old.spans[found.start()] for found in re.finditer("(?s)(?<=[^ ]) |[^ ]", old)]
        return kept[: len(self.normalize(old))]
