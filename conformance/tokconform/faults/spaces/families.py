"""A small family of edits: one fault, whose value names a row of a table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.fault import Fault, Words
from tokref import Tokenizer


class Row(NamedTuple):
    said: str
    vary: Callable[[Tokenizer], Tokenizer | None]
    fix: str = ""  # if the family's own does not serve


def family(
    name: str, stage: Stage, title: str, fix: str, rows: Mapping[str, Row], home: str = "gpt2"
) -> Fault:
    """Of rows that answer alike, diagnosis names the first."""
    return Fault(
        name,
        stage,
        title,
        f"{title[0].upper()}{title[1:]}. In the example, {next(iter(rows.values())).said}.",
        fix,
        lambda t, row: rows[row].vary(t),
        home=home,
        example=next(iter(rows)),
        read=values.one_of(rows),
        tries=tuple(rows),
        words=lambda t, row: Words.of(stage, rows[row].said, rows[row].fix or fix),
    )
