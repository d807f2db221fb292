"""Mistakes that publishers make, each in a copy of SmolLM2's folder."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from support.folders import downloaded, edit
from support.sound_model import found, linted

pytestmark = pytest.mark.slow
JSON, CONFIG = "tokenizer.json", "tokenizer_config.json"


@pytest.fixture
def folder(tmp_path):
    """The stock folder, with the fix that lint gives for its one error."""
    ignored = shutil.ignore_patterns("*.safetensors")
    copy = shutil.copytree(downloaded("smollm2"), tmp_path / "model", ignore=ignored)
    edit(copy, CONFIG, tokenizer_class="PreTrainedTokenizerFast")
    return copy


def errors(report):
    return [(kind, file) for severity, kind, file in found(report) if severity == "error"]


def resaved(folder, change):
    tokenizer = Tokenizer.from_file(str(folder / JSON))
    change(tokenizer)
    tokenizer.save(str(folder / JSON))


def truncated(folder):
    resaved(folder, lambda tokenizer: tokenizer.enable_truncation(8))


def raising(folder):
    edit(folder, CONFIG, chat_template="{{ raise_exception('no') }}")


def without_content(folder):
    edit(folder, CONFIG, chat_template="{% for m in messages %}{{ m.role }}<|im_end|>{% endfor %}")


def never_stopping(folder):
    for name in (CONFIG, "special_tokens_map.json"):
        edit(folder, name, eos_token="<|endoftext|>")
    for name in ("config.json", "generation_config.json"):
        edit(folder, name, eos_token_id=0)


def with_a_word(folder):
    resaved(folder, lambda tokenizer: tokenizer.add_tokens(["ing"]))


def not_resized(folder):
    save_file(
        {"model.embed_tokens.weight": np.zeros((49152, 1), "f")}, folder / "model.safetensors"
    )
    edit(folder, "config.json", vocab_size=49160)


@pytest.mark.parametrize(
    ("mistake", "kind", "file"),
    [
        (truncated, "saved-truncation", JSON),
        (raising, "template-fails", CONFIG),
        (without_content, "template-loses-text", CONFIG),
        (never_stopping, "no-stop-token", "generation_config.json"),
        (with_a_word, "unreachable", JSON),
        (not_resized, "embedding-too-small", "model.safetensors"),
    ],
)
def test_a_mistake_is_the_only_error(folder, mistake, kind, file):
    mistake(folder)
    assert errors(linted(folder)) == [(kind, file)]


def test_the_mended_folder_passes_against_its_base_until_a_word_is_added(folder):
    assert linted(folder, downloaded("smollm2")).status == 0
    with_a_word(folder)
    assert errors(linted(folder, downloaded("smollm2")))[0] == ("base-text-changed", JSON)


def test_a_copy_that_transformers_saved_has_lost_a_step(tmp_path):
    from transformers import AutoTokenizer

    stock = downloaded("smollm2")
    AutoTokenizer.from_pretrained(stock).save_pretrained(tmp_path)
    report = linted(tmp_path, stock)
    assert errors(report) == [("base-step-lost", JSON)]
    for problem in (report.problems[0], linted(stock).problems[0]):
        assert "Digits" in problem.message and "25 of 2,000 everyday texts" in problem.message
