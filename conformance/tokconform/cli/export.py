"""`tokconform export`: a vocabulary in another format, its Unicode tables, fixtures or vectors."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tokconform.cli import flags
from tokconform.cli.init import go_package
from tokconform.core.model import CheckError, Level
from tokconform.core.operations import Op, Route
from tokconform.system import exported

if TYPE_CHECKING:
    from tokconform.vocabularies import Vocabulary
    from tokref import Tokenizer


def command(
    name: Annotated[
        str,
        typer.Argument(
            metavar="VOCAB",
            help="A tiktoken encoding, a hub ID, a file, a folder, or `components`.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="PATH",
            help="The file to write; for vocab-merges or components, a folder. Only an earlier "
            "export is replaced.",
        ),
    ],
    format_name: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="FORMAT",
            help="A format of vocabulary, Unicode tables or test vectors, such as gguf, unicode-c "
            "or fixtures: see `tokconform list formats`.",
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(metavar="NAME|REGEX", help="The split pattern, for a file that holds none."),
    ] = None,
    unicode: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="For tables and vectors: another Unicode version."),
    ] = None,
    level: Annotated[
        Level | None, typer.Option(help="For vectors: quick (the default), standard or full.")
    ] = None,
    op: Annotated[
        list[Op] | None,
        typer.Option(
            metavar="OPERATION",
            help="For fixtures and vectors: only this operation. Repeatable. By default, encode, "
            "encode_special, encode_wrapped, decode and decode_text, and for fixtures "
            "decode_stream.",
        ),
    ] = None,
    authority: flags.Authority = None,
) -> None:
    """Write a vocabulary in another format, its Unicode tables, test vectors or the suite."""
    from tokconform.components import prefix_in
    from tokconform.corpus_files import VECTOR_FORMATS, llamacpp
    from tokconform.report.text import one_line
    from tokconform.vocabularies import Spec, open_as_published
    from tokref import formats, unicode_export

    if (prefix := prefix_in(name)) is not None:
        if pattern or unicode or level or op or authority:
            raise CheckError("The component suite has its own answers. Give only --out and --as.")
        typer.echo(one_line(_components(prefix, format_name, out)))
        return
    known = [*formats.WRITERS, *unicode_export.WRITERS, "fixtures", *VECTOR_FORMATS]
    if format_name is None:
        raise CheckError(f"Say what to write with --as. Use: {', '.join(known)}.")
    if format_name not in known:
        close = get_close_matches(format_name, known, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        raise CheckError(f"There is no format {format_name!r}. {hint}Use: {', '.join(known)}.")
    if unicode and format_name in formats.WRITERS:
        raise CheckError("No vocabulary file holds a Unicode version. Leave out --unicode.")
    if level and format_name not in VECTOR_FORMATS:
        raise CheckError("Only the vectors-* formats have a level. Leave out --level.")
    if op and format_name not in ("fixtures", *VECTOR_FORMATS):
        raise CheckError("Only test vectors have operations. Leave out --op.")
    if chat := next((one for one in op or () if one.route is Route.CHAT), None):
        raise CheckError(f"Test vectors hold no conversations. Leave out --op {chat}.")
    several_files = format_name in formats.WRITERS and formats.FORMATS[format_name].placeholders[1:]
    if several_files and out.exists() and not out.is_dir():
        raise CheckError(f"{out} is a file, and {format_name} is several files. Name a folder.")
    if not several_files and out.is_dir():
        raise CheckError(f"{out} is a folder. Name a file to write.")

    vocabulary = open_as_published(Spec(name, pattern, unicode, authority=authority))
    _spare_source(vocabulary, out)
    if format_name == "vectors-llamacpp":
        texts, answers = map(Path, llamacpp.pair(str(out)))
        exported.refuse_to_replace(texts)
        if not exported.is_export(texts):  # the answers have no signature of their own
            exported.refuse_to_replace(answers)
    elif format_name not in formats.WRITERS:  # those are compared with their new content
        exported.refuse_to_replace(out)
    if format_name == "fixtures":
        lines = _fixtures(vocabulary, out, op or [])
    elif format_name in VECTOR_FORMATS:
        lines = _vectors(vocabulary, format_name, out, level or Level.QUICK, op or [])
    elif format_name in formats.WRITERS:
        # No file says which release of tokenizers runs it, and the writers know the stages of 0.23.
        lines = _vocabulary(vocabulary.before_1 or vocabulary, format_name, out)
    else:
        lines = _tables(vocabulary, format_name, out)
    for line in lines:
        typer.echo(one_line(line))


def _components(prefix: str, format_name: str | None, out: Path) -> str:
    from tokconform.components.export import CASES, INDEX, export
    from tokconform.components.suite import names_under
    from tokconform.report.text import counted

    vector_format = "vectors-jsonl" if format_name in (None, "tokenizer.json") else format_name
    if vector_format not in CASES:
        raise CheckError(f"The suite's answers are written as {' or '.join(CASES)}. Change --as.")
    count = export(names_under(prefix), out, vector_format)
    return f"Wrote {counted(count, 'tokenizer.json file')} with answers. {out / INDEX} lists them."


def _spare_source(vocabulary: "Vocabulary", target: Path) -> None:
    """The export would not hold all that the model's own files do, such as its weights."""
    from tokconform.vocabularies.folder import tokenizer_files

    if not target.exists():
        return
    if any(map(target.samefile, vocabulary.source.paths if vocabulary.source else ())):
        raise CheckError(f"{target} is the vocabulary being read. Choose another --out.")
    if (folder := vocabulary.folder()) and any(map(target.samefile, tokenizer_files(folder))):
        raise CheckError(f"{target} is a file of the model being read. Choose another --out.")


