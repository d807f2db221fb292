"""Where a fault holds, if not everywhere: in some operations, or on a second code path.

A scope follows a fault's name after @, and is conditions joined by +. So `nul-dropped@encode`
leaves the other operations right, and `ties-rightmost@pieces-over-100` shorter pieces.
`@merge-list` is for a port that reads merges.txt where the library has ranks. The two agree until
a fault in merging lets other pairs meet.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

from tokconform.core.operations import Op
from tokconform.faults.edits import in_model
from tokref import Tokenizer
from tokref.formats import convert
from tokref.models.bpe import NEVER, RankBPE

OF_TEXT: dict[str, tuple[str, Callable[[bytes], bool]]] = {
    "ascii": ("in ASCII", bytes.isascii),
    "not-ascii": ("with a character outside ASCII", lambda data: not data.isascii()),
}
MERGE_LIST = "merge-list"
_PATH = re.compile(f"(inputs|pieces)-(?:over-([0-9]{{1,9}})(-characters)?|({'|'.join(OF_TEXT)}))")


class Path(NamedTuple):
    """The inputs, or the pieces, that take a second code path."""

    of_pieces: bool
    over: int = 0  # bytes, or IDs to decode
    kind: str = ""  # a key of OF_TEXT
    in_characters: bool = False  # `over` counts those

    def __str__(self) -> str:
        which = self.kind or f"over-{self.over}" + "-characters" * self.in_characters
        return f"{'pieces' if self.of_pieces else 'inputs'}-{which}"

    def takes(self, given: str | list[int]) -> bool:
        if self.in_characters or not isinstance(given, str):
            return not self.kind and len(given) > self.over
        data = given.encode(errors="surrogateescape")
        return OF_TEXT[self.kind][1](data) if self.kind else len(data) > self.over

    def say(self, unit: str) -> str:
        unit = "characters" if self.in_characters else unit
        which = OF_TEXT[self.kind][0] if self.kind else f"of more than {self.over:,} {unit}"
        return f"for {'pieces' if self.of_pieces else 'inputs'} {which}"


class Scope(NamedTuple):
    ops: tuple[Op, ...] = ()  # none for all
    path: Path | None = None
    listed: bool = False  # only the pairs of a merge list can merge

    @classmethod
    def read(cls, written: str) -> "Scope":
        """Raises ValueError for a condition that is none."""
        ops, path, conditions = [], None, written.split("+")
        for condition in (c for c in conditions if c not in ("", MERGE_LIST)):
            if found := _PATH.fullmatch(condition):
                path = Path(
                    found[1] == "pieces", int(found[2] or 0), found[4] or "", bool(found[3])
                )
            else:
                ops.append(Op(condition))
        return cls(tuple(ops), path, MERGE_LIST in conditions)

    def __str__(self) -> str:
        return "+".join(map(str, filter(None, [*self.ops, self.path, MERGE_LIST * self.listed])))

    @property
    def chooses_requests(self) -> bool:
        return bool(self.ops or (self.path and not self.path.of_pieces))

    def holds_for(self, op: Op, given: str | list[int]) -> bool:
        on_path = not self.path or self.path.of_pieces or self.path.takes(given)
        return on_path and (not self.ops or op in self.ops)

    def say(self, unit: str) -> str:
        """As the end of a title."""
        ops = [f"in {' and '.join(self.ops)}"] if self.ops else []
        limits = [*ops, *([self.path.say(unit)] if self.path else [])]
        return f", only {' '.join(limits)}" if limits else ""


@lru_cache(maxsize=4)
def by_merge_list(t: Tokenizer) -> Tokenizer | None:
    """A tokenizer of ranks in which each token is formed by one pair alone, as in merges.txt."""
    if not isinstance(t.model, RankBPE):
        return None
    halves = cache(partial(convert.last_merge, t.model))

    def rank(inherited: Callable[[str, str], int], left: str, right: str) -> int:
        found = inherited(left, right)
        return found if found != NEVER and halves(left + right) == (left, right) else NEVER

    return in_model(t, rank=rank, whole_piece=False)


def on_some_pieces(t: Tokenizer, varied: Tokenizer, path: Path) -> Tokenizer | None:
    """`t`, but with the model of `varied` for the pieces that take the path."""
    if varied.model is t.model:
        return None
    return in_model(
        t,
        encode=lambda encode, piece: varied.merge([piece]) if path.takes(piece) else encode(piece),
    )
