"""The catalogue of known mistakes, and the reference with some of them switched on."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

from tokconform.core.model import Stage
from tokconform.core.operations import Op, Route
from tokconform.faults.catalogue import (
    BY_OPERATION,
    CATALOGUE,
    CHAT_FAULTS,
    DERIVED_FAULTS,
    FAULTS,
    SPACES,
)
from tokconform.faults.chat import dialect_of
from tokconform.faults.choice import DECODING, Choice
from tokconform.faults.edits import keeping_spans, override
from tokconform.faults.fault import INTENDED_ERRORS, Clue, Failure, Fault, Over, Words
from tokconform.faults.scope import OF_TEXT, Path, Scope, by_merge_list, on_some_pieces
from tokref import Tokenizer, VocabularyError

__all__ = [
    "BY_OPERATION", "CATALOGUE", "CHAT_FAULTS", "DERIVED_FAULTS", "FAULTS", "INTENDED_ERRORS",
    "OF_TEXT", "SPACES", "Choice", "Clue", "Failure", "Fault", "Over", "Path", "Scope", "Words",
    "bears_on", "by_stage", "candidates", "dialect_of", "switch_on",
]  # fmt: skip

_ORDER = {fault: place for place, fault in enumerate(FAULTS.values())}


def by_stage(derived: bool = False) -> list[Choice]:
    """The catalogue, each fault with its example value. `derived` adds those operations' own."""
    faults = [*CATALOGUE.values(), *(DERIVED_FAULTS.values() if derived else ())]
    choices = [Choice(fault, fault.example) for fault in faults]
    return sorted(choices, key=lambda choice: list(Stage).index(choice.fault.stage))


Apply = Callable[[Fault, Tokenizer, str], Tokenizer | None]


def switch_on(
    tokenizer: Tokenizer, choices: Iterable[Choice], apply: Apply = Fault.__call__
) -> Tokenizer | None:
    """The tokenizer with all these faults, or None if one of them has nothing to change in it.

    Faults from outside the tables are switched on after those in them. `apply` switches on one, and
    may remember its results.
    """
    ordered = sorted(choices, key=lambda c: (_ORDER.get(c.fault, len(_ORDER)), str(c)))

    @cache
    def having(some: tuple[Choice, ...]) -> Tokenizer | None:
        of_ids = [choice for choice in some if choice.name not in DERIVED_FAULTS]
        start = by_merge_list(tokenizer) if any(c.scope.listed for c in some) else tokenizer
        varied = start and _in_turn(start, of_ids, apply)
        derived = [choice for choice in some if choice.name in DERIVED_FAULTS]
        if varied and of_ids:
            varied = keeping_spans(varied, _in_turn(tokenizer, derived, apply) or tokenizer)
        return varied and _in_turn(varied, derived, apply)

    def answer(op: Op, inherited: Callable[..., Any], given: Any, *more: Any) -> Any:
        varied = having(tuple(c for c in ordered if c.scope.holds_for(op, given)))
        return (getattr(varied, op) if varied else inherited)(given, *more)

    whole = having(tuple(ordered))
    if not (whole and any(choice.scope.chooses_requests for choice in ordered)):
        return whole
    return override(whole, **{op: partial(answer, op) for op in Op if hasattr(whole, op)})


def _in_turn(tokenizer: Tokenizer, choices: Iterable[Choice], apply: Apply) -> Tokenizer | None:
    varied: Tokenizer | None = tokenizer
    try:
        for fault, value, (_, path, _) in choices:
            before, varied = varied, varied and apply(fault, varied, value)
            if before and varied and path and path.of_pieces:
                varied = on_some_pieces(before, varied, path)
    except VocabularyError:
        return None
    return varied


def candidates(clue: Clue, faults: Iterable[Fault]) -> Iterator[Choice]:
    """Each of these faults that could bear on the clue's operation, with each likely value."""
    for fault in faults:
        if bears_on(fault, clue.op):
            for edit in dict.fromkeys(fault.guess(clue) if fault.guess else fault.tries):
                yield Choice.of(fault, edit)


def bears_on(fault: Fault, op: Op) -> bool:
    """Whether the fault could be a mistake in that operation."""
    if fault.name in DERIVED_FAULTS:
        return fault in BY_OPERATION.get(op, ())
    if fault.stage is Stage.TEMPLATE or op.route is Route.CHAT:
        return fault.stage is Stage.TEMPLATE and op.route is Route.CHAT
    if fault.guess and op in BY_OPERATION and not op.takes_ids:
        return False  # such a proposer reads plain texts and lists of IDs only
    return fault.stage is Stage.LOAD or (fault.stage in DECODING) == op.decodes
