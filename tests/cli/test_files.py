"""A usage error writes nothing, and once a run has started, the old report is not its result."""

import errno
import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tokconform
from support import byte_vocabulary, patchy
from support import tokconform as command
from tokconform.core.model import CheckError, case_id
from tokconform.core.operations import Op
from tokconform.report import folder

WORDS = ["check", "bytes.tiktoken", "--pattern=gpt2", "--corpus=texts.txt"]
OUT = Path("tokconform-report")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A folder in which a check has just passed."""
    monkeypatch.chdir(tmp_path)
    byte_vocabulary(tmp_path)
    Path("texts.txt").write_text("one\nit's\n")
    assert check().status == 0


def check(*vocabularies, **options):
    options = {"port": patchy(), "pattern": "gpt2", "corpus": "texts.txt", "out": OUT} | options
    return tokconform.check(*vocabularies or ["bytes.tiktoken"], **options)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_no_view_is_green(out=OUT):
    assert json.loads((out / "report.json").read_text())["complete"] is False
    assert ElementTree.parse(out / "junit.xml").getroot().get("errors") == "1"
    for page in (out / "report.md", out / "report.html"):
        assert not page.exists() or "could not be checked" in page.read_text()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["check", "gtp2", "--port=x"], "gtp2"),
        ([*WORDS, "--port=x", "--jobs=0", "--out=mine"], "jobs"),
        ([*WORDS, "--port=x", "--baseline=absent.toml"], "no baseline"),
        ([*WORDS, "--port=x", "--level=full", "--level=quick"], "--level takes one value"),
        (["explain", "gpt2", "a", "--op=encode", "--op=decode"], "--op takes one value"),
        (["check", "--config=absent.toml"], "no configuration file"),
        ([*WORDS, "--port", patchy(), "--out=mine"], "did not write"),
        (["report", OUT, "--out=mine"], "did not write"),
    ],
)
def test_a_usage_error_writes_nothing(words, said):
    Path("mine").mkdir()
    Path("mine/report.json").write_text('{"sales": 3}')
    before = files()
    done = command(*words, cwd=".")
    assert (done.returncode, said in done.stderr, files()) == (2, True, before)


@pytest.mark.parametrize("name", folder.FILES)
def test_a_file_of_another_program_is_spared_even_beside_our_own(name):
    (OUT / name).write_text('<?xml version="1.0"?><testsuites name="pytest tests"/>')
    before = files()
    with pytest.raises(CheckError, match=name):
        check()
    assert files() == before


def test_the_reports_of_both_releases_are_ours():
    released = Path(__file__).parents[1] / "released/files"
    for out in (released / "report", released / "139bd49/report", OUT):
        assert not any(folder._is_foreign(out / name) for name in folder.FILES)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ('port = "x"\ntime_budjet = 3', "time-budget"),
        ('port = "x"\nvocabularies = "gtp2"', "gtp2"),
        ('level = "quick"', "names nothing to check"),
        ('port = "x"\nbaseline = "b.toml"\nupdate-baseline = true', "Remove that line"),
    ],
)
def test_a_mistake_in_the_configuration_voids_the_report_that_it_names(lines, said):
    OUT.rename("theirs")
    Path("ci.toml").write_text(f'out = "theirs"\n{lines}\n')
    done = command("check", "--config=ci.toml", cwd=".")
    assert (done.returncode, said in done.stderr, OUT.exists()) == (2, True, False)
    assert_no_view_is_green(Path("theirs"))


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_green_report(stop):
    # The port says that it has been started, and ends with its input.
    port = "sh -c 'touch started; cat > /dev/null'"
    line = [sys.executable, "-m", "tokconform", *WORDS, "--port", port]

    def as_from_a_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(line, stdout=subprocess.DEVNULL, preexec_fn=as_from_a_terminal) as run:
        while not Path("started").exists() and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(stop)
        assert run.wait(100) == (2 if stop is signal.SIGHUP else -stop)
    assert_no_view_is_green()


def test_a_full_disk_leaves_no_green_report(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(CheckError, match="No space left"):
        check()
    assert list(OUT.iterdir()) == []


def test_each_case_that_is_named_runs(monkeypatch):
    failing, passing = (case_id(Op.ENCODE, text) for text in (b"it's", b"one"))
    words = [*WORDS, "--port", patchy(drops="'"), "--case", failing, "--case", passing]
    assert command(*words, cwd=".").returncode == 1
    assert json.loads((OUT / "report.json").read_text())["runs"][0]["cases"] == 2
    monkeypatch.setattr("tokconform.run.plan.builtin_units", lambda *_: iter(()))  # to save time
    with pytest.raises(CheckError, match="There is no case 0123"):
        check(case=[passing, "0123"])


def test_a_vocabulary_that_the_port_cannot_load_does_not_hide_the_next():
    Path("first.tiktoken").write_bytes(Path("bytes.tiktoken").read_bytes())
    Path("port.sh").write_text(f'[ "$1" = first.tiktoken ] && exit 3\nexec {patchy(drops="o")}')
    words = ["check", "first.tiktoken", *WORDS[1:], "--port", "sh port.sh {name}"]
    done = command(*words, cwd=".")
    assert (done.returncode, "On first.tiktoken: " in done.stderr) == (2, True)
    (run,) = json.loads((OUT / "report.json").read_text())["runs"]
    assert (run["vocabulary"], run["verdicts"]["wrong"]) == ("bytes.tiktoken", 1)


def test_the_root_of_junit_has_only_what_jenkins_allows():
    root = ElementTree.parse(OUT / "junit.xml").getroot()
    assert root.attrib.keys() == {"name", "tests", "failures", "errors"}
