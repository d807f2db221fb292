import json
import struct
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate

import gguf
import numpy as np
import pytest
import sentencepiece
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

import tokref
from support import vocab
from support.format_samples import (
    TEXTS,
    gptj_document,
    hub_document,
    library_ids,
    mutations,
    real,
    saved,
    tiny,
    written,
)
from support.gguf_samples import KEYS, SCORED, TOKENS, gguf_file
from tokconform.vocabularies import Spec, open_vocabulary
from tokconform.vocabularies.difference import compare
from tokref import VocabularyError, bytelevel
from tokref.added import AddedToken
from tokref.formats import gguf as our_gguf
from tokref.formats import ranks, tokenizer_json
from tokref.formats import sentencepiece as our_sentencepiece
from tokref.formats.gguf import byte_level, container
from tokref.normalize import Lowercase
from tokref.patterns import families


def package_writer(path, **options):
    writer = gguf.GGUFWriter(path, "gpt2", **options)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(TOKENS)
    writer.add_token_types(KEYS["token_type"])
    writer.add_token_merges(KEYS["merges"])
    return writer


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def fastgpt_file(path, tokens, merges):
    writer = gguf.GGUFWriter(path, "gpt2")
    writer.add_tensor("wte", np.zeros((7, 3), np.float32))
    for offsets, text, strings in [
        ("idx", "decoder_txt", tokens),
        ("vocab_idx", "vocab_txt", [*merges, ""]),
    ]:
        encoded = [string.encode() for string in strings]
        writer.add_tensor(offsets, np.array([0, *accumulate(map(len, encoded))], np.int32))
        writer.add_tensor(text, np.frombuffer(b"".join(encoded), np.int8))
    writer.add_tensor("byte_decoder", np.array([*map(ord, bytelevel.ALPHABET)], np.int32))
    finish(writer)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pythia", "smollm2", "gpt-j"])
def test_a_round_trip_tokenizes_as_the_original_does_in_tokenizers(tmp_path, name):
    document = gptj_document() if name == "gpt-j" else hub_document(name)
    expected = library_ids(json.dumps(document).encode())
    source = tokenizer_json.read(document)
    read = tokref.load(saved(tmp_path, written(source, "gguf")))
    assert [source.encode_wrapped(text) for text in TEXTS] == expected
    assert [read.encode_wrapped(text) for text in TEXTS] == expected
    assert library_ids(written(read, "tokenizer.json")) == expected
    assert library_ids(written(source, "tokenizer.json")) == expected
    if name != "smollm2":
        assert not any(compare(source, read).values())


@pytest.mark.slow
def test_cl100k_keeps_its_ids_across_their_gaps(tmp_path):
    encoding = tiktoken.get_encoding("cl100k_base")
    read = tokref.load(saved(tmp_path, written(real("cl100k_base").reference, "gguf")))
    expected = [encoding.encode(text, allowed_special="all") for text in TEXTS]
    assert library_ids(written(read, "tokenizer.json")) == expected
    assert read.encode_special("<|endofprompt|>") == [100276]
    with pytest.raises(VocabularyError, match="no token with ID 100256"):
        read.decode([100256])


@pytest.mark.parametrize("name", ["mistral-v1", "mistral-v3"])
def test_a_round_trip_tokenizes_as_the_original_does_in_sentencepiece(tmp_path, name):
    original = sentencepiece.SentencePieceProcessor(model_file=vocab(name))
    read = tokref.load(saved(tmp_path, written(real(name).reference, "gguf", tokens_only=True)))
    again = sentencepiece.SentencePieceProcessor(model_proto=written(read, "sentencepiece"))
    for text in [*TEXTS, "a[REFERENCE_DOC_1] b"]:
        assert read.encode(text) == again.encode(text) == original.encode(text)
    assert read.encode_wrapped("a") == original.encode("a", add_bos=True)


