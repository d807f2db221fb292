"""Class tables: some characters are taken for members of another class.

A move is SET:CLASS, as in `[L&astral]:symbol`, and holds in every step of splitting. With
STAGE: before it, it holds in one stage alone, which may be a normalizer. Moves are joined by
semicolons.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import lru_cache, reduce
from operator import or_
from typing import Annotated, Any, Self

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.edits import in_splits, override, reclassed, reclassing, with_raw_bytes
from tokconform.faults.fault import Clue, Over, Words, space
from tokconform.faults.sets import Chars, in_sum
from tokconform.faults.stage_edits import named_stages, stage_phrase, with_stages
from tokconform.faults.values import Table, Value, one_of
from tokref import Tokenizer, bytelevel, unicode
from tokref.patterns.pattern import Pattern
from tokref.split import Split
from tokref.unicode import CharSet

# Edits are proposed for at most this many of a failure's characters.
MOST_CHARACTERS = 6
FIRST_IDEOGRAPH = "\u3400"
PASSED_OVER = "passed-over"  # instead of a class: a normalizer leaves the characters as they are

# A member of each class that has no other role, and the name of the class.
CLASSES = {
    "symbol": ("\xa9", "symbols"),
    "letter": ("\u05d0", "letters"),
    "space": ("\u2003", "white space"),
    "number": ("\u0663", "numbers"),
    "small": ("\xe9", "small letters"),
    "capital": ("\xc9", "capital letters"),
    "mark": ("\u0301", "combining marks"),
    "punctuation": ("\xa1", "punctuation"),
    "ideograph": ("\u4e2d", "ideographs"),
    "control": ("\x01", "control characters"),
    "line-end": ("\n", "line ends"),
    "blank": (" ", "U+0020"),
    "apostrophe": ("'", "the apostrophe"),
}


@dataclass(frozen=True)
class Move(Value):
    stage: str  # empty for every step of splitting
    members: Chars
    to: Annotated[str, one_of([*CLASSES, PASSED_OVER])]

    def __post_init__(self) -> None:
        if self.to == PASSED_OVER and not self.stage:
            raise ValueError("only a normalizer can pass over characters")

    @classmethod
    def read(cls, written: str) -> Self:
        return super().read(f":{written}" if written.startswith("[") else written)

    def __str__(self) -> str:
        return super().__str__().removeprefix(":")

    def length(self) -> int:
        return super().length() - (not self.stage)

    def joins(self, other: Self) -> bool:
        return self.stage == other.stage


read_moves = Table.of(Move.read)


def _patterns(stage: Any) -> dict[str, Pattern]:
    held = ((field.name, getattr(stage, field.name)) for field in fields(stage))
    return {name: value for name, value in held if isinstance(value, Pattern)}


def _moved(t: Tokenizer, move: Move) -> Tokenizer | None:
    chars = move.members.set
    if not move.stage:
        return reclassing(t, chars, CLASSES[move.to][0])
    if not (found := named_stages(t).get(move.stage)):
        return None
    stage = found.stage
    if move.to != PASSED_OVER:
        like = CLASSES[move.to][0]
        patterns = {name: reclassed(p, chars, like) for name, p in _patterns(stage).items()}
        return with_stages(t, found, [replace(stage, **patterns)]) if patterns else None
    runs = re.compile(f"({chars.as_regex()}+)")

    def normalize(inherited: Callable[[str], str], text: str) -> str:
        return "".join(run if n % 2 else inherited(run) for n, run in enumerate(runs.split(text)))

    normalizes = found.group == "normalizers"
    return with_stages(t, found, [override(stage, normalize=normalize)]) if normalizes else None


def _stage_matches(t: Tokenizer, move: Move) -> bool | None:
    """Whether the move's stage matches its new class. None unless it matches just one class."""
    found = named_stages(t).get(move.stage)
    classes = [pattern.sole_class for pattern in _patterns(found.stage).values()] if found else []
    return CLASSES[move.to][0] in classes[0] if classes and classes[0] else None


@lru_cache(maxsize=8)
def _changed_by(stage: Any, chars: CharSet) -> str:
    return "".join(char for char in chars if stage.normalize(char) != char)


def _affected(t: Tokenizer, move: Move) -> CharSet:
    """The members that the move's stage treats otherwise, each by itself."""
    chars, found = move.members.set, named_stages(t).get(move.stage)
    if move.to == PASSED_OVER:
        return CharSet.of(_changed_by(found.stage, chars)) if found else chars
    stages = [found.stage] if found else t.splitters
    kinds = (kind for stage in stages for p in _patterns(stage).values() for kind in p.kinds)
    return reduce(or_, (chars - kind for kind in kinds if CLASSES[move.to][0] in kind), CharSet())


def _describe(t: Tokenizer, moves: Table[Move]) -> Words:
    def say(move: Move) -> str:
        affected = move.members.set if move.members.is_plain else _affected(t, move)
        chars = move.members.say() if move.members.is_plain or not affected else in_sum(affected)
        if move.to == PASSED_OVER:
            return f"{stage_phrase(move.stage)} passes over {chars}"
        if (matched := _stage_matches(t, move)) is not None:
            verb = "also applies" if matched else "does not apply"
            return f"{stage_phrase(move.stage)} {verb} to {chars}"
        verb = "is" if len(affected) == 1 else "are"
        where = f" in {stage_phrase(move.stage)}" if move.stage else ""
        return f"{chars} {verb} classed with {CLASSES[move.to][1]}{where}"

    found = named_stages(t).get(moves[0].stage)
    fix = "Class each code point as the library's tables do. The export format unicode-c has them."
    if found:
        sources = [pattern.source for pattern in _patterns(found.stage).values()]
        reach = f"just the characters of `{sources[0]}`" if sources else "every character"
        fix = f"Apply that step to {reach}."
    return Words.of(found.place if found else Stage.SPLIT, "; ".join(map(say, moves)), fix)


