"""Name the state that a port keeps, by sending it and each theory the same requests in a row."""

from collections.abc import Iterator, Sequence
from random import Random

from tokconform.core.model import Answer
from tokconform.diagnose import fresh, state
from tokconform.diagnose.theory import same
from tokconform.faults import Choice, switch_on
from tokconform.faults.pipeline.memory import likely_values, memory
from tokconform.run.session import Session
from tokconform.targets.faulty import faulty_target
from tokref.spans import shared_start

FRESH = 150  # inputs around each of the requests that show the state
MOST_SHOWN = 5  # no cache or buffer needs more requests to show
LONGEST_RUN = 100
LARGEST_NUMBER = 64  # that is tried in any case, as the size of a key or a buffer
# Other bugs may spoil answers too. A theory must be borne out this many times for each such one.
SUPPORT, LEAST_SUPPORT = 4, 5


def _answers(
    session: Session, cause: Sequence[Choice], sent: Sequence[state.Request]
) -> list[Answer]:
    assert session.vocabulary.reference
    varied = switch_on(session.vocabulary.reference, cause)
    assert varied
    imitation = faulty_target(varied)
    return [imitation.answer(op, data) for op, data in sent]


def _fresh_requests(session: Session, shown: Sequence[state.Request]) -> Iterator[state.Request]:
    """Inputs like those shown, each followed by some that a weak key would take for it."""
    rng = Random(0)
    for op, data in shown:
        siblings = [other for other in session.target.ops if other.takes is op.takes]
        for made in fresh.near(session.context, op, data)[:FRESH]:
            atoms, join = op.takes.atoms(made), op.takes.join
            alike = [made.swapcase(), join(atoms[::-1]), join(atoms[:-1]), join(atoms[1:]), made]
            yield from ((rng.choice(siblings), other) for other in (made, rng.choice(alike)))
    # Runs of characters of each width tell in which unit a key is cut.
    op, data = shown[-1]
    for char in "q\xe9\U0001f600" if op.takes_text else "":
        yield from ((op, char.encode() * count) for count in range(1, len(data[:LONGEST_RUN]) + 3))
    yield from shown


def remembered(session: Session, shown: Sequence[state.Request], got: Answer) -> Choice | None:
    """The cause for which a fresh process answers the last of these requests with `got`."""
    if not (session.vocabulary.reference and got.ok) or len(shown) > MOST_SHOWN:
        return None
    one, other = (data.decode(errors="replace") for _, data in shown[-2:])
    shared = shared_start(one, other), shared_start(one[::-1], other[::-1])
    right = _answers(session, [], shown[-2:])
    counts = (len(a.ids) - 1 for (op, _), a in zip(shown[-2:], right, strict=True) if op.gives_ids)
    sizes = dict.fromkeys([*range(LARGEST_NUMBER + 1), *shared, *counts])
    choices = (Choice(memory, value) for value in likely_values(sizes))
    rivals = [c for c in choices if same(_answers(session, [c], shown)[-1], got)]
    sent = [*_fresh_requests(session, shown)] if rivals else []
    answers = state.replay(session, sent)
    if len(answers) < len(sent) or not rivals:
        return None
    plain = _answers(session, [], sent)

    def score(choice: Choice) -> int:
        """How often it is borne out, or 0 if it is contradicted or mostly misses."""
        rows = [*zip(_answers(session, [choice], sent), plain, answers, strict=True)]
        bearing = [(same(its, port), same(ok, port)) for its, ok, port in rows if its != ok]
        borne_out = sum(held for held, _ in bearing)
        enough = borne_out >= max(LEAST_SUPPORT, SUPPORT * (len(bearing) - borne_out))
        return borne_out if enough and not any(passed for _, passed in bearing) else 0

    scores = {choice: score(choice) for choice in rivals}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else None
