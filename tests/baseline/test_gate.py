"""A gate must never flake, and never pass by accident."""

import codecs
import json
import tomllib
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokconform
from support import byte_vocabulary, misbehaving
from support import tokconform as run
from support.harness import faulty, home
from tokconform.baseline.file import Entry, read_baseline, update_baseline
from tokconform.checking.options import make_options
from tokconform.core.model import CheckError
from tokconform.core.operations import spell_ids
from tokconform.faults import Choice
from tokconform.system.storage import digest

CORPORA = ["adversarial", "decoding"]


@pytest.fixture
def gate(tmp_path):
    def check(*faults, python=None, update=False, **options):
        port = python or faulty(home("gpt2"), *map(Choice.parse, faults))
        options = {"level": "quick", "corpus": CORPORA, **options}
        return tokconform.check(
            "gpt2", python=port, baseline=path, update_baseline=update, **options
        )

    path = check.path = tmp_path / "baseline.toml"
    return check


def scrambling(*words):
    """A port whose mistake no cause could describe: other IDs for each text that has a word."""
    reference = faulty(home("gpt2"))

    def encode(text):
        noise = [zlib.crc32(text.encode()) % 50_000] * any(word in text for word in words)
        return reference.encode(text) + noise

    return encode


@pytest.mark.slow
def test_a_named_cause_is_one_entry_and_excuses_only_what_it_reproduces(gate):
    assert gate("js-whitespace", update=True).status == 0
    (entry,) = tomllib.loads(gate.path.read_text())["accepted"]
    assert (entry["cause"], "cases" in entry) == ("js-whitespace", False)
    assert gate.path.read_text().isascii()
    assert gate("js-whitespace", corpus="sweep").status == 0  # cases that it has not met
    report = gate("js-whitespace", "nul-truncates")
    assert [f.causes for f in report.runs[0].failures] == [["nul-truncates"]]
    assert gate("ascii-only-whitespace").status == 1  # the same example, and more besides


def test_a_fixed_bug_fails_the_gate_until_the_baseline_is_updated(gate):
    gate("js-whitespace", "bom-stripped-on-decode", update=True)
    report = gate("js-whitespace")
    assert report.status == 1
    (problem,) = report.runs[0].problems
    assert "bom-stripped-on-decode" in problem
    assert problem.endswith("--update-baseline")
    gate("js-whitespace", update=True)
    assert [entry.cause for entry in read_baseline(gate.path).entries] == ["js-whitespace"]


def test_a_cause_that_gives_errors_as_well_as_wrong_answers_is_accepted_whole(gate):
    options = {"corpus": ["added-tokens", "decoding"]}
    report = gate("special-id-wrong", update=True, **options)
    assert report.runs[0].verdicts["error"] and report.runs[0].verdicts["wrong"]
    assert gate("special-id-wrong", **options).status == 0


@pytest.mark.parametrize(("char", "kind"), [("\u2602", "cases"), ("'", "batches")])
@pytest.mark.slow
def test_unexplained_failures_are_pinned_to_their_answers(gate, char, kind):
    gate(python=scrambling(char), update=True)
    assert kind in tomllib.loads(gate.path.read_text())["accepted"][0]
    assert len(gate.path.read_text().splitlines()) < 30
    assert gate(python=scrambling(char)).status == 0
    assert gate(python=scrambling(char), corpus="adversarial").status == 0
    assert gate(python=scrambling(char, "~")).status == 1  # a new failure
    reference = faulty(home("gpt2"))
    assert (
        gate(python=lambda text: reference.encode(text.replace(char, "?"))).status == 1
    )  # changed
    assert "now pass" in gate(python=scrambling()).runs[0].problems[0]


@pytest.mark.slow
def test_a_time_budget_does_not_cut_a_batch_in_two(gate, monkeypatch):
    port, asked = scrambling("'"), []
    gate(python=port, update=True)

    def counting(text):
        asked.append(text)
        return port(text)

    monkeypatch.setattr("time.time", lambda: len(asked))  # each request takes a second
    report = gate(python=counting, time_budget=200, corpus=["adversarial", "short"])
    assert (report.status, report.complete) == (0, False)
    assert report.runs[0].verdicts["wrong"] > 40


def test_a_batch_is_not_stale_under_another_cap(gate):
    right = faulty(home("gpt2"))

    def port(text):  # wrong only above the cap
        return right.encode(text[::-1] if len(text.encode()) > 200 else text)

    options = {"python": port, "corpus": "multilingual"}
    gate(update=True, **options)
    assert "batches" in gate.path.read_text()
    assert gate(max_bytes=200, **options).status == 0


def test_an_entry_is_stale_once_its_operation_is_gone(gate):
    class Decoder:
        decode = faulty(home("gpt2")).decode

    gate("js-whitespace", update=True)
    (problem,) = gate(python=Decoder(), corpus=None).runs[0].problems
    assert "no longer offers" in problem


