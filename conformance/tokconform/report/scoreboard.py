"""The scoreboard: a row for each target, from which to choose one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from tokconform.cases import everyday, everyday_chat
from tokconform.core.operations import Op
from tokconform.report import impact, overview
from tokconform.report.model import Finding, Package, Report, Run, Side
from tokconform.report.overview import Bug
from tokconform.report.text import one_line
from tokconform.report.verdict import AGREE, CONFORMS, PARTLY, word_on_target

ON_EVERYDAY_TEXT = "diverges on everyday text"
ON_RARE_INPUT = "diverges on rare input"
_TONES = ("good", "mixed", "bad")


def _is_anothers(finding: Finding) -> bool:
    """Whether the fault lies with tokconform's reference, or with the other of two ports."""
    return finding.reference_is_wrong or finding.authority_sides_with is Side.PORT


def _aspect(op: Op) -> str:
    """What a user relies on it for, unless that is the IDs of a text."""
    return "decoding" if op.decodes else "offsets" if op is Op.ENCODE_OFFSETS else ""


@dataclass(frozen=True)
class Score:
    """How one target fared."""

    report: Report  # with this target's runs alone
    findings: list[Bug]

    @classmethod
    def of(cls, runs: list[Run], whole: Report) -> "Score":
        """Another's fault, or another target's early end, does not count."""
        fair = [
            replace(run, findings=[f for f in run.findings if not _is_anothers(f)]) for run in runs
        ]
        report = replace(whole, runs=fair, complete=True, error="")
        return cls(report, overview.bugs(report))

    @property
    def target(self) -> str:
        return overview.target_name(self.report.runs[0])

    @property
    def package(self) -> Package:
        return self.report.runs[0].package or Package(self.target)

    @property
    def _differences(self) -> list[Bug]:
        return [bug for bug in self.findings if bug.finding.verdict.fails]

    @property
    def choices(self) -> int:
        return sum(bool(bug.finding.deliberate) for bug in self._differences)

    @property
    def bugs(self) -> list[Bug]:
        """A baseline makes a bug known, and no less a bug, so accepted ones count."""
        return [bug for bug in self._differences if not bug.finding.deliberate]

    @property
    def verdict(self) -> str:
        if any(bug.worst_sighting[1].ordinary_text for bug in self.bugs):
            return ON_EVERYDAY_TEXT
        if self.bugs:
            return ON_RARE_INPUT if all(map(self._is_measured, self.bugs)) else "diverges"
        if self.choices and not any(run.problems for run in self.report.runs):
            return "differs by choice"
        word = word_on_target(self.report)
        return "no bug of its own found" if word == AGREE else word.lower()

    def _is_measured(self, bug: Bug) -> bool:
        """Whether the whole everyday sample had the chance to show it."""
        real = [run for run in self.report.runs if run.probe_of is None]
        if bug.finding.input.chat:
            return all(run.ordinary_chat.texts >= everyday_chat.MOST for run in real)
        sampled = all(run.ordinary_text.texts >= everyday.MOST for run in real)
        return sampled and bug.finding.op.route in everyday.ROUTES

    @property
    def tone(self) -> str:
        """How the verdict is coloured: "good", "bad", or "mixed" for all between."""
        if self.verdict == ON_EVERYDAY_TEXT:
            return "bad"
        return "good" if self.verdict == CONFORMS.lower() else "mixed"

    @property
    def _worst_run(self) -> Run | None:
        return impact.worst(self.report.runs, impact.EVERYDAY)

    @property
    def everyday(self) -> str:
        """The figure for the vocabulary on which the target does worst."""
        if not (worst := self._worst_run):
            return ""
        return impact.share(worst.ordinary_text.wrong, worst.ordinary_text.texts)

    @property
    def worst_vocabulary(self) -> str:
        """Where `everyday` was measured, if the target does better on another vocabulary."""
        tallies = {run.ordinary_text for run in self.report.runs if run.ordinary_text.texts}
        worst = self._worst_run
        if not worst or not worst.ordinary_text.wrong or len(tallies) == 1:
            return ""
        return one_line(worst.vocabulary).rpartition("/")[2]

    @property
    def worst_aspect(self) -> str:
        """Such as "in decoding", if the wrong texts of `everyday` mostly have the right IDs."""
        texts: Counter[str] = Counter()
        for finding in self._worst_run.findings if self._worst_run else ():
            texts[_aspect(finding.op)] += 0 if finding.input.chat else finding.ordinary_text
        aspect, count = max(texts.items(), key=lambda item: item[1], default=("", 0))
        if not (aspect and count):
            return ""
        return f"{'mostly in' if count < texts.total() else 'in'} {aspect}"

    @property
    def rank(self) -> tuple[bool, str, float, int, int, bool]:
        """Targets of one language stand together, with the most faithful first."""
        worst = self._worst_run
        wrong_share = worst.ordinary_text.wrong_share if worst else 1  # unknown is not good
        language = self.package.language.casefold()
        bugs = len(self.bugs)
        return not language, language, wrong_share, bugs, self.choices, self.tone != "good"


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[Score], str]
    is_figure: bool = False


