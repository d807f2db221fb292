"""Spans whose ends are in the wrong place."""

from dataclasses import replace

from tokconform.core.offset_units import widened
from tokconform.faults.edits import override
from tokconform.faults.offsets.counting import on_spans
from tokconform.faults.offsets.moves import SpanMove
from tokref import Tokenizer
from tokref.offsets import Stretch
from tokref.postprocess import Trim
from tokref.spans import Spanned


def spans_split_characters(t: Tokenizer) -> Tokenizer | None:
    if not (t.model.byte_level and t.tracker.rounds(t.model)):
        return None
    return replace(t, tracker=override(t.tracker, rounds=lambda *_: False))


def spans_widened(t: Tokenizer) -> Tokenizer | None:
    return None if t.tracker.rounds(t.model) else on_spans(t, lambda _, s, rows: widened(rows, s))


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


def _from_zero(stretches: list[Stretch], added_too: bool) -> list[Stretch]:
    def moved(text: Spanned) -> Spanned:
        return Spanned(text.text, [(a - text.span[0], b - text.span[0]) for a, b in text.spans])

    return [Stretch(moved(s) if added_too or not token else s, token) for s, token in stretches]


def offsets_restart_after_added_token(t: Tokenizer) -> Tokenizer:
    tracker = override(t.tracker, raw_segments=lambda f, *given: _from_zero(f(*given), False))
    return replace(t, tracker=tracker)


def offsets_restart_in_each_word(t: Tokenizer) -> Tokenizer:
    return replace(t, tracker=override(t.tracker, pieces=lambda f, *g: _from_zero(f(*g), True)))


def offsets_wrapped(t: Tokenizer) -> Tokenizer | None:
    before, after = ([(token_id, 0, 0) for token_id in side] for side in t.wrapper)
    return on_spans(t, lambda _, s, rows: [*before, *rows, *after]) if before or after else None
