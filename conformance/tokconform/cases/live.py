"""Cases drawn from the Hypothesis strategies during the run."""

import random
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

T = TypeVar("T")

BATCH = 250
TEXT_HUNTS = "UTF-8 length edges, marks, class changes and competing merges, combined at random"
RAW_HUNTS = "dying on ill-formed UTF-8"


def draw(strategy: "SearchStrategy[T]", seed: str, count: int) -> list[T]:
    """Distinct examples that depend on the seed and on Hypothesis's version, and nothing else.

    An ordinary seeded run also mixes in constants from whatever local modules are imported.
    """
    from hypothesis import given, settings

    found: dict[T, None] = {}

    @settings(database=None, deadline=None)
    @given(strategy)
    def collect(example: T) -> None:
        found[example] = None

    entropy = random.Random(seed)
    for _ in range(count * 10):
        if len(found) == count:
            break
        collect.hypothesis.fuzz_one_input(entropy.randbytes(1024))  # type: ignore[attr-defined]
    return list(found)


def hypothesis(context: Context) -> Iterator[Recipe]:
    for start in range(0, context.examples, BATCH):
        count = min(BATCH, context.examples - start)
        yield batch(context, start // BATCH, count)
    if context.examples:
        yield raw_batch(context, 0, context.examples // 5 + 1)


def batch(context: Context, number: int, count: int = BATCH) -> Recipe:
    name = f"seed-{context.seed}/{number}-{count}"
    return Recipe(name, Level.QUICK, partial(_texts, context, f"{context.seed}/{number}", count))


def raw_batch(context: Context, number: int, count: int = BATCH) -> Recipe:
    make = partial(_ill_formed, f"{context.seed}/{number}", count)
    return Recipe(f"seed-{context.seed}/raw-{number}-{count}", Level.QUICK, make, Route.RAW)


def _texts(context: Context, seed: str, count: int) -> Iterator[Case]:
    from tokconform.cases import strategies

    for index, text in enumerate(draw(strategies.text(context.words), seed, count)):
        yield text_case(text, f"seed-{seed}/{index}", TEXT_HUNTS)


def _ill_formed(seed: str, count: int) -> Iterator[Case]:
    from tokconform.cases import strategies

    for index, data in enumerate(draw(strategies.ill_formed(), seed, count)):
        yield Case(data, f"seed-{seed}/raw/{index}", RAW_HUNTS)
