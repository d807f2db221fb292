"""Read the TOML files that users edit, however their editor saved them."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tokconform.core.model import CheckError
from tokref import VocabularyError
from tokref.formats.files import as_text

S = TypeVar("S", bound=msgspec.Struct)

MAX_BYTES = 64 << 20
# tomllib needs memory by the square of a dotted key's parts, and takes numbers too long to print.
MAX_KEY_PARTS, MAX_DIGITS = 32, 100
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?|#.*"""
)
_TOO_LONG = {
    f"a key of over {MAX_KEY_PARTS} parts": rf"(?:\.[^.=,\n]*+){{{MAX_KEY_PARTS}}}",
    f"a number of over {MAX_DIGITS} digits": rf"(?<![0-9A-Fa-f_])[0-9A-Fa-f_]{{{MAX_DIGITS + 1}}}",
}


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise CheckError(f"{path} is over {MAX_BYTES >> 20} MiB. Is it the right file?")
    try:
        return re.sub("\r\n?", "\n", as_text(data))
    except VocabularyError:
        raise CheckError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path, newest_format: int) -> dict[str, Any]:
    """The file's keys, less `format`, which is checked."""
    text = read_text(path)
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    for what, pattern in _TOO_LONG.items():
        if found := re.search(pattern, bare):
            number = bare.count("\n", 0, found.start()) + 1
            raise CheckError(f"{path} has {what} at line {number}. Repair it there.")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # The line is spelled out, since the cause may be a character that cannot be seen.
        place = re.search(r"at line (\d+)", str(error))
        line = f" in {text.split(chr(10))[int(place[1]) - 1][:80]!a}" if place else ""
        raise CheckError(f"{path} is not valid TOML: {error}{line}. Repair it there.") from None
    version = document.pop("format", 1)
    if type(version) is not int or version < 1:
        meant = version if re.fullmatch("[1-9]", str(version)) else newest_format
        raise CheckError(f"{path} has format {version!r}. Write: format = {meant}")
    if version > newest_format:
        raise CheckError(
            f"{path} has format {version!r}, and this tokconform reads format {newest_format}. "
            "Upgrade tokconform."
        )
    return document


def convert(values: dict[str, Any], shape: type[S], where: str) -> S:
    known = shape.__struct_encode_fields__
    for key in values:
        if key not in known:
            close = get_close_matches(key.lower().replace("_", "-"), [*known, "format"], n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are: {', '.join(known)}."
            raise CheckError(f"{where}: there is no key {key!r}. {hint}")
    try:
        return msgspec.convert(values, shape)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        key = place.rstrip("`")
        hints = {"level": "Use quick, standard or full", "shard": "Write it as I/N, such as 1/4"}
        about = f"{key} = {values[key]!r:.60}: " if key in values else f"{key}: " * bool(key)
        raise CheckError(f"{where}: {about}{hints.get(key, problem)}.") from None
