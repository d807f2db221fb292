"""Say that a check fails as soon as that is known, since diagnosis can take much longer."""

from collections.abc import Iterable

from tokconform.report.data import Data, output_of
from tokconform.report.evidence import answers_in_brief
from tokconform.report.text import show_data
from tokconform.run.unit import Failure, shortest
from tokconform.system.progress import Progress

SHOWN = 3  # inputs
LONG_DIAGNOSIS_SECONDS = 20


class EarlyVerdict:
    """It says each thing once in a check."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.said = progress, False
        self.offered = False

    def offer_to_stop(self, seconds: float) -> None:
        """`seconds` is how long diagnosis has taken so far."""
        if seconds >= LONG_DIAGNOSIS_SECONDS and not self.offered:
            self.offered = True
            self.progress.say(
                "Finding causes can take minutes. Ctrl-C reports what is known so far, and "
                "--no-diagnosis skips this step."
            )

    def tell(self, title: str, failures: Iterable[Failure]) -> None:
        """`failures` are those of one unit that fail the check."""
        if self.said or not (distinct := {failure.case.data: failure for failure in failures}):
            return
        self.said = True
        self.progress.say(f"FAIL {title}. The first failing inputs, while the check goes on:")
        for failure in shortest(distinct.values(), SHOWN):
            op = failure.op
            right, wrong = output_of(op, failure.expected), output_of(op, failure.got)
            expected, got = answers_in_brief(right, wrong, failure.verdict, 40)
            shown = show_data(Data.of_input(op, failure.case.data), 40)
            self.progress.say(f"- {op} {shown}: expected {expected}, got {got}")
