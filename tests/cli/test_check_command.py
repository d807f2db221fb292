"""What `tokconform check` does around a run: its options, its output, and what it leaves behind."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

import tokconform
from support import byte_vocabulary, misbehaving, patchy
from support import tokconform as command
from tokconform.system.storage import replacing, write_atomically


@pytest.fixture
def words(tmp_path):
    (tmp_path / "texts.txt").write_text("one\nit's\n")
    return ["check", byte_vocabulary(tmp_path).name, "--pattern=gpt2", "--corpus=texts.txt"]


def saved(folder):
    return json.loads((folder / "report.json").read_text())


def test_a_port_that_cannot_be_started_voids_the_old_report(tmp_path, words):
    out = tmp_path / "tokconform-report"
    assert command(*words, "--port", patchy(), cwd=tmp_path).returncode == 0
    today = datetime.now(UTC)
    assert saved(out)["date"] in {str((today - timedelta(hours=n)).date()) for n in (0, 1)}
    assert command(*words, "--port", "./not-built", cwd=tmp_path).returncode == 2
    assert command("report", out, cwd=tmp_path).returncode == 2
    for view in ("report.md", "report.html", "junit.xml"):
        assert "could not be started" in (out / view).read_text()


@pytest.mark.slow
def test_each_port_is_checked(tmp_path, words):
    done = command(*words, "--port", patchy(drops="'"), "--port", patchy(), cwd=tmp_path)
    runs = saved(tmp_path / "tokconform-report")["runs"]
    assert (done.returncode, [run["verdicts"]["wrong"] for run in runs]) == (1, [1, 0])


def test_a_reader_that_leaves_does_not_change_the_status(tmp_path, words):
    line = [sys.executable, "-m", "tokconform", *words, "--port", patchy()]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait(100) == 0


def test_a_shadowed_folder_and_an_unknown_placeholder_are_warned_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "decoding").mkdir()
    port = patchy() + r" {tokenizer_json} '${HOME}' '\p{L}'"
    options = {"pattern": "gpt2", "corpus": "decoding", "level": "quick"}
    shadowed, unknown = tokconform.check(byte_vocabulary(tmp_path), port=port, **options).warnings
    assert "./decoding" in shadowed
    assert "Did you mean {tokenizer.json}" in unknown


@pytest.mark.parametrize("when", ["", "echo ready 1 encode; read line; "])
def test_a_ports_words_cannot_command_a_ci_system(tmp_path, words, when):
    (tmp_path / "port.sh").write_text(when + r"printf 'x\n  ::error::a\n##[error]b\n' >&2; exit 3")
    done = command(*words, "--port", "sh port.sh", cwd=tmp_path)
    lines = (done.stdout + done.stderr).splitlines()
    assert any("error::a" in line for line in lines)
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in lines)


@pytest.mark.parametrize(
    ("port", "more"),
    [
        (misbehaving("remembers"), ["--corpus=state.txt"]),
        (patchy(stalls_above=3000), ["--corpus=lengths", "--level=quick", "--timeout=0.5"]),
        (patchy(on={"poison" * 200: "die"}), ["--corpus=long.txt"]),
        (patchy(drops="'"), []),
    ],
    ids=["state", "slow", "long", "short"],
)
@pytest.mark.slow
def test_a_reproduce_command_reproduces_and_spares_the_report(tmp_path, words, port, more):
    (tmp_path / "state.txt").write_text("poison\nvictim\n")
    (tmp_path / "long.txt").write_text("poison" * 200)
    command(*words, *more, "--port", port, "--out=mine", "--jobs=1", cwd=tmp_path)
    before = saved(tmp_path / "mine")
    again = command(*before["runs"][0]["findings"][0]["reproduce"][1:], cwd=tmp_path)
    assert again.returncode == 1, again.stdout + again.stderr
    assert saved(tmp_path / "mine") == before
    assert not (tmp_path / "tokconform-report").exists()


def test_scratch_files_of_killed_runs_are_swept_and_those_in_use_are_not(tmp_path):
    (tmp_path / ".divergences.jsonl.0badc0de.tokconform-tmp").write_text("half")
    with replacing(tmp_path / "slow") as scratch:
        scratch.write_text("whole")
        write_atomically(tmp_path / "quick", "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["quick", "slow"]
    assert (tmp_path / "slow").read_text() == "whole"


def test_an_error_on_another_file_is_not_put_down_to_the_one_that_is_written(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), replacing(tmp_path / "written"):
        (tmp_path / "absent").read_text()


def test_windows_is_sent_to_wsl(monkeypatch):
    monkeypatch.setattr("tokconform.core.model.os", type("os", (), {"name": "nt"}))
    with pytest.raises(tokconform.CheckError, match="WSL"):
        tokconform.check("gpt2")
