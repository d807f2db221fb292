"""A Python tokenizer as a target. Run as a module, this serves one as a port."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from tokconform.model import CheckError
from tokconform.operations import Op
from tokconform.targets import protocol
from tokconform.targets.base import Functions
from tokconform.targets.libraries import tiktoken, tokenizers, transformers


def adapt(tokenizer: Any, vocabulary: str) -> Functions:
    """Methods named after the protocol's operations, a function that encodes, or a class."""
    if isinstance(tokenizer, Functions):
        return tokenizer
    if inspect.isclass(tokenizer):
        build: Callable[..., Any] = tokenizer
        parameters = inspect.signature(build).parameters.values()
        wants_name = any(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
        tokenizer = build(vocabulary) if wants_name else build()
    # These libraries' own methods have other policies for special tokens than the protocol's.
    if all(
        hasattr(tokenizer, n) for n in ("encode_ordinary", "decode_bytes", "special_tokens_set")
    ):
        return Functions(tiktoken.operations(tokenizer))
    if hasattr(tokenizer, "encode_batch_fast"):
        return Functions(tokenizers.operations(tokenizer))
    if hasattr(tokenizer, "split_special_tokens"):
        return Functions(transformers.operations(tokenizer))
    methods = {op: getattr(tokenizer, op) for op in Op if callable(getattr(tokenizer, op, None))}
    if Op.DECODE in methods and _returns_text(methods[Op.DECODE]):
        methods.setdefault(Op.DECODE_TEXT, methods[Op.DECODE])
        del methods[Op.DECODE]
    if isinstance(tokenizer, str | bytes) or not (methods or callable(tokenizer)):
        raise CheckError(
            f"A {type(tokenizer).__name__} is not a tokenizer. Give a function from text to IDs, "
            f"or an object with some of these methods: {', '.join(Op)}."
        )
    return Functions(methods or {Op.ENCODE: tokenizer})


def _returns_text(decode: Any) -> bool:
    for ids in ([], [100], [1000]):
        try:
            return isinstance(decode(ids), str)
        except Exception:
            continue
    return False


def find(reference: str) -> Any:
    """MODULE:ATTR, where MODULE is importable from the working directory or is a .py file."""
    module_name, _, attributes = reference.rpartition(":")
    if not module_name or not attributes:
        raise CheckError(f"--python takes MODULE:ATTR, such as mytok:Tokenizer, not {reference!r}.")
    if module_name.endswith(".py"):
        sys.path.insert(0, str(Path(module_name).parent.absolute()))
        module_name = Path(module_name).stem
    else:
        sys.path.insert(0, os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        raise CheckError(f"{module_name} could not be imported: {error}.") from None
    try:
        return reduce(getattr, attributes.split("."), module)
    except AttributeError:
        raise CheckError(f"The module {module_name} has no {attributes}.") from None


def main(reference: str, vocabulary: str) -> None:
    # The tokenizer's own prints go to the log, not among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        target = adapt(find(reference), vocabulary)
    except CheckError as error:
        sys.exit(str(error))
    except Exception as error:
        sys.exit(f"Loading {reference} raised {type(error).__name__}: {error}")
    protocol.serve(target, sys.stdin.buffer, replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
