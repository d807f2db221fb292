"""Write the pages in docs/reference/ from the code: python scripts/reference_pages.py

The text comes from the commands' help, the fault catalogue, the comments on the fields of the saved
reports, and module docstrings. Of a docstring, the first paragraph is for those who read the code,
and the rest goes on the page.
"""

import ast
import inspect
import re
import types
import typing
from collections.abc import Iterable, Iterator
from enum import Enum
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import msgspec
import typer.main

from tokconform import cli
from tokconform.cases.builtin import CORPORA
from tokconform.checking.options import Options
from tokconform.core.model import Blame, Gap
from tokconform.faults import CHAT_FAULTS, FAULTS, Choice, by_stage
from tokconform.lint.problem import LintReport
from tokconform.report import model
from tokconform.vocabularies import chat_probes, probes
from tokref import unicode_export
from tokref.formats import table as formats
from tokref.patterns.families import FAMILIES

FOLDER = Path(__file__).parents[1] / "docs/reference"
MARK = "*Generated from the code by `python scripts/reference_pages.py`. Do not edit this page.*"

# The modules whose docstrings describe a format or a corpus, where that is not a module of the same
# name.
FORMAT_MODULES = {
    "tokenizer.json-2.0": "json_versions", "tiktoken": "ranks", "fastgpt": "gguf.fastgpt",
    "gguf": "gguf gguf.names gguf.stripping",
}  # fmt: skip
CORPUS_MODULES = {"added-tokens": "added", "vocabulary": "tokens"}


def escaped(text: str) -> str:
    """Outside code spans, keep Markdown from reading the sentences as markup."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([\\<>*_\[\]~])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    heads = list(heads)
    lines = ([cell.replace("|", "\\|") for cell in row] for row in [heads, *rows])
    head, *body = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([head, "|---" * len(heads) + "|", *body])


def code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def docstring(module: str) -> str:
    """A module's docstring without its first paragraph. The module is parsed, not imported."""
    source = Path(find_spec(module).origin).read_text(encoding="utf-8")
    return ast.get_docstring(ast.parse(source)).partition("\n\n")[2]


def section(title: str, modules: str, package: str = "tokconform") -> str:
    texts = {name: docstring(f"{package}.{name}") for name in modules.split()}
    if empty := [name for name, text in texts.items() if not text]:
        raise ValueError(f"The docstring of {package}.{empty[0]} has nothing for {title!r}.")
    # Where one docstring ends in a list and the next begins with one, they make a single list.
    return re.sub(r"(?m)^([- ] .*\n)\n(?=- )", r"\1", "\n\n".join([title, *texts.values()]))


def commands() -> Iterator[str]:
    yield "Commands and configuration keys"
    yield (
        "Each flag of `check` is also a key of [tokconform.toml](../ci.md#tokconformtoml). With "
        "`_` for `-`, that key is a keyword of [`tokconform.check`](../python.md). A repeatable "
        "flag takes one value or a list there. `tokconform --version` prints the version."
    )
    keys = {field.name: field.encode_name for field in msgspec.structs.fields(Options)}

    def key_of(name: str) -> str:
        if name.startswith("no_"):
            return f"`{keys[name.removeprefix('no_')]} = false`"
        return f"`{keys[name]}`" if name in keys else ""

    for name, command in typer.main.get_command(cli.app).commands.items():
        yield f"## {name}"
        yield command.help
        examples = "\n".join(f"tokconform {name} {example}" for example in cli.EXAMPLES[name])
        yield f"```sh\n{examples}\n```"
        rows = {}
        for param in command.params:
            usage = ", ".join(flag for flag in param.opts if flag.startswith("-"))
            if not getattr(param, "is_flag", False):
                usage = f"{usage} {param.metavar or param.name.upper()}".strip()
            meaning = escaped(" ".join(param.help.split()))
            rows[param.opts[0]] = (f"`{usage}`", meaning, key_of(param.name))
        if name != "check":
            yield table(("Argument or flag", "Meaning"), (row[:2] for row in rows.values()))
            continue
        for title, flags in cli.check_sections(rows).items():
            yield f"### {title}"
            yield table(("Argument or flag", "Meaning", "Key"), (rows[flag] for flag in flags))
    yield "## Environment variables"
    yield table(("Variable", "Meaning"), ((f"`{k}`", v) for k, v in cli.ENVIRONMENT.items()))


