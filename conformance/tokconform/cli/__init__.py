"""The command line. A command's module imports what is heavy only when it runs."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from tokconform.cli import (
    check,
    diff_vocab,
    explain,
    export,
    fuzz,
    init,
    lint,
    listing,
    report,
    serve,
)
from tokconform.core.model import CheckError, require_posix
from tokconform.system.interrupts import STOPS


class _Command(TyperCommand):
    """Typer would keep the last value of a repeated flag, and leave the others unchecked."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag in (param for param in given if isinstance(param, TyperOption)):
            if given.count(flag) > 1 and not (flag.multiple or flag.is_flag):
                ctx.fail(f"{flag.opts[0]} takes one value, and is given more than once.")
        return super().parse_args(ctx, args)

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        super().format_help_text(ctx, formatter)
        with formatter.section("Examples"):
            for example in EXAMPLES[self.name or ""]:
                formatter.write(f"  tokconform {self.name} {example}\n")

    def format_options(self, ctx: Any, formatter: Any) -> None:
        if self.name != "check":
            super().format_options(ctx, formatter)
            return
        rows = {p.opts[0]: row for p in self.get_params(ctx) if (row := p.get_help_record(ctx))}
        for title, flags in check_sections(rows).items():
            with formatter.section(title):
                formatter.write_dl([rows[flag] for flag in flags])


def check_sections(flags: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The flags of `check`, under the headings of its help."""
    sections = {"Arguments": ("vocabularies",), **check.SECTIONS}
    placed = {flag for section in sections.values() for flag in section}
    return sections | {"Other options": tuple(flag for flag in flags if flag not in placed)}


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts several times faster
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
COMMANDS = {
    "check": check,
    "explain": explain,
    "fuzz": fuzz,
    "serve": serve,
    "init": init,
    "export": export,
    "diff-vocab": diff_vocab,
    "lint": lint,
    "report": report,
    "list": listing,
}
EXAMPLES = {
    "check": [
        "gpt2 --port './adapter {tiktoken}' --level quick",
        "gpt2 --port './adapter {tiktoken}' --last-failed",
        "--config tokconform.toml --strict",
    ],
    "explain": ["gpt2 'Hello, world'", "gpt2 --ids '15496 11' --port './adapter {tiktoken}'"],
    "fuzz": ["gpt2 --port './adapter {tiktoken}' --time-budget 300"],
    "serve": ["gpt2 --fault js-whitespace"],
    "init": ["go"],
    "export": [
        "gpt2 --as tokenizer.json --out tokenizer.json",
        "gpt2 --as fixtures --out tokconform-fixtures/fixtures.jsonl",
    ],
    "diff-vocab": ["r50k_base p50k_base"],
    "lint": ["HuggingFaceTB/SmolLM2-135M-Instruct"],
    "report": ["tokconform-report", "shard-1 shard-2 --out merged"],
    "list": ["faults"],
}
ENVIRONMENT = {
    "TOKCONFORM_CACHE": "The folder of the cache. The default is `~/.cache/tokconform`.",
    "TOKCONFORM_API_KEY": "A server's key, which is sent as a bearer token.",
    "TOKCONFORM_HEADERS": "Other headers for a server, one a line.",
    "TOKCONFORM_DEBUG": "If set, a failure of tokconform itself shows a traceback.",
    "HF_TOKEN": "A token for gated or private models on the Hugging Face hub.",
}
for _name, _module in COMMANDS.items():
    app.command(_name, cls=_Command)(_module.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tokconform {version('tokconform')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Check that a tokenizer gives exactly the tokens that its model was trained on.

    The exit status is 0 if every case passes or is accepted, 1 if the port fails or leaves cases
    unanswered, and 2 if the check could not be made.
    """


class _Unread(io.FileIO):
    """Output whose reader may leave early, as `head` does. That must not change the status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outliving_its_reader(stream: Any) -> Any:
    if stream is None or stream.isatty():
        return stream
    buffered = io.BufferedWriter(_Unread(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffered, stream.encoding, stream.errors, line_buffering=True)


def main() -> None:
    sys.stdout, sys.stderr = map(_outliving_its_reader, (sys.stdout, sys.stderr))
    gc.set_threshold(200_000, 50)  # A run makes millions of lists, and few cycles.
    # A cancelled CI job is treated as Ctrl-C is: save what there is, and leave no process behind.
    for stop in STOPS:
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # as nohup sets it
            signal.signal(stop, signal.default_int_handler)
    try:
        require_posix()
        app(prog_name="tokconform")
    except Exception as error:
        from tokconform.report.text import inert, printable
        from tokref import VocabularyError

        if isinstance(error, OSError):
            message = f"{error.filename or 'A file'}: {error.strerror or error}."
        elif isinstance(error, CheckError | VocabularyError):
            message = str(error)
        elif os.environ.get("TOKCONFORM_DEBUG"):
            raise
        else:  # status 1 would say that the port diverges
            message = f"tokconform itself failed ({error!r}). Set TOKCONFORM_DEBUG=1 to see where."
        print(f"error: {inert(printable(message))}", file=sys.stderr)
        sys.exit(2)
