"""The summary that fits one screen."""

from pathlib import Path

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from tokconform.report import evidence, overview, support
from tokconform.report.model import Report, Run, Support
from tokconform.report.overview import Bug, Remark, Row, Standing
from tokconform.report.scoreboard import PACKAGE, VERDICT, scoreboard
from tokconform.report.text import (
    counted,
    inert,
    one_line,
    printable,
    prose_and_code,
    short_name,
    show_data,
)
from tokconform.report.verdict import AGREE, CONFORMS, headline

HEIGHT = 40
WIDTH = 100
_MOST_ROWS = 12
_MOST_REMARK_LINES = 8
_MOST_IN_FULL = 3
_MOST_LINES = 5  # of one fact: enough for a fix that gives a whole split pattern
_LABEL = 12  # the column at which a fact's text begins
_KEPT_SPACE = "\ufdd0"  # a noncharacter, which text that is fit to show never holds
_LEAST_COLUMNS = 5  # of the scoreboard: as far as the number of bugs
_GUTTER = "  "  # between the columns of the scoreboard

_TONES = {"good": "green", "mixed": "yellow", "bad": "bold red"}
_STYLES = {
    "ok": "green",
    "right": "green",
    "refused": "yellow",
    "wrong": "bold red",
    "FAIL": "bold red",
    "none": "yellow",
    "part": "yellow",
    "caution": "bold yellow",
    "not judged": "bold yellow",
    "error": "bold red",
    "problem": "bold red",
    "warning": "bold yellow",
    "accepted": "bold cyan",
}


def _cut(text: Text | str, width: int) -> Text:
    line = Text(text) if isinstance(text, str) else text
    line.truncate(width, overflow="ellipsis")
    return line


def _column(name: str, width: int) -> Text:
    return Text(set_cell_size(short_name(name, width), width))


def _hang(label: Text, text: str, width: int, most: int) -> list[Text]:
    """Wrap `text` beside `label`, on at most `most` lines."""
    room = width - label.cell_len
    # A space in a pattern matters, and would be lost at the end of a line.
    parts = prose_and_code(text)
    parts[1::2] = [f"`{code.replace(' ', _KEPT_SPACE)}`" for code in parts[1::2]]
    wrapped = Text("".join(parts)).wrap(Console(width=room), room)
    lines = [line.plain.rstrip().replace(_KEPT_SPACE, " ") for line in wrapped]
    if len(lines) > most:
        lines[most - 1 :] = [" ".join(lines[most - 1 :]) + "…"]
    margins = [label] + [Text(" " * label.cell_len)] * most
    return [Text.assemble(m, _cut(line, room)) for m, line in zip(margins, lines, strict=False)]


