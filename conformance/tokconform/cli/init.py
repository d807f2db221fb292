"""`tokconform init`: a starter adapter, its settings and a CI workflow."""

import json
import os
import shlex
import textwrap
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import quote, urlsplit

import typer

from tokconform.core.model import CheckError


class _Starter(NamedTuple):
    adapter: str
    port: str = "./tokconform-adapter"
    build: str = ""
    setup: str = ""  # the workflow step that installs the language, if the runner lacks it
    linking: str = "Add your tokenizer's files or libraries to that command"


_STARTERS = {
    "c": _Starter(
        "tokconform_adapter.c",
        build="cc -O2 -Wall -Wextra -o tokconform-adapter tokconform_adapter.c",
    ),
    "cpp": _Starter(
        "tokconform_adapter.cpp",
        build="c++ -std=c++17 -O2 -Wall -Wextra -o tokconform-adapter tokconform_adapter.cpp",
    ),
    "fortran": _Starter(
        "tokconform_adapter.f90",
        build="gfortran -O2 -Wall -Wextra -o tokconform-adapter tokconform_adapter.f90",
        setup="- run: sudo apt-get update && sudo apt-get install -y gfortran",
    ),
    "javascript": _Starter(
        "tokconform_adapter.mjs",
        port="node tokconform_adapter.mjs",
        setup="# Node's Unicode tables change a tokenizer's answers: use the same version here\n"
        "# as where you record the baseline.\n"
        '- uses: actions/setup-node@v6\n  with:\n    node-version: "24"\n'
        "- if: hashFiles('package.json') != ''\n  run: npm install",
    ),
    "python": _Starter("tokconform_adapter.py", port="python3 tokconform_adapter.py"),
    "rust": _Starter(
        "tokconform_adapter.rs",
        build="rustc --edition 2021 -O -o tokconform-adapter tokconform_adapter.rs",
        linking="In a Cargo project, move the file to examples/, set `port` to\n"
        "target/release/examples/tokconform_adapter, and build with\n"
        "`cargo build --release --example tokconform_adapter`",
    ),
    "go": _Starter(
        "tokconform_adapter.go",
        build="go build -o tokconform-adapter tokconform_adapter.go",
        setup="- uses: actions/setup-go@v6\n  with:\n    go-version: stable",
        linking="",
    ),
    "java": _Starter(
        "TokconformAdapter.java",
        port="java -cp . TokconformAdapter",
        build="javac -Xlint:all TokconformAdapter.java",
        setup="- uses: actions/setup-java@v5\n"
        '  with:\n    distribution: temurin\n    java-version: "21"',
        linking="Add your tokenizer to the class path of `port` and of that command",
    ),
}
_ALIASES = {"c++": "cpp", "js": "javascript", "node": "javascript", "py": "python"}
_WORKFLOW = ".github/workflows/tokconform.yml"


def command(
    language: Annotated[
        str, typer.Argument(metavar="LANGUAGE", help=f"One of {', '.join(_STARTERS)}.")
    ],
    folder: Annotated[
        Path, typer.Option("--dir", metavar="DIR", help="The root of your repository.")
    ] = Path(),
    source: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Where the workflow installs tokconform from, as git+https://HOST/PATH@COMMIT."
            "  [default: where this copy came from]",
        ),
    ] = None,
) -> None:
    """Write a starter adapter, a tokconform.toml and a CI workflow. Overwrites nothing."""
    from tokconform.system.storage import write_atomically

    starter = _starter_for(language)
    # With no braces left, the workflow cannot read any of it as an expression.
    source = quote(os.fsencode(source or _installed_from() or ""), safe="+:/@#=%[]")
    files = _render(starter, source)
    for parent in (folder / _WORKFLOW).parents:
        if os.path.lexists(parent) and not parent.is_dir():
            raise CheckError(f"{parent} is not a folder. Move it, or choose another --dir.")

    kept = {name for name in files if os.path.lexists(folder / name)}
    for name, content in files.items():
        if name in kept:
            typer.echo(f"Kept  {name} (it exists already)")
        else:
            write_atomically(folder / name, content)
            typer.echo(f"Wrote {name}")

    typer.echo("\nNext:" if folder == Path() else f"\nNext, in {_shown(folder)}:")
    for number, step in enumerate(_next_steps(starter, source, kept), 1):
        typer.echo(f"  {number}. " + step.replace("\n", "\n     "))


