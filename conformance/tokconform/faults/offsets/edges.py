"""Spans whose ends are in the wrong place."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tokconform.core.offset_units import widened
from tokconform.faults.edits import override
from tokconform.faults.offsets.counting import on_spans, with_own_bytes
from tokconform.faults.offsets.moves import SpanMove
from tokref import Tokenizer
from tokref.added import Segment
from tokref.offsets import spans_whole_characters
from tokref.postprocess import Trim
from tokref.spans import Spanned


def spans_split_characters(t: Tokenizer) -> Tokenizer | None:
    if not (t.model.byte_level and spans_whole_characters(t.model)):
        return None
    return with_own_bytes(t)


def spans_widened(t: Tokenizer) -> Tokenizer | None:
    return (
        None
        if spans_whole_characters(t.model)
        else on_spans(t, lambda _, s, rows: widened(rows, s))
    )


def _with_trims(t: Tokenizer, *trims: Trim) -> Tokenizer:
    return replace(t, post_processor=replace(t.post_processor, trims=trims))


def trim_offsets_ignored(t: Tokenizer) -> Tokenizer | None:
    return _with_trims(t) if t.post_processor.trims else None


def trim_offsets_unasked(t: Tokenizer) -> Tokenizer | None:
    return None if t.post_processor.trims else _with_trims(t, Trim(add_prefix_space=False))


def trim_offsets_first_space(t: Tokenizer) -> Tokenizer | None:
    trims = [Trim(not trim.add_prefix_space) for trim in t.post_processor.trims]
    return _with_trims(t, *trims) if trims else None


def stripped_spaces_not_in_span(t: Tokenizer) -> Tokenizer | None:
    stripping = any(token.lstrip or token.rstrip for token in t.added)
    return (
        on_spans(t, SpanMove.read("added:trimmed-start:trimmed-end:bytes").apply)
        if stripping
        else None
    )


def _from_zero(text: str) -> str:
    if not isinstance(text, Spanned):
        return text
    return Spanned(text, [(start - text.span[0], end - text.span[0]) for start, end in text.spans])


def offsets_restart_after_added_token(t: Tokenizer) -> Tokenizer:
    def cut(inherited: Callable[..., list[Segment]], text: str, special: bool) -> list[Segment]:
        found = inherited(text, special)
        return [s if s.token else s._replace(text=_from_zero(s.text)) for s in found]

    def scanner(inherited: Callable[[bool], Any], normalized: bool) -> Any:
        return inherited(normalized) if normalized else override(inherited(normalized), cut=cut)

    return override(t, scanner=scanner)


def offsets_restart_in_each_word(t: Tokenizer) -> Tokenizer:
    def pieces(inherited: Callable[..., Any], text: str, special: bool) -> Iterator[object]:
        return ((segment, [*map(_from_zero, some)]) for segment, some in inherited(text, special))

    return override(t, pieces=pieces)


def offsets_wrapped(t: Tokenizer) -> Tokenizer | None:
    before, after = ([(token_id, 0, 0) for token_id in side] for side in t.wrapper)
    return on_spans(t, lambda _, s, rows: [*before, *rows, *after]) if before or after else None
