"""A small space of edits whose value is the name of one variant in a table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.fault import Clue, Fault, Words
from tokref import Tokenizer

Fix = str | Callable[[Tokenizer], str]  # a function, where the advice depends on the vocabulary


class Variant(NamedTuple):
    phrase: str  # how a port with it behaves, as a clause
    vary: Callable[[Tokenizer], Tokenizer | None]
    fix: Fix = ""  # if that of the space does not serve
    stage: Stage | None = None  # likewise


def space_of_variants(
    name: str,
    stage: Stage,
    title: str,
    fix: Fix,
    variants: Mapping[str, Variant],
    home: str = "gpt2",
    worth_trying: Callable[[Clue], object] | None = None,
) -> Fault:
    """Of variants that answer alike, the first is named. All are tried, if a clue is worth it."""

    def words(t: Tokenizer, chosen: str) -> Words:
        variant = variants[chosen]
        advice = variant.fix or fix
        sentence = advice if isinstance(advice, str) else advice(t)
        return Words.of(variant.stage or stage, variant.phrase, sentence)

    example = next(iter(variants))
    return Fault(
        name,
        stage,
        title,
        f"{title[0].upper()}{title[1:]}. In the example, {variants[example].phrase}.",
        "",
        lambda t, chosen: variants[chosen].vary(t),
        home=home,
        example=example,
        read=values.one_of(variants),
        tries=tuple(variants),
        guess=worth_trying and (lambda clue: variants if worth_trying(clue) else ()),
        words=words,
    )
