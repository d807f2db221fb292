"""What every benchmark relies on, and how the benchmark of real ports scores a report."""

import importlib
import os
import subprocess
from types import SimpleNamespace

import pytest

from support import ROOT
from tokconform.core.model import Stage


@pytest.mark.slow
def test_tiktokens_cache_is_filled_before_a_benchmark_starts(tmp_path):
    command = [ROOT / "scripts/benchmark", "unseen_ports", "--help"]
    subprocess.run(command, env={**os.environ, "TIKTOKEN_CACHE_DIR": str(tmp_path)}, check=True)
    assert len([*tmp_path.iterdir()]) == 2


@pytest.fixture
def real(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    names = ("labels", "scoring")
    return SimpleNamespace(**{name: importlib.import_module(f"real.{name}") for name in names})


# A made tokenizer answers with the text itself. Each cause removes some characters from it.
REMOVED_BY = {
    "digits": "0123456789",
    "digits@encode": "0123456789",
    "zero": "0",
    "digits-and-x": "0123456789x",
    "tabs": "\t",
    "tildes": "~",
}


def made_reference(requests, causes):
    def answer(request):
        active = [cause for cause in causes if cause.partition("@")[2] in ("", request.op)]
        removed = "".join(REMOVED_BY[cause] for cause in active)
        return "".join(character for character in request.text if character not in removed)

    return [answer(request) for request in requests]


def finding(text, *causes, stage="normalize", verdict="wrong"):
    return {
        "title": text, "causes": [*causes], "stage": stage, "verdict": verdict, "op": "encode",
        "input": {"hex": text.encode().hex()}, "expected": [1], "got": [],
    }  # fmt: skip


def score_made_port(real, *findings):
    """Score findings about a port with two bugs: it removes digits, and it removes tabs."""
    operations = ["encode", "encode_special"]
    bugs = (
        real.labels.Bug(
            "digits", "", "", ["normalize"], operations, ["0", "a7"], [{"input": r"\d"}]
        ),
        real.labels.Bug("tabs", "", "", ["split"], operations, ["\t", "a\t"], [{"input": r"\t"}]),
    )
    return real.scoring.score(
        real.labels.Port("made", "", "", "", "", bugs),
        {"runs": [{"findings": findings}]},
        [real.labels.Request("encode", text) for text in ("ax", "x1", "b")],
        lambda requests: made_reference(requests, ["digits", "tabs"]),
        made_reference,
    )


def test_true_names_and_right_stages_are_counted_apart(real):
    score = score_made_port(
        real, finding("1", "digits", stage="merge"), finding("\t", stage="split")
    )
    assert (score.named, score.with_right_stage) == (["digits"], ["tabs"])
    assert (score.finding_count, score.wrong_names, score.to_judge) == (2, {}, [])


@pytest.mark.parametrize(
    ("cause", "reason"),
    [
        ("zero", "is a corner of digits: it misses encode 'a7'"),
        ("digits@encode", "has a false scope: digits is in encode_special too"),
        ("digits-and-x", "changes 1 right answers, such as encode 'ax'"),
    ],
)
def test_each_kind_of_wrong_name(real, cause, reason):
    score = score_made_port(real, finding("0", cause), finding("\t", "tabs"))
    assert score.wrong_names == {cause: reason}


def test_a_finding_belongs_to_one_bug_and_its_name_decides_which(real):
    unnamed = score_made_port(real, finding("1\t"))
    named = score_made_port(real, finding("1\t", "tabs"))
    assert [len(findings) for findings in unnamed.findings.values()] == [1, 0]
    assert [len(findings) for findings in named.findings.values()] == [0, 1]


def test_what_fits_no_label_is_left_to_a_reader(real):
    score = score_made_port(
        real,
        finding("~", "tildes"),
        finding("1", "digits"),
        finding("long", verdict="slow"),
    )
    assert (score.finding_count, score.unmatched) == (2, 1)
    assert len(score.to_judge) == 2  # the unmatched finding, and its name


def test_every_label_has_stages_that_a_report_can_give(real):
    ports = [port for name in real.labels.set_names() for port in real.labels.load_set(name)]
    stages = {stage for port in ports for bug in port.bugs for stage in bug.stages}
    assert stages and stages <= set(Stage)
