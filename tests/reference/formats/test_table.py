"""The table of formats, and what is derived from it."""

from pathlib import Path

import pytest
from sentencepiece import sentencepiece_model_pb2

import tokref
from tokref import formats
from tokref.formats import sentencepiece, table
from tokref.formats.sentencepiece import Kind, Piece

DOCS = Path(__file__).parents[3] / "docs"


def test_a_new_row_is_found_and_read(tmp_path, monkeypatch):
    def read(paths, pattern):
        words = paths[0].read_text().split()[1:]
        pieces = [Piece(word, 0.0, Kind.NORMAL) for word in words]
        return sentencepiece.assemble([Piece("<unk>", 0.0, Kind.UNKNOWN), *pieces], False, False)

    path = tmp_path / "words"
    path.write_text("WORDS a b ab")
    row = table.Format(name="words", title="a word list", authority=None, magic=b"WORDS", read=read)
    monkeypatch.setitem(formats.FORMATS, row.name, row)
    assert tokref.load(path).encode("aba") == [3, 1]
    path.write_text("something else")
    with pytest.raises(tokref.VocabularyError, match="or a word list"):
        tokref.load(path)


def test_the_manual_has_every_placeholder():
    assert all(f"`{mark}`" in (DOCS / "connect.md").read_text() for mark in formats.PLACEHOLDERS)


def test_a_model_that_opens_like_json_is_still_a_model(tmp_path):
    model = sentencepiece_model_pb2.ModelProto(
        pieces=[{"piece": "u" * 114, "score": 0, "type": "UNKNOWN"}, {"piece": "a", "score": -1}],
        trainer_spec={"model_type": "BPE"},
        normalizer_spec={"add_dummy_prefix": False},
    )
    (tmp_path / "m").write_bytes(model.SerializeToString())
    assert (tmp_path / "m").read_bytes().startswith(b"\n{")
    assert tokref.load(tmp_path / "m").encode("a") == [1]
