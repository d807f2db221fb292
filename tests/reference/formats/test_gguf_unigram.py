"""GGUF's model `t5`."""

import re

import gguf
import pytest
import sentencepiece

import tokref
from support import tokconform
from support.format_samples import TEXTS, real, saved, written
from support.gguf_samples import SCORED, UNIGRAM, gguf_file
from support.reference_samples import RULES, character_map
from tokconform.expected import source_for
from tokconform.vocabularies import Spec, open_vocabulary
from tokconform.vocabularies.difference import compare
from tokref import VocabularyError


@pytest.mark.slow
@pytest.mark.parametrize("source", ["spiece.model", "tokenizer.json"])
def test_t5_from_either_file_tokenizes_as_sentencepiece_does(tmp_path, source):
    folder = real("t5").folder()
    original = tokref.load(folder / source)
    read = tokref.load(saved(tmp_path, written(original, "gguf")))
    library = sentencepiece.SentencePieceProcessor(model_file=str(folder / "spiece.model"))
    assert [*map(read.encode_wrapped, TEXTS)] == library.encode(TEXTS, add_eos=True)
    found = compare(original, read)
    assert not any(found[aspect] for aspect in ("tokens", "IDs", "scores", "wrapper"))
    assert any(found.values()) == (source == "tokenizer.json")


def test_the_character_map_is_written_as_the_gguf_package_writes_it(tmp_path):
    table = character_map(RULES)
    read = tokref.load(saved(tmp_path, gguf_file(UNIGRAM, precompiled_charsmap=table)))
    assert read.encode_wrapped("ª  ª") == [5, 5, 1]
    reader = gguf.GGUFReader(saved(tmp_path, written(read, "gguf"), "again"))
    field = reader.fields[gguf.Keys.Tokenizer.PRECOMPILED_CHARSMAP]
    assert (field.types[-1], bytes(field.contents())) == (gguf.GGUFValueType.UINT8, table)


def test_a_key_puts_nfc_before_unigram_for_the_reference_and_the_authority(tmp_path):
    keys = UNIGRAM | {"tokens": [*UNIGRAM["tokens"][:-1], "▁\xe1"]}
    for nfc, ids in ((False, [3, 4, 2]), (True, [5])):
        path = saved(tmp_path, gguf_file(keys, **{"normalizer.nfc": nfc}), f"{nfc}.gguf")
        vocabulary = open_vocabulary(Spec(str(path)))
        again = tokref.load(saved(tmp_path, written(vocabulary.reference, "gguf")))
        assert again.encode("a\u0301") == source_for(vocabulary).encode("a\u0301") == ids
    with pytest.raises(VocabularyError, match="applies NFC first"):
        written(again, "sentencepiece")


def test_a_damaged_character_map_is_named(tmp_path):
    data = gguf_file(UNIGRAM, precompiled_charsmap=b"\xff\xff\0\0abc")
    with pytest.raises(VocabularyError, match=r"at byte \d+: tokenizer.ggml.precompiled_charsmap"):
        tokref.load(saved(tmp_path, data))


@pytest.mark.parametrize(
    ("keys", "wrapped"),
    [
        (UNIGRAM, "5 1"),
        (
            SCORED
            | {"tokens": ["<unk>", "<eos>", "<bos>", *SCORED["tokens"][3:]], "bos_token_id": 2},
            "2 261",
        ),
    ],
    ids=["t5", "<bos>"],
)
def test_the_wrapper_that_a_file_states_is_expected_of_a_port(tmp_path, keys, wrapped):
    done = tokconform(
        "explain", saved(tmp_path, gguf_file(keys)), "a", "--op", "encode_wrapped", cwd=tmp_path
    )
    assert re.search(f"expected +{wrapped}\n", done.stdout), done.stdout + done.stderr
