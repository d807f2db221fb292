"""What the search could not explain is known again, and takes only a bounded share of its work."""

import pytest

from support.diagnosis import evidence_of
from support.harness import faulty, small_gpt2
from tokconform.core.model import Stage
from tokconform.core.operations import Op
from tokconform.diagnose.search.set_aside import (
    WASTE_FOR_A_KIND,
    WASTE_FOR_EACH_EDIT,
    WASTE_IN_ALL,
    Attempt,
    SetAside,
)
from tokconform.faults import Choice
from tokconform.faults.edits import on_input

TEXTS = ("A", "\u2167", "\0")
LOWERED = (Choice.parse("text-converted=input:lower"),)


@pytest.fixture(scope="module")
def evidence():
    port = on_input(faulty(small_gpt2()), lambda text: text.lower().replace("\0", ""))
    return evidence_of(small_gpt2(), port, {Op.ENCODE: TEXTS})[Op.ENCODE]


@pytest.fixture(scope="module")
def examples(evidence):
    failures = evidence.try_out(map(str.encode, TEXTS))
    return [evidence.as_example(seen, evidence.differences((), seen)) for seen in failures]


def after(example, work, theory=(), nearest=()):
    set_aside = SetAside({Op.ENCODE: theory})
    set_aside.add(Attempt("key", example, Stage.NORMALIZE, (), nearest), work)
    return set_aside


def test_an_edit_that_was_refused_still_marks_the_other_failures_of_its_bug(evidence, examples):
    capital, numeral, nul = examples
    assert not after(capital, 0).holds(evidence, numeral)
    assert after(capital, 0, nearest=LOWERED).holds(evidence, numeral)
    assert not after(capital, 0, nearest=LOWERED).holds(evidence, nul)


def test_one_kind_of_example_does_not_use_up_the_share_of_another(examples):
    capital, numeral, nul = examples
    set_aside = after(capital, WASTE_FOR_A_KIND)
    assert set_aside.is_spent(numeral, Stage.NORMALIZE)
    assert not set_aside.is_spent(nul, Stage.NORMALIZE)


def test_each_edit_that_is_found_earns_more_work(evidence, examples):
    capital, _, nul = examples
    work = WASTE_IN_ALL + WASTE_FOR_EACH_EDIT // 2
    assert not after(capital, work).is_new(evidence, nul.seen, nul.difference)
    assert after(capital, work, theory=LOWERED).is_new(evidence, nul.seen, nul.difference)


def test_an_example_is_reopened_only_once(examples):
    set_aside = after(examples[0], 0)
    (attempt,) = set_aside.attempts
    assert set_aside.reopen(lambda _: True) and not set_aside.attempts
    set_aside.add(attempt, 0)
    assert not set_aside.reopen(lambda _: True)


def test_once_a_group_is_spent_only_a_new_kind_of_example_gets_a_try(examples):
    """The search still meets such examples, since long failures shrink to them."""
    capital, _, nul = examples
    set_aside = after(capital, WASTE_IN_ALL)
    assert not set_aside.is_spent(nul, Stage.NORMALIZE)
    set_aside.add(Attempt("other key", nul, Stage.NORMALIZE, ()), 1)
    assert set_aside.is_spent(nul, Stage.NORMALIZE)
