"""Repairing a port: the last failures, narrowed checks, and what the terminal tells."""

import re
import shlex
import sys
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

import tokconform
from support import byte_vocabulary
from support import tokconform as command
from support.harness import faulty, small_gpt2
from tokconform.checking import early, one_run
from tokconform.checking.checker import Check
from tokconform.checking.options import make_options
from tokconform.cli import COMMANDS, EXAMPLES, app
from tokconform.core.model import CheckError
from tokconform.faults import Choice
from tokconform.report import store
from tokconform.report.terminal import summary_text
from tokconform.system.progress import Progress

PORT = """\
import sys
print("ready 1 encode decode", flush=True)
for line in sys.stdin:
    number, op, _, *payload = line.split()
    if op == "encode":
        data = bytes.fromhex("".join(payload))
        data = data.removeprefix(b"\\xef\\xbb\\xbf")
        data = data.replace(b"\\r\\n", b"\\n")
        data = data[:700]
        print(number, "ok", *data, flush=True)
    elif all(int(n) < 256 for n in payload):
        print(number, "ok", bytes(map(int, payload)).hex(), flush=True)
    else:
        print(number, "error no such ID", flush=True)
"""
# What a maintainer would read in a finding, and the line of the port that it leads them to.
CLUES = {
    r"U\+FEFF|byte.order mark": "removeprefix",
    r"CRLF|CR LF": "replace",
    "700": "[:700]",
}
TEXTS = ["plain", "a\0b", "\ufeffc", "\ufeffd\0e", "f~g", "h~"]


@pytest.mark.slow
def test_a_port_with_three_bugs_is_repaired_by_what_the_terminal_prints(tmp_path):
    port = tmp_path / "port.py"
    port.write_text(PORT)
    byte_vocabulary(tmp_path)
    (tmp_path / "tokconform.toml").write_text(
        'vocabularies = ["bytes.tiktoken"]\npattern = "gpt2"\njobs = 1\n'
        f'port = "{shlex.quote(sys.executable)} -S port.py"\n'
    )

    def run(line, status):
        program, *words = shlex.split(line)
        done = command(*words, cwd=tmp_path)
        assert (program, done.returncode) == ("tokconform", status), done.stdout + done.stderr
        return done.stdout

    def after(label, text):
        return re.search(rf"(?m)^ *{label} +(tokconform .*)", text)[1]

    screen = run("tokconform check --level quick", 1)
    assert "3 failing findings" in screen and "everyday texts" in screen
    for left in (2, 1, 0):
        finding = re.search(r"(?ms)^error\[.*?\n\n", screen)[0]
        advice = " ".join(finding.split())
        (culprit,) = (code for clue, code in CLUES.items() if re.search(clue, advice))
        lines = port.read_text().splitlines(keepends=True)
        port.write_text("".join(line for line in lines if culprit not in line))
        if left == 2:  # This one finding is fixed, and the report still has the others.
            assert re.search(r"(?m)^fixed ", run(after("rerun", finding), 0))
        screen = run(after("After a repair:", screen), int(left > 0))
        assert re.findall(r"(?m)^(fixed|failing|changed|not-run) ", screen).count("fixed") == 1
        assert len(re.findall(r"(?m)^failing ", screen)) == left
    assert "\nConforms: " in run(after("Now check it all:", screen), 0)


def port(*causes, also=str):
    tokenizer = faulty(small_gpt2(), *map(Choice.parse, causes))
    return lambda text: tokenizer.encode(also(text))


@pytest.fixture
def check(tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))

    def check(python, **options):
        usual = {"pattern": "gpt2", "corpus": tmp_path / "texts.txt", "level": "quick"}
        usual["out"] = tmp_path / "out"
        return tokconform.check(small_gpt2().name, python=python, **usual | options)

    return check


def outcomes(report):
    return {outcome.name: outcome.result for outcome in report.rechecked}