def faults() -> Iterator[str]:
    yield "Faults"
    yield (
        "These are the mistakes that tokconform can confirm as the "
        "[cause](../results.md#causes) of a finding. `tokconform serve VOCAB --fault NAME[=VALUE]` "
        "is a port that has one. Where a fault takes a value, the one shown is an example. "
        '"Shows on" names a vocabulary on which the fault changes answers: a tiktoken encoding, '
        "a [probe](corpora.md#probes), or one that `tests/support/harness.py` finds or builds."
    )
    yield (
        "A scope after `@` limits a cause, as in `limit-off-by@encode_pair=+1`, "
        "`ties-rightmost@pieces-over-100` or `input-trimmed@inputs-ascii`. `@merge-list` marks a "
        "port that reads merges.txt where the library has ranks, which shows only once a bug in "
        "merging lets other pairs meet."
    )
    yield docstring("tokconform.chat.dialect")
    chat = [Choice(fault, fault.example) for fault in CHAT_FAULTS.values()]
    known = [choice for choice in by_stage(derived=True) + chat if not choice.fault.words]

    def row(choice: Choice) -> tuple[str, ...]:
        mistake, fix = (escaped(choice.say(s)) for s in (choice.fault.mistake, choice.fault.fix))
        return f"`{choice}`", mistake, fix, "a template" if choice in chat else choice.fault.home

    for stage, choices in groupby(known, key=lambda choice: choice.fault.stage):
        yield f"## {stage}"
        yield table(("Fault", "Mistake", "Fix", "Shows on"), map(row, choices))
    yield "## Inferred causes"
    yield (
        "For each of these, diagnosis works out the value from the port's answers. "
        "`serve --fault` and a baseline take the result as they take any name above. In a set of "
        "characters or tokens, `+` joins alternatives and `&` joins conditions that must all hold."
    )
    rows = []
    for space in (fault for fault in FAULTS.values() if fault.words):
        named = (c.name for c in known if c.fault.same_as.startswith(f"{space.name}="))
        rows.append((f"`{space.name}={space.example}`", escaped(space.mistake), code(named)))
    yield table(("Cause, with an example", "Mistake", "Faults above that are values of it"), rows)


def corpora() -> Iterator[str]:
    yield "Corpora and probes"
    yield (
        "Each level runs all the cases of the one before it, and more. `--corpus NAME` runs one "
        "corpus at the chosen level. A corpus for an operation runs only if the port offers that "
        "operation."
    )
    yield table(("Corpus", "Holds"), ((f"`{n}`", escaped(c.about)) for n, c in CORPORA.items()))
    for name, corpus in CORPORA.items():
        module = f"tokconform.cases.{CORPUS_MODULES.get(name, name)}"
        if find_spec(module) and (text := docstring(module)):
            yield f"## {name}\n\nHolds: {escaped(corpus.about)}.\n\n{text}"
    yield "## Probes"
    yield (
        "From `standard` on, a port whose command takes a vocabulary file is also run on each of "
        "these that fits its model and its format."
    )
    rows = []
    for name, probe in probes.PROBES.items():
        held_by = "all" if probe.formats == probes.ANY else code(sorted(probe.formats))
        models = ", ".join(kind.__name__ for kind in probe.models)
        if probe.byte_level_only:
            models = models.replace("BPE", "byte-level BPE")
        rows.append((f"`{name}`", escaped(probe.shows), models, held_by))
    yield table(("Probe", "Shows", "Models", "Formats"), rows)
    yield "A port whose command has `{chat_template}` is also run on these templates."
    yield table(("Probe", "Uses"), ((f"`{n}`", escaped(s)) for n, s in chat_probes.PROBES.items()))
    yield section("## The component suite", "components.trials components.export")


