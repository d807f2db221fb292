"""regressions.jsonl, and the advice that depends on the port's language."""

import json
from pathlib import Path

import pytest
import tokenizers
import typer

import tokconform
from support import byte_vocabulary, serving
from tokconform import cli
from tokconform.core.model import CheckError, Stage, Verdict
from tokconform.core.operations import Op
from tokconform.corpus_files import ReadOptions, case_file
from tokconform.corpus_files.source import open_source
from tokconform.report import regressions, store
from tokconform.report.data import Data
from tokconform.report.model import Finding, Report, Request, Run, Side


def read(folder):
    return [json.loads(line) for line in Path(folder, regressions.NAME).read_text().splitlines()]


def finding(op=Op.ENCODE, given=Data("61"), expected=(1,), **more):  # noqa: B008
    fields = {"causes": [], "stage": Stage.SPLIT, "verdict": Verdict.WRONG, "count": 1, "got": None}
    fields |= {"key": "k", "case": "c", "title": "a bug", **more}
    expected = list(expected) if isinstance(expected, tuple) else expected
    return Finding(op=op, input=given, expected=expected, **fields)


def run_with(*findings, vocabulary="gpt2", **more):
    return Run(vocabulary=vocabulary, target="t", findings=list(findings), **more)


def test_every_shape_of_finding_is_read_back(tmp_path):
    findings = [
        finding(accepted=True),
        finding(given=Data("ff"), expected=None, verdict=Verdict.CRASH),
        finding(Op.DECODE, Data(ids=[1]), Data("ff"), history=[Request(Op.ENCODE, Data("62"))]),
        finding(Op.ENCODE_OFFSETS, expected=Data(ids=[7], spans=[(0, 1)])),
        finding(Op.ENCODE_PAIR, Data("61", second="", limit=2), Data(ids=[7], types=[0])),
    ]
    regressions.write(Report(runs=[run_with(*findings)]), tmp_path, list)
    with (tmp_path / regressions.NAME).open("rb") as file:
        items = list(case_file.read_case_file(open_source(file, "r", None), ReadOptions()))
    assert [(case.data, case.recorded) for _, case in items] == [
        (b"a", b"1"),
        (b"\xff", None),
        (b"b", None),
        (b"1", b"ff"),
        (b"a", b"7 0 1"),
        (b'["a", "", 2]', b"7 0"),
    ]
    assert [case.data for case in case_file.known_to_fail(tmp_path / regressions.NAME)] == [b"a"]


@pytest.mark.parametrize(
    "doubtful",
    [
        run_with(finding(reference_is_wrong=True)),
        run_with(finding(), cautions=["The files disagree."]),
        run_with(finding(authority_sides_with=Side.PORT), against_port="other"),
        run_with(finding(verdict=Verdict.SLOW)),
        run_with(finding(corpora={"components": 1}), vocabulary="components"),
        run_with(finding(stage=Stage.LOAD, expected=None)),
    ],
)
def test_an_answer_that_is_not_known_to_be_right_makes_no_test(doubtful, tmp_path):
    regressions.write(Report(runs=[doubtful]), tmp_path, list)
    assert not list(tmp_path.iterdir())


def test_joined_reports_keep_their_vocabularies_and_probes(tmp_path):
    (tmp_path / "tokenizer.json").write_text("the probe")
    probe = run_with(finding(), vocabulary="a/b/probe:ties", probe_of="a/b")
    for name, runs in {"one": [run_with(finding())], "two": [probe]}.items():
        store.save(Report(runs=runs), tmp_path / name)
        regressions.write(Report(runs=runs), tmp_path / name, lambda _: tmp_path.glob("*.json"))
    with pytest.raises(typer.Exit):
        cli.report.command([tmp_path / "one", tmp_path / "two"], tmp_path / "both")
    header, first, second = read(tmp_path / "both")
    assert (header["vocabulary"], second["vocabulary"]) == ("gpt2", "a/b/probe:ties")
    assert "vocabulary" not in first
    assert (tmp_path / "both" / second["probe"] / "tokenizer.json").read_text() == "the probe"


class Bytes:
    def __init__(self, strips):
        self.strips = strips

    def encode(self, text):
        return list((text.rstrip(" ") if self.strips else text).encode())


@pytest.fixture
def check(tmp_path):
    name, options = str(byte_vocabulary(tmp_path)), {"pattern": "gpt2", "jobs": 1}

    def check(strips, corpus="adversarial", **more):
        port = Bytes(strips)
        return tokconform.check(name, python=port, corpus=corpus, out=tmp_path, **options, **more)

    return check


@pytest.mark.slow
def test_the_file_lasts_through_a_repair_and_goes_with_a_passing_check(check, tmp_path):
    assert check(strips=True).status == 1
    header, vector = saved = read(tmp_path)
    assert header["authority"].startswith("tiktoken 0.")
    assert vector["expected"] == list(vector["text"].encode())
    assert check(strips=True, corpus=tmp_path / regressions.NAME).status == 1
    assert check(strips=False, last_failed=True).status == 0
    assert check(strips=False, corpus=tmp_path / regressions.NAME).status == 0
    assert read(tmp_path) == saved
    assert check(strips=False).status == 0
    assert not (tmp_path / regressions.NAME).exists()


def test_a_users_file_of_that_name_is_spared(check, tmp_path):
    (tmp_path / regressions.NAME).write_bytes(case_file.header("gpt2"))
    with pytest.raises(CheckError, match=r"regressions\.jsonl, which tokconform did not"):
        check(strips=False)


@pytest.mark.slow
def test_a_probes_files_give_its_vectors_answers_and_advice_fits_the_language(tmp_path):
    port = serving("{tokenizer.json}", "--fault", "ascii-only-letters")
    options = {"corpus": ["adversarial", "probes"], "level": "quick", "jobs": 1}
    report = tokconform.check("gpt2", port=port, out=tmp_path, language="go", **options)
    fixes = [c.fix for run in report.runs for f in run.findings for c in f.explanations]
    assert fixes and all("unicode-go" in fix for fix in fixes)
    on_probes = [v for v in read(tmp_path) if "probe" in v and v["op"] == "encode"]
    assert on_probes
    for vector in on_probes:
        library = tokenizers.Tokenizer.from_file(str(tmp_path / vector["probe"] / "tokenizer.json"))
        assert library.encode(vector["text"], add_special_tokens=False).ids == vector["expected"]
    again = tokconform.check("gpt2", port=serving("gpt2"), corpus=tmp_path / regressions.NAME)
    assert again.status == 0 and not any("another answer" in note for note in again.runs[0].notes)
