"""The places at which text passes through a tokenizer, and so can be rewritten or cut."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tokconform.core.model import Stage
from tokconform.faults.edits import on_pieces, override
from tokconform.faults.fault import Clue
from tokref import Tokenizer, bytelevel
from tokref.added import Segment
from tokref.decode import BYTE_TOKEN
from tokref.normalize import SPACE_MARK

# Gives the parts that go on instead of a text, each by itself. It may raise `Failure`.
Rewrite = Callable[[str], list[str]]
WORD = f"{SPACE_MARK}*[^{SPACE_MARK}]+|{SPACE_MARK}+"  # in SentencePiece, where no token spans two


class Site(NamedTuple):
    noun: str
    stage: Stage
    apply: Callable[[Tokenizer, Rewrite], Tokenizer]
    encoding: bool = True
    is_in: Callable[[Tokenizer], object] = lambda t: True  # false where an earlier site is the same


def _input(t: Tokenizer, rewrite: Rewrite) -> Tokenizer:
    def ids(inherited: Callable[[str, bool], list[int]], text: str, special: bool) -> list[int]:
        return [n for part in rewrite(text) or [""] for n in inherited(part, special)]

    return override(t, ids=ids)


def _segment(t: Tokenizer, rewrite: Rewrite) -> Tokenizer:
    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        return [
            segment._replace(text=part)
            for segment in inherited(text, special)
            for part in ([segment.text] if segment.token else rewrite(segment.text))
            if part
        ]

    def scanner(inherited: Callable[[bool], Any], normalized: bool) -> Any:
        found = inherited(normalized)
        return found if normalized else override(found, cut=cut)

    return override(t, scanner=scanner)


def _normalizer(t: Tokenizer, rewrite: Rewrite) -> Tokenizer:
    def cut(inherited: Callable[[str, bool], list[Segment]], text: str, special: bool) -> Any:
        return [segment for part in rewrite(text) for segment in inherited(part, special)]

    def scanner(inherited: Callable[[bool], Any], normalized: bool) -> Any:
        found = inherited(normalized)
        return override(found, cut=cut) if normalized else found

    return override(t, scanner=scanner)


def _normalized(t: Tokenizer, rewrite: Rewrite) -> Tokenizer:
    def split(inherited: Callable[[str, bool], list[str]], text: str, first: bool) -> list[str]:
        parts = enumerate(filter(None, rewrite(text)))
        return [piece for n, part in parts for piece in inherited(part, first and not n)]

    return override(t, split=split)


def _word(t: Tokenizer, rewrite: Rewrite) -> Tokenizer:
    return on_pieces(t, lambda text: [p for word in re.findall(WORD, text) for p in rewrite(word)])


def _output(t: Tokenizer, rewrite: Rewrite) -> Tokenizer:
    return override(t, chunks=lambda chunks, ids, exact: rewrite("".join(chunks(ids, exact))))


def _token(t: Tokenizer, rewrite: Rewrite) -> Tokenizer:
    def changed(_: int, data: bytes) -> bytes:
        text = "".join(rewrite(data.decode(errors="surrogateescape")))
        return text.encode(errors="surrogateescape")

    return on_token_bytes(t, changed)


def on_token_bytes(t: Tokenizer, change: Callable[[int, bytes], bytes]) -> Tokenizer:
    """Decode each token as the bytes that `change` gives for its ID and its own bytes."""

    def spelling(inherited: Callable[[int], str], token_id: int) -> str:
        spelled = inherited(token_id)
        data = bytes_of_spelling(t, spelled)
        new = change(token_id, data)
        return spelled if new == data else spelling_of_bytes(t, new)

    return override(t, spelling=spelling)


def texts_at(site: Site, clue: Clue) -> list[str]:
    """The texts of a failure that pass a site."""
    texts: list[str] = []

    def watch(text: str) -> list[str]:
        texts.append(text)
        return [text]

    clue.is_reproduced_by(site.apply(clue.varied, watch))
    return texts


def bytes_of_spelling(t: Tokenizer, spelled: str) -> bytes:
    if t.model.byte_level:
        return bytelevel.unspell(spelled)
    byte = BYTE_TOKEN.fullmatch(spelled)
    return bytes([int(byte[1], 16)]) if byte else spelled.replace(SPACE_MARK, " ").encode()


def spelling_of_bytes(t: Tokenizer, data: bytes) -> str:
    if t.model.byte_level:
        return bytelevel.spell(data)
    if len(data) == 1 and not data.isascii():
        return f"<0x{data[0]:02X}>"
    text = data.decode(errors="replace")
    return text.replace(" ", SPACE_MARK) if SPACE_MARK in t.model.vocab else text


SITES = {
    "input": Site("the input", Stage.NORMALIZE, _input),
    "segment": Site(
        "the text between added tokens", Stage.NORMALIZE, _segment, is_in=lambda t: t.added
    ),
    "normalizer": Site(
        "the normalizer's output",
        Stage.NORMALIZE,
        _normalizer,
        is_in=lambda t: t.normalizers and t.scanners[1].tokens,
    ),
    "normalized": Site(
        "the normalized text", Stage.NORMALIZE, _normalized, is_in=lambda t: t.normalizers
    ),
    "piece": Site("each piece", Stage.SPLIT, on_pieces, is_in=lambda t: t.splitters),
    "word": Site(
        "each word",
        Stage.SPLIT,
        _word,
        is_in=lambda t: not t.splitters and SPACE_MARK in t.model.vocab,
    ),
    "output": Site("the decoded text", Stage.DECODE, _output, encoding=False),
    "token": Site("each decoded token", Stage.DECODE, _token, encoding=False),
}
