"""A folder is read as transformers reads it, and transformers is the oracle."""

import json
import subprocess
import sys

import pytest

from support import vocab
from support.folders import (
    TEMPLATE,
    cased_bert,
    chat_model,
    edit,
    fairseq_model,
    read,
    without_json,
    write,
)
from tokconform import CheckError
from tokconform.lint import cautions, pipeline
from tokconform.vocabularies import Spec, open_vocabulary
from tokconform.vocabularies.classes import CLASSES
from tokconform.vocabularies.folder import chat_templates, special_tokens
from tokref import VocabularyError

CONFIG = "tokenizer_config.json"


def auto(folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)


def opened(folder, **options):
    return open_vocabulary(Spec(str(folder), **options))


@pytest.mark.parametrize("name", CLASSES)
def test_the_table_of_classes_is_what_transformers_does(name):
    import transformers
    from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

    row, tokenizer = CLASSES[name], getattr(transformers, name)()
    built = json.loads(tokenizer.backend_tokenizer.to_str())
    assert tokenizer.special_tokens_map == row.tokens
    # With no vocabulary there is no character map.
    assert pipeline.outline(built) == tuple(s for s in row.pipeline if s != "Precompiled")
    stated = {key: value for key, value in row.settings.items() if value is not None}
    assert stated.items() <= pipeline.settings_of(built).items()
    assert all(CLASSES[TOKENIZER_MAPPING_NAMES[kind]] is row for kind in row.model_types)


def test_templates_and_named_tokens_are_those_of_transformers(tmp_path):
    folder = chat_model(tmp_path)
    assert chat_templates(folder) == {"default": TEMPLATE}
    edit(folder, CONFIG, chat_template=[{"name": n, "template": n} for n in ("default", "rag")])
    assert chat_templates(folder) == auto(folder).chat_template
    write(folder, "chat_template.jinja", "one\r\ntwo")
    write(folder, "additional_chat_templates/tool_use.jinja", "three")
    assert chat_templates(folder) == auto(folder).chat_template
    edit(folder, "special_tokens_map.json", eos_token={"content": "<|endoftext|>"})
    edit(folder, CONFIG, image_token="<|im_start|>", unk_token=None)
    assert special_tokens(folder) == auto(folder).special_tokens_map
    write(folder, CONFIG, {k: v for k, v in read(folder, CONFIG).items() if "decoder" not in k})
    assert special_tokens(folder) == auto(folder).special_tokens_map
    assert chat_templates(None) == special_tokens(None) == {}


@pytest.mark.parametrize(
    "content",
    [
        {"added_tokens_decoder": {"x": {}}},
        {"eos_token": {"content": 3}},
        {"chat_template": [1]},
        [],
    ],
)
def test_a_damaged_configuration_is_one_message_that_names_it(tmp_path, content):
    write(chat_model(tmp_path), CONFIG, content)
    with pytest.raises(VocabularyError, match=CONFIG):
        special_tokens(tmp_path)
    (caution,) = cautions(opened(tmp_path))
    assert CONFIG in caution


def test_without_tokenizer_json_roberta_is_wrapped(tmp_path):
    vocabulary = opened(without_json("roberta", tmp_path))
    assert vocabulary.reference.encode_wrapped("Hello") == [0, 31414, 2]
    assert vocabulary.files("vocab-merges")[0] == tmp_path / "vocab.json"
    assert opened(tmp_path / "vocab.json").reference.encode_wrapped("Hello") == [31414]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("xlm-r", "Hello world"),
        ("t5", "a <extra_id_3> b</s>"),
        ("smollm2", "<|im_start|>a<repo_name>"),
        ("whisper", "<|en|>a<|0.02|>"),
        ("bert", "Naïve [MASK]"),
    ],
)
def test_without_tokenizer_json_a_real_model_keeps_its_ids(tmp_path, name, text):
    right = open_vocabulary(Spec(vocab(name))).reference.encode_special(text)
    folder = without_json(name, tmp_path)
    assert opened(folder).reference.encode_special(text) == right
    assert right == auto(folder).encode(text, add_special_tokens=False)


def test_without_tokenizer_json_a_class_shifts_the_ids(tmp_path):
    folder = fairseq_model(tmp_path, with_json=False)
    assert opened(folder).reference.encode_wrapped("Hello <mask>") == auto(folder).encode(
        "Hello <mask>"
    )


