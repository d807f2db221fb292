"""Settings and stages: a declared field has another value, or a stage is lost, doubled or moved.

Nothing here names a family of models. Settings are the fields of the dataclasses that describe a
tokenizer, and stages are the members of its tuples, so a new family gets these edits by being
declared. A stage goes by the name of its class, with a number from the second of that name on.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args, get_origin

from tokconform.core.model import Stage
from tokconform.faults.edits import keeping_spellings, on_pieces, override, seeking
from tokconform.faults.fault import Clue, Words, fail, fault
from tokconform.faults.spaces.text import CONVERSIONS
from tokconform.faults.spaces.text import Literal as Text
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, unicode
from tokref.added import AddedToken
from tokref.decode import ReplaceInTokens
from tokref.normalize import SPACE_MARK, Replace
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Behavior, PrefixSpace, Split

GROUPS = {"normalizers": Stage.NORMALIZE, "splitters": Stage.SPLIT, "decoders": Stage.DECODE}
MODEL, ADDED = "model", "added"  # beside the stages, these have settings too
NO_LIMIT = 10**9
LONGEST_RUN = 3  # of stages that are lost together, as the parts of one component are


class Placed(NamedTuple):
    group: str  # the field of Tokenizer that holds it
    at: int
    stage: Any

    @property
    def place(self) -> Stage:
        return GROUPS[self.group]


def named_stages(t: Tokenizer) -> dict[str, Placed]:
    found = {}
    counts = Counter[str]()
    for group in GROUPS:
        for at, stage in enumerate(getattr(t, group)):
            name = getattr(stage, "name", "") or type(stage).__name__.lstrip("_")
            name = f"decode-{name}" if group == "decoders" else name
            counts[name] += 1
            found[name if counts[name] == 1 else f"{name}-{counts[name]}"] = Placed(
                group, at, stage
            )
    return found


def with_stages(t: Tokenizer, old: Placed, new: Sequence[Any], count: int = 1) -> Tokenizer:
    """The tokenizer with `new` in place of `count` stages, from `old` on."""
    stages = getattr(t, old.group)
    changes: dict[str, Any] = {old.group: (*stages[: old.at], *new, *stages[old.at + count :])}
    varied = replace(t, **changes)
    # An added token that the new stages normalize to nothing cannot be looked for.
    found = tuple(token for token in t.added if not token.normalized or varied.sought(token))
    return (
        keeping_spellings(replace(varied, added=found), t) if old.group == "normalizers" else varied
    )


def _failing_cleanly(t: Tokenizer) -> Tokenizer:
    """A setting that its stage was not written for may break it, as it would break a port."""

    def guarded(inherited: Callable[..., Iterable[Any]], *arguments: Any, **named: Any) -> Any:
        try:
            return list(inherited(*arguments, **named))
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
            return fail()

    return override(t, ids=guarded, chunks=guarded)


def _what_it_does(stage: Any) -> str:
    """A stage's settings, for a reader who knows it by another name."""
    settings = (getattr(stage, f.name) for f in fields(stage) if f.name not in ("name", "unicode"))
    shown = [
        s.source if isinstance(s, Pattern) else ascii(s) if isinstance(s, str) else _what_it_does(s)
        for s in settings
        if (isinstance(s, Pattern | str) and not isinstance(s, Enum)) or is_dataclass(s)
    ]
    return ", ".join(filter(None, shown))


def _stage_said(t: Tokenizer, name: str) -> str:
    found = named_stages(t).get(name)
    settings = _what_it_does(found.stage) if found else ""
    return f"{name} ({settings})" if settings else name


def _other_values(name: str, annotation: Any, now: Any, clue: Clue) -> Iterable[Any]:
    if isinstance(now, bool):
        return [not now]
    if isinstance(now, Enum):
        return list(type(now))
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    if name == "unicode":
        return unicode.VERSIONS
    if isinstance(now, int | float):
        sizes = len(clue.text) - 1, len(clue.data) - 1
        return [type(now)(n) for n in (NO_LIMIT, now - 1, now + 1, *sizes, 2 * now, 0)]
    if isinstance(now, frozenset):
        return [frozenset()]
    if isinstance(now, str) and name != "name":
        return ["", " ", SPACE_MARK, *[None] * (NoneType in get_args(annotation))]
    return []


