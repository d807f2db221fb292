"""The verdict of a whole report in words, which every view begins with."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tokconform.report import impact, level, support
from tokconform.report.model import Change, Repair, Report, Scope
from tokconform.report.overview import Standing, bugs, by_target, target_name
from tokconform.report.text import counted, one_line, sentences

CONFORMS = "Conforms"  # kept for a port that was judged on every case of a level
AGREE = "The ports agree"  # in its place, under --against-port
PARTLY = "Partly checked"
NO_PORT = "No port was checked"
# A report of the first release does not say which of its targets are libraries.
_LIBRARIES = ("tiktoken", "tokenizers", "transformers", "sentencepiece")


class Headline(NamedTuple):
    word: str
    limits: str  # sentences on how the check falls short of a whole one; empty if it does not
    tally: str  # sentences on what was found
    change: str = ""  # sentences on how that compares with a baseline, or with the last report
    skips: str = ""  # sentences on the cases that the level does not have

    @property
    def reason(self) -> str:
        return sentences(self.change, self.limits, self.tally, self.skips)


def headline(report: Report) -> Headline:
    limits = list(_limits(report))
    if report.runs and all(run.library or run.target in _LIBRARIES for run in report.runs):
        limits.insert(0, (NO_PORT, _libraries_compared(report)))
    change, skips = " ".join(_changes(report)), level.skipped(report)
    return _headline(report, limits)._replace(change=change, skips=skips)


def _libraries_compared(report: Report) -> str:
    """With no port, a check tests tokconform's own reference."""
    judged = [run for run in report.runs if run.judged]
    *others, last = [name for name in _LIBRARIES if any(r.target == name for r in judged)] or [""]
    names = f"{', '.join(others)} and {last}" if others else last or "the libraries"
    compared = f"tokconform compared its own reference tokenizer with {names}"
    if not judged or any(run.diverges for run in report.runs):
        return f"No port was given, so {compared}."
    differ = any(finding.verdict.fails for run in judged for finding in run.findings)
    result = "differ only where the baseline accepts it" if differ else "agree on every case judged"
    return f"{compared}, and they {result}."


def _changes(report: Report) -> Iterator[str]:
    """The first sentence says whether anything that passed before fails now."""
    if report.rechecked:
        fixed = sum(outcome.result is Repair.FIXED for outcome in report.rechecked)
        findings = counted(len(report.rechecked), "finding")
        yield f"Fixed since the last report: {fixed} of {findings}."
    compared = [run.baseline for run in report.runs if run.baseline]
    # With another status, the verdict says all there is to say.
    if not compared or report.status != 1 or any(r.scope is Scope.LAST_FAILED for r in report.runs):
        return
    cases: Counter[Change] = Counter()
    for finding in (finding for run in report.runs for finding in run.failures):
        cases.update(finding.changes or {Change.UNKNOWN: finding.count})
    gaps = (gap for run in report.runs for gap in run.gaps)
    cases[Change.UNKNOWN] += sum(gap.count for gap in gaps if gap.status == 1 and not gap.lost)
    lost = any(comparison.lost for comparison in compared)
    if cases[Change.BROKEN]:
        yield f"Newly broken: {counted(cases[Change.BROKEN], 'case')} that passed before."
    if lost:
        yield "Lost: the port was judged on less than the baseline records."
    if cases[Change.UNKNOWN]:
        unknown = counted(cases[Change.UNKNOWN], "case")
        yield f"Perhaps newly broken: {unknown} that the baseline neither accepts nor covers."
    if not (cases[Change.BROKEN] or cases[Change.UNKNOWN] or lost):
        whole = report.complete and all(run.scope is Scope.LEVEL for run in report.runs)
        yield f"Nothing that passed before fails now{'' if whole else ', of the cases that ran'}."
    if names := dict.fromkeys(name for comparison in compared for name in comparison.fixed):
        yield f"Fixed: {one_line(', '.join(names))}."
    if changed := cases[Change.WRONG_BEFORE]:
        yield f"Wrong before, and now in another way: {counted(changed, 'case')}."


def word_on_target(report: Report) -> str:
    """The verdict on a report's one target, in which a library counts as a port would."""
    return _headline(report, list(_limits(report))).word


