"""Other rules for sharing a limit between two texts."""

from collections.abc import Callable

from tokconform.core.model import Stage
from tokconform.faults import values
from tokconform.faults.fault import Words, space
from tokconform.faults.pairs.cuts import in_post_processor
from tokref import Tokenizer

Share = Callable[[int, int, int], tuple[int, int]]  # from two lengths and the room, what each keeps


def _longest_first(odd: Callable[[int, int], tuple[int, int]]) -> Share:
    """Where both texts are cut and the room is odd, `odd` says who gets one token more."""

    def share(first: int, second: int, room: int) -> tuple[int, int]:
        half = room // 2
        if min(first, second) <= half:
            return (first, room - first) if first <= second else (room - second, second)
        more = odd(first, second) if room % 2 else (0, 0)
        return half + more[0], half + more[1]

    return share


def _proportional(first: int, second: int, room: int) -> tuple[int, int]:
    kept = room * first // (first + second)
    return kept, room - kept


def _second_at_each_step(first: int, second: int, room: int) -> tuple[int, int]:
    """Each step cuts the second text, and the first too if it is longer. A text that would be left
    with no token is not cut at all."""
    excess = first + second - room
    kept = first - max(excess - max(second - first + 1, 0), 0), second - excess
    return kept[0] if kept[0] > 0 else first, kept[1] if kept[1] > 0 else second


FIRST, SECOND, NEITHER = (1, 0), (0, 1), (0, 0)
ODD = "where both texts are cut, the odd token goes to"
SHARES: dict[str, tuple[str, Share]] = {
    "second-first": ("the second text is cut before the first is", lambda a, b, n: (n, n - a)),
    "first-first": ("the first text is cut before the second is", lambda a, b, n: (n - b, n)),
    "second-only": ("only the second text is ever cut", lambda a, b, n: (a, n - a)),
    "first-only": ("only the first text is ever cut", lambda a, b, n: (n - b, b)),
    "odd-to-first": (f"{ODD} the first", _longest_first(lambda a, b: FIRST)),
    "odd-to-second": (f"{ODD} the second", _longest_first(lambda a, b: SECOND)),
    "odd-to-neither": (f"{ODD} neither", _longest_first(lambda a, b: NEITHER)),
    "odd-to-both": (f"{ODD} both", _longest_first(lambda a, b: (1, 1))),
    "odd-to-shorter": (f"{ODD} the shorter", _longest_first(lambda a, b: (a <= b, a > b))),
    "odd-to-shorter-or-second": (
        f"{ODD} the shorter, or the second of two equals",
        _longest_first(lambda a, b: (a < b, a >= b)),
    ),
    "tie-to-first": (
        "of two equally long texts, the first keeps the odd token",
        _longest_first(lambda a, b: (a >= b, a < b)),
    ),
    "halves": ("each text is cut to half of the room", lambda a, b, n: (n // 2, n - n // 2)),
    "halves-odd-to-first": (
        "each text is cut to half of the room, the first rounded up",
        lambda a, b, n: (n - n // 2, n // 2),
    ),
    "halves-rounded-down": (
        "each text is cut to half of the room, rounded down",
        lambda a, b, n: (n // 2, n // 2),
    ),
    "each": ("each text may fill all of the room", lambda a, b, n: (n, n)),
    "proportional": ("both texts are cut in proportion to their lengths", _proportional),
    "longer-only": (
        "the longer text is cut, even to less than the other",
        lambda a, b, n: (n - b, n) if a > b else (n, n - a),
    ),
    "second-at-each-step": (
        "the second text loses a token at each step, even where the first has just lost one",
        _second_at_each_step,
    ),
    "shorter-first": (
        "the shorter text is cut first",
        lambda a, b, n: (n, n - a) if a > b else (n - b, n),
    ),
}


def _share_words(_: Tokenizer, rule: str) -> Words:
    return Words.of(
        Stage.PAIR,
        SHARES[rule][0],
        "Cut longest first: the shorter text keeps up to half of the room, rounded down, and the "
        "longer gets the rest. Of two equally long texts, the second counts as the longer.",
    )


@space(
    Stage.PAIR,
    "a limit is shared between two texts by another rule",
    f"The rule is one of {', '.join(SHARES)}.",
    example="odd-to-first",
    read=values.one_of(SHARES),
    tries=tuple(SHARES),
    words=_share_words,
    home="bert",
)
def pair_cut(t: Tokenizer, rule: str) -> Tokenizer:
    def longest_first(_: object, first: int, second: int, room: int) -> tuple[int, ...]:
        fits = first + second <= room
        kept = (first, second) if fits else SHARES[rule][1](first, second, room)
        return tuple(max(size, 0) for size in kept)

    return in_post_processor(t, longest_first=longest_first)
