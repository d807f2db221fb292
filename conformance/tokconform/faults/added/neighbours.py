"""Added tokens that are missed beside some characters."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from tokconform.core.model import Stage
from tokconform.faults.added.matching import MATCHING_FIX, only_between
from tokconform.faults.fault import Clue, Over, Words, space
from tokconform.faults.sets import Chars
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer

# Only this many added tokens of a failure have their neighbours tried.
MOST_NEIGHBOURS = 4


@dataclass(frozen=True)
class Neighbours(Value):
    side: Annotated[str, one_of(("after", "before"))]  # of these characters, a token is missed
    members: Chars


def _guess_neighbours(clue: Clue) -> Iterator[Neighbours]:
    text, scanners = clue.text, clue.varied.scanners
    matches = (match for scanner in scanners for match in scanner.find(text))
    for start, stop, _ in islice(matches, MOST_NEIGHBOURS):
        for side, char in (("after", text[:start][-1:]), ("before", text[stop : stop + 1])):
            if char:
                yield Neighbours(side, Chars.of(char))


def _describe_neighbours(t: Tokenizer, rule: Neighbours) -> Words:
    phrase = f"an added token is missed {rule.side} {rule.members.say()}"
    return Words.of(Stage.ADDED_TOKENS, phrase, MATCHING_FIX)


@space(
    Stage.ADDED_TOKENS,
    "added tokens are missed beside some characters",
    "An added token is not recognised after or before these characters: SIDE:SET.",
    example="after:[P]",
    read=Neighbours.read,
    guess=_guess_neighbours,
    words=_describe_neighbours,
    over=Over.CHARACTERS,
)
def added_missed(t: Tokenizer, rule: Neighbours) -> Tokenizer | None:
    other = f"(?!{rule.members.set.as_regex()}).?"
    return (only_between(before=other) if rule.side == "after" else only_between(after=other))(t)