def test_an_entry_is_stale_once_its_example_is_declined(gate):
    def port(text):
        if not text.isascii():
            raise NotImplementedError
        return right.encode(text)

    right = faulty(home("gpt2"))
    gate("js-whitespace", update=True)
    assert any("is now unsupported" in problem for problem in gate(python=port).runs[0].problems)


def test_an_update_keeps_reasons_comments_and_other_vocabularies(gate):
    gate("js-whitespace", update=True)
    text = gate.path.read_text().replace('reason = ""', 'reason = "upstream’s" # see the tracker')
    other = '\n# theirs\n[[accepted]]\nvocabulary = "cl100k_base"\ncause = "regex-dialect"\n'
    gate.path.write_text(text + other)
    gate("js-whitespace", "nul-truncates", update=True)
    entries = read_baseline(gate.path).entries
    assert [(e.vocabulary, e.cause, e.reason) for e in entries] == [
        ("cl100k_base", "regex-dialect", ""),
        ("gpt2", "js-whitespace", "upstream’s"),
        ("gpt2", "nul-truncates", ""),
    ]
    written = gate.path.read_text()
    assert "# see the tracker" in written and "# theirs\n[[accepted]]" in written
    gate("js-whitespace", "nul-truncates", update=True)
    assert gate.path.read_text() == written


def test_a_wiring_mistake_cannot_be_accepted(gate):
    assert gate("bos-added", update=True).status == 1
    assert not gate.path.exists()


def test_a_baseline_turns_live_cases_off_unless_they_are_asked_for(gate):
    gate.path.write_text("format = 1\n")
    assert make_options({"baseline": gate.path}).live_examples == 0
    assert make_options({"baseline": gate.path, "examples": 7}).live_examples == 7
    assert make_options({}).live_examples > 0


def test_fail_fast_stops_at_the_first_failure_that_is_not_accepted(gate):
    port = faulty(home("gpt2"), Choice.parse("js-whitespace"))
    report = tokconform.check("gpt2", python=port, level="quick", fail_fast=True)
    assert (report.status, report.complete, report.runs[0].verdicts["wrong"]) == (1, False, 1)
    gate("js-whitespace", update=True)
    assert gate("js-whitespace", fail_fast=True).complete


def test_updates_at_once_are_all_kept(tmp_path):
    path = tmp_path / "baseline.toml"

    def update(name):
        update_baseline(path, {(name, ""): [Entry(vocabulary=name, cause="js-whitespace")]})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(update, "abcdefgh"))
    assert [entry.vocabulary for entry in read_baseline(path).entries] == list("abcdefgh")


def test_a_full_disk_leaves_the_baseline_whole(gate, monkeypatch):
    gate("js-whitespace", update=True)
    before = gate.path.read_bytes()

    def half_written(path, data):
        with path.open("wb") as file:
            file.write(data[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", half_written)
    with pytest.raises(CheckError, match="No space left"):
        gate("nul-truncates", update=True)
    assert gate.path.read_bytes() == before
    assert list(gate.path.parent.iterdir()) == [gate.path]


BASELINE = (
    'format = 1\n\n[[accepted]]\nvocabulary = "gpt2"\ncause = "js-whitespace"\nreason = "é"\n'
)


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + BASELINE.encode(),
        BASELINE.encode("utf-16"),
        BASELINE.replace("\n", "\r\n").encode(),
    ],
)
def test_a_baseline_saved_another_way_reads_the_same(tmp_path, saved):
    (tmp_path / "b.toml").write_bytes(saved)
    assert read_baseline(tmp_path / "b.toml").entries == [
        Entry(vocabulary="gpt2", cause="js-whitespace", reason="é")
    ]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("reason", "reasn", "Did you mean 'reason'"),
        ("js-whitespace", "js-whitespce", "Did you mean js-whitespace"),
        ("js-whitespace", "input-truncated=many", "no value for the fault"),
        ("format = 1", "format = 99", "Upgrade tokconform"),
        ("format = 1", 'format = "1"', "Write: format = 1"),
        ("cause = ", "cause =\xa0", r"cause =\\xa0"),
        ("[[accepted]]", "[[accepted", "not valid TOML"),
    ],
)
def test_a_damaged_baseline_is_refused(gate, old, new, words):
    gate.path.write_text(BASELINE.replace(old, new))
    with pytest.raises(CheckError, match=words):
        gate("nul-truncates")


@given(st.integers(0, len(BASELINE)), st.integers(0, 12), st.binary(max_size=6))
def test_any_damage_to_a_baseline_is_a_clear_error_or_none(tmp_path_factory, at, cut, junk):
    path = tmp_path_factory.getbasetemp() / "mutated.toml"
    path.write_bytes(BASELINE.encode()[:at] + junk + BASELINE.encode()[at + cut :])
    try:
        entries = read_baseline(path).entries
    except CheckError as error:
        assert str(path) in str(error)
    else:
        update_baseline(path, {})
        assert read_baseline(path).entries == entries


