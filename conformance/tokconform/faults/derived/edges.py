"""Spans whose ends are in the wrong place."""

from dataclasses import replace

from tokconform.core.model import Stage
from tokconform.core.offset_units import OffsetUnit, widened
from tokconform.faults.derived.counting import UNITS, offsets_fault, on_spans
from tokconform.faults.derived.moves import LANDMARKS, TOKENS, Move, likely_moves, move_words
from tokconform.faults.edits import override
from tokconform.faults.fault import Fault
from tokref import Tokenizer
from tokref.offsets import Stretch
from tokref.postprocess import Trim
from tokref.spans import Spanned


def _known(name: str, move: str, title: str, mistake: str, fix: str, home: str = "bert") -> Fault:
    """A move that has been met before. One that ends in a colon takes its unit as a value."""

    def vary(t: Tokenizer, unit: OffsetUnit = OffsetUnit.BYTES) -> Tokenizer:
        return on_spans(t, Move.read(f"{move.removesuffix(':')}:{unit}").apply)

    known = Fault(name, Stage.OFFSETS, title, mistake, fix, vary, home)
    if move.endswith(":"):
        return replace(known, example=OffsetUnit.BYTES.value, read=OffsetUnit, tries=UNITS)
    return known


span_end_included = _known(
    "span-end-included",
    "all:start:end-1:",
    "the end of a span is included",
    "Each span ends at the last of its {value}, and not after it.",
    "Exclude the end: END is the start of what follows.",
)
offsets_from_one = _known(
    "offsets-from-one",
    "all:start+1:end+1:",
    "offsets count from 1",
    "The first of the text's {value} has the offset 1.",
    "Count from 0.",
)
span_of_whole_word = _known(
    "span-of-whole-word",
    "all:word-start:word-end",
    "each token has the span of its whole word",
    "The tokens of a word all get the span of the piece that the split stage made.",
    "Add each token's place within the piece to the piece's start.",
)
span_takes_gap = _known(
    "span-takes-gap",
    "all:previous-end:end",
    "a span starts where the one before it ended",
    "White space and deleted characters between two tokens are given to the second.",
    "Start each span at the token's own first character. Spans may leave gaps, and may overlap.",
)
span_takes_space = _known(
    "span-takes-space",
    "all:space-before:end",
    "a span includes the space before its token",
    "The split stage drops that space, and the mark that stands for it is put in afterwards.",
    "Give a mark that is put before a word the span of the word's first character.",
    "t5",
)
added_token_span_empty = _known(
    "added-token-span-empty",
    "added:zero:zero",
    "an added token in the text has the span 0-0",
    "An added token that the input spells out is treated like one that the wrapper adds.",
    "Give it the span of its spelling in the input.",
)
prefix_span_empty = _known(
    "prefix-span-empty",
    "prefix:start:start",
    "a prefix that is a token of its own has an empty span",
    "The U+2581 or space that is put before a word has no width, as in sentencepiece.",
    "Give it the span of the character after it, as tokenizers does.",
    "t5",
)
shared_character_given_to_first = _known(
    "shared-character-given-to-first",
    "sharing:previous-end:end",
    "a character in several tokens is given to the first alone",
    "Spans never overlap, so the later tokens of a split or expanded character lose it.",
    "Give each token that holds part of a character the span of the whole character.",
    "roberta",
)
shared_character_given_to_last = _known(
    "shared-character-given-to-last",
    "shared:start:next-start",
    "a character in several tokens is given to the last alone",
    "Spans never overlap, so the earlier tokens of a split or expanded character lose it.",
    "Give each token that holds part of a character the span of the whole character.",
    "roberta",
)


@offsets_fault(
    "a span ends inside a character",
    "A token that holds part of a character gets just its own bytes, as it would in a rank file.",
    "Widen each span to whole characters, so that the tokens of one character overlap.",
    home="roberta",
)
def spans_split_characters(t: Tokenizer) -> Tokenizer | None:
    if not (t.model.byte_level and t.tracker.rounds(t.model)):
        return None
    return replace(t, tracker=override(t.tracker, rounds=lambda *_: False))


@offsets_fault(
    "spans are widened to whole characters",
    "A token that holds part of a character gets all of it, as it would in tokenizers.",
    "In a rank file a token's span is its own bytes. A port that cannot say so counts in "
    "characters, and puts offsets=chars in its ready line.",
)
def spans_widened(t: Tokenizer) -> Tokenizer | None:
    return None if t.tracker.rounds(t.model) else on_spans(t, lambda _, s, rows: widened(rows, s))


