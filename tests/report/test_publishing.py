"""scripts/publish_reports.py, on a toy package in a folder of its own."""

import ast
import importlib
import json
import sys
from pathlib import Path

import pytest

from support import ROOT, byte_vocabulary
from support.report_samples import finding
from tokconform.core.model import Stage, Verdict
from tokconform.core.operations import Op
from tokconform.report import store
from tokconform.report.data import Data

TOY = """
import os
def encode(text, mistake):
    if mistake == "raises" and "\\0" in text:
        raise ValueError("raised in " + os.path.abspath(__file__))
    return list((text.replace("\\r\\n", "\\n") if mistake == "crlf" else text).encode())
"""
ADAPTER = """
import sys, toy
print("ready 1 encode", flush=True)
for line in sys.stdin:
    number, _, _, *payload = line.split()
    try:
        print(number, "ok", *toy.encode(bytes.fromhex("".join(payload)).decode(), sys.argv[1]))
    except ValueError as error:
        print(number, "error", ascii(error))
    sys.stdout.flush()
"""
CALLS = """
[{mistake}]
language = "python"
program = "import toy\\n$call\\n"
encode = 'print(*toy.encode($text, "{mistake}"))'
"""
MODELS = """
format = 1
level = "quick"
model.Bytes = { vocabulary = "bytes.tiktoken", family = "byte BPE" }
"""


def row(label, mistake, calls="", more=""):
    return f"""
[[port]]
label = "{label}"
language = "Python"
version = "1.0"
checked_on = ["Bytes"]
command = "{Path(sys.executable).name} -S adapter.py {mistake}"
calls = "{calls or mistake}"
flags = ["--pattern", "gpt2", "--corpus", "cases.jsonl"]
{more}
"""


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module


