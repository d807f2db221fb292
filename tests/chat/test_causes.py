"""Engines with the usual mistakes, written apart from the catalogue, get the right names."""

import json
import shlex

import pytest
import tokenizers
from jinja2.filters import do_tojson

import tokconform
from support import serving
from support import tokconform as command
from support.chat_branches import chat_cases
from support.chat_model import TEMPLATE, TOKENS, engine, write_model
from tokconform.cases.recipe import Context
from tokconform.chat.conversation import parse
from tokconform.chat.dialect import Dialect
from tokconform.core.model import CheckError, Level, Stage, Verdict
from tokconform.core.operations import Op
from tokconform.faults import CHAT_FAULTS, Choice, dialect_of
from tokconform.targets.chat import ChatEngine
from tokconform.targets.sandbox import Sandbox
from tokconform.vocabularies import Spec, chat_probes, open_vocabulary


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model"))


class Renderer:
    def __init__(self, render):
        self.render = render

    def chat_text(self, chat):
        return self.render(**chat)


class Encoder:
    """It offers `chat`, and the tokenizer that it uses for that."""

    def __init__(self, model, wrap=False, cut=lambda text: [text], clean=lambda text: text):
        self.tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
        self.render, self.wrap, self.cut, self.clean = engine(), wrap, cut, clean

    def encode_special(self, text, wrap=False):
        return self.tokenizer.encode(self.clean(text), add_special_tokens=wrap).ids

    def chat(self, chat):
        parts = self.cut(self.render(**chat))
        return [n for part in parts for n in self.encode_special(part, self.wrap)]


def checked(model, port, **options):
    return tokconform.check(model, python=port, level="quick", corpus="chat", **options)


def causes(report):
    findings = [finding for run in report.runs for finding in run.findings]
    assert all(finding.causes for finding in findings), findings
    return {cause for finding in findings for cause in finding.causes}


def dumps(**options):
    return {"tojson": lambda value: json.dumps(value, **{"ensure_ascii": False, **options})}


def trims(chars):
    return {"trim": lambda text: text.strip(chars)}


def test_a_right_engine_has_no_finding(model):
    for port in (Renderer(engine()), Encoder(model)):
        report = checked(model, port)
        (run,) = report.runs
        assert (report.status, run.findings) == (0, [])
        assert run.verdicts[Verdict.PASS] > 100
        assert not run.undefined  # no system message comes where the template refuses one


ENGINES = {
    "chat-no-trim-blocks": {"trim_blocks": False},
    "chat-no-lstrip-blocks chat-no-trim-blocks": {"trim_blocks": False, "lstrip_blocks": False},
    "tojson-compact": {"filters": dumps(separators=(",", ":"))},
    "tojson-escapes-html tojson-escapes-non-ascii tojson-sorts-keys": {
        "filters": {"tojson": do_tojson}
    },
    "chat-trim-set=c": {"filters": trims(" \t\n\r\v\f")},
    "chat-trim-set=001C+001D+001E+001F+200B": {
        "filters": trims(
            "".join(filter(str.isspace, map(chr, range(32, 0x3001)))) + "\t\n\v\f\r\u200b"
        )
    },
    "chat-unset-tokens=bos+eos": {"tokens": {}},
    "chat-drops-bos": {"tokens": {"eos_token": "</s>"}},
}


@pytest.mark.parametrize("names", ENGINES)
def test_a_wrong_engine_is_named(names, model):
    assert causes(checked(model, Renderer(engine(**ENGINES[names])))) == set(names.split())


def test_a_missing_generation_prompt_is_shown_on_one_empty_turn(model):
    port, render = Encoder(model), engine()
    port.render = lambda messages, add_generation_prompt, tools=None: render(messages, tools, False)
    (finding,) = checked(model, port).runs[0].findings
    assert (finding.causes, finding.stage) == (["chat-no-generation-prompt"], Stage.TEMPLATE)
    assert parse(finding.input.raw)["messages"] == [{"role": "user", "content": ""}]
    assert 'assistant\\n"' in finding.detail.partition("in place of")[2]


def test_a_doubled_bos_and_text_encoded_in_parts_are_named(model):
    assert causes(checked(model, Encoder(model, wrap=True))) == {"chat-adds-bos"}
    by_line = Encoder(model, cut=lambda text: [t + "\n" for t in text.split("\n")[:-1]])
    assert causes(checked(model, by_line)) == {"chat-encoded-in-parts=lines"}


@pytest.mark.slow
def test_a_bug_of_the_tokenizer_is_not_blamed_on_the_template(model):
    def clean(text):
        return text.replace("\r\n", "\n")

    (finding,) = checked(model, Encoder(model, clean=clean)).runs[0].findings
    assert (finding.op, finding.input.raw) == (Op.ENCODE_SPECIAL, b"\r\n")
    both = checked(model, Encoder(model, clean=clean, wrap=True))
    assert causes(both) == {"chat-adds-bos", "crlf-translated"}


