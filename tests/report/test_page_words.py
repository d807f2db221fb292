"""What report.html says, which needs no browser."""

import re
from html import unescape
from pathlib import Path

import pytest

from support import report_samples as samples
from tokconform.cases.builtin import CORPORA
from tokconform.core.model import Verdict
from tokconform.core.operations import Op
from tokconform.report import charts, glossary, html, store
from tokconform.report.model import Report, Timing

RELEASED = Path(__file__).parents[1] / "released/files/report"


def words_of(page):
    body = re.sub(r"(?s)<(style|script)>.*?</\1>", "", page)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def test_scripts_have_names_and_the_failing_and_widely_used_lead():
    passing = dict.fromkeys(["Adlm", "Bhks", "Cyrl", "Latn"], samples.verdicts(5))
    failing = dict.fromkeys(["Cher", "Thai"], samples.verdicts(4, wrong=1))
    names = [rate.name for rate in charts.script_rates(passing | failing)]
    assert names == ["Thai", "Cherokee", "Latin", "Cyrillic", "Adlam", "Bhaiksuki"]


def test_every_operation_verdict_and_corpus_has_a_meaning():
    assert glossary.OPERATIONS.keys() >= set(Op)
    assert glossary.VERDICTS.keys() == set(Verdict)
    assert all(map(glossary.corpus, CORPORA))


def test_the_page_explains_the_terms_that_it_uses_and_no_others():
    said = words_of(html.render(samples.small()))
    for meaning in (
        glossary.OPERATIONS["decode_text"],
        glossary.VERDICTS["undefined"],
        glossary.corpus("multilingual"),
        glossary.probe(samples.small().runs[2]),
        "IDs [171, 119, 123, 64]",
    ):
        assert meaning
        assert meaning in said
    assert glossary.VERDICTS["crash"] not in said


@pytest.mark.parametrize(
    ("seconds", "conclusion"),
    [
        (lambda n: n * 1e-9, "Every input is answered quickly."),
        (lambda n: n * 1e-5, "Time grows about in step with length."),
        (lambda n: n * n * 1e-8, "Time grows much faster than length on “digits”"),
    ],
)
def test_the_time_chart_states_its_conclusion_and_draws_few_lines(seconds, conclusion):
    sizes = [1000, 4000, 16000, 64000]
    timings = [Timing(f"kind {k}", n, n * 1e-10) for k in range(20) for n in sizes]
    timings += [Timing("digits", n, seconds(n)) for n in sizes]
    page = html.render(Report(runs=[samples.run(timings=timings)]))
    assert conclusion in words_of(page)
    assert page.count("<polyline") == 4


def test_a_delayed_answer_is_not_drawn():
    steady = [Timing("prose", n, n * 1e-6) for n in (1000, 4000)]
    [series] = charts.plot([*steady, Timing("prose", 1001, 0.5)]).series
    assert series.points == steady


def test_a_report_of_the_first_release_shows_nothing_that_it_lacks(tmp_path):
    report = store.load(RELEASED)
    for run in report.runs:  # as in the published one
        run.seconds, run.timings, run.corpora, run.scripts = 0.0, [], {}, {}
    (tmp_path / "divergences.jsonl").touch()
    store.save(report, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))
    for said in (words_of(page), (tmp_path / "report.md").read_text()):
        assert report.runs[0].findings[0].title in said
        assert not re.search(r"veryday|divergences|\b0(\.0)? m?s\b|Pass rates|None", said)
