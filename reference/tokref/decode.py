"""Decoding: a chain of steps over token strings. Each yields text as soon as it is certain.

With `exact`, ill-formed bytes pass through as lone surrogates (Python's "surrogateescape"), so
that the same chain also gives the exact bytes. Here the two bytes of é are in different tokens:

>>> list(ByteLevel().run(["cafÃ", "©"], exact=False))
['caf', 'é', '']
>>> list(ByteLevel().run(["cafÃ"], exact=False))
['caf', '�']
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

from tokref import bytelevel
from tokref.normalize import Replace

BYTE_TOKEN = re.compile(r"<0x([0-9a-fA-F]{2}|\+[0-9a-fA-F])>")
ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
CLEAN_UPS = (
    (" .", "."), (" ?", "?"), (" !", "!"), (" ,", ","), (" ' ", "'"), (" n't", "n't"),
    (" 'm", "'m"), (" do not", " don't"), (" 's", "'s"), (" 've", "'ve"), (" 're", "'re"),
)  # fmt: skip


class Decoder(Protocol):
    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]: ...


@dataclass(frozen=True)
class ByteLevel:
    """A character may span tokens, so its first bytes are held back until it is whole."""

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        utf8 = codecs.getincrementaldecoder("utf-8")("surrogateescape" if exact else "replace")
        for token in tokens:
            yield utf8.decode(bytelevel.unspell(token))
        yield utf8.decode(b"", final=True)


@dataclass(frozen=True)
class ByteFallback:
    """Read each run of <0xNN> tokens as UTF-8."""

    # Hugging Face gives U+FFFD for every byte of a run with a flaw; SentencePiece, for bad bytes.
    spoils_run: bool = True

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        for are_bytes, run in groupby(tokens, key=lambda token: bool(BYTE_TOKEN.fullmatch(token))):
            if not are_bytes:
                yield from run
                continue
            singles = (bytes([int(token[3:5], 16)]) for token in run)
            if not self.spoils_run:
                for text in codecs.iterdecode(singles, "utf-8", "surrogateescape"):
                    yield text if exact else ESCAPED_BYTE.sub("\ufffd", text)
                continue
            data = b"".join(singles)
            text = data.decode(errors="surrogateescape")
            if exact or not ESCAPED_BYTE.search(text):
                yield text
            else:
                yield from "\ufffd" * len(data)


@dataclass(frozen=True)
class ReplaceInTokens:
    replace: Replace

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        return map(self.replace.normalize, tokens)


@dataclass(frozen=True)
class Fuse:
    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        yield "".join(tokens)


@dataclass(frozen=True)
class StripTokens:
    char: str
    start: int
    stop: int

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        for token in tokens:
            leading = min(self.start, len(token) - len(token.lstrip(self.char)))
            trailing = min(self.stop, len(token) - len(token.rstrip(self.char)))
            yield token[leading : len(token) - trailing]


@dataclass(frozen=True)
class StripText:
    """Take up to `count` of `char` off the start of the text, even across several tokens."""

    char: str
    count: int

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        left = self.count
        for token in tokens:
            cut = min(left, len(token) - len(token.lstrip(self.char)))
            left = left - cut if cut == len(token) else 0
            yield token[cut:]


@dataclass(frozen=True)
class DropDummyPrefix:
    """SentencePiece takes the mark off the first token, or with `repeat`, until there is text."""

    mark: str
    repeat: bool

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        at_start = True
        for token in tokens:
            yield token.removeprefix(self.mark) if at_start else token
            at_start = at_start and self.repeat and token == self.mark


@dataclass(frozen=True)
class Metaspace:
    mark: str
    prepended: bool  # then the first token loses all its marks, not only a leading one

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        for index, token in enumerate(tokens):
            yield token.replace(self.mark, "" if index == 0 and self.prepended else " ")


@dataclass(frozen=True)
class WordSuffix:
    """`BPEDecoder`: the end-of-word suffix is a space, except in the last token."""

    suffix: str

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        held = None
        for token in tokens:
            if held is not None:
                yield held.replace(self.suffix, " ")
            held = token
        if held is not None:
            yield held.replace(self.suffix, "")


@dataclass(frozen=True)
class WordPrefix:
    """`WordPiece`: a space comes before each token that lacks the prefix."""

    prefix: str | None  # None: a space before every token, as for a file with no decoder
    cleanup: bool = False

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        for index, token in enumerate(tokens):
            if index and self.prefix is not None and token.startswith(self.prefix):
                token = token.removeprefix(self.prefix)
            elif index:
                token = " " + token
            yield clean_up(token) if self.cleanup else token


@dataclass(frozen=True)
class CTC:
    pad: str
    delimiter: str
    cleanup: bool

    def run(self, tokens: Iterable[str], exact: bool) -> Iterator[str]:
        for token, _ in groupby(tokens):
            token = token.replace(self.pad, "")
            if token := clean_up(token).replace(self.delimiter, " ") if self.cleanup else token:
                yield token


def clean_up(text: str) -> str:
    for old, new in CLEAN_UPS:
        text = text.replace(old, new)
    return text
