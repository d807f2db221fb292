"""A list of characters is learned from a census, and is a cause only if nothing like it is left."""

import re
import zlib

import pytest

from support.derived_models import small
from support.diagnosis import evidence_of
from support.harness import check, faulty, named, small_gpt2
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.diagnose.census import failing_characters
from tokconform.diagnose.certify import certified
from tokconform.faults import Choice
from tokconform.faults.edits import on_decoded, on_input
from tokconform.faults.fault import fail
from tokconform.faults.sites import on_token_bytes

FAR_APART = "\x07\u2424\U0001d11e"  # No property of Unicode has just these, and no case has two.
AS_SPACES = "class-table=[0007+2424+1D11E]:space"


def as_spaces(t):
    return on_input(t, lambda text: re.sub(f"[{FAR_APART}]", " ", text))


def garbling(t, char):
    return on_input(t, lambda text: text.replace(char, str(zlib.crc32(text.encode()))))


def census(port, *causes):
    evidence = evidence_of(small("t5"), port, {})[Op.ENCODE]
    failing = failing_characters(evidence, tuple(map(Choice.parse, causes)))
    return failing if failing is None else "".join(map(chr, failing))


def passing(spec, port, op, failing, cause):
    evidence = evidence_of(spec, port, {op: failing})
    theories = dict.fromkeys(evidence, ()) | {op: (Choice.parse(cause),)}
    return bool(certified(evidence, theories, {}))


def test_a_census_finds_just_the_characters_that_the_theory_misses():
    port = as_spaces(faulty(small("t5")))
    assert census(port, "text-rewritten=input:every:[0007+2425]:0020") == "\u2424\u2425\U0001d11e"


def test_a_census_looks_into_an_input_that_is_rightly_predicted_to_fail():
    port = on_input(faulty(small("t5")), lambda s: fail() if re.search("[\u023a\u023e]", s) else s)
    assert census(port, "text-rewritten=input:every:[023A]:fails") == "\u023e"


def test_a_census_gives_up_if_every_input_fails():
    assert census(garbling(faulty(small("t5")), "b")) is None


@pytest.mark.slow
def test_members_that_no_case_holds_are_found():
    run = check(small("t5"), as_spaces(faulty(small("t5"))), Level.QUICK, ["sweep"])
    assert named(run) == {AS_SPACES}


@pytest.mark.slow
def test_a_list_is_only_a_measurement_while_another_character_fails_in_its_stage():
    port = garbling(as_spaces(faulty(small("t5"))), "\xa7")
    run = check(small("t5"), port, Level.QUICK, ["sweep"])
    (finding,) = [finding for finding in run.findings if "U+2424" in finding.title]
    assert not named(run)
    assert "held on 3 characters" in finding.detail


@pytest.mark.slow
def test_a_character_in_the_table_of_another_step_does_not_count_against_a_list():
    spec, cause = small("bert"), "class-table=ideograph:[3400-4DBF]:symbol"
    port = garbling(faulty(spec, Choice.parse(cause)), "\xad")
    assert passing(spec, port, Op.ENCODE, ["a\u3400"], cause)


def test_an_inferred_cause_for_one_token_is_not_whole_while_other_tokens_fail():
    right, cause = faulty(small_gpt2()), "text-rewritten=output:every:[007E]:nothing"
    port = on_decoded(right, lambda text: text.replace("~", ""))
    (tilde,), (caret,) = right.encode("~"), right.encode("^")
    damaged = on_token_bytes(port, lambda n, data: b"xy" if n == caret else data)
    assert passing(small_gpt2(), port, Op.DECODE_TEXT, [[tilde], [caret]], cause)
    assert not passing(small_gpt2(), damaged, Op.DECODE_TEXT, [[tilde], [caret]], cause)
