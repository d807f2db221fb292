"""The input is trimmed, but only if it meets a condition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, product
from typing import Annotated

from tokconform.core.model import Stage
from tokconform.faults.edits import on_input
from tokconform.faults.fault import Clue, Over, Words, space
from tokconform.faults.sets import Chars
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer

ENDS = {"both": "both ends", "start": "the start", "end": "the end"}
# How a report says each condition, and its test. The test takes the text, and whether it begins and
# whether it ends with a character of the set.
CONDITIONS: dict[str, tuple[str, Callable[[str, bool, bool], bool]]] = {
    "both-ends": ("it has them at both ends", lambda text, start, end: start and end),
    "start": ("it begins with one", lambda text, start, end: start),
    "end": ("it ends with one", lambda text, start, end: end),
    "not-blank": ("it is not all white space", lambda text, start, end: bool(text.strip())),
    "several-lines": ("it has a line feed", lambda text, start, end: "\n" in text),
    "one-line": ("it has no line feed", lambda text, start, end: "\n" not in text),
}


@dataclass(frozen=True)
class Trimming(Value):
    ends: Annotated[str, one_of(ENDS)]
    condition: Annotated[str, one_of(CONDITIONS)]
    members: Chars

    def applied(self, text: str) -> str:
        is_member = self.members.set.__contains__
        at_ends = (bool(char) and is_member(char) for char in (text[:1], text[-1:]))
        if not CONDITIONS[self.condition][1](text, *at_ends):
            return text
        if self.ends != "end":
            text = "".join(dropwhile(is_member, text))
        if self.ends != "start":
            text = "".join(dropwhile(is_member, reversed(text)))[::-1]
        return text


def _guess(clue: Clue) -> Iterator[Trimming]:
    at_ends = {char for char in clue.text[:1] + clue.text[-1:] if not char.isalnum()}
    sets = [Chars.read("[White_Space]"), Chars.of(at_ends)] if at_ends and clue.got.ok else []
    for members, condition, ends in product(sets, CONDITIONS, ENDS):
        wrong = Trimming(ends, condition, members)
        # Trimming one end if it has such a character is no condition. text-rewritten says that.
        if ends != condition and wrong.applied(clue.text) != clue.text:
            yield wrong


def _describe(t: Tokenizer, wrong: Trimming) -> Words:
    trimmed = f"the input is trimmed of {wrong.members.say()} at {ENDS[wrong.ends]}"
    phrase = f"{trimmed}, if {CONDITIONS[wrong.condition][0]}"
    return Words.of(Stage.NORMALIZE, phrase, "Pass the text on untrimmed, whatever it holds.")


@space(
    Stage.NORMALIZE,
    "some inputs are trimmed",
    "The input loses some characters at its ends, if it meets a condition: ENDS:CONDITION:SET.",
    example="both:both-ends:[White_Space]",
    read=Trimming.read,
    guess=_guess,
    words=_describe,
    over=Over.CHARACTERS,
)
def trimmed_if(t: Tokenizer, wrong: Trimming) -> Tokenizer:
    return on_input(t, wrong.applied)
