"""A port that gives no wrong answer to a long input, but no answer in time either."""

import math
from collections import defaultdict
from collections.abc import Sequence

from tokconform.diagnose.findings import shown_on
from tokconform.diagnose.theory import observation
from tokconform.model import Stage, Verdict
from tokconform.report.model import Cause, Finding, Timing
from tokconform.run.result import RunResult
from tokconform.run.session import Session

ORDINARY_SIZE = 20_000  # bytes: a port that stalls on less gets a warning, on more a note
QUADRATIC = 1.6
QUADRATIC_TIME = Cause(
    "quadratic-time",
    "Time grows as the square of a piece's length, as when each merge rescans all pairs.",
    "Keep the pairs of a long piece in a heap, and the tokens in a linked list.",
)


def slow_finding(session: Session, result: RunResult) -> Finding | None:
    slow = next((case for case in result.unanswered if case.verdict is Verdict.SLOW), None)
    if slow is None or len(slow.case.data) > ORDINARY_SIZE:
        return None
    finding = shown_on(
        session, slow.op, observation(slow), Stage.TIME, "runs out of time on long input"
    )
    finding.verdict, finding.key, finding.count = (
        Verdict.SLOW,
        "slow",
        result.verdicts[Verdict.SLOW],
    )
    finding.expected, finding.origin = None, slow.case.name
    steepest = growth(result.timings)
    if steepest and steepest[0] > QUADRATIC:
        last = steepest[1]
        finding.causes, finding.explanations = [QUADRATIC_TIME.name], [QUADRATIC_TIME]
        finding.title = "takes quadratic time"
        finding.detail = f"{last.size:,} bytes of {last.family} took {last.seconds:.1f} s."
    return finding


def growth(timings: Sequence[Timing]) -> tuple[float, Timing] | None:
    """The steepest exponent of time against size, over rungs long enough to measure."""
    families = defaultdict(list)
    for timing in timings:
        if timing.finished and timing.seconds > 0.01:
            families[timing.family].append(timing)
    slopes = [
        (math.log(last.seconds / first.seconds) / math.log(last.size / first.size), last)
        for first, *_, last in (rungs for rungs in families.values() if len(rungs) > 1)
        if last.size >= 3.9 * first.size and last.seconds > 0.3
    ]
    return max(slopes, key=lambda slope: slope[0], default=None)