def _run_lines(rows: list[Row], width: int) -> list[Text]:
    shown, hidden = rows, []
    if len(rows) > _MOST_ROWS:
        ranked = sorted(
            rows,
            key=lambda r: (r.outcome != "FAIL", r.outcome == "ok", r.runs[0].probe_of is not None),
        )
        hidden = ranked[_MOST_ROWS - 1 :]
        kept = {id(row) for row in ranked[: _MOST_ROWS - 1]}
        shown = [row for row in rows if id(row) in kept]
    counts = [row.counts for row in shown]
    room = max(width - 9 - max(map(len, counts), default=0), width * 2 // 5)
    targets = max((cell_len(row.target) for row in shown), default=0)
    vocabularies = max((cell_len(row.vocabulary) for row in shown), default=0)
    vocabularies = min(vocabularies, max(room // 2, room - targets))
    targets = min(targets, room - vocabularies)
    lines = []
    for row, count in zip(shown, counts, strict=True):
        outcome = (f"{row.outcome:<5}", _STYLES[row.outcome])
        target, vocabulary = _column(row.target, targets), _column(row.vocabulary, vocabularies)
        lines.append(_cut(Text.assemble(outcome, target, "  ", vocabulary, "  ", count), width))
    if hidden:
        runs = [run for row in hidden for run in row.runs]
        failing = sum(not run.conforms for run in runs)
        lines.append(Text(f"     and {counted(len(runs), 'more run')}, {failing} failing", "dim"))
    return lines


def _support_lines(run: Run, name_target: bool, width: int) -> list[Text]:
    """A line for each section of tokenizer.json. The page has a row for each component."""
    title = short_name(overview.target_name(run), 15) if name_target else "component files"
    lines = [Text(f"{title:<15}" + "".join(f"{result:>8}" for result in Support), "bold")]
    for row in support.rows(run.components, parts=1):
        line = Text(f"{one_line(row.name):<15}")
        for result in Support:
            count = len(row.having(result))
            line.append(f"{count or '-':>8}", _STYLES[result] if count else "dim")
        names = ((r, support.in_brief(row, r)) for r in (Support.WRONG, Support.REFUSED))
        line.append("  " + one_line("; ".join(f"{r}: {some}" for r, some in names if some)))
        line.rstrip()
        lines.append(_cut(line, width))
    return lines


def _heading(bug: Bug) -> Text:
    return Text(f"{bug.mark}[{bug.brief_name}]", _STYLES[bug.standing])


def _in_full(bug: Bug, name_target: bool, width: int) -> list[Text]:
    lines = [_cut(Text.assemble(_heading(bug), (f": {bug.title}", "bold")), width)]
    target = f"{short_name(bug.target, 30)}, " if name_target else ""
    lines += _hang(Text("  --> ", "blue"), target + evidence.place(bug), width, most=2)
    room = width - _LABEL
    facts = evidence.observed(bug.finding, room, bug.terms) + evidence.on_real_text(bug)
    for label, text in facts + evidence.explained(bug, room):
        lines += _hang(
            Text.assemble((f"  {label}".ljust(_LABEL), "blue")), text, width, _MOST_LINES
        )
    return [*lines, Text()]


def _in_brief(bug: Bug, name_target: bool, width: int) -> Text:
    target = f"{short_name(bug.target, 20)}, " if name_target else ""
    everyday = bug.worst_sighting[1].ordinary_text
    noun = "conversation" if bug.finding.input.chat else "text"
    reach = counted(everyday, f"everyday {noun}") if everyday else counted(bug.count, "case")
    facts = f" ({target}{reach})"
    line = Text.assemble(_heading(bug), f": {bug.title}")
    example = f", on {show_data(bug.finding.input, 30)}"
    if line.cell_len + cell_len(example + facts) <= width:
        line.append(example)
    return Text.assemble(_cut(line, width - cell_len(facts)), (facts, "dim"))


def _worth_telling(bugs: list[Bug]) -> list[Bug]:
    """The gravest, but a cause that several targets share is told in full only once."""
    first: dict[object, Bug] = {}
    for bug in bugs:
        if bug.standing is bugs[0].standing is not Standing.ACCEPTED:
            first.setdefault(tuple(bug.finding.causes) or bug.finding.case, bug)
    return list(first.values())[:_MOST_IN_FULL]


def _bug_lines(bugs: list[Bug], name_target: bool, width: int, height: int) -> list[Text]:
    lines: list[Text] = []
    rest = list(bugs)
    for bug in _worth_telling(bugs):
        block = _in_full(bug, name_target, width)
        if not lines and len(block) >= height:
            block = [*block[: height - 2], Text("  …", "dim")]
        elif lines and len(lines) + len(block) + min(len(rest) - 1, 8) > height:
            break
        lines += block
        rest.remove(bug)
    room = height - len(lines)
    listed = rest if len(rest) <= room else rest[: max(room - 1, 0)]
    lines += [_in_brief(bug, name_target, width) for bug in listed]
    if unlisted := len(rest) - len(listed):
        lines.append(Text(f"and {counted(unlisted, 'more finding')} in the report", "dim"))
    return lines[:-1] if lines and not lines[-1].plain else lines


def _remark_lines(remarks: list[Remark], width: int, height: int) -> list[Text]:
    def wrapped(remark: Remark, most: int) -> list[Text]:
        label = Text.assemble((f"{remark.kind}: ", _STYLES.get(remark.kind, "bold")))
        return _hang(label, remark.text, width, 4 if remark.kind == "problem" else most)

    for most in (3, 2, 1):
        blocks = [wrapped(remark, most) for remark in remarks]
        if sum(map(len, blocks)) <= height:
            return [line for block in blocks for line in block]
    lines: list[Text] = []
    while len(lines) + len(blocks[0]) < height:
        lines += blocks.pop(0)
    return [*lines, Text(f"and {counted(len(blocks), 'more remark')} in the report", "dim")]


def _summary(report: Report, width: int) -> list[Text]:
    verdict = headline(report)
    style = "bold red" if report.status == 1 else "bold yellow"
    label = Text.assemble(
        (f"{verdict.word}: ", "bold green" if verdict.word in (CONFORMS, AGREE) else style)
    )
    remarked = overview.remarks(report)
    said = [remark for remark in remarked if remark.kind not in overview.UNCUT_KINDS]
    # These are not wrapped, so that a command can be copied.
    uncut = [Text.assemble((f"{r.kind}: ", "bold"), r.text) for r in remarked[len(said) :]]
    leading = [remark for remark in said if remark.kind in overview.LEADING_KINDS]
    first = _remark_lines(leading, width, _MOST_REMARK_LINES)
    # A check that found nothing wrong but is not whole says so before its rows can reassure.
    if verdict.limits and verdict.tally and not any(run.diverges for run in report.runs):
        first = _hang(label, verdict.limits, width, most=3) + first
        last = _hang(label, verdict.tally, width, most=2)
    else:
        last = _hang(label, f"{verdict.tally} {verdict.limits}".strip(), width, most=4)
    runs = _run_lines(overview.rows(report), width)
    bugs = overview.bugs(report)
    blanks = 4 + bool(first)  # between the parts, and the line with the report's path
    room = HEIGHT - len(first) - len(runs) - len(last) - blanks - bool(report.accept_with)
    wanted = _bug_lines(bugs, True, width, room)
    remarks = _remark_lines(
        said[len(leading) :], width, max(_MOST_REMARK_LINES, room - len(wanted))
    )
    findings = _bug_lines(bugs, len(overview.by_target(report)) > 1, width, room - len(remarks))
    several = len(support.runs(report)) > 1
    tables = [_support_lines(run, several, width) for run in support.runs(report)]
    parts = (first, runs, *tables, findings, remarks + uncut)
    lines = [line for part in parts if part for line in (*part, Text())] + last
    return [line if (plain := inert(line.plain)) == line.plain else Text(plain) for line in lines]


def _print(console: Console, lines: list[Text]) -> None:
    for line in lines:
        try:
            line.plain.encode(console.encoding)
        except UnicodeEncodeError:
            plain = line.plain.replace("…", "...").replace("×", "*")
            line = Text(plain.encode(console.encoding, "backslashreplace").decode(console.encoding))
        console.print(line, soft_wrap=True)


def _width(console: Console) -> int:
    return max(60, min(console.width, WIDTH)) if console.is_terminal else WIDTH


def print_summary(report: Report, out: Path | None) -> None:
    console = Console()
    lines = _summary(report, _width(console))
    if out is not None:
        lines.append(Text(f"Report: {printable(str(out / 'report.html'))}"))
    _print(console, lines)


def summary_text(report: Report) -> str:
    return "\n".join(line.plain for line in _summary(report, WIDTH))


def print_scoreboard(report: Report) -> None:
    if not (board := scoreboard(report)):
        return
    console = Console()
    width, columns = _width(console), board.columns
    table = [[column.heading for column in columns], *map(board.cells, board.scores)]
    sizes = [max(map(cell_len, cells)) for cells in zip(*table, strict=True)]
    # The columns are in the order of their use, so the last ones go before any is cut short.
    while len(sizes) > _LEAST_COLUMNS and sum(sizes) + len(_GUTTER) * (len(sizes) - 1) > width:
        sizes.pop()
    columns = columns[: len(sizes)]
    while sum(sizes) + len(_GUTTER) * (len(sizes) - 1) > width:
        sizes[sizes.index(max(sizes))] -= 1
    lines = []
    for score, cells in zip([None, *board.scores], table, strict=True):
        parts = []
        for column, cell, size in zip(columns, cells, sizes, strict=False):
            part = Text(cell.rjust(size) if column.is_figure else cell)
            part = _column(cell, size) if column is PACKAGE else part
            part.truncate(size, overflow="ellipsis", pad=column is not columns[-1])
            part.stylize("bold" if not score else _TONES[score.tone] * (column is VERDICT))
            parts.append(part)
        lines.append(Text(_GUTTER).join(parts))
    _print(console, [*lines, *_hang(Text(), board.legend, width, most=6), Text()])


def print_matrix(report: Report) -> None:
    """Targets are numbered, since their names would not fit above the columns."""
    matrix = overview.cause_matrix(report)
    if len(matrix.targets) < 2 or not matrix.causes:
        return
    console = Console()
    width = _width(console)
    numbers = [f"[{n}]" for n in range(1, len(matrix.targets) + 1)]
    lines = [_cut(f"{n} {name}", width) for n, name in zip(numbers, matrix.targets, strict=True)]
    table = [("cases by cause", numbers)]
    table += [(c, [f"{n:,}" if n else "-" for n in ns]) for c, ns in matrix.causes.items()]
    first = min(max(cell_len(name) for name, _ in table), 36)
    cell = max(len(text) for _, cells in table for text in cells) + 2
    step = (width - first) // cell
    for start in range(0, len(numbers), step):
        lines.append(Text())
        for name, cells in table:
            figures = "".join(text.rjust(cell) for text in cells[start : start + step])
            style = "bold" if cells is numbers else ""
            lines.append(Text.assemble(_column(name, first), figures, style=style))
    _print(console, [*lines, Text()])
