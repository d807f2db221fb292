"""Texts that grow or are edited, for ports that reuse the IDs of an earlier request's start.

More text can change tokens well before the old end. In o200k_base, `@Ove` is three tokens and
`@Override` is one, so a cache that goes back two tokens is wrong there. Each vocabulary is searched
for the places where the change reaches furthest back. The port gets a text, and then the same text
with more or with another ending. `standard` adds conversations, and up to 17,000 characters of
filler in front.

A cause such as `prefix-cache=grown:2:4096:characters:back` has these fields:

- When a text is resumed: `grown` if it begins with the whole of an earlier text, and `shared` or
  `edited` if it begins as one does.
- How many tokens are encoded again, from 0 to 8.
- The least size of the common start, or for `edited` of both texts, and its unit: `characters`,
  `bytes`, `utf16` or `tokens`.
- What happens if the kept tokens end inside a character. The port goes `back` further or encodes
  all `anew`, or the character is encoded `again`, or its rest is `skipped` or `replaced`.

Other caches, and one that only the chat operations have, are reported with the shortest sequence of
requests and no cause. A cache that leaves texts of 17,000 characters alone is caught only by
chance.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count, islice, product
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from tokconform.cases.added import representatives
from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.chat.conversation import spell
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route

HUNTS = "a cache that reuses the IDs of an earlier request's start"
SEARCHED_WORDS = 1500
LEAST_WORD = 7  # characters; shorter tokens seldom fall into many parts
PER_DEPTH, DEEPEST = 4, 8  # Cuts that reach further back than this are taken as one kind.
# Many caches leave short texts alone, so some texts begin with this many characters of filler.
FILLER_SIZES = (1100, 4200, 17_000)
# In these the split pattern, the normalizer or the limit on a word's length looks across the cut.
USUAL_CUTS = (
    ("a ", "b"), ("a\n", "\nb"), ("a\n \n  ", "\n"), ("it'", "s"), ("12", "345"), ("a.", ".."),
    ("e", "\u0301"), ("\u1100", "\u1161"), ("@Ove", "rride"), ("qz" * 45, "qz" * 10),
)  # fmt: skip
OTHER_ENDING = "~ then"


class Cut(NamedTuple):
    depth: int  # how many of the head's last tokens change when the tail follows
    head: str
    tail: str


def prefixes(context: Context) -> Iterator[Recipe]:
    yield Recipe("short", Level.QUICK, partial(_short, context), Route.SPECIAL)
    yield Recipe("long", Level.STANDARD, partial(_long, context), Route.SPECIAL)
    yield Recipe("conversations", Level.STANDARD, partial(_conversations, context), Route.CHAT)


def filler(size: int) -> str:
    """This many characters and a line end, after which a cut's head begins afresh."""
    return (" a" * size)[size:] + "\n"


def openings(first: int) -> Iterator[str]:
    """Characters to begin texts with, so that no text shares its start with an unrelated one."""
    return map(chr, count(0x4E00 + first))


@lru_cache(maxsize=2)
def hostile_cuts(context: Context) -> list[Cut]:
    """Some cuts of each depth, the deepest first."""
    long = [word for word in context.words if len(word) >= LEAST_WORD]
    words = long[:: len(long) // SEARCHED_WORDS + 1]
    places = [*USUAL_CUTS, *((word[:-n], word[-n:]) for word in words for n in (1, 2, 3))]
    by_depth: dict[int, list[Cut]] = {}
    for head, tail in places:
        before, after = (context.encode(filler(2) + text) for text in (head, head + tail))
        if after and (depth := len(before) - Prefix.similarity(before, after)):
            by_depth.setdefault(min(depth, DEEPEST), []).append(Cut(depth, head, tail))
    kept = (sorted(cuts, key=_plainness)[:PER_DEPTH] for cuts in by_depth.values())
    return sorted((cut for cuts in kept for cut in cuts), key=lambda cut: -cut.depth)


def _plainness(cut: Cut) -> tuple[bool, int]:
    return not cut.head.isascii(), len(cut.head)


def _sequences(start: Iterator[str], size: int, head: str, tail: str) -> Iterator[str]:
    """A text and then the same with more; another, and then the same with another ending."""
    for ending in ("", OTHER_ENDING):
        common = next(start) + filler(size) + head
        yield from (common + ending, common + tail)


def _short(context: Context) -> Iterator[Case]:
    tokens = [token.content for token in representatives(context.vocabulary.added)[:3]]
    cuts = [*(cut[1:] for cut in hostile_cuts(context)), *USUAL_CUTS]
    # Caches also resume after an added token, where a second BOS or dummy prefix then slips in.
    cuts += [cut for t in tokens for cut in ((t[:-1], t[-1:]), (t, "b"), (t, " b"), (t + "a", "b"))]
    start = openings(0)
    texts = (text for head, tail in cuts for text in _sequences(start, 2, head, tail))
    return (text_case(text, f"short/{n}", HUNTS) for n, text in enumerate(texts))


def _long(context: Context) -> Iterator[Case]:
    start, cuts = openings(1000), hostile_cuts(context)
    for size, some in zip(FILLER_SIZES, (3, 2, 1), strict=True):
        texts = (text for cut in cuts[:some] for text in _sequences(start, size, *cut[1:]))
        yield from (text_case(text, f"long/{size}/{n}", HUNTS) for n, text in enumerate(texts))


def _conversations(context: Context) -> Iterator[Case]:
    """A question is edited, and then a reply follows that may join the prompt's last token."""
    start, cuts = openings(2000), hostile_cuts(context)
    replies = ("\n\nYes.", " Yes.", "Yes.")
    sized = [*product([2], islice(cuts, 0, None, PER_DEPTH)), *product(FILLER_SIZES[1:2], cuts[:1])]
    for index, (size, cut) in enumerate(sized):
        common = next(start) + filler(size) + cut.head
        turns = [common + cut.tail, replies[index % len(replies)], "Why?"]
        for step, contents in enumerate([[common], turns[:1], turns]):
            roles = zip(("user", "assistant", "user"), contents, strict=False)
            messages = [{"role": role, "content": content} for role, content in roles]
            data = spell({"messages": messages, "add_generation_prompt": True})
            yield context.fitted(Case(data, f"conversation/{index}/{step}", HUNTS))
