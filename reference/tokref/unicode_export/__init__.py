"""A tokenizer's Unicode tables, for a port to compile in."""

from collections.abc import Callable

from tokref.unicode_export.classes import Tables, tables
from tokref.unicode_export.languages import as_c, as_fortran, as_go, as_json, as_rust

__all__ = ["WRITERS", "Tables", "as_go", "as_json", "tables"]

WRITERS: dict[str, Callable[[Tables], str]] = {
    "unicode-c": as_c,
    "unicode-fortran": as_fortran,
    "unicode-go": as_go,
    "unicode-rust": as_rust,
    "unicode-json": as_json,
}
