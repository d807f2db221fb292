"""A stage is lost, doubled, moved or replaced, or there is an extra one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any

from tokconform.core.model import Stage
from tokconform.faults.edits import on_input, on_pieces, override
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.stage_edits import (
    could_show_in,
    failing_cleanly,
    named_stages,
    stage_phrase,
    with_stages,
)
from tokconform.faults.text.actions import CONVERSIONS
from tokconform.faults.values import ValueWithOptionalEnd, one_of
from tokref import Tokenizer, unicode
from tokref.decode import ReplaceInTokens
from tokref.normalize import Normalizer, Replace
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Behavior, PrefixSpace, Split
from tokref.unicode import CharSet
from tokref.versions import at_version

# One component of a file can be this many stages, which a port then loses together.
LONGEST_RUN = 3


def _settings_of(stage: Any) -> str:
    """A stage's settings, for a reader who knows it by another name."""
    settings = (getattr(stage, f.name) for f in fields(stage) if f.name not in ("name", "unicode"))
    shown = [
        s.source if isinstance(s, Pattern) else ascii(s) if isinstance(s, str) else _settings_of(s)
        for s in settings
        if (isinstance(s, Pattern | str) and not isinstance(s, Enum)) or is_dataclass(s)
    ]
    return ", ".join(text for text in shown if text not in ("", "''"))


def _matching(source: str, behavior: Behavior = Behavior.ISOLATED) -> Callable[[], Any]:
    return lambda: Split(Pattern(source, Dialect.RUST), behavior, name="Extra")


def _keeping(source: str) -> Callable[[], Any]:
    return lambda: Split(Pattern(source, Dialect.RUST), Behavior.REMOVED, True, "Extra")


_PUNCTUATION = r"\p{P}$+<=>^`|~"
# Steps that libraries run by default, or that other vocabularies have.
EXTRA_STEPS: dict[str, tuple[str, Callable[[], Any]]] = {
    "gpt2-split": ("a split by GPT-2's pattern, as use_regex asks", _matching(families.GPT2)),
    "llama3-split": ("a split by Llama 3's pattern", _matching(families.LLAMA3)),
    "words": (
        r"a split into \w+|[^\w\s]+ that drops white space",
        _keeping(r"\w+|[^\w\s]+"),
    ),
    "white-space": ("a split that drops white space", _matching(r"\s", Behavior.REMOVED)),
    "before-spaces": ("a cut before each space", _matching("[ ▁]", Behavior.MERGED_WITH_NEXT)),
    "before-runs": ("a cut before each run of spaces", _matching("[ ▁]+[^ ▁]*")),
    "digits": ("a split that isolates each digit", _matching(r"\p{N}")),
    "numbers": ("a split that isolates runs of digits", _matching(r"\p{N}+")),
    "punctuation": ("a split that isolates punctuation", _matching(f"[{_PUNCTUATION}]")),
    "spaces": ("a split that drops U+0020", _matching(" ", Behavior.REMOVED)),
    "after-spaces": ("a cut after each space", _matching("[ ▁]", Behavior.MERGED_WITH_PREVIOUS)),
    "space-runs": ("a split that isolates runs of white space", _matching(r"\s+")),
    "characters": ("a split into single characters", _matching(r"[\s\S]")),
    "bert-split": (
        "a split that drops white space and isolates punctuation",
        _keeping(rf"[{_PUNCTUATION}]|[^\s{_PUNCTUATION}]+"),
    ),
    "prefix-space": ("a step that puts a space before the text", PrefixSpace),
}


@dataclass(frozen=True)
class _Converted(Normalizer):
    """A normalizer that stands in for the declared one."""

    conversion: str

    def normalize(self, text: str) -> str:
        return CONVERSIONS[self.conversion].change(text)


_STAND_INS = [name for name, action in CONVERSIONS.items() if not action.cuts]
# How a report says each kind of edit, and its fix.
_HOW = {
    "lost": ("{stage} is left out", "Run it: this vocabulary needs it."),
    "doubled": ("{stage} runs twice", "Run it once."),
    "after": ("{stage} runs after {other}", "Run it before that."),
    "last": ("{stage} runs on each piece, after the split", "Run it before the split."),
    "first": (
        "{stage} also runs on the input, before added tokens are cut out",
        "Cut out added tokens first. One possible reason is a caller that prepares the text.",
    ),
    "unicode": ("{stage} follows Unicode {other}", "Use the tables of the authority."),
    "each": ("{stage} runs on each token by itself", "Run it once, on all the tokens."),
    "once": ("{stage} replaces only its first match", "Replace every match."),
    "becomes": ("instead of {stage}, {other}", "Run the vocabulary's own step."),
    "extra": ("an extra step runs {stage}: {other}", "Run only the vocabulary's own steps."),
}


def _on_each_token(stage: Any) -> Any:
    def run(inherited: Callable[..., Iterable[str]], tokens: Iterable[str], exact: bool) -> Any:
        return (text for token in tokens for text in inherited([token], exact))

    return override(stage, run=run) if hasattr(stage, "run") else None


def _replacing_once(stage: Any) -> Any:
    """As JavaScript's `replace` does when it is given a string."""
    if isinstance(stage, ReplaceInTokens):
        return (once := _replacing_once(stage.replace)) and replace(stage, replace=once)
    if isinstance(stage, Replace) and isinstance(old := stage.old, str):
        return override(stage, normalize=lambda _, text: text.replace(old, stage.new, 1))
    return None


