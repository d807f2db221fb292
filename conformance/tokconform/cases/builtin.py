"""The built-in corpora, the most telling first."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tokconform.cases import characters, everyday, frozen, live
from tokconform.cases.added import added_tokens
from tokconform.cases.chat import chat
from tokconform.cases.decoding import decoding
from tokconform.cases.lengths import lengths
from tokconform.cases.limits import pairs, truncation
from tokconform.cases.mosaics import mosaics
from tokconform.cases.multilingual import multilingual
from tokconform.cases.normalization import normalization
from tokconform.cases.offsets import offsets
from tokconform.cases.plain import plain
from tokconform.cases.prefixes import prefixes
from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.cases.repeats import repeats
from tokconform.cases.seams import seams
from tokconform.cases.serving import batches, prompts
from tokconform.cases.short import short
from tokconform.cases.sweep import sweep
from tokconform.cases.tokens import merges, vocabulary
from tokconform.cases.words import continuations, words
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route

Recipes = Callable[[Context], Iterable[Recipe]]


@dataclass(frozen=True)
class Corpus:
    recipes: Recipes
    about: str
    edition: int = 1  # the first that has it: see editions.py


def _both(first: Recipes, second: Recipes) -> Recipes:
    return lambda context: [*first(context), *second(context)]


CORPORA = {
    "adversarial": Corpus(frozen.adversarial, "white space, contractions, digits, code, controls"),
    "added-tokens": Corpus(added_tokens, "each added token, its neighbours and near misses"),
    "decoding": Corpus(decoding, "split characters, every byte, no IDs"),
    "chat": Corpus(
        chat, "conversations: roles, white space, special tokens, tools and their JSON", edition=2
    ),
    "short": Corpus(short, "short strings of one character from each class"),
    "sweep": Corpus(
        _both(sweep, characters.classes), "code points, in contexts that reveal their class"
    ),
    "normalization": Corpus(
        _both(normalization, characters.mappings),
        "marks and decompositions, if there is a normalizer",
    ),
    "merges": Corpus(merges, "ties, and tokens that compete for the same symbols"),
    "words": Corpus(
        words, "WordPiece and Unigram: word lengths, unknown runs, near ties", edition=2
    ),
    "mosaics": Corpus(mosaics, "runs of unlike classes, added tokens and IDs, joined at random"),
    "repeats": Corpus(repeats, "the same input twice, and short after long: state kept by mistake"),
    "prefixes": Corpus(
        prefixes, "texts and conversations that grow or are edited: prefix caches", edition=3
    ),
    "offsets": Corpus(
        offsets, "spans of wide, split, expanded, composed and deleted characters", edition=2
    ),
    "truncation": Corpus(
        truncation, "limits at, below and above the length of each text", edition=2
    ),
    "text-pairs": Corpus(
        pairs, "two texts: empty, awkward, and of each length under each limit", edition=2
    ),
    "skip-special": Corpus(
        plain, "IDs to decode, with special tokens to skip in each place", edition=2
    ),
    "after-prompt": Corpus(
        prompts, "IDs to stream after a prompt that ends at each place in a text", edition=3
    ),
    "batches": Corpus(
        batches, "texts of unlike lengths in one request, padded on either side", edition=3
    ),
    "generated": Corpus(frozen.generated, "a frozen sample of the Hypothesis strategies"),
    "vocabulary": Corpus(
        _both(vocabulary, continuations), "tokens, encoded and decoded: a sample at quick, then all"
    ),
    "multilingual": Corpus(
        multilingual, "real passages: one a script at quick, then over 700 languages"
    ),
    everyday.NAME: Corpus(
        everyday.everyday, "prose, code, data and chat: how much a bug matters", edition=2
    ),
    "ill-formed": Corpus(frozen.ill_formed, "bytes that are not UTF-8, for ports that say `raw`"),
    "hypothesis": Corpus(live.hypothesis, "fresh examples from --seed, as many as --examples"),
    "lengths": Corpus(lengths, "runs, long pieces and long documents"),
    "seams": Corpus(seams, "long texts with no safe place to cut them into chunks", edition=3),
}


@dataclass(frozen=True)
class BuiltinUnit:
    """A recipe by name, so that another process can follow it."""

    corpus: str
    name: str
    level: Level
    route: Route
    ladder: bool = False
    edition: int = 1

    @property
    def key(self) -> str:
        return f"{self.corpus}/{self.name}"

    def cases(self, context: Context) -> list[Case]:
        if self == SMOKE:
            return [
                text_case(text, f"plain/{n}", SMOKE_HUNTS) for n, text in enumerate(PLAIN_TEXTS)
            ]
        if self.corpus == FUZZ:
            batch = live.raw_batch if self.route is Route.RAW else live.batch
            return list(batch(context, int(self.name)).make())
        recipes = CORPORA[self.corpus].recipes(context)
        cases = next(recipe for recipe in recipes if recipe.name == self.name).make()
        if self.corpus in ("repeats", everyday.NAME) or self.ladder:
            return list(cases)
        return list({case.data: case for case in cases}.values())


FUZZ = "fuzz"  # the corpus of `tokconform fuzz`, which never ends
SMOKE = BuiltinUnit("smoke", "plain", Level.QUICK, Route.TEXT)
SMOKE_HUNTS = "a port that is wired to another vocabulary, or adds BOS"
PLAIN_TEXTS = ("Hello there, world", "The quick brown fox jumps", "plain words about tokenizers")


def builtin_units(context: Context, corpora: Iterable[str] = CORPORA) -> Iterator[BuiltinUnit]:
    """The units for the context's level: all that `quick` runs first, then the next level's."""
    units = [
        BuiltinUnit(
            corpus,
            recipe.name,
            recipe.level,
            recipe.route,
            recipe.ladder,
            max(recipe.edition, CORPORA[corpus].edition),
        )
        for corpus in corpora
        for recipe in CORPORA[corpus].recipes(context)
        if recipe.level.depth <= context.level.depth
    ]
    return iter(sorted(units, key=lambda unit: unit.level.depth))
