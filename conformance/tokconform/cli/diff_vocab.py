"""`tokconform diff-vocab`: what a conversion lost."""

from typing import TYPE_CHECKING, Annotated

import typer

from tokconform.cli import flags

if TYPE_CHECKING:
    from tokconform.vocabularies.difference import Difference
    from tokconform.vocabularies.evidence import Evidence

SHOWN = 5  # examples of each difference
WIDTH = 400  # characters of each


def command(
    a: Annotated[str, typer.Argument(metavar="A", help="The original vocabulary.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The converted one.")],
    pattern: Annotated[
        str | None,
        typer.Option(metavar="NAME|REGEX", help="The split pattern, for a file that holds none."),
    ] = None,
    authority: flags.Authority = None,
) -> None:
    """Show how two vocabularies differ. Exit with 0 if nothing was lost, and 1 if they differ."""
    from tokconform.report.text import one_line
    from tokconform.vocabularies.comparison import Comparison, open_side

    comparison = Comparison(*(open_side(name, pattern, authority) for name in (a, b)))
    typer.echo(f"A: {one_line(a)}\nB: {one_line(b)}\n")
    for aspect, differences in comparison.of_tokenizers.items():
        _show(aspect, differences)
        if differences:
            _show_evidence(comparison.evidence(aspect))
    for aspect, differences in comparison.of_metadata.items():
        _show(aspect, differences)
    if any(comparison.metadata) and not all(comparison.metadata):
        bare = "B" if comparison.metadata[0] else "A"
        typer.echo(
            f"\nToken roles and chat templates were not compared: {bare} has no place for them."
        )
    aspects = comparison.of_tokenizers | comparison.of_metadata
    differing = [aspect for aspect, differences in aspects.items() if differences]
    typer.echo(f"\nThey differ in: {', '.join(differing)}." if differing else "\nNothing was lost.")
    raise typer.Exit(1 if differing else 0)


def _show(aspect: str, differences: "list[Difference]") -> None:
    from tokconform.report.text import one_line

    typer.echo(f"{aspect:<14}{'DIFFERENT' if differences else 'same'}")
    for summary, examples, _ in differences:
        typer.echo(f"  {one_line(summary)}")
        for example in examples[:SHOWN]:
            typer.echo(f"    {one_line(example, WIDTH)}")
        if len(examples) > SHOWN:
            typer.echo(f"    and {len(examples) - SHOWN:,} more")


def _show_evidence(evidence: "Evidence | None") -> None:
    from tokconform.report.text import one_line

    if evidence is None:
        typer.echo("  no input was found that shows it")
        return
    typer.echo(f"  shown by {evidence.operation} of {one_line(ascii(evidence.input), WIDTH)}")
    for side, answer in (("A", evidence.in_a), ("B", evidence.in_b)):
        typer.echo(
            f"    {'an error' if answer is None else one_line(ascii(answer), WIDTH)} in {side}"
        )
