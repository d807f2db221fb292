"""Added tokens and every component of tokenizer.json, in random pipelines, against tokenizers."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.components import (
    DECODER,
    FRAGMENTS,
    METASPACE,
    NORMALIZER,
    POST_PROCESSOR,
    PRE_TOKENIZER,
    TEXT,
    added_tokens,
    both,
    chains,
    flag,
    pick,
)
from support.reference_samples import (
    BYTE_LEVEL,
    BYTE_PIECES,
    BYTES,
    PANIC,
    answer,
    assert_decodes_alike,
    assert_encodes_alike,
    document,
    every_text,
    library_of,
    reference_of,
    texts,
    tiktoken_of,
)
from tokref.formats import ranks
from tokref.patterns import families
from tokref.split import Behavior

DECODED = [
    "a", "b", "aa", "▁", "▁a", "▁▁", "a▁b", " ", " a ", "##a", "a</w>", "</w>", "Ġ", "Ġa", "Ã", "©",
    "ä¸", "Ń", "中", "é x", "", ".", "n't", "' ", "do not", "<s>", "<0x20>", "<0x61>", "<0xC3>",
    "<0xa9>", "<0xFF>", "<0x+A>", "<0x", "41>",
]  # fmt: skip
BERT_FLAGS = {"clean_text": True, "handle_chinese_chars": True, "lowercase": True}
# Nothing is lost, and the word mark shows in the IDs where each piece ends.
REVEALING = {
    "vocab": {token: n for n, token in enumerate(BYTE_PIECES)},
    "byte_fallback": True,
    "end_of_word_suffix": "|",
}


AROUND = [*"abAx_ \n", "é", "e\u0301", "²", "\x85", "\x1c", "\u200d"]


@given(
    added_tokens(AROUND[:9], 5),
    pick(None, {"type": "NFC"}, {"type": "Lowercase"}, {"type": "Prepend", "prepend": " "}),
    flag,
    st.data(),
)
def test_added_tokens_are_cut_out_as_in_tokenizers(tokens, normalizer, prefix_space, data):
    described = document(
        added_tokens=tokens,
        normalizer=normalizer,
        pre_tokenizer=BYTE_LEVEL | {"add_prefix_space": prefix_space},
        decoder=BYTE_LEVEL,
    )
    if pair := both(described):
        samples = data.draw(texts([token["content"] for token in tokens] * 3 + AROUND, 7))
        assert_encodes_alike(*pair, samples)
        assert_decodes_alike(*pair, [[n] for n in pair[1].get_added_tokens_decoder()])


@given(st.sets(pick("<a>", "<b>", "a>", "é!", "> <", "\n")), texts([*"<>ab \n!é", "<a>", "<b>"]))
def test_special_tokens_are_cut_out_as_in_tiktoken(names, samples):
    specials = {name: 300 + n for n, name in enumerate(sorted(names))}
    vocab = BYTES | {"ĠĠ": 256}
    reference = ranks.assemble(vocab, families.GPT2, specials)
    library = tiktoken_of(vocab, families.GPT2, specials)
    for text in samples:
        ids = library.encode(text, allowed_special="all")
        assert reference.encode_special(text) == reference.encode_wrapped(text) == ids
        assert reference.encode(text) == library.encode_ordinary(text)
        assert reference.decode(ids[1:]) == library.decode_bytes(ids[1:])
        assert reference.decode_text(ids[1:]) == library.decode(ids[1:])


@given(chains("normalizers", NORMALIZER), texts(FRAGMENTS))
def test_normalizers(normalizer, samples):
    described = document(REVEALING, normalizer=normalizer)
    reference, library = reference_of(described), library_of(described)
    plain = replace(reference, fast=False)
    for text in samples:
        if (expected := answer(library.normalizer.normalize_str, text)) is not PANIC:
            assert reference.normalize(text) == plain.normalize(text) == expected, text


@given(chains("pretokenizers", PRE_TOKENIZER), texts(FRAGMENTS))
def test_pre_tokenizers(pre_tokenizer, samples):
    if pair := both(document(REVEALING, pre_tokenizer=pre_tokenizer)):
        assert_encodes_alike(*pair, samples)
        assert_encodes_alike(replace(pair[0], fast=False), pair[1], samples)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("behavior", Behavior)
@pytest.mark.parametrize("sought", ["-", ""])
def test_every_split_behaviour_on_every_short_text(sought, behavior, invert):
    step = {"type": "Split", "pattern": {"String": sought}, "behavior": behavior, "invert": invert}
    described = document(REVEALING, pre_tokenizer=step)
    for fast in (True, False):
        reference = replace(reference_of(described), fast=fast)
        assert_encodes_alike(reference, library_of(described), every_text("a-", 5))


@pytest.mark.parametrize(
    "components",
    [
        {"normalizer": {"type": "Bert", **BERT_FLAGS}},
        {"normalizer": BERT_FLAGS},
        {"normalizer": {"normalizers": [{"strip_left": True, "strip_right": False}]}},
        {"normalizer": {"prepend": "x"}},
        {"normalizer": {"type": "Other", "pattern": {"Regex": ""}, "content": "x"}},
        {"post_processor": {"cls": ["c", 1], "sep": ["s", 2]}},
        {"post_processor": {"single": [TEXT], "pair": [], "special_tokens": {}}},
        {"decoder": {"suffix": "a"}},
        {"decoder": {"prefix": "a", "cleanup": True}},
        {"decoder": {"content": "a", "start": 1, "stop": 0}},
        {"decoder": {"pattern": {"String": ""}, "content": "x"}},
        {"decoder": {"pad_token": "a", "word_delimiter_token": "b", "cleanup": True}},
    ],
    ids=str,
)
def test_a_component_with_no_type_or_another_is_known_by_its_settings(components):
    reference, library = both(document(**components))
    assert_encodes_alike(reference, library, ["", " aB\xc9 "])
    assert_decodes_alike(reference, library, [[], [97, 98, 97, 46]])


@given(chains("processors", POST_PROCESSOR))
def test_post_processors(post_processor):
    if pair := both(document(post_processor=post_processor)):
        assert_encodes_alike(*pair, ["", "ab"])


@given(
    st.none() | chains("decoders", DECODER, 4),
    st.lists(st.lists(st.integers(0, len(DECODED) - 1), max_size=6), min_size=8, max_size=8),
)
def test_decoders(decoder, sequences):
    described = document({"vocab": {t: n for n, t in enumerate(DECODED)}}, decoder=decoder)
    assert_decodes_alike(reference_of(described), library_of(described), sequences)


@given(
    added_tokens(["a", "b", " ", "<s>", "é", "A"], 2),
    st.none() | chains("normalizers", NORMALIZER, 2),
    st.none() | METASPACE | chains("pretokenizers", PRE_TOKENIZER),
    st.none() | POST_PROCESSOR,
    st.none() | chains("decoders", DECODER),
    texts(FRAGMENTS),
)
def test_whole_pipelines(tokens, normalizer, pre_tokenizer, post_processor, decoder, samples):
    described = document(
        REVEALING, added_tokens=tokens, normalizer=normalizer, pre_tokenizer=pre_tokenizer,
        post_processor=post_processor, decoder=decoder,
    )  # fmt: skip
    if pair := both(described):
        assert_encodes_alike(*pair, samples)
        assert_decodes_alike(*pair, map(pair[0].encode_wrapped, samples))
