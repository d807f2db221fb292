"""The keys by which a baseline knows units of work."""

import os
import re


def plain_key(key: str) -> str:
    """The key of a file's unit, made the same however the path of that file was spelled."""
    if found := re.fullmatch(r"[^|]*\|([^\0]+)(#[0-9][^#/]*)", key):
        path = os.path.relpath(os.path.realpath(found[1]))
        return f"{path}|{path}{found[2]}"
    return key
