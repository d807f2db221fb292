"""Name a cache whose key is too weak, or a buffer that outlives a request."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from tokconform.core.model import Answer
from tokconform.core.operations import DERIVED_OPS, Route
from tokconform.diagnose.diagnosis import Request
from tokconform.diagnose.state.sequences import Named, best_certified, imitated
from tokconform.diagnose.theory import same
from tokconform.diagnose.variations import Variations
from tokconform.diagnose.views.difference import common_ends
from tokconform.faults import Choice
from tokconform.faults.pipeline.memory import likely_values, memory
from tokconform.run.session import Session

NEW_INPUTS = 150  # around each of the requests that show the state
MOST_SHOWN = 5  # No cache or buffer needs more requests than this to show.
LONGEST_RUN = 100
LARGEST_NUMBER = 64  # Each number up to this is tried as the size of a key or a buffer.


def _new_requests(
    session: Session, shown: Sequence[Request], source: type[Variations]
) -> Iterator[Request]:
    """Inputs like those shown, each followed by one that a weak key would take for it."""
    for op, data in shown:
        variations = source(session.context, op, data)
        choose = variations.rng.choice
        siblings = [other for other, _ in shown if other.route is op.route]
        for made in islice(variations.stream([data]), NEW_INPUTS):
            atoms, join = op.takes.atoms(made), op.takes.join
            alike = [made.swapcase(), join(atoms[::-1]), join(atoms[:-1]), join(atoms[1:]), made]
            yield from ((choose(siblings), other) for other in (made, choose(alike)))
    # Runs of characters of each width tell in which unit a key is cut.
    op, data = shown[-1]
    for char in "q\xe9\U0001f600" if op.takes_text else "":
        run = variations.like(char).encode()
        yield from ((op, run * count) for count in range(1, len(data[:LONGEST_RUN]) + 3))
    yield from shown


def remembered(session: Session, shown: Sequence[Request], got: Answer) -> Named | None:
    """The cause for which a new process answers the last of these requests with `got`."""
    plain = all(op not in DERIVED_OPS and op.route is not Route.CHAT for op, _ in shown)
    if not plain or len(shown) > MOST_SHOWN:
        return None
    one, other = (data.decode(errors="replace") for _, data in shown[-2:])
    shared = common_ends(one, other)[0], common_ends(one[::-1], other[::-1])[0]
    right = imitated(session, [], shown[-2:])
    counts = (len(a.ids) - 1 for (op, _), a in zip(shown[-2:], right, strict=True) if op.gives_ids)
    sizes = dict.fromkeys([*range(LARGEST_NUMBER + 1), *shared, *counts])
    edits = (Choice.of(memory, value) for value in likely_values(sizes))
    rivals = [edit for edit in edits if same(imitated(session, [edit], shown)[-1], got)]
    return best_certified(session, rivals, partial(_new_requests, session, shown))
