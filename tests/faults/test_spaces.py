"""Every space of edits replays its values, words them, and raises nothing by accident."""

import random

import pytest

from support.harness import faulty, home
from support.toy_tokenizers import MERGE_LIST, RANKS, SCORES, UNIGRAM, WORDS, exercise
from tokconform.core.model import Answer, CheckError, Status
from tokconform.core.operations import Op, spell_ids
from tokconform.faults import CATALOGUE, SPACES, Choice, Clue, candidates, switch_on
from tokconform.targets.faulty import faulty_target

FAMILIES = {"ranks": RANKS, "list": MERGE_LIST, "scores": SCORES, "words": WORDS, "uni": UNIGRAM}

# In RANKS each byte is its own ID, and 256, 257, 258 and 300 are "aa", " a", "aaa" and "<s>".
REPLAYS = [
    ("setting=added.lstrip:on", "encode_special", "b <s>", [98, 300]),
    ("stage=extra:last:white-space", "encode", "b a", [98, 97]),
    (r"pattern-edit=\x20?\p{L}+=>\p{L}+", "encode", " a", [32, 97]),
    ("split-sees=low-8-bits", "encode", "\u0127s", [196, 167, 115]),
    ("class-table=[0061]:space", "encode", " aab", [257, 97, 98]),
    ("merge-rank=reversed", "encode", " aa", [257, 97]),
    ("merge-loop=last-pair-skipped", "encode", "baa", [98, 97, 97]),
    ("merge-loop=first-pair-skipped", "encode", "aab", [97, 97, 98]),
    ("merge-loop=one-merge", "encode", "aabaa", [256, 98, 97, 97]),
    ("byte-table=AD:lost:lost", "encode", "\xad", [194]),
    ("wrapper=1:2+3", "encode_wrapped", "b", [1, 98, 2, 3]),
    ("added-matching=next-lost", "encode_special", "<s>bc", [300, 99]),
    ("added-matching=next-repeated", "encode_special", "<s>b<s>", [300, 62, 98, 300, 62]),
    ("added-matching=rest-repeated", "encode_special", "<s>b", [300, 115, 62, 98]),
    ("added-list=300;;<t>:300", "encode_special", "<s><t>", [60, 115, 62, 300]),
    ("added-list=;300:301;", "encode_special", "<s>", [301]),
    ("added-matching=only-between", "encode_special", "<s>b<s><s>c<s>", [98, 300, 99]),
    ("added-missed=after:[P]", "encode_special", "<s>.<s>", [300, 46, 60, 115, 62]),
    ("ill-formed=byte:question-mark", "decode_text", [226, 130, 98], "??b"),
    ("sequence=ids:repeats-lost", "encode", "bbcb", [98, 99, 98]),
    ("decoded-sequence=joined-by-spaces", "decode_text", [98, 99], "b c"),
    ("text-converted=input:lower", "encode", "B", [98]),
    ("text-converted=input:NFKC:9.0", "encode", "\xb2\U0001fbf0", [50, 240, 159, 175, 176]),
    ("text-converted=input:NFKC:13.0", "encode", "\xb2\U0001fbf0", [50, 48]),
    ("characters-replaced=input:0062=0063+0063=0062.0064", "encode", "bc", [99, 98, 100]),
    ("characters-replaced=output:0062=0063+0063=0062.0064", "decode_text", [98, 99], "cbd"),
    ("text-rewritten=input:not-end:[0009]:0020", "encode", "\tb\t", [32, 98, 9]),
    ("empty-text=32", "encode", "", [32]),
    ("bytes-of=[0080-00FF]:one-byte", "encode", "\xe9\u0100", [233, 196, 128]),
    ("bytes-of=[0000]:in-2", "encode", "\0", [0xC0, 0x80]),
    ("tokens-lost=[256]:unformed", "encode", "aa", [97, 97]),
    ("tokens-lost=[256]:not-loaded", "encode", "aa\naaa", [97, 97, 10, 258]),
    ("tokens-encoded=[digits]:plus-1", "encode", "1b", [50, 98]),
    ("tokens-decoded=[blank]:nothing", "decode", [32, 257], b" a"),
    ("tokens-stored=trimmed:last", "decode", [257], b"a"),
    ("tokens-stored=trimmed:last", "encode", "a", [257]),
    ("tokens-encoded=[300]:as-text", "encode_special", ".<s></s>", [46, 60, 115, 62, 301]),
    ("tokens-decoded=[digits]:lost-at-end", "decode", [49, 98, 50, 51], b"1b"),
    ("added-matching=stripped-before:python", "encode_special", "b\x1c<s> ", [98, 300, 32]),
    ("cleanup=not-comma", "decode_text", [32, 44, 32, 46], " ,."),
    ("room=utf16:0:lost", "encode", "\U0001f600", [240, 159]),
    (
        "limit=input-broken-bytes:4:rejoined",
        "encode",
        "bcd\xe9",
        [98, 99, 100, *b"\xef\xbf\xbd" * 2],
    ),
    ("limit=ids:2:last", "encode", "bcd", [99, 100]),
    ("limit=input-characters:4:wraps", "encode", "bcdefg", [98]),
    ("memory=pieces:lower", "encode", "b.B", [98, 46, 98]),
    ("nul-dropped@encode_special", "encode", "\0", [0]),
    ("nul-dropped@inputs-over-3", "encode", "\0bcd", [98, 99, 100]),
]


