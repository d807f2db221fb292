"""The level of a check in words, and what that level skips."""

from tokconform.cases.builtin import CORPORA
from tokconform.core.model import Level
from tokconform.report.model import Report, Run, Scope

SKIPS: dict[str, str] = {
    Level.QUICK: "Level quick only samples the languages, code points and tokens, and its "
    "longest texts have about 20 kB.",
    Level.STANDARD: "Level standard only samples the large blocks of code points, and its "
    "longest texts have about 1 MB.",
}


def _is_chosen_by_level(run: Run) -> bool:
    """The level has no bearing on the component suite, on fuzzing, or on the user's own texts."""
    if run.scope is Scope.SOME_CORPORA:
        return not CORPORA.keys().isdisjoint(run.corpora)
    return (
        run.scope in (Scope.LEVEL, Scope.SOME_OPERATIONS) and run.cases > 0 and not run.components
    )


def level_of(report: Report) -> str:
    """Empty if the level chose none of the cases. A joined report may list several."""
    return report.level if any(map(_is_chosen_by_level, report.runs)) else ""


def skipped(report: Report) -> str:
    """Sentences on the cases that a more thorough check would have run."""
    # The verdict of a narrower check says for itself what it left out.
    if any(run.scope is not Scope.LEVEL for run in report.runs):
        return ""
    levels = level_of(report).split(", ")
    sentences = [SKIPS[level] for level in levels if level in SKIPS]
    if any(levels) and not report.shard and not any(run.probe_of for run in report.runs):
        sentences.append("No probes ran.")
    return " ".join(sentences)