def _everyday(score: Score) -> str:
    vocabulary = score.worst_vocabulary and f"on {score.worst_vocabulary}"
    where = " ".join(filter(None, [score.worst_aspect, vocabulary]))
    return f"{score.everyday} ({where})" if where else score.everyday


PACKAGE = Column("Package", lambda score: score.package.name)
VERDICT = Column("Verdict", lambda score: score.verdict)
_COLUMNS = (
    PACKAGE,
    Column("Language", lambda score: score.package.language),
    VERDICT,
    Column("Everyday texts wrong", _everyday),
    Column("Bugs", lambda score: str(len(score.bugs)), is_figure=True),
    Column("Choices", lambda score: str(score.choices or ""), is_figure=True),
    Column("Families", lambda score: ", ".join(score.package.families)),
    Column("Version", lambda score: score.package.version),
)


@dataclass(frozen=True)
class Scoreboard:
    scores: list[Score]

    @property
    def columns(self) -> list[Column]:
        """Those that some row has a value for."""
        return [column for column in _COLUMNS if any(map(column.cell, self.scores))]

    def cells(self, score: Score) -> list[str]:
        return [one_line(column.cell(score)) or "–" for column in self.columns]

    @property
    def summary(self) -> str:
        """Such as "Conforms: 2 of 8. Diverges on rare input: 6 of 8.", the best first."""
        ranked = sorted(self.scores, key=lambda score: _TONES.index(score.tone))
        verdicts = Counter(score.verdict for score in ranked)
        return " ".join(f"{v.capitalize()}: {n} of {len(ranked)}." for v, n in verdicts.items())

    @property
    def legend(self) -> str:
        sentences = ["A bug is one distinct way to differ from the vocabulary's own library."]
        if any(score.choices for score in self.scores):
            sentences.append("A choice is a difference that the package makes on purpose.")
        if any(score.verdict == PARTLY.lower() for score in self.scores):
            sentences.append("Partly checked means that no bug was found, but not all was judged.")
        if any(score.everyday for score in self.scores):
            sentences.append(
                "Everyday texts are a fixed sample of prose, code, data and chat. One is wrong "
                "if its IDs, offsets or decoding are, on the vocabulary where the package does "
                "worst."
            )
        if any(score.verdict == ON_RARE_INPUT for score in self.scores):
            sentences.append(
                "Rare input is what that sample lacks, such as an invisible character."
            )
        return " ".join(sentences)


def scoreboard(report: Report) -> Scoreboard | None:
    """A report on one target has none."""
    targets = overview.by_target(report)
    if len(targets) < 2:
        return None
    scores = [Score.of(runs, report) for runs in targets]
    return Scoreboard(sorted(scores, key=lambda score: score.rank))
