"""Unicode's Stream-Safe Text Format, which puts U+034F into every long run of combining marks.

It is defined in UAX #15, section 13. Go's golang.org/x/text applies it in all four normal forms.
"""

import unicodedata
from collections.abc import Callable
from functools import cache, partial
from itertools import takewhile

from tokconform.core.model import Stage
from tokconform.faults.stage_edits import in_stage
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer, unicode
from tokref.unicode import forms

JOINER = "\u034f"
LONGEST_RUN = 30
LAST_COMPOSED = 0x1FFFF  # no later character is composed of two
# The vowels and final consonants of Hangul compose by arithmetic, and so are in no table.
JAMO = (*range(0x1161, 0x1176), *range(0x11A8, 0x11C3))


@cache
def _composing() -> frozenset[str]:
    """The characters that can compose with the one before them."""
    parts = (unicodedata.decomposition(chr(point)).split() for point in range(LAST_COMPOSED))
    canonical = (pair for pair in parts if len(pair) == 2 and not pair[0].startswith("<"))
    pairs = ("".join(chr(int(point, 16)) for point in pair) for pair in canonical)
    seconds = {pair[1] for pair in pairs if len(unicodedata.normalize("NFC", pair)) == 1}
    return frozenset({*seconds, *map(chr, JAMO)})


def _with_joiners(counts: Callable[[str], object], text: str) -> str:
    """`counts` says whether a character goes on with a run."""
    safe, run = [], 0
    for char in text:
        parts = unicodedata.normalize("NFKD", char)
        leading, trailing = (len([*takewhile(counts, side)]) for side in (parts, parts[::-1]))
        if run + leading > LONGEST_RUN:
            safe.append(JOINER)
            run = 0
        run = run + leading if leading == len(parts) else trailing
        safe.append(char)
    return "".join(safe)


def _known_in(version: str, counts: Callable[[str], object], char: str) -> object:
    return counts(char) and char not in unicode.category("Cn", version)


def _normalizing(counts: Callable[[str], object], t: Tokenizer) -> Tokenizer | None:
    def normalize(inherited: Callable[[str], str], text: str) -> str:
        return inherited(text if text.isascii() else _with_joiners(counts, text))

    return in_stage(t, "NormalForm", normalize=normalize)


_COUNTED: dict[str, tuple[str, Callable[[str], object]]] = {
    "marks": ("combining marks in a row", forms.combining),
    "marks-and-composing": (
        "characters in a row that are combining marks or can compose with the one before",
        lambda char: forms.combining(char) or char in _composing(),
    ),
}


def _variants() -> dict[str, Variant]:
    """Each version of Unicode adds marks, so a port counts only those that its tables have."""
    variants = {}
    for name, (counted, counts) in _COUNTED.items():
        phrase = f"normalization puts U+034F after {LONGEST_RUN} {counted}"
        variants[name] = Variant(phrase, partial(_normalizing, counts))
        for version in reversed(unicode.VERSIONS[:-1]):
            older = partial(_normalizing, partial(_known_in, version, counts))
            variants[f"{name}:{version}"] = Variant(f"{phrase}, by Unicode {version}", older)
    return variants


stream_safe = space_of_variants(
    "stream-safe",
    Stage.NORMALIZE,
    "normalization breaks up long runs of marks",
    "Normalize without inserting anything. One possible reason is a library that applies Unicode's "
    "Stream-Safe Text Format, as Go's golang.org/x/text does.",
    _variants(),
    home="pythia",
    worth_trying=lambda clue: not clue.text.isascii(),
)
