"""Small vocabularies for the reference's tests, and the same ones in the real libraries."""

import json
import tempfile
from functools import cache
from itertools import accumulate, product
from pathlib import Path

import pytest
import sentencepiece
import tiktoken
import tokenizers
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2

from tokref import VocabularyError, bytelevel
from tokref.formats import tokenizer_json
from tokref.formats.sentencepiece import Kind

BYTES = {char: byte for byte, char in enumerate(bytelevel.ALPHABET)}  # ID = byte
BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]
BYTE_LEVEL = {
    "type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False,
}  # fmt: skip
FLAGS = ("special", "normalized", "lstrip", "rstrip", "single_word")
PANIC = object()
# A small character map: keys that begin other keys, expansions, contractions and deletions.
RULES = (
    ("ª", "a"), ("ª\u0301", "á"), ("e\u0301", "é"), ("½", "1/2"), ("ﬁ", "fi"), ("¨", " \u0308"),
    ("\u200b", ""), ("\x1c", ""), ("\n", " "), ("\r", " "), ("\u3000", " "), ("▁", " "),
    ("\u1100\u1161", "가"), ("İ", "i "),
)  # fmt: skip


def answer(call, *arguments, **options):
    """What a library returns, or PANIC. A Rust panic is not an `Exception`."""
    try:
        return call(*arguments, **options)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return PANIC


def texts(fragments, most=10, count=6):
    text = st.lists(st.sampled_from(fragments), max_size=most).map("".join)
    return st.lists(text, min_size=count, max_size=count)


def every_text(alphabet, longest):
    return ["".join(t) for size in range(longest + 1) for t in product(alphabet, repeat=size)]


def added(content, **flags):
    return {"id": 0, "content": content, **dict.fromkeys(FLAGS, False), **flags}


def split_on(source, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": source}, "behavior": behavior, "invert": invert}


def document(model=None, **components):
    return {
        "version": "1.0",
        "added_tokens": [],
        **dict.fromkeys(tokenizer_json.PIPELINE),
        **components,
        "model": {"type": "BPE", "vocab": BYTES, "merges": [], **(model or {})},
    }


def reference_of(document):
    return tokenizer_json.read(json.loads(json.dumps(document)))


def library_of(document):
    return tokenizers.Tokenizer.from_str(json.dumps(document))


def tiktoken_of(vocab, pattern, specials=None):
    ranks = {bytelevel.unspell(token): rank for token, rank in vocab.items()}
    return tiktoken.Encoding(
        "test", pat_str=pattern, mergeable_ranks=ranks, special_tokens=specials or {}
    )


def sentencepiece_of(data):
    return sentencepiece.SentencePieceProcessor(model_proto=data)


@cache
def character_map(rules):
    """Compiled by sentencepiece itself."""
    sentencepiece.set_min_log_level(2)
    rows = ("\t".join(" ".join(f"{ord(c):X}" for c in side) for side in rule) for rule in rules)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rules.tsv")
        path.write_text("".join(row + "\n" for row in rows))
        spec = sentencepiece.SentencePieceNormalizer(
            rule_tsv=str(path)
        ).serialized_normalizer_spec()
    return sentencepiece_model_pb2.NormalizerSpec.FromString(spec).precompiled_charsmap


def model_file(pieces, dummy_prefix=True, squeeze=False, rules=(), **trainer_spec):
    """Written by the library's own classes, not by the code under test."""
    model = sentencepiece_model_pb2.ModelProto(trainer_spec={"model_type": "BPE", **trainer_spec})
    for text, score, kind in pieces:
        model.pieces.add(piece=text, score=score, type=kind)
    model.trainer_spec.byte_fallback = any(kind is Kind.BYTE for *_, kind in pieces)
    model.normalizer_spec.add_dummy_prefix = dummy_prefix
    model.normalizer_spec.remove_extra_whitespaces = squeeze
    if rules:
        model.normalizer_spec.precompiled_charsmap = character_map(rules)
    return model.SerializeToString()


def assert_encodes_alike(reference, library, texts):
    for text in texts:
        for ours, as_text, wrapped in (
            (reference.encode, True, False),
            (reference.encode_special, False, False),
            (reference.encode_wrapped, False, True),
        ):
            library.encode_special_tokens = as_text
            expected = answer(library.encode, text, add_special_tokens=wrapped)
            if expected is not PANIC:
                assert ours(text) == expected.ids, (ours.__name__, text)


def assert_offsets_alike(reference, library, texts):
    library.encode_special_tokens = False
    for text in texts:
        encoding = answer(library.encode, text, add_special_tokens=False)
        if encoding is not PANIC:
            edges = list(accumulate((len(char.encode()) for char in text), initial=0))
            spans = [(edges[start], edges[end]) for start, end in encoding.offsets]
            expected = [(n, *span) for n, span in zip(encoding.ids, spans, strict=True)]
            assert reference.encode_offsets(text) == expected, ascii(text)


def assert_cuts_alike(reference, library, first, second, limits):
    """A limit that the reference refuses must be one that the library does not keep to."""
    library.encode_special_tokens = False
    for limit in limits:
        library.enable_truncation(limit) if limit else library.no_truncation()
        single, pair = answer(library.encode, first), answer(library.encode, first, second)
        library.no_truncation()
        if limit and single is not PANIC:
            if limit < library.num_special_tokens_to_add(False):
                with pytest.raises(VocabularyError, match="no room"):
                    reference.encode_truncated(first, limit)
            else:
                assert reference.encode_truncated(first, limit) == single.ids, (first, limit)
        if pair is PANIC or 0 < limit < library.num_special_tokens_to_add(True):
            with pytest.raises(VocabularyError, match=r"no room|how to wrap a pair"):
                reference.encode_pair(first, second, limit)
        else:
            expected = list(zip(pair.ids, pair.type_ids, strict=True))
            assert reference.encode_pair(first, second, limit) == expected, (first, second, limit)


def assert_decodes_alike(reference, library, sequences):
    for ids in sequences:
        expected = answer(library.decode, ids, skip_special_tokens=False)
        if expected is not PANIC:
            assert reference.decode_text(ids) == expected, ids
            assert "".join(reference.decode_stream(ids)) == expected, ids
            assert reference.decode(ids) == expected.encode() or "\ufffd" in expected, ids
        if (expected := answer(library.decode, ids, skip_special_tokens=True)) is not PANIC:
            assert reference.decode_plain(ids) == expected, ids
