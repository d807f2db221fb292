"""A port's own table of replacements is one finding, whose cause has all of its rows."""

import json

import pytest

from support.harness import check, faulty, home, named, offering
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.faults import Choice
from tokconform.faults.edits import on_decoded, on_input

pytestmark = pytest.mark.slow

QUOTES = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u2014": "--", "\u2026": "..."}
FOLDS = {"ß": "ss", "æ": "ae", "ø": "o", "đ": "d", "ł": "l", "œ": "oe", "þ": "th"}
WIDE = {chr(point + 0xFEE0): chr(point) for point in range(0x21, 0x7F)}
ESCAPES = {char: json.dumps(char)[1:-1] for char in (*map(chr, range(0x20)), '"', "\\")}


def only_cause(vocabulary, vary, op, *faults):
    """The cause of the one finding that is not about those faults."""
    spec = home(vocabulary)
    port = offering(vary(faulty(spec, *map(Choice.parse, faults))), [op])
    found = [finding.causes[:1] for finding in check(spec, port, Level.QUICK).findings]
    assert all([fault] in found for fault in faults)
    ((cause,),) = (causes for causes in found if set(causes).isdisjoint(faults))
    return Choice.parse(cause)


def replacing(on_text, table):
    return lambda tokenizer: on_text(tokenizer, lambda text: text.translate(str.maketrans(table)))


def rows_of(cause):
    return {row.char: row.text for row in cause.edit.rows}


@pytest.mark.parametrize(
    ("vocabulary", "table"),
    [
        ("bert", FOLDS),
        ("bert-cased", WIDE),
        ("gpt2", QUOTES),
        ("gpt2", ESCAPES),
        ("mistral", QUOTES),
    ],
)
def test_every_row_is_read_from_the_answers(vocabulary, table):
    assert rows_of(only_cause(vocabulary, replacing(on_input, table), Op.ENCODE)) == table


def test_a_table_is_found_in_decoding_too():
    cause = only_cause("gpt2", replacing(on_decoded, QUOTES), Op.DECODE_TEXT)
    assert (cause.edit.site, rows_of(cause)) == ("output", QUOTES)


def test_the_characters_of_another_bug_are_no_rows():
    vary = replacing(on_input, FOLDS)
    assert rows_of(only_cause("bert", vary, Op.ENCODE, "format-characters-kept")) == FOLDS


def test_characters_that_the_character_map_should_change_are_no_rows():
    table = {"\xbd": "half", "\u2122": "tm", "\u2014": "-"}
    port = replacing(on_input, table)(faulty(home("t5")))
    run = check(home("t5"), offering(port, [Op.ENCODE]), Level.QUICK)
    assert run.findings
    assert not any(cause.startswith("characters-replaced") for cause in named(run))


def test_one_replacement_for_many_characters_stays_a_rule_for_a_set():
    vary = replacing(on_input, dict.fromkeys("\u2010\u2011\u2012\u2013\u2014", "-"))
    assert str(only_cause("gpt2", vary, Op.ENCODE)) == "text-rewritten=input:every:[2010-2014]:002D"


@pytest.mark.parametrize("text", [" \u2047 ", "<unk> "])
def test_another_text_for_the_unknown_token_is_named(text):
    cause = only_cause(
        "t5", lambda t: on_decoded(t, lambda s: s.replace("<unk>", text)), Op.DECODE_TEXT
    )
    assert (cause.name, cause.edit.text) == ("unknown-decoded-otherwise", text)
