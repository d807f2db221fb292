"""tokconform check"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from tokconform.cli import flags
from tokconform.core.model import CheckError, Level

DEFAULT_OUT = "tokconform-report"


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
    # An absent switch must not override the file.
    given = {name: None if value is False else value for name, value in locals().items()}
    given["probes"] = False if given.pop("no_probes") else None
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
    words = [word for word in sys.argv[1:] if word not in ("--update-baseline", "--fail-fast")]
    with shown_progress() as progress:
        with voiding_old_report(file, given, DEFAULT_OUT):
            options = make_options(given, file)
            if file and (config or not vocabularies):
                require_target(options, file)
            options = replace(options, out=options.out or DEFAULT_OUT)
            check = Check(
                options,
                progress=progress,
                command=() if options.shard or options.case else ["tokconform", *words],
                baseline_may_be_missing=baseline is None,
            )
            check.prepare()
        report = check.run()
    write_step_summary(report)
    print_summary(report, Path(options.out or DEFAULT_OUT))
    if report.error:
        raise CheckError(report.error)
    raise typer.Exit(report.status)