@pytest.fixture
def publish(tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(script("publish_reports"), "gather_vocabularies", lambda: None)
    byte_vocabulary(tmp_path)
    Path("toy.py").write_text(TOY)
    Path("adapter.py").write_text(ADAPTER)
    texts = ["one", "a\r\nb", "\r\n", "a\0b"]
    Path("cases.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    Path("README.md").write_text("before\n<!-- scoreboard -->\nold\n<!-- /scoreboard -->\nafter\n")
    Path("impl/published").mkdir(parents=True)
    calls = (CALLS.format(mistake=mistake) for mistake in ("crlf", "raises", "none"))
    Path("impl/published/calls.toml").write_text("".join(calls))

    def run_script(rows, *arguments):
        Path("impl/published/ports.toml").write_text(MODELS + "".join(rows))
        monkeypatch.setattr(sys, "argv", ["publish", *arguments])
        script("publish_reports").main()
        return {run.package.name: run.findings for run in store.load(Path("reports")).runs}

    return run_script


@pytest.mark.slow
def test_a_finding_is_confirmed_only_if_the_package_itself_shows_it(publish, tmp_path, capsys):
    found = publish([row("a", "crlf"), row("b", "raises"), row("framed", "crlf", calls="none")])
    confirmed = {name: [f.direct_call.confirmed for f in own] for name, own in found.items()}
    assert confirmed == {"a": [True], "b": [True], "framed": [False]}
    assert "2 of 3 direct calls showed their finding." in capsys.readouterr().out
    assert "## Not confirmed" in Path("reports/packages/framed.md").read_text()
    assert 'print(*toy.encode("\\r\\n", "crlf"))' in Path("reports/packages/a.md").read_text()
    assert "raised in toy.py" in Path("reports/packages/b.md").read_text()
    for file in [*Path("reports").glob("*.*"), *Path("reports/packages").iterdir()]:
        assert str(tmp_path) not in file.read_text()
    readme = Path("README.md").read_text()
    assert readme.startswith("before\n<!-- scoreboard -->\nOf 3 published packages")
    assert readme.endswith("\n<!-- /scoreboard -->\nafter\n")


@pytest.mark.slow
def test_results_are_kept_unless_they_are_asked_for_again(publish, capsys):
    rows = [row("a", "crlf"), row("b", "crlf")]
    publish(rows)
    Path("toy.py").write_text(TOY.replace('mistake == "crlf"', "False"))  # fixed in both
    Path("reports/build").rename("elsewhere")  # as in a new clone
    found = publish(rows, "a")
    assert (len(found["a"]), len(found["b"])) == (0, 1)
    choice = f"deliberate = {{ {json.dumps(found['b'][0].key)} = 'Its manual says so.' }}"
    found = publish([rows[0], row("b", "crlf", more=choice)], "--no-run")
    assert found["b"][0].deliberate == "Its manual says so."
    refuted = f"refuted.{found['b'][0].causes[0].partition('=')[0]} = 'It is right on x.'"
    (withdrawn,) = publish([rows[0], row("b", "crlf", more=refuted)], "--no-run")["b"]
    assert (withdrawn.causes, withdrawn.direct_call.confirmed) == ([], True)
    assert withdrawn.detail.endswith("It is right on x.")
    with pytest.raises(SystemExit, match="no such finding"):
        publish([row("a", "crlf", more=choice), rows[1]], "--no-run")
    with pytest.raises(SystemExit, match="c has no result yet"):
        publish([*rows, row("c", "none")], "--no-run")
    capsys.readouterr()
    publish([rows[0], row("c", "none")], "--resume")
    checked = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Checking")]
    assert checked == ["Checking c on Bytes"]


SPANS = Data(ids=[5, 6], spans=[(0, 1), (1, 3)])
FAILING = {"verdict": Verdict.ERROR, "message": r"ValueError('no token\nfor \xe9')"}
LOG = "It exited with status 101. panicked at adapter.rs:8:\nmissing field `type`\nnote: run again"
UNLOADABLE = FAILING | {"message": LOG, "stage": Stage.LOAD, "component": "model.type"}


@pytest.mark.parametrize(
    ("fields", "status", "stdout", "stderr", "shown"),
    [
        ({"got": [1, 2]}, 0, b"[1 2]\n", "", True),
        ({"got": [1, 2]}, 0, b"12\n", "", False),
        ({"got": []}, 1, b"", "SyntaxError", False),
        ({"got": SPANS}, 0, b"5 6 at 0..1 1..3\n", "", True),
        ({"got": SPANS}, 0, b"5 6 at 0..1 1..2\n", "", False),
        ({"got": Data(hex="2061")}, 0, b" a\n", "", True),
        ({"got": Data(hex="2061")}, 0, b"a\n", "", False),
        (FAILING, 1, b"", "Traceback\nValueError: no token\nfor é", True),
        (FAILING, 1, b"", "ModuleNotFoundError: no module for toy", False),
        (FAILING, 0, b"", "ValueError: no token for", False),
        (FAILING | {"message": "'undefined' is no ID"}, 0, b"7 undefined\n", "", True),
        (UNLOADABLE, 101, b"", "panicked at calls.rs:1:\nmissing field `type`", True),
        (UNLOADABLE, 101, b"", "panicked at calls.rs:1:\nno such file\nnote: run again", False),
    ],
)
def test_a_program_must_fail_just_as_the_finding_says(
    script, fields, status, stdout, stderr, shown
):
    confirming = script("scoreboard.confirming")
    outcome = confirming.Outcome(status, stdout, stderr, 0.0)
    assert confirming.shows(finding(**fields), outcome) is shown


@pytest.mark.parametrize("text", ['a"\\\n\0\x7f\x85\U0001f600$text', "ab" * 40, ""])
def test_a_program_holds_the_very_input(script, text):
    table = {"language": "python", "program": "$call", "encode": "$text"}
    source = script("scoreboard.programs").write(table, Op.ENCODE, Data(text.encode().hex()), "")
    literal, _, times = source.partition(" * ")
    assert source.isascii()
    assert ast.literal_eval(literal) * int(times or 1) == text
