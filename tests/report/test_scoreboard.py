"""The scoreboard: its rows, their order, and its words."""

import pytest
from msgspec.structs import replace

from support.report_samples import ACCEPTED, BOM, HOSTILE, SLOW, UNICODE, WHITESPACE, finding, run
from tokconform.core.model import Stage, Verdict
from tokconform.core.operations import Op
from tokconform.report import html, markdown, store
from tokconform.report.data import Data
from tokconform.report.model import (
    Component,
    DirectCall,
    Package,
    Report,
    Side,
    Support,
    Tally,
    Unjudged,
)
from tokconform.report.scoreboard import markdown as scoreboard_markdown
from tokconform.report.scoreboard import scoreboard
from tokconform.report.scoreboard.bugs import distinct
from tokconform.report.scoreboard.published import Published
from tokconform.report.terminal import print_scoreboard

DAMAGING = replace(WHITESPACE, ordinary_text=305)


def package(name, *findings, language="Go", wrong=0, model="", **fields):
    usual = {
        "target": name,
        "package": Package(name, "1.0", language, model=model),
        "operations": [Op.ENCODE, Op.DECODE],
        "ordinary_text": Tally(2000, max([wrong, *(f.ordinary_text for f in findings)])),
        "ordinary_ids": Tally(2000, wrong),
        "authority": "tiktoken",
    }
    return run(*findings, **usual | fields)


def table(*runs):
    board = scoreboard(Report(runs=list(runs)))
    headings = [column.heading for column in board.columns]
    rows = [dict(zip(headings, board.cells(score), strict=True)) for score in board.scores]
    return {row["Package"]: row for row in rows}


def verdicts(*runs):
    return {name: row["IDs"] for name, row in table(*runs).items()}


def test_one_port_has_no_scoreboard():
    assert scoreboard(Report(runs=[run(BOM), run(BOM, vocabulary="other")])) is None


def test_the_most_faithful_of_each_language_comes_first():
    rows = table(
        package("rust", language="Rust"),
        package("damaging", DAMAGING, wrong=305),
        package("fussy", WHITESPACE),
        package("right"),
    )
    assert [(name, r["IDs"], r["Everyday texts wrong"]) for name, r in rows.items()] == [
        ("right", "no bug found", "none of 2,000"),
        ("fussy", "wrong on rare input", "none of 2,000"),
        ("damaging", "wrong on everyday text", "305 of 2,000"),
        ("rust", "no bug found", "none of 2,000"),
    ]


def test_what_leaves_the_ids_alone_is_shown_apart():
    spans = [Data(ids=[1], spans=[(0, end)]) for end in (1, 2)]
    offsets = finding(op=Op.ENCODE_OFFSETS, expected=spans[0], got=spans[1])
    decoding = replace(BOM, ordinary_text=1988)
    row = table(package("a", decoding, offsets, UNICODE, SLOW), package("b"))["a"]
    assert row == {
        "Package": "a",
        "Language": "Go",
        "IDs": "no bug found",
        "Everyday texts wrong": "none of 2,000",
        "In decoding": "1, seen in everyday text",
        "In offsets": "0 (+1)",
        "Unicode version": "differs",
        "Long input": "slow",
    }


def test_the_worst_vocabulary_is_named():
    runs = [package("a", WHITESPACE), package("a", DAMAGING, vocabulary="org/model", wrong=14)]
    row = table(*runs, package("b"))["a"]
    assert (row["Bugs in IDs"], row["Everyday texts wrong"]) == ("1", "14 of 2,000 on model")


def error(message, **fields):
    return finding(verdict=Verdict.ERROR, message=message, got=None, **fields)


@pytest.mark.parametrize(
    ("first", "second", "bugs"),
    [
        (finding("buffer=2:16"), finding("buffer@encode=3:8", "b"), 1),
        (finding("one"), finding("another"), 2),
        (UNICODE, finding("normalizer-unicode-version=16.0", "b"), 1),
        (error("overflow at 12"), error("overflow at 1,381", input="b", key="other"), 1),
        (error("overflow"), error("no such token"), 2),
        (finding("named"), finding(title="the same input, with no cause"), 1),
        (finding(title="one rule"), finding(input="b", title="another rule"), 2),
        (
            finding("named", detail="Measured: text is lost."),
            finding("", "b", title="text is lost"),
            2,
        ),
    ],
)
def test_a_bug_counts_once_across_vocabularies(first, second, bugs):
    assert len(distinct([run(first), run(second, vocabulary="other")])) == bugs


def test_one_rule_is_one_finding_on_a_probe_of_the_same_vocabulary():
    probe = run(finding(input="b"), vocabulary="gpt2/probe:ties", probe_of="gpt2")
    assert len(distinct([run(finding()), probe])) == 1


def test_two_values_of_a_cause_in_one_run_are_two_bugs():
    assert len(distinct([run(finding("rewritten=a:b"), finding("rewritten=c:d", "c"))])) == 2


def test_everyday_text_is_called_right_only_if_the_sample_ran():
    cut_short = package("cut short", WHITESPACE, ordinary_ids=Tally(700, 0))
    assert verdicts(cut_short, package("b"))["cut short"] == "wrong on some input"


