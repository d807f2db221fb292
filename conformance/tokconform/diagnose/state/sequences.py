"""Test a cause that keeps state, by sending it and the port the same requests in a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import ne
from typing import NamedTuple

from tokconform.core.model import Answer, Status
from tokconform.diagnose.diagnosis import Request
from tokconform.diagnose.theory import same
from tokconform.diagnose.variations import ForCertifying, ForSearch, Variations
from tokconform.faults import Choice, switch_on
from tokconform.run.session import Session
from tokconform.targets import Patience
from tokconform.targets.faulty import faulty_target


class Named(NamedTuple):
    cause: Choice
    held: int  # new requests whose wrong answers it predicted in the certifying test
    shorter: tuple[Sequence[Request], Answer] | None = None  # that show it, and the last answer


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


def imitated(session: Session, cause: Sequence[Choice], sent: Sequence[Request]) -> list[Answer]:
    """What `replay` would give for a port that has just these faults."""
    return [*_imitation(session, cause, sent)]


def _imitation(
    session: Session, cause: Sequence[Choice], sent: Sequence[Request]
) -> Iterator[Answer]:
    assert session.vocabulary.reference
    varied = switch_on(session.vocabulary.reference, cause)
    assert varied
    imitation = faulty_target(varied)
    return (imitation.answer(op, data) for op, data in sent)


def best_certified(
    session: Session,
    rivals: Sequence[Choice],
    new_requests: Callable[[type[Variations]], Iterable[Request]],
) -> Named | None:
    """The rival that does best on the search's requests, if it passes the test on others."""
    if not rivals:
        return None
    search = _Sequence(session, [*new_requests(ForSearch)])
    # Most rivals soon miss an answer, so each is dropped once it has missed as many as the best.
    best, fewest = rivals[0], len(search.requests)
    for edit in rivals:
        if (count := len([*islice(search.missed(edit), fewest)])) < fewest:
            best, fewest = edit, count
    test = _Sequence(session, [*new_requests(ForCertifying)])
    missed = [(test.requests[at], test.answers[at]) for at in test.missed(best)]
    # An answer that the cause misses is another bug's only if it is the same in another order.
    again = replay(session, [request for request, _ in reversed(missed)]) if missed else []
    steady = again == [answer for _, answer in reversed(missed)]
    right = imitated(session, [], [request for request, _ in missed])
    spoiled = any(own == got for own, (_, got) in zip(right, missed, strict=True))
    held = sum(map(ne, test.answers, imitated(session, [], test.requests))) - len(missed)
    return Named(best, held) if held > 0 and steady and not spoiled else None


class _Sequence:
    """Requests that a new process of the port has answered in a row."""

    def __init__(self, session: Session, requests: Sequence[Request]) -> None:
        self.session, self.answers = session, replay(session, requests)
        self.requests = requests[: len(self.answers)]

    def missed(self, edit: Choice) -> Iterator[int]:
        """The places of the answers that the edit does not predict."""
        predicted = _imitation(self.session, [edit], self.requests)
        return (at for at, its in enumerate(predicted) if not same(its, self.answers[at]))
