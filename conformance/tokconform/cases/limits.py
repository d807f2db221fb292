"""Texts and pairs of texts, with limits at, below and above their lengths."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import product

from tokconform.cases.added import representatives
from tokconform.cases.offsets import mixed_text
from tokconform.cases.recipe import Context, Recipe
from tokconform.core.model import Case, Level
from tokconform.core.operations import Op, Route

# No letter comes twice, so that an answer shows which tokens of which text were kept.
FIRST, SECOND = "abcdefghij", "zyxwvutsrq"
AWKWARD = (
    " ", "\n", " a", "a ", "a  b", "\u200b", "é中\U0001f9ed", "\U0001f9ed\U0001f9ed",
    "unbelievably tokenized", "Hello, world!",
)  # fmt: skip
USUAL_LIMITS = (77, 128, 512)  # of real models, which a port may have built in
LIKELY_WRAPPER = (2, 3)  # tokens around a text and a pair, where the reference cannot say
NO_LIMIT = 0
CUT = "a cut that is off by one, on the wrong side, or blind to the wrapper"
SHARED = "a pair that is cut in the wrong half, or whose odd token goes to the other"
JOINED = "a wrong template or type ID, or a text that is empty or taken for part of the other"


def truncation(context: Context) -> Iterator[Recipe]:
    recipe = partial(Recipe, route=Route.TRUNCATED)
    yield recipe("lengths", Level.QUICK, partial(_lengths, context))
    yield recipe("mixed", Level.STANDARD, partial(_mixed_texts, context, 1, 500))
    yield recipe("mixed-full", Level.FULL, partial(_mixed_texts, context, 2, 5000))


def pairs(context: Context) -> Iterator[Recipe]:
    recipe = partial(Recipe, route=Route.PAIR)
    yield recipe("halves", Level.QUICK, partial(_halves, context))
    yield recipe("lengths", Level.QUICK, partial(_pair_lengths, context))
    yield recipe("mixed", Level.STANDARD, partial(_mixed_pairs, context, 1, 500))
    yield recipe("mixed-full", Level.FULL, partial(_mixed_pairs, context, 2, 5000))


def _words(letters: str, count: int) -> str:
    return " ".join((letters * count)[:count])


def _texts(context: Context) -> list[str]:
    tokens = [token.content for token in representatives(context.vocabulary.added)[:4]]
    return ["", "a", *AWKWARD, *tokens, *(f"a {token} b" for token in tokens)]


def _cut(limit: int, text: str, name: str) -> Case:
    return Case(Op.ENCODE_TRUNCATED.takes.spell(text, limit), f"{name}/{limit}", CUT)


def _pair(limit: int, first: str, second: str, name: str) -> Case:
    data = Op.ENCODE_PAIR.takes.spell(first, second, limit)
    return Case(data, f"{name}/{limit}", SHARED if limit else JOINED)


def _limits(context: Context, *texts: str) -> range:
    """Each limit from one that leaves room for the wrapper alone to one that cuts nothing."""
    reference, pair = context.vocabulary.reference, len(texts) > 1
    least = reference.wrapper_size(pair) if reference else LIKELY_WRAPPER[pair]
    return range(max(least, 1), least + sum(len(context.encode(text)) for text in texts) + 3)


def _lengths(context: Context) -> Iterator[Case]:
    texts = [*(_words(FIRST, count) for count in range(2, 8)), *_texts(context)]
    for index, text in enumerate(texts):
        yield from (_cut(limit, text, f"text/{index}") for limit in _limits(context, text))
    for usual, more in product(USUAL_LIMITS, (0, 1, 50)):
        yield _cut(usual + more, _words(FIRST, usual + 20), f"long/{usual}")


def _halves(context: Context) -> Iterator[Case]:
    yield _pair(NO_LIMIT, "a", "b", "plain")
    for (index, text), other in product(enumerate(_texts(context)), ("", "b", "bc d")):
        yield _pair(NO_LIMIT, text, other, f"first/{index}/{len(other)}")
        yield _pair(NO_LIMIT, other, text, f"second/{index}/{len(other)}")
    for index, text in enumerate(AWKWARD):
        for limit in _limits(context, text, "z y x"):
            yield _pair(limit, text, "z y x", f"cut-first/{index}")
            yield _pair(limit, "a b c", text, f"cut-second/{index}")


def _pair_lengths(context: Context) -> Iterator[Case]:
    for one, other in product((0, 1, 2, 3, 4, 7), repeat=2):
        texts = _words(FIRST, one), _words(SECOND, other)
        for limit in (NO_LIMIT, *_limits(context, *texts)):
            yield _pair(limit, *texts, f"{one}+{other}")
    for usual in USUAL_LIMITS:
        for limit, one, other in ((0, 5, usual), (usual, 5, usual), (usual + 1, usual, usual + 3)):
            yield _pair(limit, _words(FIRST, one), _words(SECOND, other), f"{one}+{other}")


def _mixed_texts(context: Context, seed: int, count: int) -> Iterator[Case]:
    rng = random.Random(f"truncation/{seed}")
    for index in range(count):
        text = mixed_text(context, rng, 10)
        yield _cut(rng.choice(_limits(context, text)), text, f"mixed/{seed}/{index}")


def _mixed_pairs(context: Context, seed: int, count: int) -> Iterator[Case]:
    rng = random.Random(f"pairs/{seed}")
    for index in range(count):
        texts = mixed_text(context, rng, 7), mixed_text(context, rng, 7)
        limit = rng.choice([NO_LIMIT, *_limits(context, *texts)])
        yield _pair(limit, *texts, f"mixed/{seed}/{index}")
