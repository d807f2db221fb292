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


def test_every_operation_verdict_and_corpus_has_a_meaning():
    assert glossary.OPERATIONS.keys() >= set(Op)
    assert glossary.VERDICTS.keys() == set(Verdict)
    assert all(map(glossary.corpus, CORPORA))


def test_the_page_explains_the_terms_that_it_uses_and_no_others():
    said = words_of(html.render(samples.small()))
    for meaning in (
        glossary.OPERATIONS["decode_text"],
        glossary.VERDICTS["undefined"],
        "U+323B0..33479",
        glossary.probe(samples.small().runs[2]),
        "IDs [171, 119, 123, 64]",
    ):
        assert meaning
        assert meaning in said
    assert glossary.VERDICTS["crash"] not in said


@pytest.mark.parametrize(
    ("seconds", "conclusion"),
    [
        (lambda n: n * 1e-9, "Every timed input was answered quickly."),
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


def test_the_time_chart_says_what_a_length_counts():
    timings = [Timing("longest-token", 4097, 0.03, unit="ID")]
    assert "an input of 4,097 IDs took 30 ms" in charts.plot(timings).conclusion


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
        assert not re.search(r"veryday|divergences|\b0(\.0)? m?s\b|None", said)
