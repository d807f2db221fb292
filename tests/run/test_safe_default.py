"""With no flag, status 0 means that everything was judged right or is accepted by a baseline."""

import json
import shlex
import zlib
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tokconform
from support import byte_vocabulary, patchy
from support import tokconform as command
from support.chat_model import engine, write_model
from support.servers.mocks import MOCKS, Http, listening
from tokconform.checking import one_run
from tokconform.checking.undiagnosed import undiagnosed
from tokconform.report.terminal import summary_text


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    byte_vocabulary(tmp_path)
    Path("texts.txt").write_text("one\ntwo\nthree\n")

    def run(**options):
        options = {"level": "quick", "corpus": "texts.txt", "pattern": "gpt2"} | options
        return tokconform.check("bytes.tiktoken", **options)

    return run


def gaps(report):
    return {gap.reason: gap.count for run in report.runs for gap in run.gaps}


def test_the_command_that_a_gap_prints_accepts_it(check):
    words = ["check", "bytes.tiktoken", "--pattern=gpt2", "--corpus=texts.txt"]
    words += ["--port", patchy(on={"two": "decline"})]
    done = command(*words, cwd=".")
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("to accept: "))
    assert done.returncode == 1
    assert command(*shlex.split(line)[3:], cwd=".").returncode == 0
    assert command(*words, "--baseline=tokconform-baseline.toml", cwd=".").returncode == 0


def test_assert_conforms_fails_for_a_declined_case(check):
    options = {"port": patchy(on={"two": "decline"}), "pattern": "gpt2", "corpus": "texts.txt"}
    with pytest.raises(AssertionError, match=r"--pattern gpt2 .*--update-baseline"):
        tokconform.assert_conforms(None, "bytes.tiktoken", **options)


@pytest.mark.parametrize("template", ["{{ nothing.at.all }}", "{{ strftime_now('%H:%M:%S') }}"])
def test_a_chat_port_cannot_pass_if_no_conversation_has_an_answer(tmp_path, template):
    model = write_model(tmp_path / "model", template)
    inner = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))

    class Port:
        def encode_special(self, text):
            return inner.encode(text, add_special_tokens=False).ids

        def chat_text(self, conversation):
            return "garbage"

    options = {"python": Port(), "level": "quick", "corpus": ["adversarial", "chat"]}
    report = tokconform.check(model, **options)
    assert (report.status, report.runs[0].judged > 0) == (2, True)
    assert "No case of chat_text could be judged" in summary_text(report)


def test_a_contradiction_counts_only_in_an_operation_that_the_port_offers(check, tmp_path):
    model = write_model(tmp_path / "model")
    configuration = json.loads((model / "tokenizer_config.json").read_text())
    (model / "tokenizer_config.json").write_text(
        json.dumps(configuration | {"add_bos_token": False})
    )
    inner = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))

    def status(python, **options):
        return tokconform.check(model, python=python, corpus="texts.txt", **options).status

    assert status(lambda text: inner.encode(text, add_special_tokens=False).ids) == 0
    assert status(inner, baseline="b.toml", update_baseline=True) == 2
    assert not Path("b.toml").exists()
    assert status(inner, authority="tokenizers") == 0


class TestOwnTexts:
    @pytest.fixture
    def failing_texts(self, tmp_path):
        model = write_model(tmp_path / "model")
        inner = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))

        class WithoutBos:
            def encode_special(self, text):
                return inner.encode(text, add_special_tokens=False).ids

            encode_wrapped = encode_special

        def run(texts):
            (tmp_path / "texts.txt").write_text("\n".join(texts))
            options = {"corpus": tmp_path / "texts.txt", "out": tmp_path / "out"}
            report = tokconform.check(model, python=WithoutBos(), **options)
            assert (report.status, report.runs[0].own_text.texts) == (1, len(texts))
            lines = (tmp_path / "out/divergences.jsonl").read_text().splitlines()
            return [bytes.fromhex(json.loads(line)["input"]["hex"]).decode() for line in lines]

        return run

    def test_a_few_are_all_wrapped(self, failing_texts):
        texts = [f"text {n}" for n in range(50)]
        assert failing_texts(texts) == texts

    def test_of_many_a_sample_is_and_each_with_an_added_token(self, failing_texts):
        texts = [f"text {n}" for n in range(999)] + ["the end</s>"]
        failing = failing_texts(texts)
        assert 200 < len(failing) < 300 and failing[-1] == "the end</s>"


@pytest.mark.parametrize("absurd", [-1, 2**31 - 1, 2**32 - 1])
def test_impossible_ids_are_a_finding(check, monkeypatch, absurd):
    def encode(text):
        return [absurd if 94 <= byte <= 187 and byte not in range(97, 123) else byte
                for byte in text.encode()]  # fmt: skip

    monkeypatch.delenv("TOKCONFORM_DEBUG")
    report = check(python=encode, corpus="adversarial", out="out")
    assert report.status == 1 and absurd in report.runs[0].findings[0].got


