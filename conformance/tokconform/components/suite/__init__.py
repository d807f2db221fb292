"""Every file of the suite. Each module lists those of one part of tokenizer.json."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from tokconform.components.bases import BASES, BEFORE_BYTE_LEVEL, IdOf
from tokconform.components.suite import (
    added_tokens,
    decoders,
    format_2,
    models,
    normalizers,
    post_processors,
    pre_tokenizers,
    saved_settings,
)
from tokconform.components.variant import ABSENT, Variant
from tokconform.core.model import CheckError

_PARTS = (
    models, normalizers, pre_tokenizers, added_tokens, post_processors, decoders, saved_settings,
)  # fmt: skip


@cache
def variants() -> tuple[Variant, ...]:
    listed = [variant for part in _PARTS for variant in part.variants()]
    listed = list(_with_options(listed))
    return (*listed, *format_2.variants(listed))


def _with_options(listed: list[Variant]) -> Iterator[Variant]:
    """Tell each file the values that its fields have by default and in the component's others."""
    for variant in listed:
        options = {name: [value] for name, value in variant.defaults.items()}
        for other in listed:
            if other.component == variant.component and isinstance(other.value, dict):
                for name, value in other.value.items():
                    known = options.setdefault(name, [])
                    known += [value] * (value is not ABSENT and value not in known)
        short = {
            name: [value for value in values if _is_short(value)]
            for name, values in options.items()
            if name not in ("type", "merges")
        }
        yield replace(variant, options=short)


def _is_short(value: object) -> bool:
    """Whether a sentence can quote it. An ID cannot be quoted, since each base has its own."""
    return len(repr(value)) < 40 and IdOf.__name__ not in repr(value)


def names_under(prefix: str) -> list[str]:
    """The files that have this name, or whose names go on from it after a slash."""
    names = list(dict.fromkeys(variant.name for variant in variants()))
    if found := [name for name in names if not prefix or f"{name}/".startswith(f"{prefix}/")]:
        return found
    known = {*names, *(name.rsplit("/", parts)[0] for name in names for parts in (1, 2))}
    close = get_close_matches(prefix, sorted(known), n=1)
    raise CheckError(
        f"The component suite has no file {prefix!r}. "
        + (f"Did you mean {close[0]}? " if close else "")
        + "`tokconform list components` names them all."
    )


def in_order(names: Iterable[str], among: Sequence[Variant]) -> list[str]:
    """These files and those that they build on, each after all that it needs."""
    needs: dict[str, list[str]] = {}
    for variant in among:
        needs.setdefault(variant.name, []).extend(variant.needs)
    ordered: dict[str, None] = {}

    def visit(name: str) -> None:
        if name in needs and name not in ordered:
            for need in needs[name]:
                visit(need)
            ordered[name] = None

    names = list(names)
    splits = any(v.section == "pre_tokenizer" for v in among if v.name in names)
    for name in [*(base.file for base in BASES.values()), *BEFORE_BYTE_LEVEL * splits, *names]:
        visit(name)
    return list(ordered)
