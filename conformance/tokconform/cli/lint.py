"""`tokconform lint`: whether a model's files bring text to it as its maker meant."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tokconform.cli import flags

if TYPE_CHECKING:
    from tokconform.lint.problem import LintReport


def command(
    vocabulary: flags.Vocab,
    base: Annotated[
        str | None,
        typer.Option(metavar="VOCAB", help="The model that this one was tuned or converted from."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for a program.")] = False,
    pattern: flags.Pattern = None,
) -> None:
    """Check a model's files. Exit with 0 if they are sound, 1 if not, 2 if that is not known."""
    import msgspec

    from tokconform.lint import lint
    from tokconform.report.text import printable
    from tokconform.vocabularies import Spec, open_vocabulary
    from tokconform.vocabularies.comparison import open_side

    if base is None:
        report = lint(open_vocabulary(Spec(vocabulary, pattern)), strict=strict)
    else:
        report = lint(open_side(vocabulary, pattern), open_side(base, pattern), strict)
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(report)))
    else:
        for line in _lines(report):
            typer.echo(printable(line))
    raise typer.Exit(report.status)


def _lines(report: "LintReport") -> Iterator[str]:
    from tokconform.report.text import counted, one_line

    for problem in report.problems:
        yield f"{problem.severity}: {one_line(problem.place)}  [{problem.kind}]"
        yield f"  {one_line(problem.message, 600)}"
        if problem.example:
            yield f"  Input: {problem.example}."
        if problem.conversation:
            yield f"  Conversation: {json.dumps(problem.conversation['messages'])}"
        yield f"  Fix: {one_line(problem.fix)}"
        yield ""
    yield from (f"Allowed: {one_line(change, 600)}" for change in report.allowed)
    yield f"Read: {', '.join(report.files)}."
    yield from (f"Not checked: {one_line(what, 600)}" for what in report.unchecked)
    counts = Counter(problem.severity for problem in report.problems)
    tally = ", ".join(counted(count, severity) for severity, count in counts.items())
    if "error" in counts:
        verdict = "disagree"
    elif report.status == 1:
        verdict = "fail under --strict"
    elif report.status == 2:
        verdict = "could not all be checked"
    else:
        verdict = f"agree with each other and with {report.base}" if report.base else "agree"
    yield f"The files of {report.vocabulary} {verdict}{f': {tally}' if tally else ''}."
