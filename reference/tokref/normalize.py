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
from tokref.unicode import forms

SPACE_MARK = "\u2581"  # ▁, which SentencePiece writes for a space


class Normalizer(Protocol):
    def normalize(self, text: str) -> str: ...


@dataclass(frozen=True)
class NormalForm:
    form: forms.Form
    unicode: str = unicode.HF_NORMALIZERS

    def normalize(self, text: str) -> str:
        return forms.normalize(self.form, text, self.unicode)


@dataclass(frozen=True)
class Lowercase:
    unicode: str = unicode.RUST_STD

    def normalize(self, text: str) -> str:
        return text.translate(unicode.lowercase(self.unicode))


@dataclass(frozen=True)
class Replace:
    old: str | Pattern
    new: str
    name: str = field(default="", compare=False, repr=False)  # of what it matches, if built in

    def normalize(self, text: str) -> str:
        if isinstance(self.old, str):
            return text and text.replace(self.old, self.new)  # nothing matches in empty text
        return self.old.replace(text, self.new)


@dataclass(frozen=True)
class Surround:
    """Put a space on each side of every match."""

    pattern: Pattern
    name: str = field(default="", compare=False, repr=False)  # of what it matches, if built in

    def normalize(self, text: str) -> str:
        edges = [0, *(edge for span in self.pattern.spans(text) for edge in span), len(text)]
        return " ".join(text[start:stop] for start, stop in pairwise(edges))


@dataclass(frozen=True)
class Prepend:
    prefix: str
    to_empty: bool = False  # SentencePiece prepends even if its map has deleted all of the text

    def normalize(self, text: str) -> str:
        return self.prefix + text if text or self.to_empty else text


@dataclass(frozen=True)
class Strip:
    left: bool
    right: bool

    def normalize(self, text: str) -> str:
        spaces = "".join(unicode.white_space())
        return text.lstrip(spaces * self.left).rstrip(spaces * self.right)


@dataclass(frozen=True)
class SpellBytes:
    def normalize(self, text: str) -> str:
        return bytelevel.spell(text.encode())


@dataclass(frozen=True)
class SqueezeSpaces:
    """SentencePiece's `remove_extra_whitespaces`, which knows U+0020 alone."""

    def normalize(self, text: str) -> str:
        return re.sub(" +", " ", text.lstrip(" ")).rstrip(" " + SPACE_MARK)
