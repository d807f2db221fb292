"""The four normal forms, at a chosen Unicode version.

Unicode never changes how an assigned character normalizes. So the host's data is right for every
character that it knows, and a version differs from a later one only in leaving newer ones alone.
"""

import re
import unicodedata
from functools import cache
from itertools import groupby
from typing import Literal

from tokref.unicode import category, tables

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

OLDEST_HOST = "14.0"
SHORT = 1000  # unicodedata sorts marks in quadratic time, so it gets only short or settled runs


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
    decomposed_form: Form = "NFKD" if "K" in form else "NFD"
    late = tables()[decomposed_form]
    decomposed = "".join(late.get(c) or unicodedata.normalize(decomposed_form, c) for c in text)
    runs = groupby(decomposed, key=lambda char: combining(char) > 0)
    ordered = "".join("".join(sorted(run, key=combining)) for _, run in runs)
    return _compose(ordered) if form.endswith("C") else ordered


def combining(char: str) -> int:
    return tables()["combining"].get(char) or unicodedata.combining(char)


def _compose(text: str) -> str:
    out: list[str] = []
    starter = None
    for char in text:
        # A mark in between blocks composition, unless its class is lower.
        if starter is not None and (
            starter == len(out) - 1 or combining(out[-1]) < combining(char)
        ):
            pair = out[starter] + char
            composed = tables()["compose"].get(pair) or unicodedata.normalize("NFC", pair)
            if len(composed) == 1:
                out[starter] = composed
                continue
        if not combining(char):
            starter = len(out)
        out.append(char)
    return "".join(out)
