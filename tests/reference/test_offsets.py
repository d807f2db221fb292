"""Spans through random pipelines and every kind of model, against tokenizers."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.components import (
    BYTE_LEVELS,
    FRAGMENTS,
    METASPACE,
    NORMALIZER,
    POST_PROCESSOR,
    PRE_TOKENIZER,
    added_tokens,
    both,
    chains,
    flag,
    of,
    pick,
)
from support.reference_samples import (
    BYTE_PIECES,
    BYTES,
    assert_encodes_alike,
    assert_offsets_alike,
    document,
    model_file,
    reference_of,
    texts,
    tiktoken_of,
)
from tokref import Tokenizer, Unsupported
from tokref.formats import ranks, sentencepiece
from tokref.formats.sentencepiece import Kind
from tokref.normalize import Normalizer
from tokref.patterns import families


def numbered(tokens):
    return {token: n for n, token in enumerate(dict.fromkeys(tokens))}


# Each byte is a token, so that every character's span shows.
EACH_BYTE = {"vocab": numbered(BYTE_PIECES), "byte_fallback": True}
MARKS = ["\u0323", "\u0302", "ệ", "ª", "\u1100", "\u1161", "\r\n"]


@given(chains("normalizers", NORMALIZER), texts(FRAGMENTS + MARKS))
def test_normalizers(normalizer, samples):
    if pair := both(document(EACH_BYTE, normalizer=normalizer)):
        assert_offsets_alike(*pair, samples)


@given(pick("NFC", "NFD", "NFKC", "NFKD"), texts([*"eé½각\u0301\u0334\u0344\u11a8\u1df6", *MARKS]))
def test_marks_that_are_reordered_and_composed(form, samples):
    assert_offsets_alike(*both(document(EACH_BYTE, normalizer={"type": form})), samples)


@given(chains("pretokenizers", PRE_TOKENIZER), texts(FRAGMENTS))
def test_pre_tokenizers(pre_tokenizer, samples):
    assert_offsets_alike(*both(document(EACH_BYTE, pre_tokenizer=pre_tokenizer)), samples)


@st.composite
def models(draw):
    letters = ["?", *draw(st.lists(pick(*"ab é▁ĠÃ©"), min_size=4))]
    pairs = draw(st.lists(st.tuples(pick(*letters), pick(*letters)), max_size=6))
    fallback = draw(pick([], [], BYTE_PIECES, BYTE_PIECES[:0x80]))
    kind, prefix, suffix = draw(pick("BPE", "WordPiece", "Unigram")), "", ""
    if kind == "Unigram":
        tokens = numbered([*letters, *map("".join, pairs), *fallback])
        return {"vocab": [[t, -1.0] for t in tokens], "unk_id": 0, "byte_fallback": draw(flag)}
    if kind == "WordPiece" or not fallback:
        prefix, suffix = draw(pick(("", ""), ("##", ""), ("", "</w>")))
    tokens = [*letters, *map("".join, pairs)]
    tokens += [a + token + b for token in tokens for a in ("", prefix) for b in ("", suffix)]
    return {
        "type": kind,
        "vocab": numbered(tokens + fallback),
        "merges": [[left, prefix + right] for left, right in pairs],
        "unk_token": draw(pick("?", None)) if kind == "BPE" else "?",
        "continuing_subword_prefix": prefix,
        "end_of_word_suffix": suffix,
        "max_input_chars_per_word": 6,
        "byte_fallback": bool(fallback),
        "fuse_unk": draw(flag),
        "ignore_merges": draw(flag),
    }


@given(
    models(),
    pick(None, {"type": "WhitespaceSplit"}) | BYTE_LEVELS,
    st.none() | BYTE_LEVELS,
    texts([*"aabb  é?c中\n"]),
)
def test_models(model, pre_tokenizer, post_processor, samples):
    described = document(pre_tokenizer=pre_tokenizer, post_processor=post_processor)
    assert_offsets_alike(*both(described | {"model": model}), samples)


SPACED = {"vocab": numbered([*BYTES, "ĠĠ", "Ġa", "aĠ", " ", "▁"]), "merges": ["Ġ Ġ", "Ġ a", "a Ġ"]}


@given(
    added_tokens(["a", " ", "<s>", "é", "A"], 2),
    st.none() | chains("normalizers", NORMALIZER, 2),
    BYTE_LEVELS | METASPACE | chains("pretokenizers", PRE_TOKENIZER),
    BYTE_LEVELS | chains("processors", POST_PROCESSOR),
    texts([*FRAGMENTS, *"aaa      "]),
)
def test_whole_pipelines(tokens, normalizer, pre_tokenizer, post_processor, samples):
    described = document(
        SPACED, added_tokens=tokens, normalizer=normalizer, pre_tokenizer=pre_tokenizer,
        post_processor=post_processor,
    )  # fmt: skip
    if pair := both(described):
        assert_offsets_alike(*pair, samples)


@given(
    st.none() | chains("normalizers", NORMALIZER, 2),
    st.lists(PRE_TOKENIZER, max_size=2),
    of("Metaspace", replacement="▁", prepend_scheme=["first"], split=flag),
    texts(FRAGMENTS, 4),
)
def test_metaspace_marks_the_pieces_that_came_from_the_start(normalizer, before, first, samples):
    steps = {"type": "Sequence", "pretokenizers": [*before, first]}
    if pair := both(document(EACH_BYTE, normalizer=normalizer, pre_tokenizer=steps)):
        assert_encodes_alike(*pair, samples)


@given(texts([*"ab é中", "<s>"]))
def test_in_a_rank_file_a_span_is_the_tokens_bytes(samples):
    vocab, specials = BYTES | {"Ġa": 256, "ĠÃ": 257, "ä¸": 258}, {"<s>": 300}
    reference = ranks.assemble(vocab, families.GPT2, specials)
    library = tiktoken_of(vocab, families.GPT2, specials)
    for text in samples:
        ids = library.encode(text, allowed_special="all")
        spans = pairwise(accumulate(map(len, library.decode_tokens_bytes(ids)), initial=0))
        assert reference.encode_offsets(text) == [(n, *s) for n, s in zip(ids, spans, strict=True)]


def test_spans_that_the_library_counts_otherwise_are_refused():
    scored = sentencepiece.read(model_file([("<unk>", 0, Kind.UNKNOWN), ("a", 0, Kind.NORMAL)]))
    for reference in (scored, reference_of(document(EACH_BYTE | {"end_of_word_suffix": "|"}))):
        with pytest.raises(Unsupported, match="offsets"):
            reference.encode_offsets("a")


def test_a_variant_has_the_same_ids_with_spans_as_without():
    class Doubling(Tokenizer):
        def ids(self, text, special):
            return super().ids(text * 2, special)

    @dataclass(frozen=True)
    class Umlauts(Normalizer):
        def normalize(self, text):
            return text.replace("ä", "ae")

    right = ranks.assemble(BYTES, families.GPT2, {})
    doubling = Doubling(authority="tiktoken", model=right.model)
    assert [token[0] for token in doubling.encode_offsets("a")] == [97, 97]
    spelled_out = replace(reference_of(document()), normalizers=(Umlauts(),))
    assert [token[1:] for token in spelled_out.encode_offsets("bär")] == [
        (0, 1), (1, 3), (1, 3), (3, 4),
    ]  # fmt: skip
