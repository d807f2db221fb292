"""The adapters of published ports in compiled languages, and the report that is made with them."""

import re
import runpy
import tomllib

import pytest

import tokconform
from support import ROOT, missing
from tokconform.report import markdown, store
from tokconform.report.scoreboard import scoreboard

PUBLISHED = ROOT / "impl/published"
LISTED = tomllib.loads((PUBLISHED / "ports.toml").read_text())
PORTS = LISTED["port"]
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
    "llama.cpp": "install",
}


@pytest.mark.parametrize("port", PORTS, ids=lambda port: port["label"])
def test_the_listed_version_is_the_one_that_is_installed(port):
    name = re.escape(port["label"].partition(" (")[0])
    version = re.escape(port["version"].removeprefix("b"))
    pins = (PUBLISHED / PINS[port["group"]]).read_text()
    assert re.search(rf"(?i){name}\b[^\n\d]*{version}\b", pins)


def test_the_published_report_is_of_the_listed_ports(monkeypatch):
    monkeypatch.chdir(ROOT)
    script = runpy.run_path("scripts/publish_reports.py")
    report = store.load(ROOT / "reports")
    for label, entries in script["read_packages"]().items():
        runs = [run for run in script["runs_of"](label, report) if not run.probe_of]
        assert [run.vocabulary for run in runs] == [v for e in entries for v in e.checked_on]
        assert entries[0].version in ("", runs[0].package.version)
    assert markdown.scores(scoreboard(report)) in (ROOT / "README.md").read_text("utf-8")
