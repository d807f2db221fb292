"""Texts whose spans are easy to get wrong, for `encode_offsets`.

`quick` has each such character in ten contexts, prefixes, added tokens, and offsets past 255.
`standard` adds seeded mixtures, real text, and offsets past 65,535.
"""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, product

from tokconform.cases import frozen
from tokconform.cases.added import FRAMES, representatives
from tokconform.cases.mosaics import CLASSES, COMPOSING
from tokconform.cases.multilingual import one_a_script
from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route

# Each kind of character, by the mistake that it hunts.
KINDS = {
    "offsets that count another unit": "a1.éж中가\U0001f600\U00020000\U0001d400",
    "a character whose bytes are in several tokens": "\u05e2\ua66e\u9f98\U0001f9ed",
    "a character that normalization expands": "½ﬁİ…㌔ǆ\xa8ẞȺ\u212a",
    "a character that normalization deletes": "\x00\x1c\xad\u200b\u200d\ufeff\ufffd\u0301",
    "white space in or between spans": " \t\n\xa0\u3000▁Ġ",
}
CLUSTERS = (
    "e\u0301", "e\u0323\u0302", "\u1100\u1161\u11a8", "ｶﾞ", "\r\n", "  ", "   ", " \n ", "\n\n",
    "\U0001f468\u200d\U0001f469", "\U0001f1e9\U0001f1ea", "##", "'s", "``",
)  # fmt: skip
AROUND = ("@", "@a", "a@", "a@b", " @", "@ a", "a @ b", "@@ a", "un@believably so", "é @ é")
TEXTS = (
    "", "Hello world", " Hello  world ", "a a a", "the then the", "Aa aA aa", "söt bil",
    "tokenization isn't unbelievable!", "naïve café résumé", "12345 3.14", "a\nb c\nd e",
    "x" * 101 + " a", "dog\U0001f415 cat",
)  # fmt: skip
LONGEST_BORROWED = 200  # bytes of a case that is taken from another corpus
POSITIONS = (255, 256, 65_535, 65_536)  # at which a narrow integer overflows
MOST_ADDED_AT_QUICK = 6


def offsets(context: Context) -> Iterator[Recipe]:
    recipe = partial(Recipe, route=Route.OFFSETS)
    yield recipe("characters", Level.QUICK, _characters)
    yield recipe("added", Level.QUICK, partial(_added, context, slice(MOST_ADDED_AT_QUICK)))
    yield recipe("mixed-quick", Level.QUICK, partial(_mixed, context, 0, 120))
    yield recipe("far-quick", Level.QUICK, partial(_far, POSITIONS[:2]))
    later = slice(MOST_ADDED_AT_QUICK, None)
    yield recipe("more-added", Level.STANDARD, partial(_added, context, later))
    yield recipe("mixed-standard", Level.STANDARD, partial(_mixed, context, 1, 2500))
    yield recipe("real", Level.STANDARD, _real)
    yield recipe("far-standard", Level.STANDARD, partial(_far, POSITIONS[3:]))
    yield recipe("mixed-full", Level.FULL, partial(_mixed, context, 2, 20_000))


def _characters() -> Iterator[Case]:
    for index, text in enumerate(TEXTS):
        yield text_case(text, f"text/{index}", "spans that are searched for, or counted up")
    kinds = [*KINDS.items(), ("characters that are composed or squeezed", CLUSTERS)]
    for hunts, members in kinds:
        for member, (index, frame) in product(members, enumerate(AROUND)):
            yield text_case(frame.replace("@", member), f"{member.encode().hex()}/{index}", hunts)


def _added(context: Context, which: slice) -> Iterator[Case]:
    hunts = "the span of an added token, of the spaces that it swallows, or of what follows it"
    tokens = representatives(context.vocabulary.added)
    tokens.sort(key=lambda token: not (token.lstrip or token.rstrip))
    for token, (index, frame) in product(tokens[which], enumerate(FRAMES)):
        yield text_case(frame.replace("@", token.content), f"{token.id}/{index}", hunts)


def mixed_text(context: Context, rng: random.Random, most: int) -> str:
    """A few words, spaces, added tokens and awkward characters, in any order."""
    added = [token.content for token in context.vocabulary.added]
    pools: list[Sequence[str]] = [
        *KINDS.values(),
        CLUSTERS,
        " ",
        " ",
        context.words,
        context.words,
        added or " ",
    ]
    pools += (rng.choice(CLASSES), rng.choice(COMPOSING))
    return "".join(map(rng.choice, rng.choices(pools, k=rng.randint(2, most))))


def _mixed(context: Context, seed: int, count: int) -> Iterator[Case]:
    rng = random.Random(f"offsets/{seed}")
    hunts = "an offset that drifts after some other character"
    for index in range(count):
        yield text_case(mixed_text(context, rng, 12), f"mixed/{seed}/{index}", hunts)


def _real() -> Iterator[Case]:
    short = (c for c in frozen.read("adversarial") if len(c.data) <= LONGEST_BORROWED)
    return chain(short, one_a_script())


def _far(positions: tuple[int, ...]) -> Iterator[Case]:
    hunts = "an offset that overflows, or starts again in each block"
    for position in positions:
        filler = "information " * (position // 12 + 1)
        yield text_case(f"{filler[: position - 1]} é and more", f"far/{position}", hunts)
