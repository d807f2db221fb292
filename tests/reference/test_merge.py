"""Merging, on random small vocabularies, plain and fast, against the three libraries."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.reference_samples import (
    BYTE_LEVEL,
    BYTE_PIECES,
    BYTES,
    PANIC,
    RULES,
    answer,
    assert_encodes_alike,
    document,
    every_text,
    library_of,
    model_file,
    reference_of,
    sentencepiece_of,
    texts,
    tiktoken_of,
)
from tokref import Unsupported, VocabularyError, bytelevel
from tokref.formats import ranks, sentencepiece, tokenizer_json
from tokref.formats.sentencepiece import Kind

WORDS = r"[^ ]+| +"
PLAIN_LENGTH = 100  # the plain loop is quadratic, so longer texts go to the fast one alone


@st.composite
def merge_lists(draw, symbols, skip=0, most=14):
    """Tokens and merges. Shuffling makes late operands; drawing twice makes duplicates."""
    tokens, merges = list(symbols), []
    places = st.integers(0, 60)
    for first, second in draw(st.lists(st.tuples(places, places), min_size=2, max_size=most)):
        rights = [token for token in tokens if not skip or token.startswith("##")] or [None]
        left, right = tokens[first % len(tokens)], rights[second % len(rights)]
        if right is not None:
            merges.append([left, right])
            tokens = list(dict.fromkeys([*tokens, left + right[skip:]]))
    return tokens, draw(st.permutations(merges))


@st.composite
def rank_tables(draw):
    tokens, _ = draw(merge_lists(bytelevel.spell("abé".encode())))
    loose = draw(st.lists(st.text("ab", min_size=2, max_size=4), max_size=4))
    longer = draw(st.permutations(sorted({*tokens, *loose} - set(BYTES))))
    return BYTES | {token: 256 + n for n, token in enumerate(longer)}


def with_long_ones(samples):
    """Long enough for each of the loops that tiktoken and the reference switch between."""
    return [*samples, *(("".join(samples).replace(" ", "") * 600)[:n] for n in (40, 100, 600))]


@given(rank_tables(), texts(["a", "b", "é", "ab", " ", "c", "è"]))
@pytest.mark.slow
def test_ranks_merge_as_in_tiktoken(vocab, samples):
    reference, library = ranks.assemble(vocab, WORDS, {}), tiktoken_of(vocab, WORDS)
    exported, plain = library_of(tokenizer_json.document(reference)), replace(reference, fast=False)
    for text in with_long_ones(samples) + every_text("ab", 4):
        expected = library.encode_ordinary(text)
        assert reference.encode(text) == expected
        assert len(text) > PLAIN_LENGTH or plain.encode(text) == expected
        assert exported.encode(text).ids == expected


def test_a_missing_byte_is_an_error_where_tiktoken_panics():
    vocab = {"a": 0, "ab": 1, "bb": 2}
    reference, library = ranks.assemble(vocab, WORDS, {}), tiktoken_of(vocab, WORDS)
    for text in every_text("ab", 5):
        expected = answer(library.encode_ordinary, text)
        if expected is PANIC:
            with pytest.raises(VocabularyError, match="no token for 'b'"):
                reference.encode(text)
        else:
            assert reference.encode(text) == expected


@st.composite
def merge_list_documents(draw):
    byte_level = draw(st.booleans())
    prefix, suffix = draw(st.sampled_from(["", "", "##"])), draw(st.sampled_from(["", "", "</w>"]))
    letters = bytelevel.spell("abé".encode()) if byte_level else "abé"
    marked = sorted({p + c + s for c in letters for p in ("", prefix) for s in ("", suffix)})
    missing = draw(st.sets(st.sampled_from(marked[1:]), max_size=2))
    unknown = draw(st.sampled_from([None, "<unk>", "", "a"]))
    fallback = draw(st.lists(st.sampled_from(["<0xC3>", "<0xA9>", "<0xA8>", "<0x63>", "<0x23>"])))
    symbols = [s for s in marked if s not in missing] + fallback + ["<unk>"]
    tokens, merges = draw(merge_lists(dict.fromkeys(symbols), len(prefix)))
    tokens = dict.fromkeys([*tokens, "", "a", "aba", "bb"])
    model = {
        "vocab": {token: n for n, token in enumerate(draw(st.permutations(list(tokens))))},
        "merges": merges if draw(st.booleans()) else [" ".join(pair) for pair in merges],
        "continuing_subword_prefix": prefix or None,
        "end_of_word_suffix": suffix or None,
        "unk_token": unknown,
        **{flag: draw(st.booleans()) for flag in ("fuse_unk", "byte_fallback", "ignore_merges")},
    }
    return document(model, pre_tokenizer=BYTE_LEVEL if byte_level else None)


@given(merge_list_documents(), texts(["a", "b", "é", "ab", "c", "è"]))
def test_merge_lists_merge_as_in_tokenizers(described, samples):
    reference, library = reference_of(described), library_of(described)
    plain = replace(reference, fast=False)
    for text in with_long_ones(samples) + every_text("ab", 3)[1:]:
        expected = library.encode(text).ids
        assert reference.encode(text) == expected, text
        assert len(text) > PLAIN_LENGTH or plain.encode(text) == expected, text


def test_a_dropped_byte_lets_its_neighbours_merge():
    model = {"vocab": {"Ã": 0, "©": 1, "©Ã": 2, "a": 3, "aa": 4}, "merges": ["© Ã", "a a"]}
    described = document(model, pre_tokenizer=BYTE_LEVEL)
    assert_encodes_alike(reference_of(described), library_of(described), every_text("aé中\4", 4))


def test_a_version_line_among_the_merges_is_skipped():
    model = {"vocab": {"a": 0, "aa": 1}, "merges": ["#version: 0.2", "a a"]}
    assert_encodes_alike(reference_of(document(model)), library_of(document(model)), ["aaa"])


def test_a_prefix_that_the_library_would_cut_by_bytes_is_refused():
    vocab = {"a": 0, "éb": 1, "ab": 2}
    model = {"vocab": vocab, "merges": ["a éb"], "continuing_subword_prefix": "##"}
    assert library_of(document(model)).token_to_id("ab") == 2
    with pytest.raises(Unsupported, match="lacks the prefix"):
        reference_of(document(model))


RESERVED = [("<unk>", 0, Kind.UNKNOWN), ("<s>", 0, Kind.CONTROL)]


@st.composite
def sentencepiece_files(draw):
    tokens, _ = draw(merge_lists("▁abé"))
    missing = draw(st.sets(st.sampled_from("▁abé"), max_size=2))
    kinds = st.sampled_from([Kind.NORMAL] * 12 + [Kind.USER_DEFINED] * 2 + [Kind.UNUSED])
    loose = draw(st.sets(st.sampled_from(["ca", "a b", " ", "<s", "a▁", "aba"]), max_size=2))
    pieces = RESERVED + [
        (token, -draw(st.integers(0, 5)) / 2, draw(kinds))
        for token in dict.fromkeys([*tokens, *sorted(loose)])
        if token not in missing
    ]
    pieces += [(token, 0, Kind.BYTE) for token in BYTE_PIECES * draw(st.booleans())]
    return model_file(pieces, draw(st.booleans()), draw(st.booleans()), RULES * draw(st.booleans()))


@given(
    sentencepiece_files(),
    texts(["a", "b", "é", " ", " ", "▁", "c", "中", "\n", "<s>", "<unk>", "e\u0301", "\x1c"]),
    st.lists(st.lists(st.integers(0, 24), max_size=6), min_size=4, max_size=4),
)
def test_scores_merge_and_decode_as_in_sentencepiece(data, samples, sequences):
    try:
        reference = sentencepiece.read(data)
    except Unsupported as refusal:
        assert "unused piece" in str(refusal) or "squeezed" in str(refusal)
        return
    library, plain = sentencepiece_of(data), replace(reference, fast=False)
    rewritten = sentencepiece_of(sentencepiece.write(reference)["tokenizer.model"])
    for text in with_long_ones(samples):
        expected = library.encode(text)
        assert reference.encode(text) == rewritten.encode(text) == expected, text
        assert len(text) > PLAIN_LENGTH or plain.encode(text) == expected, text
    # The library does not spell out its reserved pieces.
    usable = list(range(len(RESERVED), len(library)))
    usable = usable[:14] + [n for n in usable if library.id_to_piece(n) in SOME_BYTES]
    for sequence in sequences * bool(usable):
        ids = [usable[n % len(usable)] for n in sequence]
        assert reference.decode_text(ids) == library.decode(ids), ids
        assert "".join(reference.decode_stream(ids)) == library.decode(ids), ids


SOME_BYTES = {f"<0x{byte:02X}>" for byte in " é▁".encode() + b"\xff"}


@pytest.mark.parametrize(
    ("pieces", "reason"),
    [
        ([("a", 0, Kind.NORMAL), ("xa", 0, Kind.UNUSED)], "unused piece 'xa'"),
        ([("x", 0, Kind.CONTROL)], "reserved piece 'x'"),
        ([("<0xab>", 0, Kind.NORMAL), *((t, 0, Kind.BYTE) for t in BYTE_PIECES)], "like a byte"),
    ],
)
def test_odd_sentencepiece_models_are_refused_by_name(pieces, reason):
    data = model_file(RESERVED + pieces)
    assert len(sentencepiece_of(data)) == len(RESERVED + pieces)
    with pytest.raises(Unsupported, match=reason):
        sentencepiece.read(data)
