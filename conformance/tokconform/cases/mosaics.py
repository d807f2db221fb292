"""Seeded mixtures of runs, which meet what short strings and plain runs both miss.

A fast path takes a run a block at a time, and goes wrong where it hands over to the slow one. So
each case joins a few runs of unlike kinds, with lengths near likely block and buffer sizes.

`standard` has ten times as many as `quick`, and each kind of run before each kind of character.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import TypeVar

from tokconform.cases.decoding import byte_ids
from tokconform.cases.recipe import PACK_BYTES, Context, Recipe, text_case
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route, spell_ids
from tokref.unicode import VERSIONS, forms

T = TypeVar("T")
Pools = Sequence[Sequence[T]]

EDGES = (7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65)
HUNTS = "a fast path, counter or buffer that goes wrong where one run ends and another begins"
CLASSES: Pools[str] = (
    " ", " ", " \t", "\n", ("\r\n", "\n", "\r"), " \n\t\v\f", "\xa0\u2003\u3000\x85\u2028",
    "a", "etaoinsrl", "ETAOINSRL", "éñßøžσд", "ÉÑØΣД", "ǅʰ", "的一是不了のはก",
    "\U00010428\U00020000\U0001d400", "0", "0123456789", "²½٣३Ⅷ１\U0001d7d8", ".", "=-*/#",
    "!?,;:()\"_", "…—“、€", "\U0001f600\U0001f44d\u200d\ufe0f", "\u0301\u0323\u093f",
    "\x00\x01\x1c\x7f\ufeff",
    ("'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'S", "'LL", "'Re", "'", "’s"),
    (" the", " of", "ing", "tion", " The", "Store", "//", ";\n", ".\n\n", " 000"),
)  # fmt: skip
# What composes with what depends on order and distance, and for Hangul on arithmetic.
COMPOSING: Pools[str] = (
    "aeouAEOUsSαωι<=", "âêôơưÂạọẹṣĀἀἄὠ", "\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u0313\u0342",
    "\u031b\u0323\u0327\u0328\u0334\u0338\u0345\u05b0\u0f71\u0f72\u0f80\u3099\u309a",
    "\u0340\u0341\u0343\u0344\u0f73\u0f81\u034f\u200d", "\u1100\u1105\u1112\u1113\u115f",
    "\u1160\u1161\u1169\u1175\u1176", "\u11a7\u11a8\u11ab\u11c2\u11c3", "가각개하한히힣",
    "\u09c7\u0b47\u0bc6\u0cc6\u0dd9", "\u09be\u0b3e\u0bbe\u0cc2\u0cd5\u0dca\u0dcf",
    "\u2126\u212b\u0958\ufb2c\u2adc\uf900\U0001d15e", "かはカハｶﾊﾞﾟ", "ﬁ²㌔①ǆ\u1e9b\xa8\ufdfa", " ",
)  # fmt: skip


def mosaics(context: Context) -> Iterator[Recipe]:
    reference = context.vocabulary.reference
    kinds: list[tuple[str, Callable[[int, int], Iterator[Case]], Route, int]] = [
        ("text", partial(_texts, "text", CLASSES), Route.TEXT, 250),
        ("added", partial(_with_added, context), Route.SPECIAL, 80),
        ("ids", partial(_ids, context), Route.IDS, 100),
    ]
    if reference is None or reference.normalizers:
        kinds.append(("marks", partial(_texts, "marks", COMPOSING), Route.TEXT, 200))
    for name, make, route, count in kinds:
        for level, times in zip(Level, (1, 10, 60), strict=True):
            yield Recipe(f"{name}-{level}", level, partial(make, level.depth, count * times), route)
    if reference is None or reference.normalizers:
        yield Recipe("composing-pairs", Level.STANDARD, _composing_pairs)
    yield Recipe("handovers", Level.STANDARD, _handovers)


def _length(rng: random.Random) -> int:
    kind = rng.random()
    if kind < 0.75:
        return rng.choice((1, 1, 1, 2, 2, 3, 4, 5, 6))
    return rng.choice(EDGES) if kind < 0.95 else rng.randint(10, 140)


def _runs(rng: random.Random, pools: Pools[T]) -> Iterator[T]:
    # Few kinds in one case, so that each two of them meet in several ways.
    some = rng.choices(pools, k=rng.randint(2, 6))
    for pool in rng.choices(some, k=rng.randint(3, 10)):
        yield from rng.choices(pool if rng.random() < 0.6 else [rng.choice(pool)], k=_length(rng))


def _texts(name: str, pools: Pools[str], seed: int, count: int) -> Iterator[Case]:
    rng = random.Random(f"{name}/{seed}")
    for index in range(count):
        text = "".join(_runs(rng, pools)).encode()[:PACK_BYTES].decode(errors="ignore")
        yield text_case(text, f"{name}/{seed}/{index}", HUNTS)


def _with_added(context: Context, seed: int, count: int) -> Iterator[Case]:
    added = context.vocabulary.added
    flagged = [token for token in added if token.lstrip or token.rstrip or token.single_word]
    tokens = [[token.content for token in some] for some in (added, flagged) if some]
    spaces = CLASSES[:7]
    return _texts("added", [*CLASSES, *spaces, *tokens * 10], seed, count)


def _ids(context: Context, seed: int, count: int) -> Iterator[Case]:
    surfaces, bytewise = context.surfaces, byte_ids(context)
    ordinary = list(surfaces)

    def spelled(*units: bytes) -> list[list[int]]:
        return [[bytewise[b] for b in unit] for unit in units if bytewise.keys() >= set(unit)]

    whole = [
        [[n] for n in ordinary[:: len(ordinary) // 500 + 1]],
        [[n] for n in sorted(ordinary, key=lambda n: -len(surfaces[n]))[:8]],
        [[token.id] for token in context.vocabulary.added],
        [context.encode(text) for text in (" ", "\n", " a", ".", " ,")],
        [context.encode(text) for text in ("\ufffd", "\ufeff", "\x00")],
        [context.encode(text) for text in ("\U0001f9ed", "\ua66e", "\u05e2", "\u9f98")],
        spelled(*(char.encode() for char in "é中\ua66e\U0001f9ed\ufffd\ufeff")),
    ]
    broken = [
        spelled(b"\xc3", b"\xe4", b"\xe4\xb8", b"\xf0", b"\xf0\x9f", b"\xf0\x9f\xa7"),
        spelled(b"\x80", b"\xad", b"\xbf", b"\xff"),
        spelled(b"\xed\xa0\xbd\xed\xb8\x80", b"\xed\xa0\x80", b"\xc0\x80", b"\xf4\x90\x80\x80"),
    ]
    rng = random.Random(f"ids/{seed}")
    for index in range(count):
        # Some vocabularies have no right answer for ill-formed bytes, so half are free of them.
        pools = [pool for pool in whole + broken * (index % 2) if pool]
        ids = [n for unit in _runs(rng, pools) for n in unit]
        yield Case(spell_ids(ids[:300]), f"ids/{seed}/{index}", HUNTS)


def _composing_pairs() -> Iterator[Case]:
    """Each alone, since a quick check that all is normal already looks at the whole text."""
    hunts = "a fast path for text that seems to be normalized"
    for pair in map("".join, product("".join(map("".join, COMPOSING)), repeat=2)):
        if _composed(pair) != "".join(map(_composed, pair)):
            yield text_case(pair, f"composing/{pair.encode().hex()}", hunts)


def _composed(text: str) -> str:
    return forms.normalize("NFKC", text, VERSIONS[-1])


def _handovers() -> Iterator[Case]:
    """Each kind of run, of each length near a block's, before each kind of character."""
    heads = (" ", "\n", "\t", "a", "A", "1", ".", "é", "中")
    tails = (
        "\xa0\xa0 a", "\u2003\n\n1", " \n  a", "\r\n\r\n", "éing", "Éthe", "中文",
        "\u0301ing", "the's", "²000", "٣000", "12345", "…\n\n", "...", "'s", "\U0001f600.",
    )  # fmt: skip
    for head, length, (index, tail) in product(heads, (4, *EDGES), enumerate(tails)):
        yield text_case(head * length + tail, f"handover/{ord(head):04x}/{length}/{index}", HUNTS)
