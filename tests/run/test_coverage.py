"""Every planned case ends as judged or as a gap, and only a check with no gap conforms."""

import json
import shlex
from xml.etree import ElementTree

import pytest

import tokconform
from support import byte_vocabulary, patchy, serving
from support import tokconform as command
from tokconform.report import html, junit, markdown
from tokconform.report.terminal import summary_text


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    byte_vocabulary(tmp_path)

    def run(port, texts=None, **options):
        if texts:
            (tmp_path / "texts.txt").write_text("\n".join(texts))
        options = {"level": "quick", "corpus": texts and "texts.txt", "examples": 0, **options}
        report = tokconform.check("bytes.tiktoken", pattern="gpt2", port=port, **options)
        for checked in report.runs:
            unjudged = sum(gap.count for gap in checked.gaps)
            assert checked.planned == checked.judged + checked.verdicts["undefined"] + unjudged
        return report

    return run


def gaps(report):
    return {gap.reason: gap.count for run in report.runs for gap in run.gaps}


def assert_every_view_says(word, report):
    views = [
        summary_text(report),
        markdown.render(report),
        junit.render(report),
        html.render(report),
    ]
    assert views[0].startswith(word)
    assert all(word in view and "Conforms" not in view for view in views)


def test_only_a_whole_check_conforms_and_a_time_budget_counts_all_that_it_skips(check):
    whole = check(patchy(), strict=True)
    assert (whole.status, gaps(whole)) == (0, {})
    assert summary_text(whole).splitlines()[-1].startswith("Conforms")
    cut = check(patchy(seconds_per_byte=5e-5), time_budget=0.01)
    assert (cut.status, cut.runs[0].planned) == (0, whole.runs[0].planned)
    assert sum(cut.runs[0].left_out.values()) == gaps(cut)["time-budget"] > cut.runs[0].judged
    assert "lengths" in cut.runs[0].never_ran
    assert_every_view_says("Partly checked", cut)
    assert check(patchy(seconds_per_byte=5e-5), time_budget=0.01, strict=True).status == 2


def test_declined_cases_fail_the_check(check):
    report = check(patchy(ascii_only=True), ["one", "één", "zwölf"])
    assert (report.status, gaps(report)) == (1, {"declined": 2})
    assert_every_view_says("Partly checked", report)
    (failure,) = ElementTree.fromstring(junit.render(report)).iter("failure")
    assert "2 cases not judged: the port declined" in failure.get("message")


@pytest.mark.slow
def test_a_port_that_hangs_on_long_documents_fails(check):
    port, texts = patchy(stalls_above=32_768), ["short", "a" * 40_000, "b" * 50_000]
    report = check(port, texts, timeout=0.3)
    assert (report.status, gaps(report)) == (1, {"slow": 2})
    assert_every_view_says("Partly checked", report)


def test_a_corpus_of_your_own_is_not_presented_as_a_level(check):
    report = check(patchy(), ["one", "two"], level="standard")
    assert_every_view_says("Your corpus only", report)
    assert "standard" not in markdown.render(report)


def test_a_comparison_of_libraries_says_that_no_port_was_checked(check):
    report = check(None, ["one"], against="tiktoken")
    assert_every_view_says("No port was checked", report)
    said = "its own reference tokenizer with tiktoken, and they agree on every case judged."
    assert said in markdown.render(report)


def test_a_shard_that_judges_nothing_does_not_conform(check):
    dealt_none = check(patchy(), ["one"], shard="2/2")
    assert dealt_none.status == 0
    assert_every_view_says("Partly checked", dealt_none)
    assert check(patchy(), ["one"], shard="2/2", strict=True).status == 2
    assert check(patchy(ascii_only=True), ["één"], shard="1/2").status == 1


