"""What each stage of the pipeline makes of one text."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from tokref.added import Segment

if TYPE_CHECKING:
    from tokref.tokenizer import Tokenizer


class Fragment(NamedTuple):
    """A segment, a piece or a token, according to the stage that produced it."""

    offset: int  # in bytes, within all that its stage produced
    data: bytes
    id: int | None = None


class Trace(NamedTuple):
    added_tokens: list[Fragment]
    normalize: list[Fragment]
    split: list[Fragment]
    merge: list[Fragment]
    wrap: list[Fragment]


def trace_of(tokenizer: "Tokenizer", text: str, special: bool) -> Trace:
    def whole(segment: Segment) -> tuple[bytes, int | None]:
        return segment.text.encode(), segment.token.id if segment.token else None

    def pieces(segment: Segment) -> list[tuple[bytes, int | None]]:
        if segment.token:
            return [whole(segment)]
        return [(p.encode(), None) for p in tokenizer.split(segment.text, segment.start == 0)]

    segments, ids = tokenizer.segments(text, special), tokenizer.ids(text, special)
    return Trace(
        added_tokens=_placed(map(whole, tokenizer.scanner(normalized=False).cut(text, special))),
        normalize=_placed(map(whole, segments)),
        split=_placed(piece for segment in segments for piece in pieces(segment)),
        merge=_placed((tokenizer.token_bytes(n), n) for n in ids),
        wrap=_placed((tokenizer.token_bytes(n), n) for n in tokenizer.wrap(ids)),
    )


def _placed(contents: Iterable[tuple[bytes, int | None]]) -> list[Fragment]:
    placed = []
    offset = 0
    for data, token_id in contents:
        placed.append(Fragment(offset, data, token_id))
        offset += len(data)
    return placed
