"""IDs with special tokens among them, for `decode_plain`."""

import random
import re
from collections.abc import Iterator
from functools import partial

from tokconform.cases.added import FOREIGN, representatives
from tokconform.cases.decoding import TEXTS, byte_ids
from tokconform.cases.recipe import Context, Recipe, chunked
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route, spell_ids

HUNTS = "a special token that is kept or leaves a mark, or another token that is skipped"
SPELLED = "special tokens that are deleted from the text, and not from the IDs"
BRACKETED = re.compile(rb"\[.+\]|<.+>")  # Such a token may be taken for a special one.
SAMPLED = 60  # tokens of each sort


def plain(context: Context) -> Iterator[Recipe]:
    yield Recipe("added", Level.QUICK, partial(_added, context), Route.PLAIN)
    yield Recipe("mixed", Level.STANDARD, partial(_mixed, context), Route.PLAIN)
    yield Recipe("ordinary", Level.QUICK, partial(_ordinary, context), Route.PLAIN, edition=3)
    yield Recipe("all", Level.STANDARD, partial(_all, context), Route.PLAIN, edition=3)


def _added(context: Context) -> Iterator[Case]:
    added, encode = context.vocabulary.added, context.encode
    texts = [*TEXTS, *FOREIGN[:3], "<b>[a]</b>"]
    yield from (Case(spell_ids(encode(t)), f"text/{n}", HUNTS) for n, t in enumerate(["", *texts]))
    a, b, word, wide = encode("a"), encode(" b"), encode("unbelievably"), encode("\U0001f9ed")
    for token in representatives(added):
        n = token.id
        places = {
            "alone": [n], "twice": [n, n, *b], "first": [n, *a], "before-space": [n, *b],
            "last": [*a, n], "between": [*a, n, *b], "joined": [*a, n, *a], "around": [n, *a, n],
            "in-word": [*word[:1], n, *word[1:]], "in-character": [*wide[:-1], n, *wide[-1:]],
            "before-stop": [*a, n, *encode(".")], "after-space": [*encode("a "), n, *b],
        }  # fmt: skip
        yield from (Case(spell_ids(ids), f"{n}/{place}", HUNTS) for place, ids in places.items())
        pieces = [*encode(token.content[:1]), *encode(token.content[1:])]
        yield Case(spell_ids([*a, *pieces]), f"{n}/spelled", SPELLED)
    for some in chunked([token.id for token in added], 16):
        yield Case(spell_ids([*a, *some, *b]), f"{some[0]}..{some[-1]}", HUNTS)


def _ordinary(context: Context) -> Iterator[Case]:
    """A port may offer no other way to decode, so ordinary tokens are tried here as well."""
    rng, surfaces = random.Random("ordinary"), context.surfaces
    bracketed = [n for n in surfaces if BRACKETED.fullmatch(surfaces[n])]
    for pool in (bracketed, [*surfaces]):
        for n in rng.sample(pool, min(len(pool), SAMPLED)):
            yield Case(spell_ids([n]), f"{n}/alone", HUNTS)


def _all(context: Context) -> Iterator[Case]:
    for some in chunked([*context.surfaces], 256):
        yield Case(spell_ids(some), f"{some[0]}..{some[-1]}", HUNTS)


def _mixed(context: Context) -> Iterator[Case]:
    rng = random.Random("plain")
    ordinary, added = list(context.surfaces), [token.id for token in context.vocabulary.added]
    pools = [pool for pool in (ordinary, ordinary, added, [*byte_ids(context).values()]) if pool]
    for index in range(600):
        ids = map(rng.choice, rng.choices(pools, k=rng.randint(2, 8)))
        yield Case(spell_ids(ids), f"mixed/{index}", HUNTS)
