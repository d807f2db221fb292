"""Mistakes written as a port's author would make them, and not with the catalogue's own edits."""

import pytest
import regex

from support.diagnosis import evidence_of, searched
from support.harness import check, faulty, home, offering
from tokconform.core.model import Level
from tokconform.core.operations import Op
from tokconform.faults import Choice
from tokconform.faults.edits import on_ids, override
from tokconform.faults.offsets.counting import on_spans


def findings(vocabulary, vary, *ops, causes=(), corpora=("adversarial", "decoding", "offsets")):
    spec = home(vocabulary)
    port = vary(faulty(spec, *map(Choice.parse, causes)))
    return check(spec, offering(port, ops), Level.QUICK, corpora).findings


def found_for(vocabulary, vary, *inputs, op=Op.ENCODE):
    """The edits that the search finds, once the port has answered these inputs."""
    spec = home(vocabulary)
    evidence = evidence_of(spec, offering(vary(faulty(spec)), [op]), {op: inputs})
    return [*map(str, searched(evidence).theories[op])]


def without_the_offset_of_bytes(t):
    return on_ids(t, lambda ids: [n - 3 if 3 <= n < 259 else n for n in ids])


def replacing_one_mark(t):
    return override(
        t, decode_text=lambda _, ids: "".join(map(t.spelling, ids)).replace("▁", " ", 1)
    )


def test_a_set_is_learned_without_an_earlier_edit_that_fitted_only_its_first_member():
    """The byte 0 gets the ID 0, which is the unknown token's, and so suggests another mistake."""
    edits = found_for("mistral", without_the_offset_of_bytes, "a\0b", "a\tb")
    assert edits == ["tokens-encoded=[byte]:minus-3"]


def test_a_misnumbered_table_and_a_known_mistake_in_decoding_its_tokens_are_two_bugs():
    cause = "byte-tokens-spelled-out"
    found = findings(
        "mistral", without_the_offset_of_bytes, Op.ENCODE, Op.DECODE_TEXT, causes=[cause]
    )
    assert sorted(f.causes for f in found) == [[cause], ["tokens-encoded=[byte]:minus-3"]]


def test_a_text_that_is_encoded_word_by_word_is_told_from_one_whose_words_are_joined_again():
    def vary(t):
        return override(t, encode=lambda encode, text: [n for w in text.split() for n in encode(w)])

    assert found_for("mistral", vary, " ") == ["text-converted=input:by-words"]


def test_a_lone_mark_that_is_dropped_from_the_start_is_found():
    def vary(t):
        return on_ids(t, lambda ids: ids[1:] if ids[:1] == [3] else ids)

    assert found_for("t5", vary, "a", "a a") == ["tokens-encoded=[3]:dropped-first"]


def test_a_replacement_that_stops_at_the_first_mark_is_named():
    found = findings("mistral", replacing_one_mark, Op.DECODE_TEXT)
    assert "one-mark-decoded=text" in [f.causes[0] for f in found if f.causes]


def test_a_span_as_long_as_the_unknown_tokens_spelling_is_named():
    def vary(t):
        return on_spans(
            t, lambda _, s, rows: [(n, a, a + 5 if n == 100 else b) for n, a, b in rows]
        )

    (finding,) = findings("bert", vary, Op.ENCODE_SPECIAL, Op.ENCODE_OFFSETS)
    assert finding.causes == ["spans-moved=unknown:start:start+5:bytes"]


def test_a_cause_that_only_corrects_another_one_in_spans_is_not_named():
    def starting_after_a_space(_, text, rows):
        return [(n, a + (text.encode()[a : a + 1] == b" "), b) for n, a, b in rows]

    ops = Op.ENCODE_SPECIAL, Op.ENCODE_OFFSETS
    (finding,) = findings("gpt2", lambda t: on_spans(t, starting_after_a_space), *ops)
    assert "shared-character-given-to-last" not in finding.causes


def test_a_pair_that_is_cut_although_it_fits_is_one_bug_of_truncation():
    def vary(t):
        def halves(inherited, first, second, limit=0):
            if limit < 3:
                return inherited(first, second, limit)
            kept = (t.encode_special(text)[: (limit - 3) // 2] for text in (first, second))
            return t.pairing.join(*kept)

        return override(t, encode_pair=halves)

    (finding,) = findings("bert", vary, Op.ENCODE_SPECIAL, Op.ENCODE_PAIR, corpora=["text-pairs"])
    assert finding.stage == "truncate"


@pytest.mark.slow
def test_padding_in_place_of_the_unknown_token_hides_no_other_bug():
    def vary(t):
        return on_ids(t, lambda ids: [0 if n == 2 else n for n in ids])

    causes = ["charsmap-skipped", "unigram-greedy", "unknown-not-fused"]
    found = findings("t5", vary, Op.ENCODE, causes=causes, corpora=())
    assert sorted(f.causes[0] for f in found if f.causes) == sorted([*causes, "unk-id-wrong=0"])
    assert len(found) == 4


def test_byte_tokens_are_one_set_although_a_shift_gives_one_the_id_of_another():
    def vary(t):
        return on_ids(t, lambda ids: [n + 3 if 3 <= n < 259 else n for n in ids])

    assert found_for("mistral", vary, "a\0b") == ["tokens-encoded=[byte]:plus-3"]


def test_a_shift_in_decoding_is_not_taken_for_one_wrong_token():
    def vary(t):
        return override(t, spelling=lambda spelling, n: spelling(n - 3 if 51 <= n <= 99 else n))

    edits = found_for("mistral", vary, [68], op=Op.DECODE_TEXT)
    assert edits == ["tokens-decoded=[51-99]:minus-3"]


def test_lines_that_are_counted_from_one_are_named_although_the_added_ids_are_built_in():
    def vary(t):
        return on_ids(t, lambda ids: [n + (n > 103) for n in ids])

    assert found_for("bert", vary, "a") == ["id-map=encoding:ordinary-shifted:1"]


def test_dropped_blank_pieces_are_not_put_down_to_the_pattern():
    def vary(t):
        def split(inherited, text, first):
            return [piece for piece in inherited(text, first) if regex.search(r"\S", piece)]

        return override(t, split=split)

    assert found_for("gpt2", vary, " ") == ["blank-pieces-dropped"]


@pytest.mark.slow
def test_bytes_that_a_shift_makes_ill_formed_are_not_put_down_to_decoding_each_token_alone():
    def vary(t):
        def chunks(inherited, ids, exact):
            return inherited([n + 3 if 3 <= n < 256 else n for n in ids], exact)

        return override(t, chunks=chunks)

    found = findings("mistral", vary, Op.DECODE_TEXT, corpora=())
    assert found and not any("ByteFallback" in cause for f in found for cause in f.causes)


def test_a_range_of_ids_is_not_narrowed_by_what_its_tokens_happen_to_share():
    def vary(t):
        skipped = {1039, 1040, 1042}  # These are "ets", "ins" and "ism", around " Pro".
        return override(t, spelling=lambda spelling, n: "" if n in skipped else spelling(n))

    edits = found_for("gpt2", vary, [1039], [1040], [1042], op=Op.DECODE_TEXT)
    assert edits == ["tokens-decoded=[1039-1040+1042]:skipped"]
