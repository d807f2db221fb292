"""The four normal forms, at a chosen Unicode version.

Unicode never changes how an assigned character normalizes. So the host's data is right for every
character that it knows, and a version differs from a later one only in leaving newer ones alone.
"""

import re
import unicodedata
from functools import cache
from itertools import groupby
from typing import Literal, NamedTuple

from tokref.unicode import category, tables

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

OLDEST_HOST = "14.0"
SHORT = 1000  # unicodedata sorts marks in quadratic time, so it gets only short or settled runs


class _Char(NamedTuple):
    char: str
    change: int  # by how much it made the text longer: 1 if inserted, -1 if composed of two


def normalize(form: Form, text: str, version: str) -> str:
    if text.isascii():
        return text
    return _assigned_runs(version).sub(lambda run: _normalize_run(form, run[0]), text)


@cache
def _assigned_runs(version: str) -> re.Pattern[str]:
    return re.compile((~category("Cn", version)).as_regex() + "+")


def _normalize_run(form: Form, run: str) -> str:
    host_knows = _assigned_runs(OLDEST_HOST).fullmatch(run)
    if host_knows and (len(run) < SHORT or unicodedata.is_normalized(form, run)):
        return unicodedata.normalize(form, run)
    return normalize_plainly(form, run)


def normalize_plainly(form: Form, text: str) -> str:
    """The definition: decompose, put each run of marks in order, and for NFC and NFKC compose."""
    return "".join(char for char, _ in _normalized(form, text))


def changes(form: Form, text: str, version: str) -> list[int]:
    """For each character of the normal form, by how much it made the text longer."""
    if normalize(form, text, version) == text:
        return [0] * len(text)
    found: list[int] = []
    done = 0
    for run in _assigned_runs(version).finditer(text):
        found += [0] * (run.start() - done) + [change for _, change in _normalized(form, run[0])]
        done = run.end()
    return found + [0] * (len(text) - done)


def _normalized(form: Form, text: str) -> list[_Char]:
    decomposed_form: Form = "NFKD" if "K" in form else "NFD"
    late = tables()[decomposed_form]
    decomposed = (
        _Char(part, change=int(at > 0))
        for char in text
        for at, part in enumerate(late.get(char) or unicodedata.normalize(decomposed_form, char))
    )
    runs = groupby(decomposed, key=lambda item: combining(item.char) > 0)
    ordered = [item for _, run in runs for item in sorted(run, key=lambda i: combining(i.char))]
    return _compose(ordered) if form.endswith("C") else ordered


def is_affected(form: Form, char: str) -> bool:
    """Whether the latest version decomposes the character in this form, or may reorder it."""
    decomposed: Form = "NFKD" if "K" in form else "NFD"
    changes = char in tables()[decomposed] or not unicodedata.is_normalized(decomposed, char)
    return changes or combining(char) > 0


def combining(char: str) -> int:
    return tables()["combining"].get(char) or unicodedata.combining(char)


def _compose(chars: list[_Char]) -> list[_Char]:
    out: list[_Char] = []
    starter = None
    for char, change in chars:
        # A mark in between blocks composition, unless its class is lower.
        if starter is not None and (
            starter == len(out) - 1 or combining(out[-1].char) < combining(char)
        ):
            pair = out[starter].char + char
            composed = tables()["compose"].get(pair) or unicodedata.normalize("NFC", pair)
            if len(composed) == 1:
                out[starter] = _Char(composed, out[starter].change + change - 1)
                continue
        if not combining(char):
            starter = len(out)
        out.append(_Char(char, change))
    return out
