"""Tell which failures are the very answers of another of the model's libraries."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from tokconform.cases.builtin import builtin_units
from tokconform.core.model import CheckError, Level, Stage
from tokconform.core.operations import Op
from tokconform.diagnose.diagnoser import Group
from tokconform.diagnose.evidence import Evidence
from tokconform.diagnose.experiments import Experiments
from tokconform.diagnose.observations import CONTROL_CORPORA
from tokconform.diagnose.sample import sample_failures
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.theory import Observation, observation
from tokconform.expected import Source, source_for
from tokconform.report.build import finding_for
from tokconform.report.model import Finding
from tokconform.report.text import show_output
from tokconform.run.result import RunResult, UnitRecord
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.vocabularies.other_readings import other_readings
from tokref.models.unigram import Unigram


def evidence_for(library: str) -> Evidence:
    """What a failure is put down to when no fault explains it, but this library shares it."""
    title = f"answers as {library} does, where the model's libraries disagree"
    return Evidence(f"same-as/{library}", Stage.UNKNOWN, title)


class OtherLibraries:
    """The libraries that give the port's answer on some of a sample of its failures."""

    def __init__(self, experiments: Experiments) -> None:
        self.experiments = experiments
        self.sources: dict[str, Source] = {}

    def consult(self, records: Iterable[UnitRecord]) -> None:
        session = self.experiments.session
        if session.source.name != session.vocabulary.judge or _is_diagnosed_library(session):
            return
        sample = [f for op in sample_failures(records).values() for _, f in op if f.got.ok]
        for name, vocabulary in other_readings(session.vocabulary) if sample else ():
            with suppress(CheckError):  # it cannot load its file, which `lint` reports
                if any(_agreements(source := source_for(vocabulary), sample)):
                    self.sources[name] = source

    def one_is_the_port(self, result: RunResult) -> bool:
        """Whether a library shares every failure, and the port follows it wherever it differs."""
        return any(
            all(all(_agreements(source, record.failures)) for record in result.records)
            and all(self._follows(source, op) for op in result.operations)
            for source in self.sources.values()
        )

    def _follows(self, source: Source, op: Op) -> bool:
        """A bug may mimic one trait of a library, so the port is tried on the library's others."""
        session = self.experiments.session
        for unit in builtin_units(session.context, CONTROL_CORPORA):
            if unit.level is Level.QUICK and op in unit.route.ops(session.target.ops, raw=False):
                cases, expected = session.expected.get(unit, op)
                inputs = [case.data for case in cases]
                answers = zip(inputs, expected, source.expect(op, inputs), strict=True)
                telling = {
                    d: theirs
                    for d, own, theirs in answers
                    if own.ok and theirs.ok and own != theirs
                }
                self.experiments.renew()
                asked = self.experiments.observe_all(op, list(telling))
                if any(seen.got.ok and seen.got != telling[seen.data] for seen in asked):
                    return False
        return True

    def sharing(self, failures: Sequence[Failure]) -> list[tuple[str, ...]]:
        """For each failure, the libraries that answer as the port does."""
        agreements = {name: _agreements(s, failures) for name, s in self.sources.items()}
        places = range(len(failures))
        return [tuple(name for name in agreements if agreements[name][n]) for n in places]

    def share(self, op: Op, seen: Observation, names: Iterable[str] = ()) -> bool:
        """Whether one of these libraries, or else of all, fails on the input as the port does."""
        sources = [self.sources[name] for name in names or self.sources]
        return seen.verdict.fails and any(s.expect(op, [seen.data]) == [seen.got] for s in sources)

    def finding(self, group: Group, library: str) -> Finding:
        """The finding of the failures that are put down to `evidence_for(library)`."""
        experiments, op = self.experiments, group.shortest.op

        def shared(data: bytes) -> bool:
            return self.share(op, experiments.observe(op, data), [library])

        experiments.renew()
        data = shrink(op, group.shortest.case.data, shared)
        experiments.renew()
        seen = experiments.observe(op, data)
        seen = seen if self.share(op, seen, [library]) else observation(group.shortest)
        key, stage, title, *_ = evidence_for(library)
        finding = finding_for(experiments.vocabulary, op, *seen, stage, title)
        finding.key, finding.count, finding.corpora = key, group.count, dict(group.corpora)
        finding.origin = group.shortest.case.name
        return finding

    def tell(self, finding: Finding, library: str) -> None:
        """Say in a finding that the library answers all of its cases as the port does."""
        finding.same_as = library
        finding.detail = (
            f"This may be no bug. {self.experiments.vocabulary.judge} gives "
            f"{show_output(finding.expected)}, but {library} gives {show_output(finding.got)}, "
            "and the target's answer in every other case of this finding. To be "
            f"judged by that library, add --authority {library}. {finding.detail}"
        ).strip()


def _is_diagnosed_library(session: Session) -> bool:
    """A library equals itself, so its causes tell more. But Unigram's two differ by design."""
    target, reference = session.job.target, session.vocabulary.reference
    is_unigram = reference is not None and isinstance(reference.model, Unigram)
    return target.kind.is_library and not (is_unigram and target.name == "sentencepiece")


def _agreements(source: Source, failures: Sequence[Failure]) -> list[bool]:
    agreed = [False] * len(failures)
    for op in {failure.op for failure in failures}:
        places = [n for n, f in enumerate(failures) if f.op is op and f.got.ok]
        answers = source.expect(op, [failures[n].case.data for n in places])
        for n, answer in zip(places, answers, strict=True):
            agreed[n] = answer == failures[n].got and not failures[n].reference_is_wrong
    return agreed
