"""Mistakes in a stream that is primed with a prompt, and in a padded batch."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from tokconform.core.operations import MASKED_IDS
from tokconform.faults.decode.ill_formed import REPLACEMENT
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Clue, Parameter
from tokref import Tokenizer
from tokref.postprocess import padded

Rows = list[list[int]]


def _after(t: Tokenizer, sent: Callable[[Tokenizer, list[int]], str]) -> Tokenizer:
    """`sent` gives the text that the stream takes itself to have sent for the prompt."""
    return override(t, finished_text=lambda inner, prompt: sent(t, prompt))


def prompt_sent_again(t: Tokenizer) -> Tokenizer:
    return _after(t, lambda t, prompt: "")


def unfinished_prompt_sent_again(t: Tokenizer) -> Tokenizer:
    def sent(t: Tokenizer, prompt: list[int]) -> str:
        return "" if t.decode_text(prompt).endswith(REPLACEMENT) else t.finished_text(prompt)

    return _after(t, sent)


def unfinished_character_counted_as_sent(t: Tokenizer) -> Tokenizer:
    return _after(t, lambda t, prompt: t.decode_text(prompt))


def prompt_ignored(t: Tokenizer) -> Tokenizer:
    return override(t, decode_after=lambda inherited, prompt, ids: inherited([], ids))


def _pad_ids(clue: Clue) -> list[int]:
    """The ID of the padding is among those whose mask is wrong."""
    right, wrong = (MASKED_IDS.rows(a.payload) if a.ok else [] for a in (clue.expected, clue.got))
    pairs = zip(right, wrong, strict=False)
    return [one[0] or other[0] for one, other in pairs if one[1] != other[1]][:1]


PAD_ID = Parameter(int, guess=_pad_ids)
SIDE = Parameter.among(("right", "left"))
ORDER = Parameter.among(("longest", "shortest"))


def _masking(t: Tokenizer, pad: int, is_real: Callable[[list[int], int], bool]) -> Tokenizer:
    """`is_real` gets a padded row and a place in it."""

    def batch(inherited: Any, texts: list[str], side: str) -> Any:
        rows = ([n if mask else pad for n, mask in row] for row in inherited(texts, side))
        return [[(n, int(is_real(row, at))) for at, n in enumerate(row)] for row in rows]

    return override(t, encode_batch=batch)


def mask_by_stripping_pads(t: Tokenizer, pad: int) -> Tokenizer:
    return _masking(t, pad, lambda row, at: any(n != pad for n in row[at:]))


def mask_by_pad_id(t: Tokenizer, pad: int) -> Tokenizer:
    return _masking(t, pad, lambda row, at: row[at] != pad)


def padding_not_masked(t: Tokenizer, pad: int) -> Tokenizer:
    return _masking(t, pad, lambda row, at: True)


def padded_on_one_side(t: Tokenizer, side: str) -> Tokenizer:
    return override(t, encode_batch=lambda inherited, texts, _: inherited(texts, side))


def _with_rows(t: Tokenizer, rows_of: Callable[[Tokenizer, list[str]], Rows]) -> Tokenizer:
    return override(t, encode_batch=lambda f, texts, side: padded(rows_of(owner(f), texts), side))


def batch_sorted(t: Tokenizer, first: str) -> Tokenizer:
    return _with_rows(
        t,
        lambda t, texts: sorted(map(t.encode_wrapped, texts), key=len, reverse=first == "longest"),
    )


def batch_run_together(t: Tokenizer) -> Tokenizer:
    def rows_of(t: Tokenizer, texts: list[str]) -> Rows:
        ends = [*accumulate(len(text.encode()) for text in texts[:-1])]
        rows: Rows = [[] for _ in texts]
        for token in t.tokens("".join(texts), True):
            rows[bisect_right(ends, token.span[0])].append(token.id)
        return [*map(t.wrap, rows)]

    return _with_rows(t, rows_of)


def batch_leftovers(t: Tokenizer) -> Tokenizer:
    def rows_of(t: Tokenizer, texts: list[str]) -> Rows:
        own = map(t.encode_wrapped, texts)
        return [*accumulate(own, lambda buffer, ids: ids + buffer[len(ids) :])]

    return _with_rows(t, rows_of)
