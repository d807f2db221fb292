"""What diagnosis is told, and the frozen value that it hands on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.diagnose.port import Observation
from tokconform.diagnose.probes import RealRun
from tokconform.report.model import Cause, Side
from tokconform.run.result import UnitRecord
from tokconform.system.spool import Spool

Request = tuple[Op, bytes]


@dataclass(frozen=True, kw_only=True)
class Given:
    """What is known of the port beforehand, and what diagnosis may spend."""

    accepted: Sequence[str] = ()  # the causes that a baseline accepts
    real_run: RealRun | None = None  # on a probe, the run on the vocabulary that it stands in for
    time_budget: float | None = None
    on_progress: Callable[[str], None] = lambda doing: None
    # It is told of a bug in tokconform that has cost one example its cause.
    on_error: Callable[[Exception], None]


@dataclass(frozen=True, kw_only=True)
class Bug:
    """One bug, shown on its plainest input. A report's `Finding` documents the fields."""

    key: str
    stage: Stage
    title: str
    seen: Observation
    detail: str = ""
    causes: Sequence[Cause] = ()
    count: int = 0
    corpora: Mapping[str, int] = field(default_factory=dict)
    origin: str = ""
    is_slowness: bool = False  # the answer did not come in time, which is no failure
    ranges: Sequence[tuple[int, int]] = ()
    threshold: int | None = None
    history: Sequence[Request] = ()
    other_inputs: Sequence[Request] = ()
    reference_is_wrong: bool = False
    same_as: str = ""
    authority_sides_with: Side | None = None


class Attribution(NamedTuple):
    """What one failure is put down to."""

    causes: tuple[str, ...]  # all that it takes to reproduce it; none if no causes do
    finding: str  # the key of the bug that counts it
    steady: bool  # the same request fails in the same way each time
    also: tuple[str, ...] = ()  # the keys of the other bugs that have a part in it


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    bugs: Sequence[Bug]
    attributions: Spool[list[Attribution]]  # a list for each record that has failures
    causes: Sequence[str]  # all that are certified, without those that only answer alike
    interrupted: bool

    def beside(self, records: Spool[UnitRecord]) -> Iterator[tuple[UnitRecord, list[Attribution]]]:
        failing = (record for record in records if record.failures) if self.bugs else ()
        return zip(failing, self.attributions, strict=True)
