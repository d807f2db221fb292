"""One JSON value: parsing it, within the limits, with errors that name the place."""

import json
from typing import Any

import msgspec

from tokconform.cases.files.options import MAX_DEPTH, too_deep
from tokconform.cases.files.source import not_utf8
from tokconform.model import CheckError

_fast_decode = msgspec.json.Decoder().decode


def parse_line(line: str, place: str) -> Any:
    try:
        try:
            value = _fast_decode(line)
        except msgspec.DecodeError:
            # The standard parser takes the NaN that Python writes, and explains its refusals.
            # A byte-order mark here is the start of a file that was joined on.
            value = json.loads(line.removeprefix("\ufeff"))
    except RecursionError:
        raise too_deep(place) from None
    except ValueError as error:
        raise not_json(place, error) from None
    check_depth(value, place)
    return value


def not_json(place: str, error: ValueError | str) -> CheckError:
    if isinstance(error, json.JSONDecodeError):
        rest = error.doc[error.pos : error.pos + 20]
        error = f"{error.msg.removesuffix(' at')} at {repr(rest) if rest else 'the end'}"
    return CheckError(
        f"{place}: this is not valid JSON ({error}). "
        "Mend it, or name the file's real format with --corpus-format."
    )


def check_depth(value: Any, place: str) -> None:
    level = [value] if isinstance(value, (dict, list)) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return
    raise too_deep(place)


def text_bytes(text: str | bytes | None, place: str) -> bytes:
    """Exact UTF-8, of a JSON string or of a Parquet value."""
    try:
        return (text.decode() if isinstance(text, bytes) else text or "").encode()
    except UnicodeDecodeError as error:
        raise not_utf8(place, error) from None
    except UnicodeEncodeError as error:
        raise CheckError(
            f"{place}: \\u{ord(error.object[error.start]):04x} is a lone surrogate, which UTF-8 "
            'cannot hold. Remove it, or give the bytes to test as "hex" in a case file.'
        ) from None
