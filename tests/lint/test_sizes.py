"""Saved truncation and padding, and the size of the embedding."""

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from support.folders import edit, read, write
from support.sound_model import chat_model, found, linted

JSON, WEIGHTS = "tokenizer.json", "model.safetensors"
EMBEDDING = "model.embed_tokens.weight"


def saved_with(folder, key, **settings):
    tokenizer = Tokenizer.from_file(str(chat_model(folder) / JSON))
    getattr(tokenizer, f"enable_{key}")(**settings)
    tokenizer.save(str(folder / JSON))
    edit(folder, "config.json", max_position_embeddings=66)
    return tokenizer


@pytest.mark.parametrize(
    ("key", "settings", "severity"),
    [
        ("truncation", {"max_length": 8}, "error"),
        ("truncation", {"max_length": 8, "direction": "left"}, "error"),
        ("truncation", {"max_length": 64}, "warning"),
        ("padding", {"length": 66}, "error"),
        ("padding", {"pad_to_multiple_of": 8, "direction": "left"}, "error"),
        ("padding", {}, "warning"),
    ],
)
def test_saved_batching_is_an_error_if_it_changes_answers(tmp_path, key, settings, severity):
    tokenizer = saved_with(tmp_path, key, **settings)
    report = linted(tmp_path)
    assert found(report) == [(severity, f"saved-{key}", JSON)]
    if severity == "error":
        example = report.problems[0].example
        assert example.ids[JSON] == tokenizer.encode(example.text).ids


def test_the_least_stated_length_counts(tmp_path):
    saved_with(tmp_path, "truncation", max_length=8)
    write(tmp_path, "sentence_bert_config.json", {"max_seq_length": 8})
    assert linted(tmp_path).status == 0


def weights(folder, rows, name=EMBEDDING, file=WEIGHTS):
    tensors = {name: np.zeros((rows, 2), "f"), "model.pos.weight": np.zeros((999, 2), "f")}
    save_file(tensors, folder / file, metadata={"format": "pt"})


@pytest.fixture
def size(tmp_path):
    return read(chat_model(tmp_path), "config.json")["vocab_size"]


@pytest.mark.parametrize("name", [EMBEDDING, "transformer.wte.weight", "shared.weight"])
def test_vocab_size_was_raised_and_the_embedding_was_not(tmp_path, size, name):
    weights(tmp_path, size, name)
    assert (linted(tmp_path).status, WEIGHTS in linted(tmp_path).files) == (0, True)
    edit(tmp_path, "config.json", vocab_size=size + 1)
    report = linted(tmp_path)
    assert found(report) == [("error", "embedding-too-small", WEIGHTS)]
    assert report.problems[0].key == name


def test_only_the_header_is_read_and_only_of_the_shard_with_the_embedding(tmp_path, size):
    weights(tmp_path, size - 1, file="a.safetensors")
    data = (tmp_path / "a.safetensors").read_bytes()
    (tmp_path / "a.safetensors").write_bytes(data[: 8 + int.from_bytes(data[:8], "little")])
    write(tmp_path, "b.safetensors", "")
    shards = {EMBEDDING: "a.safetensors", "model.norm.weight": "b.safetensors"}
    write(tmp_path, f"{WEIGHTS}.index.json", {"weight_map": shards})
    assert found(linted(tmp_path)) == [("error", "embedding-too-small", "a.safetensors")]


@pytest.mark.parametrize(
    "content",
    ["", "version https://git-lfs.github.com/spec/v1\n", "x" * 99, "\5\0\0\0\0\0\0\0[1,2]"],
)
def test_a_header_that_cannot_be_read_is_status_2(tmp_path, size, content):
    write(tmp_path, WEIGHTS, content)
    report = linted(tmp_path)
    assert report.status == 2 and WEIGHTS in report.unchecked[0]


def test_an_embedding_of_unknown_name_is_known_by_its_size_or_not_at_all(tmp_path, size):
    weights(tmp_path, size, "table")
    assert linted(tmp_path).status == 0
    weights(tmp_path, size - 1, "table")
    assert linted(tmp_path).status == 2


def test_an_adapter_need_hold_no_embedding(tmp_path, size):
    weights(tmp_path, 8, "q_proj.lora_A.weight", "adapter_model.safetensors")
    assert linted(tmp_path).status == 0
