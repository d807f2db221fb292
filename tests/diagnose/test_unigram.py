"""Mistakes of Unigram ports: ties, reserved pieces, the dummy prefix and the character map."""

import json
import re
import unicodedata

import pytest
import tokenizers

from support.derived_models import Port, small
from support.diagnosis import evidence_of, searched
from support.harness import check, faulty, home, named
from tokconform.core.model import Level, Stage
from tokconform.core.operations import Op
from tokconform.diagnose.certify import certified
from tokconform.diagnose.views.difference import A_TIE
from tokconform.faults import Choice
from tokconform.faults.edits import in_model, on_ids, on_input, override
from tokconform.vocabularies import open_vocabulary


def theory(spec, port, *failing):
    search = searched(evidence_of(spec, port, {Op.ENCODE: failing}))
    return [*map(str, search.theories[Op.ENCODE])]


def swapping_last_tokens(t):
    """Two last tokens of one letter come in the other order, which keeps their sum."""

    def best_path(inherited, piece):
        path = inherited(piece)
        return [*path[:-2], *path[:-3:-1]] if len({*"".join(path[-2:])}) == 1 else path

    return in_model(t, best_path=best_path)


def test_a_tie_is_told_from_a_worse_way_to_cut():
    def conditions(port, text):
        evidence = evidence_of(home("t5"), port, {Op.ENCODE: [text]})[Op.ENCODE]
        return [found.condition for seen in evidence for found in evidence.differences((), seen)]

    assert conditions(swapping_last_tokens(faulty(home("t5"))), "lll") == [A_TIE]
    worse = faulty(home("t5"), Choice.parse("unigram-search=shortest-first"))
    assert conditions(worse, "the") == ["WL"]


@pytest.mark.slow
def test_ties_that_nothing_explains_are_one_finding_that_says_so():
    port = swapping_last_tokens(faulty(home("t5")))
    (finding,) = check(home("t5"), port, Level.QUICK, ["merges", "adversarial"]).findings
    assert (finding.stage, finding.causes) == (Stage.MERGE, [])
    assert "tie to within rounding" in finding.title


def without_added_tokens():
    """The library matches every piece of a tokenizer.json, and fuses the unknown one."""
    (path, *_) = open_vocabulary(home("t5")).files("tokenizer.json")
    document = json.loads(path.read_bytes()) | {"added_tokens": [], "post_processor": None}
    return tokenizers.Tokenizer.from_str(json.dumps(document))


@pytest.mark.parametrize("text", ["a</s>", "<pad>b", "中<unk>中", "<unk><unk>"])
def test_reserved_pieces_are_matched_as_a_library_without_types_of_piece_does(text):
    port = faulty(home("t5-model"), Choice.parse("pieces-matched=[0-2]:fused"))
    assert port.encode(text) == without_added_tokens().encode(text).ids


@pytest.mark.slow
def test_the_reserved_pieces_that_a_port_matches_are_found():
    right = faulty(home("t5-model"))
    port = in_model(right, scores={**right.model.scores, "</s>": 0.0})
    (cause,) = theory(home("t5-model"), port, "</s>")
    assert cause.startswith("pieces-matched=[1]:")


@pytest.mark.slow
def test_no_dummy_prefix_after_an_added_token_is_named():
    class Joining(Port):
        def encode_special(self, text):
            found = self.encoded(text, wrap=False)
            ids = []
            for n, token, (start, _) in zip(found.ids, found.tokens, found.offsets, strict=True):
                follows = text[:start].endswith(("<pad>", "</s>", "<unk>", "<mask>"))
                if follows and token[0] == "▁" and not re.match(r"[\s▁]", text[start]):
                    ids += [self.library.token_to_id(token[1:])] if token != "▁" else []
                else:
                    ids.append(n)
            return ids

    port = Joining("t5")
    imitation = faulty(small("t5"), Choice.parse("dummy-prefix=not-after-added-token"))
    texts = ["a</s>b c", "a</s> b", "<pad>.</s>", "a b"]
    assert [*map(imitation.encode_special, texts)] == [*map(port.encode_special, texts)]
    assert named(check(small("t5"), imitation, Level.QUICK, ["added-tokens"])) == {
        "dummy-prefix=not-after-added-token"
    }


