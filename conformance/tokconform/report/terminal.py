"""The summary in a terminal. It has all that a repair needs, so nothing in it is cut short."""

import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from tokconform.report import evidence, overview, regressions, support
from tokconform.report.model import UNDIAGNOSED, Repair, Report, Run, Scope, Support
from tokconform.report.overview import Bug, Standing
from tokconform.report.remarks import (
    IN_PLAIN_WORDS,
    LEADING_KINDS,
    UNCUT_KINDS,
    Remark,
    remarks_of,
)
from tokconform.report.scoreboard import PACKAGE, VERDICT, scoreboard
from tokconform.report.text import (
    counted,
    inert,
    one_line,
    printable,
    program_name,
    prose_and_code,
    sentences,
    short_name,
    show_data,
)
from tokconform.report.verdict import AGREE, CONFORMS, headline

WIDTH = 100
_MOST_IN_FULL = 25  # Further findings get a line each, as in a report on many ports.
_MOST_OTHER_INPUTS = 3
_LABEL = 12  # the column at which a fact's text begins
_KEPT_SPACE = "\ufdd0"  # a noncharacter, which text that is fit to show never holds
_LITERAL = re.compile(r'''"(?:\\.|[^"\\]){1,40}"''')
_COMMAND_AT_END = re.compile(r"(?<=with:) (?=tokconform )")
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
    "gap": "bold yellow",
    "error": "bold red",
    "problem": "bold red",
    "warning": "bold yellow",
    "accepted": "bold cyan",
    "fixed": "bold green",
    "not-run": "bold yellow",
    "changed": "bold yellow",
    "failing": "bold red",
}


def _cut(text: Text | str, width: int) -> Text:
    line = Text(text) if isinstance(text, str) else text
    line.truncate(width, overflow="ellipsis")
    return line


def _column(name: str, width: int) -> Text:
    return Text(set_cell_size(short_name(name, width), width))


def _hang(label: Text, text: str, width: int, indent: int | None = None) -> list[Text]:
    """Wrap `text` beside `label`. A word, a literal or a pattern is never broken."""
    parts = prose_and_code(text)
    parts[1::2] = [f"`{code.replace(' ', _KEPT_SPACE)}`" for code in parts[1::2]]
    parts[::2] = [_LITERAL.sub(lambda m: m[0].replace(" ", _KEPT_SPACE), p) for p in parts[::2]]
    wrapped = textwrap.wrap(
        "".join(parts),
        width,
        initial_indent=" " * label.cell_len,
        subsequent_indent=" " * (label.cell_len if indent is None else indent),
        break_long_words=False,
        break_on_hyphens=False,
    )
    first, *rest = [line.replace(_KEPT_SPACE, " ") for line in wrapped] or [""]
    return [Text.assemble(label, first[label.cell_len :]), *map(Text, rest)]


def _target_names(report: Report) -> dict[str, str]:
    """A port goes by its label, or by its program's name unless another port has that too."""
    names = {
        overview.target_name(run): one_line(run.label or program_name(run.target))
        for run in report.runs
    }
    uses = Counter(names.values())
    return {whole: name if uses[name] == 1 else whole for whole, name in names.items()}


def _run_lines(report: Report) -> list[Text]:
    rows, names = overview.rows(report), _target_names(report)
    targets = max((cell_len(names[row.target]) for row in rows), default=0)
    vocabularies = max((cell_len(row.vocabulary) for row in rows), default=0)
    return [
        Text.assemble(
            (f"{row.outcome:<5}", _STYLES[row.outcome]),
            set_cell_size(names[row.target], targets + 2),
            set_cell_size(row.vocabulary, vocabularies + 2),
            row.counts,
        )
        for row in rows
    ]


