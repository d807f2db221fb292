"""What every renderer shows, worked out once: runs, bugs and the matrix."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from tokconform.core.model import Verdict
from tokconform.report import impact
from tokconform.report.level import level_of
from tokconform.report.model import UNDIAGNOSED, Acceptance, Change, Finding, Report, Run
from tokconform.report.text import counted, one_line

NO_CAUSE = "no-cause"
_LONGEST_BRIEF_NAME = 40  # a longer cause is called by its name alone, without its value


class Standing(StrEnum):
    """What a finding means for the check, the gravest first."""

    ERROR = "error"
    WARNING = "warning"
    ACCEPTED = "accepted"

    @classmethod
    def of(cls, finding: Finding) -> "Standing":
        if finding.accepted:
            return cls.ACCEPTED
        return cls.ERROR if finding.verdict.fails else cls.WARNING

    @property
    def rank(self) -> int:
        return list(Standing).index(self)


class Terms(NamedTuple):
    """What a view calls things. Between two ports, neither is said to be right."""

    passing: str  # a case
    wrong: str
    failing: str  # a finding
    expected: str  # the labels of its facts
    got: str
    cause: str
    fix: str


BY_AUTHORITY = Terms("pass", "wrong", "error", "expected", "got", "cause", "fix")
BY_OTHER_PORT = Terms("agree", "differ", "differs", "other", "port", "why", "to agree")


def terms_of(run: Run) -> Terms:
    return BY_OTHER_PORT if run.against_port else BY_AUTHORITY


def target_name(run: Run) -> str:
    return one_line(run.label or run.target)


def _target(run: Run) -> tuple[str, str]:
    """A published package is one target, even if it takes several commands."""
    return run.package.name if run.package else run.target, run.label


def describe_counts(verdicts: dict[Verdict, int], terms: Terms = BY_AUTHORITY) -> str:
    words = {Verdict.PASS: terms.passing, Verdict.WRONG: terms.wrong}
    counts = (f"{verdicts[v]:,} {words.get(v, v)}" for v in Verdict if verdicts.get(v))
    return ", ".join(counts) or "no cases"


def name_vocabularies(runs: list[Run]) -> str:
    names = list(dict.fromkeys(one_line(r.vocabulary) for r in runs if r.probe_of is None))
    probes = list(dict.fromkeys(one_line(r.vocabulary) for r in runs if r.probe_of is not None))
    return ", ".join(names + (probes if len(probes) < 2 else [counted(len(probes), "probe")]))


def real_vocabulary(run: Run) -> str:
    """The run's vocabulary, or the one that its probe stands in for."""
    return one_line(run.probe_of or run.vocabulary)


def describe_acceptance(acceptance: Acceptance) -> str:
    reasons = " ".join(acceptance.reasons)
    why = f": {reasons}" if reasons else ", which gives no reason"
    return one_line(f"accepted in {acceptance.file}{why}")


@dataclass
class Row:
    """A run, or all the probe runs of one target that stand in for one vocabulary."""

    runs: list[Run]

    @property
    def target(self) -> str:
        return target_name(self.runs[0])

    @property
    def vocabulary(self) -> str:
        first = self.runs[0]
        if first.probe_of is None:
            return one_line(first.vocabulary)
        return f"{one_line(first.probe_of)}, {counted(len(self.runs), 'probe')}"

    @property
    def verdicts(self) -> dict[Verdict, int]:
        return {v: sum(run.verdicts.get(v, 0) for run in self.runs) for v in Verdict}

    @property
    def counts(self) -> str:
        counts = describe_counts(self.verdicts, terms_of(self.runs[0]))
        failing = [f for run in self.runs for f in run.findings if f.verdict.fails]
        all_accepted = failing and all(finding.accepted for finding in failing)
        return f"{counts}; the failures are accepted" if all_accepted else counts

    @property
    def everyday(self) -> str:
        """How many of the everyday texts are wrong; nothing if none was judged."""
        tally = impact.total(run.ordinary_text for run in self.runs)
        return impact.share(tally.wrong, tally.texts) if tally.texts else ""

    @property
    def outcome(self) -> str:
        if not all(run.conforms for run in self.runs):
            return "FAIL"
        if not any(run.judged for run in self.runs):
            return "none"
        return "part" if any(run.has_gaps for run in self.runs) else "ok"


