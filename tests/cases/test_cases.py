"""The corpora, the strategies, shrinking and the protocol's lines."""

import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import vocab
from tokconform import strategies
from tokconform.cases.builtin import builtin_units
from tokconform.cases.recipe import Context
from tokconform.cases.sweep import choose_probes
from tokconform.core.model import Level, Status, case_id, well_formed
from tokconform.core.operations import Op
from tokconform.diagnose.shrink import shrink
from tokconform.expected import source_for
from tokconform.report.align import differences
from tokconform.run.asking import LONG_INPUT
from tokconform.targets.protocol import parse_reply, request
from tokconform.vocabularies import Spec, open_vocabulary
from tokref import unicode


def cases(name, level, corpus, **options):
    vocabulary = open_vocabulary(Spec(vocab(name)))
    context = Context(vocabulary, level, source_for(vocabulary).encode, **options)
    return [case for part in builtin_units(context, [corpus]) for case in part.cases(context)]


def swept(level):
    return set("".join(case.data.decode() for case in cases("mistral-v1", level, "sweep")))


def test_the_full_sweep_holds_every_scalar():
    assert len(swept(Level.FULL)) == 1_112_064


def test_the_standard_sweep_holds_every_range_edge_of_every_version():
    edges = {
        edge
        for version in unicode.VERSIONS
        for name in unicode.categories()
        for edge in unicode.category(name, version).edges
    }
    wanted = {chr(p) for edge in edges for p in (edge - 1, edge) if 0 <= p < 0x110000}
    assert {char for char in wanted if char in unicode.SCALARS} <= swept(Level.STANDARD)


def test_the_sweep_says_which_classes_stay_invisible():
    assert choose_probes(open_vocabulary(Spec("gpt2"))).invisible == ["letters from numbers"]
    assert choose_probes(open_vocabulary(Spec("o200k_base"))).invisible == []


def test_real_text_in_over_700_languages():
    passages = cases("gpt2", Level.STANDARD, "multilingual")
    assert len({case.name.partition("/")[0] for case in passages}) > 700
    assert Counter(case.name.partition("/")[2] for case in passages).keys() > {
        "mixed",
        "decomposed",
    }
    assert max(len(case.data) for case in passages) < LONG_INPUT


def test_nearly_every_token_appears_in_the_encoding_of_its_case():
    vocabulary = open_vocabulary(Spec("gpt2"))
    own = [c for c in cases("gpt2", Level.STANDARD, "vocabulary") if c.name.startswith("token/")]
    answers = source_for(vocabulary).expect(Op.ENCODE, [case.data for case in own])
    seen = {n for answer in answers for n in answer.ids}
    assert len(set(range(50256)) - seen) < 20  # 13 bytes are never part of UTF-8


def test_a_case_id_comes_from_its_content_and_never_changes():
    assert case_id(Op.ENCODE, b"hello") == "ac16869e330f44dc"


def test_live_cases_depend_on_the_seed_alone(tmp_path):
    (tmp_path / "local.py").write_text('CONSTANTS = ["zebra", 3, 77, 200]')
    script = (
        "import local; from tokconform import strategies; from tokconform.cases.live import draw;"
        "print(ascii(draw(strategies.text(), '1', 40)))"
    )
    other = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    from tokconform.cases.live import draw

    assert other.stdout.strip() == ascii(draw(strategies.text(), "1", 40))
    assert draw(strategies.text(), "2", 40) != draw(strategies.text(), "1", 40)


@given(strategies.text(["ab", " c"]), strategies.ill_formed())
def test_strategies_keep_their_promises(text, data):
    assert well_formed(text.encode())
    assert not well_formed(data)


@given(st.text("ab\xe9 ", max_size=300), st.text("ab\xe9 ", max_size=300))
def test_shrinking_finds_the_cause_in_a_pack(before, after):
    data = f"{before}X{after}Y{before}".encode()
    assert shrink(Op.ENCODE, data, lambda d: b"X" in d and b"Y" in d) == b"XY"


def test_shrinking_ids():
    assert shrink(Op.DECODE, b"1 2 3 4 5 6", lambda d: d.endswith(b"4 5 6")) == b"4 5 6"


def test_alignment_resumes_after_each_difference():
    tokens = dict(enumerate([b"a", b"b", b"ab", b"c", b"cc"]))
    found = differences([2, 0, 4], [0, 1, 0, 3, 3], tokens)
    assert [(d.offset, d.expected, d.got) for d in found] == [(0, [2], [0, 1]), (3, [4], [3, 3])]


def test_requests_are_as_the_protocol_spells_them():
    assert request(7, Op.ENCODE, b"hello") == b"7 encode 5 68656c6c6f\n"
    assert request(8, Op.DECODE, b"31373 995") == b"8 decode 2 31373 995\n"
    assert request(3, Op.ENCODE, b"") == b"3 encode 0\n"


@pytest.mark.parametrize("line", [b"7 ok 1.0", b"7 ok 1,2", b"7 ok 0x1", b"7 ok " + b"9" * 30])
def test_ids_that_are_not_integers_are_an_error(line):
    assert parse_reply(line, Op.ENCODE)[1].status is Status.ERROR


@given(st.binary(max_size=12) | st.text("0123456789abcF -+\t\r", max_size=30).map(str.encode))
def test_any_reply_is_read_or_refused(payload):
    for op in (Op.ENCODE, Op.DECODE):
        reply = parse_reply(b"1 ok " + payload, op)
        if reply and reply[1].ok and op.gives_ids:
            assert reply[1].ids == [int(word) for word in payload.split()]
        elif reply and reply[1].ok:
            assert reply[1].data == bytes.fromhex(payload.decode())
