"""What a finding says is true of its own example, and sends no reader to the wrong place."""

import re
import zlib

import pytest

from support.derived_models import small
from support.diagnosis import evidence_of, searched
from support.harness import check, faulty, home, offering, small_gpt2
from tokconform.core.model import Answer, Level, Stage
from tokconform.core.operations import Op
from tokconform.diagnose.certify import certified
from tokconform.diagnose.findings.attribute import Edits, Left
from tokconform.diagnose.findings.describe import describe
from tokconform.diagnose.findings.unnamed import Unnamed
from tokconform.diagnose.shrink import shrink
from tokconform.diagnose.views import essential
from tokconform.diagnose.views.locate import locate
from tokconform.faults import Choice, Clue, candidates
from tokconform.faults.edits import on_decoded, on_ids, on_input, override
from tokconform.faults.offsets.counting import on_spans
from tokconform.faults.text.rewrites import text_rewritten


def having(spec, *causes):
    return faulty(spec, *map(Choice.parse, causes))


def findings(spec, port, *corpora, ops=(Op.ENCODE,)):
    return check(spec, offering(port, ops), Level.QUICK, corpora).findings


def is_certified(spec, port, op, cause, *asked):
    evidence = evidence_of(spec, offering(port, [Op.ENCODE_SPECIAL, op]), {op: asked})
    theories = dict.fromkeys(evidence, ()) | {op: (Choice.parse(cause),)}
    return bool(certified(evidence, theories, {}))


def test_an_unrelated_bug_in_spans_does_not_excuse_a_wrong_cause():
    """The port counts text as if it had no added tokens, which the cause only comes near."""

    def miscount(t, text, rows):
        added = [token.content.encode() for token in t.added]
        data = text.encode()
        # An added token keeps its own span, as it does under the cause.
        befores = (b"" if data[a:b] in added else data[:a] for _, a, b in rows)
        skipped = (sum(len(s) * before.count(s) for s in added) for before in befores)
        rows = [(n, a - less, b - less) for (n, a, b), less in zip(rows, skipped, strict=True)]
        # This unrelated bug moves spans the same way as the cause's own error does.
        return [(n, a + 1, b + 1) for n, a, b in rows] if text == "[ " else rows

    spec, asked = small("bert"), ("[SEP]a", "a[SEP]b", "[ ")
    cause, op = "offsets-restart-after-added-token", Op.ENCODE_OFFSETS
    assert is_certified(spec, having(spec, cause), op, cause, *asked)
    assert not is_certified(spec, on_spans(having(spec), miscount), op, cause, *asked)


def test_an_edit_that_only_passes_over_the_ports_own_decoding_is_no_cause():
    right, op = having(home("t5")), Op.DECODE_PLAIN
    (the,), (cat,) = right.encode("the"), right.encode("cat")
    port = override(
        right,
        decode_text=lambda decode_text, ids: decode_text(ids).replace("e", "b"),
        decode_plain=lambda _, ids: right.decode_plain([n for n in ids if n != cat]),
    )
    asked = {op: [[the, cat], [cat], [cat, the, the]]}
    evidence = evidence_of(home("t5"), offering(port, [Op.DECODE_TEXT, op]), asked)
    skipped, strict = map(Choice.parse, [f"tokens-decoded=[{cat}]:skipped", "strict-utf8-decode"])
    theories = dict.fromkeys(evidence, ()) | {op: (skipped, strict)}
    assert strict not in certified(evidence, theories, {})


def test_a_rule_is_not_made_general_by_respelling_an_added_token():
    spec, op = small("bert"), Op.ENCODE_OFFSETS
    port = on_spans(having(spec), lambda _, text, rows: [(n, a, b - 1) for n, a, b in rows])
    evidence = evidence_of(spec, offering(port, [Op.ENCODE_SPECIAL, op]), {op: ["[SEP]"]})[op]
    (seen,) = evidence
    example = evidence.as_example(seen, evidence.differences((), seen))
    title = describe(evidence, (), example, Stage.OFFSETS).title
    assert title == "a span ends too early, for added tokens"


def test_an_answer_that_is_cut_off_is_not_put_down_to_the_normalizer():
    spec = small_gpt2()
    port = on_ids(having(spec), lambda ids: ids[: 20 + zlib.crc32(bytes(len(ids))) % 3])
    (finding,) = findings(spec, port, "adversarial")
    assert finding.stage is Stage.TRUNCATE


