"""In a port with several bugs, none hides another, refutes its cause, or takes its finding."""

import json
import re
import unicodedata
import zlib

import pytest

from support.derived_models import library, small
from support.diagnosis import evidence_of, searched
from support.harness import check, faulty, home, named, small_gpt2
from tokconform.core.model import Level, Stage
from tokconform.core.operations import Op
from tokconform.diagnose.certify import certified
from tokconform.diagnose.evidence import Example
from tokconform.diagnose.port import Observation
from tokconform.diagnose.views.difference import Kind
from tokconform.diagnose.views.locate import locate
from tokconform.diagnose.views.traits import TraitReader
from tokconform.faults import Choice, Failure, switch_on
from tokconform.faults.edits import on_decoded, on_input, override
from tokconform.vocabularies import Spec, open_vocabulary


def bert_with(*causes):
    return faulty(small("bert"), *map(Choice.parse, causes))


def theory(spec, port, op, *failing):
    return searched(evidence_of(spec, port, {op: failing})).theories[op]


@pytest.mark.parametrize(
    ("text", "traits"),
    [
        ("ab", set()),
        ("a\xad\x0b", {"control"}),
        ("a\u0301 ", {"accent", "W"}),
        ("中§", {"ideograph", "Punctuation"}),
        ("[SEP]\u2603", {"added-token", "P"}),
    ],
)
def test_a_character_is_known_by_the_step_that_acts_on_it(text, traits):
    seen = Observation(Op.ENCODE_SPECIAL, text.encode(), None, None)
    assert TraitReader(open_vocabulary(small("bert"))).of(seen) == traits


def unknown_for_each_empty_word(t):
    """No edit describes this, and it spoils every text that begins or ends with a space."""
    unknown = t.model.vocab[t.model.unknown]
    return override(
        t, ids=lambda ids, s, special: ids(s, special) + [unknown] * s.split(" ").count("")
    )


def test_a_bug_that_cancels_another_does_not_refute_its_cause():
    port = unknown_for_each_empty_word(bert_with("cjk-not-isolated"))
    evidence = evidence_of(small("bert"), port, {Op.ENCODE: ["a\u3400", "\u3400\u3400 "]})
    assert any(seen.got == seen.expected for seen in evidence[Op.ENCODE])
    theories = dict.fromkeys(evidence, ()) | {Op.ENCODE: (Choice.parse("cjk-not-isolated"),)}
    assert [*map(str, certified(evidence, theories, {}))] == ["cjk-not-isolated"]


@pytest.mark.slow
def test_bugs_that_all_give_the_unknown_token_each_get_their_cause():
    causes = {"format-characters-kept", "space-separators-only", "combining-marks-kept"}
    causes |= {"punctuation-ascii-only", "cjk-not-isolated"}
    run = check(
        small("bert"), unknown_for_each_empty_word(bert_with(*causes)), Level.QUICK, ["sweep"]
    )
    assert named(run) >= causes


def garbling(t, category):
    def garbled(text):
        noise = str(zlib.crc32(text.encode()))
        return "".join(noise if unicodedata.category(c) == category else c for c in text)

    return on_input(t, garbled)


@pytest.mark.slow
def test_bugs_of_two_steps_get_two_findings_although_neither_has_a_cause():
    run = check(small("bert"), garbling(garbling(bert_with(), "Cf"), "Mn"), Level.QUICK, ["sweep"])
    assert not named(run)
    assert {"normalize/control", "normalize/accent"} <= {finding.key for finding in run.findings}


def test_one_edit_takes_the_place_of_two_halves_of_a_bug():
    right = faulty(small_gpt2())
    port = on_decoded(right, lambda text: text.strip(" "))
    found = theory(small_gpt2(), port, Op.DECODE_TEXT, right.encode(" "), right.encode(" a b"))
    assert [*map(str, found)] == ["text-rewritten=output:around:[0020]:nothing"]


def test_an_edit_that_only_patches_another_is_not_adopted():
    port = on_input(faulty(small_gpt2()), lambda s: s.replace("\0\0\0", "x").replace("\0", ""))
    assert [*map(str, theory(small_gpt2(), port, Op.ENCODE, "\0", "\0\0\0"))] == ["nul-dropped"]


