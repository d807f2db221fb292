"""Other ways to turn decoded bytes into text, whole or as a stream."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from tokconform.core.model import Stage, well_formed
from tokconform.faults.edits import as_text, override, owner
from tokconform.faults.fault import fail
from tokconform.faults.spaces.families import Row, family
from tokref import Tokenizer

REPLACEMENT = "\ufffd"
_TAIL = rb"[\x80-\xbf]"  # a continuation byte, for which T stands in the regexes here
_GOOD = (
    rb"(?:[\x00-\x7f]|[\xc2-\xdf]T|\xe0[\xa0-\xbf]T|\xed[\x80-\x9f]T|[\xe1-\xec\xee\xef]TT"
    rb"|\xf0[\x90-\xbf]TT|[\xf1-\xf3]TTT|\xf4[\x80-\x8f]TT)"
).replace(b"T", _TAIL)
_START = (
    rb"\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef]T"
    rb"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3]T|\xf4[\x80-\x8f])T?"
)
_ANNOUNCED = rb"[\xc0-\xdf]T?|[\xe0-\xef]T{0,2}|[\xf0-\xf7]T{0,3}"

# Which bytes count as one flaw, where no well-formed character begins. Otherwise one byte does.
FLAWS = {
    "standard": ("each ill-formed sequence", _START),
    "byte": ("each ill-formed byte", b"."),
    "run": ("each run of ill-formed bytes", rb"(?:(?!%b).)+" % _GOOD),
    "jdk": ("each ill-formed sequence, or whole encoded surrogate,", rb"\xedT{1,2}|" + _START),
    "announced": ("a lead byte with its continuation bytes, valid or not,", _ANNOUNCED),
    "strict-lead": (
        "a valid lead byte with its continuation bytes, in range or not,",
        rb"[\xc2-\xdf]T?|[\xe0-\xef]T{0,2}|[\xf0-\xf4]T{0,3}",
    ),
    "tails": ("an ill-formed byte with all the continuation bytes after it", b".T*"),
    "length": (
        "a bad lead byte with as many bytes as it announces, whatever they are,",
        rb"[\xc0-\xdf].?|[\xe0-\xef].{0,2}|[\xf0-\xf7].{0,3}",
    ),
    "rest": ("everything from the first ill-formed byte on", b".+"),
}
STAND_INS: dict[str, tuple[str, Callable[[bytes], str]]] = {
    "FFFD": ("becomes one U+FFFD", lambda _: REPLACEMENT),
    "lost": ("is lost", lambda _: ""),
    "question-mark": ("becomes ?", lambda _: "?"),
    "space": ("becomes a space", lambda _: " "),
    "latin-1": ("is read as Latin-1", lambda data: data.decode("latin-1")),
    "escaped": (r"is written as \xNN", lambda data: "".join(f"\\x{b:02x}" for b in data)),
    "byte-token": ("is written as <0xNN>", lambda data: "".join(f"<0x{b:02X}>" for b in data)),
    "kept": ("is passed on as it is", lambda data: data.decode(errors="surrogateescape")),
}
WHOLE: dict[str, tuple[str, Callable[[bytes], str]]] = {
    name: STAND_INS[name] for name in ("latin-1", "lost", "FFFD")
}


def _replacing(flaw: bytes, stand_in: Callable[[bytes], str], t: Tokenizer) -> Tokenizer:
    parts = re.compile(b"(%b+)|(%b|.)" % (_GOOD, flaw.replace(b"T", _TAIL)), re.DOTALL)
    return as_text(
        t, lambda data: "".join(good.decode() or stand_in(bad) for good, bad in parts.findall(data))
    )


def _falling_back(stand_in: Callable[[bytes], str], t: Tokenizer) -> Tokenizer:
    return as_text(t, lambda data: data.decode() if well_formed(data) else stand_in(data))


ill_formed = family(
    "ill-formed",
    Stage.DECODE,
    "ill-formed bytes are decoded by another rule",
    "Give one U+FFFD for the longest start of a well-formed character, or else for one byte.",
    {
        f"{flaw}:{name}": Row(f"{subject} {said}", partial(_replacing, rule, stand_in))
        for (flaw, (subject, rule)), (name, (said, stand_in)) in product(
            FLAWS.items(), STAND_INS.items()
        )
        if (flaw, name) != ("standard", "FFFD")
    }
    | {
        f"whole:{name}": Row(
            f"all of a text with an ill-formed byte {said}", partial(_falling_back, stand_in)
        )
        for name, (said, stand_in) in WHOLE.items()
    },
)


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

    def row(self) -> tuple[str, Row]:
        name, said = [self.hold, self.at_end], [f"the stream {HOLDS[self.hold][0]}"]
        if self.wait:
            name += ["{}-{}".format(*self.wait), self.given_up]
            said += ["after {} {} ".format(*self.wait) + RELEASES[self.given_up][0]]
        said += [f"at the end {RELEASES[self.at_end][0]}"] * (self.at_end != "flushed")
        return ":".join(name), Row(", and ".join(said), partial(_streaming, self.run))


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


# What a stream that decodes all the IDs at each step takes for certain.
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
stream = family(
    "stream",
    Stage.STREAM,
    "the stream waits by another rule",
    "Hold back just the bytes of an unfinished character, and give U+FFFD for them at the end.",
    dict(rule.row() for rule in _BUFFERED[1:])
    | {
        name: Row(f"the stream {said}", partial(_streaming, partial(_keeping, name)))
        for name, (said, _) in KEEPS.items()
    }
    | {
        f"by-count:{name}:{'flushed' if flushes else 'lost'}": Row(
            f"the stream decodes all IDs again, and sets its count of sent text to {said}"
            + ", and never flushes" * (not flushes),
            partial(_streaming, partial(_by_count, name, flushes)),
            "Count bytes that were sent, never let the count go down, and flush at the end.",
        )
        for flushes in (True, False)
        for name, (said, _) in CERTAIN.items()
    },
)