def _support_lines(run: Run, title: str, width: int) -> list[Text]:
    """A line for each section of tokenizer.json. The page has a row for each component."""
    lines = [Text(f"{title:<15}" + "".join(f"{result:>8}" for result in Support), "bold")]
    for row in support.rows(run.components, parts=1):
        line = Text(f"{one_line(row.name):<15}")
        for result in Support:
            files = [file for file in row.files if file.result is result]
            style = "accepted" if all(file.accepted for file in files) else result
            line.append(f"{len(files) or '-':>8}", _STYLES[style] if files else "dim")
        names = ((r, support.in_brief(row, r)) for r in (Support.WRONG, Support.REFUSED))
        told = one_line("; ".join(f"{r}: {some}" for r, some in names if some))
        lines += _hang(line.append("  "), told, width) if told else [line]
    return lines


def _repair_lines(report: Report, width: int) -> Iterator[Text]:
    for outcome in report.rechecked:
        label = Text.assemble((f"{outcome.result:<8}", _STYLES[outcome.result]))
        yield from _hang(label, one_line(f"{outcome.name}: {outcome.detail}"), width)


def _command(report: Report, *more: str) -> str:
    return one_line(shlex.join([*report.command, *more]), limit=1_000_000)


def _heading(bug: Bug) -> Text:
    style = _STYLES["changed" if bug.mark == "changed" else bug.standing]
    return Text(f"{bug.mark}[{bug.brief_name}]", style)


def _in_full(report: Report, bug: Bug, target: str, width: int) -> Iterator[Text]:
    def label(name: str) -> Text:
        return Text.assemble((f"  {name}".ljust(_LABEL), "blue"))

    finding, room = bug.finding, width - _LABEL
    yield Text.assemble(_heading(bug), (f": {bug.title}", "bold"))
    yield from _hang(Text.assemble(("  --> ", "blue")), target + evidence.place(bug), width)
    observed = evidence.observed(finding, room, bug.terms)
    # Where both answers are shown whole, the reader sees where they differ.
    is_cut = any("…" in text for text in evidence.answers(finding, room))
    for name, text in observed:
        if name != "differs" or is_cut or finding.op.gives.columns[1:]:
            yield Text.assemble(label(name), text)
    others = [show_data(data, 40) for data in finding.other_inputs[:_MOST_OTHER_INPUTS]]
    facts = [("also", ", ".join(others))] * bool(others)
    for name, text in facts + evidence.on_real_text(bug) + evidence.explained(bug, room):
        yield from _hang(label(name), text, width)
    by_name = report.command and finding.verdict.fails and not finding.needs_run
    rerun = _command(report, "--finding", finding.handle) if by_name else evidence.command(finding)
    if rerun:
        yield Text.assemble(label("rerun"), one_line(rerun, limit=1_000_000))


def _in_brief(bug: Bug, target: str) -> Text:
    if evidence.fails_on_loading(bug.finding):
        return Text.assemble(_heading(bug), f": {target}{bug.title}")
    everyday = bug.worst_sighting[1].ordinary_text
    noun = "conversation" if bug.finding.input.chat else "text"
    reach = counted(everyday, f"everyday {noun}") if everyday else counted(bug.count, "case")
    example = f": {bug.title}, on {show_data(bug.finding.input, 30)}"
    return Text.assemble(_heading(bug), example, (f" ({target}{reach})", "dim"))


def _bug_parts(report: Report, width: int) -> Iterator[list[Text]]:
    bugs, names = overview.bugs(report), _target_names(report)
    targets = {whole: f"{name}, " * (len(names) > 1) for whole, name in names.items()}
    whole = [bug for bug in bugs if bug.standing is not Standing.ACCEPTED][:_MOST_IN_FULL]
    for bug in whole:
        # Its input may meet other bugs as well, which are told under their own headings.
        elsewhere = {c for b in bugs if b.target == bug.target for c in b.finding.causes[:1]}
        elsewhere -= {*bug.finding.causes[:1], *overview.alternatives(bug.finding)}
        own = replace(
            bug.finding,
            causes=[name for name in bug.finding.causes if name not in elsewhere],
            explanations=[c for c in bug.finding.explanations if c.name not in elsewhere],
        )
        alone = Bug([(bug.run, own), *bug.sightings[1:]])
        lines = [*_in_full(report, alone, targets[bug.target], width)]
        if met := [name.partition("=")[0] for name in bug.finding.causes if name in elsewhere]:
            lines[1].append(one_line(f"; this input also shows {', '.join(met)}"))
        yield lines
    brief: list[Text] = []
    for bug in (bug for bug in bugs if bug not in whole):
        brief.append(_in_brief(bug, targets[bug.target]))
        if accepted := evidence.acceptance(bug):
            brief += _hang(Text("  "), accepted, width)
    yield brief