def _with_trims(t: Tokenizer, *trims: Trim) -> Tokenizer:
    return replace(t, post_processor=replace(t.post_processor, trims=trims))


@offsets_fault(
    "spans keep their leading spaces",
    "The post-processor's trim_offsets is ignored.",
    "Move each end of a span inwards by the spaces that the token is spelled with at that end.",
    home="roberta",
)
def trim_offsets_ignored(t: Tokenizer) -> Tokenizer | None:
    return _with_trims(t) if t.post_processor.trims else None


@offsets_fault(
    "spaces are trimmed off spans, unasked",
    "Spans lose their leading and trailing spaces, though no post-processor sets trim_offsets.",
    "Trim only if the post-processor says so. The flag of a pre-tokenizer or decoder does nothing.",
)
def trim_offsets_unasked(t: Tokenizer) -> Tokenizer | None:
    return None if t.post_processor.trims else _with_trims(t, Trim(add_prefix_space=False))


@offsets_fault(
    "the first token's leading space is trimmed by the wrong rule",
    "Trimming spares one space at the start of the text only under add_prefix_space. This port "
    "has that the other way round.",
    "Read add_prefix_space from the post-processor that trims.",
    home="roberta",
)
def trim_offsets_first_space(t: Tokenizer) -> Tokenizer | None:
    trims = [Trim(not trim.add_prefix_space) for trim in t.post_processor.trims]
    return _with_trims(t, *trims) if trims else None


@offsets_fault(
    "a span leaves out the spaces that its added token swallows",
    "An added token with lstrip or rstrip gets the span of its spelling alone.",
    "Include the white space that it strips. Only trim_offsets takes that off again.",
    home="xlm-r",
)
def stripped_spaces_not_in_span(t: Tokenizer) -> Tokenizer | None:
    stripping = any(token.lstrip or token.rstrip for token in t.added)
    return (
        on_spans(t, Move.read("added:trimmed-start:trimmed-end:bytes").apply) if stripping else None
    )


def _from_zero(stretches: list[Stretch], added_too: bool) -> list[Stretch]:
    def moved(text: Spanned) -> Spanned:
        return Spanned(text.text, [(a - text.span[0], b - text.span[0]) for a, b in text.spans])

    return [Stretch(moved(s) if added_too or not token else s, token) for s, token in stretches]


@offsets_fault(
    "offsets start again after each added token",
    "The text between added tokens is encoded on its own, and its place is not added back.",
    "Add the start of each segment to the spans of its tokens.",
    home="bert",
)
def offsets_restart_after_added_token(t: Tokenizer) -> Tokenizer:
    tracker = override(t.tracker, raw_segments=lambda f, *given: _from_zero(f(*given), False))
    return replace(t, tracker=tracker)


@offsets_fault(
    "offsets start again in each word",
    "Spans are places in the piece that the split stage made, and not in the input.",
    "Add the start of each piece to the spans of its tokens.",
    home="bert",
)
def offsets_restart_in_each_word(t: Tokenizer) -> Tokenizer:
    return replace(t, tracker=override(t.tracker, pieces=lambda f, *g: _from_zero(f(*g), True)))


@offsets_fault(
    "encode_offsets adds the wrapper's tokens",
    "The answer holds the post-processor's tokens, with the span 0-0.",
    "Turn that off in the adapter: encode_offsets has the tokens of encode_special.",
    home="bert",
)
def offsets_wrapped(t: Tokenizer) -> Tokenizer | None:
    before, after = ([(token_id, 0, 0) for token_id in side] for side in t.wrapper)
    return on_spans(t, lambda _, s, rows: [*before, *rows, *after]) if before or after else None


@offsets_fault(
    "the ends of some spans are moved",
    f"TOKENS:START:END:UNIT. TOKENS is one of {', '.join(TOKENS)}. START and END are each one of "
    f"{', '.join(LANDMARKS)}, perhaps with a distance such as +1.",
    "Give each token the span of the input that it came from.",
    example="last:start:end+1:bytes",
    read=Move.read,
    guess=likely_moves,
    words=move_words,
    home="bert",
)
def spans_moved(t: Tokenizer, move: Move) -> Tokenizer:
    return on_spans(t, move.apply)
