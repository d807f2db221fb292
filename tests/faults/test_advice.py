"""What a report says about a fault is fit for the vocabulary that it is said of."""

import random
import re
import unicodedata
from dataclasses import fields

import pytest

from support.harness import faulty, home
from support.toy_tokenizers import MERGE_LIST, RANKS, SCORES, UNIGRAM, WORDS
from tokconform.core.model import Answer, Status
from tokconform.core.operations import Op
from tokconform.faults import CHAT_FAULTS, FAULTS, Choice, Clue, candidates, switch_on
from tokconform.faults.edits import moved
from tokconform.faults.pipeline.settings import MEANINGS
from tokconform.targets.faulty import faulty_target

NEVER_SAID = r"baseline|\baccept this|from the file|`tokconform | --[a-z]|\{value\}|` for `"
OF_BPE = r"\b(merges?|merged|merging|ranks?|heap)\b"


def all_words(right):
    chance = random.Random(0)
    choices = [Choice(fault, fault.example) for fault in FAULTS.values()]
    for fault in FAULTS.values():
        values = chance.sample(fault.tries, min(len(fault.tries), 8))
        choices += [Choice(fault, value) for value in values if value]
    for op, data in ((Op.ENCODE, b"a"), (Op.DECODE_TEXT, b"3")):
        expected = faulty_target(right).answer(op, data)
        clue = Clue(right, right, op, data, expected, Answer(Status.OK, b"30"))
        choices += candidates(clue, [FAULTS["setting"], FAULTS["stage"]])
    for choice in choices:
        if choice.name in CHAT_FAULTS or switch_on(right, [choice]):
            words = choice.words(right)
            yield str(choice), f"{words.title}. {words.mistake} {words.fix}"


@pytest.mark.parametrize("right", [RANKS, MERGE_LIST, SCORES, WORDS, UNIGRAM])
def test_no_advice_accepts_a_bug_or_names_what_the_vocabulary_lacks(right):
    unfit = NEVER_SAID + (f"|{OF_BPE}" if right in (WORDS, UNIGRAM) else "")
    assert [cause for cause, text in all_words(right) if re.search(unfit, text)] == []


def test_joining_is_advised_by_how_the_vocabulary_marks_words():
    choice = Choice.parse("decoded-sequence=joined-by-spaces")
    assert "begins with ##" in choice.words(WORDS).fix
    assert "nothing between" in choice.words(RANKS).fix
    assert "▁ into a space" in choice.words(UNIGRAM).fix


def test_a_setting_is_told_in_words_and_not_by_its_field():
    words = Choice.parse("setting=Lowercase.unicode:15.0").words(WORDS)
    assert words.title == "the Lowercase step behaves as if the version of Unicode were 15.0"
    assert words.fix == "For this vocabulary, the version of Unicode is 17.0."
    for right in (RANKS, MERGE_LIST, SCORES, WORDS, UNIGRAM):
        owners = [right.model, *right.normalizers, *right.splitters, *right.decoders]
        simple = (f.name for o in owners for f in fields(o) if f.type in (bool, int, float, str))
        assert set(simple) - {"name"} <= MEANINGS.keys()


def test_a_learned_set_is_told_by_the_characters_that_it_changes():
    cause = Choice.parse("class-table=Punctuation:[00A0-00FF]:symbol")
    marks = [char for char in map(chr, range(0xA0, 0x100)) if unicodedata.category(char)[0] == "P"]
    told = f"does not apply to {len(marks)} punctuation marks between U+00A1 and U+00BF"
    assert cause.words(WORDS).title.endswith(told)


def test_a_value_in_two_parts_is_told_part_by_part():
    mistake = Choice.parse("output-buffer-estimated=2:16").words(WORDS).mistake
    assert "one ID for every 2 bytes of the text, and 16 IDs more" in mistake


def test_the_affected_characters_include_the_last_planes():
    varied = switch_on(WORDS, [Choice.parse("private-use-kept")])
    assert "\U0010fffd" in moved(WORDS, varied)
    assert "\U0010fffe" not in moved(WORDS, varied)


def test_a_class_of_one_step_is_told_by_what_the_step_then_does():
    titles = (
        Choice.parse(f"class-table=control:[{point}]:{to}").words(WORDS).title
        for point, to in (("FFFD", "small"), ("0024", "control"))
    )
    assert [*titles] == [
        "the deletion of control characters does not apply to U+FFFD (replacement character)",
        "the deletion of control characters also applies to U+0024 (dollar sign)",
    ]


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("class-table=Punctuation:[0023-0026+002A+002F+0040+005E]:symbol", "to # $ % & * / @ ^"),
        ("text-rewritten=piece:every:[other-space]:nothing", "characters other than U+0020 in"),
        ("padding=right:100:to:1", "a text that should have no tokens gets ID 100"),
    ],
)
def test_a_title_says_what_a_reader_can_act_on(cause, words):
    assert words in Choice.parse(cause).words(faulty(home("bert"))).title


def test_several_values_are_listed_in_words():
    title = Choice.parse("contraction-missing=ll+ve").words(RANKS).title
    assert title == "the contractions lack ll, ve"