def _can_be_acted_on(remark: Remark, report: Report) -> bool:
    """The others are facts about the vocabulary or the port's language. The files have them."""
    if remark.kind == "undefined":
        return bool(report.idle_operations) or not any(run.judged for run in report.runs)
    if remark.kind == "unchecked":
        of_a_port = not all(run.library for run in report.runs)
        return of_a_port and not report.rechecked and remark.text != IN_PLAIN_WORDS["raw"]
    return remark.kind != "cannot show"


def _remark_lines(remarks: list[Remark], width: int) -> Iterator[Text]:
    """A command stands unbroken on its line, so that it can be copied, and is not repeated."""
    told = [_COMMAND_AT_END.split(remark.text, maxsplit=1) for remark in remarks]
    for number, (remark, (text, *command)) in enumerate(zip(remarks, told, strict=True)):
        label = Text.assemble((f"{remark.kind}: ", _STYLES.get(remark.kind, "bold")))
        if remark.kind in UNCUT_KINDS:
            yield Text.assemble(label, remark.text)
        elif command and any(later[1:] == command for later in told[number + 1 :]):
            yield from _hang(label, text.removesuffix(" with:") + ".", width)
        else:
            yield from _hang(label, text, width)
            yield from (Text(f"  {words}") for words in command)


def _next_step(report: Report) -> Iterator[Text]:
    failures = [finding for run in report.runs for finding in run.failures]
    narrowed = any(run.scope is Scope.LAST_FAILED for run in report.runs)
    if not report.command:
        return
    if any(finding.key.startswith(UNDIAGNOSED) for finding in failures):
        yield Text(f"To find the causes: {_command(report)}")
    repairable = failures and not all(finding.needs_run for finding in failures)
    all_fixed = all(outcome.result is Repair.FIXED for outcome in report.rechecked)
    if repairable and not (narrowed and all_fixed):
        yield Text(f"After a repair: {_command(report, '--last-failed')}")
    elif narrowed:
        yield Text(f"Now check it all: {_command(report)}")


def _summary(report: Report, width: int) -> list[Text]:
    verdict = headline(report)
    style = "bold red" if report.status == 1 else "bold yellow"
    label = Text.assemble(
        (f"{verdict.word}: ", "bold green" if verdict.word in (CONFORMS, AGREE) else style)
    )
    remarks = [remark for remark in remarks_of(report) if _can_be_acted_on(remark, report)]
    leading = [remark for remark in remarks if remark.kind in LEADING_KINDS]
    first = _hang(Text(), verdict.change, width) if verdict.change else []
    first += _repair_lines(report, width)
    last = _hang(label, sentences(verdict.tally, verdict.limits), width, indent=2)
    # A check that found nothing wrong but is not whole says so before its rows can reassure.
    if verdict.limits and verdict.tally and not any(run.diverges for run in report.runs):
        first += _hang(label, verdict.limits, width, indent=2)
        last = _hang(label, verdict.tally, width, indent=2)
    names, suites = _target_names(report), support.runs(report)
    titles = [names[overview.target_name(r)] for r in suites] if suites[1:] else ["component files"]
    parts = [
        [*first, *_remark_lines(leading, width)],
        _run_lines(report),
        *(_support_lines(run, title, width) for run, title in zip(suites, titles, strict=False)),
        *_bug_parts(report, width),
        [*_remark_lines(remarks[len(leading) :], width)],
    ]
    lines = [line for part in parts if part for line in (*part, Text())]
    lines += _hang(Text(), verdict.skips, width) if verdict.skips else []
    lines += [*last, *_next_step(report)]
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
        if report.status == 1 and (vectors := out / regressions.NAME).exists():
            lines.append(Text(f"Test vectors of the findings: {printable(str(vectors))}"))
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
    _print(console, [*lines, *_hang(Text(), board.legend, width), Text()])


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
