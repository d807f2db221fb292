"""The certifying test is given theories that no search chose. Each of its guards refuses one."""

import re

import pytest

from support.derived_models import small
from support.diagnosis import evidence_of, garbling, losing_merges
from support.harness import faulty, home, small_gpt2
from tokconform.core.operations import Op, Route
from tokconform.diagnose.certify import certified
from tokconform.faults import Choice
from tokconform.faults.edits import on_decoded, on_ids, on_input, override

ENCODINGS = (Op.ENCODE, Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED)


@pytest.fixture(scope="module")
def right():
    return faulty(small_gpt2())


def passing(port, failing, *causes, op=Op.ENCODE):
    evidence = evidence_of(small_gpt2(), port, {op: failing})
    theories = dict.fromkeys(evidence, ()) | {op: tuple(map(Choice.parse, causes))}
    return {str(c.cause): c for c in certified(evidence, theories, {}).values()}


def without_nul(tokenizer):
    return on_input(tokenizer, lambda text: text.replace("\0", ""))


def test_a_true_cause_predicts_every_new_input(right):
    certificate = passing(without_nul(right), ["a\0"], "nul-dropped")["nul-dropped"]
    assert certificate.exact == certificate.tried == 300
    assert certificate.example.seen.data == b"\0"


def test_a_cause_that_is_too_wide_is_not_sound(right):
    port = on_input(right, lambda text: re.sub("\0(?![0-9])", "", text))
    assert not passing(port, ["a\0"], "nul-dropped")


def test_a_cause_that_the_port_follows_in_another_way_is_not_sound(right):
    port = on_input(right, lambda text: re.sub("\0(?=[0-9])", "-", text).replace("\0", ""))
    assert not passing(port, ["a\0"], "nul-dropped")


def test_many_disagreements_that_another_edit_excuses_do_not_hide_one_that_none_does(right):
    def rewrite(text):
        text = re.sub("\0\t|(?<=qzqzq)\0", "-", text)
        return text.replace("\0", "").replace("\t", " ")

    excused = [f"\0\t{chr(point)}" for point in range(ord("A"), ord("z"))]
    causes = "nul-dropped", "text-rewritten=input:every:[0009]:0020"
    asked = ["a\0", "a\t", *excused]
    assert "nul-dropped" in passing(on_input(right, rewrite), asked, *causes)
    assert "nul-dropped" not in passing(on_input(right, rewrite), [*asked, "qzqzq\0"], *causes)


def test_a_cause_is_held_to_inputs_in_ascii_only_if_others_lack_it(right):
    def in_ascii(text):
        return text.replace("\0", "") if text.isascii() else text

    cause = "nul-dropped@inputs-ascii"
    assert passing(on_input(right, in_ascii), ["a\0"], cause)
    port = on_input(right, lambda text: text.translate(str.maketrans("A", "a")))
    assert not passing(port, ["A"], "text-rewritten@inputs-ascii=input:every:[0041]:0061")


def test_a_cause_for_a_part_of_a_bug_is_not_whole(right):
    def trimmed_if_both_ends_are_blank(text):
        return text.strip() if text[:1].isspace() and text[-1:].isspace() else text

    assert not passing(
        on_input(right, trimmed_if_both_ends_are_blank), [" "], "blank-input-dropped"
    )
    assert passing(
        faulty(small_gpt2(), Choice.parse("blank-input-dropped")), [" "], "blank-input-dropped"
    )


def test_a_cause_for_one_member_of_a_class_is_not_whole(right):
    port = on_decoded(right, lambda text: re.sub(r"(?<=[a-z]) (?=[,.])", "", text))
    cause = "text-rewritten=output:every:0061.0020.002C:0061.002C"
    assert not passing(port, [right.encode("a ,")], cause, op=Op.DECODE_TEXT)


@pytest.mark.parametrize(("size", "is_certified"), [(64, True), (40, False), (90, False)])
def test_a_limit_is_certified_only_at_its_own_size(right, size, is_certified):
    port = on_ids(right, lambda ids: ids[:64])
    assert bool(passing(port, ["a " * 100], f"output-truncated={size}")) is is_certified


def test_a_scope_needs_an_operation_that_is_seen_to_be_right(right):
    def one_operation(encode_special):
        port = override(right, encode=lambda encode, text: encode(text.replace("\0", "")))
        others = {op: encode_special for op in Op if op.route is Route.SPECIAL and op != "encode"}
        return [*passing(override(port, **others), ["a\0"], "nul-dropped")]

    assert one_operation(lambda encode, text: encode(text)) == ["nul-dropped@encode"]
    # Here the others are wrong in a third way, which is no witness that they lack the mistake.
    assert one_operation(lambda encode, text: encode(text.replace("\0", "?"))) == ["nul-dropped"]