def test_without_tokenizer_json_clip_keeps_its_word_ends(tmp_path):
    tokens = ["a", "b", "a</w>", "b</w>", "ab</w>", "<|startoftext|>", "<|endoftext|>"]
    write(tmp_path, "vocab.json", {token: n for n, token in enumerate(tokens)})
    write(tmp_path, "merges.txt", "#version: 0.2\na b</w>\n")
    write(tmp_path, CONFIG, {"tokenizer_class": "CLIPTokenizer"})
    ids = auto(tmp_path).encode("AB  ba")
    assert opened(tmp_path).reference.encode_wrapped("AB  ba") == ids == [5, 4, 1, 2, 6]
    decoded = opened(tmp_path, authority="transformers").reference.decode_text(ids[1:-1])
    assert decoded == auto(tmp_path).decode(ids[1:-1]) == "ab ba"


def test_merges_that_transformers_reads_as_one_line_are_followed_with_a_caution(tmp_path):
    ids = auto(chat_model(tmp_path)).encode("the tokens", add_special_tokens=False)
    (tmp_path / "tokenizer.json").unlink()
    merges = tmp_path / "merges.txt"
    merges.write_bytes(merges.read_bytes().replace(b"\n", b"\r"))
    assert auto(tmp_path).encode("the tokens", add_special_tokens=False) != ids
    vocabulary = opened(tmp_path)
    assert vocabulary.reference.encode("the tokens") == ids
    (caution,) = cautions(vocabulary)
    assert "CR alone" in caution


def test_merges_that_transformers_never_reads_hide_no_caution(tmp_path):
    edit(chat_model(tmp_path), CONFIG, add_prefix_space=True)
    merges = tmp_path / "merges.txt"
    merges.write_bytes(merges.read_bytes().replace(b"\n", b"\r"))
    (caution,) = cautions(opened(tmp_path))
    assert "add_prefix_space" in caution
    reference = opened(tmp_path, authority="transformers").reference
    assert reference.encode_wrapped("the tokens") == auto(tmp_path).encode("the tokens")


def test_a_configuration_that_transformers_refuses_is_a_caution(tmp_path):
    (chat_model(tmp_path) / "tokenizer.json").unlink()
    edit(tmp_path, CONFIG, tokenizer_class="ByT5Tokenizer")
    (caution,) = cautions(opened(tmp_path))
    assert "vocab.json alone is followed" in caution


def test_an_edited_configuration_is_read_again(tmp_path):
    (chat_model(tmp_path) / "tokenizer.json").unlink()
    before = opened(tmp_path)
    edit(tmp_path, CONFIG, add_prefix_space=True)
    assert opened(tmp_path).reference.encode("a") == before.reference.encode(" a")
    assert opened(tmp_path).key != before.key


def test_a_sound_model_does_not_import_transformers(tmp_path):
    program = (
        "import sys; from tokconform import lint, vocabularies as v\n"
        "assert lint.cautions(v.open_vocabulary(v.Spec(sys.argv[1]))) == []\n"
        "assert 'transformers' not in sys.modules"
    )
    edit(chat_model(tmp_path), CONFIG, name_or_path=str(tmp_path))  # so that nothing is cached
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


@pytest.mark.parametrize(
    ("authority", "words"),
    [("sentencepiece", r"needs a SentencePiece \.model"), ("hf", "There is no authority 'hf'")],
)
def test_an_authority_needs_its_files(tmp_path, authority, words):
    with pytest.raises(CheckError, match=words):
        opened(chat_model(tmp_path), authority=authority)


def test_a_vocab_txt_takes_its_casing_from_beside_it_or_says_what_it_assumes(tmp_path):
    from tokenizers import BertWordPieceTokenizer

    def right(**casing):
        return BertWordPieceTokenizer(str(path), **casing).encode("Hello á").ids

    path = cased_bert(tmp_path) / "vocab.txt"
    (tmp_path / "tokenizer.json").unlink()
    edit(tmp_path, CONFIG, strip_accents=True)
    for name in (path, tmp_path):
        ids = opened(name).reference.encode_wrapped("Hello á")
        assert ids == right(lowercase=False, strip_accents=True)
        assert not any("assumed" in note for note in opened(name).notes)
    (tmp_path / CONFIG).unlink()
    assert opened(path).reference.encode_wrapped("Hello á") == right(lowercase=False)
    assert '{"do_lower_case": true}' in opened(path).notes[0]
    assert opened(tmp_path).reference.encode_wrapped("Hello á") == auto(tmp_path).encode("Hello á")
    assert '{"do_lower_case": false}' in opened(tmp_path).notes[0]
    (tmp_path / "config.json").unlink()
    write(tmp_path, CONFIG, {"do_lower_case": True})
    assert opened(tmp_path).reference.encode_wrapped("Hello á") == right(lowercase=True)
