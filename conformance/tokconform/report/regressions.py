"""regressions.jsonl: each finding's input and right answer, as a case file for a port's tests."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from tokconform.core.model import Case, Stage
from tokconform.core.operations import Op, Route, spell_ids
from tokconform.corpus_files import case_file
from tokconform.report.data import Data, Output
from tokconform.report.glossary import probe_name
from tokconform.report.model import Finding, Report, Run, Side
from tokconform.system.storage import digest, write_atomically

NAME = "regressions.jsonl"
PROBES = "tokconform-probes"  # beside it, with a folder for each probe vocabulary
ABOUT = "The findings of a check."  # report/folder.py knows the file by this


def probe_folder(run: Run) -> str:
    """The checksum lets the probes of several vocabularies lie side by side."""
    return f"{PROBES}/{Path(probe_name(run)).name}-{digest(run.probe_of)[:8]}"


def write(report: Report, out: Path, probe_files: Callable[[Run], Iterable[Path]]) -> None:
    """Replace the file and its probes, or remove them if no finding fails the check."""
    failed = any(run.failures for run in report.runs)
    # Answers that are in doubt must not become a test.
    runs = [run for run in report.runs if failed and not run.cautions]
    main = next((run.probe_of or run.vocabulary for run in runs), None)
    lines: list[bytes] = []
    files: dict[Path, bytes] = {}
    authorities: dict[str, None] = {}
    for run in runs:
        if not (own := list(_lines(run, main))):
            continue
        if run.probe_of:
            files |= {out / probe_folder(run) / p.name: p.read_bytes() for p in probe_files(run)}
        lines += own
        authorities[f"{run.authority} {report.versions.get(run.authority, '')}".strip()] = None
    shutil.rmtree(out / PROBES, ignore_errors=True)
    (out / NAME).resolve().unlink(missing_ok=True)
    for path, content in files.items():
        write_atomically(path, content)
    if lines:
        header = case_file.header(main, about=ABOUT, authority=", ".join(authorities))
        write_atomically(out / NAME, b"".join([header, *lines]))


def _lines(run: Run, main: str | None) -> Iterator[bytes]:
    where = {
        "vocabulary": run.vocabulary != main and run.vocabulary,
        "probe": run.probe_of and probe_folder(run),
    }
    for finding in run.findings:
        if not _makes_a_test(run, finding):
            continue
        for request in finding.history:  # a port that keeps state fails only after these
            before = Case(request.input.raw, hunts="prepares the next case", op=request.op)
            yield case_file.record(before, **where)
        answer = _spelled(finding.expected)
        case = Case(finding.input.raw, finding.case, finding.title, op=finding.op, recorded=answer)
        yield case_file.record(case, known_to_fail=finding.accepted, **where)


def _makes_a_test(run: Run, finding: Finding) -> bool:
    """Slowness has no right answer, and another port's answer is right if the authority agrees."""
    ops: list[Op] = [finding.op, *(request.op for request in finding.history)]
    return (
        finding.verdict.fails
        and not finding.reference_is_wrong
        and (run.against_port is None or finding.authority_sides_with is Side.OTHER)
        # A component's answer holds for its own file, which `export components` writes.
        and "components" not in finding.corpora
        and (finding.expected is not None or finding.stage is not Stage.LOAD or bool(run.probe_of))
        and all(op.route is not Route.CHAT for op in ops)
    )


def _spelled(output: Output) -> bytes | None:
    if not isinstance(output, Data):
        return None if output is None else spell_ids(output)
    return spell_ids(chain(*output.rows)) if output.hex is None else output.hex.encode()
