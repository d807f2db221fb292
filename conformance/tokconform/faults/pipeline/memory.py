"""State that outlives a request: a cache with too weak a key, or a buffer that is not cleared.

A tokenizer with one of these faults remembers, so each trial needs a new one.
"""

import codecs
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from tokconform.core.model import Stage
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Words, space
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer

# What a cache makes of a text before it looks it up. Some take a number.
KEYS: dict[str, tuple[str, Callable[[str, int], Hashable]]] = {
    "whole": ("is shared by the operations", lambda text, _: text),
    "lower": ("is keyed by the text in lower case", lambda text, _: text.lower()),
    "trimmed": ("is keyed by the trimmed text", lambda text, _: text.strip()),
    "unprefixed": ("ignores a leading space", lambda text, _: text.lstrip(" ▁")),
    "c-string": ("is keyed by the text up to a NUL", lambda text, _: text.partition("\0")[0]),
    "sorted": ("ignores the order of characters", lambda text, _: "".join(sorted(text))),
    "length": ("is keyed by the length alone", lambda text, _: len(text)),
    "first": ("is keyed by the first {n} characters", lambda text, n: text[:n]),
    "first-bytes": ("is keyed by the first {n} bytes", lambda text, n: text.encode()[:n]),
    "first-utf16": (
        "is keyed by the first {n} UTF-16 units", lambda text, n: text.encode("utf-16-le")[: 2 * n]
    ),
    "last": ("is keyed by the last {n} characters", lambda text, n: text[-n:]),
    "length-and-first": (
        "is keyed by the length and the first {n} characters", lambda s, n: (len(s), s[:n])
    ),
    "length-and-first-bytes": (
        "is keyed by the length and the first {n} bytes",
        lambda text, n: (len(text.encode()), text.encode()[:n]),
    ),
}  # fmt: skip
ALONE = "Let no answer depend on an earlier one."
CACHE_FIX = f"{ALONE} Key any cache by the exact text, and by each option that changes the answer."
BUFFER_FIX = f"{ALONE} One possible reason is a buffer or a decoder that outlives a request."


def _cached_pieces(key: Callable[[str, int], Hashable], t: Tokenizer, n: int) -> Tokenizer:
    held: dict[Hashable, list[int]] = {}

    def merge(inherited: Callable[[list[str]], list[int]], pieces: Iterable[str]) -> list[int]:
        return [m for p in pieces for m in held.setdefault(key(p, n), inherited([p]))]

    return override(t, merge=merge)


def _cached_inputs(key: Callable[[str, int], Hashable], t: Tokenizer, n: int) -> Tokenizer:
    held: dict[Hashable, list[int]] = {}
    shared = key is KEYS["whole"][1]

    def ids(inherited: Callable[[str, bool], list[int]], text: str, special: bool) -> list[int]:
        return [*held.setdefault((key(text, n), shared or special), inherited(text, special))]

    return override(t, ids=ids)


def _with_previous_answer(
    change: Callable[[list[int], list[int], int], list[int]], t: Tokenizer, n: int
) -> Tokenizer:
    """`change` gets the right IDs of this request and of the one before."""
    last: list[int] = []

    def ids(inherited: Callable[[str, bool], list[int]], text: str, special: bool) -> list[int]:
        before, last[:] = [*last], inherited(text, special)
        return change([*last], before, n)

    return override(t, ids=ids)


def _never_cleared(t: Tokenizer, _: int) -> Tokenizer:
    buffer: list[int] = []

    def ids(inherited: Callable[[str, bool], list[int]], text: str, special: bool) -> list[int]:
        right = inherited(text, special)
        buffer[: len(right)] = right
        return [*buffer]

    return override(t, ids=ids)


def _shared_decoder(ops: tuple[str, ...], t: Tokenizer, _: int) -> Tokenizer:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def text(inherited: Any, ids: list[int]) -> str:
        return decoder.decode(owner(inherited).decode(ids))

    methods = {"decode_text": text, "decode_stream": lambda inner, ids: [text(inner, ids)]}
    return override(t, **{op: methods[op] for op in ops})


class Kind(NamedTuple):
    phrase: str  # may hold {n}
    fix: str
    apply: Callable[[Tokenizer, int], Tokenizer]


KINDS = {
    **{
        f"{subject}:{name}": Kind(
            f"answers are as if from a cache of {subject} that {phrase}",
            CACHE_FIX,
            partial(cached, key),
        )
        for subject, cached in (("pieces", _cached_pieces), ("inputs", _cached_inputs))
        for name, (phrase, key) in KEYS.items()
        if (subject, name) != ("pieces", "whole")
    },
    "buffer:longest": Kind(
        "an answer ends in what longer ones before it left behind", BUFFER_FIX, _never_cleared
    ),
    "buffer:tail": Kind(
        "an answer ends in the rest of the one before, if that had more than {n} IDs",
        BUFFER_FIX,
        partial(
            _with_previous_answer,
            lambda ids, before, n: ids + before[len(ids) :] * (len(before) > n),
        ),
    ),
    "buffer:empty": Kind(
        "empty text gets the answer before it",
        BUFFER_FIX,
        partial(_with_previous_answer, lambda ids, before, _: ids or before),
    ),
    **{
        f"decoder:{'+'.join(ops)}": Kind(
            f"{' and '.join(ops)} keeps an unfinished character for the next request",
            BUFFER_FIX,
            partial(_shared_decoder, ops),
        )
        for ops in (("decode_stream",), ("decode_text",), ("decode_text", "decode_stream"))
    },
}


@dataclass(frozen=True)
class Memory(Value):
    kind: str  # a key of KINDS
    number: int | None = None  # for a kind that takes one

    @classmethod
    def read(cls, written: str) -> Self:
        if written in KINDS and "{n}" not in KINDS[written].phrase:
            return cls(written)
        kind, _, number = written.rpartition(":")
        return cls(one_of(KINDS)(kind), int(number))

    def __str__(self) -> str:
        return self.kind if self.number is None else f"{self.kind}:{self.number}"


def likely_values(sizes: Collection[int]) -> Iterator[str]:
    """Each kind, and those that take a number with each of these, as they are written."""
    for name, kind in KINDS.items():
        yield from (str(Memory(name, n)) for n in sizes) if "{n}" in kind.phrase else [name]


def _describe(t: Tokenizer, wrong: Memory) -> Words:
    kind = KINDS[wrong.kind]
    return Words.of(Stage.STATE, kind.phrase.format(n=wrong.number), kind.fix)


@space(
    Stage.STATE,
    "answers depend on earlier requests",
    "A cache has too weak a key, or a buffer or a decoder outlives a request: WHAT:HOW[:NUMBER].",
    example="pieces:lower",
    read=Memory.read,
    tries=(),
    words=_describe,
)
def memory(t: Tokenizer, wrong: Memory) -> Tokenizer:
    return KINDS[wrong.kind].apply(t, wrong.number or 0)
