"""Read the VALUE of NAME=VALUE. Each reader raises ValueError for text that is no such value."""

from collections.abc import Callable, Iterable

from tokref.added import AddedToken

LONGEST_CHARACTER = 4  # bytes


def size(text: str) -> int:
    if int(text) < LONGEST_CHARACTER:
        raise ValueError("a character must fit")
    return int(text)


def one_of(names: Iterable[str]) -> Callable[[str], str]:
    allowed = list(names)
    return lambda text: allowed[allowed.index(text)]


def ids(text: str) -> set[int]:
    return set(map(int, text.split("+")))


def tokens(text: str) -> list[AddedToken]:
    """Special tokens, each written SPELLING:ID."""
    pairs = (token.rsplit(":", 1) for token in text.split("+"))
    return [AddedToken(spelling, int(n)) for spelling, n in pairs]


def renumberings(text: str) -> list[tuple[int, int, int]]:
    """Runs of IDs that begin at a wrong number, each written FIRST:WRONG or FIRST-LAST:WRONG."""
    pairs = (move.split(":") for move in text.split("+"))
    runs = ((run.partition("-"), wrong) for run, wrong in pairs)
    return [(int(first), int(last or first), int(wrong)) for (first, _, last), wrong in runs]


def fields(text: str, count: int) -> list[str]:
    """A value that is this many parts, joined by colons."""
    if len(parts := text.split(":")) != count:
        raise ValueError(f"there must be {count} parts")
    return parts
