"""How much everyday text a run and its findings change, against counts made here."""

import hashlib
from pathlib import Path

import pytest
from msgspec.structs import replace

import tokconform
from support import byte_vocabulary
from support.report_samples import BOM, SLOW, finding, run
from tokconform.cases import everyday
from tokconform.model import Stage
from tokconform.report import impact, markdown, merge
from tokconform.report.model import Report, Tally
from tokconform.report.terminal import summary_text

TEXTS = [case.data.decode() for case in everyday.sample()]


def count(changes):
    return sum(map(bool, map(changes, TEXTS)))


def is_thai(char):
    return "\u0e00" <= char <= "\u0e7f"


class Port:
    """For the vocabulary in which each byte is its own ID, with text spoiled on its way in."""

    def __init__(self, spoil):
        self.spoil = spoil

    def encode(self, text):
        return list(self.spoil(text).encode())


class LosesThai(Port):
    """It loses Thai in both directions, and emoji only in decoding."""

    def __init__(self):
        super().__init__(lambda text: "".join(char for char in text if not is_thai(char)))

    def decode_text(self, ids):
        return self.spoil(bytes(ids).decode(errors="replace")).replace("😂", "")


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vocabulary = byte_vocabulary(tmp_path)

    def check_port(port, corpus=("everyday",), **options):
        return tokconform.check(
            vocabulary, python=port, pattern="gpt2", corpus=list(corpus), **options
        )

    return check_port


def test_the_sample_is_fixed_and_has_every_kind_of_text():
    names = [case.name for case in everyday.sample()]
    assert len(set(TEXTS)) == len(set(names)) == everyday.SIZE == 2000
    kinds = set(map(everyday.kind_of, names))
    assert kinds >= {"code", "code with CRLF", "Markdown", "JSON", "numbers", "chat", "Thai prose"}
    # Figures are compared between releases, and baselines pin these cases.
    assert hashlib.sha256("\0".join(TEXTS).encode()).hexdigest()[:16] == "0a99d1f6b2325fc0"


def test_the_sample_runs_from_standard_up(check):
    right = Port(str)
    assert check(right, level="standard").runs[0].ordinary_text == Tally(2000, 0)
    quick = check(right, ["everyday", "adversarial"], level="quick")
    assert quick.runs[0].ordinary_text == Tally(0, 0)
    assert "everyday texts" not in summary_text(quick)


def test_a_text_counts_once_however_many_operations_fail(check):
    report = check(LosesThai())
    thai = count(lambda text: any(map(is_thai, text)))
    either = count(lambda text: "😂" in text or any(map(is_thai, text)))
    assert 0 < thai < either
    assert report.runs[0].ordinary_text == Tally(2000, either)
    (encoding,) = (f for f in report.runs[0].findings if f.op.takes_text)
    assert encoding.ordinary_text == thai
    assert any(map(is_thai, encoding.ordinary_example.text.raw.decode()))
    page = markdown.render(report)
    assert f"changes {thai} of 2,000 everyday texts" in page
    assert " is decoded as " in page


def test_a_text_that_two_bugs_change_counts_for_both(check):
    port = Port(lambda text: text.replace("\r\n", "\n").strip().partition("\0")[0])
    found = check(port, ["everyday", "adversarial"]).runs[0]
    crlf, edges = count(lambda t: "\r\n" in t.strip()), count(lambda t: t != t.strip())
    assert found.ordinary_text.wrong == count(lambda t: port.spoil(t) != t) < crlf + edges
    assert [f.ordinary_text for f in found.findings] == [edges, crlf, 0]
    assert impact.of_finding(found, found.findings[-1]) == "needs unusual text"


def test_shards_merge_into_the_figures_of_one_run(check):
    def figures(report):
        found = report.runs[0]
        return found.ordinary_text, [(f.ordinary_text, f.ordinary_example) for f in found.findings]

    shards = {Path(str(n)): check(LosesThai(), shard=f"{n}/2") for n in (1, 2)}
    assert figures(merge.join(shards)) == figures(check(LosesThai()))


def test_your_own_text_gets_the_same_figure(check):
    Path("mine.txt").write_text("one\ntwo\0\nthree\nfour\0five\nsix\n")
    report = check(Port(lambda text: text.partition("\0")[0]), ["mine.txt"])
    assert (report.runs[0].own_text, report.runs[0].findings[0].own_text) == (Tally(5, 2), 2)
    assert "changes 2 of 5 texts of yours" in summary_text(report)
    assert "everyday" not in summary_text(report)


@pytest.mark.parametrize(
    ("found", "judged", "words"),
    [
        (
            finding(ordinary_text=14, ordinary_kinds={"Thai prose": 14}),
            2000,
            "changes 14 of 2,000 everyday texts, all Thai prose",
        ),
        (
            finding(ordinary_text=9, ordinary_kinds={"JSON": 1, "chat": 5, "code": 3}),
            2000,
            "changes 9 of 2,000 everyday texts: chat (5), code (3), others (1)",
        ),
        (finding(), 2000, "needs unusual text"),
        (BOM, 2000, "needs unusual IDs"),
        (finding(threshold=4096, stage=Stage.UNKNOWN), 2000, "needs a long input"),
        (finding(), 700, "changes none of 700 everyday texts"),
        (finding(), 0, ""),
        (SLOW, 2000, ""),
    ],
)
def test_the_figure_in_words(found, judged, words):
    assert impact.of_finding(run(ordinary_text=Tally(judged, 14)), found) == words


def test_findings_are_told_by_their_impact_and_not_their_count():
    rare, common = finding("rare", count=1715), finding("common", count=305, ordinary_text=40)
    told = summary_text(Report(runs=[replace(run(rare, common), ordinary_text=Tally(2000, 40))]))
    assert told.index("[common]") < told.index("[rare]")
    assert "It gets 40 of 2,000 everyday texts wrong." in told
