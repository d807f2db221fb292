"""What users stored with the release opens whole, and what they wrote against it runs."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tokconform
from support import byte_vocabulary
from support import tokconform as command

HERE = Path(__file__).parent
FILES = HERE / "files"
# For each baseline, the mistakes of the port that it was made from, and the corpora that ran.
BASELINES = {
    "baseline-cases.toml": ("nul rare", ["adversarial", "cases.jsonl"]),
    "baseline-batches.toml": ("nul rare common", ["adversarial"]),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Work in a copy of the stored files, with this Python as `python`."""
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)
    for script in ("port.py", "program.py"):
        shutil.copy(HERE / script, tmp_path)
    byte_vocabulary(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture
def check(monkeypatch):
    def check_port(mistakes, **options):
        monkeypatch.setenv("MISTAKES", mistakes)
        return tokconform.check(
            "bytes.tiktoken", port="python port.py", pattern="gpt2", level="quick", **options
        )

    return check_port


def report_in(folder):
    return json.loads(Path(folder, "report.json").read_bytes())


def divergences_in(folder):
    lines = Path(folder, "divergences.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def known_part(new, old):
    """Cut `new` down to the keys that `old` has, since a later release may add fields."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: known_part(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(known_part, new, old))
    return new


@pytest.mark.parametrize("baseline", BASELINES)
def test_a_baseline_excuses_the_same_port(check, baseline):
    mistakes, corpora = BASELINES[baseline]
    report = check(mistakes, corpus=corpora, baseline=baseline)
    assert report.status == 0
    assert {finding.accepted for finding in report.runs[0].findings} == {True}
    assert Path(baseline).read_bytes() == (FILES / baseline).read_bytes()


@pytest.mark.parametrize(
    ("baseline", "worse"),
    [
        ("baseline-cases.toml", "new"),
        ("baseline-cases.toml", "other-noise"),
        ("baseline-batches.toml", "other-noise"),
    ],
)
def test_a_baseline_fails_a_port_with_a_new_or_changed_failure(check, baseline, worse):
    mistakes, corpora = BASELINES[baseline]
    report = check(f"{mistakes} {worse}", corpus=corpora, baseline=baseline)
    assert report.status == 1
    assert not all(finding.accepted for finding in report.runs[0].findings)


def test_a_baseline_is_stale_for_a_mended_port(check):
    report = check("nul", corpus=["adversarial"], baseline="baseline-batches.toml")
    assert report.status == 1
    assert report.runs[0].problems


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.slow
def test_an_update_keeps_entries_reasons_and_comments(check, baseline):
    mistakes, corpora = BASELINES[baseline]
    assert check(mistakes, corpus=corpora, baseline=baseline, update_baseline=True).status == 0
    text = Path(baseline).read_text()
    assert "# Our strings are C strings." in text
    assert "# asked for twice" in text
    reasons = {(entry.get("cause"), entry["reason"]) for entry in tomllib.loads(text)["accepted"]}
    assert ("nul-truncates", "Waiting for a fix upstream.") in reasons
    assert "Nobody knows why." in {reason for _, reason in reasons}
    assert check(mistakes, corpus=corpora, baseline=baseline).status == 0


def test_a_report_opens_whole():
    assert command("report", "report", "--out", "again", cwd=".").returncode == 1
    for read in (report_in, divergences_in):
        stored = read(FILES / "report")
        assert known_part(read("again"), stored) == stored
    for page in ("report.html", "report.md", "junit.xml"):
        assert "nul-truncates" in Path("again", page).read_text()


def test_a_case_is_found_in_a_report(check):
    # This case is in no built-in corpus, so only the report can supply it.
    [stored] = [line for line in divergences_in("report") if line["input"] == {"hex": "781b"}]
    assert check("rare", case=stored["case"], out="report").status == 1
    [again] = divergences_in("report")
    for field in ("case", "op", "input", "expected", "got"):
        assert again[field] == stored[field]


def test_shards_merge_into_the_report_of_one_run():
    assert command("report", "shard-1", "shard-2", "--out", "merged", cwd=".").returncode == 1
    merged, whole = report_in("merged"), report_in("report")
    assert merged["complete"]
    for field in ("cases", "verdicts", "corpora"):
        stored = whole["runs"][0][field]
        assert known_part(merged["runs"][0][field], stored) == stored
    assert [line["case"] for line in divergences_in("merged")] == [
        line["case"] for line in divergences_in("report")
    ]


@pytest.mark.parametrize("name", ["vectors.jsonl", "vectors.lines"])
def test_every_vector_is_read(name):
    asked = set()

    class Recorder:
        def __getattr__(self, op):
            if op not in {op for op, _ in stored}:
                raise AttributeError(op)
            return lambda value: answer(op, value)

    def answer(op, value):
        if op.startswith("encode"):
            asked.add((op, value.encode()))
            return list(value.encode())
        asked.add((op, bytes(value)))
        return bytes(value) if op == "decode" else bytes(value).decode(errors="replace")

    vectors = [json.loads(line) for line in Path("vectors.jsonl").read_bytes().splitlines()[1:]]
    stored = {(v["op"], v["text"].encode() if "text" in v else bytes(v["ids"])) for v in vectors}
    report = tokconform.check("bytes.tiktoken", python=Recorder(), pattern="gpt2", corpus=[name])
    assert report.status == 0
    assert asked >= stored


def test_a_configuration_sets_its_options():
    # The file has update-baseline = true, which now needs the flag beside it: see the changelog.
    assert (
        command("check", "--update-baseline", cwd=".", env={"MISTAKES": "common"}).returncode == 0
    )
    report = report_in("configured")
    [run] = report["runs"]
    assert (report["level"], report["seed"], run["label"]) == ("quick", 7, "configured")
    assert (run["verdicts"]["wrong"], sum(run["left_out"].values())) == (1, 1)
    accepted = tomllib.loads(Path("new-baseline.toml").read_text())["accepted"]
    assert [entry.get("gap") for entry in accepted].count(None) == 1


def test_a_configuration_names_a_python_port_a_case_and_a_shard():
    shutil.copy("tokconform-python.toml", "tokconform.toml")
    assert command("check", cwd=".").returncode == 0
    report = report_in("report")
    assert (report["shard"], report["runs"][0]["cases"]) == ([1, 1], 1)


def test_a_configuration_may_name_a_scheduler():
    # The impossible shard is refused once all keys are accepted, and before a cluster is needed.
    shutil.copy("tokconform-scheduler.toml", "tokconform.toml")
    done = command("check", cwd=".")
    assert done.returncode == 2
    assert "3/2" in done.stderr


def test_a_program_written_against_the_python_api_runs():
    done = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr
