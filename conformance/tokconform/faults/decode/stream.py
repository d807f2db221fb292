"""Other rules for what a stream holds back, and for when it gives that out."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from tokconform.core.model import Stage, well_formed
from tokconform.faults.decode.ill_formed import REPLACEMENT
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import fail
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer


def _lossy(data: bytes) -> str:
    return data.decode(errors="replace")


def _unfinished(data: bytes) -> int:
    """How many bytes at the end are the start of a character."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    decoder.decode(data[-3:])
    return len(decoder.getstate()[0])


def _announced(longest: int, back: int, data: bytes) -> int:
    """As `_unfinished`, but by the lead byte alone, which is sought `back` bytes from the end."""
    for count, byte in enumerate(reversed(data[-back:]), 1):
        if not 0x80 <= byte < 0xC0:
            needed = 1 if byte < 0x80 else 2 if byte < 0xE0 else 3 if byte < 0xF0 else longest
            return count if count < needed else 0
    return 0


# How many of the bytes that wait are held back for the next token.
HOLDS: dict[str, tuple[str, Callable[[bytes], int]]] = {
    "unfinished": ("holds back an unfinished character", _unfinished),
    "until-valid": (
        "holds back all until it is well-formed",
        lambda d: 0 if well_formed(d) else len(d),
    ),
    "trailing-FFFD": (
        "holds back all while it ends in U+FFFD",
        lambda d: len(d) * _lossy(d).endswith(REPLACEMENT),
    ),
    "any-FFFD": (
        "holds back all while it has a U+FFFD",
        lambda d: len(d) * (REPLACEMENT in _lossy(d)),
    ),
    "all-if-unfinished": (
        "holds back all while a character is unfinished",
        lambda d: len(d) * bool(_unfinished(d)),
    ),
    "no-four-bytes": ("does not wait for a character of four bytes", partial(_announced, 1, 3)),
    "four-as-three": (
        "takes a character of four bytes for one of three",
        partial(_announced, 3, 3),
    ),
    "two-back": ("looks only two bytes back for a lead byte", partial(_announced, 4, 2)),
    "one-back": ("looks only at the last byte for a lead byte", partial(_announced, 4, 1)),
    "nothing": ("holds nothing back", lambda _: 0),
}
# What becomes of bytes that are still held: at the end, or when the stream stops waiting.
RELEASES: dict[str, tuple[str, Callable[[bytes], str]]] = {
    "flushed": ("gives it out", _lossy),
    "lost": ("loses it", lambda _: ""),
    "one-FFFD": ("gives one U+FFFD for it", lambda data: REPLACEMENT if data else ""),
    "FFFD-each": ("gives one U+FFFD for each byte", lambda data: REPLACEMENT * len(data)),
    "filtered": ("drops its ill-formed bytes", lambda data: data.decode(errors="ignore")),
    "fails": ("fails on it", lambda data: data.decode() if well_formed(data) else fail()),
}
WAITS = [(count, unit) for unit in ("tokens", "bytes") for count in (2, 3, 4, 5, 8)]


def _bytes_by_token(t: Tokenizer, ids: list[int]) -> Iterator[bytes]:
    """What each ID adds to the exact bytes. A token's bytes depend at most on the one before."""
    for at, token_id in enumerate(ids):
        before = ids[max(at - 1, 0) : at]
        yield t.decode([*before, token_id])[len(t.decode(before)) :]


class Buffered(NamedTuple):
    """A stream that keeps the bytes that it has not yet given out."""

    hold: str
    at_end: str
    wait: tuple[int, str] | None = None
    given_up: str = "flushed"

    def run(self, tokens: Iterable[bytes]) -> Iterator[str]:
        waiting, count = b"", 0
        for token in tokens:
            waiting += token
            ready = len(waiting) - HOLDS[self.hold][1](waiting)
            yield _lossy(waiting[:ready])
            waiting = waiting[ready:]
            count = (1 if ready else count + 1) if waiting else 0
            if self.wait and (count if self.wait[1] == "tokens" else len(waiting)) >= self.wait[0]:
                yield RELEASES[self.given_up][1](waiting)
                waiting, count = b"", 0
        yield RELEASES[self.at_end][1](waiting)

    def row(self) -> tuple[str, Variant]:
        name, phrase = [self.hold, self.at_end], [f"the stream {HOLDS[self.hold][0]}"]
        if self.wait:
            name += ["{}-{}".format(*self.wait), self.given_up]
            phrase += ["after {} {} ".format(*self.wait) + RELEASES[self.given_up][0]]
        phrase += [f"at the end {RELEASES[self.at_end][0]}"] * (self.at_end != "flushed")
        return ":".join(name), Variant(", and ".join(phrase), partial(_streaming, self.run))


def _streaming(run: Callable[[Iterable[bytes]], Iterable[str]], t: Tokenizer) -> Tokenizer:
    return override(t, decode_stream=lambda inner, ids: [*run(_bytes_by_token(owner(inner), ids))])


