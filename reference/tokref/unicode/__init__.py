"""Unicode properties at a chosen version, whatever the host's Python or `regex` knows.

scripts/unicode_tables.py writes tables.json.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from tokref.errors import VocabularyError
from tokref.unicode.charset import ASCII, SCALARS, CharSet

__all__ = ["ASCII", "SCALARS", "CharSet"]

VERSIONS = (
    "9.0", "10.0", "11.0", "12.0", "12.1", "13.0", "14.0", "15.0", "15.1", "16.0", "17.0", "18.0",
)  # fmt: skip

# What the authorities use. Each is held to the installed library by a test over all scalars.
REGEX_ENGINES = "16.0"  # both tiktoken's fancy-regex and tokenizers' Oniguruma
RUST_STD = "17.0"  # Digits and Lowercase: the compiler that built the tokenizers wheel
HF_NORMALIZERS = "9.0"  # the four normal forms, StripAccents and UnicodeScripts
HF_CATEGORIES = "8.0"  # Punctuation and the two BERT components


def check_version(version: str) -> str:
    """Accept `16`, `16.0` or `16.0.0`."""
    short = ".".join([*version.split("."), "0"][:2])
    if short not in VERSIONS:
        raise VocabularyError(
            f"There are no tables for Unicode {version}. Choose one of {', '.join(VERSIONS)}."
        )
    return short


@cache
def tables() -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads(Path(__file__).with_name("tables.json").read_bytes())
    return loaded


def _rows(key: str, version: str) -> list[tuple[int, int]]:
    bit = 1 << tables()["versions"].index(version)
    return [(first, second) for first, second, mask in tables()[key] if mask & bit]


@cache
def category(name: str, version: str) -> CharSet:
    """A general category such as `Lu`, or a group of them such as `L`."""
    keys = [key for key in tables() if key.startswith(f"gc={name}")]
    return CharSet.of_spans(span for key in keys for span in _rows(key, version))


def categories() -> list[str]:
    return [key[3:] for key in tables() if key.startswith("gc=")]


@cache
def script(name: str, version: str) -> CharSet:
    return CharSet.of_spans(_rows(f"sc={name}", version))


def scripts() -> list[str]:
    return [key[3:] for key in tables() if key.startswith("sc=") and key != "sc=Unknown"]


@cache
def alphabetic(version: str) -> CharSet:
    return CharSet.of_spans(_rows("is=Alphabetic", version))


@cache
def white_space() -> CharSet:
    """The same 25 characters in every version."""
    return CharSet.of_spans(_rows("is=White_Space", REGEX_ENGINES))


@cache
def word(version: str) -> CharSet:
    r"""`\w` as Rust's regex crate has it."""
    letters = alphabetic(version) | category("M", version) | CharSet.of("\u200c\u200d")
    return letters | category("Nd", version) | category("Pc", version)


@cache
def lowercase(version: str) -> dict[int, str]:
    """A table for str.translate. It maps each character alone, so it has no final-sigma rule."""
    return {upper: chr(lower) for upper, lower in _rows("lower", version)} | {0x130: "i\u0307"}
