"""The example ports, built and gated as a user's project would be."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, require
from support.format_samples import real, saved

pytestmark = pytest.mark.slow

SANITIZERS = "-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -Werror"
TURING = (
    b"Alan Turing theorized that computers would one day become very powerful, "
    b"but even he could not imagine"
)
TURING_IDS = (
    "36235 39141 18765 1143 326 9061 561 530 1110 1716 845 3665 11 475 772 339 714 407 5967"
)


def run(project, *words):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    done = subprocess.run(words, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def built(factory, name, *settings):
    project = factory.mktemp(name) / name
    ignore = shutil.ignore_patterns("build", "tokconform-report")
    shutil.copytree(ROOT / "impl" / name, project, ignore=ignore)
    run(project, require("make"), *settings)
    return project


@pytest.fixture(scope="module")
def c_port(tmp_path_factory):
    return built(tmp_path_factory, "c", f"CC={require('gcc')}", "CFLAGS=-O2 -Werror")


@pytest.fixture(scope="module")
def sanitized_port(tmp_path_factory):
    return built(tmp_path_factory, "c", f"CC={require('gcc')}", f"CFLAGS={SANITIZERS}")


@pytest.fixture(scope="module")
def fortran_port(tmp_path_factory):
    flags = "FFLAGS=-O2 -fcheck=bounds -Werror"
    return built(tmp_path_factory, "fortran", f"FC={require('gfortran')}", flags)


def ask(project, files, *requests):
    lines = "".join(f"{n} {request}\n" for n, request in enumerate(requests))
    command = [project / "build/adapter", *files]
    return subprocess.run(command, input=lines, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("port", "options"),
    [("c_port", []), ("fortran_port", []), ("sanitized_port", ["--level", "quick"])],
)
def test_the_port_conforms(request, port, options):
    project = request.getfixturevalue(port)
    run(project, "tokconform", "check", *options)
    report = json.loads((project / "tokconform-report/report.json").read_text())
    assert report["complete"]
    assert all(each["verdicts"]["pass"] and not each["findings"] for each in report["runs"])


@pytest.mark.parametrize("port", ["sanitized_port", "fortran_port"])
def test_the_turing_sentence_and_unknown_ids(request, port):
    # The hub's own pair is raw UTF-8, where the one that tokconform writes has escapes.
    hub = real("gpt2").folder()
    pair = [hub / "vocab.json", hub / "merges.txt"]
    done = ask(
        request.getfixturevalue(port),
        pair if port == "fortran_port" else real("gpt2").files("llmc"),
        f"encode {len(TURING)} {TURING.hex()}",
        f"decode 19 {TURING_IDS}",
        *(f"decode 2 0 {unknown}" for unknown in (50257, 2**32, -1, 10**30)),
        "encode 0",
    )
    assert done.stdout.lower().splitlines()[1:] == [
        f"0 ok {TURING_IDS}",
        f"1 ok {TURING.hex()}",
        *(f"{n} error unknown id" for n in range(2, 6)),
        "6 ok",
    ]


def test_the_c_port_refuses_a_damaged_file(sanitized_port, tmp_path):
    data = real("gpt2").files("llmc")[0].read_bytes()
    for damaged in [b"", data[:1024], data[:-1], data + b"x", data[:8] + b"\xff" * 4 + data[12:]]:
        done = ask(sanitized_port, [saved(tmp_path, damaged)])
        assert (done.returncode, done.stdout) == (2, "")
        assert done.stderr.startswith("adapter: ")
