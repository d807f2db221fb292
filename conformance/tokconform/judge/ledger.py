"""Go through a run's failures: group them, hold them to the baseline, and write each one down."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from tokconform.cases.builtin import BuiltinPart
from tokconform.faults import Choice
from tokconform.judge.align import first_offset
from tokconform.judge.bench import Failure
from tokconform.judge.evidence import CLASS, Evidence
from tokconform.judge.gate import MOST_LISTED, Gate, Pins, batch, pin
from tokconform.judge.inquiry import STATE, Group, Inquiry, key_of
from tokconform.judge.lab import Theory
from tokconform.judge.tally import Unit
from tokconform.model import Answer, Verdict, case_id
from tokconform.operations import Op
from tokconform.report.model import Data, Divergence, Run, output_of

MOST_SUSPECTS = 60_000
_OP_ORDER = {op: place for place, op in enumerate(Op)}


class Ledger:
    def __init__(self, inquiry: Inquiry, gate: Gate, accepting: bool) -> None:
        """With `accepting`, every failure that can be pinned counts as accepted."""
        self.inquiry, self.gate, self.accepting = inquiry, gate, accepting
        self.groups: dict[str, Group] = {}
        self.causes: dict[Choice, set[Verdict]] = defaultdict(set)  # how each one fails
        for unit, causes, abouts, excused in self._units():
            for failure, theory, about, accepted in zip(
                unit.failures, causes, abouts, excused, strict=True
            ):
                self._count(unit, failure, about, accepted)
                for choice in theory:
                    self.causes[choice].add(failure.verdict)

    def _units(self) -> Iterator[tuple[Unit, list[Theory], list[Choice | Evidence], list[bool]]]:
        for unit, causes, abouts in self.inquiry.sorted_units():
            excused = self.gate.excuse(unit.key, unit.failures, causes)
            yield (
                unit,
                causes,
                abouts,
                [a is not STATE for a in abouts] if self.accepting else excused,
            )

    def _count(
        self, unit: Unit, failure: Failure, about: Choice | Evidence, accepted: bool
    ) -> None:
        key = key_of(about)
        group = self.groups.get(key) or self.groups.setdefault(key, Group(about, failure))
        group.count += 1
        group.unexcused += not accepted
        group.corpora[unit.corpus] += 1
        if _rank(failure) < _rank(group.shortest):
            group.shortest = failure
        if key == CLASS and unit.corpus == "sweep" and len(group.suspects) < MOST_SUSPECTS:
            group.suspects.update(failure.case.data.decode())

    def write(self, run: Run, lines: BinaryIO) -> None:
        tokens = self.inquiry.lab.vocabulary.tokens if self.groups else {}
        for unit, theories, abouts, excused in self._units():
            rows = [
                Divergence(
                    vocabulary=run.vocabulary,
                    target=run.target,
                    case=case_id(f.op, f.case.data),
                    corpus=unit.corpus,
                    name=f.case.name,
                    hunts=f.case.hunts,
                    op=f.op,
                    verdict=f.verdict,
                    input=Data.of_input(f.op, f.case.data),
                    expected=_output(f.op, f.expected),
                    got=_output(f.op, f.got),
                    message=f.got.message,
                    offset=first_offset(f.op, f.expected, f.got, tokens),
                    causes=list(map(str, causes)),
                    finding=key_of(about),
                    accepted=accepted,
                    unit=unit.number,
                )
                for f, causes, about, accepted in zip(
                    unit.failures, theories, abouts, excused, strict=True
                )
            ]
            lines.write(msgspec.json.Encoder().encode_lines(rows))

    def pins(self) -> dict[str, Pins]:
        """By the key of each finding that has no cause."""
        pins: dict[str, Pins] = defaultdict(Pins)
        for unit, _, abouts in self.inquiry.sorted_units():
            # How far a ladder is climbed depends on the load, so its cases are pinned singly.
            ladder = isinstance(unit.part, BuiltinPart) and unit.part.ladder
            batched: dict[str, list[str]] = defaultdict(list)
            for failure, about in zip(unit.failures, abouts, strict=True):
                if isinstance(about, Choice) or about is STATE:
                    continue
                if ladder or self.groups[about.key].count <= MOST_LISTED:
                    pins[about.key].cases.add(pin(failure))
                else:
                    batched[about.key].append(pin(failure))
            # The gate sees a unit's failures less those pinned singly, repeats and all.
            singly = {name for some in pins.values() for name in some.cases}
            rest = [name for some in batched.values() for name in some if name not in singly]
            for key in batched:
                pins[key].batches.add(batch(unit.key, rest))
        return pins


def _output(op: Op, answer: Answer) -> Any:
    """As `output_of`, without parsing IDs only to write them again."""
    if op.takes_text and answer.ok:
        return msgspec.Raw(b"[%b]" % answer.payload.replace(b" ", b","))
    return output_of(op, answer)


def _rank(failure: Failure) -> tuple[bool, int, int]:
    return not failure.op.takes_text, len(failure.case.data), _OP_ORDER[failure.op]
