"""Each mistake in a derived operation is named, and a bug that it inherits is reported once."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from support.derived_models import CORPUS_OF, Port, checked, small
from support.harness import check, faulty, home, judge_names, offering
from tokconform.core.model import CheckError, Level, Stage
from tokconform.core.operations import Op
from tokconform.faults import BY_OPERATION, DERIVED_FAULTS, Choice, by_stage
from tokconform.faults.fault import INTENDED_ERRORS
from tokconform.report import html, store
from tokconform.report.terminal import summary_text

# The small models stand in for the real ones. GPT-2's rank file has no stand-in.
STAND_INS = {"bert": "bert", "roberta": "roberta", "pythia": "roberta", "t5": "t5", "xlm-r": "t5"}


@pytest.mark.slow
@pytest.mark.parametrize("fault", DERIVED_FAULTS.values(), ids=DERIVED_FAULTS)
def test_quick_catches_and_names_every_catalogued_fault(fault):
    spec = small(STAND_INS[fault.home]) if fault.home in STAND_INS else home(fault.home)
    examples = {"ordinary-token-skipped": "299", "special-not-skipped": "1", "limit-capped": "77"}
    examples["pair-template"] = "2:0+B:0+3:0+A:1+3:1"
    choice = Choice(fault, examples.get(fault.name, fault.example))
    corpora = [corpus for op, corpus in CORPUS_OF.items() if fault in BY_OPERATION[op]]
    run = check(spec, offering(faulty(spec, choice), Op), Level.QUICK, corpora)
    assert (judge_names(run, [choice]), len(run.findings)) == ("right", 1)


def causes(report):
    return sorted(cause for finding in report.runs[0].findings for cause in finding.causes or ["?"])


class CountsCharacters(Port):
    offsets = "bytes"


def test_a_finding_about_offsets_marks_both_spans():
    report = checked("bert", CountsCharacters("bert"), "offsets")
    assert causes(report) == ["offsets-unit=chars"]
    summary, page = summary_text(report), html.render(report)
    assert 'expected ["é"]  bytes 0 to 2' in summary
    assert 'got      ["\\xc3"] "\\xa9"  bytes 0 to 1' in summary
    assert "<mark>&#34;é&#34;</mark>" in page
    assert "<mark>&#34;\\xc3&#34;</mark> &#34;\\xa9&#34;" in page


class CutsLeftAndDropsEmpty(Port):
    def encode_truncated(self, text, limit):
        return self.encoded(text, limit=limit, direction="left").ids

    def encode_pair(self, first, second, limit):
        found = self.encoded(first, second or None, limit=limit)
        return list(zip(found.ids, found.type_ids, strict=True))


def test_causes_are_scoped_shrunk_and_accepted_until_they_are_mended(tmp_path):
    corpora, baseline = ("truncation", "text-pairs"), tmp_path / "known.toml"
    port, options = CutsLeftAndDropsEmpty("bert"), {"baseline": str(baseline)}
    report = checked("bert", port, *corpora, update_baseline=True, **options)
    shown = {f.key: (f.input.texts, f.input.limit) for f in report.runs[0].findings}
    assert shown == {
        "cut-on-the-left@encode_truncated": ([b"aa"], 3),
        "empty-second-text-ignored": ([b"", b""], 0),
    }
    assert checked("bert", port, *corpora, **options).status == 0
    problems = checked("bert", Port("bert"), *corpora, **options).runs[0].problems
    assert sum("now passes" in problem for problem in problems) == 2
    baseline.write_text(baseline.read_text().replace(", 3]", "]"))
    with pytest.raises(CheckError, match="must be written like"):
        checked("bert", port, *corpora, **options)


class KeepsNul(Port):
    """A NUL should be deleted. Here it becomes a letter, and so changes IDs, cuts and spans."""

    def encoded(self, *texts, **options):
        return super().encoded(*(text.replace("\0", "x") for text in texts), **options)


class KeepsNulAndCutsLate(KeepsNul):
    def encode_truncated(self, text, limit):
        return self.encode_wrapped(text)[:limit]


def test_a_bug_in_ids_is_reported_once_and_hides_no_other():
    report = checked("bert", KeepsNulAndCutsLate("bert"), "offsets", "truncation")
    ids, cut = sorted(report.runs[0].findings, key=lambda finding: finding.op.takes_limit)
    assert (ids.op, ids.input.raw) == (Op.ENCODE_SPECIAL, b"\0")
    assert cut.causes == ["cut-after-wrapping@encode_truncated"]


def test_no_fault_in_ids_moves_the_spans_of_right_ids():
    """Or `serve` with one fault would be reported for two."""
    right, texts = faulty(small("bert")), ["éé 가 ½", "a\0b  [MASK]\u200b中\U00020000!"]
    compared = 0
    for varied in filter(None, (faulty(small("bert"), choice) for choice in by_stage())):
        for text in texts:
            with suppress(*INTENDED_ERRORS):
                rows = varied.encode_offsets(text)
                assert [row[0] for row in rows] == varied.encode_special(text)
                if varied.encode_special(text) == right.encode_special(text):
                    assert rows == right.encode_offsets(text)
                    compared += 1
    assert compared > 100


class Unopened(Port):
    def __init__(self):
        from tokenizers.processors import TemplateProcessing

        super().__init__("bert")
        self.library.post_processor = TemplateProcessing(
            "$A [SEP]", "$A [SEP] $B:1 [SEP]:1", [("[SEP]", 3)]
        )


def test_a_wrong_wrapper_is_reported_once():
    (finding,) = checked("bert", Unopened(), "truncation", "text-pairs").runs[0].findings
    assert (finding.op, set(finding.corpora)) == (Op.ENCODE_WRAPPED, {"truncation", "text-pairs"})


class ThirdTypeIsTwo(Port):
    def encode_pair(self, first, second, limit):
        rows = super().encode_pair(first, second, limit)
        return [(n, 2 if at == 4 else kind) for at, (n, kind) in enumerate(rows)]


def test_a_mistake_that_no_fault_reproduces_gets_no_name():
    (finding,) = checked("bert", ThirdTypeIsTwo("bert"), "text-pairs").runs[0].findings
    assert (finding.causes, finding.stage) == ([], Stage.PAIR)
    assert finding.got.types[4] == 2 == sum(map(len, finding.input.texts))


class IsInterrupted(ThirdTypeIsTwo):
    def encode_special(self, text):
        if text == "a":  # no corpus here asks this, but diagnosis does
            raise KeyboardInterrupt
        return super().encode_special(text)


def test_ctrl_c_during_diagnosis_keeps_the_failures(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        checked("bert", IsInterrupted("bert"), "text-pairs", out=str(tmp_path))
    report = store.load(tmp_path)
    (finding,) = report.runs[0].findings
    assert (report.interrupted, finding.count) == (True, report.runs[0].verdicts["wrong"])


class LeavesTheLimitOn(Port):
    def encode_pair(self, first, second, limit):
        if limit:
            self.library.enable_truncation(limit)
        found = self.library.encode(first, second)
        return list(zip(found.ids, found.type_ids, strict=True))


@pytest.mark.slow
def test_a_limit_that_outlives_its_request_is_shown_with_that_request(tmp_path):
    port = tmp_path / "port.py"
    port.write_text(
        f"import runpy\nport = runpy.run_path({__file__!r})['LeavesTheLimitOn']('bert')"
    )
    (finding,) = checked("bert", f"{port}:port", "text-pairs").runs[0].findings
    assert finding.stage is Stage.STATE
    assert [bool(request.input.limit) for request in finding.history] == [True]


@pytest.mark.slow
def test_a_port_that_has_no_other_decoder_is_tried_on_ordinary_tokens_in_decode_plain():
    spec = home("bert")
    right = faulty(spec, Choice.parse("first-prefix-dropped"))

    def decode_plain(ids):
        return right.decode_plain(n for n in ids if not right.spelling(n).startswith("[unused"))

    run = check(spec, SimpleNamespace(decode_plain=decode_plain), Level.QUICK)
    names = {Choice.parse(finding.causes[0]).name for finding in run.findings}
    assert names == {"first-prefix-dropped", "tokens-decoded"}
