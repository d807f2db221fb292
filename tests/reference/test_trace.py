"""The trace of the stages, decoding as a stream, and the seams at which a stage is replaced."""

import json
from dataclasses import dataclass, replace
from itertools import accumulate

import pytest
import typer
from hypothesis import given

from support import vocab
from support.reference_samples import (
    BYTE_LEVEL,
    BYTES,
    RULES,
    added,
    document,
    library_of,
    model_file,
    reference_of,
    texts,
)
from tokconform.cli import explain
from tokconform.vocabularies.resolve import Spec, open_vocabulary
from tokref import VocabularyError
from tokref.formats import ranks, sentencepiece
from tokref.formats.sentencepiece import Kind
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.split import Split

DESCRIBED = document(
    {"vocab": BYTES | {"Ã©": 256, "Ġa": 257}, "merges": ["Ã ©", "Ġ a"]},
    added_tokens=[added("<s>", special=True), added("café", normalized=True)],
    normalizer={"type": "NFC"},
    pre_tokenizer=BYTE_LEVEL | {"use_regex": True},
    post_processor={"type": "BertProcessing", "cls": ["<s>", 258], "sep": ["<s>", 258]},
    decoder=BYTE_LEVEL,
)


@given(texts(["a", " ", "é", "e\u0301", "caf", "<s>", "中", "!"]))
def test_each_stage_of_a_trace_tiles_its_text(samples):
    reference, library = reference_of(DESCRIBED), library_of(DESCRIBED)
    for text in samples:
        trace = reference.trace(text)
        normalized = library.normalizer.normalize_str(text)
        wholes = [text, normalized, normalized, normalized, f"<s>{normalized}<s>"]
        for parts, whole in zip(trace, wholes, strict=True):
            assert b"".join(part.data for part in parts) == whole.encode()
            starts = accumulate((len(part.data) for part in parts), initial=0)
            assert [part.offset for part in parts] == list(starts)[:-1]
        assert [part.id for part in trace.wrap] == library.encode(text).ids
        assert {part.offset for part in trace.split} <= {part.offset for part in trace.merge}


def test_a_trace_says_where_each_part_came_from():
    trace = reference_of(DESCRIBED).trace("e\u0301 a<s>中")
    assert [part.source for part in trace.normalize] == [(0, 5), (5, 8), (8, 11)]
    tokens = [(0, 1), (3, 5), (5, 8), (8, 11), (8, 11), (8, 11)]
    assert [part.source for part in trace.wrap] == [None, *tokens, None]
    assert trace.merge[1] == (2, b" a", 257)


@pytest.mark.parametrize("kind", ["BPE", "UNIGRAM"])
def test_a_trace_follows_sentencepiece_through_its_map_and_its_spaces(kind):
    pieces = [("<unk>", 0, Kind.UNKNOWN), *((text, -1, Kind.NORMAL) for text in "▁aá")]
    reference = sentencepiece.read(model_file(pieces, True, True, RULES, model_type=kind))
    text = " ª\u0301\n  中文a "
    parts = [(p.data, text.encode()[slice(*p.source)]) for p in reference.trace(text).merge]
    assert [(data.decode(), source.decode()) for data, source in parts] == [
        ("▁", "ª\u0301"), ("á", "ª\u0301"), ("▁", "\n"), ("<unk>", "中文"), ("a", "a"),
    ]  # fmt: skip


def test_explain_shows_where_each_token_came_from(tmp_path, capsys):
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(DESCRIBED))
    with pytest.raises(typer.Exit):
        explain.command(str(path), "é a")
    assert 'from bytes    256@0-2:"é" 257@2-4:" a"\n' in capsys.readouterr().out


def test_a_trace_can_read_special_tokens_as_text():
    reference = reference_of(DESCRIBED)
    assert [part.data for part in reference.trace("<s>", special=False).split] == [b"<", b"s", b">"]
    assert [part.id for part in reference.trace("<s>").split] == [258]


def chunks_by_id(tokenizer, ids):
    """Each chunk, with the number of IDs that had been read when it came."""
    read = []
    feed = (read.append(n) or n for n in ids)
    return [(len(read), chunk) for chunk in tokenizer.decode_stream(feed)]


def test_a_byte_level_stream_holds_back_only_an_unfinished_character():
    ids = "a中".encode() + b"\xe4b\xe4"
    chunks = chunks_by_id(reference_of(DESCRIBED), ids)
    assert chunks == [(1, "a"), (4, "中"), (6, "\ufffdb"), (7, "\ufffd")]


def test_a_sentencepiece_stream_does_not_wait_for_the_end_of_a_run_of_bytes():
    reference = open_vocabulary(Spec(vocab("mistral-v1"))).reference
    pieces = ["▁a", "<0xC3>", "<0xA9>", "<0xC3>", "<0xA9>", "▁a"]
    chunks = chunks_by_id(reference, [reference.model.vocab[piece] for piece in pieces])
    assert chunks == [(1, "a"), (3, "é"), (5, "é"), (6, " a")]


def test_exact_bytes_survive_a_chain_of_decoders():
    chain = {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, BYTE_LEVEL]}
    reference = reference_of(document({"vocab": {"<0xFF>": 0}}, decoder=chain))
    assert reference.decode([0]) == b"\xff"


def test_an_unknown_id_is_named():
    with pytest.raises(VocabularyError, match="no token with ID 999"):
        reference_of(DESCRIBED).decode([97, 999])


def test_splitting_goes_through_the_labels():
    @dataclass(frozen=True)
    class AllLetters(Pattern):
        def label(self, text):
            return "a" * len(text)

    pattern = AllLetters(families.GPT2, Dialect.RUST)
    tokenizer = replace(ranks.assemble(BYTES, families.GPT2, {}), splitters=(Split(pattern),))
    assert tokenizer.split("a b!", True) == ["a b!"]
    assert pattern.spans("a b!") == [(0, 4)]