def test_last_failed_tells_each_fix_and_can_be_given_again(check, tmp_path):
    check(port("nul-dropped", "bom-stripped"))
    for _ in range(2):
        report = check(port("nul-dropped", "bom-stripped"), last_failed=True)
        assert outcomes(report) == {"nul-dropped": "failing", "bom-stripped": "failing"}
    # One finding, and a check that cannot judge them all, leave the list as it is.
    assert outcomes(check(port("bom-stripped"), finding="bom-stripped")) == {
        "bom-stripped": "failing"
    }
    declined = check(_declines, last_failed=True)
    assert (declined.status, set(outcomes(declined).values())) == (1, {"not-run"})
    assert len(store.load(tmp_path / "out").runs[0].failures) == 2
    # One text meets both bugs, and must not keep the fixed one alive.
    report = check(port("bom-stripped"), last_failed=True)
    assert outcomes(report) == {"nul-dropped": "fixed", "bom-stripped": "failing"}
    assert "nul-dropped" not in summary_text(report).partition("error[")[2]
    with pytest.raises(CheckError, match=r"no failing finding nul-dropped\. It has: bom-stripped"):
        check(port("bom-stripped"), finding="nul-dropped")
    # A bug that has become another is not fixed, and its old cause is no longer claimed.
    report = check(port(also=lambda text: text.replace("\ufeff", "?")), last_failed=True)
    assert outcomes(report) == {"bom-stripped": "changed"}
    assert report.status == 1 and not report.runs[0].findings[0].causes
    report = check(port(), last_failed=True)
    assert (report.status, [*outcomes(report).values()]) == (0, ["fixed"])
    assert "Conforms" not in summary_text(report)
    # With nothing left to repeat, all runs, as in pytest.
    report = check(port(also=lambda text: text.strip("~")), last_failed=True, diagnosis=False)
    assert (report.status, report.runs[0].judged) == (1, len(TEXTS))


def test_last_failed_does_not_count_an_unjudged_case_as_mended(check):
    check(port("nul-dropped"), diagnosis=False)
    report = check(port("nul-dropped"), last_failed=True, max_bytes=3)
    assert "1 of 2 cases asked again fail, and 1 got no verdict" in summary_text(report)


def _declines(text):
    raise NotImplementedError


def test_no_diagnosis_keeps_the_verdict_and_shows_inputs(check, monkeypatch):
    monkeypatch.setattr(one_run, "diagnose", lambda *_: pytest.fail("it searched"))
    report = check(port("nul-dropped"), diagnosis=False)
    ((finding,),) = (run.findings for run in report.runs)
    assert (report.status, finding.count, finding.input.raw) == (1, 2, b"a\0b")
    assert "error[undiagnosed]: wrong answers in encode" in summary_text(report)


def test_the_verdict_comes_before_diagnosis(tmp_path, monkeypatch):
    class Listener(Progress):
        def say(self, sentence):
            said.append(sentence)

    def diagnose(result, *_):
        said.append("diagnosis")
        return one_run.undiagnosed(result)

    said = []
    monkeypatch.setattr(one_run, "diagnose", diagnose)
    (tmp_path / "texts.txt").write_text("a\0b")
    given = {"vocabularies": small_gpt2().name, "pattern": "gpt2", "jobs": 1}
    options = make_options(given | {"corpus": str(tmp_path / "texts.txt")})
    Check(options, tokenizer=port("nul-dropped"), progress=Listener()).run()
    verdict, example, then = said
    assert verdict.startswith("FAIL ") and r'"a\u0000b"' in example and then == "diagnosis"


@pytest.mark.parametrize(
    ("seconds", "updates", "offers"), [(0, False, 1), (0, True, 0), (1000, False, 0)]
)
def test_a_long_diagnosis_says_once_how_to_stop_it(tmp_path, monkeypatch, seconds, updates, offers):
    def diagnose(result, _, given):
        for _ in range(2):
            given.on_progress("finding causes")
        return one_run.undiagnosed(result)

    said = []
    monkeypatch.setattr(one_run, "diagnose", diagnose)
    monkeypatch.setattr(early, "LONG_DIAGNOSIS_SECONDS", seconds)
    monkeypatch.setattr(Progress, "say", lambda _, sentence: said.append(sentence))
    (tmp_path / "texts.txt").write_text("a\0b")
    usual = {"pattern": "gpt2", "corpus": tmp_path / "texts.txt"}
    usual |= {"baseline": tmp_path / "b.toml", "update_baseline": True} if updates else {}
    tokconform.check(small_gpt2().name, python=port("nul-dropped"), **usual)
    assert sum("--no-diagnosis" in sentence for sentence in said) == offers