@pytest.mark.slow
def test_a_stand_in_for_the_map_is_no_cause_if_it_misses_a_character_of_the_map():
    def passes(port):
        evidence = evidence_of(
            home("t5-model"), port, {Op.ENCODE: ["a\ua7f2b", *blanks, "a\ufffdb"]}
        )
        return certified(evidence, dict.fromkeys(evidence, ()) | {Op.ENCODE: (cause,)}, {})

    blanks = [chr(point) for point in range(1, 32)]
    cause = Choice.parse("charsmap-as-nmt-nfkc=15.0")
    port = faulty(home("t5-model"), cause)
    keeping = on_input(port, lambda text: text.replace("\ufffd", "\u2603"))
    assert passes(port)
    assert not passes(keeping)
    # Failures of a further bug, which all have one shortest example, must not crowd that one out.
    assert not passes(on_ids(keeping, lambda ids: ids or [3]))


@pytest.mark.slow
def test_nfkc_with_lists_of_its_own_is_one_cause_beside_a_rule_for_spaces():
    """No part of this port's normalizer can be found alone, since the others make up for it."""
    right = faulty(home("t5-model"))

    def normalize(_, text):
        text = re.sub("[\x00-\x08\x0e-\x1f\x7f\xad]", "", text)
        text = re.sub("[\t-\r ]", "▁", unicodedata.normalize("NFKC", text))
        return text if text.startswith("▁") else f"▁{text}"

    port = override(right, normalize=normalize)
    causes = named(check(home("t5-model"), port, Level.QUICK, ["sweep", "adversarial"]))
    assert {cause.partition("=")[0] for cause in causes} == {"own-normalizer", "space-marks"}
    imitation = faulty(home("t5-model"), *map(Choice.parse, causes))
    texts = ["a\xadb \uff5e", "\x01", " a\u200b\tb ", "▁a\ufffd", "e\x00\u0301"]
    assert [*map(imitation.encode, texts)] == [*map(port.encode, texts)]


def test_blank_input_can_be_turned_away_before_spaces_are_marked():
    rule = "space-marks=each-or-one:each:each:each-or-one:kept:none-if-blank:blank"
    port = faulty(home("t5-model"), Choice.parse(rule))
    mark = port.model.vocab["▁"]
    assert [*map(port.encode, [" \n", "\x01", "\x01  "])] == [[], [mark], [mark, mark]]


@pytest.mark.slow
def test_a_known_mistake_about_one_character_joins_the_list_that_it_is_a_part_of():
    def cleaned(text):
        return "".join(c for c in text if c != "\0" and unicodedata.category(c) != "Co")

    port = override(faulty(small("t5")), normalize=lambda inner, text: inner(cleaned(text)))
    (cause,) = theory(small("t5"), port, "a\0b", "a\ue000b")
    assert re.fullmatch(r"text-rewritten=\w+:every:\[(Co\+0000|0000\+Co)\]:nothing", cause)


@pytest.mark.parametrize(("steps", "of_astral"), [("UTF-8", 4), ("UTF-16", 6)])
def test_an_unknown_token_for_each_byte_is_named(steps, of_astral):
    cause, unknown = f"unknown-for-each-byte={steps}", 2
    port = faulty(home("t5"), Choice.parse(cause))
    counts = [port.encode(text).count(unknown) for text in ("<<", "\u4e2d", "\U0001f600")]
    assert counts == [2, 3, of_astral]
    evidence = evidence_of(home("t5"), port, {Op.ENCODE: ["<<", "\u4e2d", "\U0001f600"]})
    assert [*map(str, searched(evidence).theories[Op.ENCODE])] == [cause]
