"""The loop finds an edit for each difference, and one bug does not keep it from another."""

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from support.diagnosis import evidence_of, garbling, losing_merges, searched
from support.harness import check, faulty, named, small_gpt2
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.diagnose.search import loop
from tokconform.diagnose.search.inquiry import Inquiry
from tokconform.diagnose.search.loop import Search
from tokconform.diagnose.search.propose import Proposer
from tokconform.faults import Choice
from tokconform.faults.edits import on_decoded, on_ids


def search_on(port, *failing, suspects=()):
    return searched(evidence_of(small_gpt2(), port, {Op.ENCODE: failing}), suspects)


def having(*causes):
    return faulty(small_gpt2(), *map(Choice.parse, causes))


def test_one_input_that_meets_two_bugs_gives_both_causes_to_each_operation_that_has_them():
    theories = search_on(having("nul-dropped", "crlf-translated"), "a\0 b\r\nc").theories
    for op in (Op.ENCODE, Op.ENCODE_SPECIAL, Op.ENCODE_WRAPPED):
        assert set(map(str, theories[op])) == {"nul-dropped", "crlf-translated"}
    assert theories[Op.DECODE] == ()


def test_a_difference_that_no_edit_mends_is_set_aside_and_the_search_goes_on():
    search = search_on(garbling(having("crlf-translated")), "~", "a b\r\n")
    assert [*map(str, search.theories[Op.ENCODE])] == ["crlf-translated"]
    assert b"~" in {attempt.example.seen.data for attempt in search.set_aside.attempts}


def test_a_known_mistake_is_tried_again_although_other_bugs_have_used_up_the_effort(monkeypatch):
    def follow(self, evidence, seen, difference, follow=Search._follow):
        follow(self, evidence, seen, difference)
        if self._infers:
            monkeypatch.setattr(loop, "MOST_WORK", 0)

    monkeypatch.setattr(Search, "_follow", follow)
    monkeypatch.setattr(Inquiry, "is_settled", lambda *_: False)
    search = search_on(garbling(having("crlf-translated")), "~", "a\r\nb")
    assert [*map(str, search.theories[Op.ENCODE])] == ["crlf-translated"]


def test_a_bug_of_ours_on_one_example_does_not_cost_the_other_causes(monkeypatch):
    def waves(self, infers, waves=Proposer.waves):
        if b"\0" in self.failure.data:
            raise KeyError("a slip")
        return waves(self, infers)

    monkeypatch.delenv("TOKCONFORM_DEBUG")
    monkeypatch.setattr(Proposer, "waves", waves)
    port = having("nul-dropped", "crlf-translated")
    run = check(small_gpt2(), port, Level.QUICK, ["adversarial"])
    assert named(run) == {"crlf-translated"} and len(run.findings) == 2
    assert "KeyError: 'a slip'" in run.warnings[0]


def test_a_cause_that_is_known_already_wins_among_equals():
    inferred = "text-rewritten=input:every:[0000]:nothing"
    theories = search_on(having("nul-dropped"), "a\0", suspects=[inferred]).theories
    assert [*map(str, theories[Op.ENCODE])] == [inferred]


CAUSES = (
    "nul-dropped", "crlf-translated", "bom-stripped", "input-trimmed", "surrogates-replaced",
    "lookahead-dropped", "bom-stripped-on-decode", "empty-decode-fails", "replacement-per-byte",
)  # fmt: skip
UNRELATED = (
    garbling,
    losing_merges,
    lambda t: losing_merges(t, one_in=50),
    lambda t: on_ids(t, lambda ids: [n + (sum(ids) % 3) * (n == 93) for n in ids]),
    lambda t: on_decoded(t, lambda text: text.replace("q", "q" * (len(text) % 3))),
)


@pytest.mark.slow
@settings(max_examples=12, phases=[Phase.generate])
@given(st.sampled_from(CAUSES), st.sampled_from(UNRELATED))
@example("lookahead-dropped", lambda t: losing_merges(t, one_in=50))
def test_a_second_unrelated_bug_never_removes_or_changes_a_name(cause, with_second_bug):
    corpora = ["adversarial", "decoding"]
    alone = named(check(small_gpt2(), having(cause), Level.QUICK, corpora))
    assert cause in alone
    assert named(check(small_gpt2(), with_second_bug(having(cause)), Level.QUICK, corpora)) == alone