def test_a_title_does_not_miss_an_unknown_token_that_the_port_gave():
    spec = small("bert")
    port = on_input(having(spec), lambda text: text.replace("\u2603", " \u2603"))
    evidence = evidence_of(spec, port, {Op.ENCODE: ["a\u2603"]})[Op.ENCODE]
    (seen,) = evidence
    example = evidence.as_example(seen, evidence.differences((), seen))
    title = describe(evidence, (), example, Stage.MERGE).title
    assert title == "text that should be a part of an unknown token gets tokens of its own"


def without_a_cause(spec, port, text, *found):
    """The bug that is made of this failure. The search has `found` edits that are no causes."""
    evidence = evidence_of(spec, port, {Op.ENCODE: [text]})
    own, none = evidence[Op.ENCODE], dict.fromkeys(evidence, ())
    (seen,), theory = own, tuple(map(Choice.parse, found))
    left = Left(seen.op, essential(own.differences(theory, seen)), 0, own.basis.traits.of(seen))
    unnamed = Unnamed(evidence, Edits(none | {Op.ENCODE: theory}, none), {left: seen})
    return unnamed.bug(unnamed.keys[left])


def test_a_bug_of_splitting_beside_an_unknown_character_is_shown_without_it():
    def split(inherited, text, first):
        marked = re.sub(r"(?<=\S)'(?=a)", "Q", text)  # The text is in lower case by now.
        return [word.replace("Q", "'") for word in inherited(marked, first)]

    port = override(having(home("bert")), split=split)
    bug = without_a_cause(home("bert"), port, "\U0001f600'a")
    assert (bug.stage, bug.seen.data.isascii()) == (Stage.SPLIT, True)


def test_a_stage_is_that_of_the_difference_that_the_finding_shows():
    port = on_input(having(home("gpt2")), lambda text: text.replace("'D", "'d"))
    bug = without_a_cause(home("gpt2"), port, "'D", "text-rewritten=piece:every:[0044]:0064")
    assert bug.stage is Stage.NORMALIZE


def test_a_token_that_is_lost_to_a_change_of_text_is_not_put_down_to_the_table():
    port = on_input(having(home("gpt2")), lambda text: text.replace("A", "a"))
    own = evidence_of(home("gpt2"), port, {Op.ENCODE: ["\xe9A"]})[Op.ENCODE]
    (seen,), theory = own, (Choice.parse("text-converted@inputs-ascii=input:lower"),)
    example = own.as_example(seen, own.differences(theory, seen))
    assert locate(own, theory, example) is Stage.NORMALIZE


def test_a_change_of_text_beside_punctuation_is_not_put_down_to_the_split():
    spec = small("bert")
    port = on_input(having(spec), lambda text: text.replace("\u2028'", "x'"))
    bug = without_a_cause(spec, port, "\u2028'")
    assert (bug.key, bug.seen.data) == ("normalize/W", "\u2028'".encode())
    assert "Look first" not in bug.detail


def test_a_cause_of_joins_is_not_whole_if_the_same_boundary_moves_where_no_token_spans_it():
    spec, cause, asked = home("gpt2"), "lookahead-for-spaces-only", ("\n\na", "  a")
    assert is_certified(spec, having(spec, cause), Op.ENCODE, cause, *asked)
    assert not is_certified(spec, having(spec, "lookahead-dropped"), Op.ENCODE, cause, *asked)


def test_a_text_that_the_unknown_token_hides_is_not_given_as_a_replacement():
    """The port leaves this punctuation mark in the word, so that the letter is unknown with it."""
    t, text = having(home("bert")), "\U00010102a"
    answers = Answer.of_ids(t.encode(text)), Answer.of_ids([100])
    proposed = [*candidates(Clue(t, t, Op.ENCODE, text.encode(), *answers), [text_rewritten])]
    assert proposed and not any(edit.value.endswith(("FFFD", "ascii")) for edit in proposed)


def test_a_letter_that_a_character_becomes_is_read_without_the_prefix_of_wordpiece():
    port = on_input(having(small("bert")), lambda text: text.replace("\0", "x"))
    search = searched(evidence_of(small("bert"), port, {Op.ENCODE: ["a\0b"]}))
    assert [*map(str, search.theories[Op.ENCODE])] == ["text-rewritten=input:every:[0000]:0078"]


