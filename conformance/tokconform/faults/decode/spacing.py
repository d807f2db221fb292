"""Spaces that decoding takes out or puts in."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import product
from typing import Annotated

from tokconform.core.model import Stage
from tokconform.faults.edits import on_decoded, override, owner
from tokconform.faults.fault import Clue, Over, Words, space
from tokconform.faults.sets import Chars
from tokconform.faults.values import Value, one_of
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer
from tokref.decode import WordPrefix
from tokref.normalize import SPACE_MARK

TIDIED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


def tidying(t: Tokenizer, spaced: Iterable[str]) -> Tokenizer:
    olds = tuple(spaced)
    return on_decoded(
        t, lambda text: reduce(lambda s, old: s.replace(old, old.strip()), olds, text)
    )


MARKS, CONTRACTIONS = TIDIED[:4], TIDIED[5:]
NAMES = ("stop", "question", "exclamation", "comma", "apostrophe", "nt", "m", "s", "ve", "re")
TABLES = {
    **{
        f"not-{name}": [old for old in TIDIED if old != absent]
        for name, absent in zip(NAMES, TIDIED, strict=True)
    },
    "all": [*TIDIED],
    "marks": [*MARKS],
    "marks-and-colons": [*MARKS, " ;", " :"],
    "contractions": [*CONTRACTIONS],
    "all-and-colons": [*TIDIED, " ;", " :"],
}

cleanup = space_of_variants(
    "cleanup",
    Stage.DECODE,
    "spaces are tidied out of decoded text",
    "Leave those spaces in. One possible reason is a clean-up that is meant for another model.",
    {
        name: Variant(
            f"decoding removes the space before {' '.join(map(str.strip, table))}",
            partial(tidying, spaced=table),
        )
        for name, table in TABLES.items()
    },
)


def how_to_join(t: Tokenizer) -> str:
    """The right way to join decoded tokens, which depends on how the vocabulary marks words."""
    spacing = next((stage for stage in t.decoders if isinstance(stage, WordPrefix)), None)
    if spacing and spacing.prefix:
        return (
            f"Join a token that begins with {spacing.prefix} to the one before it, without the "
            f"{spacing.prefix}. Put a space only before the other tokens."
        )
    if spacing:
        return "Put one space between every two tokens, each as the vocabulary spells it."
    if t.model.byte_level:
        return "Map each token back to its bytes, and join those with nothing between them."
    if SPACE_MARK in t.model.vocab:
        return (
            f"Join the tokens with nothing between them, and turn each {SPACE_MARK} into a space."
        )
    return "Join the tokens as the vocabulary's decoder says."


def _joined(joint: str, unmarked: bool, t: Tokenizer) -> Tokenizer | None:
    marks = [getattr(t.model, "prefix", ""), SPACE_MARK] if unmarked else []

    def text(token: str) -> str:
        return reduce(str.removeprefix, marks, token)

    def chunks(inherited: Callable[..., Iterable[str]], ids: list[int], exact: bool) -> list[str]:
        return [joint.join(map(text, map(owner(inherited).spelling, ids)))]

    return None if unmarked and t.model.byte_level else override(t, chunks=chunks)


tokens_joined = space_of_variants(
    "tokens-joined",
    Stage.DECODE,
    "tokens are joined without the vocabulary's decoder",
    how_to_join,
    {
        f"{name}:{marks}": Variant(
            f"decoded tokens are joined by {name}, {spelled}",
            partial(_joined, joint, marks == "unmarked"),
        )
        for name, joint in (("spaces", " "), ("nothing", ""))
        for marks, spelled in (
            ("as-spelled", "each as the vocabulary spells it"),
            ("unmarked", "each without the prefix that marks its place in a word"),
        )
    },
    home="bert",
)

# What must stand on the other side of a space for it to be lost: a phrase, and a regex.
CONTEXTS = {
    "anything": ("", ""),
    "text": ("anything but white space", r"\S"),
    "word": ("a letter, a digit or _", r"\w"),
    "letter": ("a letter", r"[^\W\d_]"),
    "ascii-letter": ("an ASCII letter", "[A-Za-z]"),
}
# Only this many of the characters beside a failure's spaces are tried.
MOST_SPACES = 4


@dataclass(frozen=True)
class LostSpace(Value):
    side: Annotated[str, one_of(("before", "after"))]  # of the members, the space is lost
    members: Chars
    context: Annotated[str, one_of(CONTEXTS)]

    def applied(self, text: str) -> str:
        member, other = self.members.set.as_regex(), CONTEXTS[self.context][1]
        left, right = (other, member) if self.side == "before" else (member, other)
        return re.sub(f"(?<={left}) (?={right})", "", text)


def _guess_lost_spaces(clue: Clue) -> Iterator[LostSpace]:
    right, wrong = clue.text, clue.spelled(clue.got)
    for side, neighbour in (("before", "(?<= )."), ("after", ".(?= )")):
        chars = [*dict.fromkeys(re.findall(neighbour, right, re.DOTALL))][:MOST_SPACES]
        sets = [*map(Chars.of, chars), Chars.of(chars)] if chars and clue.got.ok else []
        edits = (LostSpace(side, *rest) for rest in product(sets, CONTEXTS))
        yield from (edit for edit in edits if edit.applied(right) == wrong)


def _describe_lost_space(t: Tokenizer, lost: LostSpace) -> Words:
    phrase = f"decoding drops a space {lost.side} {lost.members.say()}"
    if other := CONTEXTS[lost.context][0]:
        phrase += f", if the space comes {'after' if lost.side == 'before' else 'before'} {other}"
    return Words.of(Stage.DECODE, phrase, "Leave that space in.")


@space(
    Stage.DECODE,
    "spaces are dropped in decoding",
    "Decoded text loses a space before or after some characters: SIDE:SET:CONTEXT.",
    example="before:[002C+002E]:letter",
    read=LostSpace.read,
    guess=_guess_lost_spaces,
    words=_describe_lost_space,
    over=Over.CHARACTERS,
)
def space_dropped(t: Tokenizer, lost: LostSpace) -> Tokenizer:
    return on_decoded(t, lost.applied)
