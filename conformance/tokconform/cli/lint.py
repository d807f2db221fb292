"""`tokconform lint`: whether a model's files agree with each other."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tokconform.cli import flags

if TYPE_CHECKING:
    from tokconform.lint.problem import LintReport


def command(
    vocabulary: flags.Vocab,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for a program.")] = False,
    pattern: flags.Pattern = None,
) -> None:
    """Check that a model's files agree. Exit with 0 if so, 1 if not, 2 if that is not known."""
    import msgspec

    from tokconform.lint import lint
    from tokconform.report.text import printable
    from tokconform.vocabularies import Spec, open_vocabulary

    report = lint(open_vocabulary(Spec(vocabulary, pattern)))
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
        yield f"  Fix: {problem.fix}"
        yield ""
    yield f"Read: {', '.join(report.files)}."
    yield from (f"Not checked: {one_line(what, 600)}" for what in report.unchecked)
    counts = Counter(problem.severity for problem in report.problems)
    tally = ", ".join(counted(count, severity) for severity, count in counts.items())
    if report.status == 1:
        verdict = "disagree"
    elif report.status == 2:
        verdict = "could not be compared"
    else:
        verdict = "are partly checked, and have no error" if report.unchecked else "agree"
    yield f"The files of {report.vocabulary} {verdict}{f': {tally}' if tally else ''}."
