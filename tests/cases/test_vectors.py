"""Test vectors, written and read. The IDs are arbitrary: only their transport is under test."""

import re
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import ROOT, require
from tokconform.core.model import Case, CheckError
from tokconform.core.operations import Op, Route, spell_ids
from tokconform.corpus_files import (
    VECTOR_FORMATS,
    ReadOptions,
    file_parts,
    write_cases,
    write_vectors,
)

SEPARATOR = b"\n__ggml_vocab_test__\n"
HEADER = '{"tokconform": "cases", "format": 1}\n'
PLAIN = [
    Case(b"\xef\xbb\xbfhi\r\n\x00", op=Op.ENCODE, recorded=b"1 22"),
    Case(b"", op=Op.ENCODE, recorded=b""),
]
OTHERS = {
    Case(b"a" + SEPARATOR[:-1], op=Op.ENCODE, recorded=b"3"): Route.TEXT,
    Case(b"\xff", op=Op.ENCODE, recorded=b"4"): Route.RAW,
    Case(b"<|end|>", op=Op.ENCODE_SPECIAL, recorded=b"5"): Route.SPECIAL,
    Case(b"6 7", op=Op.DECODE, recorded=b"c300"): Route.IDS,
    Case(b"", op=Op.DECODE_STREAM, recorded=b""): Route.IDS,
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parts_of(path, **options):
    return list(file_parts(str(path), ReadOptions(**options)))


def vectors_in(path, **options):
    cases = [case for part in parts_of(path, **options) for case in part.cases()]
    return [Case(case.data, op=case.op, recorded=case.recorded) for case in cases]


@pytest.mark.parametrize("format", ["vectors-jsonl", "vectors-lines"])
def test_our_formats_hold_every_vector(format, tmp_path):
    written = write_vectors(format, tmp_path / "v", "my vocabulary é", [*PLAIN, *OTHERS, Case(b"")])
    assert (written.count, written.skipped) == (7, {"no expected answer": 1})
    assert written.paths[0].read_bytes().isascii()
    assert vectors_in("v") == [*PLAIN, *OTHERS]
    for part in parts_of("v"):
        [op] = {case.op for case in part.cases()}
        last = part.cases()[-1]
        assert part.route is OTHERS[Case(last.data, op=op, recorded=last.recorded)]


@pytest.mark.parametrize("name", ["v.gguf", "v.gguf.inp", "v.gguf.out"])
def test_llamacpp_files_are_exact_and_count_what_they_cannot_hold(name, tmp_path):
    written = write_vectors("vectors-llamacpp", tmp_path / name, "x", [*PLAIN, *OTHERS])
    assert [path.name for path in written.paths] == ["v.gguf.inp", "v.gguf.out"]
    assert written.paths[0].read_bytes() == PLAIN[0].data + SEPARATOR * 2
    assert written.paths[1].read_bytes() == b" 1 22\n\n"
    assert (written.count, len(written.skipped), sum(written.skipped.values())) == (2, 5, 5)
    for source in ("v.gguf.inp", "v.gguf.out", "."):
        assert vectors_in(source) == PLAIN
    assert [case.name for case in parts_of(".")[0].cases()] == ["v.gguf.inp:1", "v.gguf.inp:4"]


@pytest.mark.parametrize("format", VECTOR_FORMATS)
@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.lists(st.tuples(st.text(), st.lists(st.integers(0, 2**32 - 1))), min_size=1))
def test_vectors_survive_a_round_trip(format, tmp_path, pairs):
    cases = [Case(text.encode(), op=Op.ENCODE, recorded=spell_ids(ids)) for text, ids in pairs]
    assert vectors_in(write_vectors(format, tmp_path / "v", "x", cases).paths[0]) == cases


@pytest.mark.parametrize("format", VECTOR_FORMATS)
def test_a_failed_export_leaves_the_old_files(format, tmp_path):
    def failing():
        yield PLAIN[1]
        raise CheckError("stopped")

    paths = write_vectors(format, tmp_path / "v", "x", PLAIN).paths
    with pytest.raises(CheckError, match="stopped"):
        write_vectors(format, tmp_path / "v", "x", failing())
    assert sorted(tmp_path.iterdir()) == paths
    assert vectors_in(paths[0]) == PLAIN


def test_saved_cases_keep_their_names(tmp_path):
    cases = [Case("é".encode(), "a/b", "a mistake"), Case(b"\xc3"), Case(b"1 2", op=Op.DECODE)]
    write_cases(tmp_path / "c.jsonl", cases)
    assert [(part.route, *part.cases()) for part in parts_of("c.jsonl")] == [
        (Route.TEXT, Case("é".encode(), "c.jsonl:2 a/b", "a mistake")),
        (Route.RAW, Case(b"\xc3", "c.jsonl:3")),
        (Route.IDS, Case(b"1 2", "c.jsonl:4", op=Op.DECODE)),
    ]


def test_a_case_file_needs_no_operations(tmp_path):
    lines = '{"hex": "4A"}\n{"ids": [1]}\n{"ids": [2], "expected": {"hex": "4A"}}'
    (tmp_path / "c").write_text(HEADER + lines, encoding="utf-16")
    assert [part.route for part in parts_of("c")] == [Route.TEXT, Route.IDS, Route.IDS]
    assert vectors_in("c") == [Case(b"J"), Case(b"1"), Case(b"2", op=Op.DECODE, recorded=b"4a")]


