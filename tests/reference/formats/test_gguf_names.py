"""The names of llama.cpp's pre-tokenizers."""

import json

import pytest
import tokenizers

import tokref
from support.format_samples import TEXTS, library_ids, saved, written
from support.gguf_samples import KEYS, TEXT, TOKENS, gguf_file
from tokconform.vocabularies.difference import compare
from tokref.formats.gguf.names import BY_NAME, BYTE_PIPELINES, TEXT_PIPELINES

MIXED = [*TEXTS, "a1234567,b (CD's)…。あ가\r\n\r\n  x\u200dy \u0301 z`$/\n"]
BYTES = {"tokens": [t.replace("cba", "bc") for t in TOKENS], "merges": [*KEYS["merges"], "b c"]}


def first_names(pipelines):
    return [pipeline.names.split()[0] for pipeline in pipelines]


def test_no_name_has_two_rows():
    assert len(BY_NAME) == sum(len(p.names.split()) for p in (*BYTE_PIPELINES, *TEXT_PIPELINES))


@pytest.mark.parametrize("name", first_names(BYTE_PIPELINES))
def test_each_byte_pipeline_splits_as_tokenizers_does_and_is_written_back(tmp_path, name):
    read = tokref.load(saved(tmp_path, gguf_file(pre=name, **BYTES)))
    library = tokenizers.Tokenizer.from_buffer(written(read, "tokenizer.json"))
    for text in filter(None, MIXED):
        spans = library.pre_tokenizer.pre_tokenize_str(text)
        assert read.split(text, True) == [text[start:stop] for _, (start, stop) in spans]
        assert read.encode_wrapped(text) == library.encode(text).ids
    again = tokref.load(saved(tmp_path, written(read, "gguf")))
    assert not any(compare(read, again).values())


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("falcon", ["a", "!?", " ", "123", "45"]),
        ("deepseek-coder", ["\n", "\n", " a", "1", "2"]),
        ("bloom", ["a1's", ", ", " b-c"]),
        ("qwen35", ["x\u0301y", " ", "1", "2"]),
        ("ufakzeka", ["Ali", "'den"]),
        ("tekken-num3", ["a", "1", "234", "567"]),
        ("tiny_aya", ["12", "345", " a"]),
        ("superbpe", ["a b ", "1", "234"]),
        ("exaone-moe", ["two words", " ", " more"]),
        ("jais-2", [" " * 4, " ", " a"]),
        ("seed-coder", ["!", "\n"]),
    ],
)
def test_what_sets_a_name_apart(tmp_path, name, pieces):
    read = tokref.load(saved(tmp_path, gguf_file(pre=name)))
    assert read.split("".join(pieces), True) == pieces


@pytest.mark.parametrize("name", first_names(TEXT_PIPELINES))
@pytest.mark.parametrize("scheme", ["never", "first"])
def test_each_text_pipeline_answers_as_tokenizers_does_and_is_written_back(tmp_path, name, scheme):
    marked = {} if BY_NAME[name].marks_spaces else {"merges": ["▁ a"]}
    data = gguf_file(TEXT, pre=name, **marked, **{"metaspace.prepend_scheme": scheme})
    read = tokref.load(saved(tmp_path, data))
    assert library_ids(written(read, "tokenizer.json")) == [*map(read.encode_wrapped, TEXTS)]
    again = tokref.load(saved(tmp_path, written(read, "gguf")))
    assert not any(compare(read, again).values())


def test_gemma_4_merges_text_and_falls_back_to_bytes(tmp_path):
    read = tokref.load(saved(tmp_path, gguf_file(TEXT, model="gemma4")))
    assert read.encode_wrapped("a a  é") == [1, 260, 261, 262, 3 + 0xC3, 3 + 0xA9]
    assert read.decode_text([260, 261, 262, 3 + 0xC3, 3 + 0xA9]) == "a a  é"


@pytest.mark.parametrize("keys", [{"model": "gemma4"}, {"pre": "granite-embed-multi-311m"}])
def test_gemma_4_has_its_bos_whatever_the_file_says(tmp_path, keys):
    read = tokref.load(saved(tmp_path, gguf_file(TEXT, add_bos_token=False, **keys)))
    assert read.encode_wrapped("a") == [1, 260]


@pytest.mark.parametrize(
    ("general", "token", "ids"),
    [
        ({"name": "Phi-3-mini"}, "<|end|>", [97, 32, 260, 98]),
        ({"name": "phi3"}, "<|endoftext|>", [97, 32, 260, 32, 98]),
        ({"name": "Modern-BERT base"}, "[MASK]", [97, 260, 32, 98]),
        ({"architecture": "modern-bert"}, "[MASK]", [97, 32, 260, 32, 98]),
        ({"architecture": "nomic-bert-moe"}, "<mask>", [97, 260, 32, 98]),
        ({"architecture": "jina-bert-v3", "name": "phi-3"}, "<mask>", [97, 260, 32, 98]),
    ],
)
def test_a_models_name_or_architecture_gives_tokens_their_flags(tmp_path, general, token, ids):
    read = tokref.load(saved(tmp_path, gguf_file(general=general, tokens=[*TOKENS[:-1], token])))
    library = tokenizers.Tokenizer.from_buffer(written(read, "tokenizer.json"))
    assert read.encode_special(f"a {token} b") == library.encode(f"a {token} b").ids == ids


def test_a_key_adds_nfc_to_a_name(tmp_path):
    read = tokref.load(saved(tmp_path, gguf_file(pre="bloom", **{"normalizer.nfc": True})))
    again = tokref.load(saved(tmp_path, written(read, "gguf")))
    assert json.loads(written(again, "tokenizer.json"))["normalizer"] == {"type": "NFC"}


def test_a_name_can_give_the_mask_its_flag(tmp_path):
    tokens = [*TOKENS[:-1], "<mask>"]
    read = tokref.load(saved(tmp_path, gguf_file(pre="jina-v2-de", tokens=tokens)))
    again = tokref.load(saved(tmp_path, written(read, "gguf")))
    assert read.encode_special("a <mask>") == again.encode_special("a <mask>") == [97, 260]


def test_kimi_needs_no_merges(tmp_path):
    read = tokref.load(saved(tmp_path, gguf_file(pre="kimi-k2", merges=None)))
    assert read.encode("abcab") == [257, 256]
