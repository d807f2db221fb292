"""Ports whose answers depend on earlier requests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tokconform.core.model import Answer, Stage, Status
from tokconform.core.operations import DERIVED_OPS, Op, Route
from tokconform.diagnose.diagnosis import Bug, Request
from tokconform.diagnose.findings.attribute import is_about_input
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.state.memory import remembered
from tokconform.diagnose.state.prefixes import cached_prefix
from tokconform.diagnose.state.sequences import replay
from tokconform.diagnose.tally import Placed
from tokconform.report.model import Cause
from tokconform.run.result import UnitRecord
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.system.spool import Spool
from tokconform.targets import Patience

STATE = "state"  # the key of the bug
MOST_RESTARTS = 60
LONGEST_IN_HISTORY = 40_000  # bytes of a request
ASKED_AGAIN = 400  # failures of each operation
HISTORIES = 3  # failures whose history is sought


class StateCheck:
    """Asks a sample of the failures again, in a new process and in the opposite order."""

    def __init__(self, port: Port, records: Spool[UnitRecord], failures: Sequence[Placed]) -> None:
        self.port, self.records = port, records
        self._unsteady: list[Placed] = []
        if port.is_available:
            port.session.target.forget()
        # Later operations go first, since the run may have left state from earlier ones for them.
        for op in reversed(port.ops) if port.is_available else ():
            mine = [p for p in failures if p.failure.op is op and is_about_input(p.failure)]
            mine = mine[:: len(mine) // ASKED_AGAIN + 1]
            changed = unsteady(port.session, [Observation.of(placed.failure) for placed in mine])
            self._unsteady += (p for p in mine if Observation.of(p.failure) in changed)

    def is_steady(self, op: Op) -> bool:
        """State in encoding leaves decoding to be diagnosed, and the reverse."""
        return not any(_shares_state(placed.failure.op, op) for placed in self._unsteady)

    def bug(self, shortest: Observation) -> Bug:
        session = self.port.session
        ordered = sorted(self._unsteady, key=lambda placed: len(placed.failure.case.data))
        for (number, _), _, failure in ordered[: HISTORIES * self.port.is_available]:
            earlier = requests_before(session, self.records[number], failure)
            if found := self._after(earlier, Observation.of(failure)):
                return found
        detail = "No sequence of earlier requests was found that causes it, so it may be a race."
        title = "the same request gets different answers"
        return Bug(key=STATE, stage=Stage.STATE, title=title, seen=shortest, detail=detail)

    def shown_afresh(self, bugs: Sequence[Bug], failures: Mapping[str, Failure]) -> list[Bug]:
        """Shrinking can leave state in a port, without which the input that it found passes."""
        unnamed = [b for b in bugs if b.seen.got.ok and not (b.causes or b.stage is Stage.STATE)]
        if not (unnamed and self.port.is_available and self.port.session.target.forget()):
            return list(bugs)
        mended = {}
        for bug in (bug for bug in unnamed if unsteady(self.port.session, [bug.seen])):
            start = Observation.of(failures[bug.key])
            earlier = self.port.asked_before(bug.seen)
            found = self._after([r for r in earlier if len(r[1]) < LONGEST_IN_HISTORY], bug.seen)
            mended[bug.key] = replace(found, key=bug.key) if found else replace(bug, seen=start)
        return [mended.get(bug.key, bug) for bug in bugs]

    def _after(self, earlier: list[Request], seen: Observation) -> Bug | None:
        """The bug, if a new process fails this request after some of the earlier ones."""
        session = self.port.session
        found = shortest_history(session, earlier, seen[:2])
        if not (found and (seen := seen._replace(got=found[1])).verdict.fails):
            return None
        detail = (
            "A new process answers otherwise unless it is first sent the earlier requests shown. "
            "Until this is fixed, other bugs of these operations are counted with it."
        )
        title = "answers depend on earlier requests"
        bug = Bug(key=STATE, stage=Stage.STATE, title=title, seen=seen, detail=detail)
        bug = replace(bug, history=found[0])
        reference, shown = session.vocabulary.reference, [*found[0], seen[:2]]
        searches = (cached_prefix, remembered) if reference and seen.got.ok else ()
        named = next(filter(None, (search(session, shown, seen.got) for search in searches)), None)
        if not (named and reference):
            return replace(bug, detail=f"{detail} Look for a cache or buffer that outlives a call.")
        if named.shorter:
            (*history, (op, data)), got = named.shorter
            seen = Observation(op, data, session.source.expect(op, [data])[0], got)
            bug = replace(bug, seen=seen, history=history) if seen.verdict.fails else bug
        said = named.cause.words(reference)
        checked = (
            f"{said.more} Checked on {named.held} new requests: this cause predicted the answer "
            "every time."
        ).lstrip()
        return replace(bug, title=said.title, causes=[Cause(str(named.cause), checked, said.fix)])


def _shares_state(unsteady_op: Op, op: Op) -> bool:
    """An operation that builds on others has their state, but they do not have its own."""
    if unsteady_op in DERIVED_OPS or unsteady_op.route is Route.CHAT:
        return unsteady_op.route is op.route
    return unsteady_op.decodes == op.decodes


def alike(one: Answer, other: Answer) -> bool:
    """Error messages may differ from one process to the next."""
    return one == other if one.ok else one.status is other.status


def unsteady(session: Session, failures: Sequence[Observation]) -> list[Observation]:
    """Those of one operation's failures that come out otherwise in another order."""
    answered = [seen for seen in failures if seen.got.status in (Status.OK, Status.ERROR)]
    dying = [seen for seen in failures if seen.got.status is Status.CRASH][:3]
    asked = [*dying, *reversed(answered)]
    if not asked:
        return []
    inputs = [seen.data for seen in asked]
    again = session.target.ask(asked[0].op, inputs, Patience(session.job.timeout, 30))
    return [
        seen
        for seen, answer in zip(asked, again, strict=True)
        if answer.status not in (Status.SKIPPED, Status.TIMEOUT) and not alike(seen.got, answer)
    ]


