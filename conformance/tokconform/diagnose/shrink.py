"""Make a failing input as short as it can be while it still fails in the same way."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import combinations

from tokconform.chat.conversation import parse, simpler, spell
from tokconform.core.operations import Op, Route

Atoms = list[bytes]  # characters, ill-formed bytes, or IDs

SIMPLEST = tuple(char.encode() for char in "a0 \n.A'\xe9\u4e2d")
PLAIN_RUNS = (b"a ", b"a", b" ", b"0", b".")  # A bug of length is shown on one of these if it can.
FEW = 14  # Up to this many atoms, each pair is tried for deletion and each atom is simplified.
LONGEST_REALIGNED = 2000  # atoms
LOW_LIMITS = 9  # Each limit below this is tried with each shorter text.
# Under a low limit, `tokenizers` pairs each cut-off part of one text with each of the other. So
# those limits are not tried while the product of the two lengths is greater than this.
MOST_CUT_SHORT = 20_000
# An input that stays longer than this shows a bug of length, so deleting from it is futile.
LONGEST_DELETED_FROM = 400


def shrink(op: Op, data: bytes, fails: Callable[[bytes], bool], plain_id: bytes = b"") -> bytes:
    """`fails` is asked once for each input. It may start to refuse when its effort is spent.

    With the ID of a plain letter, the input is also made as plain as it can be. That ID replaces
    any others that it can, and a text that stays long gives way to a run of ASCII.
    """
    fails = cache(fails)
    if op.route is Route.CHAT:
        while (less := next(filter(fails, one_step_simpler(op, data)), None)) is not None:
            data = less
        return data
    if op.takes_limit:
        return _shrink_limited(op, data, fails)

    def test(atoms: Atoms) -> bool:
        candidate = op.takes.join(atoms)
        return candidate == data or fails(candidate)

    atoms = [] if test([]) else op.takes.atoms(data)
    if len(atoms) > FEW:
        atoms = _bisect(atoms, test)
    while True:
        before = atoms
        atoms = _delete(atoms, test)
        if op.takes_text:
            atoms = _simplify(atoms, test)
        if atoms == before and op.takes_text:
            atoms = _realign(atoms, test)
        if atoms == before:
            break
    for at in range(len(atoms)) if plain_id and op.takes_ids and len(atoms) <= FEW else ():
        if test(plainer := [*atoms[:at], plain_id, *atoms[at + 1 :]]):
            atoms = plainer
    if plain_id and len(atoms) > 2 * FEW:
        size = sum(map(len, atoms))
        texts = (op.takes.atoms(run * size * times) for times in (1, 4) for run in PLAIN_RUNS)
        runs = texts if op.takes_text else [[plain_id] * len(atoms)] * op.takes_ids
        atoms = _bisect(run, test) if (run := next(filter(test, runs), None)) else atoms
    return op.takes.join(atoms)


def is_plain(data: bytes) -> bool:
    return any((run * len(data)).startswith(data) for run in PLAIN_RUNS)


def one_step_simpler(op: Op, data: bytes) -> Iterator[bytes]:
    """The input with one of its parts left out."""
    if op.route is Route.CHAT:
        yield from map(spell, simpler(parse(data)))
    elif op.takes_limit:
        *texts, limit = op.takes.arguments(data)
        yield op.takes.spell(*texts, 0)
        for at, text in enumerate(texts):
            for less in one_step_simpler(Op.ENCODE, text.encode()):
                yield op.takes.spell(*texts[:at], less.decode(), *texts[at + 1 :], limit)
    else:
        atoms = op.takes.atoms(data)
        places = range(len(atoms)) if len(atoms) <= 2 * FEW else (0, len(atoms) - 1)
        yield from (op.takes.join(atoms[:at] + atoms[at + 1 :]) for at in places)


def _shrink_limited(op: Op, data: bytes, fails: Callable[[bytes], bool]) -> bytes:
    """Shrink each text in turn. A shorter text may fail only under a lower limit."""
    *texts, limit = op.takes.arguments(data)

    def lowered(tried: list[str], limits: Iterable[int]) -> int | None:
        if math.prod(map(len, tried)) > MOST_CUT_SHORT and len(tried) > 1:
            limits = (n for n in limits if n == limit)
        return next((n for n in limits if fails(op.takes.spell(*tried, n))), None)

    def takes_place(at: int, text: bytes) -> bool:
        nonlocal texts, limit
        tried = [*texts[:at], text.decode(), *texts[at + 1 :]]
        found = lowered(tried, [limit, *range(min(limit, LOW_LIMITS))])
        if found is not None and len(text) <= len(texts[at].encode()):
            texts, limit = tried, found
        return found is not None

    before = None
    while before != (before := (texts, limit)):
        lower = lowered(texts, range(min(limit, LOW_LIMITS)))
        limit = limit if lower is None else lower
        for at in range(len(texts)):
            shrink(Op.ENCODE, texts[at].encode(), partial(takes_place, at))
    return op.takes.spell(*texts, limit)


def _realign(atoms: Atoms, test: Callable[[Atoms], bool]) -> Atoms:
    """A bug at the edge of a block survives only the loss of whole blocks, counted in bytes."""
    for kept in (4, 8, 16) if FEW < len(atoms) <= LONGEST_REALIGNED else ():
        size = sum(map(len, atoms[:-kept]))
        for block in (block for block in (8, 16, 32, 64, 128, 256) if block <= size):
            # Two kinds of filler, since the last of it may join what follows.
            for filler in ([b"a"], [b".", b"a", b" ", b"1"]):
                shorter = (filler * block)[: size % block] + atoms[-kept:]
                if test(shorter):
                    return shorter
    return atoms


def _bisect(atoms: Atoms, test: Callable[[Atoms], bool]) -> Atoms:
    """The shortest start that fails, then the shortest end of that."""
    for from_start in (True, False):
        low, high = 0, len(atoms)
        while high - low > 1:
            # Try short lengths first: they are cheap, and the cause is often near.
            middle = min((low + high) // 2, 4 * low + 4)
            fails = test(atoms[:middle] if from_start else atoms[-middle:])
            low, high = (low, middle) if fails else (middle, high)
        atoms = atoms[:high] if from_start else atoms[-high:]
    return atoms


def _delete(atoms: Atoms, test: Callable[[Atoms], bool]) -> Atoms:
    size = len(atoms) // 2
    while size:
        if len(atoms) > LONGEST_DELETED_FROM and len(atoms) // size > 8:
            return atoms
        at = 0
        while at < len(atoms):
            shorter = atoms[:at] + atoms[at + size :]
            atoms, at = (shorter, at) if test(shorter) else (atoms, at + size)
        size //= 2
    if len(atoms) <= FEW:  # some pairs can only go together
        for first, second in combinations(range(len(atoms)), 2):
            if test(shorter := atoms[:first] + atoms[first + 1 : second] + atoms[second + 1 :]):
                return shorter
    return atoms


def _simplify(atoms: Atoms, test: Callable[[Atoms], bool]) -> Atoms:
    def order(atom: bytes) -> tuple[int, int]:
        return len(atom), SIMPLEST.index(atom) if atom in SIMPLEST else len(SIMPLEST)

    if len(atoms) > FEW:
        # At a limit in bytes, the last character may overshoot it.
        ends = ([*atoms[:-1], *[b"a"] * count] for count in range(1, len(atoms[-1])))
        return next(filter(test, ends), atoms)
    for at, atom in enumerate(atoms):
        for simple in sorted(SIMPLEST, key=order):
            if order(simple) >= order(atoms[at]):
                break
            alone = [*atoms[:at], simple, *atoms[at + 1 :]]
            together = [simple if other == atom else other for other in atoms]
            if found := next(filter(test, (together, alone)), None):
                atoms = found
    return atoms