def _other_classes(patterns: list[Pattern], char: str) -> Iterator[str]:
    """One name for each class that these patterns tell from the character's and from the others."""

    def kinds(member: str) -> tuple[int, ...]:
        return tuple(next(n for n, k in enumerate(p.kinds) if member in k) for p in patterns)

    # Patterns name some letters one by one, so a letter can differ from its own class's member.
    own = ("letter", "small" if char.islower() else "capital") if char.isalpha() else ()
    met = {kinds(char), *(kinds(CLASSES[name][0]) for name in own if char.isascii())}
    for name, (like, _) in CLASSES.items():
        if kinds(like) not in met:
            met.add(kinds(like))
            yield name


def _is_unlikely(step: str, char: str) -> bool:
    """Whether a port is unlikely to have its bug in this step, judging by the character's class.

    Two steps can set a character apart, and two can delete it, with the same answers.
    """
    category = unicodedata.category(char)
    if step == "ideograph":
        return not (category in ("Lo", "Cn") and char >= FIRST_IDEOGRAPH)
    return step == "control" and category.startswith("M")


def _guess(clue: Clue) -> Iterator[Move]:
    t = clue.varied
    chars = sorted(set(clue.text), reverse=True)[:MOST_CHARACTERS]
    if t.model.byte_level:  # The patterns name the apostrophe itself, and look it up in no table.
        chars = [char for char in chars if char != "'"]
    wide = [char for char in chars if not char.isascii()]
    splitting = [stage.pattern for stage in t.splitters if isinstance(stage, Split)]
    for some in [*chars, *["".join(wide)] * (len(wide) > 1)] if clue.got.ok else ():
        members = Chars.of(some)
        # Where each step has one table, only white space is looked up in several of them.
        in_one_step = all(p.sole_class for p in splitting) and some[0] not in unicode.white_space()
        moves = (Move("", members, to) for to in _other_classes(splitting, some[0]))
        yield from (
            move for move in moves if not in_one_step or len(splitting) < 2 or move.to == "space"
        )
        for name, found in sorted(
            named_stages(t).items(), key=lambda s: _is_unlikely(s[0], some[0])
        ):
            patterns = [*_patterns(found.stage).values()]
            if patterns != splitting:
                yield from (Move(name, members, to) for to in _other_classes(patterns, some[0]))
            if found.group == "normalizers":
                yield Move(name, members, PASSED_OVER)


# What a pattern is run on, instead of the text: one character for each byte, and the way back.
VIEWS: dict[str, tuple[str, Callable[[bytes], str], Callable[[str], bytes]]] = {
    "glyphs": ("the split runs after the byte mapping", bytelevel.spell, bytelevel.unspell),
    "latin-1": (
        "the split classes each byte as Latin-1",
        lambda data: data.decode("latin-1"),
        lambda text: text.encode("latin-1"),
    ),
}
# How a character is classed, instead of by its code point.
INDICES: dict[str, tuple[str, Callable[[str], int]]] = {
    "first-byte": ("its first byte in UTF-8, read as Latin-1", lambda char: char.encode()[0]),
    "low-8-bits": ("the low 8 bits of its code point", lambda char: ord(char) & 0xFF),
    "low-16-bits": ("the low 16 bits of its code point", lambda char: ord(char) & 0xFFFF),
}


def _describe_view(t: Tokenizer, name: str) -> Words:
    if name in INDICES:
        phrase = f"each character is classed by {INDICES[name][0]}"
        return Words.of(Stage.SPLIT, phrase, "Look up the whole code point.")
    fix = "Split the text as characters first, and then turn each piece into bytes."
    return Words.of(Stage.SPLIT, VIEWS[name][0], fix)


@space(
    Stage.SPLIT,
    "the split sees something other than characters",
    "The pattern is run on bytes, on their glyphs, or on a part of each code point.",
    example="glyphs",
    tries=(*VIEWS, *INDICES),
    read=values.one_of([*VIEWS, *INDICES]),
    words=_describe_view,
)
def split_sees(t: Tokenizer, name: str) -> Tokenizer | None:
    def label(inherited: Callable[[str], str], text: str) -> str:
        index = INDICES[name][1]
        return inherited(text if text.isascii() else "".join(chr(index(c)) for c in text))

    def split(inherited: Callable[[str, bool], list[str]], text: str, first: bool) -> list[str]:
        _, view, back = VIEWS[name]
        pieces = inherited(view(text.encode(errors="surrogateescape")), first)
        return [back(piece).decode(errors="surrogateescape") for piece in pieces]

    if name in INDICES:
        return in_splits(t, lambda s: replace(s, pattern=override(s.pattern, label=label)))
    raw = with_raw_bytes(t)
    return raw and in_splits(raw, lambda stage: override(stage, split=split))


@space(
    Stage.SPLIT,
    "characters are in the wrong class",
    "A table of classes is wrong for some characters: SET:CLASS, or STAGE:SET:CLASS.",
    example="[Lo&4E00-5123]:symbol",
    read=read_moves,
    guess=_guess,
    words=_describe,
    over=Over.CHARACTERS,
)
def class_table(t: Tokenizer, moves: Table[Move]) -> Tokenizer | None:
    varied: Tokenizer | None = t
    for move in moves:
        varied = varied and _moved(varied, move)
    return varied