@dataclass(frozen=True)
class StageEdit(ValueWithOptionalEnd):
    how: Annotated[str, one_of(_HOW)]
    stages: str  # a name, or several joined by +; for an extra step, `first` or `last`
    other: str = ""

    def __post_init__(self) -> None:
        allowed = {
            "extra": [*EXTRA_STEPS],
            "becomes": [*EXTRA_STEPS, *_STAND_INS],
            "unicode": [*unicode.VERSIONS],
        }
        if self.other not in allowed.get(self.how, [self.other]):
            raise ValueError("there is no such step")

    @property
    def steps(self) -> int:
        return len(self.stages.split("+"))

    def length(self) -> int:
        return 1 + self.steps + bool(self.other)


@cache
def _changed_by_unicode() -> CharSet:
    """The characters that have gained or changed their category since the oldest tables."""
    versions = unicode.HF_CATEGORIES, unicode.VERSIONS[-1]
    pairs = ([unicode.category(name, v) for v in versions] for name in unicode.categories())
    return reduce(or_, (new - old for old, new in pairs))


_OWN_WORK = {"Lowercase": ("lower",), "NormalForm": ("NFC", "NFD", "NFKC", "NFKD")}


def _guess_edits(clue: Clue) -> Iterator[StageEdit]:
    stages = {n: s for n, s in named_stages(clue.varied).items() if could_show_in(clue, n)}
    for name, found in stages.items():
        later = [n for n, s in stages.items() if s.group == found.group and s.at > found.at]
        for more in range(LONGEST_RUN):
            yield StageEdit("lost", "+".join([name, *later[:more]]))
        yield from (StageEdit(how, name) for how in ("doubled", "each", "once"))
        yield from (StageEdit("after", name, other) for other in later)
        if any(char in _changed_by_unicode() for char in clue.text):
            others = (v for v in unicode.VERSIONS if at_version(found.stage, v) != found.stage)
            yield from (StageEdit("unicode", name, version) for version in others)
        if found.group == "normalizers":
            yield from (StageEdit(how, name) for how in ("last", "first"))
            # Another form or case table in a step's own place is a setting of that step.
            others = (other for other in _STAND_INS if other not in _OWN_WORK.get(name, ()))
            yield from (StageEdit("becomes", name, other) for other in others)
        elif found.group == "splitters":
            yield from (StageEdit("becomes", name, other) for other in EXTRA_STEPS)
    if clue.op.takes_text and clue.got.ok:
        for when in ("last", "first"):
            yield from (StageEdit("extra", when, step) for step in EXTRA_STEPS)


def _other_phrase(edit: StageEdit) -> str:
    if edit.how == "extra":
        return EXTRA_STEPS[edit.other][0]
    if edit.how == "becomes" and edit.other in EXTRA_STEPS:
        return f"there is {EXTRA_STEPS[edit.other][0]}"
    if edit.how == "becomes":
        return f"the text {CONVERSIONS[edit.other].phrase}"
    return stage_phrase(edit.other) if edit.how == "after" else edit.other


def _describe_edit(t: Tokenizer, edit: StageEdit) -> Words:
    title, fix = _HOW[edit.how]
    first, *others = edit.stages.split("+")
    found = named_stages(t).get(first)
    subject = edit.stages if edit.how == "extra" else stage_phrase(first)
    if others:
        subject += f", with {' and '.join(map(stage_phrase, others))},"
    settings = _settings_of(found.stage) if found else ""
    more = f"The vocabulary gives that step as `{settings}`." if settings else ""
    phrase = title.format(stage=subject, other=_other_phrase(edit))
    return Words.of(found.place if found else Stage.SPLIT, phrase, fix, more)


@space(
    Stage.LOAD,
    "the stages differ",
    "A stage is lost, extra, moved, replaced or of another Unicode version: HOW:STAGE[:OTHER].",
    example="extra:last:digits",
    read=StageEdit.read,
    guess=_guess_edits,
    words=_describe_edit,
)
def stage(t: Tokenizer, edit: StageEdit) -> Tokenizer | None:
    how, names, other = edit.how, edit.stages, edit.other
    if how == "extra":
        step = EXTRA_STEPS[other][1]()
        return replace(
            t, splitters=(step, *t.splitters) if names == "first" else (*t.splitters, step)
        )
    stages = named_stages(t)
    if not (found := stages.get(names.partition("+")[0])):
        return None
    if how == "after":
        if not (last := stages.get(other)) or last.group != found.group:
            return None
        passed = getattr(t, found.group)[found.at + 1 : last.at + 1]
        return failing_cleanly(with_stages(t, found, [*passed, found.stage], len(passed) + 1))
    if how == "unicode":
        return with_stages(t, found, [at_version(found.stage, other)])
    if how == "first":
        return on_input(t, found.stage.normalize) if found.group == "normalizers" else None
    if how == "last":
        if found.group != "normalizers":
            return None
        return on_pieces(with_stages(t, found, []), lambda piece: [found.stage.normalize(piece)])
    if how == "becomes":
        if found.group != ("splitters" if other in EXTRA_STEPS else "normalizers"):
            return None
        new = EXTRA_STEPS[other][1]() if other in EXTRA_STEPS else _Converted(other)
        return with_stages(t, found, [new])
    if how in ("each", "once"):
        new = (_on_each_token if how == "each" else _replacing_once)(found.stage)
        return new and with_stages(t, found, [new])
    kept = [found.stage] * 2 if how == "doubled" else []
    return failing_cleanly(with_stages(t, found, kept, len(names.split("+"))))