def test_the_gguf_package_reads_what_is_written(tmp_path):
    def fields(tokenizer):
        reader = gguf.GGUFReader(saved(tmp_path, written(tokenizer, "gguf")))
        return {key.rpartition(".")[2]: field for key, field in reader.fields.items()}

    added = (*tiny().added, AddedToken("  ", 261, special=False, normalized=True))
    found = fields(tiny(added=added, normalizers=byte_level.NFC, wrapper=((259,), ())))
    values = {key: field.contents() for key, field in found.items()}
    assert values["tokens"][256:] == ["ab", "abc", "bc", "<|endoftext|>", "[PAD260]", "  "]
    assert values["token_type"][258:] == [1, 3, 5, 4]
    assert found["token_type"].types[-1] == gguf.GGUFValueType.INT32
    assert values["merges"] == ["a b", "ab c", "b c"]
    assert (values["architecture"], values["model"], values["pre"]) == ("gpt2", "gpt2", "olmo")
    assert (values["bos_token_id"], values["add_bos_token"]) == (259, True)

    found = fields(tokref.load(saved(tmp_path, gguf_file(SCORED), "scored")))
    assert {key: found[key].contents() for key in SCORED} == SCORED
    assert found["scores"].types[-1] == gguf.GGUFValueType.FLOAT32
    assert found["add_space_prefix"].contents() is True


@pytest.mark.parametrize("endianess", gguf.GGUFEndian)
def test_what_the_gguf_package_writes_is_read(tmp_path, endianess):
    writer = package_writer(tmp_path / "model", endianess=endianess)
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_tensor("weights", np.ones((3, 5), np.float32))
    finish(writer)
    assert tokref.load(tmp_path / "model").encode_special("abc<|end|>") == [257, 260]


def test_weights_are_not_loaded(tmp_path):
    writer = package_writer(tmp_path / "model")
    writer.add_tensor_info("weights", (1 << 20, 1 << 16), np.dtype(np.float32), 1 << 38)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    with (tmp_path / "model").open("ab") as file:
        file.truncate(1 << 38)  # sparse, and more than any test machine could read
    assert open_vocabulary(Spec(str(tmp_path / "model"))).reference.encode("abc") == [257]
    (tmp_path / "model").unlink()


@pytest.mark.slow
def test_fastgpts_tensors(tmp_path):
    document = hub_document("hub-gpt2")
    model = document["model"]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    path = fastgpt_file(tmp_path / "model.gguf", tokens, model["merges"])
    expected = library_ids(json.dumps(document).encode())
    assert [tokref.load(path).encode_special(text) for text in TEXTS] == expected
    with pytest.raises(VocabularyError, match="ends before the tensor vocab_txt"):
        tokref.load(saved(tmp_path, path.read_bytes()[:-2000]))


@pytest.mark.parametrize(
    ("pre", "text", "ids"),
    [
        ("gpt-2", "cba12", [99, 98, 97, 259]),
        ("smollm", "12", [49, 50]),
        ("mpt", "e\u0301", [0xC3, 0xA9]),
        ("llama-bpe", "cba", [260, 258]),
        ("dbrx", "cba", [99, 98, 97]),
        ("qwen2", "12e\u0301", [49, 50, 0xC3, 0xA9]),
        ("gpt-4o", "cbaAb", [258, 65, 98]),
        ("tekken", "cba12", [260, 258, 49, 50]),
        ("deepseek-v3", "00012", [48, 48, 48, 259]),
    ],
)
def test_a_name_means_its_models_pipeline(tmp_path, pre, text, ids):
    assert tokref.load(saved(tmp_path, gguf_file(pre=pre))).encode_wrapped(text) == ids


@pytest.mark.parametrize("pre", ["brand-new", None])
def test_an_unknown_name_needs_a_pattern(tmp_path, pre):
    path = saved(tmp_path, gguf_file(pre=pre))
    with pytest.raises(VocabularyError, match="--pattern"):
        tokref.load(path)
    assert tokref.load(path, pattern=".{2}").encode("abcc") == [256, 99, 99]
    assert tokref.load(path, pattern="olmo").encode("e\u0301") == [0xC3, 0xA9]


