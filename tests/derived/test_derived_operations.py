"""Offsets, truncation, pairs and plain text: on the wire, in files, and in the summary."""

import io
import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import tokconform
from support import byte_vocabulary, vocab
from support.derived_models import BUILDERS, CORPORA, Port, checked, library, small
from support.harness import faulty
from tokconform.cli import app
from tokconform.core.model import CheckError, Status, Verdict
from tokconform.core.offset_units import OffsetUnit, in_bytes, in_unit
from tokconform.core.operations import DERIVED_OPS, Op
from tokconform.corpus_files import ReadOptions, file_parts
from tokconform.expected import source_for
from tokconform.report.terminal import summary_text
from tokconform.targets import protocol
from tokconform.targets.faulty import faulty_target
from tokconform.vocabularies import Spec, open_vocabulary


def command(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return done.output


def test_requests_and_answers_are_spelled_as_the_protocol_says():
    a, b, o = map(library("bert").token_to_id, "abo")
    exchange = {
        "encode_offsets 4 c3b62061": f"ok {o} 0 2 {a} 3 4",
        "encode_truncated 3 3 612062": f"ok 2 {a} 3",
        "encode_pair 0 1 61 0": f"ok 2 0 {a} 0 3 0 3 1",
        "encode_pair 4 0 3 622061": f"ok 2 0 3 0 {b} 1 3 1",
        f"decode_plain 3 2 {a} 3": "ok 61",
    }
    requests, replies = "".join(f"1 {line}\n" for line in exchange).encode(), io.BytesIO()
    protocol.serve(faulty_target(faulty(small("bert"))), io.BytesIO(requests), replies)
    assert replies.getvalue().decode().splitlines()[1:] == [f"1 {r}" for r in exchange.values()]
    for line in exchange:
        op, payload = Op(line.split()[0]), line.partition(" ")[2].encode()
        assert protocol.request(1, op, op.takes.from_wire(payload)) == f"1 {line}\n".encode()


def test_a_reply_with_a_number_missing_is_an_error_that_says_so():
    _, answer = protocol.parse_reply(b"1 ok 5 0 1 6 1", Op.ENCODE_OFFSETS)
    assert answer.status is Status.ERROR
    assert "5 numbers, where each token needs ID START END" in answer.message


def test_an_unknown_unit_is_refused():
    with pytest.raises(CheckError, match="offsets=utf16"):
        protocol.parse_ready(b"ready 1 encode_offsets offsets=utf-16")


@given(st.text("aé中\U0001f600", max_size=5), st.integers(-3, 25))
def test_units_convert_as_the_codecs_count(text, wild):
    for unit, codec, width in (("chars", "utf-32-le", 4), ("utf16", "utf-16-le", 2)):
        counts = [len(text[:n].encode(codec)) // width for n in range(len(text) + 1)]
        edges = [len(text[:n].encode()) for n in range(len(text) + 1)]
        theirs, ours = ([(0, 0, end) for end in ends] for ends in (counts, edges))
        assert in_bytes(theirs, text, OffsetUnit(unit)) == ours
        assert in_unit(ours, text, OffsetUnit(unit)) == theirs
        ((_, _, end),) = in_bytes([(0, 0, wild)], text, OffsetUnit(unit))
        assert (end in edges) == (wild in counts)  # no wrong offset becomes a right one


@pytest.mark.parametrize("family", BUILDERS)
def test_the_library_equals_the_reference(family):
    options = {"against": ["tokenizers"], "level": "quick", "corpus": CORPORA}
    (run,) = tokconform.check(small(family).name, **options).runs
    assert run.verdicts[Verdict.PASS] == run.cases > 1400


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-r", "t5", "hub-gpt2", "smollm2"])
def test_the_library_equals_the_reference_on_real_models(name):
    (run,) = tokconform.check(vocab(name), against=["tokenizers"], corpus=CORPORA).runs
    assert run.findings == []
    assert run.verdicts[Verdict.PASS] > 0.99 * run.cases > 6000


def test_type_ids_survive_where_there_is_no_post_processor(tmp_path):
    bare = library("roberta")
    bare.post_processor = None
    bare.save(str(path := tmp_path / "tokenizer.json"))
    request = Op.ENCODE_PAIR.takes.spell("a", "b", 0)
    (answer,) = source_for(open_vocabulary(Spec(str(path)))).expect(Op.ENCODE_PAIR, [request])
    assert answer.ids[1::2] == bare.encode("a", "b").type_ids == [0, 1]


@pytest.mark.parametrize(
    ("op", "arguments"),
    [
        (Op.ENCODE_TRUNCATED, ("a", 0)),
        (Op.ENCODE_TRUNCATED, ("a", 1)),
        (Op.ENCODE_PAIR, ("a", "", 2)),
    ],
)
def test_a_limit_that_is_smaller_than_the_wrapper_is_undefined(op, arguments):
    (answer,) = source_for(open_vocabulary(small("bert"))).expect(op, [op.takes.spell(*arguments)])
    assert answer.status is Status.UNDEFINED


def test_a_port_may_trim_a_wide_space_as_the_rust_api_does():
    source, data = source_for(open_vocabulary(small("roberta"))), "\u3000<mask>".encode()
    (right,) = source.expect(Op.ENCODE_OFFSETS, [data])
    assert right.ids[1:] == [3, 9]
    for start, passes in ((1, True), (2, False)):
        got = right.of_ids([right.ids[0], start, 9])
        assert (source.confirm(Op.ENCODE_OFFSETS, data, right, got).expected == got) is passes


class OwnBytes:
    def encode_offsets(self, text):
        return [(byte, at, at + 1) for at, byte in enumerate(text.encode())]


class WholeCharacters:
    offsets = "chars"

    def encode_offsets(self, text):
        return [(byte, at, at + 1) for at, char in enumerate(text) for byte in char.encode()]


@pytest.mark.parametrize("port", [OwnBytes, WholeCharacters])
def test_in_a_rank_file_a_split_character_is_right_in_either_unit(port, tmp_path):
    options = {"pattern": "gpt2", "level": "quick", "corpus": ["offsets"]}
    report = tokconform.check(str(byte_vocabulary(tmp_path)), python=port, **options)
    assert (report.status, report.runs[0].findings) == (0, [])


def test_a_python_port_in_its_own_process_is_asked_them_all(tmp_path):
    (tmp_path / "port.py").write_text("from support.derived_models import Port\nport = Port('t5')")
    (run,) = checked("t5", f"{tmp_path / 'port.py'}:port").runs
    assert set(run.corpora) == set(CORPORA)
    assert run.verdicts[Verdict.PASS] == run.cases - run.verdicts.get(Verdict.UNDEFINED, 0) > 1400


def test_they_are_listed_as_unchecked_only_where_they_matter(tmp_path):
    options = {"level": "quick", "corpus": ["repeats"]}
    port = SimpleNamespace(encode_special=Port("bert").encode_special)
    tagger = tokconform.check(small("bert").name, python=port, **options)
    assert "offsets, truncation, pairs, skipping special" in " ".join(summary_text(tagger).split())
    ranks = str(byte_vocabulary(tmp_path))
    writer = tokconform.check(ranks, python=lambda s: list(s.encode()), pattern="gpt2", **options)
    assert set(writer.runs[0].unchecked).isdisjoint(DERIVED_OPS)


@pytest.mark.parametrize("form", ["vectors-jsonl", "vectors-lines"])
def test_vectors_hold_the_library_s_answers(form, tmp_path):
    ops = [word for op in DERIVED_OPS for word in ("--op", op)]
    command("export", small("bert").name, "--as", form, "--out", tmp_path / "v", *ops)
    cases = [c for part in file_parts(str(tmp_path / "v"), ReadOptions()) for c in part.cases()]
    assert {case.op for case in cases} == set(DERIVED_OPS)
    (run,) = checked("bert", Port("bert"), str(tmp_path / "v")).runs
    assert run.verdicts[Verdict.PASS] == len(cases)
    assert not any("recorded" in note for note in run.notes)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"text": "a", "second": "b"}, '"second" and "op": "encode_pair" go together'),
        ({"op": "encode_truncated", "text": "a"}, '"limit" and "op"'),
        ({"op": "encode_truncated", "text": "a", "limit": -1}, "a limit must be from 0"),
        ({"op": "encode_offsets", "hex": "c3"}, "only well-formed UTF-8"),
        ({"op": "encode_offsets", "text": "a", "expected": [1, 0, 1]}, "a span for each ID"),
        ({"op": "encode_pair", "text": "", "second": "", "expected": {"ids": [1]}}, "a type for"),
    ],
)
def test_a_bad_case_is_refused_with_its_cause(case, words, tmp_path):
    lines = [{"tokconform": "cases", "format": 1}, case]
    (tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(CheckError, match=words):
        list(file_parts(str(tmp_path / "c.jsonl"), ReadOptions()))


def test_explain_shows_where_tokens_came_from_and_how_a_pair_is_cut():
    a, o = map(library("bert").token_to_id, "ao")
    assert f'{o}@0-2:"Ö" {a}@3-4:"a"' in command("explain", small("bert").name, "Ö a")
    shown = command("explain", small("bert").name, "a b", "--second", "o", "--limit", 5)
    assert f"2:0 {a}:0 3:0 {o}:1 3:1" in shown
