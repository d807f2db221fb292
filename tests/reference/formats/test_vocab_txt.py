"""WordPiece in vocab.txt and in GGUF's model `bert`."""

import json
from dataclasses import replace

import pytest
from tokenizers import BertWordPieceTokenizer

import tokref
from support.format_samples import TEXTS, hub_document, library_ids, real, saved, tiny, written
from support.gguf_samples import WORDS, gguf_file
from tokconform.vocabularies.difference import compare
from tokref import VocabularyError
from tokref.added import AddedToken
from tokref.formats import vocab_txt
from tokref.formats.gguf.container import Container
from tokref.formats.vocab_txt import Casing

LINES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[unused0]", "a", "##a", "é", "e", "#", "###", "中"]
CLEAN = "".join(f"{line}\n" for line in LINES)
SAMPLES = ["Aa É é[SEP]# 中中", "aaa " + "a" * 101, *TEXTS]


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("strip_accents", [True, False, None])
@pytest.mark.parametrize("split_han", [True, False])
def test_each_casing_answers_as_tokenizers_does(tmp_path, lowercase, strip_accents, split_han):
    library = BertWordPieceTokenizer(
        str(saved(tmp_path, CLEAN.encode())),
        lowercase=lowercase, strip_accents=strip_accents, handle_chinese_chars=split_han,
    )  # fmt: skip
    read = vocab_txt.read(CLEAN.encode(), Casing(lowercase, strip_accents, split_han))
    expected = [library.encode(text).ids for text in SAMPLES]
    assert [*map(read.encode_wrapped, SAMPLES)] == expected
    if split_han:
        again = tokref.load(saved(tmp_path, written(read, "gguf")))
        assert [*map(again.encode_wrapped, SAMPLES)] == expected


@pytest.mark.parametrize(("extra", "lowercase"), [("", True), ("A\n", False), ("[X]\n", True)])
def test_casing_is_assumed_from_the_tokens(tmp_path, extra, lowercase):
    read = tokref.load(saved(tmp_path, (CLEAN + extra).encode()))
    assert vocab_txt.casing_of(read) == Casing(lowercase)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \n").encode("utf-16"),
        CLEAN.rstrip().encode(),
        (CLEAN + "\n\n").encode(),
    ],
    ids=["Windows", "CR", "UTF-16", "no last line end", "empty lines at the end"],
)
def test_a_file_as_editors_save_it_is_the_same(tmp_path, data):
    saved(tmp_path, data, "vocab.txt")
    assert written(tokref.load(tmp_path), "vocab.txt") == CLEAN.encode()


def test_odd_lines_keep_their_ids_as_in_tokenizers(tmp_path):
    path = saved(tmp_path, (CLEAN + "\u2028\nb\na\n\nc\n").encode())
    expected = BertWordPieceTokenizer(str(path)).encode("a b c").ids
    assert tokref.load(path).encode_wrapped("a b c") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("\n", "\n\n"), "line 2 is empty"),
        ("\n" + CLEAN, "line 1 is empty"),
        ("[PAD]\n[unused0]\n", r"none of its 2 lines is \[UNK\]"),
    ],
)
def test_damage_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(VocabularyError, match=message):
        tokref.load(saved(tmp_path, text.encode()))


@pytest.mark.parametrize("format_name", ["vocab.txt", "gguf"])
def test_bert_is_written_without_loss(tmp_path, format_name):
    read = tokref.load(saved(tmp_path, written(real("bert").reference, format_name)))
    expected = library_ids(json.dumps(hub_document("bert")).encode())
    assert [*map(read.encode_wrapped, TEXTS)] == expected
    assert not any(compare(real("bert").reference, read).values())


def test_gguf_marks_the_tokens_that_begin_a_word(tmp_path):
    read = tokref.load(saved(tmp_path, gguf_file(WORDS)))
    assert [*read.model.vocab][3:] == ["[unused0]", "a", "##a", "###", "##▁"]
    assert read.encode_wrapped("Aa b") == [1, 4, 5, 0, 2]
    tokens = Container(written(read, "gguf")).array("tokenizer.ggml.tokens", str)
    assert tokens == [token.replace("[unused", "▁[unused") for token in WORDS["tokens"]]


def test_what_a_format_cannot_hold_is_refused():
    base = vocab_txt.read(CLEAN.encode())

    def changed(**changes):
        return replace(base, model=replace(base.model, **changes))

    for tokenizer, formats, reason in [
        (tiny(), ["vocab.txt"], "not WordPiece"),
        (changed(prefix="@@"), ["vocab.txt", "gguf"], "continued with '@@'"),
        (changed(max_chars=5), ["vocab.txt", "gguf"], "5 characters"),
        (replace(base, normalizers=()), ["vocab.txt", "gguf"], "normalizer"),
        (replace(base, splitters=()), ["vocab.txt", "gguf"], "split"),
        (replace(base, wrapper=((), ())), ["vocab.txt", "gguf"], "wrap a text|each end"),
        (replace(base, added=(*base.added, AddedToken("<x>", 12))), ["vocab.txt"], "'<x>'"),
        (changed(vocab=base.model.vocab | {"b": 13}), ["vocab.txt"], "the ID 12"),
        (changed(vocab=base.model.vocab | {"b\n": 12}), ["vocab.txt"], "fit on a line"),
        (changed(vocab=base.model.vocab | {"##▁b": 12}), ["gguf"], "read as another"),
        (vocab_txt.read(CLEAN.encode(), Casing(True, None, False)), ["gguf"], "ideograph"),
    ]:
        for format_name in formats:
            with pytest.raises(VocabularyError, match=reason):
                written(tokenizer, format_name)
