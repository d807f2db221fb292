"""What each stage of the pipeline makes of one text."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from tokref.offsets import Stretch
from tokref.spans import Span

if TYPE_CHECKING:
    from tokref.tokenizer import Tokenizer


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


def trace_of(tokenizer: "Tokenizer", text: str, special: bool) -> Trace:
    def of_text(stretches: list[Stretch]) -> list[Fragment]:
        return _placed((t.text.encode(), a.id if a else None, t.span) for t, a in stretches)

    def of_tokens(tokens: Iterable[tuple[int, Span | None]]) -> list[Fragment]:
        return _placed((tokenizer.token_bytes(n), n, span) for n, span in tokens)

    tracker = tokenizer.tracker
    raw = tracker.raw_segments(tokenizer, text, special)
    segments = tracker.segments(tokenizer, raw, special)
    pieces = tracker.pieces(tokenizer, segments)
    tokens = [(token.id, token.span) for token in tracker.merge(tokenizer, pieces)]
    before, after = ([(n, None) for n in side] for side in tokenizer.wrapper)
    return Trace(
        added_tokens=of_text(raw),
        normalize=of_text(segments),
        split=of_text(pieces),
        merge=of_tokens(tokens),
        wrap=of_tokens([*before, *tokens, *after]),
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
