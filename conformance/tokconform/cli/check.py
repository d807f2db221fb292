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
        Option("--strict", help="Exit with 2 if --time-budget or --max-bytes left out any case."),
    ] = False,
    level: Annotated[
        Level | None, Option(help="quick, standard or full.  [default: standard]")
    ] = None,
    corpus: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|PATH",
            help="Run only this: a built-in corpus, a file or folder of yours, or - for standard "
            "input. Repeatable.",
        ),
    ] = None,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The field of your corpus that holds the text.")
    ] = None,
    whole: Annotated[
        bool, Option("--whole", help="Take each text file as one case, instead of each line.")
    ] = False,
    corpus_format: Annotated[
        str | None, Option(metavar="FORMAT", help="Your corpus's format, if it is not recognised.")
    ] = None,
    out: flags.Out = None,
    language: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The port's language, as `init` names it, so that advice fits it."
        ),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="TEXT", help="A name for the port in reports.")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="FILE", help="A file of accepted failures, which do not fail the check."),
    ] = None,
    update_baseline: Annotated[
        bool,
        Option("--update-baseline", help="Write this check's failures and gaps into the baseline."),
    ] = False,
    fail_fast: Annotated[
        bool, Option("--fail-fast", help="Stop at the first failure that is not accepted.")
    ] = False,
    no_probes: Annotated[
        bool, Option("--no-probes", help="Do not try the port on small generated vocabularies.")
    ] = False,
    seed: flags.Seed = None,
    examples: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many random cases to draw from Hypothesis.  "
            "[default: 100, 500 or 5,000 by level; 0 with a baseline]",
        ),
    ] = None,
    jobs: flags.Jobs = None,
    timeout: flags.Timeout = None,
    time_budget: Annotated[
        float | None,
        Option(
            metavar="SECONDS", help="Stop after this long. The cases that find most bugs run first."
        ),
    ] = None,
    max_bytes: Annotated[
        int | None, Option(metavar="N", help="Leave out inputs of more than this many bytes.")
    ] = None,
    case: Annotated[
        list[str] | None, Option(metavar="ID", help="Run this case again. Repeatable.")
    ] = None,
    case_from: Annotated[
        str | None,
        Option(
            metavar="DIR", help="The report that --case and --last-failed read.  [default: --out]"
        ),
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
        list[Op] | None, Option(metavar="OPERATION", help="Check only this operation. Repeatable.")
    ] = None,
    no_diagnosis: Annotated[
        bool,
        Option(
            "--no-diagnosis",
            help="Show the failing inputs, and search for no causes unless a baseline is updated.",
        ),
    ] = False,
    unicode: flags.Unicode = None,
    pattern: flags.Pattern = None,
    authority: flags.Authority = None,
    chat_template: flags.ChatTemplate = None,
    sanitize_control_tokens: flags.Sanitize = None,
    shard: Annotated[
        str | None,
        Option(metavar="I/N", help="Run shard I of N. `tokconform report` merges the shards."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
) -> None:
    """Compare a port's answers with the expected ones.

    With no port, the libraries are compared with tokconform's reference tokenizer. Options also
    come from tokconform.toml, unless both a VOCAB and a port are given. Flags override the file.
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
