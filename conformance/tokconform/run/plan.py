"""Which units of work a run is made of, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

import msgspec

from tokconform.cases.builtin import CORPORA, builtin_units
from tokconform.core.model import Case, CheckError, Level, case_id, well_formed
from tokconform.core.operations import Op, Route
from tokconform.corpus_files import FilePart, ReadOptions, file_parts
from tokconform.report.model import Divergence, Report, Scope
from tokconform.run.session import Session, Unit
from tokconform.system.spool import Spool

PROBES = "probes"  # as a corpus: the probe vocabularies


@dataclass
class OneCase:
    """The unit of work for --case."""

    case: Case
    corpus: str
    route: Route
    key: str = "case"
    skipped: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, op: Op, case: Case, corpus: str) -> "OneCase":
        text_route = Route.SPECIAL if well_formed(case.data) else Route.RAW
        case = msgspec.structs.replace(case, op=op)
        return cls(case, corpus, text_route if op.route is Route.SPECIAL else op.route)

    def cases(self) -> list[Case]:
        return [self.case]


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The options that choose the cases."""

    level: Level
    corpus: tuple[str, ...] = ()  # names and paths; none stands for all the built-in corpora
    reading: ReadOptions = field(default_factory=ReadOptions)
    probes: bool = True
    case: str | None = None
    last_report: str | None = None  # the folder in which to look for `case` first


class Planner:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.builtin = [name for name in selection.corpus if name in CORPORA]
        self.files = [name for name in selection.corpus if name not in (*CORPORA, PROBES)]
        if PROBES in selection.corpus and not self.builtin:
            self.builtin = ["adversarial"]  # a probe says little unless the real vocabulary works
        for name in self.files:
            if name != "-" and not Path(name).exists():
                close = get_close_matches(name, CORPORA, n=1)
                hint = f"Did you mean {close[0]}? " if close else ""
                raise CheckError(
                    f"There is no corpus or file named {name!r}. {hint}"
                    "See `tokconform list corpora`, or give a path."
                )
        self.warnings = [
            f"The built-in corpus {name} was run, not your file or folder of that name. For "
            f"yours, write ./{name}"
            for name in selection.corpus
            if name not in self.files and Path(name).exists()
        ]
        self._stdin: Spool[FilePart] | None = None
        self._saved = _saved_cases(selection)

    def close(self) -> None:
        if self._stdin is not None:
            self._stdin.close()

    @property
    def scope(self) -> Scope:
        if self.selection.case:
            return Scope.ONE_CASE
        if not self.selection.corpus:
            return Scope.LEVEL
        return Scope.SOME_CORPORA if self.builtin else Scope.OWN_CORPUS

    def corpora(self, session: Session) -> list[str]:
        """The names of all that the check asks for on this vocabulary."""
        if self.selection.case or session.vocabulary.probe_of:
            return []
        if self.selection.corpus:
            return [*self.builtin, *self.files]
        units = builtin_units(session.context)
        return list(dict.fromkeys(u.corpus for u in units if u.route.ops(*session.offered)))

    def units(self, session: Session) -> list[Unit] | Iterator[Unit]:
        """A list where the number of units is known ahead."""
        if self.selection.case:
            return self._one_case(session)
        offered = session.offered
        corpora = session.vocabulary.corpora or (self.builtin if self.selection.corpus else CORPORA)
        own = self.files and not session.vocabulary.probe_of
        builtin: list[Unit] = [
            unit for unit in builtin_units(session.context, corpora) if unit.route.ops(*offered)
        ]
        return chain(builtin, self._file_parts(session)) if own else builtin

    def _file_parts(self, session: Session) -> Iterator[FilePart]:
        reading = replace(self.selection.reading, vocabulary=session.vocabulary.name)
        for source in self.files:
            if source != "-":
                yield from file_parts(source, reading)
                continue
            if self._stdin is None:  # it can be read only once, and several runs may need it
                self._stdin = Spool()
                for unit in file_parts(source, reading):
                    self._stdin.append(unit)
            yield from self._stdin

    def _one_case(self, session: Session) -> list[Unit]:
        if self._saved:
            found = self._saved.get(session.vocabulary.name)
            if found or session.vocabulary.probe_of or self.wants_probes:
                return [found] if found else []
        for level in (self.selection.level, Level.FULL):
            context = replace(session.context, level=level)
            sheets = ((unit, unit.cases(context)) for unit in builtin_units(context))
            own = ((unit, unit.cases()) for unit in self._file_parts(session))
            both: Iterator[tuple[Unit, list[Case]]] = chain(own, sheets)
            for unit, cases in both:
                of_text = unit.route in (Route.TEXT, Route.RAW)
                for op in (Route.SPECIAL if of_text else unit.route).ops(Op, False):
                    for case in cases:
                        if case_id(op, case.data) == self.selection.case:
                            return [OneCase.of(op, case, unit.corpus)]
        return []

    @property
    def wants_probes(self) -> bool:
        selection = self.selection
        if selection.case:
            return any("/probe:" in name for name in self._saved)
        by_level = not selection.corpus and selection.level is not Level.QUICK
        return selection.probes and (by_level or PROBES in selection.corpus)


def _saved_cases(selection: Selection) -> dict[str, OneCase]:
    """The wanted case in the last report, by vocabulary. A shrunk input is in no corpus."""
    found: dict[str, OneCase] = {}
    if not selection.case or not selection.last_report:
        return found
    try:
        report = msgspec.json.decode(
            Path(selection.last_report, "report.json").read_bytes(), type=Report
        )
        for run in report.runs:
            for f in run.findings:
                if f.case == selection.case:
                    found[run.vocabulary] = OneCase.of(f.op, Case(f.input.raw, f.origin), "report")
        with Path(selection.last_report, "divergences.jsonl").open("rb") as lines:
            for line in (line for line in lines if selection.case.encode() in line):
                d = msgspec.json.decode(line, type=Divergence)
                if d.case == selection.case:
                    case = Case(d.input.raw, d.name, d.hunts)
                    found[d.vocabulary] = OneCase.of(d.op, case, d.corpus)
    except (OSError, ValueError):
        pass  # then it is looked for in the corpora
    return found
