"""The adapters of published ports in compiled languages, and the report that is made with them."""

import re
import tomllib

import pytest

import tokconform
from support import ROOT, missing
from tokconform.report import store
from tokconform.report.scoreboard import markdown
from tokconform.report.scoreboard.published import Published

PUBLISHED = ROOT / "impl/published"
LISTED = tomllib.loads((PUBLISHED / "ports.toml").read_text())
PORTS = [port for port in LISTED["port"] if "version" in port]
CORPORA = ("adversarial", "added-tokens", "decoding", "short")


def causes_of(label, built, monkeypatch):
    """What a quick check names in a port of cl100k_base. `built` is what `install` makes for it."""
    port = next(port for port in PORTS if port["label"] == label)
    if not (PUBLISHED / built).exists():
        missing(f"the output of `impl/published/install {port['group']}`")
    monkeypatch.chdir(ROOT)
    report = tokconform.check("cl100k_base", port=port["command"], level="quick", corpus=CORPORA)
    findings = [f for run in report.runs for f in run.findings if f.verdict.fails]
    assert report.complete
    assert all(finding.causes for finding in findings)
    causes = {cause for finding in findings for cause in finding.causes}
    # The version of Unicode is the toolchain's.
    return {cause for cause in causes if not cause.startswith("unicode-table-version=")}


@pytest.mark.slow
def test_a_port_in_go(monkeypatch):
    assert causes_of("tiktoken-go/tokenizer", "go/build/tiktoken-go-tokenizer", monkeypatch) == {
        "delete-in-no-class",
        "first-line-break-ends-run",
        "special-id-not-decodable",
    }


@pytest.mark.slow
def test_a_port_in_rust(monkeypatch):
    assert causes_of("tiktoken-rs", "cargo/build/release/tiktoken-rs", monkeypatch) == set()


@pytest.mark.slow
def test_a_port_in_java(monkeypatch):
    assert causes_of("JTokkit", "maven/build/JTokkit.class", monkeypatch) == {"ill-formed=jdk:FFFD"}


PINS = {
    "npm": "npm/package.json",
    "pypi": "pypi/requirements.txt",
    "go": "go/go.mod",
    "cargo": "cargo/Cargo.toml",
    "maven": "maven/pom.xml",
    "gomlx": "go/gomlx/go.mod",
    "tokenizers": "install",
    "llama.cpp": "install",
}


@pytest.mark.parametrize("port", PORTS, ids=lambda port: port["label"])
def test_the_listed_version_is_the_one_that_is_installed(port):
    name = re.escape(port["label"].partition(" ")[0])
    version = re.escape(port["version"])
    pins = (PUBLISHED / PINS[port["group"]]).read_text()
    assert re.search(rf"(?i){name}\b[^\n\d]*{version}\b", pins)


@pytest.mark.parametrize("port", LISTED["port"], ids=lambda port: port["label"])
def test_each_port_has_direct_calls_that_use_nothing_of_ours(port):
    calls = tomllib.loads((PUBLISHED / "calls.toml").read_text())
    table = calls[port.get("calls", port["label"])]
    assert "$call" in table["program"]
    assert not re.search("(?i)tokconform|protocol|adapter", str(table))


@pytest.fixture(scope="module")
def board():
    return Published.of(store.load(ROOT / "reports"))


def test_the_scoreboard_is_of_the_listed_packages(board):
    versions = {port["label"]: port["version"] for port in PORTS}
    assert {(r.package.name, r.package.version, r.package.model) for r in board.report.runs} == {
        (port["label"], versions[port["label"]], model)
        for port in LISTED["port"]
        for model in port["checked_on"]
    }
    assert markdown.in_brief(board) in (ROOT / "README.md").read_text("utf-8")


def test_each_published_finding_has_a_direct_call_and_its_files(board):
    calls = [finding.direct_call for run in board.report.runs for finding in run.findings]
    assert calls
    assert None not in calls
    paths = re.findall("`(reports/files/.+?)`", " ".join(call.files for call in calls))
    assert {ROOT / path for path in paths} == set(ROOT.glob("reports/files/*/*"))
