"""Code points through the stages of BERT and of SentencePiece, which the sweep's contexts miss.

Those stages delete, pad and rewrite single characters, by other classes than a split pattern's.
A character map also has keys of several characters, and may go by grapheme clusters.
"""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import product

from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.cases.sweep import HUNTS, beside
from tokconform.cases.words import word_model
from tokconform.core.model import Case, Level
from tokref import Tokenizer, unicode
from tokref.character_map import CharacterMap, MapClusters, MapLongest
from tokref.normalize import Replace, Surround
from tokref.patterns.pattern import Pattern
from tokref.split import Split
from tokref.unicode import SCALARS, VERSIONS, CharSet, forms

NEWEST = VERSIONS[-1]
# In a word, alone, and where the case of a letter may depend on its neighbours.
IN_WORDS = "a@b @ A@ "
# If @ joins a cluster, it is lost after a short key, and it keeps "e" and its accent apart.
IN_CLUSTERS = "\xaa@ e\u0301@ @\xaa "
CLEANED_OR_CUT = ("P", "S", "Z", "Mn", "M", "Cc", "Cf", "Co")
MAP_HUNTS = "a character map that is missing, misread, or replaced by a normal form"
KEY_STRIDE = 29  # `standard` samples a map's keys, of which there are usually over 200,000
FULL_PARTS = 4
SIGMAS = (
    "\u03a3", "a\u03a3", "\u03a3a", "a\u03a3a", "a\u03a3.", "a\u03a3.a", "a.\u03a3", "1\u03a3",
    "a\u03a3\u0301", "\u039f\u0394\u039f\u03a3 \u03a3\u039f\u03a6\u039f\u03a3",
    "a\u03c2", "a\u03a3'a",
)  # fmt: skip
# What begins a cluster, and what may continue one. Together they pass each size in bytes.
BASES = (
    "e", "\xaa", "\xc5", "\u0399", "\uff76", "\uff45", "\ufb01", "\u1100", "\uac00", "\u0915",
    "\u2122", "\U0001d41e", "\U0001f1e9", "\u0600", " ", "\xa0", "\r", "\t",
)  # fmt: skip
JOINERS = (
    "", "\u0301", "\u0323", "\u0302", "\uff9e", "\u3099", "\u1161", "\u11a8", "\u093c", "\u200d",
    "\ufe0f", "\U0001f3fb", "\n", "\0", "\x01",
)  # fmt: skip


def classes(context: Context) -> Iterator[Recipe]:
    """For the sweep."""
    if not (reference := word_model(context)):
        return
    yield Recipe(
        "class-edges", Level.QUICK, lambda: _framed(context, _class_edges(reference)), edition=2
    )
    yield Recipe("sigmas", Level.QUICK, _sigmas, edition=2)


def mappings(context: Context) -> Iterator[Recipe]:
    """For the corpus of normalization."""
    reference = context.vocabulary.reference
    if not reference:
        return
    if word_model(context) and reference.normalizers:
        yield Recipe(
            "changed", Level.STANDARD, lambda: _framed(context, changeable(), "a@ @ "), edition=2
        )
    if not (table := character_map(reference)):
        return

    def clusters(chars: Iterable[str]) -> Iterator[Case]:
        return _framed(context, chars, IN_CLUSTERS, MAP_HUNTS)

    def keys(start: int, step: int) -> Iterator[Case]:
        named = ((f"key/{key.encode().hex()}", f"{key} ") for key in _keys(table)[start::step])
        return context.packed(named, MAP_HUNTS)

    yield Recipe("map-clusters", Level.QUICK, partial(_clusters, context), edition=2)
    yield Recipe("map-joiners", Level.QUICK, lambda: clusters(beside(_joining().edges)), edition=2)
    yield Recipe("map-characters", Level.QUICK, partial(_mapped, context, table), edition=2)
    yield Recipe("map-keys", Level.STANDARD, partial(keys, 0, KEY_STRIDE), edition=2)
    yield Recipe("map-all-joiners", Level.STANDARD, lambda: clusters(_joining()), edition=2)
    yield Recipe("map-others", Level.FULL, lambda: clusters(_assigned() - _joining()), edition=2)
    for part in range(FULL_PARTS):
        yield Recipe(f"map-keys-{part}", Level.FULL, partial(keys, part, FULL_PARTS), edition=2)


