"""Which units of work a run is made of, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

import msgspec

from tokconform.cases.builtin import CORPORA, builtin_parts
from tokconform.cases.files import FilePart, ReadOptions, file_parts
from tokconform.judge.bench import Bench, Part
from tokconform.judge.options import Options
from tokconform.judge.spool import Spool
from tokconform.model import Case, CheckError, Level, case_id, well_formed
from tokconform.operations import Op, Route
from tokconform.report.model import Divergence, Report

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
        return cls(case, corpus, text_route if op.takes_text else Route.IDS)

    def cases(self) -> list[Case]:
        return [self.case]


class Planner:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.builtin = [name for name in options.corpus if name in CORPORA]
        self.files = [name for name in options.corpus if name not in (*CORPORA, PROBES)]
        if PROBES in options.corpus and not self.builtin:
            self.builtin = ["adversarial"]  # a probe says little unless the real vocabulary works
        for name in self.files:
            if name != "-" and not Path(name).exists():
                close = get_close_matches(name, CORPORA, n=1)
                hint = f"Did you mean {close[0]}? " if close else ""
                raise CheckError(
                    f"There is no corpus or file named {name!r}. {hint}"
                    "See `tokconform list corpora`, or give a path."
                )
        self._stdin: Spool[FilePart] | None = None
        self._saved = _saved_cases(options)

    def close(self) -> None:
        if self._stdin is not None:
            self._stdin.close()

    def parts(self, bench: Bench) -> list[Part] | Iterator[Part]:
        """A list where the number of units is known ahead."""
        if self.options.case:
            return self._one_case(bench)
        offered = bench.target.ops, bench.target.raw
        corpora = bench.vocabulary.corpora or (self.builtin if self.options.corpus else CORPORA)
        own = self.files and not bench.vocabulary.probe_of
        builtin: list[Part] = [
            part for part in builtin_parts(bench.context, corpora) if part.route.ops(*offered)
        ]
        return chain(builtin, self._file_parts(bench)) if own else builtin

    def _file_parts(self, bench: Bench) -> Iterator[FilePart]:
        options = self.options
        reading = ReadOptions(
            options.column, options.whole, options.corpus_format, bench.vocabulary.name
        )
        for source in self.files:
            if source != "-":
                yield from file_parts(source, reading)
                continue
            if self._stdin is None:  # it can be read only once, and several runs may need it
                self._stdin = Spool()
                for part in file_parts(source, reading):
                    self._stdin.append(part)
            yield from self._stdin

    def _one_case(self, bench: Bench) -> list[Part]:
        if self._saved:
            found = self._saved.get(bench.vocabulary.name)
            if found or bench.vocabulary.probe_of or self.wants_probes:
                return [found] if found else []
        for level in (self.options.level, Level.FULL):
            context = replace(bench.context, level=level)
            sheets = ((part, part.cases(context)) for part in builtin_parts(context))
            own = ((part, part.cases()) for part in self._file_parts(bench))
            both: Iterator[tuple[Part, list[Case]]] = chain(own, sheets)
            for part, cases in both:
                for op in (Route.IDS if part.route is Route.IDS else Route.SPECIAL).ops(Op, False):
                    for case in cases:
                        if case_id(op, case.data) == self.options.case:
                            return [OneCase.of(op, case, part.corpus)]
        return []

    @property
    def wants_probes(self) -> bool:
        options = self.options
        if options.case:
            return any("/probe:" in name for name in self._saved)
        by_level = not options.corpus and options.level is not Level.QUICK
        return options.probes and (by_level or PROBES in options.corpus)


def _saved_cases(options: Options) -> dict[str, OneCase]:
    """The wanted case in the last report, by vocabulary. A shrunk input is in no corpus."""
    found: dict[str, OneCase] = {}
    if not options.case or not options.out:
        return found
    try:
        report = msgspec.json.decode(Path(options.out, "report.json").read_bytes(), type=Report)
        for run in report.runs:
            for f in run.findings:
                if f.case == options.case:
                    found[run.vocabulary] = OneCase.of(f.op, Case(f.input.raw, f.origin), "report")
        with Path(options.out, "divergences.jsonl").open("rb") as lines:
            for line in (line for line in lines if options.case.encode() in line):
                d = msgspec.json.decode(line, type=Divergence)
                if d.case == options.case:
                    case = Case(d.input.raw, d.name, d.hunts)
                    found[d.vocabulary] = OneCase.of(d.op, case, d.corpus)
    except (OSError, ValueError):
        pass  # then it is looked for in the corpora
    return found