class Bytes:
    """It reverses each text that holds one of its words."""

    def __init__(self, *words, mark=""):
        self.words, self.mark = words, mark

    def encode(self, text):
        wrong = any(word in text for word in self.words)
        return list((text[::-1] + self.mark if wrong else text).encode())


class Decoding(Bytes):
    def decode(self, ids):
        return bytes(ids[:-1])


@pytest.fixture
def on_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(one_run, "diagnose", lambda result, *_: one_run.undiagnosed(result))
    byte_vocabulary(tmp_path)

    def check(python, **options):
        usual = {"pattern": "gpt2", "level": "quick", "corpus": "adversarial"}
        return tokconform.check("bytes.tiktoken", python=python, **usual | options)

    return check


def test_a_check_is_narrowed_to_one_operation(on_bytes):
    both = {"corpus": ["adversarial", "decoding"]}
    assert on_bytes(Decoding(), op="decode", **both).status == 1
    report = on_bytes(Decoding(), op="encode", **both)
    assert (report.status, [*report.runs[0].judged_by_operation]) == (0, ["encode"])
    assert "Only the operations that were named ran." in summary_text(report)
    with pytest.raises(CheckError, match="--op decode cannot be judged"):
        on_bytes(Bytes(), op="decode")


def test_the_first_line_tells_a_fix_from_a_regression(on_bytes):
    def told(python):
        report = on_bytes(python, baseline="b.toml")
        assert report.status == 1
        return " ".join(summary_text(report).split())

    on_bytes(Bytes("'s", "12"), baseline="b.toml", update_baseline=True)
    fix, other_way, regression = map(
        told, [Bytes("12"), Bytes("'s", "12", mark="!"), Bytes("12", "\t")]
    )
    assert fix.startswith("Nothing that passed before fails now") and "Fixed: " in fix
    assert other_way.startswith("Nothing that passed before fails now")
    assert "changed[" in other_way and "error[" not in other_way
    assert regression.startswith("Newly broken: ") and "error[" in regression
    assert "Fix the new failures first" in regression


def test_a_case_of_an_accepted_cause_was_wrong_before(check, tmp_path):
    gate = {"baseline": tmp_path / "b.toml"}
    check(port("nul-dropped"), update_baseline=True, **gate)
    (finding,) = check(port("nul-truncates"), diagnosis=False, **gate).runs[0].findings
    assert finding.changes == {"wrong-before": 2}
    # The baseline cannot know whether one of the user's own texts ran before.
    report = check(port("nul-dropped", also=lambda t: t.strip("~")), diagnosis=False, **gate)
    assert summary_text(report).startswith("Perhaps newly broken: 1 case ")


@pytest.mark.parametrize(("edition", "status"), [(2, 0), (3, 1)])
def test_quick_runs_everyday_texts_but_not_under_an_older_baseline(on_bytes, edition, status):
    Path("b.toml").write_text(f"format = {edition}\n")
    report = on_bytes(Bytes("Dear "), corpus=["adversarial", "everyday"], baseline="b.toml")
    assert (report.status, bool(report.runs[0].waiting)) == (status, not status)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_parse(name):

    assert f"  tokconform {name} " in CliRunner().invoke(app, [name, "--help"]).output
    parser = typer.main.get_command(app).commands[name]
    for example in EXAMPLES[name]:
        assert parser.make_context(name, shlex.split(example)).params


def test_the_common_flags_come_first():
    told = CliRunner().invoke(app, ["check", "--help"]).output.partition("Common options:")[2]
    common, _, rest = told.partition("\n\n")
    assert len(re.findall(r"(?m)^  --", common)) == 12 and "--shard" in rest