def comments_on_fields(struct: type) -> dict[str, str]:
    """Each field's comment, which stands after it or on the lines above it."""
    found, above = {}, []
    for line in inspect.getsource(struct).splitlines():
        if line.startswith("    # "):
            above.append(line.removeprefix("    # "))
            continue
        if field := re.match(r"    (\w+): ", line):
            found[field[1]] = " ".join([*above, line.partition("  # ")[2]]).strip()
        above = []
    return found


def type_in_words(hint: typing.Any, structs: list[type]) -> str:
    """A field's type as JSON has it. Each struct that it names is added to `structs`."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    inner = [type_in_words(argument, structs) for argument in arguments]
    if origin in (types.UnionType, typing.Union):
        return " or ".join(inner)
    if origin is tuple:
        return f"\\[{', '.join(inner)}\\]"
    if origin:
        return f"list of {inner[0]}" if origin is list else f"map from {inner[0]} to {inner[1]}"
    if issubclass(hint, msgspec.Struct | Enum):
        if hint not in structs:
            structs.append(hint)
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    names = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
    return names.get(hint, "any value")


def schema(*roots: type) -> Iterator[str]:
    """A section for each of these structs, and for each type that can be reached from them."""
    structs = list(roots)
    for struct in structs:
        yield f"### {struct.__name__}"
        if issubclass(struct, Enum):
            yield f"One of {code(struct)}."
            continue
        yield ast.get_docstring(ast.parse(inspect.getsource(struct)).body[0]) or ""
        comments, rows = comments_on_fields(struct), []
        for field in msgspec.structs.fields(struct):
            if not comments[field.name]:
                raise ValueError(f"Say in a comment what {struct.__name__}.{field.name} holds.")
            kind = type_in_words(field.type, structs)
            meaning = escaped(comments[field.name].removesuffix("."))
            rows.append((f"`{field.encode_name}`", kind, f"{meaning[0].upper()}{meaning[1:]}."))
        yield table(("Field", "Type", "Holds"), rows)


def report() -> Iterator[str]:
    yield "The report's schema"
    yield (
        "`report.json` holds one [Report](#report), and each line of `divergences.jsonl` one "
        "[Divergence](#divergence). Later releases may add fields within a `format`, so ignore "
        "those that you do not know. A newer `format` is refused. The top level of `report.json` "
        "also has `components`, with the `name` and `result` of every [Component](#component). "
        "An answer is a list of IDs, or [Data](#data) for anything else, or null if there is none."
    )
    yield "## Gaps"
    yield (
        "These are the reasons for which a planned case is not judged. "
        "[Read a result](../results.md#statuses) says which status each kind gives."
    )
    kinds = {Blame.PORT: "the port", Blame.OPTION: "an option", Blame.CUT_SHORT: "an early stop"}
    yield table(("Gap", "Reason", "Due to"), ((f"`{g}`", g.words, kinds[g.blame]) for g in Gap))
    yield "## Types"
    yield from schema(model.Report, model.Run, model.Finding, model.Divergence)


def vocabulary_formats() -> Iterator[str]:
    yield "Vocabulary formats"
    rows = formats.FORMATS.values()
    yield table(
        ("Format", "`export --as`", "Placeholders", "Authority"),
        (
            (
                row.title,
                f"[`{row.name}`](#{row.name.replace('.', '')})" if row.write else "read only",
                code(row.placeholders),
                row.authority or "depends on the file",
            )
            for row in rows
        ),
    )
    yield (
        "`export` writes only a file that tokenizes as its source does. A placeholder is more "
        "lenient: the port is taken to have the pipeline built in, so for a format that implies a "
        "pipeline, only the tokens and merges must fit."
    )
    yield (
        f"`--pattern` takes a regex as tiktoken reads it, or one of {code(FAMILIES)}. The rank "
        "files of OpenAI, Llama 3, Llama 4, Qwen and Kimi are recognised by their hash, and need "
        "none."
    )
    for row in rows:
        modules = FORMAT_MODULES.get(row.name, re.sub("[.-]", "_", row.name))
        yield section(f"## {row.name}", modules, "tokref.formats")
    yield section("## A model's folder", "vocabularies.resolve")
    yield f"The vocabulary file is the first of these that exists: {code(formats.FOLDER_FILES)}."
    yield section("## Downloads", "vocabularies.download vocabularies.hub")
    yield section("## The cache", "system.cached_files")
    yield section("## Comparing two vocabularies", "vocabularies.difference")
    yield section("## Unicode tables", "unicode_export", "tokref")
    yield f"The formats for `export --as` are {code(unicode_export.WRITERS)}."


def files() -> Iterator[str]:
    yield "Corpus, vector and baseline files"
    for title, modules in {
        "## Your corpus": "formats reading",
        "### The text column": "columns",
        "### What is removed, and what is refused": "source",
        "### Tables": "table_layout",
        "### Conversations": "conversations",
        "### How the work is divided": "parts",
        "## Case files": "case_file",
        "## vectors-lines": "line_vectors",
        "## vectors-llamacpp": "llamacpp",
        "## Reading test vectors": "recorded",
    }.items():
        yield section(title, modules, "tokconform.corpus_files")
    yield section("## Regressions", "checking.regressions")
    yield section("## The baseline", "baseline.file")


def lint() -> Iterator[str]:
    yield "What lint reports"
    yield docstring("tokconform.lint")
    for title, modules in {
        "## Files that disagree": "tokens pipeline roles side_files reach",
        "## Lengths and sizes": "batching weights",
        "## Chat templates": "templates serving",
        "## Chat templates for training": "training",
        "## Against a base": "fine_tune",
    }.items():
        yield section(title, modules, "tokconform.lint")
    yield "## JSON"
    yield "`--json` prints one [LintReport](#lintreport). Later releases may add fields and kinds."
    yield from schema(LintReport)


def libraries() -> Iterator[str]:
    yield "Where the libraries disagree"
    yield (
        "This was observed with the versions that `requirements-dev.txt` pins. Inputs are Python "
        "literals. The [specification](../specification.md) has the rules themselves."
    )
    for name in ("tiktoken", "tokenizers", "sentencepiece", "transformers"):
        yield section(f"## {name}", f"targets.libraries.{name}")
    yield section("## tokenizers 0.23 and 1.x", "expected.tokenizers_1")
    yield section("## Inputs with no expected answer", "expected.undefined")


def running() -> Iterator[str]:
    yield "Rules for ports, chat and servers"
    for title, modules in {
        "## Timeouts and crashes": "run.asking",
        "## Slow ports": "run.pace",
        "## Two builds": "expected.port",
        "## How a conversation is rendered": "expected.chat",
        "## Special tokens in content": "chat.control_tokens",
        "## Server APIs": "targets.http.apis targets.http.conversations",
        "## The first requests": "targets.http.greeting",
        "## What vLLM rewrites": "targets.http.vllm",
        "## Requests and errors": "targets.http.client targets.http.server",
        "## Keys and headers": "system.secret",
    }.items():
        yield section(title, modules)


# Each function gives a page's title, and then its blocks.
PAGES = {
    "commands.md": commands, "faults.md": faults, "corpora.md": corpora, "report.md": report,
    "formats.md": vocabulary_formats, "files.md": files, "lint.md": lint,
    "libraries.md": libraries, "rules.md": running,
}  # fmt: skip


def page(name: str) -> str:
    title, *blocks = PAGES[name]()
    return "\n\n".join([f"# {title}", MARK, *filter(None, blocks)]) + "\n"


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in PAGES:
        (FOLDER / name).write_text(page(name), encoding="utf-8")
