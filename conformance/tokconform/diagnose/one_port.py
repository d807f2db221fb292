"""Diagnose one port against the authority: search, certify, and describe what was found."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Gap
from tokconform.core.operations import Op
from tokconform.diagnose.certify import certified
from tokconform.diagnose.diagnosis import Attribution, Diagnosis, Given
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.findings.attribute import Edits, Readings, is_about_input, read_failures
from tokconform.diagnose.findings.conclusion import Conclusion
from tokconform.diagnose.findings.named import Named
from tokconform.diagnose.findings.unnamed import Unnamed
from tokconform.diagnose.other_library import OtherLibraries
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.search.loop import Search
from tokconform.diagnose.slowness import slow_bug
from tokconform.diagnose.state.history import StateCheck
from tokconform.diagnose.tally import sample_failures
from tokconform.diagnose.views.basis import Basis
from tokconform.faults import Choice
from tokconform.run.result import RunResult
from tokconform.run.unit import Failure
from tokconform.run.workers import Workers
from tokconform.system.spool import Spool

MOST_ROUNDS = 3  # of reading all failures, to find those that the search's sample lacked


def diagnose_port(result: RunResult, workers: Workers, given: Given) -> Diagnosis:
    """After Ctrl-C nothing more is asked, so the failures are only sorted by their differences."""
    port = Port(workers.session, given.time_budget, given.on_progress)
    port.closed = result.stopped is Gap.INTERRUPTED
    try:
        return _Diagnoser(result, workers, given, port).diagnosis()
    except KeyboardInterrupt:
        workers.stop()
        port.closed = True
        return _Diagnoser(result, workers, given, port).diagnosis()


@dataclass
class _Diagnoser:
    result: RunResult
    workers: Workers
    given: Given
    port: Port

    def diagnosis(self) -> Diagnosis:
        port, records = self.port, self.result.records
        slow = [*filter(None, [slow_bug(self.result)])]
        # Without a failure the port is not touched, since it may be one that refused to start.
        if not (sampled := sample_failures(records)):
            return Diagnosis(bugs=slow, attributions=Spool(), causes=(), interrupted=port.closed)
        failures = [placed.failure for placed in sampled]
        port.begin_phase("finding causes", share=0.5)
        state, libraries = StateCheck(port, records, sampled), OtherLibraries(port, failures)
        evidence = self._evidence([*filter(state.is_steady, port.ops)], failures)
        search = Search(evidence, self._suspects(), self._allowed, self.given.on_error)
        # A port that simply is another library has no bug to seek.
        is_a_library = not self.given.accepted and libraries.one_is_the_port(self.result)
        earlier = None if is_a_library else self._search(search)

        port.begin_phase("checking the causes on new inputs", share=0.25)
        certificates = certified(evidence, search.theories, search.lookalikes)
        theories = {
            op: tuple(e for e in t if e in certificates) for op, t in search.theories.items()
        }

        port.begin_phase("describing the bugs", share=0.25)
        edits = Edits(search.theories, theories)
        readings = read_failures(self.result, self._basis, edits, self.workers, earlier)
        self.workers.stop()
        named = Named(evidence, theories, certificates)
        left = {} if is_a_library else readings.shortest
        accepted = {named.keys[e] for e, c in named.causes.items() if str(c) in self.given.accepted}
        unnamed = Unnamed(evidence, edits, left)
        conclusion = Conclusion(port, state, libraries, named, unnamed, accepted)
        attributions: Spool[list[Attribution]] = Spool()
        with closing(readings.of_records):
            failing = (record for record in records if record.failures)
            for record, of_record in zip(failing, readings.of_records, strict=True):
                attributions.append(conclusion.attributed(record, of_record))
        return Diagnosis(
            bugs=[*conclusion.bugs(), *slow],
            attributions=attributions,
            causes=[*dict.fromkeys(map(str, named.causes.values()))],
            interrupted=port.closed,
        )

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.port)

    def _evidence(self, ops: Sequence[Op], sampled: Sequence[Failure]) -> dict[Op, Evidence]:
        evidence = {op: Evidence(self._basis, op) for op in ops}
        for record in self.result.records:
            for op in (
                record.not_passed.keys() & ops if isinstance(record.unit, BuiltinUnit) else ()
            ):
                evidence[op].runs[record.unit] = record.not_passed[op]
        observations = [Observation.of(failure) for failure in sampled if is_about_input(failure)]
        self.port.remember(observations)
        for op in ops:
            self.port.begin_step()
            for seen in evidence[op].note(seen for seen in observations if seen.op is op):
                for inherited in (s for s in self._basis.inherited(seen) if s.op in evidence):
                    evidence[inherited.op].note([inherited])
        return evidence

    def _suspects(self) -> list[Choice]:
        real = self.given.real_run
        return [*map(Choice.parse, self.given.accepted), *(real.named if real else ())]

    def _allowed(self, op: Op, edit: Choice) -> bool:
        return not (self.given.real_run and self.given.real_run.rules_out(op, edit))

    def _search(self, search: Search) -> Readings | None:
        """The search works on a sample, so it is shown what it overlooks in the whole run."""
        search.run()
        readings = None
        for _ in range(MOST_ROUNDS):
            theories = dict(search.theories)
            edits = Edits(theories, theories)
            readings = read_failures(self.result, self._basis, edits, self.workers, readings)
            for left, seen in readings.shortest.items():
                if search.set_aside.is_new(search.evidence[seen.op], seen, left.difference):
                    search.evidence[seen.op].note([seen])
            search.run()
            if search.theories == theories:
                break
        return readings