@pytest.mark.parametrize("other_bug", [garbling, losing_merges])
def test_a_bug_that_nothing_explains_does_not_refute_a_true_cause(right, other_bug):
    port = other_bug(without_nul(right))
    (certificate,) = passing(port, ["a\0"], "nul-dropped").values()
    assert str(certificate.cause) == "nul-dropped"
    assert certificate.exact < certificate.tried


def test_two_edits_that_cancel_each_other_are_no_causes(right):
    port = on_input(right, lambda text: text.replace("\0", "x").replace("x\t", "\0\t"))
    assert not passing(port, ["\0"], "text-rewritten=input:every:[0000]:0078")


def test_a_cause_for_a_character_in_one_place_is_not_whole_if_it_fails_in_others(right):
    def broken(text):
        return re.sub("é$", "?", text).replace("é ", "é").replace("éa", "é")

    cause = "text-rewritten=input:end:[00E9]:003F"
    assert not passing(on_input(right, broken), ["é", "éa"], cause)
    assert passing(on_input(right, lambda text: re.sub(r"é\Z", "?", text)), ["é"], cause)


def test_a_cause_falls_with_the_failed_edit_that_made_up_for_it(right):
    def dropped_but_for_pairs(text):
        return text.replace("\0\0", "x").replace("\1\0\1", "y").replace("\0", "")

    patch = "text-rewritten=input:every:0000.0000:0078"
    port = on_input(right, dropped_but_for_pairs)
    assert "nul-dropped" not in passing(port, ["\0", "\0\0", "\1\0\1"], "nul-dropped", patch)


def test_a_cause_is_not_said_to_hold_in_an_operation_that_has_another(right):
    def until_nul(encode, text):
        return encode(text.partition("\0")[0])

    others = {op: lambda encode, text: encode(text.replace("\0", "")) for op in ENCODINGS[1:]}
    port = override(right, encode=until_nul, **others)
    evidence = evidence_of(small_gpt2(), port, {op: ["\0", "\0a"] for op in ENCODINGS})
    theories = dict.fromkeys(evidence, ()) | dict.fromkeys(
        ENCODINGS, (Choice.parse("nul-dropped"),)
    )
    theories[Op.ENCODE] = (Choice.parse("nul-truncates"),)
    causes = {str(found.cause) for found in certified(evidence, theories, {}).values()}
    assert "nul-truncates@encode" in causes


def test_two_edits_that_undo_each_other_nearly_everywhere_are_no_causes(right):
    causes = "text-rewritten=input:every:[0009]:0001", "text-rewritten=piece:every:[0001]:0009"
    port = faulty(small_gpt2(), *map(Choice.parse, causes))
    asked = ["\t", "a\t", "\ta", "1\t", "\t1", "b\t", "\n\t", "\n\n\t", "\t's"]
    assert causes[0] not in passing(port, asked, *causes)


def test_of_two_edits_that_together_spoil_a_right_answer_the_less_likely_is_blamed():
    spec, causes = (
        small("t5"),
        ("unknown-not-fused", "text-rewritten=input:every:[2602-2603]:doubled"),
    )
    port = on_input(
        faulty(spec, Choice.parse(causes[0])), lambda s: s.replace("\u2602", "\u2602" * 2)
    )
    evidence = evidence_of(spec, port, {Op.ENCODE: ["\u2602", "\u2603", "\u2604\u2604"]})
    theories = dict.fromkeys(evidence, ()) | {Op.ENCODE: tuple(map(Choice.parse, causes))}
    assert [*map(str, certified(evidence, theories, {}))] == ["unknown-not-fused"]


def test_a_character_that_fails_by_itself_may_change_what_a_cause_does_after_it(right):
    """The port deletes ~ before it trims, which no edit of the theory says."""
    port = on_input(right, lambda text: text.replace("~", "").strip())
    trimmed = "text-rewritten=input:around:[White_Space+001C-001F]:nothing"
    assert passing(port, [" a", "a ", "~ a", "a~ ~"], trimmed)


@pytest.mark.slow
def test_an_operation_is_not_left_out_of_a_scope_because_the_cause_needs_another():
    spec, causes = home("t5"), ("charsmap-skipped", "surrogates-replaced", "unknown-not-fused")
    port = faulty(spec, *map(Choice.parse, causes))
    evidence = evidence_of(spec, port, {Op.ENCODE_WRAPPED: ["\xb2", "\U0001f600", "\0\0"]})
    theories = dict.fromkeys(evidence, ()) | {Op.ENCODE_WRAPPED: tuple(map(Choice.parse, causes))}
    assert {str(c.cause) for c in certified(evidence, theories, {}).values()} == {*causes}


def test_what_a_cause_gets_wrong_is_not_put_down_to_a_faulty_model(right):
    """The port changes the text as the cause says, but never merges what it has put there."""

    def ids(inherited, text, special):
        parts = [inherited(part, special) for part in text.split("~")]
        return [n for part in parts for n in (*part, *right.encode("e"))][:-1]

    port, cause = override(right, ids=ids), "text-rewritten=input:every:[007E]:0065"
    assert not passing(port, ["~", "th~"], cause)
