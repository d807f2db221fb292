"""The published scoreboard in Markdown: report.md, a page for each package, and a few rows."""

from collections.abc import Iterator

from tokconform.report.markdown import code, fence, prose, scores, table
from tokconform.report.overview import Bug
from tokconform.report.scoreboard.published import (
    COMPONENT_LEGEND,
    GRID_LEGEND,
    Cell,
    Listed,
    Published,
    facts,
    heading,
    slug,
)
from tokconform.report.scoreboard.score import Grade
from tokconform.report.scoreboard.table import LEGEND
from tokconform.report.text import printable

PACKAGES = "packages"  # the folder of their pages
_SIGNS = {"good": "✓ ", "mixed": "~ ", "bad": "✗ ", "": ""}


def _link(listed: Listed) -> str:
    return f"[{code(listed.package.name)}]({PACKAGES}/{listed.slug}.md)"


def _cell(cell: Cell) -> str:
    words = f"{_SIGNS[cell.tone]}{cell.words}"
    return f"**{words}**" if cell.tone == "bad" else words


def _plain_table(head: list[str], rows: list[list[str]]) -> str:
    return table(head, ["---"] * len(head), rows)


def _scoreboard(board: Published) -> Iterator[str]:
    yield "# tokconform: scoreboard"
    yield f"{prose(board.lead)} [How to read it, and how to dispute a row](README.md)."
    models = board.models
    yield f"## Are the IDs right?\n\n{GRID_LEGEND}"
    yield _plain_table(
        ["Language", "Package", *(f"[{prose(model)}](#{slug(model)})" for model in models)],
        [
            [prose(one.package.language), _link(one), *(_cell(one.cell(m)) for m in models)]
            for one in board.tokenizers
        ],
    )
    yield f"## By model\n\n{LEGEND}"
    for model in map(board.table_of, models):
        yield f"### {prose(model.name)}\n\n{prose(model.about)}\n\n{scores(model.board)}"
        if model.not_checked:
            yield f"Not checked: {', '.join(map(code, model.not_checked))}."
    if chat := board.chat:
        engines = ", ".join(_link(listed) for listed in board.packages if listed.is_chat)
        yield f"## Chat templates\n\n{chat.legend}\n\n{scores(chat)}\n\nFindings: {engines}."
    if packages := board.with_components:
        yield f"## Components\n\n{COMPONENT_LEGEND}"
        yield "[components.md](components.md) names each file."
        rows = board.component_rows.items()
        yield _plain_table(
            ["Component", *map(_link, packages)],
            [[code(name), *map(_cell, cells)] for name, cells in rows],
        )
    yield "## Setup"
    yield "\n".join(f"- {code(name)}: {code(value)}" for name, value in board.setup)


def _finding(bug: Bug) -> Iterator[str]:
    yield f"### {prose(heading(bug))}"
    yield fence("\n".join(f"{label:<9} {text}" for label, text in facts(bug)))
    if call := bug.finding.direct_call:
        result = "shows it" if call.confirmed else "did not show it"
        yield f"This program {result}. {prose(call.files)}".rstrip()
        yield fence(printable(call.code).rstrip(), slug(call.language))


def _package_page(listed: Listed, board: Published) -> Iterator[str]:
    package = listed.package
    yield f"# {code(package.name)} {prose(package.version)}"
    yield (
        f"Checked at the level {code(board.report.level)}. See the [scoreboard](../report.md), and "
        "[how to dispute a finding](../README.md#dispute-a-row)."
    )
    if package.note:
        yield f"Note: {prose(package.note)}"
    if listed.scores:
        yield scores(listed.table)
    for section in listed.sections:
        yield f"## {section.title}\n\n{section.about}".rstrip()
        for bug in section.bugs:
            yield from _finding(bug)


def files(board: Published) -> dict[str, str]:
    """Each file's text, by its path in the report's folder."""
    pages = {f"{PACKAGES}/{one.slug}.md": _package_page(one, board) for one in board.packages}
    pages["report.md"] = _scoreboard(board)
    return {name: "\n\n".join(blocks) + "\n" for name, blocks in pages.items()}


def _graded(board: Published, model: str, grade: Grade) -> str:
    """The packages with this verdict on a model, by language."""
    names: dict[str, list[str]] = {}
    for listed in board.tokenizers:
        if model in listed.scores and listed.scores[model].verdict is grade:
            names.setdefault(listed.package.language, []).append(code(listed.package.name))
    return "; ".join(f"{prose(key)}: {', '.join(own)}" for key, own in names.items()) or "–"


def in_brief(board: Published) -> str:
    """A row for each model, for the project's README."""
    head = ["Model", "No bug found in IDs", "Wrong IDs on rare input only"]
    rows = [
        [prose(model), _graded(board, model, Grade.CLEAN), _graded(board, model, Grade.RARE)]
        for model in board.models
    ]
    return (
        f"Of {len(board.tokenizers)} published packages checked at {code(board.report.level)}, "
        f"these get the IDs of everyday text right:\n\n{_plain_table(head, rows)}\n\n"
        "tiktoken, tokenizers 0.23 and sentencepiece give the expected answers, so they are not "
        "scored, and are the first choice in their own languages. If a language is missing from a "
        "row, no package in it passed. Another Unicode version does not count as a bug. The "
        "[scoreboard](reports/report.md) has the other packages, decoding, offsets, Unicode "
        "versions, chat templates, and a program that shows each finding."
    )
