"""`tokconform diff-vocab`: what a conversion lost."""

from typing import TYPE_CHECKING, Annotated

import typer

from tokconform.cli import flags

if TYPE_CHECKING:
    from tokconform.vocabularies import Vocabulary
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
    from tokconform.vocabularies.difference import compare
    from tokconform.vocabularies.evidence import search
    from tokconform.vocabularies.metadata import compare_metadata, metadata_of

    sides = [_open(name, pattern, authority) for name in (a, b)]
    in_a, in_b = (side.require_reference(f"Comparing {side.name}") for side in sides)
    stated_a, stated_b = map(metadata_of, sides)
    aspects = compare(in_a, in_b)
    typer.echo(f"A: {one_line(a)}\nB: {one_line(b)}\n")
    for aspect, differences in aspects.items():
        _show(aspect, differences)
        if differences:
            _show_evidence(search(in_a, in_b, aspect, differences))
    if stated_a and stated_b:
        for aspect, differences in compare_metadata(stated_a, stated_b).items():
            _show(aspect, differences)
            aspects[aspect] = differences
    elif stated_a or stated_b:
        bare = "B" if stated_a else "A"
        typer.echo(
            f"\nToken roles and chat templates were not compared: {bare} has no place for them."
        )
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


def _open(name: str, pattern: str | None, authority: str | None) -> "Vocabulary":
    """`pattern` serves both sides, so it must not displace one that a side has of its own."""
    from tokconform.vocabularies import Spec, download, open_vocabulary
    from tokref.formats.files import NeedsPattern

    own, patterned = (Spec(name, given, authority=authority) for given in (None, pattern))
    try:
        vocabulary = open_vocabulary(own)
    except NeedsPattern:
        if not pattern:
            raise
        return open_vocabulary(patterned)
    only_implied = ("tiktoken", "llmc", "vocab-merges")
    implies = vocabulary.source and vocabulary.source.format in only_implied
    return open_vocabulary(patterned) if implies and name not in download.ENCODINGS else vocabulary
