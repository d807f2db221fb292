"""Each view reads its own part of an answer, and is blind to the others."""

import pytest

from support.derived_models import small
from support.diagnosis import evidence_of, losing_merges
from support.harness import faulty, small_gpt2
from tokconform.core.model import Answer, Stage, Status
from tokconform.core.operations import Op
from tokconform.diagnose.port import Observation
from tokconform.diagnose.views import read
from tokconform.diagnose.views.difference import Kind, changes
from tokconform.diagnose.views.locate import locate
from tokconform.diagnose.views.outcome import Outcome, outcome
from tokconform.diagnose.views.tokens import Spelling
from tokconform.faults import Choice
from tokconform.vocabularies import open_vocabulary


def answer(vocabulary, tokens):
    """Tokens are separated by |, and written as the text that they stand for."""
    ids = {data.decode(errors="replace"): n for n, data in vocabulary.tokens.items()}
    return Answer.of_ids(ids[token] for token in tokens.split("|") if token)


def kinds(spec, right, got, op=Op.ENCODE):
    vocabulary = open_vocabulary(spec)
    seen = Observation(op, b"", answer(vocabulary, right), answer(vocabulary, got))
    found = read(Spelling(vocabulary), vocabulary.reference, seen, seen.expected)
    return [(difference.kind, difference.condition) for difference in found]


@pytest.mark.parametrize(
    ("right", "got", "differences"),
    [
        ("a|\t|b", "a|b", [(Kind.LOST, "W")]),
        ("a|b", "a|1|b", [(Kind.EXTRA, "N")]),
        (" the", " t|he", [(Kind.RECUT, "LL")]),
        (".| a", ".| |a", [(Kind.RECUT, "WL")]),
        (" |'|s", " |'s", [(Kind.JOINED, "PL")]),
        ("\t|a| of| the", "a| of| t|he", [(Kind.LOST, "W"), (Kind.RECUT, "LL")]),
    ],
)
def test_byte_level_ids_are_read_by_text_and_then_by_boundaries(right, got, differences):
    assert kinds(small_gpt2(), right, got) == differences


@pytest.mark.parametrize(
    ("right", "got", "kind"),
    [
        ("a|##b", "a|b", Kind.CUT),
        ("a|b", "a|##b", Kind.JOINED),
        ("the", "t|##h|##e", Kind.RECUT),
        ("a|b", "a|[UNK]|b", Kind.UNKNOWN),
        ("a|[UNK]", "[UNK]", Kind.UNKNOWN),
        ("[UNK]", "a|[UNK]", Kind.KNOWN),
        ("a", "a|[PAD]|[PAD]", Kind.FRAME),
    ],
)
def test_wordpiece_shows_where_its_words_begin(right, got, kind):
    assert [found for found, _ in kinds(small("bert"), right, got)] == [kind]


def test_padding_is_taken_off_before_the_text_is_read():
    found = kinds(small("bert"), "[CLS]|a|b|[SEP]", "[CLS]|a|[SEP]|[PAD]", Op.ENCODE_WRAPPED)
    assert found == [(Kind.FRAME, ""), (Kind.LOST, "L")]


def test_errors_differ_by_their_words_and_not_by_the_input_that_they_quote():
    vocabulary = open_vocabulary(small_gpt2())

    def difference(message):
        seen = Observation(Op.ENCODE, b"", Answer.of_ids([]), Answer.failure(Status.ERROR, message))
        return read(Spelling(vocabulary), None, seen, seen.expected)

    assert difference("no token 'ab' at 0x1f, 12") == difference('no token "xyz" at 0xa0, 7')
    assert difference('no token "a" b" is known') == difference('no token "c" is known')
    assert difference("no token 'ab'") != difference("buffer is full")
    assert difference("OSError('the buffer is full')") != difference("OSError('no IDs were given')")
    assert difference('"index out of range [5]"') != difference('"the map is nil"')
    assert difference("KeyError('ab')") == difference("KeyError('xyz')")


