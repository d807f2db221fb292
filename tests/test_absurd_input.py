"""Huge numbers, deep nesting and endless keys end in a message, in every file that is read."""

import json
from base64 import b64encode
from contextlib import suppress

import pytest

import tokconform
import tokref
from support import byte_vocabulary
from support.folders import cased_bert, chat_model, edit, fairseq_model, read, write
from tokconform.core.model import CheckError
from tokconform.lint import cautions, lint
from tokconform.system.toml_files import read_toml
from tokconform.vocabularies import Spec, derived, open_vocabulary
from tokref import VocabularyError

ABSURD = {
    "400-digits": "9" * 400,
    "5000-digits": "9" * 5000,
    "huge-exponent": "1e99999999999999999999",
    "tiny-exponent": "1e-99999999999999999999",
    "5000-decimals": "-1." + "7" * 5000,
    "nested-700": "[" * 700 + "]" * 700,
    "nested-5000": "[" * 5000 + "]" * 5000,
}
MARK = "absurd value"


def with_each_value_marked(value):
    """Copies of a document. Of a long list or object, only the first and last items are tried."""
    yield MARK
    if isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else list(range(len(value)))
        for key in keys if len(keys) < 15 else (keys[0], keys[-1]):
            for marked in with_each_value_marked(value[key]):
                (copy := value.copy())[key] = marked
                yield copy


def absurdly(marked, absurd):
    return json.dumps(marked).replace(json.dumps(MARK), ABSURD[absurd])


@pytest.mark.parametrize("absurd", ABSURD)
@pytest.mark.parametrize("make", [chat_model, cased_bert, fairseq_model])
def test_any_value_of_a_models_files_may_be_absurd(make, absurd, tmp_path, monkeypatch):
    folder = make(tmp_path)
    built = derived.built_by_transformers(folder, "")
    monkeypatch.setattr(derived, "built_by_transformers", lambda *_: built)  # which saves time
    for path in sorted(folder.glob("*.json")):
        sound = read(folder, path.name)
        for marked in with_each_value_marked(sound):
            path.write_text(absurdly(marked, absurd))
            with suppress(CheckError, VocabularyError):
                vocabulary = open_vocabulary(Spec(str(folder)))
                assert lint(vocabulary).status in (0, 1, 2)
                cautions(vocabulary)
        write(folder, path.name, sound)


RANKS = [{"rank": n, "token_bytes": b64encode(bytes([n])).decode()} for n in range(256)]
SIZES = {"default_vocab_size": 257, "default_num_special_tokens": 1}


@pytest.mark.parametrize("absurd", ABSURD)
@pytest.mark.parametrize(
    "document",
    [
        {"config": {"pattern": ".", **SIZES}, "vocab": RANKS},
        {"a": 0, "b": 1, "ab": 2},
    ],
    ids=["tekken", "vocab"],
)
def test_any_value_of_a_lone_vocabulary_may_be_absurd(document, absurd, tmp_path):
    write(tmp_path, "merges.txt", "a b\n")
    write(tmp_path, "vocab.json", document)
    assert tokref.load(tmp_path / "vocab.json").encode("a")
    for marked in with_each_value_marked(document):
        write(tmp_path, "vocab.json", absurdly(marked, absurd))
        with pytest.raises(VocabularyError):
            tokref.load(tmp_path / "vocab.json")


@pytest.mark.parametrize("absurd", ABSURD)
@pytest.mark.parametrize(
    "records",
    [
        [{"text": "a", "other": 1}],
        [{"tokconform": "cases", "format": 1}, {"ids": [1], "expected": {"hex": "61"}}],
        [
            {"tokconform": "cases", "format": 1, "vocabulary": "gpt2"},
            {"op": "encode_truncated", "text": "a", "limit": 1, "expected": [1]},
        ],
    ],
    ids=["corpus", "ids", "limit"],
)
def test_any_value_of_a_corpus_may_be_absurd(records, absurd, tmp_path):
    vocabulary, corpus = byte_vocabulary(tmp_path), tmp_path / "corpus.jsonl"
    for marked in list(with_each_value_marked(records))[1:]:
        corpus.write_text("".join(absurdly(record, absurd) + "\n" for record in marked))
        with suppress(CheckError):
            report = tokconform.check(vocabulary, pattern="gpt2", corpus=corpus, python=utf_8)
            assert report.status in (0, 1, 2)


def utf_8(text):
    return list(text.encode())


def test_an_id_of_5000_digits_in_a_configuration_is_refused(tmp_path):
    listed = {"9" * 5000: {"content": "a"}}
    edit(chat_model(tmp_path), "tokenizer_config.json", added_tokens_decoder=listed)
    with pytest.raises(VocabularyError, match="where an ID belongs"):
        lint(open_vocabulary(Spec(str(tmp_path))))


@pytest.mark.parametrize("number", ["9" * 5000, "0x" + "f" * 5000], ids=["decimal", "hex"])
def test_a_number_of_5000_digits_in_a_template_is_damage(number, tmp_path):
    edit(chat_model(tmp_path), "tokenizer_config.json", chat_template="{{ " + number + " }}")
    (problem,) = lint(open_vocabulary(Spec(str(tmp_path)))).problems
    assert problem.kind == "damaged" and "digits" in problem.message


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a." * 20_000 + "a = 1", "a key of over 32 parts at line 3"),
        ("[" + "'.' . \"=\"." * 5000 + "a]", "a key of over 32 parts at line 3"),
        ("a = {" + "a." * 20_000 + "a = 1}", "a key of over 32 parts at line 3"),
        ("format = " + "9" * 5000, "a number of over 100 digits at line 3"),
        ("format = 0x" + "f" * 5000, "a number of over 100 digits at line 3"),
        ("a = " + "[" * 5000 + "]" * 5000, "not valid TOML"),
    ],
    ids=["key", "quoted-header", "inline-key", "decimal", "hex", "nested"],
)
def test_an_absurd_line_of_toml_is_refused_before_it_is_parsed(line, words, tmp_path):
    (path := tmp_path / "a.toml").write_text(f'first = """\n\'#"""" # "\n{line}\n')
    with pytest.raises(CheckError, match=words):
        read_toml(path, 1)


def test_dots_and_digits_in_strings_and_comments_of_toml_are_no_key(tmp_path):
    text = "a." * 100 + "9" * 200
    strings = [f'"\\"{text}"', f"'{text}'", f'"""\n"{text}"""', f"'''\n'{text}'''"]
    floats = ", ".join(["1.5"] * 100)
    (path := tmp_path / "a.toml").write_text(f"a = [{', '.join(strings)}, {floats}] # {text}\n")
    assert len(read_toml(path, 1)["a"]) == 104
