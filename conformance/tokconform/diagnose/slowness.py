"""A port that gives no wrong answer to a long input, but no answer in time either."""

from collections import defaultdict
from dataclasses import replace

from tokconform.core.model import Gap, Stage, Verdict
from tokconform.diagnose.diagnosis import Bug
from tokconform.diagnose.port import Observation
from tokconform.report import growth
from tokconform.report.model import Cause
from tokconform.report.text import counted
from tokconform.run.result import RunResult

ORDINARY_SIZE = 20_000  # A port that stalls on fewer bytes gets a warning, and on more a note.
QUADRATIC_TIME = Cause(
    "quadratic-time",
    "Time grows as the square of the input's length.",
    "Look for a step that scans or copies all of the text, or of a piece, for each of its parts.",
)


def slow_bug(result: RunResult) -> Bug | None:
    slow = next((case for case in result.unanswered if case.verdict is Verdict.SLOW), None)
    if slow is None or len(slow.case.data) > ORDINARY_SIZE:
        return None
    bug = Bug(
        key=Gap.TOO_SLOW.value,
        stage=Stage.TIME,
        title="runs out of time on long input",
        seen=Observation.of(slow),
        count=result.verdicts[Verdict.SLOW],
        origin=slow.case.name,
        is_slowness=True,
    )
    families = defaultdict(list)
    for timing in result.timings:
        families[timing.family].append(timing)
    steep = [t for t in families.values() if (growth.exponent(t) or 0) >= growth.QUADRATIC]
    if not steep:
        return bug
    last = max((t for some in steep for t in some if t.finished), key=lambda t: t.seconds)
    detail = f"{counted(last.size, last.unit)} of {last.family} took {last.seconds:.1f} s."
    return replace(bug, title="takes quadratic time", detail=detail, causes=[QUADRATIC_TIME])
