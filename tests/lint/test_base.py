"""`--base`: what a fine-tune, a saved copy or a conversion may change, and what it may not."""

import json
import shutil

import pytest
from tokenizers import AddedToken, Tokenizer
from typer.testing import CliRunner

import tokref
from support.folders import cased_bert, edit, read, write
from support.sound_model import TEMPLATE, chat_model, found, linted
from tokconform.cases import everyday
from tokconform.cli import app
from tokref.formats import gguf

JSON, CONFIG = "tokenizer.json", "tokenizer_config.json"
DIGITS = {"type": "Digits", "individual_digits": True}


def copied(base):
    """The copy has no side files or sizes, which each change would have to keep up with."""
    ignored = shutil.ignore_patterns("vocab.*", "merges.txt", "config.json")
    copy = shutil.copytree(base, base.with_name("copy"), ignore=ignored)
    edit(copy, CONFIG, tokenizer_class="PreTrainedTokenizerFast")
    return copy


@pytest.fixture
def base(tmp_path):
    return chat_model(tmp_path / "base")


def library(folder):
    return Tokenizer.from_file(str(folder / JSON))


def adding(folder, *tokens, special=False):
    tokenizer = library(folder)
    tokenizer.add_tokens([AddedToken(token, special=special) for token in tokens])
    tokenizer.save(str(folder / JSON))


def errors(copy, base):
    return [p for p in linted(copy, base).problems if p.kind.startswith("base-")]


def test_new_special_tokens_and_a_new_template_are_listed_and_allowed(base):
    adding(copy := copied(base), "<|tool|>", special=True)
    adding(copy, "<think>")
    edit(copy, CONFIG, chat_template="<think>" + TEMPLATE)
    report = linted(copy, base)
    assert (report.status, report.problems) == (0, [])
    assert report.allowed == ["New special tokens: '<|tool|>', '<think>'.", "A new chat template."]


@pytest.mark.parametrize(
    ("token", "special"), [("ing", False), ("er", False), ("covid", False), ("user", True)]
)
def test_a_new_word_changes_text_that_the_base_could_encode(base, token, special):
    adding(copy := copied(base), token, special=special)
    (problem,) = errors(copy, base)
    assert (problem.kind, problem.file, problem.key) == ("base-text-changed", JSON, "added_tokens")
    old, new, text = library(base), library(copy), problem.example.text
    assert problem.example.ids == {"the base": old.encode(text).ids, JSON: new.encode(text).ids}
    assert len(text) <= len(token) + 1
    texts = [case.data.decode() for case in everyday.sample()]
    pairs = zip(old.encode_batch(texts), new.encode_batch(texts), strict=True)
    assert f" {sum(a.ids != b.ids for a, b in pairs):,} of 2,000 everyday" in problem.message


def test_allowed_tokens_neither_hide_a_word_nor_take_the_blame_for_a_lost_step(base):
    adding(copy := copied(base), *(f"<|new_{n}|>" for n in range(150)), special=True)
    steps = [DIGITS, read(base, JSON)["pre_tokenizer"]]
    edit(base, JSON, pre_tokenizer={"type": "Sequence", "pretokenizers": steps})
    assert [problem.key for problem in errors(copy, base)] == ["pre_tokenizer"]
    adding(copy, "covid")
    assert "1 only here: 'covid'" in errors(copy, base)[0].message


def test_a_token_for_text_that_was_unknown_to_the_base_is_allowed(tmp_path):
    base = cased_bert(tmp_path / "base")
    adding(copy := copied(base), "☃")
    assert errors(copy, base) == []


def test_an_id_must_keep_its_token(base):
    copy = copied(base)
    for name in (JSON, CONFIG):
        write(copy, name, (copy / name).read_text().replace("<|endoftext|>", "<|pad|>"))
    (problem,) = errors(copy, base)
    assert (problem.kind, problem.key) == ("base-id-changed", "added_tokens")
    assert "ID 0 is '<|endoftext|>' in the base, and '<|pad|>' here" in problem.message


def test_swapped_ids_are_shown_as_text(base):
    model = read(copy := copied(base), JSON)["model"]
    ids = model["vocab"]
    ids["Ġhello"], ids["Ġ"] = ids["Ġ"], ids["Ġhello"]
    edit(copy, JSON, model=model)
    (problem,) = errors(copy, base)
    assert "' ' in the base, and ' hello' here" in problem.message and problem.example.text == " "


BOS = {"type": "BertProcessing", "cls": ["<|im_start|>", 1], "sep": ["<|im_end|>", 2]}


@pytest.mark.parametrize(
    ("key", "step"),
    [
        ("pre_tokenizer", DIGITS),
        ("normalizer", {"type": "NFC"}),
        ("normalizer", {"type": "Replace", "pattern": {"String": "qzqz"}, "content": ""}),
        ("post_processor", BOS),
    ],
)
def test_a_step_must_not_be_lost(base, key, step):
    copy = copied(base)
    if key == "pre_tokenizer":
        step = {"type": "Sequence", "pretokenizers": [step, read(base, JSON)[key]]}
    edit(base, JSON, **{key: step})
    (problem,) = errors(copy, base)
    assert (problem.kind, problem.file, problem.key) == ("base-step-lost", JSON, key)


def test_a_lost_merge_and_a_lost_template_are_errors(base):
    model = read(copy := copied(base), JSON)["model"]
    edit(copy, JSON, model=model | {"merges": model["merges"][:-1]})
    edit(copy, CONFIG, chat_template=None)
    places = [(problem.kind, problem.key) for problem in errors(copy, base)]
    assert places == [
        ("base-text-changed", "model.merges"),
        ("base-template-lost", "chat_template"),
    ]


def test_a_sound_conversion_passes(base):
    roles = {"bos_token": gguf.Role(1, None), "eos_token": gguf.Role(2, None)}
    stated = gguf.Metadata(roles, {"default": TEMPLATE})
    (data,) = gguf.write(tokref.load(base), stated=stated).values()
    (path := base.with_name("model.gguf")).write_bytes(data)
    assert found(linted(path, base)) == []


def test_the_command_takes_a_base(base):
    adding(copy := copied(base), "ing")
    done = CliRunner().invoke(app, ["lint", str(copy), "--base", str(base), "--json"])
    report = json.loads(done.stdout)
    assert (done.exit_code, report["base"]) == (1, str(base))
    assert report["problems"][0]["example"]["text"] == "ing"
