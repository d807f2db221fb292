"""Each token's text is changed as the vocabulary is loaded, so it is wrong in both directions.

A value is CHANGE:WINNER. Where two tokens come out alike, the `first` or the `last` keeps the text.
"""

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache, partial
from typing import Annotated, Any

from tokconform.core.model import Stage
from tokconform.faults.edits import override
from tokconform.faults.fault import Clue, Words, space
from tokconform.faults.values import Value, one_of
from tokconform.faults.vocabulary.tokens import LOAD_FIX
from tokref import Tokenizer, bytelevel
from tokref.decode import BYTE_TOKEN
from tokref.models import Model
from tokref.models.bpe import MergeListBPE

FIELD_SIZES = (7, 8, 12, 15, 16, 20, 24, 31, 32, 48, 63, 64, 100, 127)  # bytes
WINNERS = ("last", "first")
Change = Callable[[bytes], bytes]


def _as_text(change: Callable[[str], str]) -> Change:
    return lambda data: change(data.decode(errors="surrogateescape")).encode(
        errors="surrogateescape"
    )


CHANGES: dict[str, tuple[str, Change]] = {
    "final-cr": ("loses a CR at its end", lambda data: data.removesuffix(b"\r")),
    "line-ends": ("loses the line ends at its end", lambda data: data.rstrip(b"\r\n")),
    "cr-as-lf": ("has CR read as LF", lambda d: d.replace(b"\r\n", b"\n").replace(b"\r", b"\n")),
    "trimmed": ("is trimmed of ASCII white space", bytes.strip),
    "trimmed-end": ("is trimmed of ASCII white space at its end", bytes.rstrip),
    "stripped": ("is trimmed of white space", _as_text(str.strip)),
    "stripped-end": ("is trimmed of white space at its end", _as_text(str.rstrip)),
    "bom": ("loses a leading BOM", lambda data: data.removeprefix("\ufeff".encode())),
    "c-string": ("ends at its first NUL", lambda data: data.partition(b"\0")[0]),
    "lower": ("is put in lower case", _as_text(str.lower)),
    "lossy": (
        "has U+FFFD for a part of a character",
        lambda d: d.decode(errors="replace").encode(),
    ),
    "filtered": ("loses any part of a character", lambda d: d.decode(errors="ignore").encode()),
    "latin-1": ("is read as Latin-1", lambda data: data.decode("latin-1").encode()),
    **{
        form: (f"is put into {form}", _as_text(partial(unicodedata.normalize, form)))
        for form in ("NFC", "NFD", "NFKC")
    },
    **{
        f"first-{size}": (f"is cut to {size} bytes", partial(lambda n, data: data[:n], size))
        for size in FIELD_SIZES
    },
}


@dataclass(frozen=True)
class Stored(Value):
    change: Annotated[str, one_of(CHANGES)]
    winner: Annotated[str, one_of(WINNERS)]


def _respelled(byte_level: bool, name: str, token: str) -> str:
    change = CHANGES[name][1]
    if byte_level:
        return bytelevel.spell(change(bytelevel.unspell(token)))
    return token if BYTE_TOKEN.fullmatch(token) else change(token.encode()).decode(errors="ignore")


def _decoding(t: Tokenizer, name: str) -> Tokenizer:
    added = {token.id for token in t.added}
    respell = partial(_respelled, t.model.byte_level, name)
    return override(t, spelling=lambda inner, n: inner(n) if n in added else respell(inner(n)))


@dataclass(frozen=True)
class _Table:
    """A model's table as the key of a cache. It is equal to itself alone."""

    identity: int
    entries: Mapping[str, Any] = field(compare=False)


# Diagnosis tries hundreds of other faults together with this one. All share its large tables.
@lru_cache(maxsize=8)
def _stored_table(table: _Table, vocab: _Table, byte_level: bool, stored: Stored) -> dict[str, Any]:
    order = sorted(vocab.entries, key=vocab.entries.__getitem__, reverse=stored.winner == "first")
    return {
        new: table.entries[token]
        for token in order
        if token in table.entries and (new := _respelled(byte_level, stored.change, token))
    }


@lru_cache(maxsize=8)
def _stored_model(model: Model, stored: Stored) -> Model:
    given: Any = model
    tables = {
        part.name: _Table(id(table), table)
        for part in fields(given)
        if isinstance(table := getattr(model, part.name), Mapping)
    }
    changed = {
        name: _stored_table(table, tables["vocab"], model.byte_level, stored)
        for name, table in tables.items()
    }
    varied: Model = replace(given, **changed)
    return varied


def _guess(clue: Clue) -> Iterator[Stored]:
    """Building a vocabulary is slow, so a change must first fit the failure's own tokens."""
    t = clue.varied
    if not (clue.expected.ok and clue.op.gives_ids):
        return  # this mistake is proposed only from a failure in encoding
    ids, got = clue.expected.ids, clue.got.ids if clue.got.ok else []
    tokens = {t.spellings.get(n, "") for n in (*ids, *got)}

    def text(tokenizer: Tokenizer, ids: list[int]) -> bytes:
        return b"".join(tokenizer.token_bytes(n) for n in ids if n in t.spellings)

    for name in CHANGES:
        changes = any(_respelled(t.model.byte_level, name, token) != token for token in tokens)
        if changes and (not clue.got.ok or text(_decoding(t, name), got) == text(t, ids)):
            yield from (Stored(name, winner) for winner in WINNERS)


def _describe(t: Tokenizer, stored: Stored) -> Words:
    phrase = f"each token of the vocabulary {CHANGES[stored.change][0]}"
    more = f"Of tokens that come out alike, the {stored.winner} is produced."
    return Words.of(Stage.LOAD, phrase, LOAD_FIX, more)


@space(
    Stage.LOAD,
    "tokens are changed as they are loaded",
    "Each token is trimmed, cut or converted in the port's tables: CHANGE:WINNER.",
    example="final-cr:last",
    home="mistral",
    read=Stored.read,
    guess=_guess,
    words=_describe,
)
def tokens_stored(t: Tokenizer, stored: Stored) -> Tokenizer | None:
    if isinstance(t.model, MergeListBPE):
        return None  # the merges would still have the old spellings
    decoding = _decoding(t, stored.change)
    varied = replace(t, model=_stored_model(t.model, stored))
    return override(varied, spelling=lambda _, n: decoding.spelling(n))
