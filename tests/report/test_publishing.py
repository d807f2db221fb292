"""scripts/publish_reports.py, on toy ports in a folder of its own."""

import json
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from support import byte_vocabulary

SCRIPT = Path(__file__).parents[2] / "scripts/publish_reports.py"
PORT = """
import os, sys
print("ready 1 encode", flush=True)
for line in sys.stdin:
    number, _, _, *payload = line.split()
    text = bytes.fromhex("".join(payload))
    if "crlf" in sys.argv:
        text = text.replace(b"\\r\\n", b"\\n")
    if "raises" in sys.argv and b"\\0" in text:
        print(number, "error", "raised in", os.path.abspath("port.py"), flush=True)
    else:
        print(number, "ok", *text, flush=True)
"""


def row(label, mistake, family="byte BPE", more=""):
    command = shlex.join([Path(sys.executable).name, "-S", "port.py", mistake])
    return f"""
[[port]]
label = "{label}"
language = "Go"
version = "1.0"
families = ["{family}"]
checked_on = ["bytes.tiktoken"]
command = "{command}"
options = {{ pattern = "gpt2", corpus = ["cases.jsonl"] }}
{more}
"""


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    byte_vocabulary(tmp_path)
    Path("port.py").write_text(PORT)
    texts = ["one", "a\r\nb", "\r\n", "a\0b"]
    Path("cases.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    Path("README.md").write_text("before\n<!-- scoreboard -->\nold\n<!-- /scoreboard -->\nafter\n")
    Path("impl/published").mkdir(parents=True)
    main = runpy.run_path(str(SCRIPT))["main"]
    main.__globals__["gather_vocabularies"] = lambda: None

    def run_script(rows, *arguments):
        Path("impl/published/ports.toml").write_text("library = []\n" + "".join(rows))
        monkeypatch.setattr(sys, "argv", ["publish", "--jobs=1", *arguments])
        main()
        lines = Path("README.md").read_text().splitlines()
        assert (lines[0], lines[-1]) == ("before", "after")
        table = [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")]
        return {cells[0].strip("`"): dict(zip(table[0], cells, strict=True)) for cells in table[2:]}

    return run_script


def test_a_package_is_one_row_and_its_report_names_no_local_path(publish, tmp_path):
    rows = [row("two", "crlf"), row("two", "raises", "WordPiece"), row("right", "none")]
    board = publish(rows)
    assert list(board) == ["right", "two"]
    assert (board["two"]["Families"], board["two"]["Bugs"]) == ("byte BPE, WordPiece", "2")
    assert "raised in port.py" in Path("reports/report.md").read_text()
    for file in Path("reports").iterdir():
        assert str(tmp_path) not in file.read_text()
    page = Path("reports/report.html").read_text()
    assert "divergences.jsonl" not in page
    assert ">Time<" not in page


def test_one_package_is_checked_again_and_a_choice_is_marked_without_a_run(publish):
    publish([row("a", "crlf"), row("b", "crlf")])
    Path("port.py").write_text(PORT.replace('"crlf" in sys.argv', "False"))  # mended in both
    board = publish([row("a", "crlf"), row("b", "crlf")], "a")
    assert (board["a"]["Bugs"], board["b"]["Bugs"]) == ("0", "1")
    [cause] = json.loads(Path("reports/report.json").read_text())["runs"][1]["findings"][0][
        "causes"
    ]
    choice = f"deliberate = {{ {json.dumps(cause)} = 'Its manual says so.' }}"
    board = publish([row("a", "crlf"), row("b", "crlf", more=choice)], "--no-run")
    assert (board["b"]["Verdict"], board["b"]["Bugs"]) == ("differs by choice", "0")
    with pytest.raises(SystemExit, match="no such finding"):
        publish([row("a", "crlf", more=choice), row("b", "crlf")], "--no-run")


def test_resuming_checks_only_what_has_no_result(publish, capsys):
    publish([row("a", "crlf"), row("b", "crlf")])
    capsys.readouterr()
    board = publish([row("a", "crlf"), row("b", "none"), row("c", "crlf")], "--resume")
    assert [board[label]["Bugs"] for label in "abc"] == ["1", "0", "1"]
    checked = [line[0] for line in capsys.readouterr().out.splitlines() if " on " in line]
    assert checked == ["b", "c"]
