"""Which units of work a run is made of, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

import msgspec

from tokconform.cases import everyday
from tokconform.cases.builtin import CORPORA, BuiltinUnit, builtin_units
from tokconform.cases.editions import (
    EDITION,
    EVERYDAY_AT_QUICK,
    OWN_CONVERSATIONS,
    OWN_TEXT_IN_OTHER_OPS,
)
from tokconform.core.model import Case, CheckError, Level, case_id, well_formed
from tokconform.core.operations import Op, Route
from tokconform.corpus_files import FilePart, ReadOptions, file_parts
from tokconform.report.model import Divergence, Report, Scope
from tokconform.run import own_conversations
from tokconform.run.session import Session, Unit
from tokconform.run.text_sample import TextSample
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
    cases: tuple[str, ...] = ()  # IDs, to run in place of the corpora
    last_report: str | None = None  # the folder in which to look for those first
    rechecks: bool = False  # the last report's failures run in place of the corpora
    ops: tuple[Op, ...] = ()  # if any, the only operations that are judged

    @property
    def by_case(self) -> bool:
        return self.rechecks or bool(self.cases)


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
        self._saved = {case: _saved_case(case, selection.last_report) for case in selection.cases}
        self.missing_cases = list(selection.cases)  # those that no run has found so far

    def close(self) -> None:
        if self._stdin is not None:
            self._stdin.close()

    @property
    def scope(self) -> Scope:
        if self.selection.cases:
            return Scope.ONE_CASE
        if self.selection.rechecks:
            return Scope.LAST_FAILED
        if self.selection.ops:
            return Scope.SOME_OPERATIONS
        if not self.selection.corpus:
            return Scope.LEVEL
        return Scope.SOME_CORPORA if self.builtin else Scope.OWN_CORPUS

    def corpora(self, session: Session) -> list[str]:
        """The names of all that the check asks for on this vocabulary."""
        if self.selection.by_case or session.vocabulary.probe_of:
            return []
        if self.selection.corpus:
            return [*self.builtin, *self.files]
        return list(dict.fromkeys(unit.corpus for unit in self._due(session)))

    def edition(self, of_baseline: int) -> int:
        """The edition to run. A case or a corpus that is asked for by name runs in any case."""
        if self.selection.by_case:
            return EDITION
        return max([of_baseline, *(CORPORA[name].edition for name in self.builtin)])

    def units(self, session: Session) -> list[Unit] | Iterator[Unit]:
        """A list where the number of units is known ahead."""
        if self.selection.cases:
            found = {case: self._one_case(session, case) for case in self.selection.cases}
            askable = {c: u for c, u in found.items() if u and u.route.ops(*session.offered)}
            self.missing_cases = [case for case in self.missing_cases if case not in askable]
            return list(askable.values())
        builtin: list[Unit] = list(self._due(session))
        own = self.files and not session.vocabulary.probe_of
        return chain(builtin, self._own_units(session)) if own else builtin

    def builtin_units(self, session: Session) -> Iterator[BuiltinUnit]:
        """The chosen units of all editions, whether or not the target has operations for them."""
        corpora = session.vocabulary.corpora or (self.builtin if self.selection.corpus else CORPORA)
        context, corpora = session.context, () if self.selection.by_case else corpora
        yield from builtin_units(context, corpora)
        # Its recipes are of `standard`, where the baselines of earlier editions have them.
        if context.level is Level.QUICK and everyday.NAME in corpora:
            for unit in builtin_units(replace(context, level=Level.STANDARD), [everyday.NAME]):
                yield replace(unit, level=Level.QUICK, edition=max(unit.edition, EVERYDAY_AT_QUICK))

    def _due(self, session: Session) -> Iterator[BuiltinUnit]:
        units = (u for u in self.builtin_units(session) if u.edition <= session.job.edition)
        return (unit for unit in units if session.ops_for(unit))

    def _own_units(self, session: Session) -> Iterator[Unit]:
        """Each part of the user's files, followed by its sample for the other operations."""
        sampling = session.job.edition >= OWN_TEXT_IN_OTHER_OPS
        sampling &= bool(Route.OTHER_TEXT.ops(*session.offered))
        added = tuple(token.content.encode() for token in session.vocabulary.added)
        opened = set()
        for part in self._file_parts(session):
            yield part
            if sampling and part.route is Route.TEXT:
                yield TextSample(part, part.corpus not in opened, added)
                opened.add(part.corpus)

    def _file_parts(self, session: Session) -> Iterator[FilePart]:
        reading = replace(self.selection.reading, vocabulary=session.vocabulary.name)
        chats = Route.CHAT.ops(*session.offered) and session.job.edition >= OWN_CONVERSATIONS
        reading = replace(reading, conversations=bool(chats) and reading.column is None)
        return own_conversations.as_asked(self._read(reading), session)

    def _read(self, reading: ReadOptions) -> Iterator[FilePart]:
        for source in self.files:
            if source != "-":
                yield from file_parts(source, reading)
                continue
            if self._stdin is None:  # it can be read only once, and several runs may need it
                self._stdin = Spool()
                for unit in file_parts(source, reading):
                    self._stdin.append(unit)
            yield from self._stdin

    def _one_case(self, session: Session, wanted: str) -> OneCase | None:
        saved = self._saved[wanted]
        if session.vocabulary.name in saved or session.vocabulary.probe_of or _on_probe(saved):
            return saved.get(session.vocabulary.name)
        for level in (self.selection.level, Level.FULL):
            context = replace(session.context, level=level)
            builtin = ((unit, unit.cases(context)) for unit in builtin_units(context))
            own = ((unit, unit.cases()) for unit in self._file_parts(session))
            both: Iterator[tuple[Unit, list[Case]]] = chain(own, builtin)
            for unit, cases in both:
                of_text = unit.route in (Route.TEXT, Route.RAW)
                for op in (Route.SPECIAL if of_text else unit.route).ops(Op, False):
                    for case in cases:
                        if case_id(op, case.data) == wanted:
                            return OneCase.of(op, case, unit.corpus)
        return None

    @property
    def wants_probes(self) -> bool:
        selection = self.selection
        if selection.cases:
            return any(map(_on_probe, self._saved.values()))
        if selection.rechecks:
            return True  # Only those probes run on which something failed.
        by_level = not selection.corpus and selection.level is not Level.QUICK
        return selection.probes and (by_level or PROBES in selection.corpus)


def _on_probe(saved: dict[str, OneCase]) -> bool:
    return any("/probe:" in vocabulary for vocabulary in saved)


def _saved_case(wanted: str, last_report: str | None) -> dict[str, OneCase]:
    """The wanted case in the last report, by vocabulary. A shrunk input is in no corpus."""
    found: dict[str, OneCase] = {}
    if not last_report:
        return found
    try:
        report = msgspec.json.decode(Path(last_report, "report.json").read_bytes(), type=Report)
        for run in report.runs:
            for f in run.findings:
                if f.case == wanted:
                    found[run.vocabulary] = OneCase.of(f.op, Case(f.input.raw, f.origin), "report")
        with Path(last_report, "divergences.jsonl").open("rb") as lines:
            for line in (line for line in lines if wanted.encode() in line):
                d = msgspec.json.decode(line, type=Divergence)
                if d.case == wanted:
                    case = Case(d.input.raw, d.name, d.hunts)
                    found[d.vocabulary] = OneCase.of(d.op, case, d.corpus)
    except (OSError, ValueError, RecursionError):
        pass  # then it is looked for in the corpora
    return found
