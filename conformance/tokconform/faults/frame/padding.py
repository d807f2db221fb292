"""Answers that are filled up with one ID, to a length or to a multiple of one."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.faults.edits import override
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer

LONGEST = 1 << 20  # IDs that an answer may be padded to
LIKELY_MULTIPLES = (2, 4, 8, 16, 32, 64, 128)
# Each operation that is padded, and the zeros that follow the ID in a row of its answer.
ZEROS = {
    Op.ENCODE: (),
    Op.ENCODE_SPECIAL: (),
    Op.ENCODE_WRAPPED: (),
    Op.ENCODE_TRUNCATED: (),
    Op.ENCODE_PAIR: (0,),
}
# Operations call one another, and only the one that was asked for is to be padded.
_answering = ContextVar("answering", default=False)


@dataclass(frozen=True)
class Padding(Value):
    side: Annotated[str, one_of(("right", "left"))]
    token_id: int
    rule: Annotated[str, one_of(("to", "multiple"))]
    count: int

    def __post_init__(self) -> None:
        if not 0 < self.count <= LONGEST:
            raise ValueError("the length is out of range")

    def applied(self, rows: list[Any], filler: Any) -> list[Any]:
        missing = self.count - len(rows) if self.rule == "to" else -len(rows) % self.count
        return rows + [filler] * missing if self.side == "right" else [filler] * missing + rows


def _guess(clue: Clue) -> Iterator[Padding]:
    """Only lengths are compared, so padding is found even if the other IDs are wrong too."""
    if not (clue.op.gives_ids and clue.got.ok and clue.expected.ok):
        return
    ids = clue.got.ids
    if len(clue.expected.ids) < len(ids) <= LONGEST:
        multiples = [n for n in (*LIKELY_MULTIPLES, len(ids)) if len(ids) % n == 0]
        for side, token_id in (("right", ids[-1]), ("left", ids[0])):
            yield Padding(side, token_id, "to", len(ids))
            yield from (Padding(side, token_id, "multiple", n) for n in multiples)


def _describe(t: Tokenizer, wrong: Padding) -> Words:
    if (wrong.rule, wrong.count) == ("to", 1):
        title = f"a text that should have no tokens gets ID {wrong.token_id}"
        return Words.of(Stage.WRAP, title, "Give an empty list of IDs for such a text.")
    length = "a multiple of " * (wrong.rule == "multiple") + f"{wrong.count:,} IDs"
    return Words.of(
        Stage.WRAP,
        f"answers are padded on the {wrong.side} with ID {wrong.token_id}, to {length}",
        "Return a single text's IDs without padding. One possible reason is padding that is left "
        "on, as tokenizer.json may save it.",
    )


@space(
    Stage.WRAP,
    "answers are padded",
    "Each answer is filled up with one ID: SIDE:ID:to:LENGTH, or SIDE:ID:multiple:LENGTH.",
    example="right:0:to:128",
    home="bert",
    read=Padding.read,
    guess=_guess,
    words=_describe,
)
def padding(t: Tokenizer, wrong: Padding) -> Tokenizer:
    def padded(zeros: tuple[int, ...], inherited: Callable[..., list[Any]], *given: Any) -> Any:
        if _answering.get():
            return inherited(*given)
        before = _answering.set(True)
        try:
            rows = inherited(*given)
        finally:
            _answering.reset(before)
        return wrong.applied(rows, (wrong.token_id, *zeros) if zeros else wrong.token_id)

    return override(t, **{op: partial(padded, zeros) for op, zeros in ZEROS.items()})