def test_shards_of_different_columns_do_not_merge(check, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\none,two\n")
    for shard, column in ((1, "a"), (2, "b")):
        check(patchy(), corpus="table.csv", column=column, shard=f"{shard}/2", out=f"s{shard}")
    done = command("report", "s1", "s2", cwd=tmp_path)
    assert (done.returncode, "other options" in done.stderr) == (2, True)


def test_merged_shards_have_the_gaps_of_one_run(check, tmp_path):
    options = {"corpus": ["adversarial", "short"], "strict": True}
    whole = check(patchy(ascii_only=True), **options)
    for shard in (1, 2):
        check(patchy(ascii_only=True), shard=f"{shard}/2", out=f"s{shard}", **options)
    assert command("report", "s1", "s2", "--out", "all", cwd=tmp_path).returncode == 1
    (merged,) = json.loads((tmp_path / "all/report.json").read_text())["runs"]
    assert {gap["reason"]: gap["count"] for gap in merged["gaps"]} == gaps(whole)
    assert (merged["planned"], merged["never_ran"]) == (whole.runs[0].planned, [])


class TestAgainstABaseline:
    @pytest.fixture
    def gate(self, check):
        def run(update=False, texts=None, **habits):
            options = {"corpus": "texts.txt" if texts else ["adversarial", "decoding"]}
            options |= {
                name: habits.pop(name) for name in ("strict", "max_bytes") if name in habits
            }
            port = patchy(**habits)
            return check(
                port, texts, baseline="b.toml", update_baseline=update, timeout=1, **options
            )

        return run

    def test_lost_coverage_fails_without_strict(self, gate):
        assert gate(update=True).status == 0
        declining = gate(ascii_only=True)
        assert (declining.status, declining.runs[0].gaps[0].lost) == (1, True)
        (problem,) = gate(operations=["encode"]).runs[0].problems
        assert "no longer offers decode" in problem

    def test_an_old_baseline_records_no_coverage(self, gate, tmp_path):
        (tmp_path / "b.toml").write_text("format = 1\n")
        assert gate(operations=["encode"]).status == 0
        assert gate(ascii_only=True).status == 1

    @pytest.mark.parametrize(
        "habits", [{"ascii_only": True}, {"on": {"☂": "decline", "~": "decline"}}]
    )
    def test_accepted_gaps_pass_and_no_others_do(self, gate, habits):
        assert gate(update=True, strict=True, **habits).status == 0
        accepted = gate(strict=True, **habits)
        assert accepted.status == 0
        assert_every_view_says("Partly checked", accepted)
        assert gate(strict=True).status == 0
        worse = gate(**habits | {"on": habits.get("on", {}) | {"'": "decline"}})
        assert worse.status == 1
        assert "'" in worse.runs[0].gaps[0].detail

    @pytest.mark.slow
    def test_a_stall_is_accepted_from_about_its_length(self, gate):
        texts = ["short", "a" * 33_000, "b" * 140_000]
        assert gate(True, texts, stalls_above=100_000).status == 0
        assert gate(False, texts, stalls_above=100_000, strict=True).status == 0
        assert gate(False, texts[:2], stalls_above=32_768).status == 1

    @pytest.mark.slow
    def test_a_port_that_was_in_time_for_its_baseline_gets_a_margin(self, check):
        options = {"corpus": "lengths", "timeout": 3, "strict": True}
        # Without a baseline, the two tries get little more than 1 and 2 seconds.
        lingering = patchy(lingers={"a" * 4097: 3})
        assert "slow" in gaps(check(lingering, **options))
        options["baseline"] = "b.toml"
        assert check(patchy(), update_baseline=True, **options).status == 0
        assert gaps(check(lingering, **options)) == {}
        assert check(patchy(stalls_above=4096), **options).status == 1

    def test_a_cap_must_be_accepted_to_pass_a_strict_check(self, gate):
        texts = ["short", "a" * 300]
        gate(True, texts)
        assert gate(False, texts, max_bytes=100).status == 0
        assert gate(False, texts, max_bytes=100, strict=True).status == 2
        gate(True, texts, max_bytes=100)
        assert gate(False, texts, max_bytes=100, strict=True).status == 0
        assert gate(False, texts, max_bytes=50, strict=True).status == 2


class TestOnProbes:
    @pytest.fixture
    def probed(self, check, monkeypatch):
        monkeypatch.setattr("tokconform.vocabularies.probes.applicable", applicable)

        def run(on_probe, **options):
            script = f'case "$1" in *bytes.tiktoken) exec {patchy()};; esac; {on_probe}'
            port = shlex.join(["sh", "-c", script, "sh", "{tiktoken}"])
            return check(port, corpus="probes", **options)

        return run

    @pytest.mark.parametrize(
        "dying",
        ["kill -SEGV $$", "exit 139", "echo ready 1 encode; read line; kill -SEGV $$"],
    )
    def test_a_segfault_fails_in_any_mode(self, probed, dying):
        report = probed(dying)
        assert (report.status, report.runs[1].findings[0].stage) == (1, "load")

    @pytest.mark.slow
    def test_wrong_ids_fail_in_any_mode(self, probed):
        wrong = 'echo ready 1 encode; while read n rest; do echo "$n ok 1 2"; done'
        report = probed(wrong, fail_fast=True)
        assert (report.status, report.runs[1].verdicts["wrong"]) == (1, 1)

    @pytest.mark.parametrize(
        ("refusing", "words"),
        [
            ("echo token too long >&2; exit 1", "token too long"),
            ("echo assertion failed >&2; kill -ABRT $$", "assertion failed"),
            (f"exec {patchy()}", "ignores the file"),
        ],
    )
    def test_a_refusal_is_a_gap_in_the_ports_own_words(self, probed, refusing, words):
        report = probed(refusing)
        assert report.status == 1
        assert_every_view_says("Partly checked", report)
        assert words in report.runs[1].gaps[0].detail

    @pytest.mark.slow
    def test_the_probes_after_a_guessed_pattern_can_be_accepted(self, probed, monkeypatch):
        names = ["boundaries", "long-tokens"]
        monkeypatch.setattr("tokconform.vocabularies.probes.applicable", lambda *_: names)
        guessing = f'exec {serving("--pattern=cl100k_base")} "$1"'
        report = probed(guessing, baseline="b.toml", update_baseline=True)
        assert (report.status, list(gaps(report))) == (0, ["pattern-guessed"])
        assert probed(guessing, baseline="b.toml").status == 0

    def test_a_baseline_holds_a_port_to_its_probes(self, probed, check):
        loading = f'exec {serving("--pattern=gpt2")} "$1"'
        assert probed(loading, baseline="b.toml", update_baseline=True).status == 0
        assert probed("exit 1", baseline="b.toml").status == 1
        (problem,) = check(patchy(), corpus="probes", baseline="b.toml").runs[0].problems
        assert "long-tokens" in problem
        assert probed("exit 1", baseline="b.toml", update_baseline=True).status == 0
        assert probed("exit 1", baseline="b.toml", strict=True).status == 0


def applicable(vocabulary, formats):
    return ["long-tokens"] if formats else []
