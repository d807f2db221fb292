"""NFKC and two lists of characters stand in for the precompiled character map.

A value is VERSION:WHEN:DELETED:SPACES, as in `15.0:before:[Cc]:[White_Space]`. The lists are
applied before NFKC or after it, and an empty one is written `none`.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any

from tokconform.core.model import Stage
from tokconform.faults.fault import Words, space
from tokconform.faults.sets import Chars, Terms
from tokconform.faults.text.character_map import instead_of_map
from tokconform.faults.values import Value, one_of
from tokref import Tokenizer, unicode
from tokref.normalize import NormalForm, Normalizer

WHEN = ("before", "after")


class Listed(Chars):
    """A set of characters that may be empty."""

    @classmethod
    def read(cls, written: str) -> "Listed":
        return cls(()) if written == "none" else super().read(written)

    def __str__(self) -> str:
        return super().__str__() if self.terms else "none"


NO_CHARACTERS = Listed(())


@dataclass(frozen=True)
class OwnNormalizer(Value):
    version: Annotated[str, one_of(unicode.VERSIONS)]
    when: Annotated[str, one_of(WHEN)] = WHEN[0]
    deleted: Listed = NO_CHARACTERS
    spaces: Listed = NO_CHARACTERS

    def with_list(self, name: str, terms: Terms) -> "OwnNormalizer":
        changes: dict[str, Any] = {name: Listed(terms)}
        return replace(self, **changes)


@dataclass(frozen=True)
class _Lists(Normalizer):
    deleted: Terms
    spaces: Terms

    def normalize(self, text: str) -> str:
        deleted, spaces = _finder(self.deleted), _finder(self.spaces)
        return spaces.sub(" ", deleted.sub("", text))


@lru_cache(maxsize=64)
def _finder(terms: Terms) -> re.Pattern[str]:
    return re.compile(Chars(terms).set.as_regex())


def _describe(t: Tokenizer, own: OwnNormalizer) -> Words:
    steps = [f"deletes {own.deleted.say()}"] if own.deleted.terms else []
    steps += [f"makes spaces of {own.spaces.say()}"] if own.spaces.terms else []
    lists = f" {own.when.capitalize()} that, it {'; and it '.join(steps)}." if steps else ""
    return Words.of(
        Stage.NORMALIZE,
        f"NFKC{' and lists of characters stand' if steps else ' stands'} in for the character map",
        "Apply the vocabulary's precompiled character map, and change the text in no other way.",
        f"The port applies NFKC of Unicode {own.version}.{lists}",
    )


@space(
    Stage.NORMALIZE,
    "NFKC and lists of characters stand in for the character map",
    "Some characters are deleted or become spaces, before or after NFKC: "
    "VERSION:WHEN:DELETED:SPACES.",
    example="15.0:before:[Cf]:[White_Space]",
    read=OwnNormalizer.read,
    tries=(),  # diagnose/learn/character_map.py finds its values
    words=_describe,
    home="t5",
)
def own_normalizer(t: Tokenizer, own: OwnNormalizer) -> Tokenizer | None:
    steps = [_Lists(own.deleted.terms, own.spaces.terms), NormalForm("NFKC", own.version)]
    return instead_of_map(t, lambda _: steps if own.when == "before" else steps[::-1])