def _headline(report: Report, limits: list[tuple[str, str]]) -> Headline:
    short = " ".join(sentence for _, sentence in limits)
    two_ports = all(run.against_port for run in report.runs)
    if any(run.diverges for run in report.runs):
        return Headline("The ports differ" if two_ports else "Diverges", short, _tally(report))
    real = [run for run in report.runs if run.probe_of is None]
    idle = [run for run in real if not run.judged]
    if report.error and not report.runs:
        return Headline("Could not be checked", one_line(report.error), "")
    in_doubt = report.error or report.idle_operations or any(run.cautions for run in report.runs)
    if report.interrupted or not real or (report.status == 2 and (idle or in_doubt)):
        where = [f"{target_name(run)} on {one_line(run.vocabulary)}" for run in idle]
        short += f" No case was judged for {where[0]}." if where else ""
        return Headline("Could not be checked", short.strip(), _tally(report))
    whole = AGREE if two_ports else CONFORMS
    return Headline(limits[0][0] if limits else whole, short, _tally(report))


def _limits(report: Report) -> Iterator[tuple[str, str]]:
    """Each way in which the check is less than whole: a word for it, and a sentence."""
    runs = report.runs
    gaps = [gap for run in runs for gap in run.gaps]
    if report.error and runs:
        yield PARTLY, one_line(report.error)
    if unjudged := sum(gap.count for gap in gaps):
        more = "At least " if any(gap.at_least for gap in gaps) else ""
        planned = counted(sum(run.planned for run in runs), "planned case")
        yield PARTLY, f"{more}{unjudged:,} of {planned} got no verdict."
    elif any(run.has_gaps for run in runs):
        yield PARTLY, "Some cases got no verdict."
    if any(gap.lost for gap in gaps):
        yield PARTLY, "The baseline records more coverage than this."
    elif any(gap.status == 1 for gap in gaps):
        yield PARTLY, "That fails the check, unless a baseline accepts it."
    elif report.strict and any(gap.status for gap in gaps):
        yield PARTLY, "That fails the check under --strict."
    if idle := report.idle_operations:
        yield (
            PARTLY,
            f"No case of {', '.join(idle)} could be judged: see `undefined` for why.",
        )
    if alone := dict.fromkeys(op for run in runs for op in run.not_compared):
        yield PARTLY, f"Not compared, since only one port offers it: {', '.join(alone)}."
    if any(run.waiting for run in runs):
        yield PARTLY, "Cases that are newer than the baseline did not run."
    if report.interrupted:
        yield PARTLY, "Incomplete: the check was interrupted, or a shard is missing."
    elif not (report.complete or report.error):
        yield PARTLY, "Incomplete: the check stopped before all cases had run."
    if report.shard:
        dealt = "" if any(run.planned for run in runs) else " It got no cases, so use fewer shards."
        yield PARTLY, f"This is shard {report.shard[0]} of {report.shard[1]} alone.{dealt}"
    if any(run.cautions for run in runs):
        yield PARTLY, "The expected answers are in doubt. The caution says why."
    scopes = {run.scope for run in runs}
    if Scope.OWN_CORPUS in scopes:
        yield "Your corpus only", "The built-in corpora did not run."
    if Scope.SOME_CORPORA in scopes:
        yield PARTLY, "Only the corpora that were named ran."
    if Scope.SOME_COMPONENTS in scopes:
        yield PARTLY, "Only the component files that were named ran."
    if Scope.SOME_OPERATIONS in scopes:
        yield PARTLY, "Only the operations that were named ran."
    if Scope.LAST_FAILED in scopes:
        yield PARTLY, "Only cases that had failed ran."
    if Scope.ONE_CASE in scopes:
        yield PARTLY, "Only one case ran."


def _tally(report: Report) -> str:
    found = bugs(report)
    tally = Counter(bug.standing for bug in found)
    problems = len({(run.target, text) for run in report.runs for text in run.problems})
    parts = [
        text
        for number, text in [
            (tally[Standing.ERROR], counted(tally[Standing.ERROR], "failing finding")),
            (problems, counted(problems, "problem")),
            (tally[Standing.WARNING], counted(tally[Standing.WARNING], "warning")),
            (tally[Standing.ACCEPTED], counted(tally[Standing.ACCEPTED], "accepted finding")),
        ]
        if number
    ]
    judged = sum(run.judged for run in report.runs)
    at_level = f" at level {one_line(name)}" if (name := level.level_of(report)) else ""
    said = [", ".join([*parts, f"{counted(judged, 'case')} judged{at_level}."])]
    if len(by_target(report)) == 1:  # otherwise the scoreboard has a figure for each
        said += [*map(support.tally, support.runs(report)), *impact.of_target(report.runs)]
    failing = [bug for bug in found if bug.standing is Standing.ERROR]
    if failing and all(bug.finding.reference_is_wrong for bug in failing):
        said.append("The findings are bugs in tokconform's reference, and not in the port.")
    return " ".join(said)