def test_choices_and_faults_of_others_are_not_bugs_but_accepted_findings_are():
    declined = Unjudged(reason="declined", words="the port declined", count=3)
    others = replace(WHITESPACE, authority_sides_with=Side.PORT)
    assert verdicts(
        package("choosy", replace(WHITESPACE, deliberate="It follows JavaScript.")),
        package("declining", gaps=[declined]),
        package("blameless", finding(reference_is_wrong=True)),
        package("new", others, against_port="./old"),
        package("known", replace(WHITESPACE, accepted=ACCEPTED.accepted)),
        package("decoder", operations=[Op.DECODE]),
    ) == {
        "choosy": "no bug found",
        "declining": "partly checked",
        "blameless": "no bug found",
        "new": "no bug found",
        "known": "wrong on rare input",
        "decoder": "partly checked",
    }


def test_a_port_is_not_red_for_what_its_baseline_accepts():
    known = package("known", replace(DAMAGING, accepted=True), wrong=305)
    board = scoreboard(Report(runs=[known, package("new", DAMAGING, wrong=305)]))
    assert [score.tone for score in board.scores] == ["mixed", "bad"]


def test_a_library_is_not_scored_against_itself():
    rows = table(package("tiktoken"), package("tokenizers"))
    assert [(row["IDs"], row["Everyday texts wrong"]) for row in rows.values()] == [
        ("the authority", "–"),
        ("no bug found", "none of 2,000"),
    ]


def test_a_stored_report_that_counted_ids_by_finding_gives_a_lower_bound():
    old = package("old", DAMAGING, replace(BOM, ordinary_text=900), ordinary_ids=Tally(0, 0))
    assert table(old, package("b"))["old"]["Everyday texts wrong"] == "at least 305 of 2,000"


def test_a_joined_report_opens_as_a_scoreboard_and_not_as_a_failure(capsys):
    runs = [package("a-package/with-a-long-name", DAMAGING, wrong=305), package("b"), package("c")]
    report = Report(runs=runs)
    summary = "In IDs: no bug found, 2 of 3; wrong on everyday text, 1 of 3."
    assert markdown.render(report).startswith(f"# tokconform: scoreboard\n\n{summary}")
    assert "<h1>Scoreboard</h1>" in html.render(report)
    print_scoreboard(report)
    assert "a-package/with-a-long-name  Go        wrong on everyday" in capsys.readouterr().out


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


def called(found, confirmed=True, code="print(1)"):
    return replace(found, direct_call=DirectCall("python", code, confirmed=confirmed))


def published():
    unloadable = error("no type", stage=Stage.LOAD, component="model.type")
    on_probe = {"vocabulary": "bert/probe:ties", "probe_of": "bert", "model": "BERT"}
    files = [Component("model/BPE/plain", Support.RIGHT), Component("model/BPE/x", Support.WRONG)]
    runs = [
        package("wide", model="GPT-4"),
        package("wide", *map(called, [BOM, DAMAGING, finding()]), model="BERT", wrong=305),
        package("wide", model="Components", components=files),
        package("narrow", called(WHITESPACE, confirmed=False), model="GPT-4"),
        package("picky", called(unloadable), model="BERT", verdicts={}, ordinary_ids=Tally(0, 0)),
        package("probed", model="BERT"),
        package("probed", called(WHITESPACE), **on_probe),
    ]
    return Published.of(Report(runs=runs, level="quick", date="2026-01-01"))


def test_each_package_has_a_cell_for_each_model():
    board = published()
    cells = {one.package.name: [one.cell(m).words for m in board.models] for one in board.packages}
    assert cells == {
        "narrow": ["partly checked", "not checked"],
        "picky": ["not checked", "does not load"],
        "probed": ["not checked", "no bug found"],
        "wide": ["no bug found", "305 of 2,000 texts wrong"],
    }
    assert board.table_of("GPT-4").not_checked == ["picky", "probed"]
    assert board.component_rows["model/BPE"] == [("1 right, 1 wrong", "bad")]
    assert "| GPT-4 | Go: `wide` | – |" in scoreboard_markdown.in_brief(board)


def test_a_packages_page_has_wrong_ids_first_and_what_is_in_doubt_apart():
    titles = {one.package.name: [s.title for s in one.sections] for one in published().packages}
    assert titles == {
        "narrow": ["Not confirmed"],
        "picky": ["Does not load"],
        "probed": ["Only on probes"],
        "wide": ["Wrong IDs", "Wrong IDs: findings with no cause", "Decoding"],
    }
    pages = scoreboard_markdown.files(published())
    assert "This program did not show it." in pages["packages/narrow.md"]
    assert "This program shows it." not in pages["packages/narrow.md"]


def test_a_packages_words_stay_text_and_its_page_stays_in_the_folder(tmp_path):
    hostile = called(finding(title=HOSTILE, message=HOSTILE), code=HOSTILE)
    runs = [package(f"../../{HOSTILE}", hostile, language=HOSTILE, model=HOSTILE)]
    store.save(Report(runs=runs), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "<img" not in page
    assert "\x1b" not in page
    (package_page,) = (tmp_path / "out/packages").iterdir()
    assert "\n````python\n" in package_page.read_text("utf-8")


@pytest.mark.parametrize(
    ("causes", "bugs"),
    [
        (("bos-added=1", "bos-added@encode=50256"), 1),
        (("setting=model.prefix:none", "setting=model.fuse_unknown:off"), 2),
        (("class-table=[0085]:symbol", "class-table=[2028]:symbol"), 2),
    ],
)
def test_causes_of_one_kind_are_one_bug_only_if_they_differ_in_figures_alone(causes, bugs):
    runs = [run(replace(BOM, causes=[cause], explanations=[])) for cause in causes]
    assert len(distinct(runs)) == bugs