def test_a_long_text_that_only_gains_spaces_is_not_read_as_having_lost_text():
    right, wrong = (Answer.of_bytes(unit * 700) for unit in (b"<unk> ", b"<unk>  "))
    seen = Observation(Op.DECODE_TEXT, b"", right, wrong)
    found = read(Spelling(open_vocabulary(small_gpt2())), None, seen, right)
    assert {difference.kind for difference in found} == {Kind.EXTRA}


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        ("a| of| the", Outcome.EXACT),
        ("a| of| t|he", Outcome.LOCAL),
        ("a| o|f| the", Outcome.SAME_TEXT),
        ("a|1| of| the", Outcome.UNCLEAR),
        ("a|\t| of| the", Outcome.CONTRADICTED),
        ("a|\t| of| t|he", Outcome.CONTRADICTED),
    ],
)
def test_an_edit_is_judged_only_where_it_changes_the_prediction(got, expected):
    vocabulary = open_vocabulary(small_gpt2())
    answers = (answer(vocabulary, tokens) for tokens in ("a|\t| of| the", "a| of| the", got))
    assert outcome(Spelling(vocabulary), Op.ENCODE, *answers) is expected


def test_long_answers_are_aligned_around_their_difference():
    one = list(range(100_000))
    assert [*changes(one, one[:70_000] + one[70_001:])] == [(70_000, 70_001, 70_000, 70_000)]


@pytest.mark.parametrize(
    ("mistake", "text", "stage"),
    [
        (lambda t: losing_merges(t), "al", Stage.MERGE),
        ("stage=extra:last:digits", "00", Stage.SPLIT),
        ("lookahead-dropped", "  the", Stage.SPLIT),
        ("nul-dropped", "\0", Stage.NORMALIZE),
    ],
)
def test_an_extra_cut_is_told_from_a_lost_merge_by_experiment(mistake, text, stage):
    spec = small_gpt2()
    port = mistake(faulty(spec)) if callable(mistake) else faulty(spec, Choice.parse(mistake))
    evidence = evidence_of(spec, port, {Op.ENCODE: [text]})[Op.ENCODE]
    (seen,) = evidence.failures()
    example = evidence.example((), seen, evidence.differences((), seen)[0])
    assert locate(evidence, (), example) is stage


@pytest.mark.parametrize(
    ("cause", "text", "stage"),
    [
        ("one-table-unicode-version=accent:14.0", "a\u07fd", Stage.NORMALIZE),
        ("punctuation-unicode-version=14.0", "a\u2e43", Stage.SPLIT),
        ("unasked-normalization=NFKC", "a\uff42", Stage.NORMALIZE),
        ("wordpiece-partial-unk", "a\u2603", Stage.MERGE),
    ],
)
def test_the_letters_around_a_character_show_the_stage_that_the_unknown_token_hides(
    cause, text, stage
):
    spec = small("bert")
    evidence = evidence_of(spec, faulty(spec, Choice.parse(cause)), {Op.ENCODE: [text]})[Op.ENCODE]
    (seen,) = evidence.failures()
    example = evidence.example((), seen, evidence.differences((), seen)[0])
    assert locate(evidence, (), example) is stage


def test_no_text_is_said_to_be_lost_where_the_reading_of_a_long_answer_stops():
    found = kinds(small_gpt2(), " the|" * 700, " t|he|" * 700)
    assert {kind for kind, _ in found} == {Kind.RECUT}


def test_a_long_decoded_text_has_only_the_differences_that_were_aligned():
    texts = (b"".join(part % (n * n) for n in range(900)) for part in (b"%d b", b"%d "))
    right, wrong = map(Answer.of_bytes, texts)
    seen = Observation(Op.DECODE_TEXT, b"", right, wrong)
    found = read(Spelling(open_vocabulary(small_gpt2())), None, seen, right)
    assert [(difference.kind, difference.condition) for difference in found] == [(Kind.LOST, "L")]
