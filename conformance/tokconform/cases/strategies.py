"""Hypothesis strategies. They draw on the pinned tables, so the host's Unicode plays no part."""

from collections.abc import Sequence
from functools import cache

from hypothesis import strategies as st

from tokref import unicode
from tokref.unicode import SCALARS, CharSet

NEWEST = unicode.VERSIONS[-1]
LENGTH_EDGES = "\x00\x7f\x80\u07ff\u0800\ud7ff\ue000\ufeff\ufffd\uffff\U00010000\U0010ffff"
GLUE = (
    " ", " ", "  ", "\n", "\n\n", "\r\n", "\t", "'", "'s", "'LL", "'re", "a", "the", "Z", "aB",
    "1", "000", ".", "!!", "/", "_",
)  # fmt: skip
BROKEN = (
    b"\x80", b"\xbf", b"\xfe", b"\xff", b"\xc0\x80", b"\xc1\xbf", b"\xe0\x80\xaf",
    b"\xe0\x9f\xbf", b"\xf0\x8f\xbf\xbf", b"\xed\xa0\x80", b"\xed\xbf\xbf",
    b"\xed\xa0\xbd\xed\xb8\x80", b"\xf4\x90\x80\x80", b"\xf8\x88\x80\x80\x80",
)  # fmt: skip


def _members(chars: CharSet) -> st.SearchStrategy[str]:
    """Every range is as likely as any other, however small, and its ends most of all."""

    def member(span: tuple[int, int], place: int) -> str:
        start, stop = span
        ends = (start, stop - 1)
        return chr(ends[place % 2] if place < 128 else start + place * 97 % (stop - start))

    return st.builds(member, st.sampled_from((chars & SCALARS).spans()), st.integers(0, 255))


def _joined(parts: st.SearchStrategy[str], most: int = 10) -> st.SearchStrategy[str]:
    return st.lists(parts, min_size=1, max_size=most).map("".join)


def _category(name: str) -> st.SearchStrategy[str]:
    return _members(unicode.category(name, NEWEST))


@cache
def utf8_boundaries() -> st.SearchStrategy[str]:
    """Characters at the edges of each UTF-8 length, among ordinary ones."""
    return _joined(st.sampled_from(LENGTH_EDGES) | st.sampled_from(GLUE))


@cache
def combining_marks() -> st.SearchStrategy[str]:
    """Letters, spaces and digits under stacks of marks, in any order."""
    base = st.sampled_from("aeoAE 1\n\u0915\u1100\u1161\u304b") | _category("L")
    mark = _members(CharSet.between(0x300, 0x36F)) | _category("M")
    return _joined(st.tuples(base, _joined(mark, 4)).map("".join) | st.sampled_from(GLUE), 4)


@cache
def class_changes() -> st.SearchStrategy[str]:
    """Text that keeps changing between letters, numbers, spaces and the rest."""
    classes = [_category(name) for name in ("Lu", "Ll", "L", "N", "M", "P", "S", "C")]
    spaces = _members(unicode.white_space() | CharSet.of("\x1c\x1f\u180e\u200b\ufeff"))
    glue = st.sampled_from(GLUE)
    return _joined(st.one_of(*classes, spaces, glue, _joined(glue, 2), _joined(glue, 4)))


def fragments(tokens: Sequence[str]) -> st.SearchStrategy[str]:
    """Your vocabulary's tokens, whole and cut, run together so that merges compete."""
    token = st.sampled_from(tokens)
    cut = st.builds(lambda text, at: text[at:] or text[:at], token, st.integers(0, 3))
    return _joined(token | cut | token.map(str.strip), 6)


def text(tokens: Sequence[str] = ()) -> st.SearchStrategy[str]:
    """Well-formed text of all the kinds above; with `tokens`, fragments of them too."""
    kinds = [utf8_boundaries(), combining_marks(), class_changes()]
    return _joined(st.one_of(*kinds, *([fragments(tokens)] if tokens else [])), 3)


@cache
def ill_formed() -> st.SearchStrategy[bytes]:
    """Bytes that are never valid UTF-8: overlong, truncated, surrogate or out of range."""
    wide = _members(~unicode.ASCII).map(str.encode)
    truncated = st.builds(
        lambda data, keep: data[: min(keep, len(data) - 1)], wide, st.integers(1, 3)
    )
    around = (st.just("") | class_changes()).map(str.encode)
    return st.tuples(around, st.sampled_from(BROKEN) | truncated, around).map(b"".join)
