"""The manual's links lead somewhere, its generated pages are current, and its outputs are real."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import tokconform
from support import ROOT, require
from tokconform.checking.options import Options

GENERATOR = runpy.run_path(str(ROOT / "scripts/reference_pages.py"))
READMES = ("README.md", "*/README.md", "benchmarks/*/README.md", "impl/*/README.md")
PAGES = sorted(p for glob in (*READMES, "CHANGELOG.md", "docs/**/*.md") for p in ROOT.glob(glob))
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
BLOCK = re.compile(r"(?ms)^```(\w*) ?(\S*)\n(.*?)^```")  # its language, its file, and its text
# These numbers change with the corpora and with diagnosis, so any number will do in their place.
COUNT = re.compile(r"\d[\d,]*(?= (?:of|cases|planned|findings|new inputs|go wrong)\b)")


def name_of(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for link in re.findall(r"(?<!\\)\]\((?!https?:)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_missing_page_and_a_missing_heading_are_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `x.toml` file\n[1](#the-xtoml-file) [2](a.md#other) [3](b.md)")
    assert list(broken_links(page)) == ["a.md#other", "b.md"]


def test_the_pages_that_the_code_names_exist():
    folders = ("conformance", "reference", "scripts", "impl/starters")
    sources = (p for f in folders for p in (ROOT / f).rglob("*") if p.suffix in (".py", ".toml"))
    named = {name for p in sources for name in re.findall(r"docs/[\w/-]+\.md", p.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [p for p in map(name_of, ROOT.glob("docs/**/*.md")) if f"]({p})" not in readme] == []


@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_a_generated_page_is_current(name):
    saved = (ROOT / "docs/reference" / name).read_text("utf-8")
    assert saved == GENERATOR["page"](name), "Run: python scripts/reference_pages.py"


def test_every_configuration_key_is_on_the_page_of_commands():
    page = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    keys = re.findall(r"(?m)\| `([\w-]+)(?: = false)?` \|$", page)
    assert sorted(keys) == sorted(Options.__struct_encode_fields__)


def shows(shown, printed):
    """Whether this is the printed output, apart from counts, line breaks and lines of `...`."""

    def plain(text):
        return COUNT.sub("N", " ".join(text.split()))

    parts = (re.escape(plain(part)) for part in re.split(r"(?m)^\.\.\.$", shown))
    return bool(re.fullmatch(".*".join(parts), plain(printed)))


def test_an_output_may_differ_only_in_its_counts():
    shown = "...\nFailed on 20 cases\n  got 198\n"
    assert shows(shown, "first\nFailed on 1,021\n cases got 198")
    assert not shows(shown, "Failed on 20 cases got 199")
    assert not shows(shown, "Failed on 20 cases got 198\nand more")


def apply_diff(diff, path):
    old, new = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != left_out)
        for left_out in "+-"
    )
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def run_session(session, folder):
    """Run the commands of a console block, and compare what they print with what it shows."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    status = 0
    for step in re.split(r"(?m)^\$ ", session)[1:]:
        command, _, shown = step.partition("\n")
        if command.startswith("npm"):
            require("npm")
            (folder / "package.json").write_text("{}")  # or npm may find one in a folder above
        script = ["sh", "-c", f"(exit {status}); {command}"]
        done = subprocess.run(script, cwd=folder, env=env, capture_output=True, text=True)
        status = done.returncode
        assert status in (0, 1), done.stderr
        assert shows(shown, done.stdout), f"$ {command}\n{done.stdout}{done.stderr}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text("utf-8")], ids=name_of
)
def test_a_page_as_typed(page, tmp_path):
    for language, file, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "console":
            run_session(text, tmp_path)
        elif language == "diff":
            apply_diff(text, tmp_path / file)
        elif file:
            (tmp_path / file).write_text(text)


def test_the_adapter_in_python(tmp_path):
    blocks = BLOCK.findall((ROOT / "docs/connect.md").read_text("utf-8"))
    (adapter,) = (text for language, _, text in blocks if language == "python")
    (tmp_path / "adapter.py").write_text(adapter)
    port = f"{sys.executable} {tmp_path / 'adapter.py'}"
    tokconform.assert_conforms(None, "cl100k_base", port=port, corpus="adversarial")
