"""An accepted finding or gap shows the baseline's file, and the reason that is written there."""

import zlib

import pytest
from msgspec.structs import replace

import tokconform
from support import report_samples as samples
from support.harness import faulty, small_gpt2
from tokconform.faults import Choice
from tokconform.report import html, junit, markdown
from tokconform.report.merge import join
from tokconform.report.model import Acceptance, Report
from tokconform.report.terminal import summary_text


def check(port, **options):
    return tokconform.check(
        small_gpt2().name,
        pattern="gpt2",
        python=port,
        corpus="texts.txt",
        baseline="known.toml",
        **options,
    )


def port(text):
    """It has one bug with a cause, and one with none."""
    noise = [zlib.crc32(text.encode()) % 1000] * (text == "odd one")
    return faulty(small_gpt2(), Choice.parse("nul-dropped")).encode(text) + noise


@pytest.mark.slow
def test_each_finding_and_gap_gets_the_reason_of_its_own_entry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts.txt").write_text("a\0b\nodd one\nright\n" + "long " * 100)
    check(port, max_bytes=200, update_baseline=True)
    path, tables = tmp_path / "known.toml", []
    for table in path.read_text().split("[[accepted]]"):
        kind = "cause" if "\ncause =" in table else "gap" if "\ngap =" in table else "cases"
        tables.append(table.replace('reason = ""', f'reason = "Of the {kind}."'))
    path.write_text("[[accepted]]".join(tables))
    for update in (False, True):
        report = check(port, max_bytes=200, update_baseline=update)
        [run] = report.runs
        assert {tuple(f.causes): f.acceptance for f in run.findings} == {
            ("nul-dropped",): Acceptance("known.toml", ["Of the cause."]),
            (): Acceptance("known.toml", ["Of the cases."]),
        }
        assert "(accepted in known.toml: Of the gap.)" in markdown.render(report)


def accepted(*reasons):
    return replace(samples.ACCEPTED, acceptance=Acceptance("known.toml", list(reasons)))


@pytest.mark.parametrize("view", [summary_text, markdown.render, html.render, junit.render])
def test_every_view_shows_the_file_and_the_reason(view):
    assert "accepted in known.toml: As upstream." in view(
        Report(runs=[samples.run(accepted("As upstream."))])
    )
    assert "accepted in known.toml, which gives no reason" in view(
        Report(runs=[samples.run(accepted())])
    )


def test_merged_shards_keep_every_reason_unless_one_of_them_fails():
    def merged(*findings):
        shards = {n: Report(runs=[samples.run(f)], shard=(n, 2)) for n, f in enumerate(findings, 1)}
        return join(shards).runs[0].findings[0].acceptance

    assert merged(accepted("One."), accepted("Two.")).reasons == ["One.", "Two."]
    assert merged(accepted("One."), replace(samples.ACCEPTED, accepted=False)) is None
