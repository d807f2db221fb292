"""A slow port is not a hung one, and a busy machine is not the port's fault."""

import random
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

import tokconform
from support import byte_vocabulary, patchy
from tokconform.cases.builtin import BuiltinUnit
from tokconform.checking.checker import Check
from tokconform.checking.options import make_options
from tokconform.core.operations import Op
from tokconform.report import growth, store
from tokconform.report.model import Timing
from tokconform.run import pace
from tokconform.system.progress import Progress
from tokconform.targets.base import Functions


@pytest.fixture
def options(tmp_path):
    def of(texts, **more):
        (tmp_path / "texts.txt").write_text("\n".join(texts))
        return {"pattern": "gpt2", "corpus": tmp_path / "texts.txt", **more}

    return of


def test_the_time_allowed_grows_with_the_ports_pace(tmp_path, options):
    port = patchy(seconds_per_byte=0.002)
    chosen = options(["a" * 600], port=port, timeout=0.5, strict=True)
    assert tokconform.check(byte_vocabulary(tmp_path), **chosen).status == 0


@pytest.mark.parametrize("texts", [["odd"], ["one", "odd", "two"]])
def test_a_stall_that_does_not_come_again_fails_no_gate(tmp_path, options, texts):
    port = patchy(on={"odd": "stall-once"}, marker=str(tmp_path / "stalled"))
    chosen = options(texts, port=port, timeout=0.5, strict=True)
    (run,) = tokconform.check(byte_vocabulary(tmp_path), **chosen).runs
    assert (run.verdicts["pass"], run.findings) == (len(texts), [])
    assert "sent again" in run.notes[0]


@pytest.mark.slow
def test_a_slow_port_is_told_its_time_and_stopped_once_it_has_failed(tmp_path, monkeypatch):
    monkeypatch.setattr("tokconform.checking.one_run.FAILING_RUN_SECONDS", 0)
    monkeypatch.setattr("tokconform.checking.one_run.FAILING_DIAGNOSIS_SECONDS", 1)
    said, progress = [], Progress()
    progress.say = said.append
    port = patchy(seconds_per_byte=0.003, drops="\t")
    given = {"vocabularies": byte_vocabulary(tmp_path), "pattern": "gpt2", "port": port}
    options = make_options(given | {"level": "quick", "jobs": 1, "examples": 0})
    report = Check(options, progress=progress).run()
    assert "will take about" in said[0] and "--time-budget" in said[0]
    assert "--level" not in said[0]  # it is at the lowest already
    (run,) = report.runs
    assert (report.status, [gap.reason for gap in run.gaps]) == (1, ["slow-port"])
    assert all(f.verdict == "wrong" and b"\t" in f.input.raw for f in run.findings)


def test_making_the_first_cases_does_not_use_up_a_time_budget(tmp_path, monkeypatch):
    clock, cases = [time.time()], BuiltinUnit.cases

    def slowly(unit, context):
        clock[0] += 60
        return cases(unit, context)

    monkeypatch.setattr("time.time", lambda: clock[0])
    monkeypatch.setattr(BuiltinUnit, "cases", slowly)
    monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path))
    options = {"pattern": "gpt2", "corpus": "adversarial", "time_budget": 1}
    report = tokconform.check(byte_vocabulary(tmp_path), python=lambda t: [*t.encode()], **options)
    assert report.runs[0].verdicts["pass"] > 0


@pytest.mark.slow
def test_a_log_gets_progress_lines_and_an_interrupt_keeps_part_of_a_unit(tmp_path):
    words = ["check", byte_vocabulary(tmp_path), "--pattern=gpt2", "--corpus=adversarial"]
    words += ["--port", patchy(seconds_per_byte=0.004), "--jobs=1"]
    command = [sys.executable, "-m", "tokconform", *words]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert any(" cases, 0 of " in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 2
    (run,) = store.load(tmp_path / "tokconform-report").runs
    assert run.judged > 0
    assert [gap.reason for gap in run.gaps] == ["interrupted"]


def timings(power, delays):
    sizes = [256, 512, 1024, 2048, 4096, 8192]
    return [Timing("x", n, (n / 4096) ** power + d) for n, d in zip(sizes, delays, strict=True)]


def test_delays_do_not_make_linear_growth_look_quadratic():
    rng = random.Random(0)
    for _ in range(200):
        delays = rng.sample([rng.uniform(0, 20), rng.uniform(0, 20), 0, 0, 0, 0], 6)
        assert growth.exponent(timings(1, delays)) < growth.QUADRATIC


def test_quadratic_growth_needs_several_sizes():
    assert growth.exponent(timings(2, [0, 0, 0, 0, 0, 9])) == pytest.approx(2)
    assert growth.exponent(timings(2, [0] * 6)[3:]) is None


@pytest.mark.parametrize(("pauses", "slow"), [(len(pace.LONGER_TEXTS), False), (99, True)])
def test_two_pauses_do_not_make_a_fast_port_slow(monkeypatch, pauses, slow):
    clock = SimpleNamespace(now=0.0, pauses=pauses)

    def encode(text):
        if text not in pace.SHORT_TEXTS and clock.pauses:
            clock.now, clock.pauses = clock.now + 0.02, clock.pauses - 1
        return []

    monkeypatch.setattr(pace, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    assert pace.measure(Functions({Op.ENCODE: encode}), encode, 1, None).slow is slow
