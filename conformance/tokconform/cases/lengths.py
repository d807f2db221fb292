"""Ladders of ever longer inputs, around likely buffer sizes and switches between code paths.

`quick` has pieces of up to 4 kB and documents of up to 20 kB. `standard` goes to 131 kB and 1.1 MB,
and has every size up to 300. `full` goes to 1 MB and 4.3 MB.
"""

import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice

from tokconform.cases.recipe import Context, Recipe
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route, spell_ids

HUNTS = "a fixed buffer, chunking, a second code path for long input, or quadratic time"
SMALL = (15, 16, 17, 31, 32, 33, 63, 64, 65, 99, 100, 101, 127, 128, 129, 255, 256, 257)
MIDDLE = (500, 511, 512, 513, 1000, 1023, 1024, 1025)
# Model-written. Characters of every length, so that a cut at any byte may fall inside one.
SENTENCES = (
    "The harbour's 12 cranes stood idle until 06:45, when it rained. ",
    "Übermäßig große Bäume säumten die Straße.\n\n",
    "港の鶴は十二羽いる。 ", "    if (n >= 1024) { return -1; }\n",
    "Καλημέρα \U0001f30d\U0001f9ed ",
    "we'll   see  ", "Порт открыт до 2030 года. ", "internationalization notwithstanding, ",
)  # fmt: skip
SYLLABLES = ("the", "in", "er", "a", "tion", "re", "s", "ing", "un", "ol", "ted", "b", "ss", "ee")


def _shuffled(units: tuple[str, ...]) -> Callable[[int], str]:
    def make(size: int) -> str:
        # One stream for all sizes: each input is the start of the next.
        count = size // min(len(unit.encode()) for unit in units) + 1
        return "".join(random.Random(0).choices(units, k=count))

    return make


PIECES: dict[str, Callable[[int], str]] = {
    "letters": _shuffled(SYLLABLES),
    "spaces": lambda size: " " * (size - 1) + "x",
    "one-letter": lambda size: "a" * size,
    # Pairs at odd places, which merge otherwise if a position wraps at a power of two.
    "one-letter-offset": lambda size: "b" + "a" * size,
    "digits": _shuffled(tuple("0123456789")),
    "punctuation": _shuffled(("=", "-", "--", "*", ".", "==")),
    "han": _shuffled(tuple("的一是不了人我在有他这中大来上国")),
    "newlines": lambda size: "\n" * size,
    "blanks": _shuffled((" ", "  ", "\n", "\t")),
    "capitals": _shuffled(tuple(unit.upper() for unit in SYLLABLES)),
    "emoji": _shuffled(("\U0001f600", "\U0001f44d", "\u2764")),
    "marks": lambda size: "e" + "\u0301\u0323" * size,
}
document = _shuffled(SENTENCES)
# A port that shares out long text cuts at a line end or a space. Here few of those are safe.
_no_safe_cut = _shuffled((
    "x;\n//", ".\n\n\n", "a \n \n  b", ":\r\n\r\n/", "c \t   \t  d", "\n\n    \n\n", "e.      1",
    ")\n\n\n\n/*", "f\t \n\t\n   g",
))  # fmt: skip
_short_pieces = _shuffled(("a", "1", ".", " b", "é"))


def lengths(context: Context) -> Iterator[Recipe]:
    level = context.level
    ladder = partial(Recipe, level=Level.QUICK, ladder=True)
    yield ladder(f"pieces-{level}", make=partial(_pieces, level))
    yield ladder(f"documents-{level}", make=partial(_documents, level))
    yield ladder(f"added-{level}", make=partial(_added, context), route=Route.SPECIAL)
    yield ladder(f"ids-{level}", make=partial(_ids, context), route=Route.IDS)
    yield Recipe("every-size", Level.STANDARD, _every_size)


def _sized(family: str, make: Callable[[int], str], size: int) -> Case:
    """Exactly `size` bytes: a character that the end would cut gives way to dots."""
    data = make(size).encode()[:size].decode(errors="ignore").encode().ljust(size, b".")
    return Case(data, f"{family}/{size}", HUNTS)


def around(context: Context, size: int, encoding: bool) -> list[bytes]:
    """Unlike inputs on both sides of a suspected limit, which tell what it is a limit on."""
    makers = [document, _short_pieces, *(PIECES[name] for name in ("letters", "han", "spaces"))]
    sizes = [size, size + 1, size + 7, 2 * size + 3, *([5 * size] if size < 20_000 else [])]
    if encoding:
        return [_sized("", make, n).data for make in makers for n in sizes]
    samples = [context.encode(make(300)) for make in makers]
    return [spell_ids(islice(cycle(ids), n)) for ids in samples for n in sizes]


def _past(low: int, high: int) -> list[int]:
    return [2**power + 1 for power in range(low, high + 1)]


def _pieces(level: Level) -> Iterator[Case]:
    # Sizes, and how many of the families are taken that far.
    some = 3 if level is Level.QUICK else len(PIECES)
    rungs = [(size, len(PIECES)) for size in SMALL] + [(size, some) for size in MIDDLE]
    rungs += [(2049, min(some, 6)), (4097, 3)]
    if level.depth >= Level.STANDARD.depth:
        rungs += [(8193, len(PIECES)), (16385, 7), (32769, 3), (70_001, 4), (131_073, 1)]
    if level is Level.FULL:
        rungs += [(262_145, len(PIECES)), (1_048_577, 3)]
    for size, families in rungs:
        for family, make in islice(PIECES.items(), families):
            yield _sized(family, make, size)


def _documents(level: Level) -> Iterator[Case]:
    sizes = [
        *SMALL,
        *MIDDLE,
        *(2**power + n for power in range(11, 14) for n in (-1, 0, 1)),
        20_000,
    ]
    if level.depth >= Level.STANDARD.depth:
        sizes += [2**15, 2**16 - 1, 2**16, 2**16 + 1, 140_000, 300_000, 1_100_000]
    if level is Level.FULL:
        sizes += [4_300_000]
    for size in sizes:
        yield _sized("document", document, size)
        if size <= 140_000:  # the most tokens and pieces for its size, and one long line
            yield _sized("short-pieces", _short_pieces, size)
        if size >= 20_000 and size not in (2**16 - 1, 2**16):
            yield from _after_long()
            yield _sized("no-safe-cut", _no_safe_cut, size)


def _after_long() -> Iterator[Case]:
    for data in (b"", b"a"):
        yield Case(data, f"after-long/{len(data)}", "what a long answer leaves behind in a buffer")


def _added(context: Context) -> Iterator[Case]:
    texts = [f"{token.content}a " for token in context.vocabulary.added]
    for count in _past(4, 9 + 2 * context.level.depth)[::2] if texts else ():
        data = "".join(islice(cycle(texts), count)).encode()
        yield Case(data, f"added-tokens/{count}", HUNTS)
    for size in (5_000, 120_000, 1_100_000)[: context.level.depth + 1] if texts else ():
        far = _sized("added-token-far-in", document, size)
        yield Case(far.data + "".join(texts[:3]).encode(), far.name, HUNTS)


def _ids(context: Context) -> Iterator[Case]:
    ids = context.encode(document(3000))
    surfaces = context.surfaces
    # The most bytes for their number of IDs, and the fewest characters.
    extremes = {
        "longest-token": [max(surfaces, key=lambda n: len(surfaces[n]))],
        "split-characters": context.encode("\ua66e\U0001f9ed"),
    }
    top = (12, 17, 19)[context.level.depth]
    for count in (*SMALL, *MIDDLE, *_past(11, top)):
        yield Case(spell_ids(islice(cycle(ids), count)), f"ids/{count}", HUNTS)
        for family, some in extremes.items() if count in _past(4, 12) else ():
            times = -(-count // max(len(some), 1))
            yield Case(spell_ids(some * times), f"{family}/{times * len(some)}", HUNTS)
    yield Case(b"", "after-long/0", HUNTS)


def _every_size() -> Iterator[Case]:
    for size in range(1, 301):
        yield _sized("document", document, size)
        for family in ("letters", "spaces", "han"):
            yield _sized(family, PIECES[family], size)
