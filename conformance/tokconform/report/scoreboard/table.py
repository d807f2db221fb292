"""A table with a row for each port, from which to choose one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tokconform.report import overview
from tokconform.report.model import Report
from tokconform.report.scoreboard.bugs import Kind, distinct
from tokconform.report.scoreboard.score import Grade, Score
from tokconform.report.text import one_line

LEGEND = (
    "The verdict is on IDs alone, apart from those that only another Unicode version explains. "
    "Everyday texts are a fixed sample of prose, code, data and chat. A bug counts once, however "
    "many vocabularies show it. A figure such as (+2) counts findings with no cause, each of which "
    "may be several bugs, or a part of one."
)


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[Score], str]
    is_figure: bool = False


def _count(kind: Kind, score: Score) -> str:
    """Such as "2 (+1)", for two bugs with a cause and one finding without."""
    bugs = score.bugs(kind)
    named = sum(bool(bug.finding.causes) for bug in bugs)
    words = f"{named} (+{len(bugs) - named})" if named < len(bugs) else str(named or "")
    everyday = kind is not Kind.IDS and any(map(score.changes_everyday_text, bugs))
    return f"{words}, seen in everyday text" if everyday else words


def _flag(kind: Kind, word: str, score: Score) -> str:
    return word if score.bugs(kind) else ""


PACKAGE = Column("Package", lambda score: score.package.name)
LANGUAGE = Column("Language", lambda score: score.package.language)
VERDICT = Column("IDs", lambda score: score.verdict.value)
RESULTS = (
    VERDICT,
    Column("Everyday texts wrong", lambda score: score.everyday),
    Column("Bugs in IDs", partial(_count, Kind.IDS), is_figure=True),
    Column("In decoding", partial(_count, Kind.DECODING), is_figure=True),
    Column("In offsets", partial(_count, Kind.OFFSETS), is_figure=True),
    Column("Unicode version", partial(_flag, Kind.UNICODE, "differs")),
    Column("Long input", partial(_flag, Kind.SLOW, "slow")),
    Column("By choice", lambda score: str(score.choices or ""), is_figure=True),
)


@dataclass(frozen=True)
class Scoreboard:
    scores: list[Score]
    possible_columns: tuple[Column, ...] = (PACKAGE, LANGUAGE, *RESULTS)
    legend: str = LEGEND

    @property
    def columns(self) -> list[Column]:
        """Those that some row has a value for."""
        return [column for column in self.possible_columns if any(map(column.cell, self.scores))]

    def cells(self, score: Score) -> list[str]:
        return [one_line(column.cell(score)) or "–" for column in self.columns]

    @property
    def summary(self) -> str:
        """Such as "In IDs: no bug found, 2 of 8; wrong on everyday text, 6 of 8."."""
        verdicts = Counter(score.verdict for score in self.scores)
        parts = (f"{g}, {verdicts[g]} of {len(self.scores)}" for g in Grade if verdicts[g])
        return f"In IDs: {'; '.join(parts)}."


def scoreboard(report: Report) -> Scoreboard | None:
    """A report on one port has none."""
    ports = overview.by_target(report)
    if len(ports) < 2:
        return None
    # The component suite has a table of its own, and its findings say nothing of a real model.
    ports = [[run for run in runs if not run.components] or runs for runs in ports]
    scores = [Score.of(report, runs, distinct(runs)) for runs in ports]
    return Scoreboard(sorted(scores, key=lambda score: score.rank))