# What a stream keeps for the next token, given the bytes that it read, the text, and what is left.
KEEPS: dict[str, tuple[str, Callable[[bytes, bytes, str, bytes], bytes]]] = {
    "rest-lost-after-text": (
        "loses the start of a character that comes in one token with text",
        lambda before, token, text, rest: b"" if text else rest,
    ),
    "last-token": (
        "keeps only the last token's bytes of an unfinished character",
        lambda before, token, text, rest: rest[-len(token) :] if token else b"",
    ),
    "rest-lost": ("loses the start of an unfinished character", lambda *_: b""),
    "never-cleared": (
        "keeps the bytes of a character after it has finished it",
        lambda before, token, text, rest: rest or before,
    ),
    "text-kept": (
        "gives text again that came before an unfinished character",
        lambda before, token, text, rest: before + token if rest else b"",
    ),
    "rest-lost-after-waiting": (
        "loses the start of a character that comes with the end of another",
        lambda before, token, text, rest: b"" if before and text else rest,
    ),
}


def _keeping(name: str, tokens: Iterable[bytes]) -> Iterator[str]:
    waiting = b""
    for token in tokens:
        text, used = codecs.utf_8_decode(waiting + token, "replace", False)
        waiting = KEEPS[name][1](waiting, token, text, (waiting + token)[used:])
        yield text
    yield _lossy(waiting)


def _valid_start(data: bytes) -> str:
    """The text, if it is well-formed without at most three of its last bytes."""
    return next(
        (
            data[:end].decode()
            for end in range(len(data), max(len(data) - 4, -1), -1)
            if well_formed(data[:end])
        ),
        "",
    )


def _less_unfinished(data: bytes) -> str:
    """The text, less one character for each byte of an unfinished one."""
    text = _lossy(data)
    return text[: max(len(text) - _unfinished(data), 0)]


def _less_ill_formed(data: bytes) -> str:
    """The text, less one character for each ill-formed byte at its end."""
    text, escaped = _lossy(data), data.decode(errors="surrogateescape")
    trailing = len(escaped) - len(escaped.rstrip("".join(map(chr, range(0xDC80, 0xDD00)))))
    return text[: max(len(text) - trailing, 0)]


def _before_flaw(data: bytes) -> str:
    return _lossy(data).partition(REPLACEMENT)[0]


# Some streams decode all their IDs again at each step. These say how much of that text they send.
CERTAIN: dict[str, tuple[str, Callable[[bytes], str]]] = {
    "all": ("all of it, even an unfinished character", _lossy),
    "before-FFFD": ("all but trailing U+FFFD", lambda data: _lossy(data).rstrip(REPLACEMENT)),
    "before-last-FFFD": ("all but one last U+FFFD", lambda d: _lossy(d).removesuffix(REPLACEMENT)),
    "before-first-FFFD": ("what comes before the first U+FFFD", _before_flaw),
    "filtered": ("all but ill-formed bytes", lambda data: data.decode(errors="ignore")),
    "valid-start": ("nothing unless it is well-formed up to its last three bytes", _valid_start),
    "less-unfinished": ("one character less for each unfinished byte", _less_unfinished),
    "less-ill-formed": ("one character less for each ill-formed byte at the end", _less_ill_formed),
}


def _by_count(certain: str, flushes: bool, tokens: Iterable[bytes]) -> Iterator[str]:
    data, sent = b"", 0
    for token in tokens:
        data += token
        text = CERTAIN[certain][1](data)
        yield text[sent:]
        sent = len(text)  # which may be less than before
    yield _lossy(data)[sent:] if flushes else ""


_BUFFERED = [
    *(Buffered(hold, end) for end in RELEASES for hold in HOLDS),
    *(
        Buffered(hold, end, wait, given_up)
        for end, given_up, wait in product(("flushed", "lost"), ("flushed", "lost"), WAITS)
        for hold in ("until-valid", "trailing-FFFD", "any-FFFD", "unfinished")
    ),
]
stream = space_of_variants(
    "stream",
    Stage.STREAM,
    "the stream waits by another rule",
    "Hold back just the bytes of an unfinished character, and give U+FFFD for them at the end.",
    dict(rule.row() for rule in _BUFFERED[1:])
    | {
        name: Variant(f"the stream {phrase}", partial(_streaming, partial(_keeping, name)))
        for name, (phrase, _) in KEEPS.items()
    }
    | {
        f"by-count:{name}:{'flushed' if flushes else 'lost'}": Variant(
            f"the stream acts as if it decoded all IDs at each step, and had sent {phrase}"
            + ", and never flushes" * (not flushes),
            partial(_streaming, partial(_by_count, name, flushes)),
        )
        for flushes in (True, False)
        for name, (phrase, _) in CERTAIN.items()
    },
)
