"""A table of the port's own replaces characters, as those for accents and quotation marks do.

A value is SITE:ROWS, as in `input:00DF=0073.0073+00F8=006F`. Each row has a character and the text
that takes its place, both as code points. All rows apply at once.
"""

from dataclasses import dataclass
from typing import Annotated, Self

from tokconform.core.model import Stage
from tokconform.faults.fault import Words, space
from tokconform.faults.sets import in_words
from tokconform.faults.sites import SITES
from tokconform.faults.text.rewrites import LiteralText
from tokconform.faults.values import Several, Value, one_of
from tokref import Tokenizer


@dataclass(frozen=True)
class Row:
    char: str
    text: str

    @classmethod
    def read(cls, written: str) -> Self:
        char, text = (LiteralText.read(part).text for part in written.split("="))
        if len(char) != 1:
            raise ValueError("a row replaces one character")
        return cls(char, text)

    def __str__(self) -> str:
        return f"{LiteralText(self.char)}={LiteralText(self.text)}"

    def say(self) -> str:
        return f"{LiteralText(self.char).say()} by {LiteralText(self.text).say()}"


@dataclass(frozen=True)
class Replacements(Value):
    site: Annotated[str, one_of(("input", "output"))]
    rows: Annotated[Several[Row], Several[Row].of(Row.read)]

    def __post_init__(self) -> None:
        if not self.rows:
            raise ValueError("a table needs a row")


def _describe(t: Tokenizer, table: Replacements) -> Words:
    site, rows = SITES[table.site], in_words([row.say() for row in table.rows])
    steps = "own steps do" if site.encoding else "decoder does"
    return Words.of(
        site.stage,
        f"characters in {site.noun} are replaced: {rows}",
        f"Change text only as the vocabulary's {steps}. One possible reason is a table of "
        "replacements in the port or in its adapter.",
    )


@space(
    Stage.LOAD,
    "characters are replaced by a table",
    "Each of some characters becomes a text of its own, on the way in or out: SITE:OLD=NEW+...",
    example="input:2019=0027+2026=002E.002E.002E",
    read=Replacements.read,
    tries=(),  # diagnose/learn/replacements.py finds its values
    words=_describe,
)
def characters_replaced(t: Tokenizer, table: Replacements) -> Tokenizer:
    texts = {ord(row.char): row.text for row in table.rows}
    return SITES[table.site].apply(t, lambda text: [text.translate(texts)])