def test_marks_that_are_stripped_too_are_put_down_to_the_accents_and_not_the_controls():
    port = having(home("bert"), "class-table=accent:[Mc&Devanagari]:mark")
    search = searched(evidence_of(home("bert"), port, {Op.ENCODE: ["a\u093eb"]}))
    assert [edit.edit[0].stage for edit in search.theories[Op.ENCODE]] == ["accent"]


def test_two_known_mistakes_in_one_span_are_found_in_either_order():
    causes, op = {"span-takes-space", "prefix-span-empty"}, Op.ENCODE_OFFSETS
    port = offering(having(home("t5"), *causes), [Op.ENCODE_SPECIAL, op])
    search = searched(evidence_of(home("t5"), port, {op: ["a", " a"]}))
    assert {*map(str, search.theories[op])} == causes


@pytest.mark.parametrize(
    ("vocabulary", "cause", "text", "stage"),
    [
        ("t5", "unknown-spoils-word", "\\", Stage.MERGE),
        ("t5", "unknown-by-utf16-unit", "\U0001d164", Stage.MERGE),
        ("mistral", "unknown-for-each-character", "\n", Stage.MERGE),
        ("bert", "unassigned-deleted=15.0", "\u0378", Stage.NORMALIZE),
    ],
)
def test_a_bug_of_all_characters_that_have_no_token_is_the_models(vocabulary, cause, text, stage):
    spec = home(vocabulary)
    evidence = evidence_of(spec, having(spec, cause), {Op.ENCODE: [text]})[Op.ENCODE]
    (seen,) = evidence
    assert locate(evidence, (), evidence.as_example(seen, evidence.differences((), seen))) is stage


@pytest.mark.slow
def test_a_finding_with_a_cause_points_to_no_other_step():
    (finding,) = findings(home("bert"), having(home("bert"), "output-buffer-estimated=2:16"))
    assert finding.causes == ["output-buffer-estimated=2:16"]
    assert "Look first" not in finding.detail


@pytest.mark.slow
def test_a_title_names_each_version_that_no_input_rules_out():
    port = having(home("bert"), "punctuation-unicode-version=15.0")
    (finding,) = findings(home("bert"), port, "sweep")
    assert finding.title == "punctuation is that of Unicode 15.0 or 15.1"


@pytest.mark.slow
def test_a_title_does_not_give_the_ports_version_as_the_authoritys():
    port = having(home("smollm2"), "unicode-table-version=17.0")
    (finding,) = findings(home("smollm2"), port, "sweep")
    assert finding.title == "uses Unicode 17.0, tokenizers uses 16.0"


def test_a_rule_is_not_made_general_by_varying_only_a_plain_letter():
    def rewrite(text):
        return re.sub("(?<=[a-z])~", "#" * (1 + zlib.crc32(text.encode()) % 5), text)

    (finding,) = findings(small_gpt2(), on_input(having(small_gpt2()), rewrite), "sweep", "short")
    assert not finding.causes
    assert finding.title.endswith(f', as for "{finding.input.raw.decode()}"')


@pytest.mark.slow
def test_a_bug_of_short_inputs_is_not_shown_again_as_one_of_length():
    def unspaced(text):
        return " " * (1 + zlib.crc32(text[:1].encode()) % 2) + text.replace(" [UNK]", "[UNK]")

    port = on_decoded(having(home("bert")), unspaced)
    found = findings(home("bert"), port, ops=[Op.DECODE_TEXT])
    assert found and not any(finding.threshold for finding in found)
    assert all("white space" in finding.title for finding in found)


def test_two_long_texts_of_a_pair_are_not_cut_to_a_low_limit():
    asked = []

    def fails(data):
        first, second, limit = Op.ENCODE_PAIR.takes.arguments(data)
        asked.append((len(first) * len(second), limit))
        return bool(first and second)

    data = Op.ENCODE_PAIR.takes.spell("a " * 600, "b " * 600, 512)
    assert Op.ENCODE_PAIR.takes.texts(shrink(Op.ENCODE_PAIR, data, fails)) == [b"a", b"a"]
    assert all(limit == 512 for size, limit in asked if size > 100_000)
