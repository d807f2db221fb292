import struct

import pytest
import sentencepiece

import tokref
from support import vocab
from support.format_samples import TEXTS, real, saved, tiny, written
from tokconform.vocabularies import probes
from tokref import VocabularyError

BYTES = [f"<0x{n:02X}>" for n in range(256)]


def llama2c_file(rest=(" ", "a", " a"), byte_pieces=BYTES):
    texts = [text.encode() for text in ("<unk>", "\n<s>\n", "\n</s>\n", *byte_pieces, *rest)]
    return struct.pack("<I", 6) + b"".join(struct.pack("<fI", 0, len(t)) + t for t in texts)


def test_a_round_trip_tokenizes_as_the_original_does_in_sentencepiece(tmp_path):
    original = sentencepiece.SentencePieceProcessor(model_file=vocab("mistral-v1"))
    saved(tmp_path, written(real("mistral-v1").reference, "llama2c"), "tokenizer.bin")
    read = tokref.load(tmp_path)
    assert [*map(read.encode_wrapped, TEXTS)] == original.encode(TEXTS, add_bos=True)


@pytest.mark.parametrize("byte_pieces", [BYTES, [*map(chr, range(256))]], ids=["now", "early"])
def test_both_spellings_of_bytes_are_read_and_the_newer_is_written(tmp_path, byte_pieces):
    read = tokref.load(saved(tmp_path, llama2c_file(byte_pieces=byte_pieces)))
    assert read.encode_wrapped("aa\n") == [1, 261, 260, 3 + 0x0A]
    assert written(read, "llama2c") == llama2c_file()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (llama2c_file()[:-1], "byte 3,646: the file ends within a piece"),
        (llama2c_file()[:-5], "byte 3,646: the file ends within a piece"),
        (llama2c_file()[:17], "byte 17: the file ends after only 1"),
        (llama2c_file(["a", "a"]), "byte 3,637: piece 260 repeats"),
        (llama2c_file(["a" * 7]), "byte 3,628: a piece has 7 bytes"),
        (llama2c_file(byte_pieces=BYTES[1:]), "byte 44: piece 3 .* expects <0x00>"),
        (llama2c_file()[:-1] + b"\xff", "byte 3,646: a piece is not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_refused_with_its_place(tmp_path, data, message):
    with pytest.raises(VocabularyError, match=message):
        tokref.load(saved(tmp_path, data))


def test_what_the_format_cannot_hold_is_refused():
    with pytest.raises(VocabularyError, match="only SentencePiece's BPE"):
        written(tiny(), "llama2c")
    with pytest.raises(VocabularyError, match="first pieces"):
        written(real("mistral-v3").reference, "llama2c", tokens_only=True)


@pytest.mark.parametrize(("name", "format_name"), [("mistral-v1", "llama2c"), ("gpt2", "fastgpt")])
def test_a_port_with_a_file_of_its_own_gets_probes(name, format_name):
    names = probes.applicable(real(name), [format_name])
    assert {"ties", "long-tokens"} <= set(names)
    for probe in (probes.build(real(name), probe, [format_name]) for probe in names):
        text = "aaaba cbb " + "a" * 300
        assert tokref.load(*probe.files(format_name)).encode(text) == probe.reference.encode(text)
