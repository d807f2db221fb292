r"""Code points in contexts that make a wrong class change the IDs.

A character in the wrong class almost never changes the IDs of ordinary text. It does in a context
such as `\n\n@'s`, where its class moves a boundary between other characters. For each vocabulary,
the sweep chooses contexts that are shown to reveal each class mistaken for each other one. Where no
context does, as for GPT-2's letters and numbers, it adds neighbours that some token joins to the
character, and the report names the classes.

`quick` has each edge of the letters and numbers in any Unicode version, and for WordPiece and
Unigram also of what is cleaned, lowercased or cut at. `standard` has all code points but the
insides of big uniform blocks, which it samples. `full` has all 1,112,064.

If a vocabulary normalizes text or is not byte-level, `quick` also tries typical characters one at a
time between two letters, so that each shows its own bug in a port that has several.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise, permutations
from typing import NamedTuple

from tokconform.cases.bridges import Bridges
from tokconform.cases.recipe import Context, Recipe
from tokconform.core.model import Case, Level
from tokconform.vocabularies import Vocabulary
from tokref import Tokenizer, VocabularyError, unicode
from tokref.models.bpe import BPE
from tokref.patterns.pattern import partition
from tokref.split import Split
from tokref.unicode import ASCII, SCALARS, VERSIONS, CharSet
from tokref.unicode.charset import END

HUNTS = "a character in the wrong class, as from another Unicode version"
HUNTS_ALONE = "a character that is wrongly dropped, kept, changed or set apart"
PER_CATEGORY, PER_VERSION = 16, 2  # characters that are tried between two letters
# One of each way in which lower case, a normal form or a character map changes a character.
CHANGED_BY_NORMALIZERS = (
    "\u0130\u01c5\u023a\u0301\u0344\u0390\u03a3\u0401\u0623\u0958\u09cb\u0e33\u1e9e\u1ec7\u1ffd"
    "\u2122\u212a\u2160\u2260\u2460\u2581\u2f00\u3005\u304c\u3131\u33a1\uac01\ud55c\uf90a\ufb01"
    "\ufdfa\ufe0f\ufeff\uff0c\uff21\uff41\uff5e\uff76\ufffd\U00010400\U0001d400\U0001f600"
)
BIG_BLOCK = 700  # a longer run of one category is sampled at `standard`, not swept
STANDARD_PARTS = 6
FULL_PART = 0x8000
# Tried in this order. The Han text spans a change of case inside one o200k token.
CANDIDATES = (
    "\n\n@'s", "  @'s", "\n@000", "\n无码AV@'s", "  @亚洲AVb", "!!@'s", "\n@1000", "a@1", "1@a",
    "A@a", "a@A", "A@Aa", "aA@", " @ ", "\n@the", "\n@.com", "\n@ the", "@\n\n", "\n@.\n", "\n@...",
    "  @a", "\n中@中文", "\n@(x", "\n@  ", "a@b",
)  # fmt: skip


class Probes(NamedTuple):
    template: str  # the chosen candidates, joined
    invisible: list[str]  # pairs of classes that no candidate always tells apart
    bridges: Callable[[], Bridges] | None = None

    def around(self, char: str) -> str:
        return self.template.replace("@", char) + (
            self.bridges().around(char) if self.bridges else ""
        )


def sweep(context: Context) -> Iterator[Recipe]:
    vocabulary = context.vocabulary

    def cases(chars: Iterable[str]) -> Iterator[Case]:
        probes = choose_probes(vocabulary)
        return context.packed(
            ((f"U+{ord(char):04X}", probes.around(char)) for char in chars), HUNTS
        )

    def standard(part: int) -> Iterator[Case]:
        chars = list(_standard() - edge_characters())
        return cases(
            chars[len(chars) * part // STANDARD_PARTS :][: len(chars) // STANDARD_PARTS + 1]
        )

    def full(start: int) -> Iterator[Case]:
        return cases((CharSet((start, start + FULL_PART)) & SCALARS) - _standard())

    yield Recipe("edges", Level.QUICK, lambda: cases(edge_characters()))
    reference = vocabulary.reference
    if reference and (reference.normalizers or not reference.model.byte_level):
        yield Recipe("between-letters", Level.QUICK, partial(between_letters, reference), edition=3)
    for part in range(STANDARD_PARTS):
        yield Recipe(f"blocks-{part}", Level.STANDARD, partial(standard, part))
    for start in range(0, END, FULL_PART):
        yield Recipe(f"rest-{start:06X}", Level.FULL, partial(full, start))


def between_letters(reference: Tokenizer) -> Iterator[Case]:
    """One character in each case shows what becomes of it, whatever else a port gets wrong."""
    tables = (getattr(step, "pattern", None) for step in reference.normalizers)
    classes = (table.sole_class for table in tables if table)
    edges = beside(edge for members in classes if members for edge in members.edges)
    for char in _typical_characters() | edges:
        yield Case(f"a{char}b".encode(), f"U+{ord(char):04X}", HUNTS_ALONE)


@cache
def _typical_characters() -> CharSet:
    """The usual ones, and a few of each category that each version of Unicode has added."""
    chars = [*CharSet.between(0, 0xFF), *CharSet.between(0x2000, 0x206F), *CHANGED_BY_NORMALIZERS]
    for name in unicode.categories():
        sets = [unicode.category(name, v) & SCALARS for v in (unicode.HF_CATEGORIES, *VERSIONS)]
        chars += _spread(sets[0], PER_CATEGORY) if sets[0] else []
        for added in filter(None, (new - old for old, new in pairwise(sets))):
            chars += _spread(added, PER_VERSION)
    return CharSet.of(chars) | unicode.white_space()


def beside(edges: Iterable[int]) -> CharSet:
    return CharSet.of_spans((max(edge - 1, 0), min(edge + 1, END)) for edge in edges) & SCALARS


@cache
def edge_characters() -> CharSet:
    """The low blocks, and both sides of each edge of letters and numbers in any version."""
    classes = [unicode.category(name, version) for name in "LN" for version in VERSIONS]
    edges = [edge for chars in [*classes, unicode.white_space(), SCALARS] for edge in chars.edges]
    low = CharSet.between(0, 0x2FF) | CharSet.between(0x2000, 0x206F)
    return low | beside([*edges, 0x800, 0x10000]) | CharSet.of("\u180e\ufeff\ufffd")


@cache
def _standard() -> CharSet:
    """Short runs of one category whole; long ones at their edges and at intervals."""
    edges = {
        edge
        for key, rows in unicode.tables().items()
        if key.startswith(("gc=", "sc="))
        for row in rows
        for edge in row[:2]
    }
    spans = []
    for start, stop in pairwise(sorted(edges)):
        if stop - start <= BIG_BLOCK:
            spans.append((start, stop))
        else:
            stride = 13 if stop - start < 50_000 else 211
            spans += [(point, point + 1) for point in range(start, stop, stride)]
    plane_ends = range(0xFFFF, END, 0x10000)
    return (CharSet.of_spans(spans) & SCALARS) | beside([*edges, *plane_ends]) | edge_characters()


def kinds(reference: Tokenizer) -> list[CharSet]:
    """The classes of character that this tokenizer's patterns tell apart, outside ASCII."""
    splits = [stage for stage in reference.splitters if isinstance(stage, Split)]
    together = partition([kind for split in splits for kind in split.pattern.kinds])
    return [wide for kind in together if len(wide := (kind - ASCII) & SCALARS) > 2]


