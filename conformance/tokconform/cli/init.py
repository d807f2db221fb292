"""`tokconform init`: a starter adapter, a test that reads fixtures, settings and a CI workflow."""

import json
import os
import re
import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple
from urllib.parse import quote

import typer

from tokconform.core.model import CheckError

if TYPE_CHECKING:
    from tokconform.cli.origin import Origin

FIXTURES = "tokconform-fixtures"  # the folder that the tests read
_RUN_PROGRAM = f" && ./tokconform-test {FIXTURES}/*.jsonl"


class _Starter(NamedTuple):
    adapter: str
    test: str
    run_test: str
    port: str = "./tokconform-adapter"
    build: str = ""
    setup: str = ""  # the workflow step that installs the language, if the runner lacks it
    linking: str = "Add your tokenizer's files or libraries to that command"


_STARTERS = {
    "c": _Starter(
        "tokconform_adapter.c",
        test="tokconform_test.c",
        run_test="cc -Wall -Wextra -o tokconform-test tokconform_test.c" + _RUN_PROGRAM,
        build="cc -O2 -Wall -Wextra -o tokconform-adapter tokconform_adapter.c",
    ),
    "cpp": _Starter(
        "tokconform_adapter.cpp",
        test="tokconform_test.cpp",
        run_test="c++ -std=c++17 -Wall -Wextra -o tokconform-test tokconform_test.cpp"
        + _RUN_PROGRAM,
        build="c++ -std=c++17 -O2 -Wall -Wextra -o tokconform-adapter tokconform_adapter.cpp",
    ),
    "fortran": _Starter(
        "tokconform_adapter.f90",
        test="tokconform_test.f90",
        run_test="gfortran -o tokconform-test tokconform_test.f90" + _RUN_PROGRAM,
        build="gfortran -O2 -Wall -Wextra -o tokconform-adapter tokconform_adapter.f90",
        setup="- run: sudo apt-get update && sudo apt-get install -y gfortran",
    ),
    "javascript": _Starter(
        "tokconform_adapter.mjs",
        test="tokconform.test.mjs",
        run_test="node --test tokconform.test.mjs",
        port="node tokconform_adapter.mjs",
        setup="# Node's Unicode tables change a tokenizer's answers: use the same version here\n"
        "# as where you record the baseline.\n"
        '- uses: actions/setup-node@v6\n  with:\n    node-version: "24"\n'
        "- if: hashFiles('package.json') != ''\n  run: npm install",
    ),
    "python": _Starter(
        "tokconform_adapter.py",
        test="test_tokconform.py",
        run_test="python3 -m pytest test_tokconform.py",
        port="python3 tokconform_adapter.py",
        setup="- run: python -m pip install pytest",
    ),
    "rust": _Starter(
        "tokconform_adapter.rs",
        test="tests/tokconform_test.rs",
        run_test="cargo test --test tokconform_test",
        build="rustc --edition 2021 -O -o tokconform-adapter tokconform_adapter.rs",
        linking="In a Cargo project, move the file to examples/, set `port` to\n"
        "target/release/examples/tokconform_adapter, and build with\n"
        "`cargo build --release --example tokconform_adapter`",
    ),
    "go": _Starter(
        "tokconform_adapter.go",
        test="tokconform_test.go",
        run_test="go test -run Tokconform -v .",
        build="go build -o tokconform-adapter tokconform_adapter.go",
        setup="- uses: actions/setup-go@v6\n  with:\n    go-version: stable",
        linking="",
    ),
    "java": _Starter(
        "TokconformAdapter.java",
        test="src/test/java/TokconformTest.java",
        run_test="mvn --batch-mode test -Dtest=TokconformTest",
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
    """Write a starter adapter, a test, a tokconform.toml and a CI workflow. Overwrites nothing."""
    from tokconform.cli.origin import Origin, installed_from
    from tokconform.system.storage import write_atomically

    language = _known_language(language)
    starter, origin = _STARTERS[language], Origin(source) if source else installed_from()
    # With no braces left, the workflow cannot read any of it as an expression.
    origin = origin._replace(address=quote(os.fsencode(origin.address), safe="+:/@#=%[]"))
    files = _render(language, origin.address, folder)
    for parent in (parent for name in files for parent in (folder / name).parents):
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
    steps = [*_next_steps(starter, kept), _last_step(origin, files[_WORKFLOW], kept)]
    for number, step in enumerate(steps, 1):
        typer.echo(f"  {number}. " + step.replace("\n", "\n     "))


def _known_language(language: str) -> str:
    from difflib import get_close_matches

    name = _ALIASES.get(language.lower(), language.lower())
    if name in _STARTERS:
        return name
    close = get_close_matches(name, [*_STARTERS, *_ALIASES], n=1)
    hint = f" Did you mean {_ALIASES.get(close[0], close[0])}?" if close else ""
    raise CheckError(
        f"There is no starter for {language!r}.{hint} Choose from {', '.join(_STARTERS)}."
    )


def go_package(folder: Path) -> str:
    """The package that a new Go file in this folder must say that it is in."""
    for path in sorted(folder.glob("*.go")):
        source = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
        source = re.sub(r"(?s)/\*.*?\*/", "", source)
        clause = re.search(r"(?m)^package (\w+)", source)
        if clause and "//go:build ignore" not in source:
            return clause[1].removesuffix("_test")
    return "tokenizer"


def _render(language: str, source: str, folder: Path) -> dict[str, str]:
    from tokconform.system.storage import bundled

    def template(name: str) -> str:
        return (bundled("impl/starters") / Path(name).name).read_text(encoding="utf-8")

    starter = _STARTERS[language]
    steps = f"{starter.setup}\n" if starter.setup else ""
    if starter.build:
        steps += f"- name: Build the adapter\n  run: {starter.build}\n"
    workflow = template("workflow.yml").replace("@STEPS@\n", textwrap.indent(steps, " " * 6))
    workflow = workflow.replace("@TEST@", starter.run_test)
    settings = template("tokconform.toml").replace("@PORT@", starter.port)
    test = template(starter.test)
    if language == "go":
        test = test.replace("package tokenizer", f"package {go_package(folder)}")
    return {
        starter.adapter: template(starter.adapter),
        starter.test: test,
        "tokconform.toml": settings.replace("@LANGUAGE@", language),
        _WORKFLOW: workflow.replace("@SOURCE@", json.dumps(source)),
    }


def _next_steps(starter: _Starter, kept: set[str]) -> list[str]:
    steps = [
        f"Fill in the two lines marked YOUR CALL in {starter.adapter}.\n"
        "If your tokenizer cannot decode, remove decode from the adapter's operations."
    ]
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
    steps.append(
        "For a test that needs no tokconform, export fixtures of your vocabulary:\n"
        f"  tokconform export gpt2 --as fixtures --out {FIXTURES}/fixtures.jsonl\n"
        f"Fill in the two lines marked YOUR CALL in {starter.test}, and run it:\n"
        f"  {starter.run_test}\n"
        "It fails until then, so delete it if you do not want it."
    )
    return steps


def _last_step(origin: "Origin", workflow: str, kept: set[str]) -> str:
    commit = "Commit these files, the fixtures and the baseline."
    if _WORKFLOW in kept:
        return commit
    if origin.address:
        push = (
            "\nThat commit does not seem to be pushed there yet. Push it first." * origin.unpushed
        )
        return f"{commit} The workflow installs tokconform from\n  {origin.address}{push}"
    line = workflow[: workflow.index("TOKCONFORM_SOURCE:")].count("\n") + 1
    return (
        f"{commit} tokconform is not on PyPI, and this copy has no git\n"
        f"address, so the workflow fails until you fill in line {line} of {_WORKFLOW}:\n"
        f'  TOKCONFORM_SOURCE: "git+https://HOST/PATH@{origin.commit or "COMMIT"}"'
    )


def _shown(folder: Path) -> str:
    name = str(folder)
    return shlex.quote(name) if name.isprintable() else ascii(name)
