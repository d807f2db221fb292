"""WordPiece on random small vocabularies, against tokenizers."""

from dataclasses import replace

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from support.reference_samples import (
    assert_decodes_alike,
    assert_encodes_alike,
    document,
    library_of,
    reference_of,
    texts,
)
from tokref import VocabularyError, formats
from tokref import unicode_export as export

BERT = {
    "normalizer": {
        "type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True,
        "strip_accents": None, "lowercase": True,
    },
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
}  # fmt: skip


def described(tokens, prefix="##", limit=100, **components):
    model = {
        "vocab": {token: n for n, token in enumerate(dict.fromkeys(tokens))},
        "unk_token": "[UNK]",
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": limit,
    }
    return document(**components) | {"model": model}  # with no type, as in BERT's own file


@given(
    st.lists(st.tuples(st.booleans(), st.text("ab#😀", min_size=1, max_size=3)), max_size=20),
    st.sampled_from(["##", "##", "", "a"]),
    st.sampled_from([0, 3, 5, 100]),
    st.sampled_from([BERT, {}, {"pre_tokenizer": {"type": "WhitespaceSplit"}}]),
    texts([*"aaabbb  #😀Á中.", "\u200b", "[UNK]"], 8),
)
def test_words_are_cut_as_in_tokenizers(drawn, prefix, limit, pipeline, samples):
    tokens = ["[UNK]", "a", prefix + "b", *(prefix * marked + text for marked, text in drawn)]
    file = described(tokens, prefix, limit, **pipeline)
    reference, library = reference_of(file), library_of(file)
    (written,) = formats.write(reference, "tokenizer.json").values()
    assert_encodes_alike(reference, library, samples)
    assert_encodes_alike(replace(reference, fast=False), library, samples)
    assert_encodes_alike(reference, tokenizers.Tokenizer.from_buffer(written), samples)
    assert_decodes_alike(reference, library, map(reference.encode, samples))


def test_a_missing_unknown_token_is_an_error_only_where_it_is_needed():
    reference, library = reference_of(described(["a"])), library_of(described(["a"]))
    assert reference.encode("a") == library.encode("a").ids
    with pytest.raises(Exception, match="UNK"):
        library.encode("b")
    with pytest.raises(VocabularyError, match="UNK"):
        reference.encode("b")


@pytest.mark.parametrize("name", ["tiktoken", "vocab-merges", "sentencepiece", "llmc"])
def test_a_format_for_bpe_refuses_it(name):
    with pytest.raises(VocabularyError):
        formats.write(reference_of(described(["[UNK]", "a"], **BERT)), name)


def test_another_unicode_version_reaches_berts_stages():
    right = reference_of(described(["[UNK]"], **BERT))
    # A format character from 9.0, a mark from 10.0, and a capital from 11.0.
    text = "a\u08e2b\u1df6\u1c90"
    assert right.normalize(text) == "a\u08e2b\u1df6\u10d0"
    assert right.at_unicode("10.0").normalize(text) == "ab\u1c90"


def test_the_exported_tables_hold_the_classes_of_berts_normalizer():
    library = library_of(described(["[UNK]"], **BERT)).normalizer
    tables = export.tables(reference_of(described(["[UNK]"], **BERT)))
    classes = {found.name: found.members for found in tables.classes}
    assert classes.keys() == {"PUNCTUATION", "SPACE", "CONTROL", "IDEOGRAPH", "ACCENT"}
    for char in "a\u08e2\xad\u0301\ufffd中\U0002b820\U0002b920":
        normalized = library.normalize_str(char)
        assert (char in classes["IDEOGRAPH"]) == (normalized == f" {char} ")
        assert (char in classes["CONTROL"] | classes["ACCENT"]) == (normalized == "")
