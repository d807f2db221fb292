"""`export --as fixtures`: a small case file that catches faults, and that a check can read."""

import json

import pytest
import tiktoken

import tokconform
from support import byte_vocabulary
from support.format_samples import run
from support.harness import faulty, home
from tokconform.checking import fixtures
from tokconform.core.model import Level
from tokconform.core.operations import Op, parse_ids
from tokconform.expected.vectors import vector_cases
from tokconform.faults import Choice
from tokconform.targets.libraries import open_library
from tokconform.vocabularies import Spec, open_vocabulary


def tiktokens_ids(data):
    return open_library("tiktoken", open_vocabulary(Spec("gpt2"))).answer(Op.ENCODE, data).ids


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("fixtures") / "fixtures.jsonl"
    return path, run("export", "gpt2", "--as", "fixtures", "--out", path).output


@pytest.mark.slow
def test_fixtures_are_few_and_say_what_they_are(exported):
    path, printed = exported
    header, *vectors = read(path)
    assert 100 < len(vectors) <= 300
    assert path.stat().st_size + len(vectors) * len('"known_to_fail": true, ') <= 100_000
    assert header["authority"] == f"tiktoken {tiktoken.__version__}"
    assert "no substitute" in header["about"] and header["about"] in printed
    assert all(vector["hunts"] for vector in vectors)
    for vector in vectors:
        if vector["op"] == "encode":
            assert vector["expected"] == tiktokens_ids(vector["text"].encode())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("faults", "status"), [([], 0), (["python-whitespace"], 1), (["ill-formed-dropped"], 1)]
)
def test_a_check_reads_them(exported, faults, status):
    port = faulty(home("gpt2"), *map(Choice.parse, faults))
    report = tokconform.check("gpt2", python=port, corpus=exported[0], jobs=1)
    assert (report.status, report.runs[0].judged) == (status, len(read(exported[0])) - 1)


@pytest.mark.slow
def test_a_new_export_keeps_the_marks_of_known_failures(tmp_path):
    path = tmp_path / "fixtures.jsonl"
    vocabulary = open_vocabulary(Spec(str(byte_vocabulary(tmp_path)), pattern="gpt2"))
    vectors = fixtures.choose(vocabulary, [Op.DECODE]).vectors
    fixtures.write(path, vocabulary, vectors)
    lines = read(path)
    assert {vector["op"] for vector in lines[1:]} == {"decode"}
    lines[3]["known_to_fail"] = True
    path.write_text("".join(json.dumps(line) + "\r\n" for line in lines), "utf-8-sig")
    fixtures.write(path, vocabulary, vectors)
    assert read(path) == lines


@pytest.mark.slow
def test_vectors_follow_the_chosen_unicode_version():
    older = open_vocabulary(Spec("gpt2", unicode="9.0"))
    vectors = list(vector_cases(older, Level.QUICK, [Op.ENCODE]))
    assert any(parse_ids(v.recorded) != tiktokens_ids(v.data) for v in vectors)
