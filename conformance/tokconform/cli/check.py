"""tokconform check"""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from tokconform.cli import flags
from tokconform.core.model import CheckError, Level
from tokconform.core.operations import Op

DEFAULT_OUT = "tokconform-report"
# The sections of the help, in order. The flags that are not named come last.
SECTIONS = {
    "Common options": (
        "--port", "--python", "--url", "--level", "--corpus", "--last-failed", "--finding",
        "--no-diagnosis", "--baseline", "--update-baseline", "--config", "--out",
    ),
    "What is checked, and against what": (
        "--interpreter", "--api", "--model", "--label", "--against", "--against-port",
        "--authority", "--pattern", "--unicode", "--chat-template", "--sanitize-control-tokens",
        "--language",
    ),
    "Which cases run": (
        "--op", "--case", "--case-from", "--no-probes", "--max-bytes", "--time-budget", "--strict",
        "--fail-fast", "--examples", "--seed",
    ),
    "Reading your corpus": ("--column", "--whole", "--corpus-format"),
}  # fmt: skip


def command(
    vocabularies: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="VOCAB",
            help=f"{flags.VOCAB_HELP} Or `components`, for a suite of tiny tokenizer.json files.  "
            "[default: gpt2]",
        ),
    ] = None,
    port: flags.Port = None,
    python: flags.Python = None,
    interpreter: flags.Interpreter = None,
    url: flags.Url = None,
    api: flags.Api = None,
    model: flags.Model = None,
    proxy: flags.Proxy = None,
    client_cert: flags.ClientCert = None,
    client_key: flags.ClientKey = None,
    against: flags.Against = None,
    against_port: flags.AgainstPort = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="Read this configuration. It is an error if there is none."),
    ] = None,
    strict: Annotated[
        bool,
        Option("--strict", help="Do not pass cases that --time-budget or --max-bytes left out."),
    ] = False,
    level: Annotated[Level | None, Option(help="How much to run.  [default: standard]")] = None,
    corpus: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|PATH", help="In place of the level's corpora; - is stdin. Repeatable."
        ),
    ] = None,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The field of your corpus that holds the text.")
    ] = None,
    whole: Annotated[
        bool, Option("--whole", help="A plain text file is one case, not one a line.")
    ] = False,
    corpus_format: Annotated[
        str | None, Option(metavar="FORMAT", help="Your corpus's format, if it is not recognised.")
    ] = None,
    out: flags.Out = None,
    language: Annotated[
        str | None,
        Option(metavar="NAME", help="The port's language, as `init` names it, for advice."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="TEXT", help="A name for the port in reports.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="FILE", help="Known failures, which do not fail the check.")
    ] = None,
    update_baseline: Annotated[
        bool, Option("--update-baseline", help="Accept this run's failures into the baseline.")
    ] = False,
    fail_fast: Annotated[bool, Option("--fail-fast", help="Stop at the first failure.")] = False,
    no_probes: Annotated[
        bool, Option("--no-probes", help="Do not try the port on probe vocabularies.")
    ] = False,
    seed: flags.Seed = None,
    examples: Annotated[
        int | None,
        Option(metavar="N", help="Live Hypothesis cases.  [default: by level; 0 with a baseline]"),
    ] = None,
    jobs: flags.Jobs = None,
    timeout: flags.Timeout = None,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="Run the most telling cases for this long.")
    ] = None,
    max_bytes: Annotated[
        int | None, Option(metavar="N", help="Leave out cases that are longer than this.")
    ] = None,
    case: Annotated[
        list[str] | None, Option(metavar="ID", help="Run this case again. Repeatable.")
    ] = None,
    case_from: Annotated[
        str | None, Option(metavar="DIR", help="The report that holds --case.  [default: --out]")
    ] = None,
    last_failed: Annotated[
        bool,
        Option("--last-failed", help="Run what failed in the last report, and say what is fixed."),
    ] = False,
    finding: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="As --last-failed, for this finding alone. Repeatable."),
    ] = None,
    op: Annotated[
        list[Op] | None, Option(metavar="OPERATION", help="Judge only this one. Repeatable.")
    ] = None,
    no_diagnosis: Annotated[
        bool, Option("--no-diagnosis", help="Show the failing inputs, and search for no causes.")
    ] = False,
    unicode: flags.Unicode = None,
    pattern: flags.Pattern = None,
    authority: flags.Authority = None,
    chat_template: flags.ChatTemplate = None,
    sanitize_control_tokens: flags.Sanitize = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Run one of N shares; `report` merges them.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
) -> None:
    """Compare a port, or else the oracles, with the right answers.

    Options come from tokconform.toml too, unless both a VOCAB and a target are given. Flags
    override it.
    """
    typed = dict(locals())
    # An absent switch must not override the file.
    given = {name: None if value is False else value for name, value in typed.items()}
    given["probes"] = False if given.pop("no_probes") else None
    given["diagnosis"] = False if given.pop("no_diagnosis") else None
    del given["config"]

    from msgspec.structs import replace

    from tokconform.checking.checker import Check
    from tokconform.checking.misconfiguration import voiding_old_report
    from tokconform.checking.options import CONFIG, make_options, require_target
    from tokconform.cli.progress import shown_progress
    from tokconform.report.store import write_step_summary
    from tokconform.report.terminal import print_summary

    # Naming both what to check and what with says that the file is not meant.
    spelled_out = vocabularies and (port or python or url or against)
    file = config or (CONFIG if CONFIG.is_file() and not spelled_out else None)
    with shown_progress() as progress:
        with voiding_old_report(file, given, DEFAULT_OUT):
            options = make_options(given, file)
            if file and (config or not vocabularies):
                require_target(options, file)
            options = replace(options, out=options.out or DEFAULT_OUT)
            check = Check(
                options,
                progress=progress,
                command=_whole_check(typed),
                baseline_may_be_missing=baseline is None,
            )
            check.prepare()
        report = check.run()
    write_step_summary(report)
    print_summary(report, check.out)
    if report.error:
        raise CheckError(report.error)
    raise typer.Exit(report.status)


def _whole_check(typed: dict[str, Any]) -> list[str]:
    """The command as it was typed, less the flags that narrow it or make it write a baseline."""
    from tokconform.checking.options import NARROWING

    left_out = (*NARROWING, "case_from", "update_baseline", "no_diagnosis", "vocabularies")
    words = ["tokconform", "check", *(typed["vocabularies"] or ())]
    for name, value in typed.items():
        if name not in left_out and value is not None and value is not False:
            flag = "--" + name.replace("_", "-")
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [flag] if item is True else [flag, str(item)]
    return words
