"""A baseline is a lock file: newer cases wait until it is updated, and none is excused unseen."""

import tomllib
from pathlib import Path

import pytest

import tokconform
from support import byte_vocabulary, serving
from tokconform.cases import editions
from tokconform.cases.builtin import CORPORA, Corpus
from tokconform.cases.recipe import Recipe, text_case
from tokconform.core.model import CheckError, Level
from tokconform.report.terminal import summary_text


class Port:
    """It reverses each text that holds one of its words."""

    def __init__(self, *words):
        self.words = words

    def encode(self, text):
        return list((text[::-1] if any(word in text for word in self.words) else text).encode())


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """A check whose only corpus has one recipe of each edition."""

    def recipes(context):
        for n in (1, 2, 3):
            cases = [text_case(f"edition {n}, case {k}", "text", "") for k in range(n)]
            yield Recipe(f"recipe-{n}", Level.QUICK, cases.copy, edition=n)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKCONFORM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(CORPORA, "sample", Corpus(recipes, ""))
    byte_vocabulary(tmp_path)

    def check(python, baseline=None, **options):
        if baseline:
            Path("b.toml").write_text(baseline)
        options = {"corpus": "sample", "level": "quick", "baseline": "b.toml"} | options
        return tokconform.check("bytes.tiktoken", pattern="gpt2", python=python, **options)

    return check


@pytest.mark.parametrize(("edition", "judged", "waiting"), [(1, 1, 5), (2, 3, 3)])
def test_newer_cases_wait_until_an_update_takes_them_in(gate, edition, judged, waiting):
    report = gate(Port("edition 3"), f"format = {edition}\n", strict=True)
    assert (report.status, report.runs[0].judged) == (0, judged)
    assert f"{waiting} built-in cases, newer than the baseline" in summary_text(report)
    assert gate(Port(), update_baseline=True).runs[0].judged == 6
    report = gate(Port("edition 3"))
    assert (report.status, report.runs[0].waiting) == (1, [])


def test_one_listed_case_excuses_no_other_though_the_baseline_has_no_coverage(gate):
    gate(Port("edition 1"), update_baseline=True)
    entries = Path("b.toml").read_text().partition("[[accepted]]")[2]
    baseline = f"format = 2\n[[accepted]]{entries}"
    assert gate(Port("edition 1"), baseline).status == 0
    assert gate(Port("edition 1", "edition 2"), baseline).status == 1
    # A corpus that is asked for by name runs, though it is newer than the baseline.
    named = {"corpus": "everyday", "level": "standard"}
    assert gate(Port("Dear"), f"format = 1\n[[accepted]]{entries}", **named).status == 1


def test_a_newer_operation_waits_too(gate):
    class WithOffsets(Port):
        def encode_offsets(self, text):
            return [(byte, 0, 0) for byte in text.encode()]

    Path("texts.txt").write_text("ab\n")
    report = gate(WithOffsets(), "format = 2\n", corpus="texts.txt")
    assert (report.status, report.runs[0].waiting) == (0, ["your own texts in encode_offsets"])
    assert gate(WithOffsets(), "format = 1\n").runs[0].operations == ["encode"]
    assert gate(WithOffsets(), "format = 3\n", corpus="texts.txt").status == 1


def test_a_newer_probe_waits_too(gate, monkeypatch):
    monkeypatch.setattr("tokconform.vocabularies.probes.applicable", lambda *_: ["long-tokens"])
    monkeypatch.setattr(editions, "PROBES", {})
    port = serving("--pattern=gpt2", "{tiktoken}")
    (run,) = gate(None, "format = 2\n", port=port, corpus=["sample", "probes"]).runs
    assert "1 probe" in run.waiting


def test_an_update_leaves_other_vocabularies_at_their_edition(gate):
    other = 'format = 1\n[[accepted]]\nvocabulary = "gpt2/probe:ties"\ncause = "nul-dropped"\n'
    gate(Port(), other, update_baseline=True)
    coverage = tomllib.loads(Path("b.toml").read_text())["coverage"]
    assert {row["vocabulary"]: row["edition"] for row in coverage} == {
        "bytes.tiktoken": editions.EDITION,
        "gpt2": 1,
    }


def test_a_later_edition_is_refused(gate):
    with pytest.raises(CheckError, match="Upgrade tokconform"):
        gate(Port(), 'format = 3\ncoverage = [{vocabulary = "gpt2", edition = 99}]\n')


def test_reasons_and_comments_that_an_update_removes_are_shown(gate):
    class Declining(Port):
        def encode(self, text):
            if "edition 1" in text:
                raise NotImplementedError
            return super().encode(text)

    gate(Port("edition 1"), update_baseline=True)
    text = Path("b.toml").read_text().replace('reason = ""', 'reason = "See #12." # Ask first.')
    text = text.replace("cases = [", "cases = [  # the worst one") + "\n"
    with pytest.warns(UserWarning, match="Removed from the baseline"):
        report = gate(Declining(), "# Ours.\n" + text, update_baseline=True)
    assert len(report.removed) == 3
    assert all(words in summary_text(report) for words in ("See #12.", "Ask first.", "worst one"))
