"""Python tokenizers: as objects, as MODULE:ATTR, and through the pytest plugin."""

import json
import subprocess
import sys
from contextlib import closing

import pytest
import tiktoken
from tokenizers import Tokenizer

import tokconform
from support import byte_vocabulary, misbehaving, patchy
from support.chat_model import write_model
from tokconform.core.operations import Op
from tokconform.targets import Patience
from tokconform.targets.process import Process
from tokconform.targets.python import BorrowedTokenizer, host_command
from tokconform.vocabularies import Spec, open_vocabulary

PORT = """
import os

class Bytes:
    def encode(self, text):
        print("thinking")
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode(errors="replace")

def truncating(text):
    return list(text.partition("\\0")[0].encode())

def dying(text):
    return os.abort() if "~" in text else list(text.encode())

def floating(text):
    return [float(byte) for byte in text.encode()]
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    (tmp_path / "myport.py").write_text(PORT)
    monkeypatch.chdir(tmp_path)
    options = {"pattern": "gpt2", "corpus": ["adversarial", "decoding"], "level": "quick"}
    vocabulary = byte_vocabulary(tmp_path)
    return lambda name, **more: tokconform.check(vocabulary, python=name, **options, **more)


def test_a_class_whose_decode_returns_text(check):
    report = check("myport:Bytes")
    assert (report.status, report.runs[0].operations) == (0, ["encode", "decode_text"])
    assert "thinking" in report.runs[0].log


def test_a_function_in_a_file(check):
    assert check("myport.py:truncating").runs[0].findings[0].causes == ["nul-truncates"]


@pytest.mark.slow
def test_a_python_port_may_die(check):
    (finding,) = check("myport:dying").runs[0].findings
    assert (finding.verdict, finding.input.raw) == ("crash", b"~")


def test_ids_must_be_integers(check):
    assert check("myport:floating").status == 1


def test_a_tiktoken_encoding_is_called_with_the_protocols_policy():
    encoding = tiktoken.get_encoding("cl100k_base")
    tokconform.assert_conforms(encoding, "cl100k_base", level="quick", corpus="added-tokens")
    with pytest.raises(AssertionError, match="special-text-refused"):
        tokconform.assert_conforms(encoding.encode, "cl100k_base", corpus="added-tokens")


def test_a_check_leaves_the_callers_tokenizer_as_it_was():
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer.from_file(str(open_vocabulary(Spec("gpt2")).files("tokenizer.json")[0]))
    wrapped = PreTrainedTokenizerFast(tokenizer_object=backend)
    for tokenizer, settings in ((backend, backend), (wrapped, wrapped.backend_tokenizer)):
        settings.enable_truncation(5, direction="left")
        settings.enable_padding(length=7)
        settings.encode_special_tokens = True
        before = settings.truncation, settings.padding, True
        with closing(BorrowedTokenizer(tokenizer, "gpt2")) as target:
            for op, data in ((Op.ENCODE_SPECIAL, b"a"), (Op.ENCODE_TRUNCATED, b'["a b c", 2]')):
                assert target.answer(op, data).ok
        assert (settings.truncation, settings.padding, settings.encode_special_tokens) == before


@pytest.mark.parametrize(
    ("setting", "status"),
    [
        (lambda tokenizer: None, 0),
        (lambda tokenizer: tokenizer.enable_truncation(8), 1),
        (lambda tokenizer: tokenizer.enable_padding(length=20), 1),
    ],
    ids=["neither", "truncation", "padding"],
)
def test_a_tokenizer_is_judged_with_the_settings_that_it_has(setting, status, tmp_path):
    path = write_model(tmp_path) / "tokenizer.json"
    setting(tokenizer := Tokenizer.from_file(str(path)))
    tokenizer.save(str(path))  # the right answers leave saved settings out
    (corpus := tmp_path / "texts.jsonl").write_text('{"text": "0123456789 + 9876"}\n')
    assert tokconform.check(path, python=tokenizer, corpus=corpus).status == status


def test_a_cut_that_is_asked_for_leaves_the_tokenizers_own_in_force(tmp_path):
    tokenizer = Tokenizer.from_file(str(write_model(tmp_path) / "tokenizer.json"))
    tokenizer.enable_truncation(8)
    target = BorrowedTokenizer(tokenizer, "toy")
    assert len(target.answer(Op.ENCODE_TRUNCATED, b'["0123456789", 3]').ids) == 3
    assert len(target.answer(Op.ENCODE_SPECIAL, b"9876543210").ids) == 8


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("src/tokenize.py", "src/tokenize.py:tokenize"),
        ("src/my.port.py", "src/my.port.py:tokenize"),
        ("tokenize.py", "tokenize:tokenize"),
        ("json/port.py", "json.port:tokenize"),
    ],
)
def test_the_users_module_is_run_whatever_its_name(file, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).with_name("__init__.py").touch()
    (tmp_path / file).write_text("def tokenize(text): return [7]")
    with closing(Process(host_command(name, "toy", None), 10)) as port:
        assert port.ask(Op.ENCODE, [b"a"], Patience(10))[0].ids == [7]


def test_a_missing_file_is_not_taken_for_a_module_of_pythons(check):
    with pytest.raises(tokconform.CheckError, match=r"There is no file src/tokenize\.py"):
        check("src/tokenize.py:tokenize")


@pytest.mark.parametrize(("inner", "status"), [("cl100k_base", 1), ("o200k_base", 0)])
def test_a_wrapper_is_judged_by_its_own_methods(inner, status):
    right = tiktoken.get_encoding("cl100k_base")

    class Wrapper:
        def __getattr__(self, name):
            return getattr(tiktoken.get_encoding(inner), name)

        def encode(self, text):
            return right.encode_ordinary(text.partition("\0")[0] if status else text)

    report = tokconform.check("cl100k_base", python=Wrapper(), corpus="adversarial")
    assert (report.status, report.runs[0].operations) == (status, ["encode"])


def test_another_interpreter_needs_no_tokconform(check, tmp_path):
    bare = tmp_path / "bare-python"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n')
    bare.chmod(0o755)
    assert subprocess.run([bare, "-c", "import tokconform"], capture_output=True).returncode
    assert check("myport:Bytes", interpreter=bare).status == 0
    with pytest.raises(tokconform.CheckError, match="is not a program"):
        check("myport:Bytes", interpreter=tmp_path / "none")


def test_a_misspelled_keyword_is_an_error():
    with pytest.raises(tokconform.CheckError, match="Did you mean 'level'"):
        tokconform.check("gpt2", levle="quick")


@pytest.mark.slow
def test_the_plugin_makes_an_item_for_each_corpus(pytester):
    vocabulary = byte_vocabulary(pytester.path)
    port = misbehaving("everywhere").replace('"', '\\"')
    config = (
        f'vocabularies = ["{vocabulary}"]\npattern = "gpt2"\nport = "{port}"\nlevel = "quick"\n'
    )
    pytester.makefile(".toml", tokconform=config)
    result = pytester.runpytest_subprocess("--tokconform", "-k", "advers or decod or formed", "-v")
    result.assert_outcomes(failed=1, passed=1, skipped=1)
    result.stdout.fnmatch_lines(["*bytes.tiktoken-adversarial*FAILED*", "*token 39*is missing*"])


def configure(pytester, port, corpus):
    values = {"vocabularies": byte_vocabulary(pytester.path).name, "pattern": "gpt2"}
    values |= {"port": port, "level": "quick", "corpus": corpus}
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    pytester.makefile(".toml", tokconform="".join(lines))


@pytest.mark.parametrize(
    ("port", "corpus", "status"),
    [
        (patchy(operations=["encode"]), ["decoding"], 2),  # no case applies
        (patchy(on={"": "decline"}), ["adversarial", "decoding"], 1),
        (patchy(), ["adversarial", "decoding"], 0),
    ],
)
def test_the_plugin_passes_just_where_the_command_does(pytester, port, corpus, status):
    configure(pytester, port, corpus)
    assert tokconform.check(config="tokconform.toml").status == status
    assert pytester.runpytest_inprocess("--tokconform").ret == bool(status)


def test_an_item_can_be_run_again_by_its_id(pytester):
    configure(pytester, patchy(), ["adversarial", "decoding"])
    pytester.makepyfile(test_other="def test_other(): assert False")
    pytester.runpytest_inprocess("tokconform::bytes.tiktoken-decoding").assert_outcomes(passed=1)


def test_an_empty_port_is_a_usage_error(pytester):
    assert pytester.runpytest_inprocess("--tokconform-port=").ret == pytest.ExitCode.USAGE_ERROR


def test_the_plugin_imports_nothing_in_an_unrelated_run():
    script = (
        "import sys, pytest; before = set(sys.modules); import tokconform.pytest_plugin;"
        "print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert loaded.stdout.split() == ["tokconform", "tokconform.pytest_plugin"]
