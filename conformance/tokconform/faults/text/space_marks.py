"""Other rules for how many ▁ a run of spaces becomes, in the models that write spaces so.

A rule is START:BETWEEN:END:BLANK:MARK:EMPTY:SPACES, as in `each+1:each:each:one:kept:none:blank`.
It replaces all of the steps that squeeze spaces, mark them and add the dummy prefix.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import filterfalse, product
from typing import Annotated, Any

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.faults.edits import keeping_spellings, override
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.sets import in_words
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, unicode
from tokref.normalize import SPACE_MARK, Normalizer, Prepend, Replace, SqueezeSpaces, Strip
from tokref.split import Metaspace, Split

# The marks for a run of so many spaces, and how a report says that. A run may be of none.
COUNTS: dict[str, tuple[Callable[[int], int], str]] = {
    "none": (lambda size: 0, "no ▁"),
    "one": (lambda size: min(size, 1), "one ▁"),
    "each": (lambda size: size, "one ▁ for each space"),
    "always-one": (lambda size: 1, "one ▁"),
    "each-or-one": (lambda size: max(size, 1), "one ▁ for each space"),
    "one+1": (lambda size: min(size, 1) + 1, "one ▁ beside the dummy prefix"),
    "each+1": (lambda size: size + 1, "one ▁ for each space, beside the dummy prefix"),
}
STARTS = ("always-one", "each-or-one", "one+1", "each+1")
BETWEEN, ENDS = ("one", "each"), ("none", "one", "each")
# Text that the normalizer has emptied counts as blank. An empty input has a rule of its own,
# and with `none-if-blank` so has an input of white space alone.
BLANKS, EMPTY = (*ENDS, *STARTS), {"none": "", "one": SPACE_MARK, "none-if-blank": ""}
# What a ▁ in the text does, and which characters are spaces, as a report says them.
WRITTEN_MARKS = {
    "kept": "a ▁ in the text comes after the marks for the spaces before it",
    "replaces": "a ▁ in the text takes the place of the mark before it",
    "opens": "a ▁ that begins the text takes the place of the dummy prefix",
    "space": "a ▁ in the text counts as a space",
}
SPACES = {"blank": "only U+0020 counts as a space", "white": "all white space counts as a space"}
# For each of the first four fields of a rule: what it is about, and texts that show it.
PLACES = {
    "start": ("white space at the start of a text", (" a", "  a")),
    "between": ("white space between words", ("a  a",)),
    "end": ("white space at the end of a text", ("a ", "a  ")),
    "blank": ("a text of white space alone", (" ", "  ")),
}
MOST_GUESSED = 8
MOST_IN_A_TITLE = 2  # parts of a rule


@dataclass(frozen=True)
class Marking(Value):
    start: Annotated[str, one_of(STARTS)]
    between: Annotated[str, one_of(BETWEEN)]
    end: Annotated[str, one_of(ENDS)]
    blank: Annotated[str, one_of(BLANKS)]
    mark: Annotated[str, one_of(WRITTEN_MARKS)]
    empty: Annotated[str, one_of(EMPTY)]
    spaces: Annotated[str, one_of(SPACES)]

    def length(self) -> int:
        return 1

    def is_empty(self, given: str) -> bool:
        is_blank = self.empty == "none-if-blank" and all(c in unicode.white_space() for c in given)
        return is_blank or not given

    def applied(self, text: str) -> str:
        text = text.replace(SPACE_MARK, " ") if self.mark == "space" else text

        def marks(run: re.Match[str]) -> str:
            at_start, at_end = run.start() == 0, run.end() == len(text)
            inner = self.end if at_end else self.between
            count = (self.blank if at_end else self.start) if at_start else inner
            replaces = self.mark == "replaces" or (self.mark == "opens" and run.end() == 0)
            replaced = replaces and text.startswith(SPACE_MARK, run.end())
            return SPACE_MARK * (COUNTS[count][0](len(run[0])) - replaced)

        return _runs(self.spaces).sub(marks, text)


@cache
def _runs(spaces: str) -> re.Pattern[str]:
    one = unicode.white_space().as_regex() if spaces == "white" else " "
    return re.compile(rf"\A{one}*|{one}+")


@dataclass(frozen=True)
class _Marks(Normalizer):
    rule: Marking

    def normalize(self, text: str) -> str:
        return self.rule.applied(text)


def _handles_spaces(step: Any) -> bool:
    match step:
        case _Marks() | SqueezeSpaces() | Strip() | Prepend() | Split(name="WhitespaceSplit"):
            return True
        case Replace():
            return bool(step.normalize("  ") != "  ")
    return False


def _prefixes_every_text(t: Tokenizer) -> bool:
    return any(
        isinstance(step, _Marks)
        or (isinstance(step, Prepend) and step.prefix == SPACE_MARK)
        or step == Metaspace(SPACE_MARK, "always")
        for step in (*t.normalizers, *t.splitters)
    )


def _guess(clue: Clue) -> list[Marking]:
    """If the port changes nothing but the marks, the rules that most often give as many as it."""
    t, right, wrong = clue.varied, clue.spelled(clue.expected), clue.spelled(clue.got)
    only_marks = right != wrong and right.replace(" ", "") == wrong.replace(" ", "")
    if not (only_marks and clue.op.takes_text and clue.got.ok and _prefixes_every_text(t)):
        return []

    def fitting(case: Clue, rules: list[Marking]) -> Iterator[Marking]:
        count = case.spelled(case.got).count(" ")
        segments = t.scanners[0].cut(case.text, case.op is not Op.ENCODE)
        texts = [segment.text for segment in segments if not segment.token]
        for step in filterfalse(_handles_spaces, t.normalizers):
            texts = [*map(step.normalize, texts)]
        for rule in rules:
            is_empty = rule.is_empty(case.text)
            marked = EMPTY[rule.empty] if is_empty else "".join(map(rule.applied, texts))
            if marked.count(SPACE_MARK) == count:
                yield rule

    # Few cases show which characters are spaces, so the vocabulary's own rule comes first.
    own, other = ("white", "blank") if any(map(_handles_spaces, t.splitters)) else SPACES
    rows = product(STARTS, BETWEEN, ENDS, BLANKS, WRITTEN_MARKS, EMPTY)
    rules = [*fitting(clue, [Marking(*row, own) for row in rows])]
    fits = [set(fitting(case, rules)) for case in clue.others]
    best = sorted(rules, key=lambda rule: -sum(rule in found for found in fits))[:MOST_GUESSED]
    return [*best, *(replace(rule, spaces=other) for rule in best[:2])]


def _marked(t: Tokenizer | None, text: str) -> str:
    return "".join(t.split(normalized, True)) if t and (normalized := t.normalize(text)) else ""


def _describe(t: Tokenizer, wrong: Marking) -> Words:
    """Only the parts of the rule that change an answer are told."""
    port = space_marks.vary(t, wrong)
    emptied = {"blank": ("a text that only normalization makes blank", ("\x01", "\x01  "))}
    places = PLACES | emptied if wrong.empty == "none-if-blank" else PLACES
    parts: dict[str, tuple[str, ...]] = {
        f"{place} becomes {COUNTS[getattr(wrong, field)][1]}": texts
        for field, (place, texts) in places.items()
    }
    parts |= {WRITTEN_MARKS[wrong.mark]: ("▁a", "a ▁a"), SPACES[wrong.spaces]: ("a\x85a",)}
    shown = {
        phrase: f"{text!r} should become {_marked(t, text)!r}"
        for phrase, texts in parts.items()
        for text in reversed(texts)
        if _marked(port, text) != _marked(t, text)
    }
    if EMPTY[wrong.empty]:
        shown["empty text becomes ▁"] = "empty text should have no tokens"
    shown = shown or {"spaces are marked by another rule": "mark spaces as the vocabulary does"}
    fix = f"Before the text is cut into tokens, {'; '.join(shown.values())}."
    if len(shown) <= MOST_IN_A_TITLE:
        return Words.of(Stage.NORMALIZE, in_words([*shown]), fix)
    rule = "; ".join(shown)
    title = "spaces become ▁ by another rule"
    return Words.of(Stage.NORMALIZE, title, fix, f"By that rule, {rule}.")


@space(
    Stage.NORMALIZE,
    "spaces become another number of marks",
    "Runs of spaces become ▁ by other rules: START:BETWEEN:END:BLANK:MARK:EMPTY:SPACES.",
    example="each+1:each:each:one:kept:none:blank",
    read=Marking.read,
    guess=_guess,
    words=_describe,
    home="t5",
)
def space_marks(t: Tokenizer, wrong: Marking) -> Tokenizer | None:
    if not _prefixes_every_text(t):
        return None
    normalizers = (*filterfalse(_handles_spaces, t.normalizers), _Marks(wrong))
    splitters = tuple(filterfalse(_handles_spaces, t.splitters))
    varied = keeping_spellings(replace(t, normalizers=normalizers, splitters=splitters), t)
    for_empty = t.merge(EMPTY[wrong.empty])

    def ids(inherited: Callable[[str, bool], list[int]], text: str, special: bool) -> list[int]:
        return [*for_empty] if wrong.is_empty(text) else inherited(text, special)

    return override(varied, ids=ids)
