"""How much everyday text a run and its findings change, against counts made here."""

import hashlib
import re
from functools import reduce
from pathlib import Path

import pytest
from msgspec.structs import replace

import tokconform
from support import byte_vocabulary, derived_models
from support.harness import faulty, small_gpt2
from support.report_samples import BOM, SLOW, finding, run
from tokconform.cases import everyday
from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.faults import Choice
from tokconform.faults.edits import on_input
from tokconform.report import impact, markdown, merge
from tokconform.report.align import alignment
from tokconform.report.data import Data
from tokconform.report.model import Example, Report, Tally
from tokconform.report.terminal import summary_text

SPACED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
TEXTS = [case.data.decode() for case in everyday.sample()]


def count(changes):
    return sum(map(bool, map(changes, TEXTS)))


class Port:
    """For the vocabulary in which each byte is its own ID, with text spoiled on its way in."""

    def __init__(self, spoil):
        self.spoil = spoil

    def encode(self, text):
        return list(self.spoil(text).encode())


def without_cr(text):
    return text.replace("\r\n", "\n")


def tidied(text):
    return reduce(lambda text, spaced: text.replace(spaced, spaced.strip()), SPACED, text)


class WrongBothWays(Port):
    """It translates line ends in encoding, and drops spaces before punctuation in decoding."""

    def __init__(self):
        super().__init__(without_cr)

    def decode_text(self, ids):
        return tidied(bytes(ids).decode(errors="replace"))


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


def test_the_sample_runs_at_every_level(check):
    right = Port(str)
    assert check(right, level="standard").runs[0].ordinary_text == Tally(2000, 0)
    quick = check(right, ["everyday", "adversarial"], level="quick")
    assert quick.runs[0].ordinary_text == Tally(2000, 0)
    assert "none of 2,000 everyday texts" in " ".join(summary_text(quick).split())


def test_a_text_counts_once_however_many_operations_fail_and_in_however_many_shards(check):
    report = check(WrongBothWays())
    encoded, decoded = count(lambda t: "\r\n" in t), count(lambda t: tidied(t) != t)
    either = count(lambda text: tidied(without_cr(text)) != text)
    assert either < encoded + decoded
    found = report.runs[0]
    assert found.ordinary_text == Tally(2000, either)
    assert found.ordinary_ids == Tally(2000, encoded)
    assert {f.op.takes_text: f.ordinary_text for f in found.findings} == {
        True: encoded,
        False: decoded,
    }
    (encoding,) = (f for f in found.findings if f.op.takes_text)
    assert b"\r\n" in encoding.ordinary_example.text.raw
    page = markdown.render(report)
    assert f"changes {encoded} of 2,000 everyday texts" in page
    assert " is decoded as " in page

    merged = merge.join({Path(str(n)): check(WrongBothWays(), shard=f"{n}/3") for n in (1, 2, 3)})
    assert merged.runs[0].ordinary_text == found.ordinary_text
    assert merged.runs[0].ordinary_ids == found.ordinary_ids
    assert merged.runs[0].findings == found.findings


def test_a_text_that_two_bugs_change_counts_for_both(check):
    found = check(Port(lambda text: without_cr(text).strip())).runs[0]
    crlf, edges = count(lambda t: "\r\n" in t.strip()), count(lambda t: t != t.strip())
    assert found.ordinary_text.wrong == count(lambda t: without_cr(t).strip() != t) < crlf + edges
    assert [f.ordinary_text for f in found.findings] == [edges, crlf]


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


@pytest.mark.slow
def test_wrong_offsets_are_measured_too(tmp_path):
    library = derived_models.library("roberta")

    class CountsCharacters:
        def encode_offsets(self, text):
            found = library.encode(text, add_special_tokens=False)
            return [(id, *span) for id, span in zip(found.ids, found.offsets, strict=True)]

    vocabulary = derived_models.small("roberta").name
    report = tokconform.check(vocabulary, python=CountsCharacters(), corpus=["everyday"])
    [found] = report.runs[0].findings
    assert found.ordinary_text == count(lambda text: not text.isascii())
    assert re.search(r'gives ".*" at \d+-\d+, not ".*" at \d+-\d+', markdown.render(report))


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text + "~", 'gives an extra "~"'),
        (lambda text: text.removesuffix("?"), 'loses "?"'),
    ],
)
def test_an_example_does_not_call_the_rest_of_an_answer_nothing(spoil, said):
    text, tokens = "Why?", {n: bytes([n]) for n in range(128)}
    right, wrong = (list(side.encode()) for side in (text, spoil(text)))
    span = next(s for s in alignment(right, wrong, tokens) if s.differs)
    example = Example("sample", Op.ENCODE, Data(hex=text.encode().hex()), span.offset, span)
    assert impact.describe_example(example) == f'"Why?" {said}'


@pytest.mark.slow
def test_a_bug_in_ids_does_not_count_texts_in_which_only_the_spans_are_wrong():
    spec = small_gpt2()
    spans = Choice.parse("span-end-included=bytes")
    port = on_input(faulty(spec, spans), lambda text: text.replace("aéb", "ab"))
    options = {"corpus": "everyday", "op": ["encode_special", "encode_offsets"], "pattern": "gpt2"}
    (result,) = tokconform.check(spec.name, python=port, level="quick", jobs=1, **options).runs
    of_ids = [found for found in result.findings if found.op is not Op.ENCODE_OFFSETS]
    assert [found.ordinary_text for found in of_ids] == [count(lambda text: "aéb" in text)]
