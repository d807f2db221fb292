"""One port's findings as distinct bugs, however many vocabularies and probes show each."""

import re
from collections.abc import Iterable
from enum import StrEnum

from tokconform.core.model import Stage, Verdict
from tokconform.report.data import Data
from tokconform.report.model import Finding, Run, Side
from tokconform.report.overview import Bug, alternatives

Sighting = tuple[Run, Finding]
# A table of another version, or a set of just the characters that a later version added.
_UNICODE_VERSION = re.compile(r"unicode-(table-)?version|\[after-\d")


class Kind(StrEnum):
    """What a bug spoils for the port's user, the gravest first."""

    IDS = "Wrong IDs"  # or a wrong chat prompt, which gives wrong IDs
    DECODING = "Decoding"
    OFFSETS = "Offsets"
    UNICODE = "Unicode version"
    SLOW = "Slow on long input"

    @classmethod
    def of(cls, finding: Finding) -> "Kind":
        if finding.verdict is Verdict.SLOW or finding.stage is Stage.TIME:
            return cls.SLOW
        if finding.causes and _UNICODE_VERSION.search(finding.causes[0]):
            return cls.UNICODE
        if finding.op.decodes:
            return cls.DECODING
        expected, got = finding.expected, finding.got
        if isinstance(expected, Data) and expected.spans is not None:
            same_ids = isinstance(got, Data) and got.ids == expected.ids
            return cls.OFFSETS if same_ids or finding.stage is Stage.OFFSETS else cls.IDS
        return cls.IDS


def is_unconfirmed(finding: Finding) -> bool:
    """Whether a direct call was tried, and did not show it."""
    return finding.direct_call is not None and not finding.direct_call.confirmed


def _is_the_ports(finding: Finding) -> bool:
    """Not if the fault lies with tokconform's reference, or with the other of two ports."""
    anothers = finding.reference_is_wrong or finding.authority_sides_with is Side.PORT
    return (finding.verdict.fails or finding.verdict is Verdict.SLOW) and not anothers


def _names(finding: Finding) -> set[str]:
    """Its own cause and the alternatives to that, less their scopes and any figures.

    Sets and words in a value stay, since `setting=` with another field, say, is another bug.
    """
    causes = [finding.causes[0], *alternatives(finding)]
    names = (re.sub("^([^@=]*)@[^=]*", r"\1", cause) for cause in causes)
    return {name if "[" in name else _without_figures(name) for name in names}


def _without_figures(text: str) -> str:
    return re.sub(r"\d[\d,]*", "0", text)


def _same_evidence(sighting: Sighting, earlier: Sighting) -> bool:
    (run, finding), (other, known) = sighting, earlier
    if finding.component or known.component:
        return finding.component == known.component
    if (finding.verdict, Kind.of(finding)) != (known.verdict, Kind.of(known)):
        return False
    if finding.verdict is Verdict.ERROR and finding.message:
        return _without_figures(finding.message) == _without_figures(known.message)
    if finding.stage is not known.stage:
        return False
    if finding.input == known.input:
        return True
    # A rule such as "text is lost" fits many bugs, so it joins findings only on like vocabularies.
    if (run.probe_of or run.vocabulary) == (other.probe_of or other.vocabulary):
        return finding.title == known.title or f": {finding.title}." in known.detail
    alike = run.package and other.package and run.package.families == other.package.families
    return bool(alike) and finding.title == known.title


def _belongs(sighting: Sighting, bug: Bug) -> bool:
    run, finding = sighting
    if is_unconfirmed(finding) != is_unconfirmed(bug.finding):
        return False
    if Kind.UNICODE in (Kind.of(finding), Kind.of(bug.finding)):
        return Kind.of(finding) is Kind.of(bug.finding)
    if finding.causes and any(known.causes[:1] == finding.causes[:1] for _, known in bug.sightings):
        return True
    # Diagnosis has told apart the findings of one run.
    if any(seen is run for seen, _ in bug.sightings):
        return False
    if finding.causes:  # a cause may have other IDs or sizes on each vocabulary
        named = (known for _, known in bug.sightings if known.causes)
        return any(k.stage is finding.stage and _names(k) & _names(finding) for k in named)
    return any(_same_evidence(sighting, earlier) for earlier in bug.sightings)


def distinct(runs: Iterable[Run]) -> list[Bug]:
    """The gravest first. Each is shown where it has a cause, and if it can be, on a real model."""

    def telling(sighting: Sighting) -> tuple[bool, bool, int]:
        run, finding = sighting
        return not finding.causes, run.probe_of is not None, -finding.ordinary_text

    sightings = [(run, f) for run in runs for f in run.findings if _is_the_ports(f)]
    bugs: list[Bug] = []
    for sighting in sorted(sightings, key=telling):
        if same := next((bug for bug in bugs if _belongs(sighting, bug)), None):
            same.sightings.append(sighting)
        else:
            bugs.append(Bug([sighting]))
    return sorted(bugs, key=lambda bug: (list(Kind).index(Kind.of(bug.finding)), bug.rank))