def _starter_for(language: str) -> _Starter:
    from difflib import get_close_matches

    name = language.lower()
    if starter := _STARTERS.get(_ALIASES.get(name, name)):
        return starter
    close = get_close_matches(name, [*_STARTERS, *_ALIASES], n=1)
    hint = f" Did you mean {_ALIASES.get(close[0], close[0])}?" if close else ""
    raise CheckError(
        f"There is no starter for {language!r}.{hint} Choose from {', '.join(_STARTERS)}."
    )


def _installed_from() -> str | None:
    """The git address of this very copy, as pip spells it, and safe to commit."""
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution("tokconform").read_text("direct_url.json") or "")
        url = urlsplit(origin["url"].removeprefix("git+"))
        vcs, commit = origin["vcs_info"]["vcs"], origin["vcs_info"]["commit_id"]
    except (metadata.PackageNotFoundError, ValueError, KeyError, TypeError):
        return None
    if vcs != "git" or url.scheme not in ("https", "http", "ssh", "git") or not url.hostname:
        return None
    # Any other user name may be a token. So may the query, which is dropped too.
    user = "git@" if url.scheme == "ssh" and url.username == "git" else ""
    address = f"git+{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}@{commit}"
    if subdirectory := origin.get("subdirectory"):
        address += f"#subdirectory={subdirectory}"
    return address


def _render(starter: _Starter, source: str) -> dict[str, str]:
    from tokconform.system.storage import bundled

    def template(name: str) -> str:
        return (bundled("impl/starters") / name).read_text(encoding="utf-8")

    steps = f"{starter.setup}\n" if starter.setup else ""
    if starter.build:
        steps += f"- name: Build the adapter\n  run: {starter.build}\n"
    workflow = template("workflow.yml").replace("@STEPS@\n", textwrap.indent(steps, " " * 6))
    return {
        starter.adapter: template(starter.adapter),
        "tokconform.toml": template("tokconform.toml").replace("@PORT@", starter.port),
        _WORKFLOW: workflow.replace("@SOURCE@", json.dumps(source)),
    }


def _next_steps(starter: _Starter, source: str, kept: set[str]) -> list[str]:
    steps = [f"Fill in the two lines marked YOUR CALL in {starter.adapter}."]
    if "tokconform.toml" in kept:
        steps.append(f'See that your tokconform.toml has: port = "{starter.port}"')
    else:
        steps.append("Name your vocabulary in tokconform.toml, if it is not gpt2.")
    if starter.build:
        linking = f"\n{starter.linking}, here and in the workflow." if starter.linking else ""
        steps.append(f"Build the adapter:\n  {starter.build}{linking}")
    steps.append("Check your tokenizer:\n  tokconform check --config tokconform.toml --strict")
    steps.append(
        "Accept the failures and gaps that stay for now:\n  tokconform check --update-baseline"
    )
    commit = "Commit these files and the baseline."
    if _WORKFLOW in kept:
        steps.append(commit)
    elif source:
        steps.append(f"{commit} The workflow installs tokconform from\n{source}")
    else:
        steps.append(
            f"{commit} tokconform is not on PyPI, so the workflow fails\n"
            f"until you write its address, as git+https://HOST/PATH@COMMIT, beside\n"
            f"TOKCONFORM_SOURCE in {_WORKFLOW}."
        )
    return steps


def _shown(folder: Path) -> str:
    name = str(folder)
    return shlex.quote(name) if name.isprintable() else ascii(name)