def requests_before(session: Session, record: UnitRecord, failure: Failure) -> list[Request]:
    """What the port's process had been asked, as far back as the run remembers."""
    requests: list[Request] = []
    for unit in (*record.earlier, *([record.unit] if record.unit else [])):
        for op, (cases, _) in session.cases_of(unit):
            last = unit is record.unit and op is failure.op
            sent = cases[: failure.place] if last else cases
            requests += [(op, case.data) for case in sent if len(case.data) < LONGEST_IN_HISTORY]
            if last:
                break
    return requests


def shortest_history(
    session: Session, history: list[Request], last: Request
) -> tuple[list[Request], Answer] | None:
    """The fewest earlier requests that change the answer, and that answer. None if none do."""
    if not session.target.forget() or not (alone := replay(session, [last])):
        return None
    best: tuple[list[Request], Answer] | None = None
    restarts = 0

    def changes(requests: list[Request]) -> bool:
        nonlocal best, restarts
        restarts += 1
        answers = replay(session, [*requests, last]) if restarts <= MOST_RESTARTS else []
        if 0 < len(answers) <= len(requests):  # it died on the way: perhaps that many is enough
            return changes(requests[: len(answers) - 1])
        if not answers or alike(alone[0], answers[-1]):
            return False
        best = requests, answers[-1]
        return True

    length = 1
    while not changes(history[-length:]) and length < len(history):
        length *= 8
    size = len(best[0]) // 2 if best else 0
    while best and size:
        # Where it stays long, only the number of requests matters, and one cut a size finds it.
        at, few = 0, len(best[0]) <= 4 * size + 4
        while at < (len(best[0]) if few else 1):
            shorter = best[0][:at] + best[0][at + size :]
            at += 0 if shorter and changes(shorter) else size
        size //= 2
    return best
