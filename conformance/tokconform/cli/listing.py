"""tokconform list"""

from enum import StrEnum
from typing import Annotated

import typer


class Kind(StrEnum):
    COMPONENTS = "components"
    CORPORA = "corpora"
    FAULTS = "faults"
    FORMATS = "formats"
    VOCABULARIES = "vocabularies"


def command(
    kind: Annotated[Kind, typer.Argument(metavar="|".join(Kind), help="What to list.")],
) -> None:
    """List the component files, built-in corpora, known faults, formats or vocabularies."""
    printers = {
        Kind.COMPONENTS: _components,
        Kind.CORPORA: _corpora,
        Kind.FAULTS: _faults,
        Kind.FORMATS: _formats,
        Kind.VOCABULARIES: _vocabularies,
    }
    printers[kind]()


def _table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _components() -> None:
    from tokconform.components.suite import names_under

    print("\n".join(names_under("")))


def _corpora() -> None:
    from tokconform.cases.builtin import CORPORA

    rows: list[tuple[str, ...]] = [(name, corpus.about) for name, corpus in CORPORA.items()]
    _table([*rows, ("probes", "the probe vocabularies, for a port that takes a vocabulary file")])


def _faults() -> None:
    from tokconform.faults import CHAT_FAULTS, Choice, by_stage

    rows = [
        (str(c), c.fault.stage.value, c.fault.home, c.say(c.fault.title))
        for c in by_stage(derived=True)
    ]
    chat = (Choice(fault, fault.example) for fault in CHAT_FAULTS.values())
    rows += [(str(c), c.fault.stage.value, "a template", c.say(c.fault.title)) for c in chat]
    _table([("FAULT", "STAGE", "SHOWS ON", "THE PORT..."), *rows])


def _formats() -> None:
    from tokconform.corpus_files import CORPUS_FORMATS, VECTOR_FORMATS
    from tokref import unicode_export
    from tokref.formats import FORMATS

    rows = [
        (row.title, row.name if row.write else "(read only)", " ".join(row.placeholders))
        for row in FORMATS.values()
    ]
    _table([("VOCABULARY", "EXPORT --AS", "IN A PORT'S COMMAND"), *rows])
    print("{folder} stands for all of a model's tokenizer and configuration files.")
    print("{chat_template} stands for its chat template, as a file.")
    print(f"\nUnicode tables, for export --as: {', '.join(unicode_export.WRITERS)}.")
    print(f"Test vectors, for export --as: fixtures, {', '.join(VECTOR_FORMATS)}.")
    print(f"Corpora, for --corpus-format: {', '.join(CORPUS_FORMATS)}.")


def _vocabularies() -> None:
    from tokconform.vocabularies.download import ENCODINGS
    from tokconform.vocabularies.probes import PROBES
    from tokref.patterns.families import FAMILIES

    sizes = {name: FAMILIES[name].size + len(FAMILIES[name].specials) for name in ENCODINGS}
    _table([(name, f"{size:,} tokens") for name, size in sizes.items()])
    print(
        "\nAlso any hub ID (org/model[/path][@revision]), and any local vocabulary file or folder."
    )
    print(f"Names for --pattern: {', '.join(FAMILIES)}.")
    print("\nProbe vocabularies, for a port whose command takes a vocabulary file:")
    _table([(f"  {name}", probe.shows) for name, probe in PROBES.items()])
