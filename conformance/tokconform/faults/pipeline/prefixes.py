"""A cache that reuses the IDs of an earlier text's start, and encodes only the rest."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated

from rapidfuzz.distance import Prefix

from tokconform.core.model import Stage
from tokconform.faults.edits import override
from tokconform.faults.fault import Words, space
from tokconform.faults.pipeline.limits import UNITS
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer

REMEMBERED = 8  # texts
# When a text is resumed, and what it is that must have the least size.
MATCHES = {
    "grown": ("begins with the whole of an earlier one", "the earlier text has"),
    "shared": ("begins as an earlier one does", "they share"),
    "edited": ("begins as an earlier one does", "each has"),
}
MEASURES = ("characters", "bytes", "utf16", "tokens")
# What happens if the last token that is kept ends inside a character.
INSIDE = {
    "back": "",
    "anew": "the whole text is encoded anew",
    "again": "that character is encoded again after its first bytes",
    "skipped": "the rest of that character is lost",
    "replaced": "the rest of that character becomes U+FFFD",
}
SMALL_NUMBERS = ("", "token", "two tokens", "three tokens")


def measure(t: Tokenizer, unit: str, text: str) -> int:
    return len(t.encode(text)) if unit == "tokens" else UNITS[unit].size(text)


@dataclass(frozen=True)
class PrefixCache(Value):
    match: Annotated[str, one_of(MATCHES)]
    dropped: int  # how many of the prefix's last tokens are encoded again
    least: int
    unit: Annotated[str, one_of(MEASURES)]
    inside: Annotated[str, one_of(INSIDE)]

    def __post_init__(self) -> None:
        if min(self.dropped, self.least) < 0:
            raise ValueError("a count cannot be negative")

    def reusable(self, t: Tokenizer, earlier: str, text: str) -> int:
        """How many characters of the text count as cached."""
        if self.match == "grown" and not text.startswith(earlier):
            return 0
        common = text[: Prefix.similarity(earlier, text)]
        sized = (earlier, text) if self.match == "edited" else (common,)
        is_enough = common and all(measure(t, self.unit, part) >= self.least for part in sized)
        return len(common) if is_enough else 0


def _spans(t: Tokenizer, text: str, special: bool, ids: list[int]) -> list[tuple[int, int]]:
    """In bytes. Where the tokens spell the text, their lengths give these much more quickly."""
    spelled = [t.token_bytes(n) for n in ids if n in t.spellings]
    if b"".join(spelled) != text.encode():
        return [token.span for token in t.tokens(text, special)]
    ends = [*accumulate(map(len, spelled))]
    return [*zip([0, *ends], ends, strict=False)]


def _describe(t: Tokenizer, cache: PrefixCache) -> Words:
    dropped = cache.dropped
    last = SMALL_NUMBERS[dropped] if dropped < len(SMALL_NUMBERS) else f"{dropped} tokens"
    when, sized = MATCHES[cache.match]
    noun = UNITS[cache.unit].noun if cache.unit in UNITS else cache.unit
    least = f", and {sized} at least {cache.least:,} {noun}" if cache.least else ""
    inside = INSIDE[cache.inside]
    return Words.of(
        Stage.STATE,
        "the encoder reuses a cached prefix " + (f"but for its last {last}" if last else "whole"),
        "More text can change any number of the tokens before it, so no fixed number is enough to "
        "go back. Resume only where no token can join across, such as before a special token.",
        f"That happens when a text {when}{least}."
        + f" If the kept tokens end inside a character, {inside}." * bool(inside),
    )


@space(
    Stage.STATE,
    "the IDs of a cached prefix are reused",
    "An earlier text's start keeps its IDs, but for the last few: MATCH:DROPPED:LEAST:UNIT:INSIDE.",
    example="grown:2:0:characters:back",
    read=PrefixCache.read,
    tries=(),
    words=_describe,
)
def prefix_cache(t: Tokenizer, cache: PrefixCache) -> Tokenizer:
    held: dict[bool, deque[str]] = {kind: deque([""], REMEMBERED) for kind in (False, True)}

    def ids(inherited: Callable[[str, bool], list[int]], text: str, special: bool) -> list[int]:
        size, earlier = max((cache.reusable(t, other, text), other) for other in held[special])
        held[special].append(text)
        if not size:
            return inherited(text, special)
        old, data, cached = inherited(earlier, special), text.encode(), len(text[:size].encode())
        spans = _spans(t, earlier, special, old)
        for kept in range(sum(end <= cached for _, end in spans) - cache.dropped, 0, -1):
            end = spans[kept - 1][1]
            overlaps = kept < len(spans) and spans[kept][0] < end
            is_inside = overlaps or b"\x80" <= data[end : end + 1] < b"\xc0"
            if is_inside and cache.inside == "anew":
                break
            if not (is_inside and cache.inside == "back"):
                rest = data[end:].decode(
                    errors="replace" if cache.inside == "replaced" else "ignore"
                )
                if is_inside and cache.inside == "again":
                    rest = text[len(data[: end - 1].decode(errors="ignore")) :]
                return old[:kept] + inherited(rest, special)
        return inherited(text, special)

    return override(t, ids=ids)
