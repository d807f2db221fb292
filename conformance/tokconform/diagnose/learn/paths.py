"""Second code paths: a mistake that holds only for long inputs or pieces, or only in ASCII."""

from collections.abc import Iterator, Sequence
from itertools import islice

from tokconform.core.model import Stage, well_formed
from tokconform.diagnose.search.inquiry import Inquiry, Proposal
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.theory import same
from tokconform.faults import CATALOGUE, FAULTS, OF_TEXT, Clue, Path, Scope, candidates

MOST_TRIED = 4  # mistakes that reproduce the failure, for which a path is sought
LEAST_SIZE = 8  # bytes: a failure that is shorter does not need its length
PER_SIZE = 3  # inputs that are asked at each step of the bisection
# What lengthens an input: within its piece, within a piece of wider characters, and by more pieces.
PADDINGS = ("x", "q", "tion", "é", " ", "=", "7", "a b.", "é ")
# A second path for long input is mostly another loop for merging. On an example of more than
# `LONGEST_ON_ANY_PATH` bytes, only the loops that take less than quadratic time are tried.
LONGEST_ON_ANY_PATH = 2000
QUICK_LOOPS = (
    "ties-rightmost", "greedy-longest-match", "merge-order-not-by-rank", "stale-heap-entry",
)  # fmt: skip
STAGES = (Stage.MERGE, Stage.SPLIT, Stage.ADDED_TOKENS, Stage.NORMALIZE)


def proposals(inquiry: Inquiry, clue: Clue, mending: Sequence[Proposal]) -> Iterator[Proposal]:
    """`mending` mend the example, but would fail other inputs that the port passes."""
    failure, theory = inquiry.failure, inquiry.theory
    if not (failure.op.takes_text and well_formed(failure.data)):
        return
    if inquiry.example.is_long:
        faults = [*(f for f in CATALOGUE.values() if f.stage in STAGES), FAULTS["merge-loop"]]
        faults = (
            [FAULTS[n] for n in QUICK_LOOPS] if len(clue.data) > LONGEST_ON_ANY_PATH else faults
        )
        mending = [Proposal((*theory, edit), edit) for edit in candidates(clue, faults)]
    whole = (p for p in mending if not (p.edit.sized or p.edit.fault.over))
    explains = inquiry.evidence.explaining
    wrong = [seen for seen in inquiry.observations if not explains(theory)(seen)]
    added = [p for p in whole if p.theory[:-1] == theory and inquiry.mends(p.theory)]
    for proposal in sorted(added, key=lambda p: -sum(map(explains(p.theory), wrong)))[:MOST_TRIED]:
        paths = [Path(pieces, kind=kind) for kind in OF_TEXT for pieces in (False, True)]
        if len(failure.data) >= LEAST_SIZE and (size := _threshold(inquiry, proposal)):
            paths += [
                Path(pieces, size, "", chars) for chars in (False, True) for pieces in (True, False)
            ]
        for path in paths:
            edit = proposal.edit._replace(scope=Scope(path=path))
            yield Proposal((*theory, edit), edit, 2)


def _threshold(inquiry: Inquiry, proposal: Proposal) -> int | None:
    """The greatest size in bytes at which the port does not make the mistake, by bisection."""
    known, data = inquiry.evidence, inquiry.failure.data
    mistaken, right = known.answering(proposal.theory), known.answering(inquiry.theory)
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
        answers = inquiry.ask(islice(showing(middle), PER_SIZE))
        shows = any(same(mistaken(seen.data), seen.got) for seen in answers)
        low, high = (low, middle) if shows else (middle, high)
        middle = (low + high) // 2
    if low < max(len(core), LEAST_SIZE - 1):
        return None
    # These tell a limit on pieces from one on inputs, and bytes from characters.
    inquiry.ask([*showing(low), *showing(high), *showing(high + 1)])
    # And these one loop from another, which may well agree on a padded input.
    inquiry.ask(inquiry.variations.long_words(high))
    return low
