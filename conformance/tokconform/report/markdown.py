"""report.md, which is also the step summary under GitHub Actions.

Whatever a user or a port wrote goes in a code span or a fence. Backslashes would not do: GitHub
still turns escaped text into links and mentions.
"""

import re
from collections.abc import Iterable, Iterator

from tokconform.report import evidence, overview, support
from tokconform.report.model import Report, Run, Support
from tokconform.report.overview import Bug
from tokconform.report.remarks import (
    LEADING_KINDS,
    remarks_of,
)
from tokconform.report.scoreboard import PACKAGE, Scoreboard, scoreboard
from tokconform.report.text import counted, one_line, prose_and_code
from tokconform.report.verdict import headline

_MOST_COLUMNS = 6  # of targets; a wider table is mostly empty, and runs off the screen
# An underscore within a word starts no emphasis.
_PROSE = re.compile(
    r"(?a:[A-Za-z0-9,;'()=/+–-]| (?! )|[.:](?= |$)|(?<=\d)\.(?=\d)|(?<=[^\W_])_(?=[^\W_]))*"
)


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    line = one_line(text)
    ticks, pad = _backticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}" if line else ""


def prose(text: str) -> str:
    """Plain words stay prose. Never put this at the start of a line."""
    parts = prose_and_code(text)
    words, codes = parts[::2], parts[1::2]
    if not all(map(_PROSE.fullmatch, words)) or any(span != span.strip() for span in codes):
        return code(text)
    parts[1::2] = map(code, codes)
    return "".join(parts)


def fence(text: str, language: str = "text") -> str:
    ticks = _backticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def table(head: list[str], rule: list[str], body: Iterable[list[str]]) -> str:
    # Some parsers read a backslash before a pipe as spent, and so end the cell there.
    def cell(text: str) -> str:
        return text.replace("\\|", "\\ |").replace("|", "\\|")

    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in [head, rule, *body])


def matrix(report: Report) -> str:
    """A table of causes against targets: how many cases each cause had a part in."""
    found = overview.cause_matrix(report)
    if len(found.targets) > _MOST_COLUMNS:
        names = list(map(code, found.targets))
        lists = (
            [code(cause), ", ".join(f"{t} ({n:,})" for t, n in zip(names, ns, strict=True) if n)]
            for cause, ns in found.causes.items()
        )
        return table(["Cause", "Ports, with their failures"], ["---", "---"], lists)
    return table(
        ["Cause", *map(code, found.targets)],
        ["---", *["---:"] * len(found.targets)],
        ([code(c), *(f"{n:,}" if n else "" for n in ns)] for c, ns in found.causes.items()),
    )


def scores(board: Scoreboard) -> str:
    columns = board.columns
    return table(
        [column.heading for column in columns],
        ["---:" if column.is_figure else "---" for column in columns],
        (
            [
                code(cell) if column is PACKAGE else prose(cell)
                for column, cell in zip(columns, board.cells(score), strict=True)
            ]
            for score in board.scores
        ),
    )


def _runs(rows: list[overview.Row]) -> str:
    head = ["Result", "Port", "Vocabulary", "Cases"]
    head += ["Everyday texts wrong"] * any(row.everyday for row in rows)
    body = (
        [
            r.outcome,
            code(r.target),
            code(r.vocabulary),
            r.counts,
            r.everyday,
        ]
        for r in rows
    )
    return table(head, ["---"] * len(head), (cells[: len(head)] for cells in body))


def _support_table(run: Run) -> str:
    rows = table(
        ["Component", *(result.capitalize() for result in Support)],
        ["---"] * 4,
        (
            [code(row.name), *(", ".join(map(code, row.having(result))) for result in Support)]
            for row in support.rows(run.components)
        ),
    )
    remarks = (f"Note: {prose(remark)}" for remark in support.remarks(run))
    return "\n\n".join([support.tally(run), rows, *remarks])


