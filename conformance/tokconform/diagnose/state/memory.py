"""Name the state that a port keeps, by sending it and each theory the same requests in a row."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from tokconform.core.model import Answer, Status
from tokconform.core.operations import DERIVED_OPS, Route
from tokconform.diagnose.diagnosis import Request
from tokconform.diagnose.theory import same
from tokconform.diagnose.variations import ForCertifying, ForSearch, Variations
from tokconform.diagnose.views.difference import common_ends
from tokconform.faults import Choice, switch_on
from tokconform.faults.pipeline.memory import likely_values, memory
from tokconform.run.session import Session
from tokconform.targets import Patience
from tokconform.targets.faulty import faulty_target

NEW_INPUTS = 150  # around each of the requests that show the state
MOST_SHOWN = 5  # No cache or buffer needs more requests than this to show.
LONGEST_RUN = 100
LARGEST_NUMBER = 64  # Each number up to this is tried as the size of a key or a buffer.


def replay(session: Session, requests: Sequence[Request]) -> list[Answer]:
    """A new process's answers, up to its death if it dies."""
    session.target.forget()
    patience = Patience(session.job.timeout, crashes=1, timeouts=1)
    answers: list[Answer] = []
    for op, group in groupby(requests, key=lambda request: request[0]):
        answers += session.target.ask(op, [data for _, data in group], patience)
    # A target may go on in a new process, whose answers say nothing of this one's state.
    deaths = (n for n, answer in enumerate(answers, 1) if answer.status is Status.CRASH)
    return [a for a in answers[: next(deaths, None)] if a.status is not Status.SKIPPED]


def _answers(session: Session, cause: Sequence[Choice], sent: Sequence[Request]) -> list[Answer]:
    assert session.vocabulary.reference
    varied = switch_on(session.vocabulary.reference, cause)
    assert varied
    imitation = faulty_target(varied)
    return [imitation.answer(op, data) for op, data in sent]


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


def remembered(
    session: Session, shown: Sequence[Request], got: Answer
) -> tuple[Choice, int] | None:
    """The cause for which a new process answers the last of these requests with `got`.

    It comes with the number of new requests that bore it out in the certifying test.
    """
    plain = all(op not in DERIVED_OPS and op.route is not Route.CHAT for op, _ in shown)
    if not (session.vocabulary.reference and got.ok and plain) or len(shown) > MOST_SHOWN:
        return None
    one, other = (data.decode(errors="replace") for _, data in shown[-2:])
    shared = common_ends(one, other)[0], common_ends(one[::-1], other[::-1])[0]
    right = _answers(session, [], shown[-2:])
    counts = (len(a.ids) - 1 for (op, _), a in zip(shown[-2:], right, strict=True) if op.gives_ids)
    sizes = dict.fromkeys([*range(LARGEST_NUMBER + 1), *shared, *counts])
    edits = (Choice.of(memory, value) for value in likely_values(sizes))
    rivals = [edit for edit in edits if same(_answers(session, [edit], shown)[-1], got)]
    if not rivals:
        return None
    search = _Sequence(session, [*_new_requests(session, shown, ForSearch)])
    best = min(rivals, key=lambda edit: len(search.judged(edit)[1]))
    held, missed = _Sequence(session, [*_new_requests(session, shown, ForCertifying)]).judged(best)
    # An answer that the cause misses is another bug's only if it is the same in another order.
    again = replay(session, [request for request, _ in reversed(missed)]) if missed else []
    steady = again == [answer for _, answer in reversed(missed)]
    right = _answers(session, [], [request for request, _ in missed])
    spoiled = any(own == got for own, (_, got) in zip(right, missed, strict=True))
    return (best, held) if held and steady and not spoiled else None


class _Sequence:
    """Requests that a new process of the port has answered in a row."""

    def __init__(self, session: Session, requests: Sequence[Request]) -> None:
        self.session, self.answers = session, replay(session, requests)
        self.requests = requests[: len(self.answers)]
        self.right = _answers(session, [], self.requests)

    def judged(self, edit: Choice) -> tuple[int, list[tuple[Request, Answer]]]:
        """How many wrong answers the edit predicts, and the answers that it does not predict."""
        predicted = _answers(self.session, [edit], self.requests)
        rows = [*zip(predicted, self.right, self.answers, strict=True)]
        held = sum(its != right and same(its, got) for its, right, got in rows)
        paired = zip(self.requests, rows, strict=True)
        return held, [(request, got) for request, (its, _, got) in paired if not same(its, got)]