@pytest.mark.parametrize("format", ["vectors-jsonl", "vectors-lines"])
def test_vectors_of_another_encoding_are_counted(format, tmp_path):
    write_vectors(format, tmp_path / "v", "gpt2", PLAIN)
    [part] = parts_of("v", vocabulary="cl100k_base")
    assert (part.cases(), part.skipped) == ([], {"vectors for 'gpt2'": 2})
    assert vectors_in("v", vocabulary="r50k_base") == vectors_in("v", vocabulary="./a") == PLAIN


def test_test_plans(tmp_path):
    (tmp_path / "TestPlans.txt").write_bytes(
        b"EncodingName: r50k_base\r\nSample: \r\nEncoded: []\r\n\r\n"
        b"EncodingName: cl100k_base\nSample: a\nEncoded: [1]\n\n"
        b"EncodingName: r50k_base\nSample:  a\\n \nEncoded: [2, 3]"
    )
    [part] = parts_of("TestPlans.txt", vocabulary="gpt2")
    assert part.cases() == [
        Case(b"", "TestPlans.txt:1", op=Op.ENCODE, recorded=b""),
        Case(b" a\\n ", "TestPlans.txt:9", op=Op.ENCODE, recorded=b"2 3"),
    ]
    assert part.skipped == {"vectors for 'cl100k_base'": 1}


def test_jtokkit(tmp_path):
    path = tmp_path / "r50k_base_encodings.csv"
    path.write_bytes(b'input,output,outputMaxTokens10\n"a,\n""b","[1, 2]","[1]"\nc,[3],[3]\n')
    assert vectors_in(path, vocabulary="gpt2") == [
        Case(b'a,\n"b', op=Op.ENCODE, recorded=b"1 2"),
        Case(b"c", op=Op.ENCODE, recorded=b"3"),
    ]
    assert parts_of(path, vocabulary="o200k_base")[0].skipped == {"vectors for 'r50k_base'": 2}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER.replace("1", "3"), "upgrade tokconform"),
        (f"[{HEADER}]", "one object a line"),
        (HEADER + '{"text": "a", "op": "Encode"}', "must be one of encode, "),
        (HEADER, "holds no cases"),
        (HEADER + '{"txet": "a"}', "v:2: .*`txet`.* The keys are text, "),
        (HEADER + '{"text": "a", "ids": []}', "exactly one"),
        (HEADER + '{"text": "a", "op": "decode"}', 'takes "ids"'),
        (HEADER + '{"text": "a", "expected": {"hex": ""}}', "list of IDs"),
        (HEADER + '{"text": "\\udc00"}', "lone surrogate"),
        (HEADER + '{"hex": "abc"}', "not hex"),
        (HEADER + '{"ids": [-1]}', "not a case"),
        ("tokconform-vectors 2 x\n", "upgrade tokconform"),
        ("tokconform-vectors 1 x\nencode 2 61 1 5", "v:2: the counts"),
        ("tokconform-vectors 1 x\nencode 1 61 2 5", "v:2: the counts"),
        ("tokconform-vectors 1 x\nencode 1 61 1 5,6", "v:2: .*not a list of token IDs"),
        ("tokconform-vectors 1 x\nsplit 0 0", "not an operation"),
        ("EncodingName: x\nSample: a\nb\nEncoded: []", "v:3: expected 'Encoded:'"),
        ("EncodingName: x\nSample: a\n", "v:1: expected 'Encoded:', found the end"),
        ("input,output,outputMaxTokens10\na,b,c", "v:2: 'b' is not a list"),
    ],
)
def test_damaged_vectors_are_refused(content, message, tmp_path):
    (tmp_path / "v").write_text(content)
    with pytest.raises(CheckError, match=message):
        parts_of("v")


@pytest.mark.parametrize(
    ("inp", "out", "message"),
    [
        (SEPARATOR, None, "v.out is missing"),
        (SEPARATOR * 2, b"\n", "v.inp has more cases than the 1 in v.out"),
        (SEPARATOR, b"\n 1\n", "v.out has more cases"),
        (SEPARATOR.replace(b"\n", b"\r\n"), b"\r\n", "changed to CRLF"),
    ],
)
def test_a_damaged_llamacpp_pair_is_refused(inp, out, message, tmp_path):
    (tmp_path / "v.inp").write_bytes(inp)
    if out is not None:
        (tmp_path / "v.out").write_bytes(out)
    with pytest.raises(CheckError, match=message):
        parts_of("v.inp")


@pytest.mark.slow
def test_the_manuals_c_example_reads_an_export(tmp_path):
    manual = (ROOT / "docs/reference/files.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```c\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "read.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n"
        "void check(const char *op, unsigned char *text, size_t size, unsigned *ids, size_t n) {\n"
        '  printf("%s ", op); while (size--) printf("%02x", *text++);\n'
        '  while (n--) printf(" %u", *ids++);\n  puts("");\n}\n'
        f"int main(void) {{\n{example}}}\n"
    )
    subprocess.run([require("gcc"), "-Wall", "-Wextra", "-Werror", "read.c"], check=True)
    cases = [*PLAIN, *OTHERS]
    write_vectors("vectors-lines", tmp_path / "v", "a name", cases)
    with (tmp_path / "v").open("rb") as file:
        printed = subprocess.run(["./a.out"], stdin=file, capture_output=True, check=True).stdout
    assert [line.split() for line in printed.splitlines()] == [
        [case.op.encode(), *case.data.hex().encode().split(), *case.recorded.split()]
        if case.op.takes_text
        else [case.op.encode(), *case.recorded.split(), *case.data.split()]
        for case in cases
    ]
