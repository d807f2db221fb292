"""What each stage of the pipeline makes of one text."""

from collections.abc import Iterable
from typing import NamedTuple

from tokref.added import AddedToken, Segment
from tokref.description import Description
from tokref.spans import Span, Spanned, Token


class _Fields(NamedTuple):
    offset: int  # in bytes, within all that its stage produced
    data: bytes
    id: int | None = None


class Fragment(_Fields):
    """A segment, a piece or a token, according to the stage that produced it."""

    # The bytes of the input that it came from, before any trimming; None for a wrapper token.
    # This is not a field of the tuple, so that a fragment still unpacks to three values.
    source: Span | None = None


class Trace(NamedTuple):
    added_tokens: list[Fragment]
    normalize: list[Fragment]
    split: list[Fragment]
    merge: list[Fragment]
    wrap: list[Fragment]


def trace_of(
    tokenizer: Description,
    raw: list[Segment],
    pieces: list[tuple[Segment, list[str]]],
    tokens: list[Token],
) -> Trace:
    def of_text(parts: Iterable[tuple[str, AddedToken | None]]) -> list[Fragment]:
        return _placed((s.encode(), a.id if a else None, Spanned.of(s).span) for s, a in parts)

    def of_tokens(tokens: Iterable[tuple[int, Span | None]]) -> list[Fragment]:
        return _placed((tokenizer.token_bytes(n), n, span) for n, span in tokens)

    merged = [(token.id, token.span) for token in tokens]
    before, after = ([(n, None) for n in side] for side in tokenizer.wrapper)
    return Trace(
        added_tokens=of_text((segment.text, segment.token) for segment in raw),
        normalize=of_text((segment.text, segment.token) for segment, _ in pieces),
        split=of_text((piece, segment.token) for segment, some in pieces for piece in some),
        merge=of_tokens(merged),
        wrap=of_tokens([*before, *merged, *after]),
    )


def _placed(contents: Iterable[tuple[bytes, int | None, Span | None]]) -> list[Fragment]:
    placed = []
    offset = 0
    for data, token_id, source in contents:
        fragment = Fragment(offset, data, token_id)
        fragment.source = source
        placed.append(fragment)
        offset += len(data)
    return placed
