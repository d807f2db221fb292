"""The precompiled character map in both readings, and grapheme clusters."""

import pickle
import struct
from base64 import b64encode
from functools import cache

import pytest
import sentencepiece
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2

from support.reference_samples import RULES, character_map, document, reference_of
from tokref import VocabularyError
from tokref.character_map import CharacterMap, MapClusters, MapLongest
from tokref.fast.text import quick_normalizers
from tokref.unicode import graphemes

# A character of each break class, and the keys that the two readings treat differently.
FRAGMENTS = [
    *"ae \r\n\0\x1cª½ｶﾞ¨™©\u0301\u0323\u0302\u200c\u200d\u0600\u0903\u1100\u1161\u11a8가각",
    *"\u0915\u094d\u0958\u0e33\u1acf\u05c8\U0001f1eb\U0001f600\ufe0f\U0001f201",
]


@cache
def nfkc():
    """The map that nearly every model has, from sentencepiece itself."""
    spaces = ("add_dummy_prefix", "escape_whitespaces", "remove_extra_whitespaces")
    library = sentencepiece.SentencePieceNormalizer(
        rule_name="nmt_nfkc", **dict.fromkeys(spaces, False)
    )
    spec = sentencepiece_model_pb2.NormalizerSpec.FromString(library.serialized_normalizer_spec())
    data = spec.precompiled_charsmap
    return CharacterMap(data), library, tokenizers.normalizers.Precompiled(data)


@given(
    st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join), min_size=9, max_size=9)
)
def test_each_reading_is_that_of_its_library(samples):
    table, longest, by_clusters = nfkc()
    plain = MapClusters(table)
    for text in samples:
        assert MapLongest(table).normalize(text) == longest.normalize(text), ascii(text)
        expected = by_clusters.normalize_str(text)
        assert plain.normalize(text) == next(quick_normalizers([plain])).normalize(text) == expected


def test_the_clusters_are_those_of_tokenizers_at_every_edge_of_a_class():
    data = character_map((("\x7f", "-"), ("a", "-"), ("\u0600", "-")))
    library, ours = tokenizers.normalizers.Precompiled(data), MapClusters(CharacterMap(data))
    edges = {edge for members in graphemes.classes().values() for edge in members.edges}
    points = {p for edge in edges for p in (edge - 1, edge) if p > 0 and not 0xD800 <= p < 0xE000}
    text = "".join(f"a{chr(point)}\n\u0600{chr(point)}\n" for point in sorted(points))
    assert ours.normalize(text).split("\n") == library.normalize_str(text).split("\n")
    assert next(quick_normalizers([ours])).normalize(text) == library.normalize_str(text)


def test_the_entries_are_the_rules_that_were_compiled():
    assert sorted(CharacterMap(character_map(RULES)).entries()) == sorted(RULES)


def test_a_trie_with_a_cycle_is_not_listed_for_ever():
    # Units 1 and 2 have the labels 1 and 2, and offsets that lead back to the root's base, 0.
    table = CharacterMap(struct.pack("<4I", 12, 0, 1 << 10 | 1, 2 << 10 | 2) + b"\0")
    with pytest.raises(VocabularyError, match="has no end"):
        list(table.entries())


def mapping(data):
    step = {"type": "Precompiled", "precompiled_charsmap": b64encode(data).decode()}
    return reference_of(document(normalizer=step))


@pytest.mark.parametrize("keep", [0, 3, 100])
def test_a_map_that_is_cut_short_is_refused(keep):
    with pytest.raises(VocabularyError, match="character map is empty or damaged"):
        mapping(character_map(RULES)[:keep])


def test_a_tokenizer_with_a_map_can_be_pickled_after_use():
    tokenizer = mapping(character_map(RULES))
    assert tokenizer.encode("ª") == pickle.loads(pickle.dumps(tokenizer)).encode("ª") == [97]
