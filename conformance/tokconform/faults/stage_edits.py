"""Edits of one stage, which is found by its name.

A stage goes by the name of its class, with a number from the second of that name on. Each edit
gives None where there is no such stage, so a fault does nothing to a pipeline that lacks its stage.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tokconform.core.model import Stage
from tokconform.faults.edits import keeping_spellings, override, reclassed
from tokconform.faults.fault import Clue, fail
from tokref import Tokenizer
from tokref.normalize import Replace
from tokref.patterns.pattern import Pattern
from tokref.unicode import CharSet

GROUPS = {"normalizers": Stage.NORMALIZE, "splitters": Stage.SPLIT, "decoders": Stage.DECODE}


# What a report calls the stages whose own names no file has. The others are named as in files.
STAGE_PHRASES = {
    "control": "the deletion of control characters",
    "space": "the turning of white space into spaces",
    "ideograph": "the spacing of ideographs",
    "accent": "the stripping of accents",
    "Punctuation": "the split at punctuation",
    "WhitespaceSplit": "the split at white space",
    "mark": "the StripAccents step",
    "nmt_control": "the Nmt step's deletion of control characters",
    "nmt_space": "the Nmt step's turning of characters into spaces",
    "NormalForm": "Unicode normalization",
    "MapLongest": "the character map",
    "MapClusters": "the character map",
    "SqueezeSpaces": "the removal of extra spaces",
    "SpellBytes": "the byte mapping",
    "SpellPieces": "the byte mapping",
    "PrefixSpace": "the adding of a prefix space",
    "decode-ReplaceInTokens": "the decoder's Replace step",
    "decode-StripTokens": "the decoder's Strip step",
    "decode-StripText": "the decoder's Strip step",
    "decode-DropDummyPrefix": "the removal of the dummy prefix in decoding",
    "decode-WordSuffix": "the decoder's BPEDecoder step",
    "decode-WordPrefix": "the joining of decoded tokens",
}


def stage_phrase(name: str) -> str:
    """A stage as a report names it."""
    kind, number = re.findall(r"(?s)^(.*?)(?:-([0-9]+))?$", name)[0]
    whose = "the decoder's" if kind.startswith("decode-") else "the"
    phrase = STAGE_PHRASES.get(kind, f"{whose} {kind.removeprefix('decode-')} step")
    return f"{phrase} (part {number})" if number else phrase


class PlacedStage(NamedTuple):
    group: str  # the field of Tokenizer that holds it
    at: int
    stage: Any

    @property
    def place(self) -> Stage:
        return GROUPS[self.group]


def named_stages(t: Tokenizer) -> dict[str, PlacedStage]:
    found = {}
    counts = Counter[str]()
    for group in GROUPS:
        for at, stage in enumerate(getattr(t, group)):
            name = getattr(stage, "name", "") or type(stage).__name__.lstrip("_")
            name = f"decode-{name}" if group == "decoders" else name
            counts[name] += 1
            found[name if counts[name] == 1 else f"{name}-{counts[name]}"] = PlacedStage(
                group, at, stage
            )
    return found


def with_stages(t: Tokenizer, old: PlacedStage, new: Sequence[Any], count: int = 1) -> Tokenizer:
    """The tokenizer with `new` in place of `count` stages, from `old` on."""
    stages = getattr(t, old.group)
    changes: dict[str, Any] = {old.group: (*stages[: old.at], *new, *stages[old.at + count :])}
    varied = replace(t, **changes)
    # An added token that the new stages normalize to nothing cannot be looked for.
    found = tuple(token for token in t.added if not token.normalized or varied.sought(token))
    return (
        keeping_spellings(replace(varied, added=found), t) if old.group == "normalizers" else varied
    )


def failing_cleanly(t: Tokenizer) -> Tokenizer:
    """A setting that its stage was not written for may break it, as it would break a port."""

    def guarded(inherited: Callable[..., Iterable[Any]], *arguments: Any, **named: Any) -> Any:
        try:
            return list(inherited(*arguments, **named))
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
            return fail()

    return override(t, ids=guarded, chunks=guarded)


def could_show_in(clue: Clue, name: str) -> bool:
    """Whether the stage of this name takes part in the operation that answered wrongly."""
    return clue.got.ok and name.startswith("decode-") != clue.op.takes_text


def replace_stage(t: Tokenizer, name: str, new: Callable[[Any], list[Any]]) -> Tokenizer | None:
    """Put the stages that `new` makes of this one in its place."""
    found = named_stages(t).get(name)
    return with_stages(t, found, new(found.stage)) if found else None


def without_stages(t: Tokenizer, *names: str) -> Tokenizer | None:
    varied: Tokenizer | None = t
    for name in names:
        varied = varied and replace_stage(varied, name, lambda _: [])
    return varied


def in_stage(t: Tokenizer, name: str, **methods: Callable[..., Any]) -> Tokenizer | None:
    return replace_stage(t, name, lambda stage: [override(stage, **methods)])


def reclassing_in(
    t: Tokenizer, name: str, chars: Callable[[str], CharSet], like: str
) -> Tokenizer | None:
    """The stage takes some characters for `like`. `chars` gives them for its Unicode version."""

    def vary(stage: Any) -> list[Any]:
        field = "old" if isinstance(stage, Replace) else "pattern"
        pattern: Pattern = getattr(stage, field)
        return [replace(stage, **{field: reclassed(pattern, chars(pattern.unicode), like)})]

    return replace_stage(t, name, vary)