@lru_cache(maxsize=4)
def choose_probes(vocabulary: Vocabulary) -> Probes:
    """The fewest candidates that are shown to reveal each class mistaken for each other one."""
    reference = vocabulary.reference
    if not reference or not isinstance(reference.model, BPE):
        return Probes("a@b @ ", [])
    classes = kinds(reference)
    samples = [_spread(kind) for kind in classes]
    splits = tuple(stage for stage in reference.splitters if isinstance(stage, Split))
    splitter = replace(reference, splitters=splits)
    mistakes = permutations(range(len(classes)), 2)
    trials = {(char, right, wrong) for right, wrong in mistakes for char in samples[right]}
    shown = {
        candidate: {t for t in trials if _reveals(splitter, candidate, t[0], samples[t[2]][0])}
        for candidate in CANDIDATES
    }
    chosen = []
    while shown[best := max(CANDIDATES, key=lambda c: len(shown[c] & trials))] & trials:
        chosen.append(best)
        trials -= shown[best]
    name = cache(describe)
    pairs = {tuple(sorted((name(classes[a]), name(classes[b])))) for _, a, b in trials}
    template = "".join(sorted(chosen, key=CANDIDATES.index)) or "a@b @ "
    bridges = cache(partial(Bridges, reference)) if pairs and reference.model.byte_level else None
    return Probes(template, [f"{a} from {b}" for a, b in sorted(pairs)], bridges)


def _spread(kind: CharSet, count: int = 8) -> list[str]:
    spans = kind.spans()
    places = {n * (len(spans) - 1) // (count - 1) for n in range(count)}
    return [chr(sum(spans[place]) // 2) for place in sorted(places)]


def _reveals(tokenizer: Tokenizer, candidate: str, char: str, mistaken_for: str) -> bool:
    probe = candidate.replace("@", char)
    text, seen = probe * 3, probe + candidate.replace("@", mistaken_for) + probe
    right, wrong = tokenizer.split(text, True), tokenizer.split(seen, True)
    if "".join(right) != text or "".join(wrong) != seen:  # some text is dropped
        return [*map(len, right)] != [*map(len, wrong)]
    cuts = pairwise(accumulate(map(len, wrong), initial=0))
    try:
        return tokenizer.merge(right) != tokenizer.merge(text[start:stop] for start, stop in cuts)
    except VocabularyError:
        return False


def describe(kind: CharSet) -> str:
    """A plain name for a class, from the narrowest group that holds it."""
    version = unicode.REGEX_ENGINES
    if not kind - unicode.white_space():
        return "white space"
    groups = {
        "capital letters": ("Lu", "Lt"),
        "small letters": ("Ll",),
        "caseless letters": ("Lm", "Lo"),
        "letters": ("L",),
        "marks": ("M",),
        "numbers": ("N",),
    }
    for name, members in groups.items():
        inside = sum(len(kind & unicode.category(member, version)) for member in members)
        if inside >= 0.99 * len(kind):
            return name
    return "other characters" if len(kind) > 100_000 else f"those like U+{kind.edges[0]:04X}"
