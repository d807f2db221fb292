"""Long text that is cut at marks such as line ends, and whose chunks are encoded one by one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

from tokconform.core.model import Stage
from tokconform.faults.fault import Words, space
from tokconform.faults.pipeline.limits import UNITS
from tokconform.faults.sites import SITES
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer

MARKS = {
    "space": ("a space", " "),
    "line-end": ("a line end", "\n"),
    "full-stop": ("a full stop", r"\."),
    "white-space": ("white space", "[ \t\r\n]"),
    "sentence-end": ("a full stop and a space", r"\. "),
    "blank-line": ("a blank line", "\n\n"),
}
SIDES = ("after", "before")
SEARCHES = {
    "last": "Each chunk ends at the last one within {step}.",
    "next": "Each chunk ends at the first one past {step}.",
    "grid": "The cuts are at the first one past each multiple of {step}.",
    "each": "It is cut at every one.",
}
TEXT_UNITS = ("characters", "bytes", "utf16")


def _step(written: str) -> str:
    if not re.fullmatch("(1/)?[1-9][0-9]*", written):
        raise ValueError("a step is a size, or a share of the text such as 1/4")
    return written


@dataclass(frozen=True)
class Seams(Value):
    side: Annotated[str, one_of(SIDES)]
    mark: Annotated[str, one_of(MARKS)]
    above: int  # Shorter texts, and those of just this size, stay whole.
    unit: Annotated[str, one_of(TEXT_UNITS)]
    search: Annotated[str, one_of(SEARCHES)]
    step: Annotated[str, _step]

    def cuts(self, text: str) -> Iterator[int]:
        """Where each chunk but the last one ends, in characters."""
        unit, mark = UNITS[self.unit], MARKS[self.mark][1]
        if (size := unit.size(text)) <= self.above:
            return
        first, last = re.compile(f"({mark})"), re.compile(f"(?s).*({mark})")
        edge = re.Match.end if self.side == "after" else re.Match.start
        if self.search == "each":
            yield from (edge(found, 1) for found in first.finditer(text))
            return
        _, is_share, parts = self.step.partition("/")
        step = size // int(parts) if is_share else int(self.step)
        start = made = 0
        while not is_share or (made := made + 1) < int(parts):
            fitting = unit.decode(unit.encode(text[start : start + step])[: step * unit.width])
            if (end := start + max(len(fitting), 1)) >= len(text):
                return
            if self.search == "last":
                found = last.match(text, start, end)
                cut = edge(found, 1) if found and edge(found, 1) > start else end
            elif found := first.search(text, end):
                cut = edge(found, 1)
            else:
                return
            yield cut
            start = end if self.search == "grid" else cut

    def chunks(self, text: str) -> list[str]:
        return [text[a:b] for a, b in pairwise([0, *self.cuts(text), len(text)]) if a < b]


def _describe(t: Tokenizer, wrong: Seams) -> Words:
    noun = UNITS[wrong.unit].noun
    step = f"{wrong.step} of the text" if "/" in wrong.step else f"{int(wrong.step):,} {noun}"
    return Words.of(
        Stage.SPLIT,
        f"long text is cut {wrong.side} {MARKS[wrong.mark][0]}, above {wrong.above:,} {noun}",
        "Tokens can join across such a place. Split the whole text first and share out its pieces, "
        "or cut only at special tokens.",
        SEARCHES[wrong.search].format(step=step),
    )


@space(
    Stage.SPLIT,
    "long text is cut at marks",
    "Chunks that end at a mark are encoded one by one: SIDE:MARK:ABOVE:UNIT:SEARCH:STEP.",
    example="after:line-end:8192:characters:last:8192",
    read=Seams.read,
    tries=(),
    words=_describe,
)
def seams(t: Tokenizer, wrong: Seams) -> Tokenizer:
    return SITES["input"].apply(t, wrong.chunks)
