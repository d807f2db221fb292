"""Diagnose one port against the authority: search, certify, and put each failure down to a bug."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from tokconform.cases.builtin import BuiltinUnit
from tokconform.core.model import Gap, Stage
from tokconform.core.operations import Op
from tokconform.diagnose.attribute import Reading, Readings, Theories, is_about_input, read_failures
from tokconform.diagnose.bugs import Named, Unnamed
from tokconform.diagnose.certify import Certificate, certified
from tokconform.diagnose.diagnosis import Attribution, Bug, Diagnosis, Given
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.loop import Search
from tokconform.diagnose.other_library import OtherLibraries
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.slowness import slow_bug
from tokconform.diagnose.state.history import STATE, StateCheck
from tokconform.diagnose.tally import Tally, sample_failures
from tokconform.diagnose.views.basis import Basis
from tokconform.faults import Choice
from tokconform.run.result import RunResult
from tokconform.run.unit import Failure
from tokconform.run.workers import Workers
from tokconform.system.spool import Spool

MOST_ROUNDS = 3  # of reading all failures, to find those that the search's sample lacked
REFERENCE, PROTOCOL, UNEXAMINED = "reference", "protocol", "unexamined"
NOT_ABOUT_INPUT = {
    REFERENCE: "the reference is wrong here",
    PROTOCOL: "replies do not match the requests one to one",
    UNEXAMINED: "failures that were not examined",
}


def diagnose_port(result: RunResult, workers: Workers, given: Given) -> Diagnosis:
    """After Ctrl-C nothing more is asked, so the failures are only sorted by their differences."""
    port = Port(workers.session, given.time_budget)
    port.closed = result.stopped is Gap.INTERRUPTED
    try:
        return _Diagnoser(result, workers, given, port).diagnosis()
    except KeyboardInterrupt:
        workers.stop()
        port.closed = True
        return _Diagnoser(result, workers, given, port).diagnosis()


class _Diagnoser:
    def __init__(self, result: RunResult, workers: Workers, given: Given, port: Port) -> None:
        self.result, self.workers, self.given, self.port = result, workers, given, port
        self.basis = Basis(port)

    def diagnosis(self) -> Diagnosis:
        slow = [*filter(None, [slow_bug(self.result)])]
        # Without a failure the port is not touched, since it may be one that refused to start.
        if not (failures := sample_failures(self.result.records)):
            return Diagnosis(bugs=slow, attributions=Spool(), causes=(), interrupted=False)
        self.state = StateCheck(self.port, self.result.records, failures)
        self.libraries = OtherLibraries(self.port, [placed.failure for placed in failures])
        self.evidence = self._evidence([placed.failure for placed in failures])
        search = Search(self.evidence, self._suspects(), self._allowed, self._report_search)
        self.search, readings = search, None
        # A port that simply is another library has no bug to seek.
        if self.given.accepted or not self.libraries.one_is_the_port(self.result):
            readings = self._searched(search)
        self.given.on_progress("checking causes on new inputs")
        certificates = certified(
            self.evidence, search.theories, search.twins, search.model_is_faulty
        )
        theories = {
            op: tuple(edit for edit in theory if edit in certificates)
            for op, theory in search.theories.items()
        }
        if readings and theories != search.theories:
            readings.of_records.close()
            readings = None
        readings = readings or self._read(theories)
        self.workers.stop()
        with closing(readings.of_records):
            found = self._concluded(theories, certificates, readings)
        return replace(found, bugs=[*found.bugs, *slow])

    def _evidence(self, sampled: Sequence[Failure]) -> dict[Op, Evidence]:
        ops = (op for op in self.port.ops if self.state.is_steady(op))
        evidence = {op: Evidence(self.basis, op) for op in ops}
        for record in (
            record for record in self.result.records if isinstance(record.unit, BuiltinUnit)
        ):
            for op in (op for op in record.not_passed if op in evidence):
                evidence[op].runs[record.unit] = record.not_passed[op]
        observations = [Observation.of(failure) for failure in sampled if is_about_input(failure)]
        self.port.remember(observations)
        for op in evidence:
            self.port.begin_step()
            for seen in evidence[op].note(seen for seen in observations if seen.op is op):
                for inherited in (s for s in self.basis.inherited(seen) if s.op in evidence):
                    evidence[inherited.op].note([inherited])
        return evidence

    def _suspects(self) -> list[Choice]:
        real = self.given.real_run
        return [*map(Choice.parse, self.given.accepted), *(real.named if real else ())]

    def _allowed(self, op: Op, edit: Choice) -> bool:
        return not (self.given.real_run and self.given.real_run.rules_out(op, edit))

    def _report_search(self) -> None:
        found = len({edit for theory in self.search.theories.values() for edit in theory})
        self.given.on_progress(f"finding causes ({found} so far)")

    def _searched(self, search: Search) -> Readings:
        """The search works on a sample, so it is shown what it overlooks in the whole run."""
        search.run()
        for _ in range(MOST_ROUNDS):
            theories = dict(search.theories)
            readings = self._read(theories)
            for left, seen in readings.shortest.items():
                if search.is_new(seen, left.difference):
                    self.evidence[seen.op].note([seen])
            search.run()
            if search.theories == theories:
                return readings
            readings.of_records.close()
        return self._read(search.theories)

    def _read(self, theories: Theories) -> Readings:
        self.given.on_progress("sorting the failures")
        count = sum(n for verdict, n in self.result.verdicts.items() if verdict.fails)
        return read_failures(self.result.records, count, self.basis, theories, self.workers)

    def _concluded(
        self, theories: Theories, certificates: Mapping[Choice, Certificate], readings: Readings
    ) -> Diagnosis:
        self.given.on_progress("describing the bugs")
        named = Named(self.evidence, theories, certificates)
        left = {k: seen for k, seen in readings.shortest.items() if not self.libraries.share(seen)}
        unnamed = Unnamed(self.evidence, theories, left)
        accepted = {key for edit, key in named.keys.items() if self._is_accepted(named, edit)}
        tallies: dict[str, Tally] = {}
        attributions: Spool[list[Attribution]] = Spool()
        records = (record for record in self.result.records if record.failures)
        for record, of_record in zip(records, readings.of_records, strict=True):
            attributed = []
            sharing = self.libraries.sharing(record.failures)
            for failure, reading, libraries in zip(
                record.failures, of_record, sharing, strict=True
            ):
                keys = [*dict.fromkeys(self._keys(failure, reading, libraries, named, unnamed))]
                # A failure is counted once: by a bug that is not accepted, by one that has no
                # failure yet, and else by the one that was found last and so is the rarest.
                key = max(reversed(keys), key=lambda k: (k not in accepted, k not in tallies))
                tallies.setdefault(key, Tally(failure, libraries)).add(
                    record.corpus, failure, libraries
                )
                causes = () if reading.left else (str(named.causes[e]) for e in reading.edits)
                also = tuple(other for other in keys if other != key)
                attributed.append(
                    Attribution(tuple(dict.fromkeys(causes)), key, key != STATE, also)
                )
            attributions.append(attributed)
        makers: dict[str, Callable[[str], Bug]] = dict.fromkeys(unnamed.keys.values(), unnamed.bug)
        makers |= dict.fromkeys(named.keys.values(), named.bug)
        bugs = [makers[k](k) if k in makers else self._other_bug(k, tallies[k]) for k in tallies]
        bugs = self.state.shown_afresh(bugs, {key: t.shortest for key, t in tallies.items()})
        return Diagnosis(
            bugs=[self.libraries.told(tallies[b.key].counted(b), tallies[b.key]) for b in bugs],
            attributions=attributions,
            causes=[*dict.fromkeys(map(str, named.causes.values()))],
            interrupted=self.port.closed,
        )

    def _is_accepted(self, named: Named, edit: Choice) -> bool:
        return str(named.causes[edit]) in self.given.accepted

    def _keys(
        self,
        failure: Failure,
        reading: Reading,
        libraries: Sequence[str],
        named: Named,
        unnamed: Unnamed,
    ) -> Iterator[str]:
        """The bugs that have a part in a failure."""
        if not is_about_input(failure):
            yield REFERENCE if failure.reference_is_wrong else PROTOCOL
        elif not self.state.is_steady(failure.op):
            yield STATE
        elif libraries and (reading.left or not reading.edits):
            yield self.libraries.key(libraries[0])
        else:
            keys = [named.keys[edit] for edit in reading.edits]
            keys += filter(None, map(unnamed.keys.get, reading.left))
            yield from keys or [UNEXAMINED]

    def _other_bug(self, key: str, tally: Tally) -> Bug:
        seen = Observation.of(tally.shortest)
        if key == STATE:
            return self.state.bug(seen)
        if key not in NOT_ABOUT_INPUT:
            return self.libraries.bug(key, seen)
        if key != UNEXAMINED:
            seen = self.port.shrunk(seen, lambda other: other.verdict is seen.verdict)
        bug = Bug(key=key, stage=Stage.UNKNOWN, title=NOT_ABOUT_INPUT[key], seen=seen)
        detail = (
            f"{self.port.vocabulary.authority} is the authority, and it gives the same answer as "
            "the target. This is a bug in tokconform; ports are not affected by it."
        )
        return replace(bug, detail=detail, reference_is_wrong=True) if key == REFERENCE else bug
