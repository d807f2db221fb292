"""The port has its own list of added tokens, such as that of an older release of the model.

A value is MISSING;MOVED;INVENTED. Its parts are written as the values of added-token-missing,
special-id-wrong and special-invented are, and any of them may be empty.
"""

from dataclasses import dataclass, replace
from typing import Self

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.added.known import special_invented
from tokconform.faults.fault import Words, space
from tokconform.faults.sets import in_words
from tokconform.faults.values import NamedToken, Renumbering, Several, Value
from tokconform.faults.vocabulary.known import special_id_wrong
from tokref import Tokenizer

TITLE = "the list of added tokens is not the vocabulary's"


@dataclass(frozen=True)
class AddedList(Value):
    missing: Several[int]
    moved: Several[Renumbering]
    invented: Several[NamedToken]

    @classmethod
    def read(cls, written: str) -> Self:
        missing, moved, invented = written.split(";", 2)
        read_runs = Several[Renumbering].of(Renumbering.read)
        read_tokens = Several[NamedToken].of(NamedToken.read)
        return cls(values.ids(missing), read_runs(moved), read_tokens(invented))

    def __str__(self) -> str:
        return f"{self.missing};{self.moved};{self.invented}"


def _describe(t: Tokenizer, own: AddedList) -> Words:
    def moved(run: Renumbering) -> str:
        if run.first == run.last:
            return f"ID {run.first} becomes {run.wrong}"
        return f"IDs {run.first} to {run.last} are numbered from {run.wrong}"

    sentences = {
        "It lacks {}.": [ascii(a.content) for a in t.added if a.id in own.missing],
        "In it, {}.": [*map(moved, own.moved)],
        "It also has {}.": [f"{token.spelling!a} as {token.id}" for token in own.invented],
    }
    return Words.of(
        Stage.ADDED_TOKENS,
        TITLE,
        "Use just the added tokens that the vocabulary declares, each with its ID. One possible "
        "reason is a built-in list for another release of the model.",
        " ".join(form.format(in_words(parts)) for form, parts in sentences.items() if parts),
    )


@space(
    Stage.ADDED_TOKENS,
    TITLE,
    "Some added tokens are missing, have other IDs, or are made up: MISSING;MOVED;INVENTED.",
    example="100257;100258-100260:100257;<|im_end|>:100265",
    read=AddedList.read,
    tries=(),  # diagnose/learn/added_tokens.py finds its values
    words=_describe,
    home="cl100k_base",
)
def added_list(t: Tokenizer, own: AddedList) -> Tokenizer:
    kept = replace(t, added=tuple(token for token in t.added if token.id not in own.missing))
    return special_invented(special_id_wrong(kept, own.moved), own.invented)
