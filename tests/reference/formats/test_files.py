"""Vocabulary files as they are really saved, and damaged ones."""

import base64
import codecs
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokref
from support.reference_samples import BYTE_LEVEL, BYTES, added, document, library_of, split_on
from tokref import Unsupported, VocabularyError, bytelevel, formats
from tokref.formats import files, ranks, sentencepiece
from tokref.formats.sentencepiece import Kind, Piece
from tokref.patterns import families

VOCAB = BYTES | {"ab": 256, "Ġab": 257, "Ã©": 258, "##": 259}
MERGES = ["a b", "Ġ ab", "Ã ©", "# #"]
TEXT = "ab abé ##\n<s>"
DESCRIBED = document(
    {"vocab": VOCAB, "merges": MERGES}, pre_tokenizer=BYTE_LEVEL | {"use_regex": True}
)
CROWDED = document(
    {"vocab": {"a": 0, "b": 1, "ab": 2, "▁": 3}, "merges": [["a", "b"]], "unk_token": "a"},
    added_tokens=[added("<s>", special=True)],
    normalizer={"type": "Sequence", "normalizers": [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]},
    pre_tokenizer={"type": "Sequence", "pretokenizers": [
        split_on(r"\s+"),
        {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        {"type": "FixedLength", "length": 3},
        {"type": "CharDelimiterSplit", "delimiter": "#"},
    ]},
    post_processor={"type": "Sequence", "processors": [{
        "type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}],
        "special_tokens": {"<s>": {"ids": [4]}},
    }]},
    decoder={"type": "Sequence", "decoders": [
        {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]},
)  # fmt: skip


def tekken(vocab):
    tokens = [base64.b64encode(bytelevel.unspell(token)).decode() for token in vocab]
    sizes = {"default_vocab_size": len(tokens) + 3, "default_num_special_tokens": 3}
    return {
        "config": {"pattern": families.GPT2, **sizes},
        "vocab": [{"rank": n, "token_bytes": token} for n, token in enumerate(tokens)],
    }


def as_file(value):
    return json.dumps(value, indent=1, ensure_ascii=False).encode()


PIECES = [Piece("<unk>", 0.0, Kind.UNKNOWN), *(Piece(t, -1.0, Kind.NORMAL) for t in ("a", "aa"))]
SAMPLES = {
    "tokenizer.json": as_file(DESCRIBED),
    "tekken.json": as_file(tekken(VOCAB)),
    "a.tiktoken": ranks.serialize(VOCAB),
    "vocab.json": as_file(VOCAB),
    "merges.txt": "\n".join(["#version: 0.2", *MERGES, ""]).encode(),
    **sentencepiece.write(sentencepiece.assemble(PIECES, True, False)),
}
TEXT_FILES = [name for name in SAMPLES if name != "tokenizer.model"]
SAVED = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-le"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank-lines": lambda text: f"\n{text}\n".replace("\n", "\n\n").encode(),
    "trailing-blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "no-last-newline": lambda text: text.rstrip("\n").encode(),
}


def load(folder, name, data):
    for partner in ("vocab.json", "merges.txt"):
        (folder / partner).write_bytes(SAMPLES[partner])
    (folder / name).write_bytes(data)
    return tokref.load(folder / name, pattern="gpt2" if name.endswith("tiktoken") else None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("vocabularies")


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", TEXT_FILES)
def test_a_file_saved_another_way_is_the_same_tokenizer(folder, name, saved):
    shift = 3 if name == "tekken.json" else 0
    expected = [n + shift for n in library_of(DESCRIBED).encode(TEXT).ids]
    assert load(folder, name, SAVED[saved](SAMPLES[name].decode())).encode(TEXT) == expected


def changed(**fields):
    return as_file(DESCRIBED | fields)


def with_model(**fields):
    return changed(model=DESCRIBED["model"] | fields)


DAMAGE = [
    ("tokenizer.json", b"", "it is empty"),
    ("tokenizer.json", b"<!DOCTYPE html>\n<html>", "not a vocabulary"),
    ("tokenizer.json", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ("tokenizer.json", SAMPLES["tokenizer.json"][:-40], "not a whole JSON object"),
    ("tokenizer.json", SAMPLES["tokenizer.json"].replace(b"\xc3", b"\xff"), "not valid UTF-8"),
    ("merges.txt", SAMPLES["merges.txt"] + b"\xe9 a\n", "in the merges beside it, byte 34"),
    ("tokenizer.json", b'{"model": ' + b"[" * 100_000, "not a whole JSON object"),
    ("tokenizer.json", b'{"model_max_length": "long"}', "JSON, but not a tokenizer.json"),
    ("tokenizer.json", with_model(dropout=0.1), "not deterministic"),
    ("tokenizer.json", with_model(merges=["a c"]), "needs the token 'ac'"),
    ("tokenizer.json", with_model(vocab=VOCAB | {"zz": 0}), "share the ID 0"),
    ("tokenizer.json", with_model(vocab=VOCAB | {"zz": -1}), "an ID outside"),
    ("tokenizer.json", changed(decoder={"type": "Metaspace", "replacement": "ab"}), "damaged"),
    (
        "tokenizer.json",
        changed(post_processor={"type": "BertProcessing", "cls": ["a", -1], "sep": ["a", 1]}),
        "damaged",
    ),
    ("a.tiktoken", SAMPLES["a.tiktoken"][:-7], "line 260 is not a base64 token and a rank"),
    ("a.tiktoken", SAMPLES["a.tiktoken"] + b"YWI= 300\n", "line 261 repeats"),
    ("merges.txt", SAMPLES["merges.txt"][:-3], "merge 4 is not two tokens"),
    ("tekken.json", as_file(tekken(VOCAB) | {"vocab": tekken("ab")["vocab"]}), "promises 260"),
    ("tokenizer.model", SAMPLES["tokenizer.model"][:-3], "cut short"),
    ("tokenizer.model", SAMPLES["tokenizer.model"][:28], "cut short"),
]


@pytest.mark.parametrize(("name", "data", "message"), DAMAGE, ids=[row[2] for row in DAMAGE])
def test_damage_is_named_with_the_file(folder, name, data, message):
    with pytest.raises(VocabularyError, match=re.escape(message)) as caught:
        load(folder, name, data)
    assert str(folder) in str(caught.value)
    assert not isinstance(caught.value, Unsupported)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (with_model(type="WordLevel"), "no WordLevel model"),
        (with_model(type="Unigram", vocab=[["a", 0], ["a", -1]]), "'a' is listed twice"),
        (changed(normalizer={"type": "Precompiled"}), "settings of the Precompiled normalizer"),
        (changed(normalizer={"type": "Strip"}), "settings of the Strip normalizer"),
        (
            changed(
                normalizer={"type": "NFC"},
                added_tokens=[added(text, normalized=True) for text in ("e\u0301x", "éx")],
            ),
            "normalize alike",
        ),
        (
            changed(
                normalizer={"type": "Lowercase"},
                added_tokens=[added("AB", normalized=flag) for flag in (True, False)],
            ),
            "listed twice",
        ),
        (
            changed(post_processor={"single": [], "pair": [], "special_tokens": {}}),
            "does not hold the text once",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_followed_is_named(folder, data, message):
    with pytest.raises(Unsupported, match=message):
        load(folder, "tokenizer.json", data)


def test_a_merge_list_cut_at_a_line_end_is_noticed(tmp_path):
    pairs = [(a, b) for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrstuvwxyz"]
    vocab = BYTES | {a + b: 256 + n for n, (a, b) in enumerate(pairs)}
    (tmp_path / "vocab.json").write_bytes(as_file(vocab))
    (tmp_path / "merges.txt").write_text("".join(f"{a} {b}\n" for a, b in pairs[:50]))
    with pytest.raises(VocabularyError, match="ends after 50 merges"):
        tokref.load(tmp_path)


def test_an_unknown_rank_file_needs_a_pattern(tmp_path):
    (tmp_path / "a.tiktoken").write_bytes(SAMPLES["a.tiktoken"])
    with pytest.raises(VocabularyError, match="cut short or edited"):
        tokref.load(tmp_path)
    with pytest.raises(VocabularyError, match="Did you mean llama3"):
        tokref.load(tmp_path, pattern="lama3")


def test_a_file_over_the_limit_is_refused(folder, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(VocabularyError, match="the limit for a vocabulary"):
        load(folder, "a.tiktoken", SAMPLES["a.tiktoken"])


@pytest.mark.parametrize("format_name", ["tiktoken", "tokenizer.json", "vocab-merges"])
def test_what_is_written_reads_back(folder, tmp_path, format_name):
    original = load(folder, "tokenizer.json", changed(decoder=BYTE_LEVEL))
    for name, data in formats.write(original, format_name).items():
        (tmp_path / name).write_bytes(data)
    again = tokref.load(tmp_path, pattern="gpt2" if format_name == "tiktoken" else None)
    assert again.encode(TEXT) == library_of(DESCRIBED).encode(TEXT).ids


def assert_works_or_says_why(folder, name, data):
    try:
        tokenizer = load(folder, name, data)
        ids = tokenizer.encode_wrapped(TEXT)
        assert [part.id for part in tokenizer.trace(TEXT).wrap] == ids
        assert "".join(tokenizer.decode_stream(ids)) == tokenizer.decode_text(ids)
        assert isinstance(tokenizer.decode(ids), bytes)
    except VocabularyError as error:
        assert str(error)


@given(
    st.sampled_from(list(SAMPLES)), st.floats(0, 1), st.sampled_from([0, 1, 5, 9999]), st.binary()
)
def test_any_changed_bytes_give_a_tokenizer_or_a_message(folder, name, place, removed, inserted):
    data = SAMPLES[name]
    at = int(place * len(data))
    assert_works_or_says_why(folder, name, data[:at] + inserted[:3] + data[at + removed :])


def mutations(value):
    """`value` with one part of it removed, or replaced by a value of each JSON type."""
    yield from (None, True, -1, 0.5, 1 << 70, "", "ab", [], [[]], {})
    if isinstance(value, dict):
        for key, part in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: other} for other in mutations(part))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in mutations(part))


@pytest.mark.parametrize("described", [CROWDED, tekken("ab")], ids=["tokenizer.json", "tekken"])
def test_any_changed_field_gives_a_tokenizer_or_a_message(folder, described):
    assert load(folder, "any.json", as_file(described)).encode("ab")
    for mutated in mutations(described):
        assert_works_or_says_why(folder, "any.json", as_file(mutated))
