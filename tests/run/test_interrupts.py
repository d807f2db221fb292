"""However and whenever a check is stopped, it ends at once and leaves no process behind."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support import byte_vocabulary, misbehaving, pids


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@contextmanager
def checking(folder, vice, preamble=""):
    """A check on two workers, started after the Python code `preamble`."""
    command = [sys.executable, "-c", f"{preamble}\nfrom tokconform.cli import main\nmain()"]
    command += ["check", byte_vocabulary(folder), "--pattern", "gpt2", "--jobs", "2"]
    command += ["--timeout", "300", "--port", misbehaving(vice, folder / "pids")]
    options = {"cwd": folder, "start_new_session": True, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **options) as runner:
        try:
            yield runner
        finally:
            with suppress(ProcessLookupError):
                os.killpg(runner.pid, signal.SIGKILL)


def assert_ended_well(runner, folder):
    assert b"Traceback" not in runner.communicate(timeout=60)[1]
    assert runner.returncode == 2
    assert json.loads((folder / "tokconform-report/report.json").read_text())["complete"] is False
    wait_until(lambda: not any(map(alive, pids(folder / "pids"))))


@pytest.mark.parametrize(("send", "stop"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
@pytest.mark.parametrize(
    ("vice", "trail", "count"),
    [("sleepy", "pids.serving", 3), ("stalls", "pids", 6)],
    ids=["at-work", "still-starting"],
)
def test_interrupting_saves_an_incomplete_report(tmp_path, send, stop, vice, trail, count):
    with checking(tmp_path, vice) as runner:
        wait_until(lambda: len(pids(tmp_path / trail)) >= count)
        send(runner.pid, stop)
        assert_ended_well(runner, tmp_path)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_ports_do_not_outlive_a_killed_check(tmp_path, send):
    with checking(tmp_path, "sleepy") as runner:
        wait_until(lambda: len(pids(tmp_path / "pids.serving")) >= 3)
        send(runner.pid, signal.SIGKILL)
        wait_until(lambda: not any(map(alive, pids(tmp_path / "pids"))))


def test_ctrl_c_is_not_lost_while_workers_are_forked(tmp_path):
    preamble = "import os\nos.register_at_fork(after_in_parent=lambda: os.killpg(0, 2))"
    with checking(tmp_path, "sleepy", preamble) as runner:
        assert_ended_well(runner, tmp_path)


HALF_SENT = """
import multiprocessing.connection, os, time
parent, send = os.getpid(), multiprocessing.connection.Connection._send
def send_half(self, data):
    if os.getpid() == parent:
        return send(self, data)
    send(self, data[:-1])
    os.kill(parent, 15)
    time.sleep(600)
multiprocessing.connection.Connection._send = send_half
"""
DEAF = """
import os, signal
os.register_at_fork(after_in_child=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [15]))
"""


def test_a_worker_that_is_ended_in_the_middle_of_a_result_is_not_waited_for(tmp_path):
    with checking(tmp_path, "plain", HALF_SENT) as runner:
        assert_ended_well(runner, tmp_path)


def test_a_worker_that_does_not_react_is_killed(tmp_path):
    with checking(tmp_path, "stalls", DEAF) as runner:
        wait_until(lambda: len(pids(tmp_path / "pids")) >= 6)
        runner.terminate()
        assert_ended_well(runner, tmp_path)
