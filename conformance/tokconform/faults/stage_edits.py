"""Edits of one stage, which is found by the name that `named_stages` gives it.

Each gives None where there is no such stage, so a fault is idle on a pipeline that lacks its stage.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tokconform.faults.edits import override, reclassed
from tokconform.faults.spaces.stages import named_stages, with_stages
from tokref import Tokenizer
from tokref.normalize import Replace
from tokref.patterns.pattern import Pattern
from tokref.unicode import CharSet


def replacing(t: Tokenizer, name: str, new: Callable[[Any], list[Any]]) -> Tokenizer | None:
    """Put the stages that `new` makes of this one in its place."""
    found = named_stages(t).get(name)
    return with_stages(t, found, new(found.stage)) if found else None


def without(t: Tokenizer, *names: str) -> Tokenizer | None:
    varied: Tokenizer | None = t
    for name in names:
        varied = varied and replacing(varied, name, lambda _: [])
    return varied


def in_stage(t: Tokenizer, name: str, **methods: Callable[..., Any]) -> Tokenizer | None:
    return replacing(t, name, lambda stage: [override(stage, **methods)])


def classing(
    t: Tokenizer, name: str, chars: Callable[[str], CharSet], like: str
) -> Tokenizer | None:
    """The stage takes some characters for `like`. `chars` gives them for its Unicode version."""

    def vary(stage: Any) -> list[Any]:
        field = "old" if isinstance(stage, Replace) else "pattern"
        pattern: Pattern = getattr(stage, field)
        return [replace(stage, **{field: reclassed(pattern, chars(pattern.unicode), like)})]

    return replacing(t, name, vary)
