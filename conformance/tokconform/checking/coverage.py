"""What a run does not ask of a port, though the port offers it."""

from collections import Counter
from collections.abc import Iterator

from tokconform.cases import editions
from tokconform.core.model import Gap
from tokconform.core.operations import Op, Route
from tokconform.report.text import counted
from tokconform.run.plan import Planner
from tokconform.run.result import RunResult
from tokconform.run.session import Session
from tokconform.run.unit import Fate


def waiting(planner: Planner, session: Session) -> Iterator[str]:
    """In words, what the newest edition would run besides the edition of this run."""
    edition, (operations, raw) = session.job.edition, session.offered
    if edition == editions.EDITION:
        return
    every_op = tuple(filter(session.source.offers, session.target.ops))
    count = 0
    for unit in planner.builtin_units(session):
        run = unit.route.ops(operations, raw) if unit.edition <= edition else []
        if more := len(unit.route.ops(every_op, raw)) - len(run):
            count += more * len(session.expected.sizes(unit))
    if count:
        yield counted(count, "built-in case")
    others = Route.OTHER_TEXT.ops(every_op, raw)
    if planner.files and others and edition < editions.OWN_TEXT_IN_OTHER_OPS:
        yield f"your own texts in {', '.join(others)}"


def not_compared(planner: Planner, session: Session, result: RunResult) -> Counter[Fate]:
    """The built-in cases of the operations that the port offers and the other port does not."""
    fates: Counter[Fate] = Counter()
    alone = [op for op in result.unmatched if op.route is not Route.CHAT or session.vocabulary.chat]
    for unit in planner.builtin_units(session) if alone else ():
        for op in (op for op in alone if op.route is unit.route):
            if unit.edition <= session.job.edition:
                fate = Fate(unit.corpus, op, gap=Gap.NOT_IN_OTHER_PORT)
                fates[fate] += len(session.expected.sizes(unit))
    return fates


def judged_by_operation(result: RunResult) -> dict[Op, int]:
    """How many cases of each operation were judged. It is 0 only where that is not accounted for.

    A gap accounts for it, and so does a model that has no answers for the operation. A model with
    a chat template is taken to have answers, even if the template renders no conversation.
    """
    judged: Counter[Op] = Counter()
    with_gaps = {fate.op for fate in result.fates if fate.gap}
    for fate, count in result.fates.items():
        if fate.verdict and fate.verdict.judges:
            judged[fate.op] += count
        elif (fate.has_answer or fate.op.route is Route.CHAT) and fate.op not in with_gaps:
            judged[fate.op] += 0
    return dict(judged)
