"""The names of writing systems, which cases and reports hold as ISO 15924 codes."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path


@cache
def _names() -> dict[str, str]:
    # The files are read directly: importing the package loads protobuf, which a report need not.
    package = find_spec("gflanguages")
    assert package and package.origin
    paths = Path(package.origin).parent.glob("data/scripts/*.textproto")
    found = {p.stem: re.search(r'(?m)^name: "(.+)"', p.read_text(encoding="utf-8")) for p in paths}
    return {code: name[1].replace("\\'", "'") for code, name in found.items() if name}


def script_name(code: str) -> str:
    """The script's English name, or the code itself if it is not known."""
    return _names().get(code, code)
