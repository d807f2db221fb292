r"""The split pattern with some of its alternatives changed.

The value is OLD=>NEW, where each side is a run of alternatives, and OLD may be `all`. Several such
changes are joined by semicolons. So that a cause holds no comma or blank, {1,3} is written {1..3},
and a space \x20. A last part `unmatched-kept` or `unmatched-lost` says what becomes of text that
no alternative matches, where that is not what the authority does with it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Self

from tokconform.core.model import Stage
from tokconform.faults.fault import Words, space
from tokconform.faults.sets import in_words
from tokconform.faults.values import Value
from tokref import Tokenizer
from tokref.patterns import families
from tokref.split import Behavior, Split

ALL = "all"
UNMATCHED = {True: "unmatched-kept", False: "unmatched-lost"}
# A change of more than this many characters is told after the title, not in it.
LONGEST_IN_TITLE = 80

_ESCAPE = r"\\[pPx]\{[^}]*\}|\\x[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\."
_BRACKET = rf"\[\^?\]?(?:{_ESCAPE}|\[(?:{_ESCAPE}|[^]])*\]|[^]])*\]"
QUANTIFIER = r"(?:[?*+]|\{[0-9]+(?:,[0-9]*)?\})[?+]?"
_LEXEME = re.compile(rf"{_BRACKET}|{_ESCAPE}|\(\?(?:i?:|<?[=!]|>|i\))|{QUANTIFIER}|.", re.DOTALL)
MEMBER = re.compile(rf"(?:{_ESCAPE}|.)(?:-(?:{_ESCAPE}|.))?", re.DOTALL)  # of a bracket

Alternative = tuple[str, ...]  # its lexemes: classes, characters, quantifiers and parts of groups


def alternatives(source: str) -> list[Alternative]:
    found: list[list[str]] = [[]]
    depth = 0
    for lexeme in _LEXEME.findall(families.PORTABLE.get(source, source)):
        depth += (lexeme[0] == "(") - (lexeme[-1] == ")" and lexeme[0] in "()")
        if lexeme == "|" and not depth:
            found.append([])
        else:
            found[-1].append(lexeme)
    return [tuple(lexemes) for lexemes in found if lexemes]


def source_of(some: Sequence[Alternative]) -> str:
    return "|".join(map("".join, some))


def _written(some: Sequence[Alternative]) -> str:
    def escaped(found: re.Match[str]) -> str:
        if found[0].startswith("{"):
            return found[0].replace(",", "..")
        char = found[0][-1]
        return f"\\x{ord(char):02X}" if char in ",; " or char < " " else found[0]

    text = re.sub(r"\\.|\{[0-9]+,[0-9]*\}|[,;\x00- ]", escaped, source_of(some), flags=re.DOTALL)
    return text.replace("=>", r"=\x3E")


def _read(written: str) -> list[Alternative]:
    source = re.sub(r"\{([0-9]+)\.\.([0-9]*)\}", r"{\1,\2}", written)
    return alternatives(source.replace(r"\x20", " "))


@dataclass(frozen=True)
class Edit(Value):
    changes: tuple[tuple[str, str], ...]  # OLD and NEW, as they are written
    keeps_unmatched: bool | None

    @classmethod
    def read(cls, written: str) -> Self:
        parts = written.split(";")
        keeps = next((keeps for keeps, word in UNMATCHED.items() if word == parts[-1]), None)
        pairs = (part.split("=>") for part in (parts if keeps is None else parts[:-1]))
        return cls(tuple((old, new) for old, new in pairs), keeps)

    def __str__(self) -> str:
        last = [] if self.keeps_unmatched is None else [UNMATCHED[self.keeps_unmatched]]
        return ";".join([*map("=>".join, self.changes), *last])

    def length(self) -> int:
        """The differences that a report would list, and one for naming the pattern."""
        differences = sum(len([*_differences(*change)]) for change in self.changes)
        return 1 + differences + (self.keeps_unmatched is not None)


def write_edit(old: Sequence[Alternative], new: Sequence[Alternative], keeps: bool | None) -> str:
    """The value that turns one pattern into another."""
    changes = [f"{_written(a)}=>{_written(b)}" for a, b in _changes(old, new)]
    value = ";".join([*changes, *([] if keeps is None else [UNMATCHED[keeps]])])
    whole = ";".join([f"{ALL}=>{_written(new)}", *value.split(";")[len(changes) :]])
    exact = not value or _edited(list(old), Edit.read(value)) == _read(_written(new))
    return value if exact and (set(old) & set(new) or len(old) == 1) else whole


def _changes(
    old: Sequence[Alternative], new: Sequence[Alternative]
) -> Iterator[tuple[Sequence[Alternative], Sequence[Alternative]]]:
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "insert":  # it is placed by the alternative after it, or else by the one before
            i, j, k, m = (i, j + 1, k, m + 1) if j < len(old) else (i - 1, j, k - 1, m)
        if tag != "equal":
            yield old[i:j], new[k:m]


def _edited(old: list[Alternative], edit: Edit) -> list[Alternative] | None:
    result = [one for alternative in old for one in _read(_written([alternative]))]
    done = 0  # changes come in order, so one never matches what an earlier one has put in
    for before, after in edit.changes:
        run = result if before == ALL else _read(before)
        places = (n for n in range(done, len(result)) if result[n : n + len(run)] == run)
        if (at := next(places, None)) is None:
            return None
        result[at : at + len(run)] = _read(after)
        done = at + len(_read(after))
    return result


def _stage_for(t: Tokenizer, edit: Edit) -> tuple[Split, list[Alternative]] | None:
    """The step with the longest pattern of those that have what the edit changes."""
    splits = [stage for stage in t.splitters if isinstance(stage, Split)]
    for stage in sorted(splits, key=lambda stage: -len(stage.pattern.source)):
        if new := _edited(alternatives(stage.pattern.source), edit):
            return stage, new
    return None


def _differences(old: str, new: str) -> Iterator[str]:
    before, after = _read(old), _read(new)
    if len(before) != len(after):
        lost, extra = [a for a in before if a not in after], [a for a in after if a not in before]
        if not (lost and extra):
            yield f"lacks `{source_of(lost)}`" if lost else f"also has `{source_of(extra)}`"
            return
    elif len(before) > 1:
        for one, other in zip(before, after, strict=True):
            yield from _differences(_written([one]), _written([other]))
        return
    # A class and its quantifier are shown together, so that the change can be found in the pattern.
    items = [
        re.findall(rf"(?:{_LEXEME.pattern})(?:{QUANTIFIER})?", source_of(side), re.DOTALL)
        for side in (before, after)
    ]
    for tag, i, j, k, m in SequenceMatcher(None, items[0], items[1], autojunk=False).get_opcodes():
        right, wrong = "".join(items[0][i:j]), "".join(items[1][k:m])
        if tag == "replace":
            yield f"has `{wrong}` instead of `{right}`"
        elif tag != "equal":
            yield f"lacks `{right}`" if right else f"has an extra `{wrong}`"


def _describe(t: Tokenizer, edit: Edit) -> Words:
    found = _stage_for(t, edit)
    old = alternatives(found[0].pattern.source) if found else []
    phrase = [*dict.fromkeys(d for change in edit.changes for d in _differences(*change))]
    if found and found[1] != old and sorted(found[1]) == sorted(old):
        phrase = ["has its alternatives in another order"]
    elif any(before == ALL for before, _ in edit.changes):
        phrase = [f"is `{source_of(_read(edit.changes[0][1]))}`"]
    if edit.keeps_unmatched is not None:
        phrase.append(f"{'keeps' if edit.keeps_unmatched else 'loses'} what it does not match")
    summary = in_words(phrase or ["is as it should be"])
    short = len(summary) <= LONGEST_IN_TITLE
    title = f"the split pattern {summary}" if short else "the split pattern differs"
    whole = f" The port splits as if by `{source_of(found[1])}`." if found else ""
    fix = "Use the vocabulary's " + (f"pattern: `{source_of(old)}`." if old else "own.")
    if short:
        return Words.of(Stage.SPLIT, title, fix, whole.strip())
    return Words(Stage.SPLIT, title, f"The pattern {summary}.{whole}", fix)


@space(
    Stage.SPLIT,
    "the split pattern differs",
    "Some alternatives of the pattern are changed, lost, added or moved: OLD=>NEW.",
    example=r"\x20?\p{N}+=>\x20?\p{N}",
    read=Edit.read,
    tries=(),
    words=_describe,
)
def pattern_edit(t: Tokenizer, edit: Edit) -> Tokenizer | None:
    if not (found := _stage_for(t, edit)):
        return None
    old, source = found[0], source_of(found[1])
    new = replace(old, pattern=replace(old.pattern, source=source))
    if edit.keeps_unmatched is not None:
        behavior = Behavior.ISOLATED if edit.keeps_unmatched else Behavior.REMOVED
        new = replace(new, behavior=behavior, invert=not edit.keeps_unmatched)
    return replace(t, splitters=tuple(new if stage is old else stage for stage in t.splitters))