@pytest.mark.parametrize(("cause", "op", "given", "answer"), REPLAYS)
def test_a_cause_replays_as_it_is_written(cause, op, given, answer):
    choice = Choice.parse(cause)
    assert str(choice) == cause
    assert getattr(switch_on(RANKS, [choice]), op)(given) == answer


@pytest.mark.parametrize(
    "cause",
    [
        "characters-replaced=input:",
        "characters-replaced=input:0061.0062=0063",
        "characters-replaced=piece:0061=0063",
        "text-converted=input:lower:14.0",
    ],
)
def test_a_value_that_means_nothing_is_refused(cause):
    with pytest.raises(CheckError, match="is no value"):
        switch_on(RANKS, [Choice.parse(cause)])


@pytest.mark.parametrize(
    ("rule", "start"),
    [
        ("every:[astral]", "any of the characters above U+FFFF in"),
        ("every:[0009-000A]", "any of U+0009 to U+000A in"),
        ("first:[Nd]", "the first of the decimal digits in"),
    ],
)
def test_a_rule_for_a_set_is_a_sentence(rule, start):
    cause = Choice.parse(f"text-rewritten=input:{rule}:nothing")
    assert cause.words(RANKS).title.startswith(start)


def test_the_dummy_prefix_can_be_left_out_before_a_space_but_not_before_its_mark():
    port = switch_on(SCORES, [Choice.parse("dummy-prefix=not-before-space")])
    assert port.encode(" a") == SCORES.encode("a")
    assert port.encode("▁a") == SCORES.encode("▁a") != SCORES.encode("a")


@pytest.mark.parametrize(
    ("rule", "text", "marked"),
    [
        ("each+1:each:each:none:kept:none", "  a  a ", "▁▁▁a▁▁a▁"),
        ("always-one:one:none:none:kept:none", "  a  a ", "▁a▁a"),
        ("one+1:one:one:none:replaces:none", "  ▁a ▁a", "▁▁a▁a"),
        ("always-one:one:none:each:space:none", "▁ ", "▁▁"),
    ],
)
def test_spaces_can_be_marked_by_other_rules(rule, text, marked):
    assert switch_on(SCORES, [Choice.parse(f"space-marks={rule}:blank")]).normalize(text) == marked


def test_a_rule_for_spaces_with_many_parts_has_a_short_title_and_is_told_in_full():
    rule = Choice.parse("space-marks=each+1:each:each:each+1:kept:one:blank")
    words = rule.words(faulty(home("t5")))
    assert len(words.title) < 60 and words.mistake.endswith("empty text becomes ▁.")


def test_text_with_no_tokens_can_go_unwrapped():
    port = faulty(home("t5"), Choice.parse("wrapper-rule=unless-tokenless"))
    assert [*map(port.encode_wrapped, ("", " ", "the"))] == [[], [], [8, 1]]


@pytest.mark.parametrize("right", FAMILIES.values(), ids=FAMILIES)
def test_a_sample_of_each_table_raises_nothing_by_accident(right):
    chance, active = random.Random(0), 0
    for space in SPACES:
        rows = [row for row in space.tries if row]
        for value in [space.example, *chance.sample(rows, min(len(rows), 6))]:
            if varied := switch_on(right, [choice := Choice(space, value)]):
                active += 1
                exercise(varied)
                assert "{" not in choice.words(right).fix.split("`")[0]
    assert active > 30


@pytest.mark.parametrize("right", FAMILIES.values(), ids=FAMILIES)
def test_whatever_a_port_answers_the_guesses_are_causes(right):
    target, guessed = faulty_target(right), 0
    error = Answer.failure(Status.ERROR, "no")
    clues = [
        (Op.ENCODE_WRAPPED, "a\xe9,".encode(), Answer(Status.OK, spell_ids([99_999, 3]))),
        (Op.ENCODE_SPECIAL, b"a <s> aaaa", Answer(Status.OK, b"")),
        (Op.ENCODE, b"", error),
        (Op.DECODE_TEXT, b"3 2", Answer.of_bytes(b"\xff,")),
    ]
    for op, data, got in clues:
        clue = Clue(right, right, op, data, target.answer(op, data), got)
        choices = list(candidates(clue, (space for space in SPACES if space.guess)))
        for choice in choices[:: len(choices) // 40 + 1]:
            guessed += 1
            assert "," not in str(choice) and Choice.parse(str(choice)) == choice
            if varied := switch_on(right, [choice]):
                assert faulty_target(varied).answer(op, data) and choice.words(right).title
    assert guessed > 40


@pytest.mark.parametrize("space", SPACES, ids=lambda space: space.name)
def test_a_bad_value_is_refused_with_an_example(space):
    with pytest.raises(CheckError, match="An example is"):
        switch_on(RANKS, [Choice(space, "[no:such")])


def test_an_entry_that_is_a_value_of_a_space_answers_as_that_value():
    entry = CATALOGUE["input-truncated"]
    for cause in ("input-truncated=4", entry.same_as.format(value=4)):
        assert switch_on(RANKS, [Choice.parse(cause)]).encode("bcd\xe9") == [98, 99, 100]


@pytest.mark.parametrize("rival", ["nul-truncates", "ties-rightmost"])
def test_theories_with_the_same_changed_tokens_share_their_tables(rival):
    stored = Choice.parse("tokens-stored=trimmed:last")
    alone, beside = switch_on(RANKS, [stored]), switch_on(RANKS, [stored, Choice.parse(rival)])
    assert alone.model.vocab is beside.model.vocab
    assert alone.model.vocab != RANKS.model.vocab
