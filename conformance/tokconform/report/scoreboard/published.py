"""The scoreboard of published packages, laid out by model: what its Markdown and its page show."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tokconform.core.operations import Route
from tokconform.report import evidence, impact, overview, support
from tokconform.report.model import Package, Report, Run, Support
from tokconform.report.overview import Bug
from tokconform.report.scoreboard.bugs import Kind, distinct, is_unconfirmed
from tokconform.report.scoreboard.score import Grade, Score
from tokconform.report.scoreboard.table import LANGUAGE, PACKAGE, RESULTS, Column, Scoreboard
from tokconform.report.text import counted, one_line

NOT_CHECKED = "not checked"
GRID_LEGEND = (
    "A cell is about token IDs. The texts are a fixed sample of everyday prose, code, data and "
    "chat. Rare input is what that sample lacks, such as an invisible character, a special token "
    "or a pair of texts. Decoding, offsets, slowness, and IDs that differ only by a Unicode "
    "version are in each model's own table. A package is checked only on the models that it claims."
)
COMPONENT_LEGEND = (
    f"{support.LEGEND} A direct call confirms one file of each group that fails alike."
)
CHAT_LEGEND = (
    "These engines render a chat template, and are compared with transformers. The verdict is on "
    "the prompt. Everyday conversations go through one model's template, which is a simple one. "
    "The bugs include those on probes: small templates that use what other models' templates do. "
    "Probes need the level `standard`."
)
_OF_PROBES = (
    "A probe is a small generated vocabulary. These did not show on any of the models above, but "
    "would on one with such settings."
)
_OF_COMPONENTS = "Each shows on a tiny tokenizer.json that varies one thing."
_OF_UNCONFIRMED = (
    "The check saw these, but the direct call did not show them. No table counts them."
)
_WITHOUT_CAUSE = "Each was measured, but may be several bugs, or a part of one."
_WIDTH = 160  # characters of an input or an answer


def slug(name: str) -> str:
    """For a file's name, or a link within a page."""
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:80] or "-"


def _package(run: Run) -> Package:
    assert run.package
    return run.package


def _is_chat(run: Run) -> bool:
    return bool(run.operations) and all(op.route is Route.CHAT for op in run.operations)


def _authority(score: Score) -> str:
    return score.runs[0].authority


MODEL = Column("Model", lambda score: score.package.model)
_AUTHORITY = Column("Compared with", _authority)
_CHAT_HEADINGS = {"IDs": "Prompts", "Bugs in IDs": "Bugs"}


class Section(NamedTuple):
    title: str
    about: str
    bugs: list[Bug]


class Cell(NamedTuple):
    words: str
    tone: str  # as a `Score` has it; nothing if the package was not checked


@dataclass(frozen=True)
class Listed:
    """One package, with all its runs."""

    report: Report
    runs: list[Run]

    @property
    def package(self) -> Package:
        return _package(self.runs[0])

    @property
    def slug(self) -> str:
        return slug(self.package.name)

    @property
    def is_chat(self) -> bool:
        return _is_chat(self.runs[0])

    @property
    def components(self) -> Run | None:
        return next((run for run in self.runs if run.components), None)

    @cached_property
    def bugs(self) -> list[Bug]:
        """Those on models and their probes."""
        return distinct(run for run in self.runs if not run.components)

    @cached_property
    def scores(self) -> dict[str, Score]:
        """By model. What only a probe shows is no bug on that model, but any template may come."""
        runs: dict[str, list[Run]] = {}
        for run in self.runs:
            if not run.components and (run.probe_of is None or self.is_chat):
                runs.setdefault(_package(run).model, []).append(run)
        return {model: Score.of(self.report, own, self.bugs) for model, own in runs.items()}

    @property
    def table(self) -> Scoreboard:
        results = _CHAT_RESULTS if self.is_chat else (*RESULTS, _AUTHORITY)
        return Scoreboard(list(self.scores.values()), (MODEL, *results))

    def cell(self, model: str) -> Cell:
        if not (score := self.scores.get(model)):
            return Cell(NOT_CHECKED, "")
        if score.verdict is not Grade.EVERYDAY:
            return Cell(score.verdict.value, score.tone)
        tally = score.everyday_tally
        return Cell(f"{impact.share(tally.wrong, tally.texts)} texts wrong", score.tone)

    @property
    def sections(self) -> list[Section]:
        """Its findings, the gravest first. Each is in one section."""
        sections: dict[tuple[int, str, str], list[Bug]] = {}
        for bug in [*self.bugs, *distinct(filter(None, [self.components]))]:
            sections.setdefault(self._section_of(bug), []).append(bug)
        return [Section(*key[1:], bugs) for key, bugs in sorted(sections.items())]

    def _section_of(self, bug: Bug) -> tuple[int, str, str]:
        """Its place in the order, its title, and a sentence about it."""
        finding, after_kinds = bug.finding, 2 * len(Kind)
        if is_unconfirmed(finding):
            return after_kinds + 3, "Not confirmed", _OF_UNCONFIRMED
        if bug.run.components:
            return after_kinds + 2, "Components", _OF_COMPONENTS
        if finding.deliberate:
            return after_kinds + 1, "By choice", "The package does these on purpose."
        if not self.is_chat and all(run.probe_of for run, _ in bug.sightings):
            return after_kinds, "Only on probes", _OF_PROBES
        if evidence.fails_on_loading(finding):
            return -1, "Does not load", ""
        kind = Kind.of(finding)
        order, title = 2 * list(Kind).index(kind), "Wrong prompts" if self.is_chat else kind.value
        if finding.causes:
            return order, title, ""
        return order + 1, f"{title}: findings with no cause", _WITHOUT_CAUSE