@pytest.mark.slow
def test_a_table_that_was_typed_in_by_hand_is_learned_whole():
    right = bert_with()
    everything = [chr(n) for n in range(0xA0, 0x3100) if unicodedata.category(chr(n)) == "Po"]
    missed = "".join(char for char in everything if zlib.crc32(char.encode()) % 5 == 0)

    def split(inherited, text, first):
        disguised = re.sub(f"[{missed}]", "\u2603", text)
        kept = iter(text.replace(" ", ""))
        return ["".join(next(kept) for _ in piece) for piece in inherited(disguised, first)]

    port = override(right, split=split)
    imitation = switch_on(right, theory(small("bert"), port, Op.ENCODE, f"a{missed[0]}"))
    texts = [f"a{char}b" for char in everything]
    assert [*map(imitation.encode, texts)] == [*map(port.encode, texts)]


@pytest.mark.slow
def test_other_rules_for_spaces_are_one_cause():
    right = faulty(small("t5"))
    mark = right.model.vocab["▁"]

    def ids(inherited, text, special):
        """Each run of white space at an end gives one more mark."""
        ends = re.fullmatch(r"(?s)([^\S\x1c-\x1f]*).*?([^\S\x1c-\x1f]*)", text).groups()
        return [mark] * bool(ends[0]) + inherited(text, special) + [mark] * bool(ends[1])

    (edit,) = theory(small("t5"), override(right, ids=ids), Op.ENCODE, " a")
    assert str(edit).startswith("space-marks=one+1:one:one:")
    assert "white space at the end of a text becomes one ▁" in edit.words(right).mistake


@pytest.mark.slow
def test_a_bug_that_hides_another_on_long_words_gives_that_one_no_scope():
    right = bert_with("word-limit-missing")
    port = on_input(right, lambda text: "\u2603" if text.count("\xe9") > 1 else text)
    assert named(check(small("bert"), port, Level.QUICK)) == {"word-limit-missing"}


@pytest.mark.slow
def test_words_that_one_pattern_finds_are_one_cause_and_no_edit_of_a_pattern():
    right = bert_with()
    port = override(right, split=lambda _, text, first: re.findall(r"\w+|[^\w\s]", text))
    (cause,) = theory(small("bert"), port, Op.ENCODE, "a_", "a\xa2")
    assert str(cause).startswith("words-by-class=letters-numbers-underscore:")


@pytest.mark.slow
def test_two_bugs_with_added_tokens_are_two_findings():
    causes = "added-token-missing=0", "added-matching=whole-words"
    run = check(small("bert"), bert_with(*causes), Level.QUICK, ["added-tokens"])
    assert {finding.causes[0] for finding in run.findings} == {*causes}


@pytest.mark.slow
def test_a_port_that_has_no_character_map_but_splits_at_white_space_gets_each_cause():
    spec, causes = home("t5-model"), {"charsmap-as-spaces=JavaScript", "unknown-not-fused"}
    port = faulty(spec, *map(Choice.parse, causes))
    assert named(check(spec, port, Level.QUICK, ["sweep", "adversarial"])) == causes


@pytest.mark.slow
def test_an_error_that_quotes_its_input_is_one_finding_although_long_ones_are_cut_off():
    right = faulty(small_gpt2())

    def ids(inherited, text, special):
        if text.count("~") % 2 or len(text) > 600:
            raise Failure(f'the text "{text}" is not in the table')
        return inherited(text, special)

    run = check(small_gpt2(), override(right, ids=ids), Level.QUICK, ["adversarial"])
    assert len([finding for finding in run.findings if not finding.causes]) == 1


@pytest.mark.slow
def test_a_bug_of_a_class_is_not_pieced_together_from_strings():
    right = faulty(small_gpt2())
    port = on_decoded(right, lambda text: re.sub(r"(?<=[!-/])(?=[:-@])", " ", text))
    failing = [right.encode(one) + right.encode(other) for one in "!#$%" for other in "?;"]
    assert len(theory(small_gpt2(), port, Op.DECODE_TEXT, *failing)) <= 1


def noisy(decoded, places):
    """No edit describes a change that depends on a checksum."""
    return re.sub(places, lambda _: "xyz"[zlib.crc32(decoded.encode()) % 3] * 2, decoded)


