"""Serve a Python tokenizer as a port: host.py MODULE:ATTR VOCABULARY OPERATIONS [PATH]

It is run as a script, by a Python that need not have tokconform. OPERATIONS is JSON that gives,
for each operation, the fields of its request and the numbers that it gives for each token.
With PATH, ATTR is a function that loads that file.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import operator
import os
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping, Sized
from functools import reduce
from pathlib import Path
from typing import Any

adapt = runpy.run_path(str(Path(__file__).with_name("adapt.py")))
NotATokenizer = adapt["NotATokenizer"]
# Words of the ready line, which a tokenizer says by an attribute of the same name.
DECLARATIONS = ("chat_options", "sanitize_control_tokens")


def find(reference: str) -> Any:
    """MODULE:ATTR, where MODULE is importable from the working directory or is a .py file."""
    module_name, _, attributes = reference.rpartition(":")
    if not module_name or not attributes:
        raise NotATokenizer(
            f"--python takes MODULE:ATTR, such as mytok:Tokenizer, not {reference!r}."
        )
    try:
        module = from_file(module_name) if module_name.endswith(".py") else by_name(module_name)
    except ImportError as error:
        raise NotATokenizer(f"{module_name} could not be imported: {error}.") from None
    try:
        return reduce(getattr, attributes.split("."), module)
    except AttributeError:
        raise NotATokenizer(f"The module {module_name} has no {attributes}.") from None


def from_file(name: str) -> Any:
    path = Path(name).absolute()
    if not path.is_file():
        raise NotATokenizer(f"There is no file {name}. Give its path from the working directory.")
    sys.path.insert(0, str(path.parent))
    return load(path.stem, str(path))


def by_name(name: str) -> Any:
    """A module of the working directory comes first, even if Python has one of the same name."""
    sys.path.insert(0, os.getcwd())
    first, dot, rest = name.partition(".")
    found = importlib.machinery.PathFinder.find_spec(first, [os.getcwd()])
    if found and found.has_location:
        first = load(first, str(found.origin)).__name__
    return importlib.import_module(first + dot + rest)


def load(name: str, path: str) -> Any:
    """Run this very file. If its name is taken, as `tokenize` is, it gets another."""
    if name in sys.modules:
        name = f"{name}_under_test"
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def arguments(fields: list[str], words: Iterator[str]) -> Iterator[Any]:
    """A limit or a side comes first in a request, and last in a call."""

    def text(size: str) -> str:
        return bytes.fromhex(next(words)).decode() if int(size) else ""

    last: list[Any] = []
    for field in fields:
        word = next(words)
        if field in ("text", "json"):
            yield text(word) if field == "text" else json.loads(text(word))
        elif field == "texts":
            yield [text(next(words)) for _ in range(int(word))]
        elif field == "ids":
            yield [int(next(words)) for _ in range(int(word))]
        else:
            last.append(word if field == "side" else int(word))
    yield from last


def spell_numbers(result: Any, columns: list[str]) -> str:
    if isinstance(result, (str, Mapping)) or result is None:
        raise TypeError(f"encoding returned {type(result).__name__}, not a sequence of IDs")
    if len(columns) > 1:
        rows = [token for row in result for token in row] if "MASK" in columns else list(result)
        if not all(isinstance(row, Sized) and len(row) == len(columns) for row in rows):
            raise TypeError(f"each token must be a tuple ({', '.join(columns)})")
        result = [number for row in rows for number in row]
    return " ".join([str(operator.index(number)) for number in result])


def spell_bytes(result: Any) -> str:
    if isinstance(result, str):
        return result.encode(errors="surrogatepass").hex()
    if isinstance(result, (bytes, bytearray)):
        return result.hex()
    return "".join(map(spell_bytes, result))


def reply(method: Callable[..., Any], shape: list[list[str]], words: list[str]) -> str:
    fields, columns = shape
    try:
        result = method(*arguments(fields, iter(words)))
        return "ok " + (spell_numbers(result, columns) if columns else spell_bytes(result))
    except NotImplementedError:
        return "unsupported"
    except BaseException as error:  # a Rust panic is not an Exception
        return " ".join(f"error {type(error).__name__}: {str(error)[:500]}".split())


def main(reference: str, vocabulary: str, operations: str, path: str = "") -> None:
    shapes = json.loads(operations)
    # The tokenizer's own prints go to the log, not among the replies.
    replies = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    # The script's own folder must not hide the user's modules.
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).resolve().parent)]
    try:
        found = find(reference)
        tokenizer = found(path) if path else adapt["instance_of"](found, vocabulary)
        methods = adapt["operations_of"](tokenizer, list(shapes))
    except NotATokenizer as error:
        sys.exit(str(error))
    except Exception as error:
        sys.exit(f"Loading {reference} raised {type(error).__name__}: {error}")
    unit = getattr(methods.get("encode_offsets"), "unit", "bytes")
    declared = [word for word in DECLARATIONS if getattr(tokenizer, word, False) is True]
    print("ready 1", *methods, *declared, f"offsets={unit}", file=replies)
    for line in sys.stdin:
        number, name, *words = line.split()
        answer = reply(methods[name], shapes[name], words) if name in methods else "unsupported"
        replies.write(f"{number} {answer}".rstrip() + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
