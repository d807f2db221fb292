"""What a baseline accepts of one target on one vocabulary."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tokconform.baseline.file import Entry, scope
from tokconform.model import Verdict, case_id
from tokconform.operations import Op
from tokconform.run.unit import Failure
from tokconform.storage import digest


def pin(failure: Failure) -> str:
    """The case, and how it fails. A port's own words may vary, so they are left out."""
    answer = failure.got.payload if failure.got.ok else b""
    return f"{case_id(failure.op, failure.case.data)}:{digest(failure.verdict.value, answer)[:8]}"


def batch(unit: str, pins: Iterable[str]) -> str:
    """One line that stands for all these pins of a unit."""
    ordered = sorted(pins)
    return f"{unit} {len(ordered)} {digest(ordered)}"


def unit_of(batch: str) -> str:
    return batch.rsplit(" ", 2)[0]


def case_of(pin: str) -> str:
    return pin.partition(":")[0]


@dataclass(frozen=True)
class Accepted:
    scope: tuple[str, str]
    entries: Sequence[Entry]
    causes: Mapping[str, Entry]  # those accepted for a vocabulary hold for its probes too

    @classmethod
    def of(cls, baseline: Sequence[Entry], vocabulary: str, oracle: str) -> "Accepted":
        own, real = scope(vocabulary, oracle), scope(vocabulary.partition("/probe:")[0], oracle)
        causes = {e.cause: e for e in baseline if e.cause and e.scope in (own, real)}
        return cls(own, [entry for entry in baseline if entry.scope == own], causes)

    @cached_property
    def pins(self) -> frozenset[str]:
        return frozenset(pin for entry in self.entries for pin in entry.cases)

    @cached_property
    def batches(self) -> frozenset[str]:
        return frozenset(batch for entry in self.entries for batch in entry.batches)

    @property
    def examples(self) -> dict[str, tuple[Op, bytes]]:
        with_cause = (entry for entry in self.entries if entry.cause)
        return {e.cause: (e.op, e.example_data) for e in with_cause if e.example_data is not None}

    def accepts(self, causes: Sequence[str], verdict: Verdict) -> bool:
        entries = [self.causes.get(cause) for cause in causes]
        fails_so = verdict is Verdict.WRONG or any(e and verdict in e.verdicts for e in entries)
        return bool(entries) and all(entries) and fails_so

    def excuse_singly(
        self, failures: Sequence[Failure], causes: Iterable[Sequence[str]]
    ) -> list[bool]:
        """Which failures are accepted by their causes or by their own pins."""
        return [
            self.accepts(names, failure.verdict) or (bool(self.pins) and pin(failure) in self.pins)
            for failure, names in zip(failures, causes, strict=True)
        ]

    def excuse(
        self, unit: str, failures: Sequence[Failure], causes: Iterable[Sequence[str]]
    ) -> list[bool]:
        """Which of a unit's failures are accepted, singly or as a batch of all the rest."""
        if not (self.entries or self.causes):
            return [False] * len(failures)
        singly = self.excuse_singly(failures, causes)
        rest = [pin(failure) for failure, done in zip(failures, singly, strict=True) if not done]
        return [True] * len(failures) if rest and batch(unit, rest) in self.batches else singly