def _write(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None or isinstance(value, frozenset):
        return "none"
    if isinstance(value, str) and not (value.isascii() and value.replace(".", "").isalnum()):
        return f"text.{Text(value)}"
    return str(value)


def _read(written: str, now: Any) -> Any:
    """The value that `_write` spelled, for a field whose right value is `now`."""
    if isinstance(now, bool):
        return written == "on"
    if written == "none":
        return frozenset() if isinstance(now, frozenset) else None
    if written.startswith("text."):
        return Text.read(written.removeprefix("text.")).text
    return type(now)(written)


@dataclass(frozen=True)
class Setting(Value):
    owner: str
    field: str
    value: str  # as `_write` spells it, since only the owner knows its type

    @classmethod
    def read(cls, written: str) -> Self:
        path, value = written.split(":")
        owner, field = path.split(".")
        return cls(owner, field, value)

    def __str__(self) -> str:
        return f"{self.owner}.{self.field}:{self.value}"


def _owners(t: Tokenizer) -> dict[str, Any]:
    return {MODEL: t.model, **{name: found.stage for name, found in named_stages(t).items()}}


def _on_its_side(clue: Clue, name: str) -> bool:
    return clue.got.ok and name.startswith("decode-") != clue.op.takes_text


def _guess_settings(clue: Clue) -> Iterator[Setting]:
    for name, owner in _owners(clue.varied).items():
        for field in fields(owner) if _on_its_side(clue, name) else ():
            now = getattr(owner, field.name)
            others = _other_values(field.name, field.type, now, clue)
            yield from (Setting(name, field.name, _write(v)) for v in others if v != now)
    flags = [field.name for field in fields(AddedToken) if field.type is bool]
    for flag in flags if _on_its_side(clue, ADDED) else ():
        yield from (Setting(ADDED, flag, value) for value in ("on", "off"))


def _describe_setting(t: Tokenizer, setting: Setting) -> Words:
    owner, field, value = setting.owner, setting.field, setting.value
    if owner == ADDED:
        said = f"every added token is matched as if {field} were {value}"
        return Words.of(Stage.ADDED_TOKENS, said, f"Read each token's own {field} from the file.")
    found = named_stages(t).get(owner)
    right = getattr(_owners(t).get(owner), field, None)
    new = _read(value, right) if right is not None else value
    whose = f"the stage {owner}" if found else f"the {type(t.model).__name__} model"

    def shown(value: Any) -> str:
        if isinstance(value, frozenset):
            return f"{len(value)} tokens" if value else "empty"
        return (
            "unlimited"
            if value == NO_LIMIT
            else ascii(str(value))
            if isinstance(value, str)
            else _write(value)
        )

    said = f"{field} is {shown(new)} in {whose}"
    fix = f"For this vocabulary {field} is {shown(right)}: read it from the file."
    return Words.of(found.place if found else Stage.MERGE, said, fix)


@fault(Stage.LOAD, "a setting has another value",
    "A field of the model, of a stage or of the added tokens is misread: OWNER.FIELD:VALUE.",
    "Read the setting from the vocabulary's file.",
    example="added.lstrip:on", read=Setting.read, guess=_guess_settings,
    words=_describe_setting)  # fmt: skip
def setting(t: Tokenizer, wrong: Setting) -> Tokenizer | None:
    owners = {**_owners(t), ADDED: t.added[0] if t.added else None}
    owner: Any = owners.get(wrong.owner)
    if owner is None or wrong.field not in (field.name for field in fields(owner)):
        return None
    try:
        change = {wrong.field: _read(wrong.value, getattr(owner, wrong.field))}
        varied = replace(owner, **change)
    except (TypeError, ValueError, LookupError):
        return None
    if wrong.owner == ADDED:
        if wrong.field == "normalized":  # this flag chooses the scanner, so no scanner can vary it
            return keeping_spellings(
                replace(t, added=tuple(replace(a, **change) for a in t.added)), t
            )
        return seeking(t, lambda token: replace(token, **change))
    if wrong.owner == MODEL:
        return _failing_cleanly(replace(t, model=varied))
    return _failing_cleanly(with_stages(t, named_stages(t)[wrong.owner], [varied]))


def _matching(source: str, behavior: Behavior = Behavior.ISOLATED) -> Callable[[], Any]:
    return lambda: Split(Pattern(source, Dialect.RUST), behavior, name="Extra")


# Steps that libraries run by default, or that other vocabularies have.
EXTRA_STEPS: dict[str, tuple[str, Callable[[], Any]]] = {
    "gpt2-split": ("a split by GPT-2's pattern, as use_regex asks", _matching(families.GPT2)),
    "llama3-split": ("a split by Llama 3's pattern", _matching(families.LLAMA3)),
    "words": (
        r"a split into \w+|[^\w\s]+ that drops white space",
        lambda: Split(Pattern(r"\w+|[^\w\s]+", Dialect.RUST), Behavior.REMOVED, True, "Extra"),
    ),
    "white-space": ("a split that drops white space", _matching(r"\s", Behavior.REMOVED)),
    "before-spaces": ("a cut before each space", _matching("[ ▁]", Behavior.MERGED_WITH_NEXT)),
    "before-runs": ("a cut before each run of spaces", _matching("[ ▁]+[^ ▁]*")),
    "digits": ("a split that isolates each digit", _matching(r"\p{N}")),
    "numbers": ("a split that isolates runs of digits", _matching(r"\p{N}+")),
    "punctuation": ("a split that isolates punctuation", _matching(r"[\p{P}$+<=>^`|~]")),
    "prefix-space": ("a step that puts a space before the text", PrefixSpace),
}


@dataclass(frozen=True)
class _Converted:
    """A normalizer that stands in for the declared one."""

    conversion: str

    def normalize(self, text: str) -> str:
        return CONVERSIONS[self.conversion].change(text)


_STAND_INS = [name for name, action in CONVERSIONS.items() if not action.cuts]
_HOW = {
    "lost": ("the stage {stage} is left out", "Run it: the vocabulary declares it."),
    "doubled": ("the stage {stage} runs twice", "Run it once."),
    "after": ("the stage {stage} runs after {other}", "Run the stages in their declared order."),
    "last": ("the stage {stage} runs on each piece, after the split", "Run it before the split."),
    "each": ("the stage {stage} runs on each token by itself", "Run it once, on all the tokens."),
    "once": ("the stage {stage} replaces only its first match", "Replace every match."),
    "becomes": ("in place of the stage {stage}, {other}", "Follow what the vocabulary declares."),
    "extra": ("an extra step runs {stage}: {other}", "Run only the steps that the file declares."),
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
class StageEdit(Value):
    how: Annotated[str, one_of(_HOW)]
    stages: str  # a name, or several joined by +; for an extra step, `first` or `last`
    other: str = ""

    def __post_init__(self) -> None:
        allowed = {"extra": [*EXTRA_STEPS], "becomes": [*EXTRA_STEPS, *_STAND_INS]}
        if self.other not in allowed.get(self.how, [self.other]):
            raise ValueError("there is no such step")

    @classmethod
    def read(cls, written: str) -> Self:
        return super().read(written if written.count(":") > 1 else f"{written}:")

    def __str__(self) -> str:
        return super().__str__().removesuffix(":")

    def length(self) -> int:
        return 1 + len(self.stages.split("+")) + bool(self.other)


def _guess_edits(clue: Clue) -> Iterator[StageEdit]:
    stages = {n: s for n, s in named_stages(clue.varied).items() if _on_its_side(clue, n)}
    for name, found in stages.items():
        later = [n for n, s in stages.items() if s.group == found.group and s.at > found.at]
        for more in range(LONGEST_RUN):
            yield StageEdit("lost", "+".join([name, *later[:more]]))
        yield from (StageEdit(how, name) for how in ("doubled", "each", "once"))
        yield from (StageEdit("after", name, other) for other in later)
        if found.group == "normalizers":
            yield StageEdit("last", name)
            yield from (StageEdit("becomes", name, other) for other in _STAND_INS)
        elif found.group == "splitters":
            yield from (StageEdit("becomes", name, other) for other in EXTRA_STEPS)
    if clue.op.takes_text and clue.got.ok:
        for when in ("last", "first"):
            yield from (StageEdit("extra", when, step) for step in EXTRA_STEPS)


def _describe_edit(t: Tokenizer, edit: StageEdit) -> Words:
    how, names, other = edit.how, edit.stages, edit.other
    found = named_stages(t).get(names.partition("+")[0])
    if other in EXTRA_STEPS:
        other = f"there is {EXTRA_STEPS[other][0]}" if how == "becomes" else EXTRA_STEPS[other][0]
    elif how == "becomes":
        other = f"the text {CONVERSIONS[other].said}"
    title, fix = _HOW[how]
    stages = " and ".join(_stage_said(t, name) for name in names.split("+"))
    said = title.format(stage=names.replace("+", " and "), other=other)
    more = f"The vocabulary declares {stages}." if found and stages != names else ""
    return Words.of(found.place if found else Stage.SPLIT, said, fix, more)


@fault(Stage.LOAD, "the stages differ",
    "A stage is lost, doubled, moved or replaced, or there is an extra one: HOW:STAGE[:OTHER].",
    "Run the stages that the vocabulary declares, in their order.",
    example="extra:last:digits", read=StageEdit.read, guess=_guess_edits,
    words=_describe_edit)  # fmt: skip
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
        return _failing_cleanly(with_stages(t, found, [*passed, found.stage], len(passed) + 1))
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
    return _failing_cleanly(with_stages(t, found, kept, len(names.split("+"))))