@pytest.mark.slow
def test_wrong_joins_of_unlike_tokens_are_two_findings_although_neither_has_a_cause():
    port = on_decoded(bert_with(), lambda text: noisy(text, r"(?<=\d) | (?=[(-+])"))
    run = check(small("bert"), port, Level.QUICK)
    assert {finding.key for finding in run.findings} == {"decode/Na", "decode/aP"}


@pytest.mark.slow
def test_a_wrong_join_of_any_two_tokens_is_one_finding():
    port = on_decoded(bert_with(), lambda text: noisy(text, " "))
    assert len(check(small("bert"), port, Level.QUICK, ["decoding"]).findings) == 1


@pytest.mark.slow
def test_a_wrong_join_does_not_count_against_a_cause_for_single_tokens():
    port = on_decoded(bert_with("first-prefix-dropped"), lambda s: re.sub(r" (?=\W\W)", "", s))
    assert "first-prefix-dropped" in named(check(small("bert"), port, Level.QUICK, ["decoding"]))


@pytest.mark.slow
def test_a_token_that_is_neither_added_nor_decoded_is_two_bugs():
    causes = "wrapper-end-missing", "tokens-decoded=[2]:skipped"
    run = check(small("bert"), bert_with(*causes), Level.QUICK)
    assert sorted(len(finding.causes) for finding in run.findings) == [1, 1]


@pytest.mark.slow
def test_a_limit_is_found_behind_a_known_mistake_in_its_stage():
    causes = {"word-limit-missing", "limit=piece-characters:300:chunks"}
    found = theory(small("bert"), bert_with(*causes), Op.ENCODE, "a" * 101, "a" * 400)
    assert {*map(str, found)} == causes


@pytest.mark.slow
def test_the_unknown_token_from_a_byte_level_port_is_not_taken_for_lost_text():
    right = faulty(home("roberta"))
    port = override(right, merge=lambda merge, pieces: [3 if n % 2 else n for n in merge(pieces)])
    evidence = evidence_of(home("roberta"), port, {Op.ENCODE: ["a b c d"]})[Op.ENCODE]
    kinds = {found.kind for seen in evidence for found in evidence.differences((), seen)}
    assert Kind.UNKNOWN in kinds


@pytest.mark.parametrize("char", ["\x04", "\U00040000"])
def test_a_piece_that_is_lost_with_a_byte_that_has_no_token_is_lost_by_the_model(char):
    right = faulty(home("smollm2"))
    port = override(right, merge=lambda merge, pieces: merge(p for p in pieces if char not in p))
    evidence = evidence_of(home("smollm2"), port, {Op.ENCODE: [f"{char}."]})[Op.ENCODE]
    (seen,) = evidence
    (difference,) = evidence.differences((), seen)
    assert locate(evidence, (), Example(seen, difference)) is Stage.MERGE


@pytest.mark.slow
def test_a_character_that_is_deleted_first_is_not_said_to_be_in_the_wrong_class():
    (finding,) = check(small("bert"), bert_with("java-whitespace"), Level.QUICK, ["sweep"]).findings
    assert [first for first, _ in finding.ranges] == [0xA0, 0x2007, 0x202F]


@pytest.mark.slow
def test_joins_of_tokens_that_are_wrong_by_themselves_get_no_finding_of_their_own():
    def chunks(inherited, ids, exact):
        text = "".join(inherited(ids, exact))
        if not any(token_id % 9 == 8 for token_id in ids):
            return [text]
        return [noisy(text, "$") if len(ids) > 1 else noisy(text, ".")]

    run = check(small("bert"), override(bert_with(), chunks=chunks), Level.QUICK, ["decoding"])
    assert {len(finding.input.ids) for finding in run.findings} == {1}


def test_white_space_that_the_split_drops_is_not_taken_for_a_byte_with_no_token(tmp_path):
    document = json.loads(library("roberta").to_str())
    steps = [{"type": "WhitespaceSplit"}, document["pre_tokenizer"]]
    document["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(document))
    spec = Spec(str(path))
    port = on_input(faulty(spec), lambda text: text.replace("a b", "a"))
    evidence = evidence_of(spec, port, {Op.ENCODE: ["a b"]})[Op.ENCODE]
    (seen,) = evidence
    (difference,) = evidence.differences((), seen)
    assert locate(evidence, (), Example(seen, difference)) is Stage.NORMALIZE
