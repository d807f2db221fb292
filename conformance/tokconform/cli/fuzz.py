"""tokconform fuzz"""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from tokconform.cli import flags
from tokconform.cli.check import DEFAULT_OUT
from tokconform.core.model import Case, CheckError, Level
from tokconform.core.operations import Route


def command(
    vocabulary: flags.Vocab,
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
    seconds: Annotated[
        float,
        typer.Option(
            "--time-budget", "--seconds", metavar="SECONDS", help="How long to run.  [default: 60]"
        ),
    ] = 60,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="The seed, to repeat a run.  [default: a new one]"),
    ] = None,
    out: flags.Out = None,
    jobs: flags.Jobs = None,
    timeout: flags.Timeout = None,
    unicode: flags.Unicode = None,
    pattern: flags.Pattern = None,
    authority: flags.Authority = None,
) -> None:
    """Try new random cases for a time, and save the findings as a corpus."""
    import secrets

    from tokconform.cases.builtin import FUZZ, BuiltinUnit
    from tokconform.checking.checker import Check
    from tokconform.checking.options import make_options
    from tokconform.cli.progress import shown_progress
    from tokconform.corpus_files import write_cases
    from tokconform.report.terminal import print_summary
    from tokconform.report.text import printable

    folder = Path(out or DEFAULT_OUT)
    options = make_options(
        {
            "vocabularies": vocabulary, "port": port, "python": python, "against": against,
            "interpreter": interpreter, "url": url, "api": api, "against_port": against_port,
            "model": model, "proxy": proxy, "client_cert": client_cert, "client_key": client_key,
            "time_budget": seconds, "seed": secrets.randbelow(10**9) if seed is None else seed,
            "out": folder, "jobs": jobs, "timeout": timeout, "unicode": unicode,
            "pattern": pattern, "authority": authority, "probes": False,
        }
    )  # fmt: skip
    routes = [Route.TEXT] * 7 + [Route.RAW]
    with shown_progress() as progress:
        report = Check(
            options,
            progress=progress,
            endless=lambda: (
                BuiltinUnit(FUZZ, str(n), Level.QUICK, routes[n % len(routes)]) for n in count()
            ),
        ).run()
    print_summary(report, folder)
    print(f"Seed: {options.seed}")
    found = {
        data.raw: Case(data.raw, f"fuzz/{finding.key}", finding.title, op=finding.op)
        for run in report.runs
        for finding in run.findings
        for data in (finding.input, *finding.other_inputs)
    }
    if found:
        corpus = folder / f"fuzz-{options.seed}.jsonl"
        write_cases(corpus, found.values())
        print(printable(f"The findings are saved as a corpus. Use it with: --corpus {corpus}"))
    if report.error:
        raise CheckError(report.error)
    raise typer.Exit(report.status)
