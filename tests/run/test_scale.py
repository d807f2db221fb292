"""However the work is spread, the report is the same."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import tokconform
from support import byte_vocabulary, misbehaving, pids
from support import tokconform as run
from tokconform.system.storage import cache_dir


@pytest.fixture
def arguments(tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text(
        "".join(f"line {n}{' it’s' * (n % 7)}{chr(39) * (n % 901 == 0)}\n" for n in range(42_000))
    )
    target = ["check", byte_vocabulary(tmp_path), "--pattern", "gpt2", "--level", "quick"]
    corpora = ["--corpus", "adversarial", "--corpus", "sweep", "--corpus", corpus]
    return [*target, *corpora, "--port", misbehaving("everywhere")]


def saved(out):
    report = json.loads((out / "report.json").read_text())
    del report["date"], report["command"]
    for checked in report["runs"]:
        del checked["seconds"], checked["target"]
        for finding in checked["findings"]:
            del finding["reproduce"]
    lines = [json.loads(line) for line in (out / "divergences.jsonl").read_text().splitlines()]
    return report, [line | {"target": ""} for line in lines]


@pytest.mark.slow
def test_jobs_and_shards_change_nothing(tmp_path, arguments):
    for out, more in {"one": ["--jobs", 1], "three": ["--jobs", 3]}.items():
        assert run(*arguments, "--out", out, *more, cwd=tmp_path).returncode == 1
    whole = saved(tmp_path / "one")
    assert saved(tmp_path / "three") == whole
    assert whole[1][-1]["name"].endswith("corpus.txt:41447")

    for shard in (1, 2):
        run(*arguments, "--out", f"shard{shard}", "--shard", f"{shard}/2", cwd=tmp_path)
    assert run("report", "shard1", "shard2", "--out", "merged", cwd=tmp_path).returncode == 1
    merged = saved(tmp_path / "merged")
    assert merged[1] == whole[1]
    for key in ("cases", "verdicts", "corpora"):
        assert merged[0]["runs"][0][key] == whole[0]["runs"][0][key]
    summaries = [
        [(f["key"], f["count"], f["input"]) for f in r[0]["runs"][0]["findings"]]
        for r in (merged, whole)
    ]
    assert summaries[0] == summaries[1]


@pytest.mark.slow
def test_a_dask_worker_that_is_killed_loses_and_doubles_no_case(tmp_path, arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address, trail = f"tcp://127.0.0.1:{port}", tmp_path / "ports"
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*words):
            process = subprocess.Popen([sys.executable, "-m", *map(str, words)], **quiet)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("dask", "scheduler", "--port", port, *local)
        workers = {
            start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *local).pid
            for _ in "ab"
        }
        # This port dawdles, so that its worker is killed in the middle of a unit.
        spread = [*arguments[:-1], misbehaving("dawdles", trail), "--scheduler", address]
        checker = start("tokconform", *spread, "--out", "spread")
        deadline = time.monotonic() + 120
        while not (busy := workers & parents(trail)):
            assert time.monotonic() < deadline and checker.poll() is None
            time.sleep(0.01)
        os.kill(busy.pop(), signal.SIGKILL)
        assert checker.wait(120) == 1
    run(*arguments, "--out", "alone", cwd=tmp_path)
    assert saved(tmp_path / "spread") == saved(tmp_path / "alone")


def parents(trail):
    return {int(word[7:]) for word in pids(trail) if word.startswith("parent:")}


def test_standard_input_serves_several_runs(tmp_path):
    done = run(
        "check", "--against", "tiktoken,tokenizers", "--corpus", "-", cwd=tmp_path, stdin="a\nb\n"
    )
    assert done.returncode == 0
    report = json.loads((tmp_path / "tokconform-report/report.json").read_text())
    assert [checked["own_text"]["texts"] for checked in report["runs"]] == [2, 2]


def test_a_damaged_cache_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path / "cache"))
    options = {"pattern": "gpt2", "port": misbehaving("plain"), "corpus": "adversarial"}
    first = tokconform.check(byte_vocabulary(tmp_path), **options)
    sheets = list(cache_dir().rglob("*.zst"))
    assert len(sheets) == 2
    sheets[0].write_bytes(sheets[0].read_bytes()[:50])
    sheets[1].write_bytes(sheets[1].read_bytes()[:-9] + b"corrupted")
    again = tokconform.check(byte_vocabulary(tmp_path), **options)
    assert (again.status, again.runs[0].cases) == (0, first.runs[0].cases)


# Dies as a killed run does, with no clean-up, halfway through writing a file with this ending.
KILLED = """
import os, pathlib, signal, sys, tokconform.cli
ending, whole = sys.argv.pop(1), pathlib.Path.write_bytes
def write_bytes(path, data):
    if ending + "." in path.name + ".":
        whole(path, data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)
    return whole(path, data)
pathlib.Path.write_bytes = write_bytes
tokconform.cli.main()
"""


@pytest.mark.parametrize("ending", [".zst", "known.toml"])
def test_a_killed_run_leaves_the_cache_and_the_baseline_whole(tmp_path, monkeypatch, ending):
    monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path / "cache"))
    baseline = tmp_path / "known.toml"
    baseline.write_text("format = 1\n")
    words = ["check", byte_vocabulary(tmp_path), "--pattern=gpt2", "--corpus=adversarial"]
    words += ["--port", misbehaving("plain"), "--jobs=1", "--baseline", baseline]
    command = [sys.executable, "-c", KILLED, ending, *words, "--update-baseline"]
    assert subprocess.run(command, cwd=tmp_path).returncode == -signal.SIGKILL
    assert baseline.read_text() == "format = 1\n"
    assert run(*words, cwd=tmp_path).returncode == 0


@pytest.mark.slow
def test_checks_at_once_share_a_cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path / "cache"))
    words = ["check", byte_vocabulary(tmp_path), "--pattern=gpt2", "--level=quick"]
    words += ["--corpus=adversarial", "--corpus=decoding", "--port", misbehaving("everywhere")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda out: run(*words, "--out", out, cwd=tmp_path), "ab"))
    assert run(*words, "--out", "warm", cwd=tmp_path).returncode == 1
    assert saved(tmp_path / "a") == saved(tmp_path / "b") == saved(tmp_path / "warm")


def test_the_cache_follows_an_edited_vocabulary(tmp_path):
    path = byte_vocabulary(tmp_path)
    options = {"pattern": "gpt2", "port": misbehaving("plain"), "corpus": "adversarial"}
    assert tokconform.check(path, **options).status == 0
    path.write_text(path.read_text() + "JyM= 256\nICA= 257\n")
    assert tokconform.check(path, **options).status == 1
