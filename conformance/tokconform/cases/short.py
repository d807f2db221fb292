"""Every short string over small alphabets of class representatives.

`quick` has all strings of up to 3 characters from 13 classes, ASCII in context, wide characters at
each end, and contractions. `standard` adds length 4 for the 7 main classes, runs of white space,
ASCII pairs, numbers, and two letters after an apostrophe. `full` adds lengths 4 and 5.
"""

import string
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product

from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.core.model import Case, Level

# Lower and upper case, a contraction's letter, digit, space, line ends, tab, apostrophe,
# punctuation, slash, then a caseless letter, a mark and a wide space.
ALPHABET = "aAs1 \n\r\t'./中\u0301\xa0"
CORE = "aAs1 \n'."
ASCII = [chr(point) for point in range(128)]
HUNTS = "a wrong rule for where one class of character meets another"
# Each makes the class of the character at @ move a boundary that common vocabularies can see.
ASCII_PROBES = (
    "@", "@'s", "\n\n@", "  @", " @ ", "@@@@", "a@b", "the@ing", "THE@ING", "1@000", "@\n\n",
    "!@!", ".@\n", "'@", " I'@", "@the", "@The", " @the", "\n@\n", "@  a", "12@34", ").\n@",
)  # fmt: skip


def short(context: Context) -> Iterator[Recipe]:
    yield Recipe("up-to-3", Level.QUICK, partial(_strings, ALPHABET, (1, 2, 3)))
    yield Recipe("ascii", Level.QUICK, _ascii_in_context)
    yield Recipe("ends", Level.QUICK, _wide_at_ends)
    yield Recipe("contractions", Level.QUICK, partial(_contractions, context))
    yield Recipe("core-4", Level.STANDARD, partial(_strings, CORE, (4,)))
    yield Recipe("endings", Level.STANDARD, partial(_non_contractions, context))
    yield Recipe("spaces", Level.STANDARD, _spaces)
    yield Recipe("ascii-pairs", Level.STANDARD, partial(_ascii_pairs, context))
    yield Recipe("numbers", Level.STANDARD, _numbers)
    for first in ALPHABET:
        make = partial(_strings, ALPHABET, (3,), first)
        yield Recipe(f"4-from-{ord(first):04x}", Level.FULL, make)
    for first in CORE:
        yield Recipe(f"5-from-{ord(first):04x}", Level.FULL, partial(_strings, CORE, (4,), first))


def _named(family: str, texts: Iterable[str], hunts: str = HUNTS) -> Iterator[Case]:
    return (text_case(text, f"{family}/{text.encode().hex()}", hunts) for text in texts)


def _every(alphabet: Iterable[str], lengths: Iterable[int]) -> Iterator[str]:
    return ("".join(chars) for length in lengths for chars in product(alphabet, repeat=length))


def _strings(alphabet: str, lengths: Iterable[int], first: str = "") -> Iterator[Case]:
    return _named("classes", (first + text for text in _every(alphabet, lengths)))


def _ascii_in_context() -> Iterator[Case]:
    hunts = "one ASCII character in the wrong class"
    yield from _named("ascii", ASCII, hunts)
    for char in ASCII:
        for joint in ("", "\n"):
            text = joint.join(probe.replace("@", char) for probe in ASCII_PROBES)
            yield text_case(text, f"ascii/{ord(char):02x}/in-context", hunts)


def _wide_at_ends() -> Iterator[Case]:
    """A character of each class and each length in UTF-8, first or last in the input."""
    chars = "éÉ²\xa0§中１\u2003…\U00020000\U00010400\U0001d7d8\U0001f600\U0010ffff"
    frames = ("@", "@@", "a@", "A@", "1@", ".@", " @", "\n\n@", "  @", "@a", "@1", "@.", "@'s")
    texts = (frame.replace("@", char) for char in chars for frame in frames)
    return _named("ends", texts, "a bounds check that is off by one at the end of the input")


def _contractions(context: Context) -> Iterator[Case]:
    hunts = "a contraction that is missing, invented, or matched in the wrong case or place"
    endings = ("s", "t", "re", "ve", "m", "ll", "d")
    cased = ["".join(chars) for end in endings for chars in product(*((c, c.upper()) for c in end))]
    frames = ("'@", "I'@", " we'@ ", " '@", "'@e", "'@ing", "'@A", "1'@", "''@", "DON'@", "\n'@")
    yield from _named("contractions", (f.replace("@", e) for f in frames for e in cased), hunts)
    # A missed contraction shows only if a token spans its end, so every letter gets a turn there.
    followed = ((end, after) for end in cased for after in string.ascii_letters)
    yield from context.packed(
        ((f"contractions/{end}-{after}", f" we'{end}{after}") for end, after in followed), hunts
    )
    every_pair = _every(string.ascii_lowercase, (1, 2))
    yield from context.packed(
        ((f"contractions/{e}", f" it'{e}e'{e}r '{e}\n") for e in every_pair), hunts
    )


def _non_contractions(context: Context) -> Iterator[Case]:
    frames = " we'@a we'@s WE'@S '@e '@ing\n"
    pairs = ((f"endings/{e}", frames.replace("@", e)) for e in _every(string.ascii_letters, (1, 2)))
    return context.packed(pairs, "a contraction that is invented, or mistyped in one casing")


def _spaces() -> Iterator[Case]:
    runs = [*_every(" \n\r\t", (2, 3, 4)), *_every(" \n", (5, 6))]
    frames = ("@", "@a", ".@", "a@1", ";@//")
    hunts = "the lookahead and line-end rules for white space"
    return _named("spaces", (frame.replace("@", run) for run in runs for frame in frames), hunts)


def _ascii_pairs(context: Context) -> Iterator[Case]:
    pairs = _every(ASCII, (2,))
    return context.packed(((f"pairs/{pair.encode().hex()}", f"{pair}\n") for pair in pairs), HUNTS)


def _numbers() -> Iterator[Case]:
    numbers = (str(7**power)[:length] for power in range(20, 60) for length in range(1, 13))
    frames = ("@", " @", "x@y")
    texts = dict.fromkeys(frame.replace("@", n) for n in numbers for frame in frames)
    return _named("numbers", texts, "digits grouped by the wrong count, or from the wrong end")
