"""Make a failing input as short as it can be while it still fails in the same way."""

from collections.abc import Callable, Sequence
from itertools import combinations

from tokconform.operations import Op

Units = list[bytes]  # characters, ill-formed bytes, or IDs

SIMPLEST = tuple(char.encode() for char in "a0 \n.A'\xe9\u4e2d")
FEW = 14
LONGEST_REALIGNED = 2000
PLAIN_DELETIONS = 400  # an input that stays long is a length bug, and deleting from it is futile


def units_of(op: Op, data: bytes) -> Units:
    if not op.takes_text:
        return data.split()
    return [char.encode(errors="surrogateescape") for char in data.decode(errors="surrogateescape")]


def shrink(
    op: Op, data: bytes, fails: Callable[[bytes], bool], simpler: Sequence[bytes] = ()
) -> bytes:
    """`fails` is asked once for each input. It may start to refuse when its effort is spent."""
    join = (b"" if op.takes_text else b" ").join
    known = {data: True}

    def test(units: Units) -> bool:
        candidate = join(units)
        if candidate not in known:
            known[candidate] = fails(candidate)
        return known[candidate]

    units = units_of(op, data)
    if test([]):
        return b""
    if len(units) > FEW:
        units = _bisect(units, test)
    while True:
        before = units
        units = _delete(units, test)
        if op.takes_text:
            units = _simplify(units, test, [*SIMPLEST, *simpler])
        if units == before and op.takes_text:
            units = _realign(units, test)
        if units == before:
            return join(units)


def _realign(units: Units, test: Callable[[Units], bool]) -> Units:
    """A bug at the edge of a block survives only the loss of whole blocks, counted in bytes."""
    for kept in (4, 8, 16) if FEW < len(units) <= LONGEST_REALIGNED else ():
        size = sum(map(len, units[:-kept]))
        for block in (block for block in (8, 16, 32, 64, 128, 256) if block <= size):
            # Two kinds of filler, since the last of it may join what follows.
            for filler in ([b"a"], [b".", b"a", b" ", b"1"]):
                shorter = (filler * block)[: size % block] + units[-kept:]
                if test(shorter):
                    return shorter
    return units


def _bisect(units: Units, test: Callable[[Units], bool]) -> Units:
    """The shortest start that fails, then the shortest end of that."""
    for from_start in (True, False):
        low, high = 0, len(units)
        while high - low > 1:
            # Try short lengths first: they are cheap, and the cause is often near.
            middle = min((low + high) // 2, 4 * low + 4)
            fails = test(units[:middle] if from_start else units[-middle:])
            low, high = (low, middle) if fails else (middle, high)
        units = units[:high] if from_start else units[-high:]
    return units


def _delete(units: Units, test: Callable[[Units], bool]) -> Units:
    size = len(units) // 2
    while size:
        if len(units) > PLAIN_DELETIONS and len(units) // size > 8:
            return units
        at = 0
        while at < len(units):
            shorter = units[:at] + units[at + size :]
            units, at = (shorter, at) if test(shorter) else (units, at + size)
        size //= 2
    if len(units) <= FEW:  # some pairs can only go together
        for first, second in combinations(range(len(units)), 2):
            if test(shorter := units[:first] + units[first + 1 : second] + units[second + 1 :]):
                return shorter
    return units


def _simplify(units: Units, test: Callable[[Units], bool], simplest: list[bytes]) -> Units:
    def order(unit: bytes) -> tuple[int, int]:
        return len(unit), simplest.index(unit) if unit in simplest else len(simplest)

    if len(units) > FEW:
        # At a limit in bytes, the last character may overshoot it.
        ends = ([*units[:-1], *[b"a"] * count] for count in range(1, len(units[-1])))
        return next(filter(test, ends), units)
    for at, unit in enumerate(units):
        for simple in sorted(simplest, key=order):
            if order(simple) >= order(units[at]):
                break
            alone = [*units[:at], simple, *units[at + 1 :]]
            together = [simple if other == unit else other for other in units]
            if found := next(filter(test, (together, alone)), None):
                units = found
    return units
