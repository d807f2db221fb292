"""What an inference server asks: a stream that goes on from a prompt, and padded batches."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations, product

from tokconform.cases.added import representatives
from tokconform.cases.limits import AWKWARD
from tokconform.cases.offsets import mixed_text
from tokconform.cases.recipe import Context, Recipe
from tokconform.core.model import Case, Level
from tokconform.core.operations import Op, Route

AFTER = "a prompt that is sent again, or a space or a character that is lost where it ends"
PADDED = "padding on the wrong side, or a mask that is read off the IDs"
DISTURBED = "texts that change each other's IDs or places in a batch"
# Most vocabularies spell the rare characters here with several tokens each.
STREAMED = (
    "Hello there, world.", "a  b\n\n c", "unbelievably tokenized", "it's a . b", "a\ua66e b",
    "中\U0001f9ed\U0001f9ed文 é", "a \ufffd b\ufffd\ufffd",
)  # fmt: skip
# If two of these were joined, a token would reach across.
NEIGHBOURS = (("th", "e"), ("a ", "b"), ("a\n", "\nb"), ("12", "34"), ("e", "\u0301"), ("a", "A"))
SIDES = ("right", "left")
BATCH_SIZES = (9, 17, 33, 65)  # just past the sizes in which ports share out a batch
LONG_PROMPT = 600  # tokens; a stream may keep only the last few


def prompts(context: Context) -> Iterator[Recipe]:
    yield Recipe("every-place", Level.QUICK, partial(_every_place, context), Route.AFTER)
    yield Recipe("mixed", Level.STANDARD, partial(_mixed_prompts, context), Route.AFTER)


def batches(context: Context) -> Iterator[Recipe]:
    yield Recipe("shapes", Level.QUICK, partial(_shapes, context), Route.BATCH)
    yield Recipe("mixed", Level.STANDARD, partial(_mixed_batches, context), Route.BATCH)


def _after(ids: list[int], at: int, name: str) -> Case:
    return Case(Op.DECODE_AFTER.takes.spell(ids[:at], ids[at:]), f"{name}/{at}", AFTER)


def _every_place(context: Context) -> Iterator[Case]:
    encode, added = context.encode, representatives(context.vocabulary.added)[:3]
    lists = [*map(encode, STREAMED), *([*encode("a"), t.id, *encode(" b c")] for t in added)]
    for index, ids in enumerate(lists):
        yield from (_after(ids, at, f"text/{index}") for at in range(len(ids) + 1))
    ids = encode("a " * LONG_PROMPT + "\U0001f9ed" * 3 + " b")
    yield from (_after(ids, max(len(ids) - back, 0), "long") for back in range(1, 5))


def _mixed_prompts(context: Context) -> Iterator[Case]:
    rng = random.Random("prompts")
    for index in range(200):
        ids = context.encode(mixed_text(context, rng, 7))
        yield _after(ids, rng.randint(0, len(ids)), f"mixed/{index}")


def _batch(texts: Sequence[str], side: str, name: str, hunts: str) -> Case:
    return Case(Op.ENCODE_BATCH.takes.spell([*texts], side), f"{name}/{side}", hunts)


def _shapes(context: Context) -> Iterator[Case]:
    added = context.vocabulary.added
    # Ports pad with a token that is named so, with some other added token, or with ID 0.
    likely = [*[t for t in added if "pad" in t.content.lower()][:2], *added[:3], *added[-1:]]
    zero = context.surfaces.get(0, b"").decode(errors="ignore")
    pads = dict.fromkeys([*(token.content for token in likely), zero])
    padded = [
        ["a"], [""], ["", ""], ["a", "a b"], *permutations(["", "a", "b c d"]),
        *([text, "a b c d"] for pad in pads for text in (pad, f"{pad} a", f"a {pad}")),
    ]  # fmt: skip
    disturbed = [
        *NEIGHBOURS, ["a", "a", "b c", "a"], AWKWARD, ["a " * LONG_PROMPT, "b"],
        *([" ".join("abcdefg"[: n * n % 7]) + f" {n}" for n in range(k)] for k in BATCH_SIZES),
    ]  # fmt: skip
    for name, hunts, group in (("padding", PADDED, padded), ("order", DISTURBED, disturbed)):
        for (index, texts), side in product(enumerate(group), SIDES):
            yield _batch(texts, side, f"{name}/{index}", hunts)


def _mixed_batches(context: Context) -> Iterator[Case]:
    rng = random.Random("batches")
    for index in range(100):
        texts = [mixed_text(context, rng, 5) for _ in range(rng.randint(2, 4))]
        yield _batch(texts, rng.choice(SIDES), f"mixed/{index}", DISTURBED)
