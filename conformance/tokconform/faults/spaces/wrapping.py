"""Other tokens around a text, and other rules for when they are added."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.faults import values
from tokconform.faults.edits import override
from tokconform.faults.fault import Clue, Words, fault
from tokconform.faults.spaces.families import Row, family
from tokref import Tokenizer

Vary = Callable[[Tokenizer], Tokenizer | None]
MOST_WRAPPER_IDS = 3  # on one side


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


wrapper_rule = family(
    "wrapper-rule",
    Stage.WRAP,
    "wrapper tokens are added only sometimes",
    "Add the post-processor's tokens always, whatever the text holds.",
    {
        "opening-once": Row(
            "the opening token is not added to text that begins with it",
            _wrapping(lambda opening, ids, closing: _opened(opening, ids) + closing),
        ),
        "closing-once": Row(
            "the closing token is not added to text that ends in it",
            _wrapping(lambda opening, ids, closing: opening + _closed(ids, closing)),
        ),
        "both-once": Row(
            "a wrapper token is not added where the text has it already",
            _wrapping(lambda opening, ids, closing: _closed(_opened(opening, ids), closing)),
        ),
        "unless-opened": Row(
            "text that begins with the opening token is not wrapped",
            _wrapping(lambda a, ids, z: ids if ids[: len(a)] == a else a + ids + z),
        ),
        "unless-anywhere": Row(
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

Wrapper = tuple[tuple[int, ...], tuple[int, ...]]


def _read_wrapper(value: str) -> Wrapper:
    before, after = (
        tuple(map(int, side.split())) for side in values.fields(value.replace("+", " "), 2)
    )
    return before, after


def _guess_wrapper(clue: Clue) -> Iterator[str]:
    if clue.op is Op.ENCODE_WRAPPED and clue.got.ok:
        ids = [str(n) for n in clue.got.ids]
        for before, after in product(range(min(MOST_WRAPPER_IDS, len(ids)) + 1), repeat=2):
            yield f"{'+'.join(ids[:before])}:{'+'.join(ids[len(ids) - after :])}"


def _describe_wrapper(t: Tokenizer, wrapper: Wrapper) -> Words:
    def said(sides: Wrapper) -> str:
        before, after = (" ".join(map(str, side)) or "nothing" for side in sides)
        return f"{before} before it and {after} after it"

    fix = f"This vocabulary's post-processor puts {said(t.wrapper)}."
    return Words.of(Stage.WRAP, f"wrapped text gets {said(wrapper)}", fix)


@fault(Stage.WRAP, "the wrapper tokens differ",
    "Other IDs are put around the text: BEFORE:AFTER, each joined by +.",
    "Add the tokens of the vocabulary's post-processor.",
    example="2:0", home="roberta", read=_read_wrapper, guess=_guess_wrapper,
    words=_describe_wrapper)  # fmt: skip
def wrapper(t: Tokenizer, ids: Wrapper) -> Tokenizer | None:
    return replace(t, wrapper=ids) if ids != t.wrapper else None


def _guess_for_empty(clue: Clue) -> list[str]:
    ids = clue.got.ids if clue.got.ok and clue.op.gives_ids and not clue.data else []
    return ["+".join(map(str, ids))] if 0 < len(ids) <= MOST_WRAPPER_IDS else []


def _describe_empty(t: Tokenizer, ids: list[int]) -> Words:
    said = f"empty text is encoded as {' '.join(map(str, ids))}"
    return Words.of(Stage.NORMALIZE, said, "Empty text has no IDs, and gets no prefix.")


@fault(Stage.NORMALIZE, "empty text has IDs",
    "Empty text is encoded as these IDs, joined by +.", "Empty text has no IDs.",
    example="220", read=lambda value: [*map(int, value.split("+"))], guess=_guess_for_empty,
    words=_describe_empty)  # fmt: skip
def empty_text(t: Tokenizer, given: list[int]) -> Tokenizer:
    return override(t, ids=lambda ids, text, special: ids(text, special) if text else [*given])
