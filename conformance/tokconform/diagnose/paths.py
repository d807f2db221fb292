"""Second code paths: a mistake that holds only for long inputs or pieces, or only in ASCII."""

from collections.abc import Iterator, Sequence
from itertools import islice

from tokconform.core.model import well_formed
from tokconform.diagnose import fresh
from tokconform.diagnose.contest import Contest, Proposal
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.theory import same
from tokconform.faults import Choice
from tokconform.faults.scope import OF_TEXT, Path, Scope

MOST_TRIED = 4  # mistakes that reproduce the failure, for which a path is sought
LEAST_SIZE = 8  # bytes: a failure that is shorter does not need its length
PER_SIZE = 3  # inputs that are asked at each step of the bisection
# What lengthens an input: within its piece, within a piece of wider characters, and by more pieces.
PADDINGS = ("x", "q", "tion", "é", " ", "=", "7", "a b.", "é ")


def proposals(contest: Contest, refuted: Sequence[Proposal]) -> Iterator[Proposal]:
    """`refuted` reproduce the failure, but would fail inputs that the port passes."""
    failure = contest.failure
    if not (contest.known.op.takes_text and well_formed(failure.data)):
        return
    wrong = [seen for seen in contest.evidence if not contest.known.fitting(contest.theory)(seen)]
    likeliest = sorted(refuted, key=lambda p: -sum(map(contest.known.fitting(p.theory), wrong)))
    for proposal in likeliest[:MOST_TRIED]:
        paths = [Path(pieces, kind=kind) for kind in OF_TEXT for pieces in (False, True)]
        if len(failure.data) >= LEAST_SIZE and (size := _threshold(contest, proposal)):
            paths += [
                Path(pieces, size, "", chars) for chars in (False, True) for pieces in (True, False)
            ]
        for path in paths:
            choice = Choice(proposal.choice.fault, proposal.choice.value, Scope(path=path))
            yield Proposal((*contest.theory, choice), choice)


def _threshold(contest: Contest, proposal: Proposal) -> int | None:
    """The greatest size in bytes at which the port does not make the mistake, by bisection."""
    known, data = contest.known, contest.failure.data
    mistaken, right = known.answering(proposal.theory), known.answering(contest.theory)
    core = shrink(known.op, data, lambda shorter: mistaken(shorter) != right(shorter))

    def showing(size: int) -> Iterator[bytes]:
        """Inputs of this size whose answers would show the mistake."""
        room = size - len(core)
        paddings = ((text * room).encode()[:room] for text in PADDINGS if room >= 0)
        made = (data[:size], data[-size:], *(d for p in paddings for d in (core + p, p + core)))
        return (d for d in made if len(d) == size and well_formed(d) and mistaken(d) != right(d))

    low, high = len(core) - 1, len(data)
    middle = high - 1  # the failure was shrunk, so this is the likeliest
    while high - low > 1:
        answers = contest.ask(islice(showing(middle), PER_SIZE))
        shows = any(same(mistaken(seen.data), seen.got) for seen in answers)
        low, high = (low, middle) if shows else (middle, high)
        middle = (low + high) // 2
    if low < max(len(core), LEAST_SIZE - 1):
        return None
    # These tell a limit on pieces from one on inputs, and bytes from characters.
    contest.ask([*showing(low), *showing(high), *showing(high + 1)])
    # And these one loop from another, which may well agree on a padded input.
    contest.ask(fresh.long_words(known.experiments.session.context, high))
    return low
