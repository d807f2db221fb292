"""Python tokenizers: as objects, as MODULE:ATTR, and through the pytest plugin."""

import json
import subprocess
import sys

import pytest
import tiktoken
from tokenizers import Tokenizer

import tokconform
from support import byte_vocabulary, misbehaving, patchy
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
        tokconform.assert_conforms(tokenizer, "gpt2", corpus="added-tokens", level="quick")
        assert (settings.truncation, settings.padding, settings.encode_special_tokens) == before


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
    result.stdout.fnmatch_lines(["*bytes.tiktoken-adversarial*FAILED*", "*apostrophe*is lost*"])


def configure(pytester, port, corpus):
    values = {"vocabularies": byte_vocabulary(pytester.path).name, "pattern": "gpt2"}
    values |= {"port": port, "level": "quick", "corpus": corpus}
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    pytester.makefile(".toml", tokconform="".join(lines))


@pytest.mark.parametrize(
    ("port", "corpus", "status"),
    [
        (patchy(operations=["encode"]), ["decoding"], 2),  # no case applies
        (patchy(on={"": "decline"}), ["adversarial", "decoding"], 0),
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
