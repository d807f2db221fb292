"""The runner must survive any port, and say plainly what the port did."""

import pytest

import tokconform
from support import byte_vocabulary, misbehaving
from tokconform.targets import process

TEXTS = ["one", "held two", "some poison here", "four", "five"]


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "LEAST_STARTUP_SECONDS", 3)

    def run(vice, texts=TEXTS, **options):
        corpus = tmp_path / "corpus.txt"
        corpus.write_text("\n".join(texts))
        options = {"corpus": corpus, "port": misbehaving(vice), **options}
        return tokconform.check(byte_vocabulary(tmp_path), pattern="gpt2", **options)

    return run


def counts(report):
    return {verdict: n for verdict, n in report.runs[0].verdicts.items() if n}


@pytest.mark.parametrize(
    ("vice", "words"),
    [
        ("dies-at-start", "exited with status 1.*\n.*\ncannot open"),
        ("unflushed-ready", "flush standard output"),
        ("unflushed-replies", "Flush standard output"),
        ("future", "speaks protocol 2"),
        ("no-operations", "offers no operation"),
    ],
)
def test_a_port_that_cannot_be_checked_is_an_error_with_its_cause(check, vice, words):
    with pytest.raises(tokconform.CheckError, match=words):
        check(vice, timeout=1)


def test_a_missing_program_is_an_error(check):
    with pytest.raises(tokconform.CheckError, match="could not be started"):
        check("", port="./no-such-program --flag")


def test_a_port_that_supports_nothing_does_not_pass(check):
    assert check("unsupported").status == 1


def test_the_shortest_declined_case_is_shown(check):
    (run,) = check("declines", ["one", "some poison here", "poison!"]).runs
    assert run.notes == ['The shortest case that the port declined is encode of "poison!".']


def test_noise_blanks_padding_and_crlf_are_accepted(check):
    report = check("noisy", corpus=["decoding", "adversarial"], level="quick")
    assert report.status == 0
    assert "debug:" in report.runs[0].log or "chatter" in report.runs[0].log
    assert len(report.runs[0].log) <= 4096


@pytest.mark.parametrize(
    ("vice", "verdict", "words"),
    [
        ("crashes", "crash", "assertion failed"),
        ("batches", "crash", "signal 6"),  # it dies with an earlier reply still in its buffer
        ("exits", "crash", "exited with status 0"),
        ("endless-line", "crash", "without ending it"),
        ("out-of-order", "error", "out of order"),
        ("not-integers", "error", "integer ID"),
    ],
)
@pytest.mark.slow
def test_a_failure_names_its_case_and_the_run_goes_on(check, vice, verdict, words):
    texts = [text for text in TEXTS if vice != "batches" or "held" not in text]
    report = check(vice, texts)
    assert (report.status, report.complete) == (1, True)
    assert counts(report) == {"pass": len(texts) - 1, verdict: 1}
    (finding,) = report.runs[0].findings
    assert finding.input.raw == b"poison"
    assert words in finding.message


@pytest.mark.parametrize("vice", ["hangs", "floods"])
def test_a_hang_is_a_timeout_on_its_own_case(check, vice):
    report = check(vice, ["one", "poison", "two"], timeout=1)
    assert counts(report) == {"pass": 2, "timeout": 1}
    assert report.runs[0].findings[0].input.raw == b"poison"
    assert len(report.runs[0].log) <= 4096


def test_answering_twice_fails(check):
    report = check("twice")
    assert report.status == 1
    (finding,) = report.runs[0].findings
    assert "one to one" in finding.title and "twice" in finding.message


@pytest.mark.slow
def test_a_port_that_exits_after_some_requests_fails(check):
    report = check("tires", [f"text {n}" for n in range(100)])
    assert report.status == 1
    (finding,) = report.runs[0].findings
    assert (finding.verdict, finding.stage, len(finding.history)) == ("crash", "state", 40)


def test_state_is_reported_with_its_shortest_sequence(check):
    texts = [*(f"a{n}" for n in range(30)), "poison", *(f"b{n}" for n in range(30)), "victim"]
    (finding,) = check("remembers", texts).runs[0].findings
    assert finding.stage == "state"
    assert [request.input.raw for request in finding.history] == [b"poison"]
    assert (finding.input.raw, finding.got) == (b"victim", list(b"victi"))


def test_state_that_only_shrinking_meets_is_not_passed_off_as_a_short_input(check):
    (finding,) = check("caches", ["cats cuts"]).runs[0].findings
    assert finding.stage == "state"
    (earlier,) = finding.history
    assert bytes(finding.got) == earlier.input.raw != finding.input.raw


@pytest.mark.parametrize(("vice", "words"), [("bos", "adds BOS (7)"), ("other", "another vocab")])
def test_a_wiring_mistake_is_one_message(check, vice, words):
    report = check(vice, corpus=None)
    assert report.status == 1
    assert report.runs[0].cases == 3
    assert words in report.runs[0].problems[0]


def test_the_ladder_stops_at_the_first_slow_input(check):
    report = check("slow-on-long", corpus="lengths", level="quick", timeout=1)
    assert (report.status, report.runs[0].failures) == (1, [])
    assert counts(report)["slow"] == 2  # pieces and documents
    assert any("too slow" in reason for reason in report.runs[0].left_out)


def test_max_bytes_is_honoured_and_the_sweep_still_runs(check):
    report = check("capped", corpus=["sweep", "lengths"], level="quick", max_bytes=200)
    assert report.status == 0
    assert report.runs[0].corpora["sweep"]["pass"] > 100
    assert report.runs[0].left_out["longer than --max-bytes"] > 0


@pytest.mark.slow
def test_a_cap_is_found_to_the_byte(check):
    findings = check("capped", corpus="lengths", level="quick").runs[0].findings
    assert {finding.threshold for finding in findings} == {201}


def test_a_time_budget_leaves_cases_out_and_says_so(check):
    report = check("sleepy", corpus=None, time_budget=2)
    assert not report.complete
    assert "the time budget ran out" in report.runs[0].left_out
    assert set(report.runs[0].corpora) <= {"adversarial"}


def test_a_time_budget_that_loading_uses_up_still_judges_cases(check):
    report = check("plain", corpus=None, time_budget=0.001)
    assert (report.status, report.complete) == (0, False)
    assert report.runs[0].corpora["adversarial"]["pass"] > 0


@pytest.mark.slow
def test_only_death_on_ill_formed_text_fails_an_undefined_case(check):
    assert counts(check("plain", corpus="decoding"))["undefined"] == 1  # it dies on an unknown ID
    corpus = {"corpus": ["ill-formed", "adversarial"], "fail_fast": True}
    assert "undefined" not in counts(check("plain", **corpus))  # it did not say `raw`
    (finding,) = check("dies-on-raw", **corpus).runs[0].findings
    assert (finding.verdict, len(finding.input.raw)) == ("crash", 1)


def test_large_requests_and_replies_do_not_deadlock(check):
    assert counts(check("plain", [f"{n} " + "x" * 300_000 for n in range(6)])) == {"pass": 6}
