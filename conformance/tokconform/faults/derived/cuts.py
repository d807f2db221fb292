"""Mistakes in cutting to a limit. Each holds for one text and for a pair, unless it has a scope."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.faults import values
from tokconform.faults.edits import override, owner
from tokconform.faults.fault import Clue, Words, fault
from tokref import Tokenizer

cut_fault = partial(fault, Stage.TRUNCATE, home="bert")

ENDLESS = 1 << 40  # a limit that nothing reaches
FARTHEST_OFF = 4  # tokens, of the errors in a limit that are guessed
Row = tuple[int, int]  # an ID and its type


def in_post_processor(t: Tokenizer, **methods: Callable[..., Any]) -> Tokenizer:
    return replace(t, post_processor=override(t.post_processor, **methods))


def _on_answers(t: Tokenizer, vary: Callable[[Callable[[int], list[Row]], int], Any]) -> Tokenizer:
    """Vary both operations alike. `vary` takes the answer to any limit, and the limit asked for."""

    def truncated(inherited: Callable[..., list[int]], text: str, limit: int) -> list[int]:
        rows = vary(lambda other: [(n, 0) for n in inherited(text, other)], limit)
        return [token_id for token_id, _ in rows]

    def pair(inherited: Callable[..., list[Row]], first: str, second: str, limit: int = 0) -> Any:
        answer = partial(inherited, first, second)
        return vary(answer, limit) if limit else answer(limit)

    return override(t, encode_truncated=truncated, encode_pair=pair)


def _length(clue: Clue) -> int:
    return len(clue.got.ids) // len(clue.op.gives.columns) if clue.got.ok else 0


@cut_fault(
    "the wrapper's tokens do not count towards the limit",
    "The text is cut to the limit and then wrapped, so the answer is too long.",
    "Take the number of wrapper tokens off the limit before cutting.",
)
def limit_excludes_wrapper(t: Tokenizer) -> Tokenizer | None:
    return in_post_processor(t, room=lambda _, limit, *counts: limit) if any(t.wrapper) else None


@cut_fault(
    "the closing token is cut off",
    "The text is wrapped first and cut afterwards, so the wrapper's end is lost.",
    "Cut the text's own tokens to what the wrapper leaves of the limit, and wrap those.",
)
def cut_after_wrapping(t: Tokenizer) -> Tokenizer:
    return _on_answers(t, lambda answer, limit: answer(ENDLESS)[:limit])


@cut_fault(
    "the closing token is added again",
    "The wrapped text is cut and then closed, so one that needed no cutting is closed twice.",
    "Cut the text's own tokens, and wrap them once.",
)
def closing_token_doubled(t: Tokenizer) -> Tokenizer | None:
    def vary(answer: Callable[[int], list[Row]], limit: int) -> list[Row]:
        whole = answer(ENDLESS)
        return whole[: limit - 1] + whole[-1:]

    return _on_answers(t, vary) if t.wrapper[1] else None


@cut_fault(
    "a text that is cut to a limit is not wrapped",
    "encode_truncated gives the first tokens of encode_special.",
    "Turn the wrapper on in the adapter: encode_truncated is encode_wrapped under a limit.",
)
def truncated_not_wrapped(t: Tokenizer) -> Tokenizer | None:
    def truncated(inherited: Callable[..., list[int]], text: str, limit: int) -> Any:
        return owner(inherited).encode_special(text)[:limit]

    return override(t, encode_truncated=truncated) if any(t.wrapper) else None


@cut_fault(
    "the start of the text is cut off",
    "The last tokens are kept, and not the first.",
    "Cut on the right.",
)
def cut_on_the_left(t: Tokenizer) -> Tokenizer:
    return in_post_processor(t, cut=lambda _, ids, size: ids[max(len(ids) - size, 0) :])


@cut_fault(
    "the middle of the text is cut out",
    "The first and the last tokens are kept.",
    "Cut on the right.",
)
def cut_in_the_middle(t: Tokenizer) -> Tokenizer:
    def cut(_: object, ids: list[int], size: int) -> list[int]:
        return ids[: size // 2] + ids[max(len(ids) - (size + 1) // 2, size // 2) :]

    return in_post_processor(t, cut=cut)


@cut_fault("the limit is ignored", "Nothing is ever cut.", "Pass the request's limit on.")
def limit_ignored(t: Tokenizer) -> Tokenizer:
    return _on_answers(t, lambda answer, limit: answer(ENDLESS))


@cut_fault(
    "a text that fits only without its wrapper is not cut",
    "Whether to cut is decided on the text's own tokens, so the wrapper can pass the limit.",
    "Count the wrapper's tokens in the test too.",
)
def limit_tested_without_wrapper(t: Tokenizer) -> Tokenizer | None:
    def vary(answer: Callable[[int], list[Row]], limit: int) -> list[Row]:
        whole, cut = answer(ENDLESS), answer(limit)
        return whole if len(whole) - added(whole) <= limit else cut

    def added(rows: list[Row]) -> int:
        return sum(token_id in (*t.wrapper[0], *t.wrapper[1]) for token_id, _ in rows)

    return _on_answers(t, vary) if any(t.wrapper) else None


@cut_fault(
    "with no room for any token, nothing is cut",
    "Where the wrapper fills the limit, the room of 0 is taken for no limit.",
    "Keep none of the text's tokens in that case.",
)
def no_room_taken_for_no_limit(t: Tokenizer) -> Tokenizer:
    return in_post_processor(t, room=lambda room, *arguments: room(*arguments) or ENDLESS)


@cut_fault(
    "the limit counts the text's characters",
    "The input is cut to as many characters as there is room for tokens, and then encoded.",
    "Encode the whole text, and cut its tokens.",
)
def limit_counts_characters(t: Tokenizer) -> Tokenizer:
    def truncated(inherited: Callable[..., list[int]], text: str, limit: int) -> list[int]:
        return inherited(text[: limit - t.wrapper_size(pair=False)], limit)

    return override(t, encode_truncated=truncated)


@cut_fault(
    "the cut falls only between words",
    "A word that does not fit whole is left out whole.",
    "Cut at the limit, even inside a word.",
)
def cut_between_words(t: Tokenizer) -> Tokenizer:
    def truncated(inherited: Callable[..., list[int]], text: str, limit: int) -> list[int]:
        varied, room = owner(inherited), limit - t.wrapper_size(pair=False)
        tracker, kept = varied.tracker, 0
        segments = tracker.segments(varied, tracker.raw_segments(varied, text, True), True)
        for piece in tracker.pieces(varied, segments):
            if (more := kept + len(tracker.merge(varied, [piece]))) > room:
                break
            kept = more
        return inherited(text, limit - room + kept)

    return override(t, encode_truncated=truncated)


@cut_fault(
    "a short answer is padded with the ID {value}",
    "An answer that is shorter than the limit is filled up to it.",
    "Turn padding off in the adapter: a limit only cuts.",
    example=0,
    read=int,
    guess=lambda clue: clue.got.ids[-len(clue.op.gives.columns) :][:1] if clue.got.ok else (),
)
def padded_to_limit(t: Tokenizer, padding: int) -> Tokenizer:
    def vary(answer: Callable[[int], list[Row]], limit: int) -> list[Row]:
        rows = answer(limit)
        return rows + [(padding, 0)] * (limit - len(rows))

    return _on_answers(t, vary)


def _caps(clue: Clue) -> Iterator[int]:
    if _length(clue) >= values.LONGEST_CHARACTER:
        yield _length(clue)


@cut_fault(
    "no answer has more than {value} IDs, whatever the limit",
    "The port has a limit of {value} of its own, which holds when a larger one is asked for.",
    "Let the request's limit replace the model's, and turn off any that tokenizer.json saves.",
    example=512,
    read=values.size,
    guess=_caps,
    sized=True,
)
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


@cut_fault(
    "cutting keeps too many tokens, or too few",
    "The room for the text is off by this many tokens.",
    "Take off the limit just the tokens that the template adds.",
    example="-1",
    read=int,
    tries=[f"{sign * n:+}" for n in range(1, FARTHEST_OFF + 1) for sign in (1, -1)],
    words=_off_words,
)
def limit_off_by(t: Tokenizer, by: int) -> Tokenizer:
    return in_post_processor(t, room=lambda room, *arguments: max(room(*arguments) + by, 0))
