"""Python tokenizers: as objects, as MODULE:ATTR, and through the pytest plugin."""

import subprocess
import sys

import pytest
import tiktoken

import tokconform
from support import byte_vocabulary, misbehaving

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
    return lambda name: tokconform.check(byte_vocabulary(tmp_path), python=name, **options)


def test_a_class_whose_decode_returns_text(check):
    report = check("myport:Bytes")
    assert (report.status, report.runs[0].operations) == (0, ["encode", "decode_text"])
    assert "thinking" in report.runs[0].log


def test_a_function_in_a_file(check):
    assert check("myport.py:truncating").runs[0].findings[0].causes == ["nul-truncates"]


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


def test_a_misspelled_keyword_is_an_error():
    with pytest.raises(tokconform.CheckError, match="Did you mean 'level'"):
        tokconform.check("gpt2", levle="quick")


def test_the_plugin_makes_an_item_for_each_corpus(pytester):
    vocabulary = byte_vocabulary(pytester.path)
    port = misbehaving("everywhere").replace('"', '\\"')
    config = (
        f'vocabularies = ["{vocabulary}"]\npattern = "gpt2"\nport = "{port}"\nlevel = "quick"\n'
    )
    pytester.makefile(".toml", tokconform=config)
    result = pytester.runpytest_subprocess("--tokconform", "-k", "advers or decod or formed", "-v")
    result.assert_outcomes(failed=1, passed=1, skipped=1)
    result.stdout.fnmatch_lines(
        ["*bytes.tiktoken-adversarial*FAILED*", "*text is lost or changed*"]
    )


def test_the_plugin_imports_nothing_in_an_unrelated_run():
    script = (
        "import sys, pytest; before = set(sys.modules); import tokconform.pytest_plugin;"
        "print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert loaded.stdout.split() == ["tokconform", "tokconform.pytest_plugin"]
