"""Other rules for how many ▁ a run of spaces becomes, in the models that write spaces so.

A rule is START:BETWEEN:END:BLANK:MARK:EMPTY, as in `each+1:each:each:one:kept:none`. It replaces
all of the steps that squeeze spaces, mark them and add the dummy prefix.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import filterfalse, product
from typing import Annotated, Any

from tokconform.core.model import Stage
from tokconform.faults.edits import keeping_spellings, override
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.sets import in_words
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, unicode
from tokref.normalize import SPACE_MARK, Normalizer, Prepend, Replace, SqueezeSpaces, Strip
from tokref.split import Metaspace, Split

# The marks for a run of so many spaces, and how a report says that. A run may be of none.
COUNTS: dict[str, tuple[Callable[[int], int], str]] = {
    "none": (lambda size: 0, "no {}"),
    "one": (lambda size: min(size, 1), "one {}"),
    "each": (lambda size: size, "one {} for each space"),
    "always-one": (lambda size: 1, "one {}"),
    "each-or-one": (lambda size: max(size, 1), "one {} for each space, and at least one"),
    "one+1": (lambda size: min(size, 1) + 1, "one {} beside the dummy prefix"),
    "each+1": (lambda size: size + 1, "one {} for each space, beside the dummy prefix"),
}
STARTS = ("always-one", "each-or-one", "one+1", "each+1")
BETWEEN, ENDS = ("one", "each"), ("none", "one", "each")
BLANKS = ("none", "one", "each", *STARTS)
EMPTY = {"none": "", "one": SPACE_MARK}  # Text that the normalizer has emptied counts as blank.
# What a ▁ in the text does, and how a report says that.
WRITTEN_MARKS = {
    "kept": "comes after the marks for the spaces before it",
    "replaces": "takes the place of the mark before it",
    "space": "counts as a space",
}
# For each field of a rule: what it is about, and texts that show it.
PLACES = {
    "start": ("white space at the start of a text", (" a", "  a")),
    "between": ("white space between words", ("a  a",)),
    "end": ("white space at the end of a text", ("a ", "a  ")),
    "blank": ("a text of white space alone", (" ", "  ")),
}


@dataclass(frozen=True)
class Marking(Value):
    start: Annotated[str, one_of(STARTS)]
    between: Annotated[str, one_of(BETWEEN)]
    end: Annotated[str, one_of(ENDS)]
    blank: Annotated[str, one_of(BLANKS)]
    mark: Annotated[str, one_of(WRITTEN_MARKS)]
    empty: Annotated[str, one_of(EMPTY)]

    def length(self) -> int:
        return 1


RULES = [
    Marking(*fields) for fields in product(STARTS, BETWEEN, ENDS, BLANKS, WRITTEN_MARKS, EMPTY)
]
MOST_GUESSED = 12


@cache
def _runs(any_white_space: bool) -> re.Pattern[str]:
    one = unicode.white_space().as_regex() if any_white_space else " "
    return re.compile(rf"\A{one}*|{one}+")


@dataclass(frozen=True)
class _Marks(Normalizer):
    rule: Marking
    any_white_space: bool  # or else only U+0020 is a space

    def normalize(self, text: str) -> str:
        rule = self.rule
        text = text.replace(SPACE_MARK, " ") if rule.mark == "space" else text

        def marks(run: re.Match[str]) -> str:
            at_start, at_end = run.start() == 0, run.end() == len(text)
            inner = rule.end if at_end else rule.between
            count = (rule.blank if at_end else rule.start) if at_start else inner
            replaced = rule.mark == "replaces" and text.startswith(SPACE_MARK, run.end())
            return SPACE_MARK * (COUNTS[count][0](len(run[0])) - replaced)

        return _runs(self.any_white_space).sub(marks, text)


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


def _marked(t: Tokenizer | None, text: str) -> str:
    return "".join(t.split(normalized, True)) if t and (normalized := t.normalize(text)) else ""


def _guess(clue: Clue) -> list[Marking]:
    """If the port changes nothing but the marks, the rules that most often give as many as it."""
    t, right, wrong = clue.varied, clue.spelled(clue.expected), clue.spelled(clue.got)
    only_marks = right != wrong and right.replace(" ", "") == wrong.replace(" ", "")
    if not (only_marks and clue.op.takes_text and clue.got.ok and _prefixes_every_text(t)):
        return []
    any_space = _splits_at_any_space(t)

    def fits(case: Clue) -> set[Marking]:
        count = case.spelled(case.got).count(" ")
        texts = [s.text for s in t.scanners[0].cut(case.text, case.op != "encode") if not s.token]
        for step in filterfalse(_handles_spaces, t.normalizers):
            texts = [*map(step.normalize, texts)]
        marks = (_Marks(rule, any_space) for rule in RULES)
        marked = (
            (m.rule, "".join(map(m.normalize, texts)) if case.data else EMPTY[m.rule.empty])
            for m in marks
        )
        return {rule for rule, text in marked if text.count(SPACE_MARK) == count}

    own, others = fits(clue), [*map(fits, clue.others)]
    scores = {rule: sum(rule in found for found in others) for rule in RULES if rule in own}
    return sorted(scores, key=lambda rule: -scores[rule])[:MOST_GUESSED]


def _splits_at_any_space(t: Tokenizer) -> bool:
    earlier = (step.any_white_space for step in t.normalizers if isinstance(step, _Marks))
    return any(earlier) or any(map(_handles_spaces, t.splitters))


def _describe(t: Tokenizer, wrong: Marking) -> Words:
    port, phrases, examples = space_marks.vary(t, wrong), [], []
    for field, (place, texts) in PLACES.items():
        if shown := [text for text in texts if _marked(port, text) != _marked(t, text)]:
            phrases.append(f"{place} becomes {COUNTS[getattr(wrong, field)][1].format(SPACE_MARK)}")
            examples.append(f'"{shown[0]}" should become "{_marked(t, shown[0])}"')
    if not (phrases or EMPTY[wrong.empty]) or (
        _marked(port, "▁a") != _marked(t, "▁a") and wrong.mark != "kept"
    ):
        phrases.append(f"a {SPACE_MARK} in the text {WRITTEN_MARKS[wrong.mark]}")
        examples.append(f'"▁a ▁a" should become "{_marked(t, "▁a ▁a")}"')
    if EMPTY[wrong.empty]:
        phrases.append(f"empty text becomes {SPACE_MARK}")
        examples.append("empty text should have no tokens")
    fix = f"Before the text is cut into tokens, {in_words(examples)}."
    return Words.of(Stage.NORMALIZE, in_words(phrases), fix)


@space(
    Stage.NORMALIZE,
    "spaces become another number of marks",
    "Runs of spaces become ▁ by other rules: START:BETWEEN:END:BLANK:MARK:EMPTY.",
    example="each+1:each:each:one:kept:none",
    read=Marking.read,
    guess=_guess,
    words=_describe,
    home="t5",
)
def space_marks(t: Tokenizer, wrong: Marking) -> Tokenizer | None:
    if not _prefixes_every_text(t):
        return None
    splitters = tuple(step for step in t.splitters if not _handles_spaces(step))
    marks = _Marks(wrong, _splits_at_any_space(t))
    normalizers = (*(step for step in t.normalizers if not _handles_spaces(step)), marks)
    varied = keeping_spellings(replace(t, normalizers=normalizers, splitters=splitters), t)
    for_empty = t.merge(EMPTY[wrong.empty])
    return override(varied, ids=lambda ids, s, special: ids(s, special) if s else [*for_empty])
