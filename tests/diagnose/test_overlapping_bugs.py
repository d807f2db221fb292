"""Bugs that act on the same inputs, so that each speaks against the cause of the other."""

import re
import zlib

import pytest

from support.derived_models import small
from support.diagnosis import evidence_of, losing_merges, searched
from support.harness import check, faulty, home, named, offering, small_gpt2
from tokconform.core.model import Level, Stage
from tokconform.core.operations import Op
from tokconform.diagnose.certify import certified
from tokconform.diagnose.views.difference import Kind
from tokconform.diagnose.views.locate import locate
from tokconform.diagnose.views.outcome import Outcome
from tokconform.faults import Choice
from tokconform.faults.edits import on_ids, on_input, override


def having(spec, *causes):
    return faulty(spec, *map(Choice.parse, causes))


def theory(spec, port, *failing):
    search = searched(evidence_of(spec, port, {Op.ENCODE: failing}))
    return {*map(str, search.theories[Op.ENCODE])}


def passes(spec, port, cause, *asked):
    evidence = evidence_of(spec, port, {Op.ENCODE: asked})
    theories = dict.fromkeys(evidence, ()) | {Op.ENCODE: (Choice.parse(cause),)}
    return bool(certified(evidence, theories, {}))


def stage_of(spec, port, text):
    evidence = evidence_of(spec, port, {Op.ENCODE: [text]})[Op.ENCODE]
    (seen,) = evidence
    return locate(evidence, (), evidence.as_example(seen, evidence.differences((), seen)))


@pytest.mark.slow
def test_two_known_mistakes_that_contradict_each_other_are_found_together():
    """Without the cleaning, the class of white space decides on the vertical tab and U+0085."""
    causes = {"cleaning-skipped", "java-space-chars"}
    port = having(small("bert"), *causes)
    assert theory(small("bert"), port, "a\x0ba", "a\0b", "a\x85b") == causes


@pytest.mark.slow
def test_a_mistake_that_shows_only_because_of_another_is_in_that_ones_finding():
    port = having(small("bert"), "cleaning-skipped", "java-space-chars")
    (finding,) = check(small("bert"), port, Level.QUICK, ["sweep"]).findings
    assert finding.causes[0] == "cleaning-skipped" and "java-space-chars" in finding.causes


@pytest.mark.slow
def test_mistakes_that_each_show_alone_keep_their_own_findings():
    port = having(small("bert"), "cleaning-skipped", "ascii-only-whitespace")
    run = check(small("bert"), port, Level.QUICK, ["sweep"])
    assert len(run.findings) == 2 and "cleaning-skipped" in named(run)


def test_lost_text_says_nothing_against_a_cause_of_boundaries():
    right = having(small_gpt2())

    def ids(inherited, text, special):
        found = inherited(text, special)
        is_lost = found != right.ids(text, special) and zlib.crc32(text.encode()) % 9 == 0
        return [] if is_lost else found

    port = override(having(small_gpt2(), "no-pre-split"), ids=ids)
    assert passes(small_gpt2(), port, "no-pre-split", "  a", ".'s", "a  b")


@pytest.mark.slow
def test_a_version_is_no_cause_if_another_bug_hides_what_tells_it_from_later_ones():
    def garbled(text):
        return re.sub("[\u2e4f-\u2e5d\u061d\U00010000-\U0001ffff]", " ## ", text)

    cause = "punctuation-unicode-version=12.0"
    port = having(small("bert"), "punctuation-unicode-version=15.0")
    asked = "a\u166db", "a\u2e52b", "a\u061db"
    assert passes(small("bert"), having(small("bert"), cause), cause, *asked)
    hidden = on_input(port, lambda text: re.sub("[\u1b7d\u1b7e]", " ## ", garbled(text)))
    assert not passes(small("bert"), hidden, cause, *asked)


