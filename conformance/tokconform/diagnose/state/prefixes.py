"""Name a cache of prefixes: how many tokens it goes back, when it is used, and from what size."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import product

from tokconform.cases.prefixes import Cut, filler, hostile_cuts, openings
from tokconform.core.model import Answer
from tokconform.core.operations import Op, Route
from tokconform.diagnose.diagnosis import Request
from tokconform.diagnose.state.sequences import Named, best_certified, imitated, replay
from tokconform.diagnose.variations import Variations
from tokconform.faults import Choice
from tokconform.faults.pipeline.prefixes import (
    INSIDE,
    MATCHES,
    MEASURES,
    measure,
    prefix_cache,
)
from tokconform.run.session import Session
from tokconform.targets import Patience

MOST_DROPPED = 8
MOST_PAIRS, LEAST_PAIRS, PAIRS_BYTES = 200, 48, 400_000  # of new texts, each followed by another


def cached_prefix(session: Session, shown: Sequence[Request], got: Answer) -> Named | None:
    """The cache for which a new process answers the second of two requests with `got`."""
    if len(shown) != 2 or not all(op.route is Route.SPECIAL for op, _ in shown):
        return None
    op, reference = shown[1][0], session.vocabulary.require_reference("Naming a cause")

    def edit(*value: object) -> Choice:
        return Choice(prefix_cache, ":".join(map(str, value)))

    def fits(cause: Choice) -> bool:
        return imitated(session, [cause], shown)[-1] == got

    every_kind = product(INSIDE, MATCHES, range(MOST_DROPPED + 1))
    kinds = [(i, m, n) for i, m, n in every_kind if fits(edit(m, n, 0, MEASURES[0], i))]
    if not kinds or not (found := _least_filler(session, op, len(shown[0][1]))):
        return None
    opening, size, cut = found
    head = opening + filler(size) + cut.head
    leasts = [(0, MEASURES[0])] * (not size) + [(measure(reference, u, head), u) for u in MEASURES]
    rivals = [*filter(fits, (edit(m, n, *least, i) for i, m, n in kinds for least in leasts))]
    named = best_certified(
        session, rivals, lambda source: _new_pairs(source(session.context, op, b""), size)
    )
    if not named:
        return None
    # The run's own texts may be far longer than they need be.
    starts = ["", *(filler(size + more) for more in range(1, 7))]
    plain = ([(op, (s + cut.head + t).encode()) for t in ("", cut.tail)] for s in starts)
    for pair in (pair for pair in plain if len(pair[1][1]) < len(shown[1][1])):
        answers = imitated(session, [named.cause], pair)
        if answers != imitated(session, [], pair) and replay(session, pair) == answers:
            return named._replace(shorter=(pair, answers[1]))
    return named


def _least_filler(session: Session, op: Op, most: int) -> tuple[str, int, Cut] | None:
    """An opening character, the least filler, and a cut with which a grown text goes wrong."""
    context, patience = session.context, Patience(session.job.timeout)
    cuts = sorted(hostile_cuts(context), key=lambda cut: len(cut.head))
    # The least size may be counted in tokens, so each opening must have equally many.
    first = next(openings(3000))
    alike = (c for c in openings(3000) if len(context.encode(c)) == len(context.encode(first)))
    session.target.forget()

    def fails(cut: Cut, size: int) -> bool:
        head = next(alike) + filler(size) + cut.head
        pair = [head.encode(), (head + cut.tail).encode()]
        wrong = session.target.ask(op, pair, patience)[1]
        return wrong.ok and [wrong] != imitated(session, [], [(op, pair[1])])

    most = 2 * most + 100  # The filler may have fewer tokens for its size than the run's text had.
    if not (cut := next((cut for cut in cuts if fails(cut, most)), None)):
        return None
    return first, bisect_left(range(most), True, key=lambda size: fails(cut, size)), cut


def _new_pairs(variations: Variations, size: int) -> Iterator[Request]:
    """Texts on both sides of the least size, each followed by the same with another end."""
    rng, cuts, start = variations.rng, hostile_cuts(variations.context), openings(0)

    def material(most: int) -> str:
        return "".join(variations.text() for _ in range(rng.randint(1, most)))

    for number in range(min(MOST_PAIRS, max(LEAST_PAIRS, PAIRS_BYTES // (size + 1)))):
        length = rng.randint(size // 2, 3 * size // 2 + 20)
        padding = (material(6) + " a ") * length
        word = material(3)
        at = rng.randrange(len(word))
        places = [rng.choice(cuts[:2]), rng.choice(cuts), Cut(0, word[:at], word[at:])]
        _, head, tail = rng.choice([places[0], *places])
        if number % 6 == 0:  # Most vocabularies spell these characters with several tokens each.
            head = "\ua66e\U0001f9ed" + " a" * (number // 6 % 3)
        # Grown and edited texts take turns. Some edited ones are long only after the edit.
        before, after = ("", f"~{padding[:length]}") if number % 6 == 5 else (padding[:length], "")
        common = next(start) + before + filler(2) + head
        texts = common + material(2) * (number % 2) + after, common + tail + material(2) + after
        yield from ((variations.op, text.encode()) for text in texts)
