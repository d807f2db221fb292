"""Tell which failures are the very answers of another of the model's libraries."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from tokconform.cases.builtin import builtin_units
from tokconform.core.model import CheckError, Level, Stage
from tokconform.core.operations import Op
from tokconform.diagnose.diagnosis import Bug
from tokconform.diagnose.evidence import CONTROL_CORPORA
from tokconform.diagnose.port import Observation, Port
from tokconform.diagnose.tally import Tally
from tokconform.expected import Source, source_for
from tokconform.report.data import output_of
from tokconform.report.text import show_output
from tokconform.run.result import RunResult
from tokconform.run.session import Session
from tokconform.run.unit import Failure
from tokconform.vocabularies.other_readings import other_readings
from tokref.models.unigram import Unigram

KEY_PREFIX = "same-as/"


class OtherLibraries:
    """The libraries that give the port's answer on some of a sample of its failures."""

    def __init__(self, port: Port, failures: Sequence[Failure]) -> None:
        self.port, session = port, port.session
        self.sources: dict[str, Source] = {}
        by_authority = session.source.name == session.vocabulary.judge
        if port.closed or not by_authority or _is_diagnosed_library(session):
            return
        answered = [failure for failure in failures if failure.got.ok]
        for name, vocabulary in other_readings(session.vocabulary) if answered else ():
            with suppress(CheckError):  # It cannot load its file, which `lint` reports.
                if any(_agreements(source := source_for(vocabulary), answered)):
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
        session = self.port.session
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
                self.port.begin_step()
                asked = self.port.observe_all(op, list(telling))
                if any(seen.got.ok and seen.got != telling[seen.data] for seen in asked):
                    return False
        return True

    def sharing(self, failures: Sequence[Failure]) -> list[tuple[str, ...]]:
        """For each failure, the libraries that answer as the port does."""
        agreements = {name: _agreements(s, failures) for name, s in self.sources.items()}
        places = range(len(failures))
        return [tuple(name for name in agreements if agreements[name][n]) for n in places]

    def share(self, seen: Observation, names: Iterable[str] = ()) -> bool:
        """Whether one of these libraries, or else of all, fails on the input as the port does."""
        sources = (self.sources[name] for name in names or self.sources)
        answers = (source.expect(seen.op, [seen.data])[0] for source in sources)
        return seen.verdict.fails and seen.got in answers

    def key(self, library: str) -> str:
        """Of the failures that no cause explains, but that this library shares."""
        return KEY_PREFIX + library

    def bug(self, key: str, start: Observation) -> Bug:
        library = key.removeprefix(KEY_PREFIX)
        seen = self.port.shrunk(start, lambda other: self.share(other, [library]))
        title = f"answers as {library} does, where the model's libraries disagree"
        return Bug(key=key, stage=Stage.UNKNOWN, title=title, seen=seen)

    def told(self, bug: Bug, tally: Tally) -> Bug:
        """The bug, with a word on a library that answers all its cases as the port does."""
        library = next((name for name in tally.libraries if self.share(bug.seen, [name])), None)
        if not library:
            return bug
        right, got = (show_output(output_of(bug.seen.op, answer)) for answer in bug.seen[2:])
        detail = (
            f"This may be no bug. {self.port.vocabulary.judge} gives {right}, but {library} gives "
            f"{got}, and the target's answer in every other case of this finding. To be judged by "
            f"that library, add --authority {library}. {bug.detail}"
        )
        return replace(bug, same_as=library, detail=detail.strip())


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