def test_what_the_format_cannot_hold_is_refused(tmp_path):
    end = tiny().added[0]
    by_rank = {token: n for n, token in enumerate([*bytelevel.ALPHABET, "cba", "ĊĠ"])}
    pieces = our_sentencepiece.disassemble(tokref.load(saved(tmp_path, gguf_file(SCORED))))[0]
    for tokenizer, reason in [
        (tiny(added=(replace(end, lstrip=True),)), "lstrip flag"),
        (
            tiny(added=(replace(end, normalized=True),), normalizers=byte_level.NFC),
            "normalized",
        ),
        (tiny(added=(end, AddedToken("<x>", 259))), "shares the ID 259"),
        (tiny(added=(end, AddedToken("<x>", 70_000))), "gaps"),
        (tiny(normalizers=(Lowercase(),)), "normalizer"),
        (tiny(wrapper=((259, 259), ())), "several tokens"),
        (ranks.assemble(by_rank, r"\w+|.", {}), "the way that it splits"),
        (ranks.assemble(by_rank, families.CL100K, {}), "the way that it splits"),
        (ranks.assemble(by_rank, families.R50K, {}), "whole-piece look-up is off"),
        (ranks.assemble(by_rank, families.KIMI, {}), "whole-piece look-up is off"),
        (our_sentencepiece.assemble(pieces, True, True), "squeezes"),
        (our_sentencepiece.assemble(pieces[:3] + pieces[-3:], True, False), "no byte pieces"),
    ]:
        with pytest.raises(VocabularyError, match=reason):
            written(tokenizer, "gguf", tokens_only=True)


def overwritten(at, number):
    return gguf_file()[:at] + struct.pack("<Q", number) + gguf_file()[at + 8 :]


