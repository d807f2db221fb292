"""The scoreboard: its rows, their order, and its words."""

import pytest
from msgspec.structs import replace

from support.report_samples import ACCEPTED, BOM, SLOW, UNICODE, WHITESPACE, finding, run
from tokconform.core.operations import Op
from tokconform.report import markdown
from tokconform.report.model import Package, Report, Side, Tally, Unjudged
from tokconform.report.scoreboard import scoreboard
from tokconform.report.terminal import print_scoreboard


def package(name, *findings, language="Go", wrong=0, **fields):
    return run(
        *findings,
        target=name,
        package=Package(name, "1.0", language, ["byte BPE"]),
        ordinary_text=Tally(2000, wrong),
        **fields,
    )


def table(*runs):
    board = scoreboard(Report(runs=list(runs)))
    headings = [column.heading for column in board.columns]
    return [dict(zip(headings, board.cells(score), strict=True)) for score in board.scores]


def test_one_target_has_no_scoreboard():
    assert scoreboard(Report(runs=[run(BOM), run(BOM, vocabulary="other")])) is None


def test_the_most_faithful_of_each_language_comes_first():
    rows = table(
        package("rust", language="Rust"),
        package("damaging", replace(WHITESPACE, ordinary_text=305), wrong=305),
        package("fussy", UNICODE, BOM),
        package("right"),
    )
    assert [(r["Package"], r["Verdict"], r["Bugs"], r["Everyday texts wrong"]) for r in rows] == [
        ("right", "conforms", "0", "none of 2,000"),
        ("fussy", "diverges on rare input", "2", "none of 2,000"),
        ("damaging", "diverges on everyday text", "1", "305 of 2,000"),
        ("rust", "conforms", "0", "none of 2,000"),
    ]


def test_a_bug_counts_once_and_the_worst_vocabulary_is_named():
    runs = [
        package("a", WHITESPACE, vocabulary="gpt2"),
        package("a", WHITESPACE, vocabulary="org/model", wrong=14),
        package("b"),
    ]
    row = table(*runs)[1]
    assert (row["Bugs"], row["Everyday texts wrong"]) == ("1", "14 of 2,000 (on model)")


def test_a_bug_is_called_rare_only_if_the_sample_could_have_shown_it():
    cut_short = replace(package("cut short", BOM), ordinary_text=Tally(700, 0))
    rows = table(package("pairs", finding(op=Op.ENCODE_PAIR)), cut_short)
    assert [row["Verdict"] for row in rows] == ["diverges", "diverges"]


def test_wrong_texts_whose_ids_are_right_are_told_apart():
    decoding, encoding = replace(BOM, ordinary_text=90), replace(WHITESPACE, ordinary_text=2)
    rows = table(package("a", decoding, wrong=90), package("b", decoding, encoding, wrong=91))
    assert [row["Everyday texts wrong"] for row in rows] == [
        "90 of 2,000 (in decoding)",
        "91 of 2,000 (mostly in decoding)",
    ]


def test_choices_slowness_and_faults_of_the_reference_are_not_bugs():
    declined = Unjudged(reason="declined", words="the port declined", count=3)
    rows = table(
        package("choosy", replace(BOM, deliberate="It follows TextDecoder.")),
        package("slow", SLOW, gaps=[declined]),
        package("blameless", finding(reference_is_wrong=True)),
        package("known", ACCEPTED),
    )
    assert {row["Package"]: (row["Verdict"], row["Bugs"], row["Choices"]) for row in rows} == {
        "choosy": ("differs by choice", "0", "1"),
        "slow": ("partly checked", "0", "–"),
        "blameless": ("conforms", "0", "–"),
        "known": ("diverges on rare input", "1", "–"),
    }


def test_a_port_is_not_charged_with_the_other_ports_bug():
    others = replace(BOM, authority_sides_with=Side.PORT)
    rows = table(package("new", others, against_port="./old"), package("plain", BOM))
    assert (rows[0]["Verdict"], rows[0]["Bugs"]) == ("no bug of its own found", "0")


def test_markdown_has_findings_by_package_and_no_table_too_wide_to_read():
    runs = [package(name, BOM, UNICODE) for name in "abcdefg"]
    text = markdown.render(Report(runs=runs))
    sections = text.split("\n## Findings in ")[1:]
    assert [(part[:3], part.count("### Error")) for part in sections] == [
        (f"`{name}`", 2) for name in "abcdefg"
    ]
    assert "| `bom-stripped` | `a` (9), `b` (9), " in text


@pytest.mark.parametrize(
    ("language", "cell"), [("c_1", "c_1"), ("_c_", "`_c_`"), ("c__1", "`c__1`")]
)
def test_markdown_keeps_code_spans_for_underscores_that_could_be_emphasis(language, cell):
    report = Report(runs=[package("a", language=language), package("b")])
    assert f"| {cell} |" in markdown.scores(scoreboard(report))


def test_the_verdicts_are_counted_and_a_terminal_shows_them_whole(capsys):
    damaging = replace(WHITESPACE, ordinary_text=305)
    runs = [package("a-package/with-a-long-name", damaging, wrong=305), package("b"), package("c")]
    report = Report(runs=runs)
    assert scoreboard(report).summary == "Conforms: 2 of 3. Diverges on everyday text: 1 of 3."
    print_scoreboard(report)
    assert "a-package/with-a-long-name  Go        diverges on everyday" in capsys.readouterr().out


def test_a_report_of_the_first_release_gets_only_the_columns_that_it_can_fill():
    old = Report(runs=[run(BOM), run(target="./c-port")])
    assert list(table(*old.runs)[0]) == ["Package", "Verdict", "Bugs"]
    text = markdown.render(old)
    assert "veryday" not in text
    assert text.index("## Scoreboard") < text.index("## Findings")
