"""A port that gives no wrong answer to a long input, but no answer in time either."""

from collections import defaultdict

from tokconform.core.model import Stage, Verdict
from tokconform.diagnose.theory import observation
from tokconform.report import growth
from tokconform.report.build import finding_for
from tokconform.report.model import Cause, Finding
from tokconform.run.result import RunResult
from tokconform.run.session import Session

ORDINARY_SIZE = 20_000  # bytes: a port that stalls on less gets a warning, on more a note
QUADRATIC_TIME = Cause(
    "quadratic-time",
    "Time grows as the square of a piece's length, as when each merge rescans all pairs.",
    "Keep the pairs of a long piece in a heap, and the tokens in a linked list.",
)


def slow_finding(session: Session, result: RunResult) -> Finding | None:
    slow = next((case for case in result.unanswered if case.verdict is Verdict.SLOW), None)
    if slow is None or len(slow.case.data) > ORDINARY_SIZE:
        return None
    title = "runs out of time on long input"
    finding = finding_for(session.vocabulary, slow.op, *observation(slow), Stage.TIME, title)
    finding.verdict, finding.key, finding.count = (
        Verdict.SLOW,
        "slow",
        result.verdicts[Verdict.SLOW],
    )
    finding.expected, finding.origin = None, slow.case.name
    families = defaultdict(list)
    for timing in result.timings:
        families[timing.family].append(timing)
    steep = [t for t in families.values() if (growth.exponent(t) or 0) >= growth.QUADRATIC]
    if steep:
        last = max((t for some in steep for t in some if t.finished), key=lambda t: t.seconds)
        finding.causes, finding.explanations = [QUADRATIC_TIME.name], [QUADRATIC_TIME]
        finding.title = "takes quadratic time"
        finding.detail = f"{last.size:,} bytes of {last.family} took {last.seconds:.1f} s."
    return finding
