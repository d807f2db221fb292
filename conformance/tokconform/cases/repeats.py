"""Orders of requests that show state kept from one call to the next."""

from collections.abc import Iterator
from functools import partial

from tokconform.cases.lengths import document
from tokconform.cases.recipe import Context, Recipe
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route, spell_ids

HUNTS = "a cache or buffer that carries something over from an earlier request"
# Neighbours that a careless cache key confuses, and endings that a later call might continue.
TEXTS = (
    "cache", "cache", "Cache", "cache ", " cache", "caches", "achec", "é", "e\u0301", "", "", "a ",
    "b", "it'", "s", "12", "345", "\n", "\n", "a\x00b", "a\x00c", "Aa", "BB", "\U0001f9ed", "!",
    document(300), "x", document(300), document(300), document(300) + "!", "",
)  # fmt: skip


def repeats(context: Context) -> Iterator[Recipe]:
    yield Recipe("text", Level.QUICK, partial(_texts, context), Route.SPECIAL)
    yield Recipe("ids", Level.QUICK, partial(_ids, context), Route.IDS)


def _texts(context: Context) -> Iterator[Case]:
    special = "".join(token.content for token in context.vocabulary.added[:1])
    for index, text in enumerate([*TEXTS, special, "a", special] * 2):
        yield Case(text.encode(), f"text/{index}", HUNTS)


def _ids(context: Context) -> Iterator[Case]:
    for index, text in enumerate(TEXTS):
        ids = context.encode(text)
        for name, some in (("whole", ids), ("head", ids[:-1]), ("tail", ids[-1:])):
            yield Case(spell_ids(some), f"ids/{index}/{name}", HUNTS)