class TestTwoBuilds:
    @pytest.mark.slow
    def test_a_crash_differs_from_an_error(self, check):
        report = check(port=patchy(on={"two": "die"}), against_port=patchy(on={"two": "fail"}))
        assert (report.status, report.runs[0].verdicts["crash"]) == (1, 1)

    @pytest.mark.parametrize("deed", ["fail", "die"])
    def test_cases_on_which_both_fail_are_not_compared(self, check, deed):
        port = patchy(on={"two": deed})
        report = check(port=port, against_port=port)
        assert (report.status, gaps(report)) == (1, {"both-fail": 1})
        assert "The ports agree" not in summary_text(report)

    def test_an_operation_of_one_build_is_not_compared(self, check):
        both, one = patchy(), patchy(operations=["encode"])
        options = {"corpus": ["adversarial", "decoding"]}
        gained = check(port=both, against_port=one, **options)
        assert (gained.status, list(gaps(gained))) == (1, ["one-port"])
        lost = check(port=one, against_port=both, **options)
        for report in (gained, lost):
            assert "only one port offers it: decode" in " ".join(summary_text(report).split())
        options |= {"port": both, "against_port": one, "baseline": "b.toml"}
        assert check(update_baseline=True, **options).status == check(**options).status == 0


# A port has a habit for some of these words. Each is in one case, and two of the texts are long.
WORDS = ["alpha", "beta", "gamma", "delta"]
TEXTS = [*WORDS[:2], *(word * 9000 for word in WORDS[2:]), "plain"]
DEEDS = {
    "process": ["decline", "stall", "die", "fail", "garble"],
    "two builds": ["decline", "stall", "die", "fail", "garble"],
    "server": ["decline", "fail", "garble"],
    "chat": ["decline", "fail", "garble"],
}


@st.composite
def histories(draw):
    """A kind of port; its habits in its baseline, if it has one, and now; and an old build's."""
    kind = draw(st.sampled_from(list(DEEDS)))
    habits = st.dictionaries(st.sampled_from(WORDS), st.sampled_from(DEEDS[kind]), max_size=2)
    before = draw(st.none() | habits)
    return kind, before, draw(habits | st.just(before or {})), draw(habits)


def deed_for(habits, text):
    return next((deed for word, deed in habits.items() if word in text), None)


def unruly_server(model, habits):
    def before(path, request, headers):
        if (deed := deed_for(habits, request.get("prompt", ""))) in ("decline", "fail"):
            raise Http(413 if deed == "decline" else 400, {"error": {"message": "no"}})

    server = MOCKS["vllm"](model / "tokenizer.json", engine())
    encode, server.before = server.encode, before
    server.encode = lambda text, wrap: encode(text, wrap) + [7] * bool(deed_for(habits, text))
    return listening(server)


class UnrulyChat:
    def __init__(self, habits):
        self.habits, self.render = habits, engine()

    def chat_text(self, conversation):
        text = self.render(**conversation)
        # Each word stands for a share of the conversations.
        word = [*WORDS, *["plain"] * 12][zlib.crc32(text.encode()) % 16]
        if (deed := self.habits.get(word)) in ("decline", "fail"):
            raise NotImplementedError if deed == "decline" else ValueError
        return text + "?" * bool(deed)


def without_diagnosis(result, workers, *_):
    return undiagnosed(result)


def status_of(folder, kind, habits, old_build, **options):
    options |= {"baseline": folder / "b.toml", "corpus": folder / "texts.txt", "timeout": 5}
    with ExitStack() as stack:
        # Diagnosis decides no verdict, and would take most of the time.
        stack.enter_context(mock.patch.object(one_run, "diagnose", without_diagnosis))
        vocabulary = write_model(folder / "model")
        if kind == "server":
            options |= {
                "url": stack.enter_context(unruly_server(vocabulary, habits)),
                "api": "vllm",
            }
        elif kind == "chat":
            options |= {"python": UnrulyChat(habits), "corpus": "chat", "level": "quick"}
        else:
            vocabulary = byte_vocabulary(folder)
            options |= {"port": patchy(on=habits), "pattern": "gpt2", "timeout": 0.3}
            options |= {"against_port": patchy(on=old_build)} if kind == "two builds" else {}
        return tokconform.check(vocabulary, **options).status


@pytest.mark.slow
@settings(max_examples=24)
@given(history=histories())
@example(history=("two builds", None, {"beta": "fail"}, {"beta": "die"}))
@example(history=("two builds", None, {}, {"beta": "decline"}))
@example(history=("server", {"alpha": "decline"}, {"alpha": "decline", "beta": "decline"}, {}))
@example(history=("server", {"alpha": "decline"}, {"alpha": "decline"}, {}))
@example(history=("chat", {"alpha": "garble"}, {"alpha": "decline"}, {}))
@example(history=("chat", {"alpha": "garble"}, {"alpha": "garble"}, {}))
@example(history=("process", None, {"gamma": "stall"}, {}))
def test_only_what_was_judged_right_or_accepted_passes(tmp_path_factory, history):
    kind, before, now, old_build = history
    folder = tmp_path_factory.mktemp("property")
    (folder / "texts.txt").write_text("\n".join(TEXTS))
    (folder / "b.toml").write_text("format = 3\n")
    old_build = old_build if kind == "two builds" else {}
    if before is not None and status_of(folder, kind, before, old_build, update_baseline=True):
        before = None
    status = status_of(folder, kind, now, old_build)

    def is_in_order(word):
        deed, old = now.get(word), old_build.get(word)
        if deed == old and deed in (None, "garble"):  # it is right, or the two builds agree
            return True
        if before is None:
            return False
        # A stall is accepted from its length on, and these two texts are equally long.
        alike = WORDS[2:] if deed == "stall" and word in WORDS[2:] else [word]
        # What the old build fails on or leaves unanswered is accepted as a whole.
        return deed in map(before.get, alike) or old not in (None, "garble")

    if status == 0:
        assert all(map(is_in_order, WORDS))
    if now == before or not (now or before or old_build):
        assert status == 0