@pytest.mark.slow
def test_the_command_reads_its_configuration_and_reruns_a_case(tmp_path):
    config = {"vocabularies": [str(byte_vocabulary(tmp_path))], "pattern": "gpt2"}
    config |= {"corpus": "adversarial", "baseline": "known.toml", "port": misbehaving("everywhere")}
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in config.items())
    (tmp_path / "tokconform.toml").write_bytes(text.encode("utf-16"))
    summary = tmp_path / "summary.md"
    assert run("check", cwd=tmp_path, env={"GITHUB_STEP_SUMMARY": str(summary)}).returncode == 1
    assert "tokconform: diverges" in summary.read_text()

    out = tmp_path / "tokconform-report"
    (checked,) = json.loads((out / "report.json").read_text())["runs"]
    lines = [json.loads(line) for line in (out / "divergences.jsonl").read_text().splitlines()]
    assert len(lines) == checked["verdicts"]["wrong"] == checked["findings"][0]["count"]
    for case in (checked["findings"][0]["case"], lines[-1]["case"]):  # shrunk; from a corpus
        assert run("check", "--case", case, cwd=tmp_path).returncode == 1
        assert json.loads((out / "report.json").read_text())["runs"][0]["cases"] == 1

    assert run("check", "--update-baseline", cwd=tmp_path).returncode == 0
    moved = misbehaving("everywhere", tmp_path / "trail")  # another command, the same port
    assert run("check", "--port", moved, cwd=tmp_path).returncode == 0

    (tmp_path / "tokconform.toml").write_text(text + "time_budjet = 3\n")
    done = run("check", cwd=tmp_path)
    assert done.returncode == 2
    assert "Did you mean 'time-budget'" in done.stderr


def test_a_cause_is_not_stale_because_another_operation_lacks_it(gate):
    right = faulty(home("gpt2"))

    class Port:
        decode = faulty(home("gpt2"), Choice.parse("long-token-buffer=32")).decode
        decode_text = faulty(home("gpt2"), Choice.parse("empty-decode-fails")).decode_text
        encode = right.encode

    gate(python=Port(), update=True, corpus=["decoding", "vocabulary"])
    assert gate(python=Port(), corpus="vocabulary").status == 0


@pytest.mark.slow
def test_a_regression_that_joins_an_accepted_finding_is_shown_on_its_own_input(gate):
    gate(python=scrambling("'"), update=True)
    report = gate(python=scrambling("'", "~"))
    shown = [finding.input.raw for finding in report.runs[0].failures]
    assert shown and all(b"~" in data and b"'" not in data for data in shown)


@pytest.mark.slow
def test_each_batch_holds_the_failures_of_its_own_entry(gate):
    scrambled = scrambling("'")

    def port(text):
        if "\n" in text and zlib.crc32(text.encode()) % 2:
            raise ValueError(text)
        return scrambled(text)

    findings = gate(python=port, update=True).runs[0].findings
    counts = {f.title: f.count for f in findings if not f.causes}
    batched = [entry for entry in read_baseline(gate.path).entries if entry.batches]
    assert len(counts) > 1 and batched
    for entry in batched:
        assert sum(int(batch.split()[-2]) for batch in entry.batches) == counts[entry.finding]
    assert gate(python=port).status == 0


def test_an_update_gives_the_reason_of_listed_cases_to_their_cause(gate):
    port = faulty(home("gpt2"), Choice.parse("js-whitespace"))
    tokconform.check("gpt2", python=port, corpus="adversarial", out=gate.path.parent)
    lines = (gate.path.parent / "divergences.jsonl").read_text().splitlines()
    pins = [
        f"{line['case']}:{digest('wrong', spell_ids(line['got']))[:8]}"
        for line in map(json.loads, lines)
    ]
    gate.path.write_text(
        f'format = 1\n[[accepted]]\nvocabulary = "gpt2"\nfinding = "odd"\nreason = "Known."\n'
        f"cases = {json.dumps(pins)}\n"
    )
    corpora = ["adversarial", "sweep"]
    assert gate("js-whitespace", corpus="adversarial").status == 0
    assert gate("js-whitespace", corpus=corpora).status == 1  # the entry has never met these
    gate("js-whitespace", corpus=corpora, update=True)
    entries = read_baseline(gate.path).entries
    assert [(entry.cause, entry.reason) for entry in entries] == [("js-whitespace", "Known.")]


def test_the_same_files_under_other_paths_meet_their_baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vocabulary = byte_vocabulary(tmp_path)
    (tmp_path / "copy.tiktoken").write_bytes(vocabulary.read_bytes())
    (tmp_path / "texts.txt").write_text("".join(f"~{n}\n" for n in range(50)))

    def check(vocabulary, corpus, **options):
        def port(text):
            return [*text.encode(), *[zlib.crc32(text.encode()) % 256] * ("~" in text)]

        options |= {"python": port, "pattern": "gpt2", "corpus": corpus, "baseline": "b.toml"}
        return tokconform.check(vocabulary, **options).status

    assert check(vocabulary.name, "texts.txt", update_baseline=True) == 0
    assert "batches" in (tmp_path / "b.toml").read_text()
    assert check(vocabulary, tmp_path / "texts.txt") == check("copy.tiktoken", "./texts.txt") == 0