def character_map(reference: Tokenizer) -> CharacterMap | None:
    stages = (s for s in reference.normalizers if isinstance(s, MapClusters | MapLongest))
    return next((stage.table for stage in stages), None)


def _framed(
    context: Context, chars: Iterable[str], frame: str = IN_WORDS, hunts: str = HUNTS
) -> Iterator[Case]:
    return context.packed(((f"U+{ord(c):04X}", frame.replace("@", c)) for c in chars), hunts)


def _class_edges(reference: Tokenizer) -> CharSet:
    """Both sides of each edge of the stages' own classes, and of those taken for them."""
    edges = [edge for p in _patterns(reference) for kind in p.kinds for edge in kind.edges]
    for name, version in product(CLEANED_OR_CUT, (unicode.HF_CATEGORIES, *VERSIONS)):
        edges += unicode.category(name, version).edges
    for script in ("Han", "Hangul", "Hiragana", "Katakana"):
        edges += unicode.script(script, NEWEST).edges
    for version in VERSIONS:
        edges += CharSet.of(map(chr, unicode.lowercase(version))).edges
    return beside(edges)


def _patterns(reference: Tokenizer) -> Iterator[Pattern]:
    for stage in (*reference.normalizers, *reference.splitters):
        match stage:
            case Replace(Pattern() as pattern) | Surround(pattern) | Split(pattern):
                yield pattern


def _sigmas() -> Iterator[Case]:
    hunts = "a whole string that is lowered, so that a word's last sigma takes its final form"
    return (text_case(text, f"sigma/{index}", hunts) for index, text in enumerate(SIGMAS))


@cache
def _assigned() -> CharSet:
    return SCALARS - unicode.category("Cn", NEWEST) - unicode.category("Co", NEWEST)


@cache
def changeable() -> CharSet:
    """The characters that lowering or a normal form changes, in any version."""
    decomposing = (char for char in _assigned() if forms.normalize("NFKD", char, NEWEST) != char)
    return CharSet.of([*decomposing, *map(chr, unicode.lowercase(NEWEST))])


@cache
def _joining() -> CharSet:
    """All that could be taken to join a cluster: marks, format characters, modifiers and jamo."""
    jamo = CharSet.between(0x1100, 0x11FF) | CharSet.of("\u0d4e\u0e33\u0eb3")
    categories = (unicode.category(name, NEWEST) for name in ("M", "Cf", "Sk", "Lm"))
    return CharSet.of_spans(span for chars in (jamo, *categories) for span in chars.spans())


def _clusters(context: Context) -> Iterator[Case]:
    texts = dict.fromkeys(map("".join, product(BASES, JOINERS, JOINERS)))
    named = ((f"cluster/{text.encode().hex()}", f"{text} ") for text in texts)
    return context.packed(named, MAP_HUNTS)


def _mapped(context: Context, table: CharacterMap) -> Iterator[Case]:
    """Each character that is a key by itself, or that NFKC changes though it is none."""
    keys = (char for char in CharSet.between(0, 0x206F) | changeable() if any(table.matches(char)))
    unstable = (char for char in changeable() if forms.normalize("NFKC", char, NEWEST) != char)
    return _framed(context, CharSet.of([*keys, *unstable]), "a@b ", MAP_HUNTS)


@lru_cache(maxsize=1)
def _keys(table: CharacterMap) -> list[str]:
    return sorted(key for key, _ in table.entries())
