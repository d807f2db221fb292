"""How one port fared on some vocabularies: the verdict on its IDs, and its bugs by kind."""

from dataclasses import dataclass
from enum import StrEnum

from tokconform.cases import everyday, everyday_chat
from tokconform.core.model import Gap, Verdict
from tokconform.core.operations import Route
from tokconform.report import impact, overview
from tokconform.report.evidence import fails_on_loading
from tokconform.report.model import Package, Report, Run, Scope, Tally
from tokconform.report.overview import Bug
from tokconform.report.scoreboard.bugs import Kind, is_unconfirmed
from tokconform.report.text import one_line


class Grade(StrEnum):
    """The verdict on a port's IDs, the best first."""

    AUTHORITY = "the authority"
    CLEAN = "no bug found"
    RARE = "wrong on rare input"
    PARTLY = "partly checked"
    WRONG = "wrong on some input"
    EVERYDAY = "wrong on everyday text"
    UNLOADABLE = "does not load"


TONES = dict.fromkeys(Grade, "mixed") | {
    Grade.AUTHORITY: "good",
    Grade.CLEAN: "good",
    Grade.EVERYDAY: "bad",
    Grade.UNLOADABLE: "bad",
}


def _is_authority(run: Run) -> bool:
    return run.authority == (run.package.name if run.package else run.target)


def _gives_ids(run: Run) -> bool:
    return any(not op.decodes for op in run.operations)


def _is_whole(run: Run) -> bool:
    """Cases that were too long to be answered in time do not count: slowness is shown apart."""
    gaps = {gap.reason for gap in run.gaps} - {Gap.TOO_SLOW, Gap.AFTER_SLOW}
    in_doubt = run.problems or run.cautions or run.verdicts.get(Verdict.UNSUPPORTED)
    return bool(run.judged) and run.scope is Scope.LEVEL and not (gaps or in_doubt)


def _everyday(run: Run) -> Tally:
    """The everyday texts with wrong IDs, or the conversations with a wrong prompt."""
    ids = run.ordinary_ids
    if not ids.texts and any(op.route is Route.SPECIAL for op in run.operations):
        # An earlier release counted by finding alone, so its largest count is a lower bound.
        counts = (f.ordinary_text for f in run.findings if f.op.route is Route.SPECIAL)
        ids = Tally(run.ordinary_text.texts, max(counts, default=0))
    return max(ids, run.ordinary_chat, key=lambda tally: (tally.wrong_share, tally.texts))


@dataclass(frozen=True)
class Score:
    report: Report  # that the runs are from
    runs: list[Run]
    findings: list[Bug]  # the port's distinct bugs that these runs show

    @classmethod
    def of(cls, report: Report, runs: list[Run], bugs: list[Bug]) -> "Score":
        """`bugs` may be of more runs than these. A library is not scored against itself."""
        scored = {id(run) for run in runs if not _is_authority(run)}
        confirmed = (bug for bug in bugs if not is_unconfirmed(bug.finding))
        return cls(report, runs, [b for b in confirmed if scored & {id(r) for r, _ in b.sightings}])

    @property
    def target(self) -> str:
        return overview.target_name(self.runs[0])

    @property
    def package(self) -> Package:
        return self.runs[0].package or Package(self.target)

    @property
    def _real_runs(self) -> list[Run]:
        return [run for run in self.runs if run.probe_of is None and not _is_authority(run)]

    @property
    def choices(self) -> int:
        return sum(bool(bug.finding.deliberate) for bug in self.findings)

    def bugs(self, kind: Kind) -> list[Bug]:
        """A baseline makes a bug known, and no less a bug, so accepted ones count."""
        of_kind = (bug for bug in self.findings if Kind.of(bug.finding) is kind)
        return [bug for bug in of_kind if not bug.finding.deliberate]

    def changes_everyday_text(self, bug: Bug) -> bool:
        return any(f.ordinary_text for run, f in bug.sightings if any(run is r for r in self.runs))

    @property
    def _worst_run(self) -> Run | None:
        return impact.worst(self._real_runs, _everyday)

    @property
    def everyday_tally(self) -> Tally:
        """On the vocabulary where the port does worst."""
        return _everyday(self._worst_run) if self._worst_run else Tally(0, 0)

    @property
    def everyday(self) -> str:
        if not (worst := self._worst_run):
            return ""
        tally = _everyday(worst)
        words = impact.share(tally.wrong, tally.texts)
        if tally.wrong and tally not in (worst.ordinary_ids, worst.ordinary_chat):
            words = f"at least {words}"
        varies = tally.wrong and len(set(map(_everyday, self._real_runs))) > 1
        return f"{words} on {one_line(worst.vocabulary).rpartition('/')[2]}" if varies else words

    @property
    def verdict(self) -> Grade:
        real, bugs = self._real_runs, self.bugs(Kind.IDS)
        if all(map(_is_authority, self.runs)):
            return Grade.AUTHORITY
        if any(fails_on_loading(bug.finding) for bug in bugs) and not any(r.judged for r in real):
            return Grade.UNLOADABLE
        # The sample holds no blame: between two ports, either may be the wrong one.
        if self.everyday_tally.wrong and self.findings:
            return Grade.EVERYDAY
        if bugs:
            return Grade.RARE if real and all(map(_sample_ran, real)) else Grade.WRONG
        whole = real and all(map(_is_whole, real)) and any(map(_gives_ids, real))
        in_part = self.report.interrupted or self.report.shard or self.everyday_tally.wrong
        unconfirmed = any(is_unconfirmed(f) for run in real for f in run.findings)
        return Grade.CLEAN if whole and not (in_part or unconfirmed) else Grade.PARTLY

    @property
    def tone(self) -> str:
        """How the verdict is coloured: "good", "bad", or "mixed" for all between."""
        bugs = self.bugs(Kind.IDS)
        accepted = bugs and all(f.accepted for bug in bugs for _, f in bug.sightings)
        return "mixed" if accepted else TONES[self.verdict]

    @property
    def rank(self) -> tuple[bool, str, int, float, int, int]:
        """Ports of one language stand together, with the most faithful first."""
        language = self.package.language.casefold()
        grade, share = list(Grade).index(self.verdict), self.everyday_tally.wrong_share
        return not language, language, grade, share, len(self.bugs(Kind.IDS)), len(self.findings)


def _sample_ran(run: Run) -> bool:
    """Whether enough of the everyday sample was judged for a clean result to mean something."""
    if run.ordinary_chat.texts and not run.ordinary_text.texts:
        return run.ordinary_chat.texts >= everyday_chat.MOST
    return _everyday(run).texts >= everyday.MOST
