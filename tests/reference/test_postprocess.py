"""Limits, pairs and type IDs under every post-processor, against tokenizers."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.components import POST_PROCESSOR, both, chains
from support.reference_samples import BYTES, assert_cuts_alike, document
from tokref import VocabularyError
from tokref.formats import ranks
from tokref.patterns import families

WORDS = {"type": "WhitespaceSplit"}
BERT = {"type": "BertProcessing", "cls": ["c", 1], "sep": ["s", 2]}


@given(
    st.none() | chains("processors", POST_PROCESSOR),
    st.text("ab ", max_size=9),
    st.text("xy ", max_size=9),
)
def test_texts_are_cut_and_wrapped_as_in_tokenizers(post_processor, first, second):
    if pair := both(document(pre_tokenizer=WORDS, post_processor=post_processor)):
        assert_cuts_alike(*pair, first, second, range(15))


def test_every_pair_of_lengths_is_cut_longest_first():
    pair = both(document(post_processor=BERT))
    for first in range(7):
        for second in range(7):
            assert_cuts_alike(*pair, "a" * first, "x" * second, range(17))


def test_the_odd_token_goes_by_the_whole_lengths():
    """tokenizers 0.23.2 stopped encoding at the limit, and so took the second for the longer."""
    assert_cuts_alike(
        *both(document(pre_tokenizer=WORDS, post_processor=BERT)), "aaaa aa", "xxxxx", [4]
    )


def test_a_file_with_no_template_has_pairs_only_if_it_has_no_wrapper():
    bare = ranks.assemble(BYTES, families.GPT2, {})
    assert bare.encode_pair("ab", "x", 2) == [(97, 0), (120, 1)]
    with pytest.raises(VocabularyError, match="how to wrap a pair"):
        replace(bare, wrapper=((1,), ())).encode_pair("a", "x")
