"""`tokconform report`: rendering again, joining, and merging shards."""

import json
from pathlib import Path

import pytest
import typer
from msgspec.structs import replace
from typer.testing import CliRunner

from support.report_samples import BOM, WHITESPACE, finding, run, verdicts
from tokconform.cli.report import command
from tokconform.core.model import CheckError, Verdict
from tokconform.report import store
from tokconform.report.model import Report


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def report(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def saved(name, *runs, lines=(), **fields):
    """`lines` holds the run and the unit of each divergence."""
    store.save(Report(runs=list(runs), **{"plan": "p"} | fields), Path(name))
    records = [
        {"format": 1, "vocabulary": of.vocabulary, "target": of.target, "unit": unit}
        for of, unit in lines
    ]
    Path(name, "divergences.jsonl").write_text("\n".join(map(json.dumps, records)))
    return name


def joined():
    return store.load(Path("tokconform-report"))


def joined_lines(*keys):
    lines = Path("tokconform-report/divergences.jsonl").read_text().splitlines()
    return [tuple(json.loads(line)[key] for key in keys) for line in lines]


def test_one_folder_is_rendered_in_place():
    saved("a", run(WHITESPACE))
    before = {path: path.read_bytes() for path in Path("a").iterdir()}
    Path("a/report.html").unlink()
    assert report("a").exit_code == 1
    assert {path: path.read_bytes() for path in Path("a").iterdir()} == before
    assert not Path("tokconform-report").exists()


def test_ports_are_joined_into_a_matrix():
    js, c = run(WHITESPACE, BOM), run(BOM, target="./c-port")
    result = report(saved("js", js, lines=[(js, 5)]), saved("c", c, lines=[(c, 0)]))
    assert result.exit_code == 1
    assert joined().runs == [js, c]
    assert joined_lines("target") == [("node port.js",), ("./c-port",)]
    assert ["js-whitespace", "212", "-"] in [line.split() for line in result.output.splitlines()]
    for name in ("report.md", "report.html"):
        assert "Cases by cause" in Path("tokconform-report", name).read_text(encoding="utf-8")


def test_shards_merge_into_the_report_of_one_run():
    slow = finding("slow", verdict=Verdict.SLOW, count=50)
    first = run(
        finding("x", "bb", count=2, corpora={"a": 2}, ranges=[(1, 4), (9, 9)], accepted=True),
        finding("z", count=1, accepted=True),
        slow,
        cases=60,
        verdicts=verdicts(7, wrong=3, slow=50),
        corpora={"a": verdicts(7, wrong=2)},
        left_out={"uncounted": 0},
        undefined={"unknown ID": 1},
        notes=["both", "first"],
        seconds=1.0,
    )
    second = run(
        finding("y", count=2),
        finding("x", "ba", count=1, corpora={"b": 1}, ranges=[(5, 6)], got=[9]),
        finding("z", "longer", count=1, accepted=True),
        cases=5,
        verdicts=verdicts(1, wrong=4),
        corpora={"a": verdicts(1), "b": verdicts(0, wrong=1)},
        scripts={"Latn": verdicts(1)},
        undefined={"unknown ID": 2},
        notes=["both"],
        problems=["gave up"],
        seconds=2.0,
    )
    idle = run(cases=0, verdicts=verdicts(0))
    whole = run(
        finding("x", "ba", count=3, corpora={"a": 2, "b": 1}, ranges=[(1, 6), (9, 9)], got=[9]),
        finding("y", count=2),
        finding("z", count=2, accepted=True),
        slow,
        cases=65,
        verdicts=verdicts(8, wrong=7, slow=50),
        corpora={"a": verdicts(8, wrong=2), "b": verdicts(0, wrong=1)},
        scripts={"Latn": verdicts(1)},
        left_out={"uncounted": 0},
        undefined={"unknown ID": 3},
        notes=["both", "first"],
        problems=["gave up"],
        seconds=3.0,
    )
    names = [saved(f"s{i}", r, shard=(i, 3)) for i, r in enumerate([first, second, idle], 1)]
    assert report(*reversed(names)).exit_code == 1
    assert joined() == Report(runs=[whole], plan="p")


def test_lines_return_to_the_order_of_run_and_unit():
    a, b, c = (run(vocabulary=name) for name in "abc")
    saved("s1", a, c, shard=(1, 2), lines=[(a, 0), (a, 10), (c, 2)])
    saved("s2", a, b, c, shard=(2, 2), lines=[(a, 9), (b, 1), (c, 1), (c, 3)])
    assert report("s2", "s1").exit_code == 0
    expected = [("a", 0), ("a", 9), ("a", 10), ("b", 1), ("c", 1), ("c", 2), ("c", 3)]
    assert joined_lines("vocabulary", "unit") == expected


def test_a_missing_shard_never_passes():
    result = report(saved("s1", run(), shard=(1, 3)), saved("s3", run(), shard=(3, 3)))
    assert result.exit_code == 2
    assert (joined().complete, joined().interrupted) == (False, True)
    assert "Shard 2/3 is missing" in result.output


def test_a_lone_shard_does_not_pass_and_can_still_be_merged():
    result = report(saved("s1", run(), shard=(1, 2)))
    assert result.exit_code == 2
    assert "Shard 2/2 is missing" in result.output
    assert report("s1", saved("s2", run(), shard=(2, 2))).exit_code == 0


def test_each_target_needs_its_own_set_of_shards():
    names = [saved(f"{t}{i}", run(target=t), shard=(i, 2)) for t in "ab" for i in (1, 2)]
    assert report(*names).exit_code == 0
    assert [(r.target, r.cases) for r in joined().runs] == [("a", 200), ("b", 200)]
    assert report("a1", "b2").exit_code == 2


@pytest.mark.parametrize(
    ("sha256", "fields", "message"),
    [
        ("aa", {"shard": (1, 2)}, "both shard 1/2"),
        ("aa", {"shard": (2, 3)}, "2 and 3 shards"),
        ("aa", {"shard": (2, 2), "plan": "q"}, "other options"),
        ("bb", {"shard": (2, 2)}, "different files for gpt2"),
    ],
)
def test_shards_that_do_not_fit_are_refused(sha256, fields, message):
    names = saved("a", run(sha256="aa"), shard=(1, 2)), saved("b", run(sha256=sha256), **fields)
    with pytest.raises(CheckError, match=message):
        report(*names)
    assert not Path("tokconform-report").exists()


def test_no_input_is_counted_twice_or_overwritten():
    names = saved("a", run()), saved("tokconform-report", run(BOM))
    with pytest.raises(CheckError, match="given twice"):
        report("a", "./a/report.json")
    with pytest.raises(CheckError, match="would overwrite"):
        report(*names)
    assert report(*names, "--out", "both").exit_code == 1


def test_a_missing_list_is_noted_and_a_damaged_one_refused():
    names = saved("a", run()), saved("b", replace(run(), target="other"))
    Path("b/divergences.jsonl").unlink()
    assert report(*names).exit_code == 0
    assert joined().notes == ["b has no divergences.jsonl, so the joined list lacks its lines."]
    Path("b/divergences.jsonl").write_text('{"format": 1, "vocab')
    with pytest.raises(CheckError, match=r"divergences\.jsonl:1 is damaged"):
        report(*names)
