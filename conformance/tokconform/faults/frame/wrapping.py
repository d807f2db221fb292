"""Other tokens around a text, and other rules for when they are added."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.faults import values
from tokconform.faults.edits import override
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.values import Several, Value
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer

Vary = Callable[[Tokenizer], Tokenizer | None]
# A proposed wrapper has at most this many IDs on each side.
MOST_WRAPPER_IDS = 3


def _wrapping(change: Callable[[list[int], list[int], list[int]], list[int]]) -> Vary:
    """`change` gets the opening IDs, the text's and the closing ones."""
    return lambda t: (
        override(t, wrap=lambda _, ids: change([*t.wrapper[0]], ids, [*t.wrapper[1]]))
        if any(t.wrapper)
        else None
    )


def _opened(opening: list[int], ids: list[int]) -> list[int]:
    return ids if ids[: len(opening)] == opening else opening + ids


def _closed(ids: list[int], closing: list[int]) -> list[int]:
    return ids if ids[-len(closing) :] == closing else ids + closing


wrapper_rule = space_of_variants(
    "wrapper-rule",
    Stage.WRAP,
    "wrapper tokens are added only sometimes",
    "Add the post-processor's tokens always, whatever the text holds.",
    {
        "opening-once": Variant(
            "the opening token is not added to text that begins with it",
            _wrapping(lambda opening, ids, closing: _opened(opening, ids) + closing),
        ),
        "closing-once": Variant(
            "the closing token is not added to text that ends in it",
            _wrapping(lambda opening, ids, closing: opening + _closed(ids, closing)),
        ),
        "both-once": Variant(
            "a wrapper token is not added where the text has it already",
            _wrapping(lambda opening, ids, closing: _closed(_opened(opening, ids), closing)),
        ),
        "unless-opened": Variant(
            "text that begins with the opening token is not wrapped",
            _wrapping(lambda a, ids, z: ids if ids[: len(a)] == a else a + ids + z),
        ),
        "unless-tokenless": Variant(
            "text that has no tokens gets no wrapper tokens either",
            _wrapping(lambda opening, ids, closing: ids and opening + ids + closing),
        ),
        "unless-anywhere": Variant(
            "a wrapper token is not added if it occurs anywhere in the text",
            _wrapping(
                lambda a, ids, z: (
                    [n for n in a if n not in ids] + ids + [n for n in z if n not in ids]
                )
            ),
        ),
    },
    home="roberta",
)


@dataclass(frozen=True)
class Wrapper(Value):
    before: Annotated[Several[int], values.ids]
    after: Annotated[Several[int], values.ids]

    @property
    def sides(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return tuple(self.before), tuple(self.after)


def _guess_wrapper(clue: Clue) -> Iterator[Wrapper]:
    if clue.op is Op.ENCODE_WRAPPED and clue.got.ok:
        ids = clue.got.ids
        for before, after in product(range(min(MOST_WRAPPER_IDS, len(ids)) + 1), repeat=2):
            yield Wrapper(Several(ids[:before]), Several(ids[len(ids) - after :]))


def _describe_wrapper(t: Tokenizer, wrapper: Wrapper) -> Words:
    def phrase(sides: tuple[tuple[int, ...], ...]) -> str:
        before, after = (" ".join(map(str, side)) or "nothing" for side in sides)
        return f"{before} before it and {after} after it"

    fix = f"This vocabulary puts {phrase(t.wrapper)}."
    return Words.of(Stage.WRAP, f"wrapped text gets {phrase(wrapper.sides)}", fix)


@space(
    Stage.WRAP,
    "the wrapper tokens differ",
    "Other IDs are put around the text: BEFORE:AFTER, each joined by +.",
    example="2:0",
    home="roberta",
    read=Wrapper.read,
    guess=_guess_wrapper,
    words=_describe_wrapper,
)
def wrapper(t: Tokenizer, ids: Wrapper) -> Tokenizer | None:
    return replace(t, wrapper=ids.sides) if ids.sides != t.wrapper else None


def _guess_for_empty(clue: Clue) -> list[Several[int]]:
    ids = clue.got.ids if clue.got.ok and clue.op.gives_ids and not clue.data else []
    return [Several(ids)] if 0 < len(ids) <= MOST_WRAPPER_IDS else []


def _describe_empty(t: Tokenizer, ids: Several[int]) -> Words:
    phrase = f"empty text is encoded as {' '.join(map(str, ids))}"
    return Words.of(Stage.NORMALIZE, phrase, "Empty text has no IDs, and gets no prefix.")


@space(
    Stage.NORMALIZE,
    "empty text has IDs",
    "Empty text is encoded as these IDs, joined by +.",
    example="220",
    read=values.ids,
    guess=_guess_for_empty,
    words=_describe_empty,
)
def empty_text(t: Tokenizer, given: Several[int]) -> Tokenizer:
    return override(t, ids=lambda ids, text, special: ids(text, special) if text else [*given])
