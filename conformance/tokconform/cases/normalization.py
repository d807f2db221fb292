"""Probes for a normalizer. A character alone never shows its combining class or what it joins.

`quick` has every mark in context and a sample of decompositions. With a character map, it has
grapheme clusters and each character that the map or NFKC changes. `standard` adds all
decompositions, with Hangul sampled, and a sample of the map's keys. `full` adds every key, and
every assigned character in a cluster.
"""

from collections.abc import Iterator
from functools import partial

from tokconform.cases.recipe import Context, Recipe
from tokconform.core.model import Case, Level
from tokref import unicode
from tokref.unicode import forms

NEWEST = unicode.VERSIONS[-1]
HUNTS = "a normalizer that is missing, of the wrong form, or of another Unicode version"


def normalization(context: Context) -> Iterator[Recipe]:
    reference = context.vocabulary.reference
    if reference is None or reference.normalizers:
        yield Recipe("marks", Level.QUICK, partial(_marks, context))
        yield Recipe("sample", Level.QUICK, partial(_rewritten, context, 23))
        yield Recipe("rewritten", Level.STANDARD, partial(_rewritten, context, 1))


def _marks(context: Context) -> Iterator[Case]:
    # U+0345 has the highest combining class and U+0334 the lowest, so any mark between them moves.
    probes = (
        (f"marks/U+{ord(mark):04X}", f"a\u0345{mark}\u0334 a{mark}\u0301 {mark}\u0323\n")
        for mark in unicode.category("M", NEWEST)
        if forms.combining(mark)
    )
    return context.packed(probes, HUNTS)


def _rewritten(context: Context, stride: int) -> Iterator[Case]:
    """Each character that some normalizer changes: itself, and in pieces."""
    uniform = unicode.script("Han", NEWEST) - unicode.CharSet.between(0x2E80, 0x33FF)
    compatibility = unicode.CharSet(edges=(0xF900, 0xFB00, 0x2F800, 0x2FA20))
    chars = ~unicode.category("C", NEWEST) - (uniform - compatibility)
    lower = unicode.lowercase(NEWEST)
    late = unicode.category("Cn", unicode.VERSIONS[0])
    probes = []
    for index, char in enumerate(chars):
        syllable = "\uac00" <= char <= "\ud7a3"
        if index % (stride * 17 if syllable else stride) and char not in late:
            continue
        pieces = forms.normalize("NFD", char, NEWEST)
        if forms.normalize("NFKD", char, NEWEST) != char or ord(char) in lower:
            text = f"{char} {pieces} A{char}\u0301 {char}\u0323 {pieces[:-1]}\u0323{pieces[-1]}\n"
            if len(pieces) > 2:  # half composed, as a Hangul syllable before its last jamo
                text += f"{forms.normalize('NFC', pieces[:-1], NEWEST)}{pieces[-1]}\n"
            probes.append((f"rewritten/U+{ord(char):04X}", text))
    return context.packed(probes, HUNTS)
