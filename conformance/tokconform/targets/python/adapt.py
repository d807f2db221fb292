"""Find the protocol's operations on a Python tokenizer.

This file and host.py also run under --interpreter, so they keep to Python 3.8 and its library.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    Operations = dict[str, Callable[..., Any]]

_ABSENT = object()


class NotATokenizer(Exception):
    """The message says what was found instead, and what to give."""


def instance_of(tokenizer: Any, vocabulary: str) -> Any:
    """A class is called, with the vocabulary's name if it needs an argument."""
    if not inspect.isclass(tokenizer):
        return tokenizer
    build: Callable[..., Any] = tokenizer
    parameters = inspect.signature(build).parameters.values()
    wants_name = any(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
    return build(vocabulary) if wants_name else build()


def operations_of(tokenizer: Any, names: Sequence[str]) -> Operations:
    """Take methods that are named after the operations, a library's tokenizer, or a function."""

    if hasattr(tokenizer, "compile") and hasattr(tokenizer, "piece_normalizer"):
        tokenizer = tokenizer.compile()  # a Tokenizer of tokenizers 1.x cannot encode as it is

    # Many tokenizers have an `encode_batch` of their own, which neither pads nor gives masks.
    if not _has_parameter(getattr(tokenizer, "encode_batch", None), "side"):
        names = [name for name in names if name != "encode_batch"]

    def owns(name: str) -> bool:
        return inspect.getattr_static(tokenizer, name, _ABSENT) is not _ABSENT

    # The libraries' own methods have other policies for special tokens than the protocol's.
    for marks, operations in _LIBRARIES:
        if all(hasattr(tokenizer, mark) for mark in marks):
            own = [name for name in names if owns(name)]
            if all(map(owns, marks)) or not own:
                return operations(tokenizer)
            names = own  # it wraps a library's tokenizer, and its own methods are what is tested
            break
    found = {name: getattr(tokenizer, name, None) for name in names}
    methods: Operations = {name: method for name, method in found.items() if callable(method)}
    if "decode" in methods and _returns_text(methods["decode"]):
        methods.setdefault("decode_text", methods.pop("decode"))
    if "encode_offsets" in methods:
        unit = getattr(tokenizer, "offsets", None)
        methods["encode_offsets"] = _counting(
            unit if isinstance(unit, str) else "bytes", methods["encode_offsets"]
        )
    if isinstance(tokenizer, (str, bytes)) or not (methods or callable(tokenizer)):
        raise NotATokenizer(
            f"A {type(tokenizer).__name__} is not a tokenizer. Give a function from text to IDs, "
            f"or an object with some of these methods: {', '.join(names)}."
        )
    return methods or {"encode": tokenizer}


def _has_parameter(method: Any, name: str) -> bool:
    try:
        return name in inspect.signature(method).parameters
    except (TypeError, ValueError):  # It is no function, or one of an extension module.
        return False


def _counting(unit: str, encode_offsets: Callable[[str], Any]) -> Callable[[str], Any]:
    """The function, with the unit of its offsets as the attribute `unit`."""
    marked: Any = partial(encode_offsets)
    marked.unit = unit
    return marked  # type: ignore[no-any-return]


def _with_spans(ids: Sequence[int], spans: Sequence[Any]) -> list[tuple[int, int, int]]:
    return [(ids[at], start, end) for at, (start, end) in enumerate(spans)]


def _paired(ids: Sequence[int], others: Sequence[int]) -> list[tuple[int, int]]:
    return [(ids[at], other) for at, other in enumerate(others)]


def _returns_text(decode: Any) -> bool:
    for ids in ([], [100], [1000]):
        try:
            return isinstance(decode(ids), str)
        except Exception:
            continue
    return False


def tiktoken_operations(encoding: Any) -> Operations:
    specials = set(encoding.special_tokens_set)
    return {
        "encode": encoding.encode_ordinary,
        "encode_special": lambda text: encoding.encode(
            text, allowed_special=specials, disallowed_special=()
        ),
        "decode": encoding.decode_bytes,
        "decode_text": encoding.decode,
    }


def set_truncation(tokenizer: Any, settings: dict[str, Any] | None) -> None:
    if settings:
        tokenizer.enable_truncation(**settings)
    else:
        tokenizer.no_truncation()


def set_padding(tokenizer: Any, settings: dict[str, Any] | None) -> None:
    if settings:
        tokenizer.enable_padding(**settings)
    else:
        tokenizer.no_padding()


def tokenizers_operations(tokenizer: Any) -> Operations:
    """It is judged with the truncation and padding that it has, as its callers would meet it."""

    def encoder(as_text: bool, wrap: bool) -> Callable[[str], Any]:
        def encode(text: str) -> Any:
            tokenizer.encode_special_tokens = as_text
            return tokenizer.encode_batch_fast([text], add_special_tokens=wrap)[0].ids

        return encode

    def encode_offsets(text: str) -> Any:
        tokenizer.encode_special_tokens = False
        encoding = tokenizer.encode(text, add_special_tokens=False)
        return _with_spans(encoding.ids, encoding.offsets)

    def limited(limit: int, *texts: str) -> Any:
        tokenizer.encode_special_tokens = False
        own = tokenizer.truncation
        try:
            if limit:
                tokenizer.enable_truncation(limit)
            return tokenizer.encode(*texts)  # the fast way loses type IDs
        finally:
            set_truncation(tokenizer, own)

    def encode_pair(first: str, second: str, limit: int) -> Any:
        encoding = limited(limit, first, second)
        return _paired(encoding.ids, encoding.type_ids)

    def encode_batch(texts: list[str], side: str) -> Any:
        tokenizer.encode_special_tokens = False
        own = tokenizer.padding
        try:
            set_padding(tokenizer, {**(own or {}), "direction": side})
            return [
                _paired(row.ids, row.attention_mask) for row in tokenizer.encode_batch_fast(texts)
            ]
        finally:
            set_padding(tokenizer, own)

    operations: Operations = {
        "encode": encoder(as_text=True, wrap=False),
        "encode_special": encoder(as_text=False, wrap=False),
        "encode_wrapped": encoder(as_text=False, wrap=True),
        "decode_text": lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    }
    if hasattr(tokenizer, "enable_truncation"):  # a look-alike may imitate only the calls above
        operations["encode_offsets"] = _counting("chars", encode_offsets)
        operations["encode_truncated"] = lambda text, limit: limited(limit, text).ids
        operations["encode_pair"] = encode_pair
        operations["encode_batch"] = encode_batch
        operations["decode_plain"] = partial(tokenizer.decode, skip_special_tokens=True)
    return operations


def compiled_operations(tokenizer: Any) -> Operations:
    """A CompiledTokenizer of tokenizers 1.x, with the truncation and padding that it has."""

    def encoder(as_text: bool, wrap: bool) -> Callable[[str], Any]:
        return lambda text: (
            tokenizer.encode(text, add_special_tokens=wrap, encode_special_tokens=as_text).ids
        )

    def limited(limit: int, texts: Any) -> Any:
        if not limit:
            return tokenizer.encode(texts)
        return tokenizer.encode(texts, truncation=import_module("tokenizers").Truncation(limit))

    def encode_pair(first: str, second: str, limit: int) -> Any:
        encoding = limited(limit, (first, second))
        return _paired(encoding.ids, encoding.type_ids)

    return {
        "encode": encoder(as_text=True, wrap=False),
        "encode_special": encoder(as_text=False, wrap=False),
        "encode_wrapped": encoder(as_text=False, wrap=True),
        "encode_truncated": lambda text, limit: limited(limit, text).ids,
        "encode_pair": encode_pair,
        "decode_text": partial(tokenizer.decode, skip_special_tokens=False),
        "decode_plain": partial(tokenizer.decode, skip_special_tokens=True),
    }


def transformers_operations(tokenizer: Any) -> Operations:
    def encoder(as_text: bool, wrap: bool) -> Callable[[str], Any]:
        return lambda text: tokenizer.encode(
            text, add_special_tokens=wrap, split_special_tokens=as_text
        )

    def limited(limit: int, *texts: str, **options: bool) -> Any:
        # The protocol asks for a cut on the right, and a call has no argument for the side.
        own_side, tokenizer.truncation_side = tokenizer.truncation_side, "right"
        try:
            # A batch of one, since on its own an empty second text is taken for none.
            batch = tokenizer(
                *([text] for text in texts), truncation=limit > 0, max_length=limit or None,
                split_special_tokens=False, **options,
            )  # fmt: skip
        finally:
            tokenizer.truncation_side = own_side
        return {name: rows[0] for name, rows in batch.items()}

    def encode_offsets(text: str) -> Any:
        found = limited(0, text, add_special_tokens=False, return_offsets_mapping=True)
        return _with_spans(found["input_ids"], found["offset_mapping"])

    def encode_pair(first: str, second: str, limit: int) -> Any:
        found = limited(limit, first, second, return_token_type_ids=True)
        return _paired(found["input_ids"], found["token_type_ids"])

    def encode_batch(texts: list[str], side: str) -> Any:
        own_side, tokenizer.padding_side = tokenizer.padding_side, side
        try:
            found = tokenizer(
                texts, padding=True, return_attention_mask=True, split_special_tokens=False
            )
        finally:
            tokenizer.padding_side = own_side
        return list(map(_paired, found["input_ids"], found["attention_mask"]))

    operations: Operations = {
        "encode": encoder(as_text=True, wrap=False),
        "encode_special": encoder(as_text=False, wrap=False),
        "encode_wrapped": encoder(as_text=False, wrap=True),
        "decode_text": tokenizer.decode,
    }
    if getattr(tokenizer, "pad_token", None) is not None:
        operations["encode_batch"] = encode_batch
    if getattr(tokenizer, "is_fast", False):  # the others have no offsets, and cut pairs otherwise
        operations["encode_offsets"] = _counting("chars", encode_offsets)
        operations["encode_truncated"] = lambda text, limit: limited(limit, text)["input_ids"]
        operations["encode_pair"] = encode_pair
        operations["decode_plain"] = partial(tokenizer.decode, skip_special_tokens=True)
    return operations


# Each library's tokenizer is known by these attributes.
_LIBRARIES = (
    (("encode_ordinary", "decode_bytes", "special_tokens_set"), tiktoken_operations),
    (("encode_batch_fast",), tokenizers_operations),
    (("decode_tokens", "encode_batch", "added_tokens"), compiled_operations),
    (("split_special_tokens",), transformers_operations),
)
