"""The catalogue is held to its catch rate, and diagnosis to naming rightly or not at all."""

import json
import shlex

import pytest

import tokconform
from support import mutants, serving, vocab
from support.harness import bench_for, check, faulty, first_catch, home, judge_names, named
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.diagnose.shrink import shrink
from tokconform.faults import Choice, by_stage
from tokconform.faults.edits import on_input
from tokconform.vocabularies import Spec, open_vocabulary, probes

GPT2 = Spec("gpt2")


def homes():
    return sorted({choice.fault.home for choice in by_stage()})


@pytest.mark.slow
@pytest.mark.parametrize("name", homes())
def test_quick_catches_every_catalogued_fault(name):
    spec = home(name)
    assert first_catch(bench_for(spec, faulty(spec), Level.QUICK)) is None
    choices = [choice for choice in by_stage() if choice.fault.home == name]
    missed = [c for c in choices if not first_catch(bench_for(spec, faulty(spec, c), Level.QUICK))]
    assert missed == []


@pytest.mark.parametrize(
    "names",
    [
        "js-whitespace,unicode-table-version=14.0",
        "greedy-longest-match,python-whitespace",  # the frequent must not hide the rare
        "nul-truncates,bom-stripped-on-decode,stream-not-flushed",
        "too-many-tokens-fails=2048",
        "contraction-missing=ll+ve",
        "early-ggml",
        "missing-byte-dropped-late,digits-step-ascii",
        "dummy-prefix-swallows-space",
        "ids-one-based",
        "long-piece-ties-rightmost=499",
        "special-text-cut-out,any-whitespace-as-prefix",
    ],
)
@pytest.mark.slow
def test_faults_are_named_and_told_apart(names):
    choices = [Choice.parse(name) for name in names.split(",")]
    spec = home(choices[0].fault.home)
    run = check(spec, faulty(spec, *choices), Level.QUICK)
    assert judge_names(run, choices) == "right"
    assert len(run.findings) == len(choices)
    assert sum(f.count for f in run.findings) == run.verdicts["wrong"] + run.verdicts["error"]


def test_faults_that_no_case_tells_apart_are_named_together():
    choice = Choice.parse("unicode-table-version=12.1")
    (finding,) = check(GPT2, faulty(GPT2, choice), Level.QUICK).findings
    assert finding.title.startswith("uses Unicode 12.0 or 12.1,")


@pytest.mark.slow
def test_a_limit_is_not_named_unless_the_evidence_pins_it(monkeypatch):
    monkeypatch.setattr("tokconform.diagnose.port.EFFORT_OF_A_STEP", 40_000)
    monkeypatch.setattr("tokconform.diagnose.port.BISECTION_STEPS", 0)
    run = check(GPT2, faulty(GPT2, Choice.parse("too-many-tokens-fails=5000")), Level.QUICK)
    assert run.findings and named(run) <= {"too-many-tokens-fails=5000"}


def test_a_bug_at_the_edge_of_a_block_is_shrunk_to_the_first_block():
    def fails(data):
        return any(data[at : at + 3] == b"'ll" for at in range(30, len(data), 32))

    start = ("é" * 143 + "'ll see").encode()
    assert shrink(Op.ENCODE, start, fails)[30:] == b"'ll"


@pytest.mark.slow
def test_a_sample_of_mechanical_faults_is_caught():
    results = [mutants.trial(0, number) for number in range(0, 48, 4)]
    assert [about for _, result, about in results if result != "caught"] == []


@pytest.mark.parametrize(
    ("name", "format_name"),
    [
        ("gpt2", "tokenizer.json"),
        ("gpt2", "vocab-merges"),
        ("cl100k_base", "tiktoken"),
        ("mistral-v1", "sentencepiece"),
        ("mistral-v1", "tokenizer.json"),
    ],
)
def test_the_reference_reading_each_probe_from_its_file_has_no_finding(name, format_name):
    import tokref

    pattern = name if format_name == "tiktoken" else None
    for probe in probes.applicable(open_vocabulary(Spec(vocab(name))), [format_name]):
        spec = Spec(vocab(name), probe=probe, formats=(format_name,))
        port = tokref.load(open_vocabulary(spec).files(format_name)[0], pattern=pattern)
        assert first_catch(bench_for(spec, port, Level.QUICK)) is None, probe


@pytest.mark.slow
def test_probes_show_what_the_real_vocabulary_hides():
    port = serving("{tiktoken}", "--pattern", "gpt2", "--fault", "whole-piece-lookup-missing")
    report = tokconform.check("gpt2", port=port, level="quick", corpus="probes")
    failing = {run.vocabulary: named(run) for run in report.runs if run.findings}
    assert failing == {"gpt2/probe:whole-piece": {"whole-piece-lookup-missing"}}
    assert report.status == 1


def by_size(large, small):
    """A port that is one thing on the real rank file, and another on a probe."""
    script = f'[ "$(wc -l < "$1")" -gt 50000 ] && exec {large}; exec {small}'
    return shlex.join(["sh", "-c", script, "sh", "{tiktoken}"])


def test_a_port_that_picks_its_pattern_by_the_file_is_not_blamed_on_probes():
    port = by_size(serving("gpt2"), serving("--pattern", "cl100k_base") + ' "$1"')
    report = tokconform.check("gpt2", port=port, level="quick", corpus="probes")
    assert (report.status, [run.failures for run in report.runs if run.failures]) == (1, [])
    assert {gap.reason for run in report.runs[1:] for gap in run.gaps} == {"pattern-guessed"}
    assert "cl100k_base's pattern" in report.runs[1].gaps[0].detail


@pytest.mark.slow
def test_a_pattern_that_the_file_holds_may_not_be_guessed():
    wrong = serving("--fault=wrong-split-pattern") + ' "$1"'
    script = f'[ "$(wc -c < "$1")" -lt 1300000 ] && exec {wrong}; exec {serving("gpt2")}'
    port = shlex.join(["sh", "-c", script, "sh", "{gguf}"])
    report = tokconform.check("gpt2", port=port, level="quick", corpus="probes", fail_fast=True)
    assert [run.conforms for run in report.runs] == [True, False]


@pytest.mark.slow
def test_a_probe_names_no_cause_that_its_parent_rules_out():
    port = by_size(serving("gpt2"), serving("--pattern=gpt2", "--fault=nul-dropped") + ' "$1"')
    report = tokconform.check("gpt2", port=port, level="quick", corpus="probes", jobs=2)
    assert report.status == 1
    assert not any(map(named, report.runs))


def test_a_port_that_cannot_load_a_probe_is_unsupported_there():
    port = by_size(serving("gpt2"), "false")
    report = tokconform.check("gpt2", port=port, level="quick", corpus="probes")
    assert report.status == 1
    assert [run.verdicts["unsupported"] for run in report.runs[1:]] == [1] * 5


def test_causes_in_the_list_of_divergences(tmp_path):
    port = faulty(GPT2, Choice.parse("js-whitespace"))
    tokconform.check("gpt2", python=port, corpus="adversarial", out=tmp_path)
    lines = [json.loads(line) for line in (tmp_path / "divergences.jsonl").read_text().splitlines()]
    first = next(line for line in lines if line["input"] == {"hex": "c2852773"})
    assert (first["expected"], first["got"]) == ([126, 227, 338], [126, 227, 6, 82])
    assert (first["causes"], first["offset"]) == (["js-whitespace"], 2)


def test_a_fault_that_raises_by_accident_is_neither_caught_nor_a_cause():
    with pytest.raises(AttributeError):
        check(GPT2, on_input(faulty(GPT2), lambda text: text.lowercase()), Level.QUICK)
