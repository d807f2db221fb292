"""A user's program that calls every name in the release's docs/python.md.

Run it in a folder that holds bytes.tiktoken, cases.jsonl and port.py.
"""

import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import Phase, find, settings
from port import Bytes

import tokconform
import tokref
from tokconform import strategies

VOCABULARY = "bytes.tiktoken"
OPTIONS = {"pattern": "gpt2", "level": "quick", "corpus": ["cases.jsonl"]}


def stops_at_nul(text):
    return list(text.split("\0")[0].encode())


def check():
    before = set(Path().iterdir())
    report = tokconform.check(VOCABULARY, python=stops_at_nul, **OPTIONS)
    assert set(Path().iterdir()) == before
    [run] = report.runs
    [finding] = run.findings
    assert isinstance(report, tokconform.Report)
    assert isinstance(run, tokconform.Run)
    assert isinstance(finding, tokconform.Finding)
    assert (report.status, report.complete, run.vocabulary) == (1, True, VOCABULARY)
    assert (list(finding.causes), finding.input.hex, finding.count) == (["nul-truncates"], "00", 2)

    port = shlex.join([sys.executable, "port.py"])
    assert tokconform.check(VOCABULARY, port=port, out="out", jobs=1, **OPTIONS).status == 0
    assert Path("out/report.json").exists()
    with pytest.raises(tokconform.CheckError):
        tokconform.check(VOCABULARY, python=Bytes(), shard="3/2", **OPTIONS)


def assert_conforms():
    tokconform.assert_conforms(Bytes(), VOCABULARY, **OPTIONS)
    tokconform.assert_conforms("port.py:Bytes", VOCABULARY, **OPTIONS)
    with pytest.raises(AssertionError, match="nul-truncates"):
        tokconform.assert_conforms(stops_at_nul, VOCABULARY, **OPTIONS)
    known = {"baseline": "known.toml", **OPTIONS}
    tokconform.check(VOCABULARY, python=stops_at_nul, update_baseline=True, **known)
    tokconform.assert_conforms(stops_at_nul, VOCABULARY, **known)


def draw():
    def example(strategy):
        first = settings(database=None, derandomize=True, phases=[Phase.generate])
        return find(strategy, bool, settings=first)

    for strategy in (
        strategies.text(),
        strategies.text(tokens=["ab"]),
        strategies.utf8_boundaries(),
        strategies.combining_marks(),
        strategies.class_changes(),
        strategies.fragments(["ab", "cd"]),
    ):
        assert isinstance(example(strategy), str)
    assert isinstance(example(strategies.ill_formed()), bytes)


def reference():
    tokenizer = tokref.load(VOCABULARY, pattern="gpt2", unicode="15.0")
    ids = list("hi é".encode())
    assert isinstance(tokenizer, tokref.Tokenizer)
    assert tokenizer.encode("hi é") == ids
    assert tokenizer.encode_special("hi é") == tokenizer.encode_wrapped("hi é") == ids
    assert tokenizer.decode(ids) == "hi é".encode()
    assert tokenizer.decode_text(ids[:-1]) == "hi \ufffd"
    assert "".join(tokenizer.decode_stream(ids)) == "hi é"

    trace = tokenizer.trace("a b", special=True)
    assert [(part.offset, part.data) for part in trace.split] == [(0, b"a"), (1, b" b")]
    assert [part.id for part in trace.merge] == [97, 32, 98]
    for parts in (trace.added_tokens, trace.normalize, trace.wrap):
        assert b"".join(part.data for part in parts) == b"a b"

    assert issubclass(tokref.Unsupported, tokref.VocabularyError)
    with pytest.raises(tokref.VocabularyError):
        tokref.load("port.py")


if __name__ == "__main__":
    check()
    assert_conforms()
    draw()
    reference()
    print("done")
