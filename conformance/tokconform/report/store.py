"""A report's folder: write its files, and read it back."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tokconform.core.model import CheckError
from tokconform.report import html, junit, markdown
from tokconform.report.data import Data
from tokconform.report.model import FORMAT, Finding, Report
from tokconform.report.scoreboard import html as scoreboard_html
from tokconform.report.scoreboard import markdown as scoreboard_markdown
from tokconform.report.scoreboard.published import Published
from tokconform.report.text import one_line
from tokconform.system.storage import write_atomically
from tokref.formats.files import codec_of

_STEP_SUMMARY_BYTES = 1024 * 1024  # GitHub drops a larger summary whole
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_HEX = re.compile(r"[0-9a-fA-F]*")


class _Header(msgspec.Struct):
    format: int
    runs: msgspec.Raw = msgspec.Raw()


def to_json(report: Report) -> str:
    # A command line can hold lone surrogates, which JSON readers refuse: they are spelled out.
    fields = msgspec.to_builtins(report)
    fields["components"] = [{"name": c.name, "result": c.result} for c in report.components]
    text = json.dumps(fields, ensure_ascii=False)
    text = _SURROGATE.sub(lambda found: rf"\\u{ord(found[0]):x}", text)
    return json.dumps(json.loads(text), indent=2) + "\n"


def save(report: Report, out: Path) -> None:
    """Write every file but divergences.jsonl."""
    # First, so that the results outlive any trouble with the files that are made from them.
    write_atomically(out / "report.json", to_json(report))
    write_views(report, out)


def write_views(report: Report, out: Path) -> None:
    write_atomically(out / "junit.xml", junit.render(report))
    if report.components:
        write_atomically(out / "components.md", markdown.support_tables(report))
    if board := Published.of(report):
        for name, text in scoreboard_markdown.files(board).items():
            write_atomically(out / name, text)
        write_atomically(out / "report.html", scoreboard_html.render(board))
        return
    write_atomically(out / "report.md", markdown.render(report))
    divergences = out / "divergences.jsonl"
    listed = divergences.exists() and divergences.stat().st_size > 0
    write_atomically(out / "report.html", html.render(report, lists_divergences=listed))


def _hex_fields(finding: Finding) -> Iterator[str | None]:
    requests = [request.input for request in finding.history]
    values = [finding.input, finding.expected, finding.got, *finding.other_inputs, *requests]
    spans = list(finding.alignment)
    if example := finding.ordinary_example:
        values += [example.text, example.decoded]
        spans += filter(None, [example.difference])
    yield from (value.hex for value in values if isinstance(value, Data))
    yield from (value.second for value in values if isinstance(value, Data))
    yield from (text for value in values if isinstance(value, Data) for text in value.others)
    yield from (token.hex for span in spans for token in span.expected + span.got)
    yield from (part for step in finding.trace for part in step.parts)


def _validate(report: Report) -> None:
    """Check what the types alone do not say."""
    if report.shard and not 1 <= report.shard[0] <= report.shard[1]:
        raise ValueError(f"there is no shard {report.shard[0]} of {report.shard[1]}")
    for finding in (finding for run in report.runs for finding in run.findings):
        if any(len(h) % 2 or not _HEX.fullmatch(h) for h in _hex_fields(finding) if h):
            raise ValueError(f"finding {finding.key} holds bytes that are not in hex")
        for data in (finding.input, *finding.other_inputs):
            data.raw  # noqa: B018 - raises ValueError for a limit or a text that cannot be
        if not all(0 <= first <= last <= 0x10FFFF for first, last in finding.ranges):
            raise ValueError(f"finding {finding.key} holds a range that is not of code points")


def load(folder: Path) -> Report:
    path = folder / "report.json"
    try:
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise CheckError(
            f"{path} does not exist. Give a folder that `tokconform check --out` wrote."
        ) from None
    try:
        text = content.decode(codec_of(content))
        header = msgspec.json.decode(text, type=_Header)
        if header.format > FORMAT:
            raise CheckError(
                f"{path} has format {header.format}, and this tokconform reads format {FORMAT}. "
                "Upgrade tokconform."
            )
        if header.format < 1 or not header.runs:
            raise ValueError("it is not a tokconform report")
        report = msgspec.json.decode(text, type=Report)
        _validate(report)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CheckError(
            f"{path} is damaged: {one_line(str(error), 200)}. Run the check again."
        ) from None
    return report


def write_step_summary(report: Report) -> None:
    """Append to the step summary under GitHub Actions; elsewhere, do nothing."""
    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(name, "ab") as summary:
            room = _STEP_SUMMARY_BYTES - os.fstat(summary.fileno()).st_size - 1
            if text := markdown.render(report, most_bytes=room):
                summary.write(b"\n" + text.encode())