TOKEN_COUNT_AT = gguf_file().index(b"ggml.tokens") + len("ggml.tokens") + 8


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"GGUF\x03", "byte 4: the file ends"),
        (b"GGUF\x01\0\0\0", "version 1 at byte 4"),
        (overwritten(8, 2**63), "byte 8: .* tensors are promised"),
        (overwritten(16, 10**6), "byte 16: 1,000,000 keys are promised"),
        (overwritten(24, 2**64 - 1), "byte 24: a string is cut short"),
        (overwritten(TOKEN_COUNT_AT, 2**40), f"byte {TOKEN_COUNT_AT}: .* items are promised"),
        (gguf_file(token_type=[1]), "byte 2,.*has 1 items for 261 tokens"),
        (gguf_file(token_type=[9] * 261), "byte .*holds 9"),
        (gguf_file(tokens=[*TOKENS[:-1], "ab"]), "byte .*'ab' as both 256 and 260"),
        (gguf_file(tokens=[1] * 261), "byte .*does not hold str"),
        (gguf_file(merges=["a b", "x y"]), "byte .*merge 2 .*needs the token 'xy'"),
        (gguf_file(merges=None), "byte .*merges is missing"),
        (gguf_file().replace(b"cba", b"cb\xff"), "byte .*not UTF-8 in item 258"),
        (gguf_file(add_bos_token=True, bos_token_id=999), "byte .*names no token"),
        (gguf_file(SCORED, scores=[0.0]), "byte .*has 1 items for 262 tokens"),
        (gguf_file(model="rwkv"), "no 'rwkv' tokenizer"),
        (gguf_file(model=None), "holds no vocabulary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_refused_with_its_place(tmp_path, data, message):
    with pytest.raises(VocabularyError, match=message):
        tokref.load(saved(tmp_path, data))


def test_every_truncation_is_refused():
    data = gguf_file().rstrip(b"\0")
    for size in range(4, len(data), 7):
        with pytest.raises(container.CutShort, match="at byte"):
            container.Container(data[:size])


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    fastgpt = fastgpt_file(tmp_path_factory.mktemp("gguf") / "model", TOKENS, KEYS["merges"])
    return [gguf_file(), gguf_file(SCORED), fastgpt.read_bytes()]


@pytest.mark.parametrize("which", range(3))
@given(data=st.data())
def test_mutated_bytes_give_only_vocabulary_errors(tmp_path, sound_files, which, data):
    path = saved(tmp_path, data.draw(mutations(sound_files[which], 300)))
    with suppress(VocabularyError):
        assert our_gguf.read(path, None).model.vocab


def test_padding_that_is_typed_as_unknown_is_no_damage(tmp_path):
    padded = {
        "tokens": [*SCORED["tokens"], "[PAD262]", "[PAD263]"],
        "token_type": [3, *SCORED["token_type"][1:], 2, 2],
        "scores": [0.0] * 264,
    }
    (tmp_path / "padded.gguf").write_bytes(gguf_file(SCORED, **padded))
    tokenizer = tokref.load(tmp_path / "padded.gguf")
    assert (tokenizer.model.unknown, tokenizer.encode("a")) == ("<unk>", [261])


@pytest.mark.parametrize(
    "changes",
    [
        {"scores": None},
        {"scores": [0] * 300},
        {"token_type": None},
        {"token_type": [0] * 262},
        {"tokens": [*SCORED["tokens"], "", ""], "token_type": None, "scores": None},
    ],
    ids=["no scores", "spare scores", "no types", "type 0", "empty tokens"],
)
def test_a_careless_file_is_read_as_llama_cpp_reads_it(tmp_path, changes):
    read = tokref.load(saved(tmp_path, gguf_file(SCORED, **changes)))
    library = sentencepiece.SentencePieceProcessor(model_proto=written(read, "sentencepiece"))
    assert read.encode("aa\n") == library.encode("aa\n") == [261, 260, 3 + 0x0A]
    assert read.wrapper == ((1,), ())


def test_empty_tokens_among_bytes_are_gaps(tmp_path):
    data = gguf_file(tokens=[*TOKENS, "", ""], token_type=[0] * 260 + [3, 1, 4])
    assert sorted(tokref.load(saved(tmp_path, data)).spellings) == [*range(261)]


def test_user_defined_spaces_are_marks_within_and_spaces_in_the_file(tmp_path):
    spaces = {"tokens": [*SCORED["tokens"], "  "], "token_type": [*SCORED["token_type"], 4]}
    data = gguf_file(SCORED, **spaces, scores=None, add_space_prefix=False)
    read = tokref.load(saved(tmp_path, data))
    assert read.encode("a  a") == [260, 262, 260]
    file = container.Container(written(read, "gguf"))
    assert file.array("tokenizer.ggml.tokens", str) == spaces["tokens"]


def test_an_export_that_llama_cpp_would_tokenize_otherwise_is_refused():
    with pytest.raises(VocabularyError, match=r"space after each user-defined .*REFERENCE_DOC"):
        written(real("mistral-v3").reference, "gguf")


def test_any_shard_or_their_folder_leads_to_the_first(tmp_path):
    saved(tmp_path, gguf_file(), "m-00001-of-00002.gguf")
    saved(tmp_path, gguf_file({}), "mmproj-f16.gguf")
    last = saved(tmp_path, gguf_file({}), "m-00002-of-00002.gguf")
    assert tokref.load(tmp_path).encode("abc") == tokref.load(last).encode("abc") == [257]
    (tmp_path / "m-00001-of-00002.gguf").unlink()
    with pytest.raises(VocabularyError, match="name the first"):
        tokref.load(last)


def test_roles_and_templates_are_those_that_the_gguf_package_writes(tmp_path):
    writer = package_writer(tmp_path / "model")
    writer.add_eos_token_id(260)
    writer.add_sep_token_id(256)
    writer.add_pad_token_id(999)
    writer.add_chat_template([{"name": n, "template": n[0]} for n in ("default", "tool_use")])
    finish(writer)
    assert our_gguf.metadata(tmp_path / "model") == (
        {"eos_token": (260, "<|end|>"), "sep_token": (256, "ab"), "pad_token": (999, None)},
        {"default": "d", "tool_use": "t"},
    )


@pytest.mark.parametrize("extra", range(8))
def test_fastgpt_finds_what_is_written_by_skipping_as_it_does(tmp_path, extra):
    source = tiny([f"x{n}" for n in range(extra)])
    data = written(source, "fastgpt")
    (at,) = struct.unpack_from("<i", data, 55)
    mark, version, size, *_, ids, text, merge_ids, merge_text, _ = struct.unpack_from(
        "<12i", data, at
    )
    assert (mark, version, size) == (262477463, 2, 260 + extra)
    at += 64
    for count, length in ((ids, text), (merge_ids, merge_text)):
        assert struct.unpack_from(f"<{count}i", data, at)[-1] == length
        at += 4 * count + 32 - 4 * count % 32 + length + -length % 32
    assert struct.unpack_from("<256i", data, at)[32] == ord("Ġ")
    path = saved(tmp_path, data)
    tensors = {tensor.name: tensor.data for tensor in gguf.GGUFReader(path).tensors}
    assert tensors["vocab_txt"].tobytes() == b"a bab cb c"
    assert not any(compare(source, tokref.load(path)).values())
