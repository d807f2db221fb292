"""What all readers of test vectors share.

`--corpus` reads the formats above, and two more:

- `testplans`: the TestPlans.txt of gpt-tokenizer and SharpToken, with records of `EncodingName:`,
  `Sample:` and `Encoded:` lines. A sample is the rest of its line after one space, with no escapes.
- `csv`: jtokkit's file, with the header `input,output,outputMaxTokens10`. The third column is not
  used.

Vectors for another vocabulary are skipped and counted. `gpt2` and `r50k_base` are the same one.

- A record of TestPlans.txt, or a vector with its own `vocabulary`, is read only if it names the
  vocabulary that is being checked. So vectors for probes are skipped.
- tokconform's files name their vocabulary in the first line, and jtokkit's in the file's name. They
  are skipped only if both that name and the one being checked are tiktoken encodings, since a path
  or a hub ID may be another name for the same vocabulary.
- llama.cpp's files name no vocabulary, and are always read.
"""

import re
from typing import Annotated

import msgspec

from tokconform.core.model import CheckError, well_formed
from tokconform.core.operations import DERIVED_OPS, LARGEST_LIMIT, Op, Route, spell_ids
from tokconform.corpus_files.options import shown

Id = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]

_decode_ids = msgspec.json.Decoder(list[Id]).decode
_ENCODING = re.compile(r"gpt2|[a-z]+[0-9]+k_[a-z]+")


def id_list(text: str, place: str) -> bytes:
    """Turn a list such as `[1, 2]` into an answer."""
    try:
        return spell_ids(_decode_ids(text))
    except msgspec.DecodeError:
        raise _not_ids(text, place) from None


def id_words(words: list[str], place: str) -> bytes:
    if not all(map(str.isdecimal, words)):
        raise _not_ids(" ".join(words), place)
    return id_list(f"[{', '.join(words)}]", place)


def _not_ids(text: str, place: str) -> CheckError:
    return CheckError(
        f"{place}: {shown(text)} is not a list of token IDs. "
        "Each must be a whole number from 0 to 4294967295."
    )


def text_route(op: Op | None, data: bytes) -> Route:
    if not well_formed(data):
        return Route.RAW
    return Route.TEXT if op is None or op is Op.ENCODE else op.route


def text_input(op: Op, texts: list[bytes], limit: int, place: str) -> bytes:
    """The data of a case of an operation that encodes one text or two."""
    if op in DERIVED_OPS and not all(map(well_formed, texts)):
        raise CheckError(f"{place}: the operation {op} takes only well-formed UTF-8.")
    if not 0 <= limit <= LARGEST_LIMIT:
        raise CheckError(f"{place}: a limit must be from 0 to {LARGEST_LIMIT}.")
    return op.takes.spell(*map(bytes.decode, texts), limit) if op.takes_limit else texts[0]


def batch_input(texts: list[bytes], side: str, place: str) -> bytes:
    if not (texts and all(map(well_formed, texts)) and side in ("left", "right")):
        raise CheckError(f"{place}: a batch needs well-formed texts, and the side left or right.")
    return Op.ENCODE_BATCH.takes.spell([*map(bytes.decode, texts)], side)


def other_encoding(encoding: str, vocabulary: str | None) -> str | None:
    """Return the reason to skip a vector of `encoding`, if there is one."""
    names = {"r50k_base" if name == "gpt2" else name for name in (encoding, vocabulary or encoding)}
    return f"vectors for {shown(encoding)}" if len(names) > 1 else None


def surely_other_encoding(named: str | None, vocabulary: str | None) -> str | None:
    """Skip only between tiktoken's names: a path or a hub ID may mean the same vocabulary."""
    if named and vocabulary and _ENCODING.fullmatch(named) and _ENCODING.fullmatch(vocabulary):
        return other_encoding(named, vocabulary)
    return None


def check_version(version: object, known: int, label: str) -> None:
    if type(version) is not int or version < 1:
        raise CheckError(f"{label}: the first line must give the format number, {known}.")
    if version > known:
        raise CheckError(
            f"{label} is in format {version}, and this release reads format {known}: "
            "upgrade tokconform."
        )
