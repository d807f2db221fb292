"""Edits are typed values: they are written and read back, and changed without touching text."""

import random

import pytest

from support.toy_tokenizers import MERGE_LIST, RANKS, SCORES, UNIGRAM, WORDS
from tokconform.core.model import Answer, Status
from tokconform.core.operations import Op, spell_ids
from tokconform.faults import FAULTS, Choice, Clue, candidates, switch_on
from tokconform.faults.sets import Term
from tokconform.faults.token_sets import Tokens
from tokconform.targets.faulty import faulty_target

ODD_IDS = [-1, -7, 0, 3, 97, 300, 2**31 - 1, 2**32 - 1, 2**63]
REQUESTS = [
    (Op.ENCODE, ["~"]),
    (Op.ENCODE_SPECIAL, ["<s>a"]),
    (Op.ENCODE_WRAPPED, ["\xe9"]),
    (Op.ENCODE, [""]),
    (Op.ENCODE_PAIR, ["a", "b", 0]),
    (Op.ENCODE_OFFSETS, ["a \xe9"]),
]


@pytest.mark.parametrize(
    ("seed", "right"), list(enumerate([RANKS, MERGE_LIST, SCORES, WORDS, UNIGRAM]))
)
def test_whatever_ids_a_port_gives_each_proposal_is_read_back(seed, right):
    chance, target, checked = random.Random(seed), faulty_target(right), 0
    for op, arguments in REQUESTS:
        data = op.takes.spell(*arguments)
        expected = target.answer(op, data)
        if not expected.ok:
            continue
        ids = [chance.choice([n, *chance.sample(ODD_IDS, 2)]) for n in expected.ids or [0]]
        clue = Clue(right, right, op, data, expected, Answer(Status.OK, spell_ids(ids)))
        for choice in candidates(clue, (fault for fault in FAULTS.values() if fault.guess)):
            checked += 1
            assert Choice.parse(str(choice)) == choice
            assert str(choice.edit) == choice.value and hash(choice.edit) is not None
    assert checked > 100


@pytest.mark.parametrize("wrong", [-1, 2**31 - 1, 2**32 - 1])
def test_a_byte_that_gets_an_impossible_id_has_a_cause_that_replays(wrong):
    answers = (Answer(Status.OK, spell_ids([n])) for n in (126, wrong))
    causes = [*map(str, candidates(Clue(RANKS, RANKS, Op.ENCODE, b"~", *answers), FAULTS.values()))]
    assert (cause := f"tokens-lost=[126]:absent-id-{wrong}") in causes
    assert switch_on(RANKS, [Choice.parse(cause)]).encode("b~") == [98, wrong]


def test_every_example_is_written_as_it_was_read():
    for fault in (fault for fault in FAULTS.values() if fault.example):
        assert str(Choice(fault, fault.example).edit) == fault.example


def test_an_entry_of_the_catalogue_is_cheapest_and_then_the_shorter_description():
    causes = [
        "nul-dropped",
        "input-truncated=512",
        "nul-dropped@encode",
        "class-table=[N]:symbol",
        "class-table=[N&astral]:symbol",
        "class-table=[N&astral]:symbol;[0085]:space",
    ]
    costs = [Choice.parse(cause).cost for cause in causes]
    assert costs == sorted(set(costs))


@pytest.mark.parametrize(
    ("cause", "size", "resized"),
    [
        ("input-truncated=512", 512, "input-truncated=4"),
        ("limit=input-utf16:2000:first", 2000, "limit=input-utf16:4:first"),
        ("limit@encode=ids:16:last", 16, "limit@encode=ids:2:last"),
        ("ties-rightmost@pieces-over-100", 100, "ties-rightmost@pieces-over-2"),
        ("nul-dropped", None, "nul-dropped"),
    ],
)
def test_a_limit_is_resized_to_no_less_than_it_can_be(cause, size, resized):
    choice = Choice.parse(cause)
    assert (choice.size, str(choice.resized(2))) == (size, resized)


def test_the_last_set_of_a_value_is_read_and_replaced():
    choice = Choice.parse("class-table=[0085]:symbol;[FEFF]:space")
    assert choice.members == (Term(span=(0xFEFF, 0xFEFF)),)
    assert choice.with_members((Term(("Cf",)),)).value == "[0085]:symbol;[Cf]:space"
    assert Choice.parse("tokens-lost=[7]:unformed").listing([12, 10]).value == "[10+12]:unformed"
    for cause in ("text-rewritten=input:every:000D.000A:000A", "nul-dropped", "empty-text=3"):
        assert Choice.parse(cause).members is None


@pytest.mark.parametrize(
    ("name", "one", "other", "both"),
    [
        ("class-table", "[0085]:symbol", "[N]:symbol", "[0085+N]:symbol"),
        ("class-table", "[0085]:symbol", "[FEFF]:space", "[0085]:symbol;[FEFF]:space"),
        ("class-table", "[0085]:symbol", "control:[FEFF]:space", None),
        ("tokens-lost", "[7]:unformed", "[9]:absent", None),
        ("contraction-missing", "ve", "ll", "ll+ve"),
        ("input-truncated", "8", "9", None),
    ],
)
def test_parts_of_one_mistake_are_joined(name, one, other, both):
    joined = Choice(FAULTS[name], one).joined(Choice(FAULTS[name], other))
    assert (joined and joined.value) == both
    if both and ";" in both:
        assert [part.value for part in joined.parts] == [one, other]


@pytest.mark.parametrize("length", [1, 2, 3, 20])
def test_the_surroundings_of_a_set_of_long_tokens_can_be_sampled(length):
    tokens = Tokens(RANKS)
    around = tokens.wider(Term((f"over-{length}",)))
    assert Term((f"length-{length}",)) in around
    assert all(tokens.holds((t,))(n) for t in around for n in tokens.some(t, 3, random.Random(0)))