def support_tables(report: Report) -> str:
    """components.md, for a port's own README. It leaves out the command, which may hold paths."""
    runs = support.runs(report)
    blocks = ["<!-- tokconform: written by `tokconform check components` -->"]
    for run in runs:
        blocks += [f"### {code(overview.target_name(run))}"] * (len(runs) > 1)
        blocks.append(_support_table(run))
    return "\n\n".join([*blocks, support.LEGEND]) + "\n"


def _finding(bug: Bug) -> str:
    heading = f"### {bug.mark.capitalize()} {code(bug.name)}: {prose(bug.title)}"
    return f"{heading}\n\n{fence(evidence.in_full(bug))}"


def bug_report(bug: Bug, report: Report) -> str:
    """Text that stands alone in an issue tracker."""
    run = bug.run
    facts = [
        ("authority", run.authority),
        ("other", run.against_port or ""),
        ("sha256", f"{run.sha256} ({run.vocabulary})" if run.sha256 else ""),
        ("versions", ", ".join(f"{name} {number}" for name, number in report.versions.items())),
    ]
    context = [f"{label:<9} {one_line(text)}" for label, text in facts if text]
    body = fence("\n".join([evidence.in_full(bug), *context]))
    return f"Found by tokconform ({code(bug.name)}): {prose(bug.title)}\n\n{body}"


def _one_target(report: Report) -> Iterator[str]:
    if rows := overview.rows(report):
        yield _runs(rows)
    if bugs := overview.bugs(report):
        yield "## Findings"
        yield from map(_finding, bugs)


def _several_targets(report: Report, board: Scoreboard) -> Iterator[str]:
    """Markdown has no filters, so each target's findings stand together."""
    yield f"## Scoreboard\n\n{scores(board)}\n\n{board.legend}"
    bugs = overview.bugs(report)
    for target in dict.fromkeys(score.target for score in board.scores):
        if own := [bug for bug in bugs if bug.target == target]:
            yield f"## Findings in {code(target)}"
            yield from map(_finding, own)
    if bugs:
        yield f"## Cases by cause\n\n{matrix(report)}"
    yield f"## Runs\n\n{_runs(overview.rows(report))}"


def _blocks(report: Report) -> Iterator[str]:
    verdict, remarks = headline(report), remarks_of(report)
    board = scoreboard(report)
    yield f"# tokconform: {'scoreboard' if board else verdict.word.lower()}"
    if board:
        yield board.summary
    yield f"**{verdict.word}:** {prose(verdict.reason)}"
    leading = [remark for remark in remarks if remark.kind in LEADING_KINDS]
    yield from (f"**{remark.kind.capitalize()}:** {prose(remark.text)}" for remark in leading)
    yield from _several_targets(report, board) if board else _one_target(report)
    for run in support.runs(report):
        yield f"## Components in {code(overview.target_name(run))}\n\n{_support_table(run)}"
    if remarks := remarks[len(leading) :]:
        yield "## Remarks"
        yield "\n".join(f"- **{r.kind.capitalize()}:** {prose(r.text)}" for r in remarks)
    yield "## Setup"
    yield "\n".join(f"- {code(name)}: {code(value)}" for name, value in overview.setup(report))


def render(report: Report, most_bytes: int | None = None) -> str:
    """Past `most_bytes`, whole blocks are left off the end, and the text says so."""
    blocks = [f"{block}\n\n".encode() for block in _blocks(report)]
    if most_bytes is not None and sum(map(len, blocks)) > most_bytes:
        size, kept = 100, 0  # room for the last line
        while (size := size + len(blocks[kept])) <= most_bytes:
            kept += 1
        rest = counted(len(blocks) - kept, "more part")
        blocks[kept:] = [f"Cut to fit here: report.md has {rest}.\n\n".encode()]
        if len(blocks[0]) > most_bytes:
            return ""
    return b"".join(blocks).decode()[:-1]