def test_a_cause_is_not_whole_if_more_goes_wrong_just_where_it_acts():
    """This port drops the unknown characters of a word, and not the whole word."""
    right = having(small("bert"))

    def without_unknown(text):
        return "".join(c for c in text if right.model.vocab["[UNK]"] not in right.encode(c))

    assert passes(small("bert"), having(small("bert"), "unknown-dropped"), "unknown-dropped", "☃")
    assert not passes(small("bert"), on_input(right, without_unknown), "unknown-dropped", "☃")


def test_spans_under_the_unknown_token_say_nothing_against_a_cause():
    """The port may have normalized such a character wrongly, and its IDs would not show that."""
    port = offering(having(home("bert")), [Op.ENCODE_SPECIAL, Op.ENCODE_OFFSETS])
    evidence = evidence_of(home("bert"), port, {})[Op.ENCODE_OFFSETS]
    judge = evidence.judging((), (Choice.parse("offsets-of-normalized-text=bytes"),))
    hidden, shown = evidence.ask(["\u0b4b".encode(), "\xe9".encode()])
    assert (judge(hidden), judge(shown)) == (Outcome.NO_EFFECT, Outcome.CONTRADICTED)


def with_wrong_ids(right, tokens):
    wrong = {right.model.vocab[token]: 1000 + zlib.crc32(token.encode()) % 999 for token in tokens}
    return on_ids(right, lambda ids: [wrong.get(n, n) for n in ids])


def test_a_wrong_id_is_told_from_a_change_of_the_text():
    right = having(home("t5"))
    assert stage_of(home("t5"), with_wrong_ids(right, "0"), "a0") is Stage.LOAD
    changed = on_input(right, lambda text: text.replace("0", "q"))
    assert stage_of(home("t5"), changed, "a0") is Stage.NORMALIZE


@pytest.mark.slow
def test_a_damaged_table_is_not_learned_token_by_token():
    port = with_wrong_ids(having(home("t5")), "0145")
    found = theory(home("t5"), port, "a0", "a1", "a4", "a5")
    assert sum(edit.startswith("tokens-encoded") for edit in found) == 2


@pytest.mark.slow
def test_a_change_of_one_character_is_no_cause_beside_a_damaged_table():
    cause = "text-rewritten=input:not-start:[0060]:0071"
    port = having(home("t5"), cause)
    assert passes(home("t5"), port, cause, "a`")
    assert not passes(home("t5"), with_wrong_ids(port, "0"), cause, "a`")


def test_a_character_that_becomes_two_unknown_words_is_put_down_to_the_split():
    right = having(home("bert"))
    port = on_input(right, lambda text: text.replace("\xa7", " \u2603 \u2603"))
    assert stage_of(home("bert"), port, "\xa7") is Stage.SPLIT
    port = on_input(right, lambda text: text.replace("\xa7", " \u2603 !"))
    assert stage_of(home("bert"), port, "\xa7") is Stage.NORMALIZE


def test_a_wrong_merge_that_moves_the_cut_of_a_limit_is_no_loss_of_text():
    spec, cause = small_gpt2(), "output-truncated=16"
    port = losing_merges(having(spec, cause), one_in=2)
    evidence = evidence_of(spec, port, {Op.ENCODE: [" the and of in" * 9]})[Op.ENCODE]
    (seen,) = evidence
    left = evidence.differences((Choice.parse(cause),), seen)
    assert {found.kind for found in left} == {Kind.RECUT}


def test_a_learned_edit_is_no_cause_if_another_hides_most_of_what_it_says():
    spec = small_gpt2()
    spaces = Choice.parse("text-rewritten=input:not-start:[0009-000B]:0020")
    lost = Choice.parse("text-rewritten=word:every:[0009-000C]:nothing")
    asked = ["\ta", *(f"a{char}b" for char in "\t\n\v\f")]
    evidence = evidence_of(spec, faulty(spec, spaces, lost), {Op.ENCODE: asked})
    theories = dict.fromkeys(evidence, ()) | {Op.ENCODE: (spaces, lost)}
    assert lost not in certified(evidence, theories, {})
