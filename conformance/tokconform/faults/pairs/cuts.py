"""Mistakes in cutting to a limit. Each holds for one text and for a pair, unless it has a scope."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.faults import values
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Clue, Parameter, Words, space
from tokref import Tokenizer

ENDLESS = 1 << 40  # a limit that nothing reaches
# A limit is proposed to be off by at most this many tokens.
FARTHEST_OFF = 4
TypedId = tuple[int, int]  # an ID and its type


def in_post_processor(t: Tokenizer, **methods: Callable[..., Any]) -> Tokenizer:
    return replace(t, post_processor=override(t.post_processor, **methods))


def _on_answers(
    t: Tokenizer, vary: Callable[[Callable[[int], list[TypedId]], int], Any]
) -> Tokenizer:
    """Vary both operations alike. `vary` takes the answer to any limit, and the limit asked for."""

    def truncated(inherited: Callable[..., list[int]], text: str, limit: int) -> list[int]:
        rows = vary(lambda other: [(n, 0) for n in inherited(text, other)], limit)
        return [token_id for token_id, _ in rows]

    def pair(
        inherited: Callable[..., list[TypedId]], first: str, second: str, limit: int = 0
    ) -> Any:
        answer = partial(inherited, first, second)
        return vary(answer, limit) if limit else answer(limit)

    return override(t, encode_truncated=truncated, encode_pair=pair)


def limit_excludes_wrapper(t: Tokenizer) -> Tokenizer | None:
    return in_post_processor(t, room=lambda _, limit, *counts: limit) if any(t.wrapper) else None


def cut_after_wrapping(t: Tokenizer) -> Tokenizer:
    return _on_answers(t, lambda answer, limit: answer(ENDLESS)[:limit])


def closing_token_doubled(t: Tokenizer) -> Tokenizer | None:
    def vary(answer: Callable[[int], list[TypedId]], limit: int) -> list[TypedId]:
        whole = answer(ENDLESS)
        return whole[: limit - 1] + whole[-1:]

    return _on_answers(t, vary) if t.wrapper[1] else None


def truncated_not_wrapped(t: Tokenizer) -> Tokenizer | None:
    def truncated(inherited: Callable[..., list[int]], text: str, limit: int) -> Any:
        return owner(inherited).encode_special(text)[:limit]

    return override(t, encode_truncated=truncated) if any(t.wrapper) else None


def cut_on_the_left(t: Tokenizer) -> Tokenizer:
    return in_post_processor(t, cut=lambda _, ids, size: ids[max(len(ids) - size, 0) :])


def cut_in_the_middle(t: Tokenizer) -> Tokenizer:
    def cut(_: object, ids: list[int], size: int) -> list[int]:
        return ids[: size // 2] + ids[max(len(ids) - (size + 1) // 2, size // 2) :]

    return in_post_processor(t, cut=cut)


def limit_ignored(t: Tokenizer) -> Tokenizer:
    return _on_answers(t, lambda answer, limit: answer(ENDLESS))


def limit_tested_without_wrapper(t: Tokenizer) -> Tokenizer | None:
    def vary(answer: Callable[[int], list[TypedId]], limit: int) -> list[TypedId]:
        whole, cut = answer(ENDLESS), answer(limit)
        return whole if len(whole) - added(whole) <= limit else cut

    def added(rows: list[TypedId]) -> int:
        return sum(token_id in (*t.wrapper[0], *t.wrapper[1]) for token_id, _ in rows)

    return _on_answers(t, vary) if any(t.wrapper) else None


def no_room_taken_for_no_limit(t: Tokenizer) -> Tokenizer:
    return in_post_processor(t, room=lambda room, *arguments: room(*arguments) or ENDLESS)


def limit_counts_characters(t: Tokenizer) -> Tokenizer:
    def truncated(inherited: Callable[..., list[int]], text: str, limit: int) -> list[int]:
        return inherited(text[: limit - t.wrapper_size(pair=False)], limit)

    return override(t, encode_truncated=truncated)


def cut_between_words(t: Tokenizer) -> Tokenizer:
    def truncated(inherited: Callable[..., list[int]], text: str, limit: int) -> list[int]:
        varied, room = owner(inherited), limit - t.wrapper_size(pair=False)
        sizes = (
            1 if segment.token else len(varied.merge([piece]))
            for segment, pieces in varied.pieces(text, True)
            for piece in pieces
        )
        kept = max(total for total in accumulate(sizes, initial=0) if total <= max(room, 0))
        return inherited(text, limit - room + kept)

    return override(t, encode_truncated=truncated)


def padded_to_limit(t: Tokenizer, padding: int) -> Tokenizer:
    def vary(answer: Callable[[int], list[TypedId]], limit: int) -> list[TypedId]:
        rows = answer(limit)
        return rows + [(padding, 0)] * (limit - len(rows))

    return _on_answers(t, vary)


def _answer_length(clue: Clue) -> Iterator[int]:
    length = len(clue.got.ids) // len(clue.op.gives.columns) if clue.got.ok else 0
    if length >= values.LONGEST_CHARACTER:
        yield length


def _last_id(clue: Clue) -> list[int]:
    return clue.got.ids[-len(clue.op.gives.columns) :][:1] if clue.got.ok else []


OWN_LIMIT = Parameter(values.size, guess=_answer_length, sized=True)
PADDING_ID = Parameter(int, guess=_last_id)


def limit_capped(t: Tokenizer, cap: int) -> Tokenizer:
    def pair(inherited: Callable[..., Any], first: str, second: str, limit: int = 0) -> Any:
        return inherited(first, second, min(limit or cap, cap))

    return override(t, encode_pair=pair, encode_truncated=lambda f, s, n: f(s, min(n, cap)))


def _off_words(_: Tokenizer, by: int) -> Words:
    tokens = f"{abs(by)} token{'s' * (abs(by) > 1)}"
    return Words.of(
        Stage.TRUNCATE,
        f"cutting keeps {tokens} too {'many' if by > 0 else 'few'}",
        "The room for text is the limit less the tokens that the template adds. Count those from "
        f"the template in use, which for {Op.ENCODE_PAIR} is the pair's. An answer may fill the "
        "limit exactly.",
    )


@space(
    Stage.TRUNCATE,
    "cutting keeps too many tokens, or too few",
    "The room for the text is off by this many tokens.",
    example="-1",
    read=int,
    tries=[f"{sign * n:+}" for n in range(1, FARTHEST_OFF + 1) for sign in (1, -1)],
    words=_off_words,
    home="bert",
)
def limit_off_by(t: Tokenizer, by: int) -> Tokenizer:
    return in_post_processor(t, room=lambda room, *arguments: max(room(*arguments) + by, 0))