def test_a_mistake_that_is_not_catalogued_is_shrunk_and_gets_no_name(model):
    render = engine()
    port = Renderer(lambda **chat: render(**chat).replace("$&", "?").replace("°", "o"))
    first, second = sorted(checked(model, port).runs[0].findings, key=lambda f: len(f.input.raw))
    assert not first.causes and not second.causes
    assert parse(first.input.raw)["messages"] == [{"role": "user", "content": "$&"}]
    assert parse(second.input.raw)["tools"][0]["function"]["parameters"]["properties"] == {
        "unit": {"enum": ["°"]}
    }


@pytest.mark.slow
def test_a_cause_is_replayed_by_serve_and_accepted_by_a_baseline(model, tmp_path):
    baseline, sorted_keys = (
        tmp_path / "baseline.toml",
        Renderer(engine(filters=dumps(sort_keys=True))),
    )
    (cause,) = causes(checked(model, sorted_keys, baseline=baseline, update_baseline=True))
    options = {"level": "quick", "corpus": "chat", "baseline": baseline}
    served = tokconform.check(model, port=serving(str(model), f"--fault={cause}"), **options)
    assert served.status == 0 and [f.accepted for f in served.runs[0].findings] == [True]
    assert checked(model, sorted_keys, baseline=baseline, fail_fast=True).status == 0
    worse = Renderer(engine(filters=dumps(sort_keys=True, ensure_ascii=True)))
    assert checked(model, worse, baseline=baseline).status == 1
    mended = checked(model, Renderer(engine()), baseline=baseline)
    assert mended.status == 1 and "now passes" in mended.runs[0].problems[0]


@pytest.mark.slow
def test_the_command_shows_the_conversation_and_a_way_to_reproduce_it(model, tmp_path):
    (template := tmp_path / "own.jinja").write_text(TEMPLATE.replace("assistant", "bot"))
    port = serving(str(model), "--chat-template") + " {chat_template} --fault chat-trim-set=unicode"
    done = command(
        "check",
        model,
        "--port",
        port,
        "--chat-template",
        template,
        "--corpus",
        "chat",
        "--level",
        "quick",
        "--jobs",
        "1",
        cwd=tmp_path,
    )
    assert done.returncode == 1
    assert 'input     user "\\u001' in done.stdout and "U+001C..001F" in done.stdout
    report = json.loads((tmp_path / "tokconform-report/report.json").read_text())
    (finding,) = report["runs"][0]["findings"]
    again = command(*finding["reproduce"][1:], cwd=tmp_path)
    assert again.returncode == 1 and '"b" "o" "t"' in again.stdout, shlex.join(finding["reproduce"])


@pytest.mark.slow
def test_every_fault_shows_on_some_probe_template(model):
    vocabulary = open_vocabulary(Spec(str(model)))
    hidden = {Choice(fault, value) for fault in CHAT_FAULTS.values() for value in fault.tries}

    def encode(op, text):
        return [ord(op.value[-1]), *text.encode()]  # each cut and each policy shows

    # Only a port that has declared the safe policy can break it.
    hidden.remove(Choice.parse("chat-not-sanitized"))
    for name in sorted(chat_probes.PROBES, key=lambda name: name != "chat-today"):
        probe = chat_probes.build(vocabulary, name)
        sandbox = Sandbox(probe.chat)
        cases = chat_cases(Context(probe, Level.QUICK, lambda text: [], render=sandbox.text))
        inputs = [case.data for case in cases]
        answer = ChatEngine(sandbox, Dialect(), encode).as_target().answer
        rights = {data: right for data in inputs if (right := answer(Op.CHAT, data)).ok}
        for choice in list(hidden):
            wrong = ChatEngine(sandbox, dialect_of([choice]), encode).as_target().answer
            if any(wrong(Op.CHAT, data) != right for data, right in rights.items()):
                hidden.remove(choice)
    assert not hidden


def test_chat_is_unchecked_only_where_it_matters(model, tmp_path):
    plain = write_model(tmp_path / "plain", template=None)
    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    options = {"level": "quick", "corpus": ["added-tokens", "chat"]}
    (run,) = tokconform.check(model, python=tokenizer, **options).runs
    assert "chat" not in repr((run.unchecked, run.notes, run.corpora))
    (run,) = tokconform.check(plain, python=Encoder(model), **options).runs
    assert "chat" in run.unchecked and any("--chat-template" in note for note in run.notes)
    with pytest.raises(CheckError, match="has no chat template"):
        checked(plain, Renderer(engine()))
    with pytest.raises(CheckError, match="There is no chat template"):
        checked(model, Renderer(engine()), chat_template=str(tmp_path / "absent.jinja"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_template_saved_on_windows_is_the_same_template(encoding, model, tmp_path):
    (path := tmp_path / "saved.jinja").write_text(TEMPLATE, encoding, newline="\r\n")
    chat = open_vocabulary(Spec(str(model), chat_template=str(path))).chat
    assert (chat.templates, chat.special_tokens) == ({"default": TEMPLATE}, TOKENS)
