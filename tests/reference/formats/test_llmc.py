import struct
from contextlib import suppress
from dataclasses import replace

import pytest
import tiktoken.load
from hypothesis import given
from hypothesis import strategies as st

import tokref
from support.format_samples import TEXTS, mutations, real, saved, tiny, written
from tokconform.vocabularies import Spec, open_vocabulary, probes
from tokref import VocabularyError, bytelevel
from tokref.added import AddedToken
from tokref.formats import llmc
from tokref.patterns import families

TINY = written(tiny(), "llmc")


def llmc_file(tokens, *header):
    padded = struct.pack("<256I", 20240328, *header, *[0] * (255 - len(header)))
    return padded + b"".join(bytes([len(token)]) + token for token in tokens)


@pytest.fixture(scope="module")
def gpt2():
    ranks = tiktoken.load.load_tiktoken_bpe(str(real("gpt2").source.paths[0]))
    specials = {"<|endoftext|>": 50256}
    return tiktoken.Encoding(
        "gpt2", pat_str=families.R50K, mergeable_ranks=ranks, special_tokens=specials
    )


def tokens_of(encoding):
    return [encoding.decode_single_token_bytes(n) for n in range(encoding.n_vocab)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gpt2", "hub-gpt2"])
def test_gpt2_is_written_as_llmc_writes_it(gpt2, name):
    assert written(real(name).reference, "llmc") == llmc_file(tokens_of(gpt2), 2, 50257, 50256)


@pytest.mark.parametrize("header", [(1, 50257), (2, 50257, 50256)])
def test_both_versions_are_read_with_gpt2s_pattern(gpt2, tmp_path, header):
    tokenizer = tokref.load(saved(tmp_path, llmc_file(tokens_of(gpt2), *header)))
    for text in TEXTS:
        assert tokenizer.encode(text) == gpt2.encode_ordinary(text)
        assert tokenizer.encode_special(text) == gpt2.encode(text, allowed_special="all")


def test_another_size_needs_a_pattern(tmp_path):
    path = saved(tmp_path, TINY)
    with pytest.raises(VocabularyError, match=r"260 tokens.*--pattern"):
        tokref.load(path)
    assert tokref.load(path, pattern="gpt2").encode_special("abc<|endoftext|>") == [257, 259]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TINY[:100], "byte 100: the file ends within its header"),
        (TINY[:-3], "byte 1,546: the file ends in token 259 of 260"),
        (TINY[:-14], "byte 1,546: the file ends in token 259"),
        (TINY + b"xx", "byte 1,560: 2 bytes follow"),
        (llmc_file([b"a", b"b"], 3, 2), "byte 4: the version is 3"),
        (llmc_file([b"a", b"b"], 1, 2), "byte 8: version 1 has 50,257"),
        (llmc_file([b"a", b"b"], 2, 2**32 - 1), "byte 8: 4,294,967,295 tokens are promised"),
        (llmc_file([b"a", b"b"], 2, 2, 2), "byte 12: the end-of-text ID"),
        (llmc_file([b"aa", b"", b"b"], 2, 3), "byte 1,027: token 1 is empty"),
        (llmc_file([b"x", b"a", b"a"], 2, 3), "byte 1,028: token 2 repeats"),
        (llmc_file([b"\xff", b"a"], 2, 2), "byte 1,024: the end-of-text token is not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_refused_with_its_place(tmp_path, data, message):
    with pytest.raises(VocabularyError, match=message):
        tokref.load(saved(tmp_path, data), pattern="gpt2")


@given(data=st.data())
def test_mutated_bytes_give_only_vocabulary_errors(tmp_path, data):
    path = saved(tmp_path, data.draw(mutations(TINY, 16)))
    with suppress(VocabularyError):
        assert llmc.read(path, "gpt2").model.vocab


def test_what_the_format_cannot_hold_is_refused():
    end = tiny().added[0]
    runs = ["x" * 2**n for n in range(1, 9)]
    doubling = [f"{run[::2]} {run[::2]}" for run in runs]
    for tokenizer, reason in [
        (tiny(added=(end, AddedToken("<pad>", 260))), "exactly one special token"),
        (tiny(added=(replace(end, lstrip=True),)), "flags"),
        (tiny(merges=["b c", "a b", "ab c"]), "order of their IDs"),
        (tiny(runs, ["a b", "ab c", "b c", *doubling]), "of 256 bytes"),
    ]:
        with pytest.raises(VocabularyError, match=reason):
            written(tokenizer, "llmc")
    with pytest.raises(VocabularyError, match="no token has the ID 100256"):
        written(real("cl100k_base").reference, "llmc", tokens_only=True)


@pytest.mark.parametrize("probe", ["ties", "long-tokens"])
def test_a_probe_keeps_its_tokens(probe):
    assert probe in probes.applicable(real("gpt2"), ["llmc"])
    vocabulary = open_vocabulary(Spec("gpt2", probe=probe, formats=("llmc",)))
    read = tokref.load(vocabulary.files("llmc")[0], pattern="gpt2")
    assert {n: bytelevel.unspell(token) for n, token in read.spellings.items()} == vocabulary.tokens