def _vocabulary(vocabulary: "Vocabulary", format_name: str, out: Path) -> Iterator[str]:
    from tokconform.system.storage import replacing
    from tokconform.vocabularies.metadata import metadata_of
    from tokref import VocabularyError, formats
    from tokref.formats import gguf

    tokenizer = vocabulary.require_reference(f"Writing {format_name}")
    try:
        if format_name == "gguf":  # the one format with a place for roles and templates
            written = gguf.write(tokenizer, stated=metadata_of(vocabulary))
        else:
            written = formats.write(tokenizer, format_name)
    except VocabularyError as error:
        raise CheckError(f"{vocabulary.name} cannot be written as {format_name}. {error}") from None
    files = {out / name if len(written) > 1 else out: data for name, data in written.items()}
    with ExitStack() as stack:  # so that a full disk cannot leave half of a pair
        for path, data in files.items():
            _spare_source(vocabulary, path)
            exported.refuse_to_replace(path, data)
            stack.enter_context(replacing(path)).write_bytes(data)
    for path in files:
        exported.remember(path)
    yield f"Wrote {' and '.join(map(str, files))}: {len(tokenizer.spellings):,} tokens."
    yield from _caveats(tokenizer, format_name, vocabulary.nfc_first)
    if vocabulary.nfc_first and format_name != "gguf":
        yield "This model's makers apply NFC before they tokenize. A port must do so too."


def _caveats(tokenizer: "Tokenizer", format_name: str, nfc_first: bool) -> Iterator[str]:
    from tokref.formats import FORMATS, convert, vocab_txt
    from tokref.models.unigram import Unigram

    if caveat := FORMATS[format_name].caveat:
        pattern = convert.sole_pattern(tokenizer)
        named = convert.family_of(pattern) or (pattern and pattern.source)
        casing = vocab_txt.casing_of(tokenizer)
        settings = json.dumps(casing and casing.settings)
        yield caveat.format(pattern=named, casing=settings, added=len(tokenizer.added))
    unigram = isinstance(tokenizer.model, Unigram)
    if format_name == "gguf" and unigram and tokenizer.authority == "tokenizers":
        yield (
            "GGUF holds Unigram as SentencePiece runs it, which differs from tokenizers on some "
            "text, such as combining marks. `tokconform diff-vocab` shows an input."
        )
    normalizes = tokenizer.normalizers or nfc_first
    if format_name == "gguf" and tokenizer.model.byte_level and normalizes:
        yield (
            "The pre-tokenizer's name implies NFC, but llama.cpp itself applies no normalizer: "
            "its IDs differ on text that is not in NFC."
        )


def _tables(vocabulary: "Vocabulary", format_name: str, out: Path) -> Iterator[str]:
    from tokconform.system.storage import write_atomically
    from tokref import unicode_export

    tokenizer = vocabulary.require_reference("Writing Unicode tables")
    tables = unicode_export.tables(tokenizer)
    if format_name == "unicode-go":
        write_atomically(out, unicode_export.as_go(tables, go_package(out.parent)))
    else:
        write_atomically(out, unicode_export.WRITERS[format_name](tables))
    versions = " and ".join(dict.fromkeys(found.unicode for found in tables.classes))
    names = ", ".join(found.name for found in tables.classes)
    yield f"Wrote {out}: {names} in Unicode {versions}, as {len(tables.starts):,} runs."
    if tables.mappings:
        yield f"It also holds these mappings: {', '.join(table.name for table in tables.mappings)}."
    elif tokenizer.normalizers or vocabulary.nfc_first:
        yield "The tables hold the normalizer's classes, but not what it maps characters to."


def _fixtures(vocabulary: "Vocabulary", out: Path, ops: list[Op]) -> Iterator[str]:
    from tokconform.checking import fixtures
    from tokconform.report.text import counted

    vectors, caught, applicable = fixtures.choose(vocabulary, ops)
    if not vectors:
        raise CheckError("No case of these operations has a right answer. Choose another --op.")
    fixtures.write(out, vocabulary, vectors)
    yield f"Wrote {out}: {counted(len(vectors), 'vector')} in {out.stat().st_size / 1000:.0f} kB."
    if applicable:
        yield f"They catch {caught} of the {applicable} catalogued faults that were seen to apply."
    yield fixtures.CATCH_RATES


def _vectors(
    vocabulary: "Vocabulary", format_name: str, out: Path, level: Level, ops: list[Op]
) -> Iterator[str]:
    from tokconform.corpus_files import write_vectors
    from tokconform.expected.vectors import vector_cases
    from tokconform.report.text import counted

    cases = vector_cases(vocabulary, level, ops)
    written = write_vectors(format_name, out, vocabulary.name, cases)
    for path in written.paths:
        exported.remember(path)
    yield f"Wrote {' and '.join(map(str, written.paths))}: {counted(written.count, 'vector')}."
    for reason, count in written.skipped.items():
        yield f"Skipped {counted(count, 'case')}: {reason}."
