"""Real vocabularies: the reference, and what it exports, against each one's authority."""

import base64
import json
import random
from pathlib import Path

import pytest
import tiktoken
import tokenizers
from tiktoken_ext import openai_public

import tokref
from support import vocab
from support.reference_samples import (
    assert_cuts_alike,
    assert_decodes_alike,
    assert_encodes_alike,
    assert_offsets_alike,
    sentencepiece_of,
)
from tokconform.vocabularies.resolve import Spec, open_vocabulary
from tokref import VocabularyError, formats
from tokref.patterns import families

FRAGMENTS = [
    *"aZ   \n\r\t/.!'é中я😀ſ²▁\0\4", "\u0301", "\x85", "\u1c89", "'s", "'LL", " the", "HTTP",
    "2024", "\r\n", " tokenizer", "นี่คือ", " नमस्ते", "\U00040000",
]  # fmt: skip


def samples(reference):
    chance = random.Random(0)
    names = [token.content for token in reference.added]
    fragments = FRAGMENTS + chance.sample(names, min(len(names), 6))
    mixed = ["".join(chance.choices(fragments, k=size % 25)) for size in range(200)]
    letters = "".join(chance.choices("etaoinsr", k=3000))
    return [*mixed, letters, " " * 1500 + "x", "的一是" * 400]


def sequences(ids):
    chance = random.Random(0)
    return [chance.choices(ids[: 1000 if size % 2 else None], k=size % 7) for size in range(200)]


@pytest.mark.parametrize("name", openai_public.ENCODING_CONSTRUCTORS)
def test_a_family_is_what_tiktoken_declares(name, monkeypatch):
    # With its loaders replaced, the constructor downloads nothing.
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda _, expected_hash: expected_hash)
    monkeypatch.setattr(openai_public, "data_gym_to_mergeable_bpe_ranks", lambda **_: None)
    declared, family = openai_public.ENCODING_CONSTRUCTORS[name](), families.FAMILIES[name]
    assert family.pattern == declared["pat_str"]
    assert family.specials == declared["special_tokens"]
    assert family.sha256 == declared["mergeable_ranks"] or name == "gpt2"


def tiktoken_reading(path, name):
    """Built from the file without the reference's readers."""
    if name == "tekken":
        file = json.loads(path.read_bytes())
        config = file["config"]
        shift = config["default_num_special_tokens"]
        used = file["vocab"][: config["default_vocab_size"] - shift]
        rows = [(token["token_bytes"], token["rank"] + shift) for token in used]
        pattern, specials = config["pattern"], {}
    else:
        rows = map(bytes.split, path.read_bytes().splitlines())
        pattern, specials = families.FAMILIES[name].pattern, families.FAMILIES[name].specials
    ranks = {base64.b64decode(token): int(rank) for token, rank in rows}
    return tiktoken.Encoding(name, pat_str=pattern, mergeable_ranks=ranks, special_tokens=specials)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["p50k_edit", "cl100k_base", "o200k_base", "llama3", "tekken"])
def test_rank_files(name):
    vocabulary = open_vocabulary(Spec(vocab(name)))
    reference, library = vocabulary.reference, tiktoken_reading(vocabulary.source.paths[0], name)
    for text in samples(reference):
        assert reference.encode(text) == library.encode_ordinary(text), text
        if library.special_tokens_set:
            assert reference.encode_special(text) == library.encode(text, allowed_special="all")
    for ids in sequences(list(reference.model.vocab.values())):
        assert reference.decode(ids) == library.decode_bytes(ids)
        assert reference.decode_text(ids) == library.decode(ids)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["roberta", "smollm2", "pythia", "modernbert", "whisper", "bert", "t5", "xlm-r"]
)
def test_hub_models(name):
    vocabulary = open_vocabulary(Spec(vocab(name)))
    library = tokenizers.Tokenizer.from_file(str(vocabulary.source.paths[0]))
    assert_encodes_alike(vocabulary.reference, library, samples(vocabulary.reference))
    assert_decodes_alike(vocabulary.reference, library, sequences(range(library.get_vocab_size())))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-r", "t5", "hub-gpt2", "smollm2"])
def test_offsets_limits_and_pairs(name):
    vocabulary = open_vocabulary(Spec(vocab(name)))
    reference = vocabulary.reference
    library = tokenizers.Tokenizer.from_file(str(vocabulary.source.paths[0]))
    texts = samples(reference)
    assert_offsets_alike(reference, library, texts)
    for first, second in zip(texts[:40], texts[::7], strict=False):
        assert_cuts_alike(reference, library, first, second, range(14))
    specials = [token.id for token in reference.added]
    assert_decodes_alike(reference, library, sequences([*specials[:5], *range(1000, 1005)]))


@pytest.mark.parametrize("name", ["mistral-v1", "mistral-v3"])
def test_sentencepiece_models(name):
    reference = open_vocabulary(Spec(vocab(name))).reference
    library = sentencepiece_of(Path(vocab(name)).read_bytes())
    for text in [*samples(reference), "a[REFERENCE_DOC_3] b"]:
        assert reference.encode(text) == library.encode(text), text
    assert reference.encode_wrapped("a</s> b") == [
        *library.encode("a", add_bos=True, add_eos=True), *library.encode(" b"),
    ]  # fmt: skip
    spoken = [n for n in range(1, len(library)) if not library.is_control(n)]
    for ids in sequences(spoken):
        assert reference.decode_text(ids) == library.decode(ids), ids


def test_a_unigram_model_file():
    path = open_vocabulary(Spec(vocab("t5"))).sibling("sentencepiece")
    reference, library = tokref.load(path), sentencepiece_of(path.read_bytes())
    rewritten = sentencepiece_of(formats.write(reference, "sentencepiece")["tokenizer.model"])
    for text in [*samples(reference), "ggggg q" * 7000]:  # the last is long enough to rebase
        assert reference.encode(text) == library.encode(text) == rewritten.encode(text), text
    assert reference.encode_wrapped("a") == library.encode("a", add_eos=True)
    for ids in sequences(range(3, len(library))):
        assert reference.decode_text(ids) == library.decode(ids), ids


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cl100k_base", "mistral-v1", "bert", "t5"])
def test_an_exported_tokenizer_json_gives_the_same_ids(name):
    reference = open_vocabulary(Spec(vocab(name))).reference
    exported = formats.write(reference, "tokenizer.json")["tokenizer.json"]
    assert_encodes_alike(reference, tokenizers.Tokenizer.from_buffer(exported), samples(reference))


def test_user_defined_symbols_are_not_exported_as_something_else():
    reference = open_vocabulary(Spec(vocab("mistral-v3"))).reference
    with pytest.raises(VocabularyError, match="user-defined symbols"):
        formats.write(reference, "tokenizer.json")
