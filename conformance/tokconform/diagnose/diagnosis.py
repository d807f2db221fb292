"""What diagnosis is told, and the frozen value that it hands on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tokconform.core.model import Verdict
from tokconform.core.operations import Op
from tokconform.diagnose.probes import RealRun
from tokconform.report.model import Finding
from tokconform.run.result import UnitRecord
from tokconform.system.spool import Spool


@dataclass(frozen=True, kw_only=True)
class Known:
    """What is known of the port beforehand. Causes are spelled as in a finding."""

    causes: Sequence[str] = ()  # that a baseline accepts
    examples: Mapping[str, tuple[Op, bytes]] = field(default_factory=dict)  # by cause
    real_run: RealRun | None = None  # on a probe, the run on the vocabulary that it stands in for


class Attribution(NamedTuple):
    """What one failure is put down to."""

    causes: tuple[str, ...]  # all that it takes to reproduce it; none if it is unexplained
    finding: str  # the key of the finding that counts it
    steady: bool  # the same request fails in the same way each time


class Recheck(NamedTuple):
    """How the example of a known cause fares now, where the run did not show that cause."""

    verdict: Verdict | None  # None if it could not be asked
    reproduced: bool  # the known causes give the port's answer


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    findings: Sequence[Finding]
    attributions: Spool[list[Attribution]]  # a list for each record that has failures
    causes: Mapping[str, set[Verdict]]  # each that explains a failure, and how it fails
    held: frozenset[str]  # causes that the evidence bears out
    refuted: frozenset[tuple[Op, str]]
    rechecked: Mapping[str, Recheck]
    interrupted: bool

    def beside(self, records: Spool[UnitRecord]) -> Iterator[tuple[UnitRecord, list[Attribution]]]:
        failing = (record for record in records if record.failures) if self.findings else ()
        return zip(failing, self.attributions, strict=True)