def rows(report: Report) -> list[Row]:
    folded: dict[object, Row] = {}
    for index, run in enumerate(report.runs):
        key = index if run.probe_of is None else (_target(run), run.probe_of)
        folded.setdefault(key, Row([])).runs.append(run)
    return list(folded.values())


def union_ranges(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def alternatives(finding: Finding) -> list[str]:
    """Causes that the port may have in place of another, and so are no further bugs."""
    return [other for cause in finding.explanations for other in cause.or_else]


def _cause_names(finding: Finding) -> list[str]:
    """Less the alternatives that no case could tell from the first."""
    unnamed = NO_CAUSE if finding.verdict.fails else finding.verdict.value
    if finding.component:
        unnamed = one_line(finding.component)
    if finding.key.startswith(UNDIAGNOSED):
        unnamed = UNDIAGNOSED
    if finding.same_as:
        unnamed = f"same-as-{one_line(finding.same_as)}"
    return [one_line(c) for c in finding.causes if c not in alternatives(finding)] or [unnamed]


def _brief(name: str) -> str:
    return name if len(name) <= _LONGEST_BRIEF_NAME else name.partition("=")[0]


def matrix_rows(finding: Finding) -> list[str]:
    """The rows of the matrix that count a finding: its causes, less any long value."""
    names = [] if finding.reference_is_wrong else _cause_names(finding)
    return list(dict.fromkeys(map(_brief, names)))


@dataclass(eq=False)
class Bug:
    """The findings of one target that share their first cause. The first one speaks for all."""

    sightings: list[tuple[Run, Finding]] = field(default_factory=list)

    @property
    def run(self) -> Run:
        return self.sightings[0][0]

    @property
    def finding(self) -> Finding:
        return self.sightings[0][1]

    @property
    def standing(self) -> Standing:
        return Standing.of(self.finding)

    @property
    def terms(self) -> Terms:
        return terms_of(self.run)

    @property
    def mark(self) -> str:
        """Its standing, as a view says it."""
        if self.standing is Standing.ERROR and set(self.changes) == {Change.WRONG_BEFORE}:
            return "changed"
        return self.terms.failing if self.standing is Standing.ERROR else self.standing.value

    @property
    def changes(self) -> Counter[Change]:
        return sum((Counter(finding.changes) for _, finding in self.sightings), Counter())

    @property
    def count(self) -> int:
        return sum(finding.count for _, finding in self.sightings)

    @property
    def worst_sighting(self) -> tuple[Run, Finding]:
        """The one in which it changes the most real text."""
        real = [seen for seen in self.sightings if seen[0].probe_of is None] or self.sightings
        return max(real, key=lambda seen: (seen[1].ordinary_text, seen[1].own_text))

    @property
    def impact(self) -> str:
        """How much real text it changes, in words; nothing if that is not known."""
        run, finding = self.worst_sighting
        if run.probe_of is not None:
            return "seen only on probe vocabularies" if finding.verdict.fails else ""
        words = impact.of_finding(run, finding)
        several = sum(other.probe_of is None for other, _ in self.sightings) > 1
        changes = finding.ordinary_text or finding.own_text
        return f"on {one_line(run.vocabulary)}, {words}" if several and changes else words

    @property
    def rank(self) -> tuple[int, ...]:
        _, worst = self.worst_sighting
        return self.standing.rank, -worst.ordinary_text, -worst.own_text, -self.count

    @property
    def ranges(self) -> list[tuple[int, int]]:
        return union_ranges(span for _, finding in self.sightings for span in finding.ranges)

    @property
    def name(self) -> str:
        return " + ".join(_cause_names(self.finding))

    @property
    def brief_name(self) -> str:
        if self.finding.component:
            return self.name
        return " + ".join(dict.fromkeys(map(_brief, _cause_names(self.finding))))

    @property
    def title(self) -> str:
        blame = "tokconform's reference is wrong: " if self.finding.reference_is_wrong else ""
        return blame + one_line(self.finding.title)

    @property
    def target(self) -> str:
        return target_name(self.run)

    @property
    def vocabularies(self) -> str:
        return name_vocabularies([run for run, _ in self.sightings])


def bugs(report: Report) -> list[Bug]:
    """Those that fail come first, and among them those that change the most real text."""
    found: dict[object, Bug] = {}
    cases: dict[object, str] = {}
    for run in report.runs:
        for f in run.findings:
            # Without a cause, two are one if the same input shows both, or if a probe only gives
            # the same evidence as its parent.
            family = _target(run), run.probe_of or run.vocabulary, f.key, f.verdict
            same = tuple(f.causes[:1]) or (f.key, cases.setdefault(family, f.case), f.verdict)
            key = (_target(run), same, f.reference_is_wrong)
            if key not in found:
                found[key] = (
                    next((b for b in found.values() if _shows_too(run, f, b)), None) or Bug()
                )
            found[key].sightings.append((run, f))
    distinct = list(dict.fromkeys(found.values()))
    for bug in distinct:
        bug.sightings.sort(
            key=lambda s: (Standing.of(s[1]).rank, not s[1].causes, s[0].probe_of is not None)
        )
    return sorted(distinct, key=lambda bug: bug.rank)


def _shows_too(probe: Run, finding: Finding, bug: Bug) -> bool:
    """Whether a probe's finding is a bug that its vocabulary, or another of its probes, has shown.

    A cause may have another value on each file, and may be certified on one of them only.
    """
    run, known = bug.sightings[0]
    related = probe.probe_of == (run.probe_of or run.vocabulary) and _target(probe) == _target(run)
    alike = (known.verdict, known.reference_is_wrong) == (
        finding.verdict,
        finding.reference_is_wrong,
    )
    if not (related and alike) or any(seen is probe for seen, _ in bug.sightings):
        return False
    if finding.causes and known.causes:
        return known.stage is finding.stage and not _faults(known).isdisjoint(_faults(finding))
    same_rule = known.stage is finding.stage and f": {finding.title}." in known.detail
    return known.case == finding.case or same_rule


def _faults(finding: Finding) -> set[str]:
    """Its own cause and the alternatives to that, less their values and scopes."""
    names = [finding.causes[0], *alternatives(finding)]
    return {name.partition("=")[0].partition("@")[0] for name in names}


def by_target(report: Report) -> list[list[Run]]:
    grouped: dict[object, list[Run]] = {}
    for run in report.runs:
        grouped.setdefault(_target(run), []).append(run)
    return list(grouped.values())


@dataclass(frozen=True)
class Matrix:
    targets: list[str]
    causes: dict[str, list[int]]  # for each target, how many cases the cause had a part in
    failing: set[tuple[str, int]]  # each cause and column with a finding that fails the check


def cause_matrix(report: Report) -> Matrix:
    targets = by_target(report)
    causes: dict[str, list[int]] = {}
    failing: set[tuple[str, int]] = set()
    for column, runs in enumerate(targets):
        for bug in bugs(replace(report, runs=runs)):
            for _, finding in bug.sightings:
                # A finding that was joined to a bug by its likeness is counted under that bug.
                same = finding.causes[:1] == bug.finding.causes[:1]
                for row in matrix_rows(finding if same else bug.finding):
                    causes.setdefault(row, [0] * len(targets))[column] += finding.count
                    if Standing.of(finding) is Standing.ERROR:
                        failing.add((row, column))
    order = sorted(causes, key=lambda c: (c == NO_CAUSE, -sum(map(bool, causes[c])), c))
    names = [target_name(runs[0]) for runs in targets]
    return Matrix(names, {cause: causes[cause] for cause in order}, failing)


def setup(report: Report) -> list[tuple[str, str]]:
    """All that another person needs to make the same check."""
    facts = [("date", report.date), ("level", level_of(report))]
    facts += [("strict", "yes" * report.strict), ("seed", str(report.seed))]
    facts += [("CPUs", str(report.cpus or ""))]
    facts += report.versions.items()
    for run in report.runs:
        if run.probe_of is None:
            facts.append((f"{run.vocabulary} authority", run.authority))
            facts.append(("other port", run.against_port or ""))
            facts.append((f"{run.vocabulary} SHA-256", run.sha256))
    facts += [(run.label, run.target) for run in report.runs if run.label not in ("", run.target)]
    return list(dict.fromkeys((one_line(name), one_line(value)) for name, value in facts if value))
