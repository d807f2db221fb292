"""The whole text goes through a conversion, such as a normal form, on its way in or out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated

from tokconform.core.model import Stage
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.sites import SITES, Rewrite
from tokconform.faults.text.actions import BY_VERSION, CONVERSIONS, Action
from tokconform.faults.text.rewrites import parts_of, reproducing, words_at
from tokconform.faults.values import ValueWithOptionalEnd, one_of
from tokref import Tokenizer, unicode


@dataclass(frozen=True)
class Conversion(ValueWithOptionalEnd):
    site: Annotated[str, one_of(SITES)]
    name: Annotated[str, one_of(CONVERSIONS)]
    version: Annotated[str, one_of(["", *unicode.VERSIONS])] = ""

    def __post_init__(self) -> None:
        if self.version and self.name not in BY_VERSION:
            raise ValueError("this conversion has no version")

    def length(self) -> int:
        return 2 + bool(self.version)

    @property
    def action(self) -> Action:
        action = CONVERSIONS[self.name]
        if not self.version:
            return action
        return action._replace(change=lambda text: BY_VERSION[self.name](text, self.version))


def _converting(action: Action) -> Rewrite:
    return lambda text: parts_of(action.change(text))


def _guess_conversions(clue: Clue) -> Iterator[Conversion]:
    plain = (Conversion("input", name) for name in CONVERSIONS)
    versioned = (Conversion("input", *parts) for parts in product(BY_VERSION, unicode.VERSIONS))
    return reproducing(clue, {one: _converting(one.action) for one in (*plain, *versioned)})


def _describe_conversion(t: Tokenizer, wrong: Conversion) -> Words:
    words = words_at(wrong.site, f"{SITES[wrong.site].noun} {wrong.action.phrase}", wrong.action)
    tables = f"The tables of Unicode {wrong.version} give its answers." if wrong.version else ""
    return Words.of(words.stage, words.title, words.fix, tables)


@space(
    Stage.LOAD,
    "text is converted",
    "The whole text goes through a conversion on its way in or out: SITE:CONVERSION[:VERSION].",
    example="input:lower",
    read=Conversion.read,
    guess=_guess_conversions,
    words=_describe_conversion,
)
def text_converted(t: Tokenizer, wrong: Conversion) -> Tokenizer:
    return SITES[wrong.site].apply(t, _converting(wrong.action))
