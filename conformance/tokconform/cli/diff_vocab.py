"""`tokconform diff-vocab`: what a conversion lost."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tokref import Tokenizer

SHOWN = 5  # examples of each difference


def command(
    a: Annotated[str, typer.Argument(metavar="A", help="The original vocabulary.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The converted one.")],
    pattern: Annotated[
        str | None,
        typer.Option(metavar="NAME|REGEX", help="The split pattern, for a file that holds none."),
    ] = None,
) -> None:
    """Show how two vocabularies differ. Exit with 0 if nothing was lost, and 1 if they differ."""
    from tokconform.report.text import one_line
    from tokconform.vocabularies.difference import compare

    aspects = compare(_open(a, pattern), _open(b, pattern))
    typer.echo(f"A: {one_line(a)}\nB: {one_line(b)}\n")
    for aspect, differences in aspects.items():
        typer.echo(f"{aspect:<14}{'DIFFERENT' if differences else 'same'}")
        for summary, examples in differences:
            typer.echo(f"  {summary}")
            for example in examples[:SHOWN]:
                typer.echo(f"    {one_line(example, 400)}")
            if len(examples) > SHOWN:
                typer.echo(f"    and {len(examples) - SHOWN:,} more")
    differing = [aspect for aspect, differences in aspects.items() if differences]
    typer.echo(f"\nThey differ in: {', '.join(differing)}." if differing else "\nNothing was lost.")
    raise typer.Exit(1 if differing else 0)


def _open(name: str, pattern: str | None) -> "Tokenizer":
    """`pattern` serves both sides, so it must not displace one that a side has of its own."""
    from tokconform.vocabularies import Spec, download, open_vocabulary
    from tokref import VocabularyError

    try:
        vocabulary = open_vocabulary(Spec(name))
    except VocabularyError as error:
        if not pattern or "--pattern" not in str(error):
            raise
        vocabulary = open_vocabulary(Spec(name, pattern))
    only_implied = ("tiktoken", "llmc", "vocab-merges")
    if vocabulary.source and vocabulary.source.format in only_implied:
        vocabulary = open_vocabulary(Spec(name, None if name in download.ENCODINGS else pattern))
    return vocabulary.require_reference(f"Comparing {name}")
