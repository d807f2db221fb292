"""What a port may do to a stretch of text, or to the whole of it."""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, get_args
from urllib.parse import unquote

from tokconform.faults.fault import fail
from tokref import unicode
from tokref.unicode import forms

CUT, STOP = "\ud800", "\ud801"  # no text holds these, so they can mark places in one


def _normal(form: forms.Form, text: str) -> str:
    return forms.normalize(form, text, unicode.REGEX_ENGINES)


def _unaccented(text: str) -> str:
    return "".join(c for c in _normal("NFD", text) if unicodedata.category(c) != "Mn")


def _without_marks(text: str, version: str) -> str:
    marks = unicode.category("Mn", version)
    return "".join(char for char in forms.normalize("NFD", text, version) if char not in marks)


def _without_latin_marks(text: str, version: str) -> str:
    return re.sub("[\u0300-\u036f]", "", forms.normalize("NFD", text, version))


def _ascii_of_nfkd(text: str, version: str) -> str:
    return forms.normalize("NFKD", text, version).encode("ascii", "ignore").decode()


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _masked(mask: int, text: str) -> str:
    points = (ord(char) & mask for char in text)
    return "".join("\ufffd" if 0xD800 <= point < 0xE000 else chr(point) for point in points)


def _unescaped(text: str) -> str:
    letters = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}
    return re.sub(r"""\\([ntr\\"'])""", lambda found: letters[found[1]], text)


class Action(NamedTuple):
    change: Callable[[str], str]
    phrase: str
    cuts: bool = False


ACTIONS = {
    "fails": Action(fail, "makes the request fail"),
    "stops": Action(lambda _: STOP, "ends the text"),
    "stops-after": Action(lambda s: s + STOP, "is the last that is read"),
    "squeezed": Action(lambda s: s[0], "is cut down to its first character"),
    "doubled": Action(lambda s: s + s, "is doubled"),
    "spaced": Action(lambda s: f" {s} ", "gets a space on each side"),
    "cut-before": Action(lambda s: CUT + s, "begins a part that is encoded by itself", True),
    "cut-after": Action(lambda s: s + CUT, "ends a part that is encoded by itself", True),
    "cut-around": Action(lambda s: CUT + s + CUT, "is cut out and encoded by itself", True),
    "cut-away": Action(lambda _: CUT, "is lost, and the text is cut there", True),
    "lower": Action(str.lower, "is put in lower case"),
    "upper": Action(str.upper, "is put in upper case"),
    "casefold": Action(str.casefold, "is case-folded"),
    "unaccented": Action(_unaccented, "loses its accents"),
    "unaccented-nfc": Action(lambda s: _normal("NFC", _unaccented(s)), "loses its accents"),
    **{f: Action(partial(_normal, f), f"is put into {f}") for f in get_args(forms.Form)},
    "latin-1": Action(lambda s: _utf8(s).decode("latin-1"), "has its bytes read as Latin-1"),
    "cp1252": Action(
        lambda s: _utf8(s).decode("cp1252", "replace"), "has its bytes read as Windows-1252"
    ),
    "ascii": Action(lambda s: _utf8(s).decode("ascii", "replace"), "has its bytes read as ASCII"),
    "question-marks": Action(lambda s: "?" * len(_utf8(s)), "becomes one ? for each byte"),
    "low-8-bits": Action(partial(_masked, 0xFF), "keeps only the low 8 bits of each code point"),
    "low-16-bits": Action(
        partial(_masked, 0xFFFF), "keeps only the low 16 bits of each code point"
    ),
}
# These read more than one character at a time, so they take the whole text.
CONVERSIONS = {
    **{name: ACTIONS[name] for name in ("lower", "upper", "casefold", *get_args(forms.Form))},
    **{name: ACTIONS[name] for name in ("unaccented", "unaccented-nfc", "latin-1", "cp1252")},
    "first-of-NFD": Action(
        lambda s: "".join(_normal("NFD", char)[0] for char in s),
        "keeps only the first code point of each decomposition",
    ),
    "latin-unaccented": Action(
        lambda s: _without_latin_marks(s, unicode.REGEX_ENGINES),
        "is put into NFD and loses U+0300 to U+036F",
    ),
    "NFKD-ascii": Action(
        lambda s: _ascii_of_nfkd(s, unicode.REGEX_ENGINES),
        "is put into NFKD and loses all that is not ASCII",
    ),
    "to-cp1252": Action(
        lambda s: s.encode("cp1252", "replace").decode("cp1252"),
        "has ? for each character that Windows-1252 lacks",
    ),
    "html-unescaped": Action(html.unescape, "has its HTML entities read"),
    "html-escaped": Action(html.escape, "is escaped for HTML"),
    "url-unquoted": Action(unquote, "has its percent escapes read"),
    "unescaped": Action(_unescaped, "has its backslash escapes read"),
    "tab-stops-4": Action(lambda s: s.expandtabs(4), "has its tabs expanded to stops of 4"),
    "tab-stops-8": Action(str.expandtabs, "has its tabs expanded to stops of 8"),
    "words-rejoined": Action(lambda s: " ".join(s.split()), "is split into words and joined again"),
    "lines-rejoined": Action(
        lambda s: "\n".join(s.splitlines()), "is split into lines and joined again"
    ),
    "universal-newlines": Action(lambda s: re.sub("\r\n?", "\n", s), "has CRLF and CR read as LF"),
    "by-words": Action(lambda s: CUT.join(s.split()), "is encoded word by word", True),
    "by-lines": Action(
        lambda s: CUT.join(s.splitlines(keepends=True)), "is encoded line by line", True
    ),
}
# These conversions depend on a runtime's tables, so each can be given a version of Unicode.
BY_VERSION: dict[str, Callable[[str, str], str]] = {
    **{form: partial(forms.normalize, form) for form in get_args(forms.Form)},
    "latin-unaccented": _without_latin_marks,
    "NFKD-ascii": _ascii_of_nfkd,
    "unaccented": _without_marks,
    "unaccented-nfc": lambda text, v: forms.normalize("NFC", _without_marks(text, v), v),
}
