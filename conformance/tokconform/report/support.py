"""The support table: which of the component suite's files a port gets right, refuses or fails."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tokconform.report.model import Component, Report, Run, Support
from tokconform.report.text import counted

LEGEND = (
    "Each file of tokconform's component suite varies one thing in a tiny tokenizer.json. Right: "
    "the port answers as tokenizers does. Refused: it says that it cannot load the file. Wrong: it "
    "loads the file and gives other answers, or it crashes."
)


class Row(NamedTuple):
    name: str
    files: list[Component]

    def having(self, result: Support) -> list[str]:
        """The files with this result, each by the part of its name that follows the row's."""
        own = (file for file in self.files if file.result is result)
        return [file.name.removeprefix(f"{self.name}/") for file in own]


def runs(report: Report) -> list[Run]:
    return [run for run in report.runs if run.components]


def rows(files: Iterable[Component], parts: int = 2) -> list[Row]:
    """One row for each component, or with `parts` 1, for each section."""
    grouped: dict[str, Row] = {}
    for file in files:
        name = "/".join(file.name.split("/")[:parts])
        grouped.setdefault(name, Row(name, [])).files.append(file)
    return list(grouped.values())


def in_brief(section: Row, result: Support) -> str:
    """The section's files with this result. A component stands for all of its files."""
    names = []
    for row in rows(section.files):
        kind, tried = row.name.removeprefix(f"{section.name}/"), row.having(result)
        names += [kind] if len(tried) == len(row.files) else [f"{kind}/{one}" for one in tried]
    return ", ".join(names)


def tally(run: Run) -> str:
    counts = Counter(file.result for file in run.components)
    results = ", ".join(f"{counts[result]:,} {result}" for result in Support)
    return f"Of {counted(len(run.components), 'component file')}: {results}."


def remarks(run: Run) -> list[str]:
    """What a reader of the table alone must know, such as settings that the port leaves off."""
    return list(
        dict.fromkeys(f.detail for f in run.components if f.result is Support.RIGHT and f.detail)
    )