_CHAT_RESULTS = tuple(
    Column(
        _CHAT_HEADINGS.get(column.heading, column.heading.replace("texts", "conversations")),
        column.cell,
        column.is_figure,
    )
    for column in RESULTS
)


def heading(bug: Bug) -> str:
    """A component's finding is worded to follow the name of its file."""
    return f"`{one_line(bug.finding.component)}` {bug.title}" if bug.run.components else bug.title


def seen_on(bug: Bug) -> str:
    """The models that show it, or else the probes."""
    runs = [run for run, _ in bug.sightings]
    models = [_package(run).model for run in runs if run.probe_of is None]
    probes = (f"the probe {r.vocabulary.rpartition(':')[2]} of {_package(r).model}" for r in runs)
    return one_line(", ".join(dict.fromkeys(models or probes)))


def facts(bug: Bug) -> list[evidence.Fact]:
    """What a maintainer needs to know, but for the direct call."""
    run, finding = bug.sightings[0]
    if run.components:
        return [*evidence.observed(finding, _WIDTH), *evidence.explained(bug, _WIDTH)]
    probe = f"the probe {run.vocabulary.rpartition(':')[2]} of " if run.probe_of else ""
    authority = "transformers" if finding.input.chat else run.authority
    shown = f"{probe}{_package(run).model}, compared with {authority}"
    return [
        ("seen on", seen_on(bug)),
        *evidence.on_real_text(bug),
        ("shown on", one_line(shown)),
        *evidence.observed(finding, _WIDTH),
        *evidence.explained(bug, _WIDTH),
        ("name", one_line(finding.causes[0])) if finding.causes else ("cause", "none is confirmed"),
    ]


class ModelTable(NamedTuple):
    name: str
    about: str
    board: Scoreboard
    not_checked: list[str]  # the other packages


@dataclass(frozen=True)
class Published:
    report: Report
    packages: list[Listed]  # by language

    @classmethod
    def of(cls, report: Report) -> "Published | None":
        """Nothing unless each run says which package and which model it is of."""
        if not report.runs or not all(run.package and run.package.model for run in report.runs):
            return None
        listed = (Listed(report, runs) for runs in overview.by_target(report))
        return cls(report, sorted(listed, key=lambda p: (p.package.language, p.slug)))

    @property
    def tokenizers(self) -> list[Listed]:
        return [listed for listed in self.packages if listed.scores and not listed.is_chat]

    @property
    def models(self) -> list[str]:
        named = {model for listed in self.tokenizers for model in listed.scores}
        in_order = dict.fromkeys(_package(run).model for run in self.report.runs)
        return [model for model in in_order if model in named]

    @property
    def lead(self) -> str:
        report = self.report
        return (
            f"{counted(len(self.packages), 'published package')}, each compared with the library "
            f"that it sets out to equal. They were checked on {one_line(report.date)} at the level "
            f"`{one_line(report.level)}`, so one with no finding may still have bugs that a higher "
            "level finds. Each finding that a table counts was confirmed by a direct call."
        )

    def table_of(self, model: str) -> ModelTable:
        scores = [listed.scores[model] for listed in self.tokenizers if model in listed.scores]
        authorities = sorted({f"`{_authority(score)}`" for score in scores})
        columns = (PACKAGE, LANGUAGE, *RESULTS, *[_AUTHORITY] * (len(authorities) > 1))
        about = (
            f"The vocabulary is `{scores[0].runs[0].vocabulary}`. The expected answers are those "
            f"of {' or '.join(authorities)}, which is not scored against itself."
            + " tokenizers 1.x is a rewrite, and is compared with 0.23."
            * ("`tokenizers`" in authorities)
        )
        others = [listed.package.name for listed in self.tokenizers if model not in listed.scores]
        board = Scoreboard(sorted(scores, key=lambda score: score.rank), columns)
        return ModelTable(model, about, board, others)

    @property
    def chat(self) -> Scoreboard | None:
        scores = [s for listed in self.packages if listed.is_chat for s in listed.scores.values()]
        columns = (PACKAGE, LANGUAGE, *_CHAT_RESULTS)
        return Scoreboard(scores, columns, CHAT_LEGEND) if scores else None

    @property
    def with_components(self) -> list[Listed]:
        return [listed for listed in self.packages if listed.components]

    @property
    def component_rows(self) -> dict[str, list[Cell]]:
        """For each component, and for all together, a cell for each of `with_components`."""
        files = [listed.components.components for listed in self.packages if listed.components]
        tables = [
            {"all": own} | {row.name: row.files for row in support.rows(own)} for own in files
        ]
        return {
            name: [_support([file.result for file in table.get(name, [])]) for table in tables]
            for name in dict.fromkeys(name for table in tables for name in table)
        }

    @property
    def setup(self) -> list[tuple[str, str]]:
        report = self.report
        facts = {"date": report.date, "level": report.level, **report.versions}
        return [(one_line(name), one_line(value)) for name, value in facts.items()]


def _support(results: list[Support]) -> Cell:
    counts = Counter(results)
    if not counts:
        return Cell(NOT_CHECKED, "")
    tone = "bad" if counts[Support.WRONG] else "mixed" if counts[Support.REFUSED] else "good"
    if len(counts) == 1:
        return Cell(results[0].value, tone)
    return Cell(", ".join(f"{counts[one]} {one}" for one in Support if counts[one]), tone)
