"""Long texts in which no space, line end or full stop is a safe place to cut.

A port that shares out long text among threads cuts it at such a mark, near some size. Each
vocabulary is searched for a short stretch in which a cut before or after any mark changes the IDs.
That stretch is repeated between long words, which have no marks and cost a port few tokens.

Some cuts are unsafe only inside a run of the mark. On GPT-2, a cut before a line end is safe unless
another line end precedes it. A vocabulary with such cuts also gets texts that are full of these
runs. Texts come in shifted copies, so that the port's size falls on an unsafe place in one of them.

This corpus begins at `standard`, with texts of up to 1,060,000 characters. A cut that is always
safe passes, such as any cut at a space for BERT. A cause such as
`seams=after:line-end:8192:characters:last:8192` has these fields:

- The side, `before` or `after`, and the mark: `space`, `line-end`, `full-stop`, `white-space`,
  `sentence-end` (a full stop and a space) or `blank-line`.
- The size above which texts are cut, and its unit: `characters`, `bytes` or `utf16`.
- Which mark is taken: the `last` within a step, the `next` past it, the next past each multiple of
  it (`grid`), or `each`.
- The step: a size, or a share of the text such as `1/4`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, combinations, islice, product
from typing import NamedTuple

from tokconform.cases.recipe import Context, Recipe, text_case
from tokconform.core.model import Case, Level

HUNTS = "long text that is cut at a space, a line end or a full stop, where tokens join across it"
# One text cannot serve both, since a cut between a full stop and a space is nearly always safe.
FAMILIES = {"marks": (" ", "\n", "."), "breaks": (". ", "\n\n")}
RUNS = {"runs-of-spaces": " ", "runs-of-line-ends": "\n", "runs-of-full-stops": "."}
SIZES = (3000, 20_000, 140_000, 1_060_000)
WORD = "data"  # stands between the parts of the stretch
FILLER = ",information" * 14 + "," + WORD
MOST_PARTS = 4
TOKENS_TRIED = 40  # for each mark
LONGEST_RUN = 9  # A longer run would cost a port whose merging is quadratic too much time.
MOST_SHIFTS = 4

# For each mark and each side of it, whether a cut at each of its occurrences changes the IDs.
Effects = tuple[tuple[bool, ...], ...]


def seams(context: Context) -> Iterator[Recipe]:
    yield Recipe("documents", Level.STANDARD, partial(_documents, context), ladder=True)


def _documents(context: Context) -> Iterator[Case]:
    periods = {family: hostile_period(context, family) for family in (*FAMILIES, *RUNS)}
    for size in SIZES:
        for family, period in periods.items():
            shifts: tuple[int, ...] = (0,)
            if family in RUNS:
                shifts = _runs(context, RUNS[family]).shifts
            elif size == SIZES[-1]:  # A port may cut it only once, at a safe mark in the stretch.
                shifts = (0, len(period) // 2)
            for length in (size + shift for shift in shifts if period):
                yield text_case(repeated(period, length), f"{family}/{length}", HUNTS)


def repeated(period: str, size: int) -> str:
    """This many characters, which end with a whole period."""
    return (period * (size // len(period) + 1))[-size:]


def hostile_period(context: Context, family: str) -> str:
    """What the family's texts repeat, in ASCII. It is empty if the vocabulary needs none."""
    if family in RUNS:
        return _runs(context, RUNS[family]).period
    return _stretch_and_filler(context, FAMILIES[family])


class Runs(NamedTuple):
    period: str  # a word, and a run of one mark
    shifts: tuple[int, ...]  # Every position is unsafe in a copy that is longer by one of these.


@lru_cache(maxsize=8)
def _runs(context: Context, mark: str) -> Runs:
    """The runs that need the fewest copies. There are none if the stretch does their work."""
    stretch = _stretch_and_filler(context, FAMILIES["marks"])
    if stretch and all(
        cuts and cuts[0] and cuts[-1] for cuts in _effects(context, (mark,), stretch)
    ):
        return Runs("", ())
    periods = [word + mark * size for size in range(LONGEST_RUN, 1, -1) for word in ("a", "it")]
    unsafe = {period: _unsafe_within_run(context, period) for period in periods}
    for count, period in product(range(1, MOST_SHIFTS + 1), periods):
        for shifts in combinations(range(len(period)), count):
            covered = {(at + shift) % len(period) for at in unsafe[period] for shift in shifts}
            if len(covered) == len(period):
                return Runs(period, shifts)
    return Runs("", ())


def _unsafe_within_run(context: Context, period: str) -> list[int]:
    """The places between two of the period's marks at which a cut changes the IDs."""
    within = range(period.index(period[-1]) + 1, len(period))
    return [at for at in within if _changes(context, period * 3, len(period) + at)]


def _changes(context: Context, text: str, cut: int) -> bool:
    return context.encode(text[:cut]) + context.encode(text[cut:]) != context.encode(text)


@lru_cache(maxsize=4)
def _stretch_and_filler(context: Context, marks: tuple[str, ...]) -> str:
    """It is empty if every cut is safe, as for BERT."""
    parts: dict[Effects, str] = {}
    for part in sorted(_candidates(context, marks), key=len):
        parts.setdefault(_effects(context, marks, part), part)
    chosen: list[Effects] = []
    for _ in range(MOST_PARTS):
        places = product(range(len(chosen) + 1), parts)
        chosen = max([chosen, *([*chosen[:at], p, *chosen[at:]] for at, p in places)], key=_score)
    return "".join(parts[effects] + WORD for effects in chosen) + FILLER if chosen else ""


def _candidates(context: Context, marks: tuple[str, ...]) -> Iterator[str]:
    mixed = product(" \n.\t/;", repeat=3)
    blanks = (run for size in (1, 2, 4, 5) for run in product(" \n", repeat=size))
    made = [*map("".join, chain(mixed, blanks)), ".", "....", ".   ", ".\n\n\n", ";\n\n//"]
    yield from (part for part in made if any(mark in part for mark in marks))
    for mark in marks:
        tokens = (word for word in context.words if mark in word[1:-1] and len(word) < 9)
        yield from islice(filter(str.isascii, tokens), TOKENS_TRIED)


def _effects(context: Context, marks: tuple[str, ...], part: str) -> Effects:
    text = WORD + part + WORD
    changes = partial(_changes, context, text)
    return tuple(
        tuple(changes(found.start() + side) for found in re.finditer(f"(?={re.escape(m)})", text))
        for m in marks
        for side in (0, len(m))
    )


def _score(parts: list[Effects]) -> float:
    """A port's size mostly falls in the filler, so the first and the last mark count most."""
    kinds = ([*chain(*of_each_part)] for of_each_part in zip(*parts, strict=True))
    return sum(cuts[0] + cuts[-1] + sum(cuts) / len(cuts) for cuts in kinds if cuts)
