"""A setting of the model, of a stage or of the added tokens has another value.

Settings are the fields of the dataclasses that describe a tokenizer, so a new stage or a new family
of models gets these edits by being declared.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from enum import Enum
from types import NoneType
from typing import Any, Literal, Self, get_args, get_origin

from tokconform.core.model import Stage
from tokconform.faults.edits import keeping_spellings, seeking, with_model
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.stage_edits import (
    could_show_in,
    failing_cleanly,
    named_stages,
    stage_phrase,
    with_stages,
)
from tokconform.faults.text.rewrites import LiteralText
from tokconform.faults.values import Value
from tokref import Tokenizer, unicode
from tokref.added import AddedToken
from tokref.normalize import SPACE_MARK

MODEL, ADDED = "model", "added"  # beside the stages, these have settings too
NO_LIMIT = 10**9
# What each field means. Files spell these in many ways, and some are in no file at all.
MEANINGS = {
    "byte_level": "the spelling of text as bytes",
    "whole_piece": "the look-up of whole pieces",
    "prefix": "the prefix",
    "suffix": "the end-of-word suffix",
    "byte_fallback": "byte fallback",
    "unknown": "the unknown token",
    "fuse_unknown": "the fusing of unknown tokens",
    "user_defined": "the set of user-defined tokens",
    "protected": "the set of user-defined tokens",
    "lowest_score": "the lowest score",
    "unknown_penalty": "the penalty for an unknown character",
    "single_precision": "the rounding of sums to 32 bits",
    "rebase_beyond": "the sum at which sums start again from 0",
    "max_chars": "the most characters of a word",
    "form": "the normal form",
    "unicode": "the version of Unicode",
    "old": "the text that is replaced",
    "new": "the replacement",
    "to_empty": "the prefixing of empty text",
    "left": "stripping on the left",
    "right": "stripping on the right",
    "behavior": "the treatment of a match",
    "invert": "the inversion of the pattern",
    "mark": "the mark for a space",
    "prepend": "the rule for prepending the mark",
    "length": "the length of a piece",
    "max_cluster_bytes": "the most bytes of a cluster that is mapped whole",
    "spoils_run": "the replacement of every byte of an ill-formed run",
    "char": "the character that is stripped",
    "start": "the number stripped from the start",
    "stop": "the number stripped from the end",
    "count": "the number stripped from the start",
    "repeat": "the removal of all leading marks",
    "prepended": "the removal of the first token's marks",
    "cleanup": "the clean-up of spaces",
    "pad": "the padding token",
    "delimiter": "the word delimiter",
}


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
        # In a vocabulary that does not write spaces so, the mark would stand for any rare symbol.
        marks = [SPACE_MARK] * (SPACE_MARK in clue.varied.model.vocab)
        return ["", " ", *marks, *[None] * (NoneType in get_args(annotation))]
    return []


def _write(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None or isinstance(value, frozenset):
        return "none"
    if isinstance(value, str) and not (value.isascii() and value.replace(".", "").isalnum()):
        return f"text.{LiteralText(value)}"
    return str(value)


def _read(written: str, now: Any) -> Any:
    """The value that `_write` spelled, for a field whose right value is `now`."""
    if isinstance(now, bool):
        return written == "on"
    if written == "none":
        return frozenset() if isinstance(now, frozenset) else None
    if written.startswith("text."):
        return LiteralText.read(written.removeprefix("text.")).text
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


def _guess_settings(clue: Clue) -> Iterator[Setting]:
    for name, owner in _owners(clue.varied).items():
        for field in fields(owner) if could_show_in(clue, name) else ():
            now = getattr(owner, field.name)
            others = _other_values(field.name, field.type, now, clue)
            yield from (Setting(name, field.name, _write(v)) for v in others if v != now)
    flags = [field.name for field in fields(AddedToken) if field.type is bool]
    for flag in flags if could_show_in(clue, ADDED) else ():
        yield from (Setting(ADDED, flag, value) for value in ("on", "off"))


def _shown(value: Any) -> str:
    if isinstance(value, frozenset):
        return f"one of {len(value)} tokens" if value else "empty"
    if value == NO_LIMIT:
        return "unlimited"
    if isinstance(value, str) and value not in unicode.VERSIONS:
        return ascii(str(value)) if value else "empty"
    return _write(value)


def _describe_setting(t: Tokenizer, wrong: Setting) -> Words:
    if wrong.owner == ADDED:
        phrase = f"every added token is matched as if {wrong.field} were {wrong.value}"
        having = sum(bool(getattr(token, wrong.field, False)) for token in t.added)
        fix = f"In this vocabulary it is on for {having:,} of the {len(t.added):,} added tokens."
        return Words.of(Stage.ADDED_TOKENS, phrase, fix)
    found = named_stages(t).get(wrong.owner)
    right = getattr(_owners(t).get(wrong.owner), wrong.field, None)
    new = _read(wrong.value, right) if right is not None else wrong.value
    whose = stage_phrase(wrong.owner) if found else "the model"
    meaning = MEANINGS.get(wrong.field, wrong.field)
    phrase = f"{whose} behaves as if {meaning} were {_shown(new)}"
    fix = f"For this vocabulary, {meaning} is {_shown(right)}."
    return Words.of(found.place if found else Stage.MERGE, phrase, fix)


@space(
    Stage.LOAD,
    "a setting has another value",
    "A field of the model, of a stage or of the added tokens is misread: OWNER.FIELD:VALUE.",
    example="added.lstrip:on",
    read=Setting.read,
    guess=_guess_settings,
    words=_describe_setting,
)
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
        return failing_cleanly(with_model(t, varied))
    return failing_cleanly(with_stages(t, named_stages(t)[wrong.owner], [varied]))
