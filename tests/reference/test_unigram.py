"""Unigram on random small vocabularies, against both libraries, each with its own arithmetic."""

import json
from dataclasses import replace
from decimal import Decimal

import pytest
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st

from support.reference_samples import (
    BYTE_PIECES,
    RULES,
    document,
    library_of,
    model_file,
    reference_of,
    sentencepiece_of,
    texts,
)
from tokref import Unsupported, VocabularyError, formats
from tokref.formats import json_numbers, sentencepiece, tokenizer_json
from tokref.formats.sentencepiece import Kind

TOKENS = st.lists(st.text("aab▁é", min_size=1, max_size=3), unique=True, max_size=16)
# Halves tie exactly, tenths and thirds tie but for rounding, and the largest force a rebase.
SCORES = st.builds(lambda n, unit: -n * unit, st.integers(1, 9), st.sampled_from([0.5, 0.1, 1 / 3]))
SAMPLES = texts([*"aaaabbé  ▁c中", "aaaaa", "<unk>", "<s>", "e\u0301", "ª", "¨", "\x1c", "İ"], 14)
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}


def attempt(encode, text, error):
    try:
        return encode(text)
    except error:
        return None


@st.composite
def documents(draw):
    byte_pieces = draw(st.sampled_from([[], BYTE_PIECES, BYTE_PIECES[:0x80]]))
    tokens = ["<unk>", *draw(TOKENS)]
    model = {
        "vocab": [[token, draw(SCORES)] for token in tokens] + [[t, 0] for t in byte_pieces],
        "unk_id": draw(st.sampled_from([0, 0, 0, len(tokens) - 1, None])),
        "byte_fallback": draw(st.booleans()),
    }
    return document(pre_tokenizer=draw(st.sampled_from([None, METASPACE]))) | {"model": model}


@given(documents(), SAMPLES)
def test_the_best_path_is_that_of_tokenizers(described, samples):
    reference = reference_of(described)
    (written,) = formats.write(reference, "tokenizer.json").values()
    for library in (library_of(described), tokenizers.Tokenizer.from_buffer(written)):
        for text in samples:
            encoding = attempt(library.encode, text, Exception)
            expected = None if encoding is None else encoding.ids
            for ours in (reference, replace(reference, fast=False)):
                assert attempt(ours.encode, text, VocabularyError) == expected, text


@st.composite
def model_files(draw):
    kinds = st.sampled_from([Kind.NORMAL] * 8 + [Kind.USER_DEFINED, Kind.UNUSED, Kind.CONTROL])
    scale = draw(st.sampled_from([1, 1, 30_001]))
    pieces = [("<unk>", 0, Kind.UNKNOWN), ("<s>", 0, Kind.CONTROL), ("z", -1, Kind.NORMAL)]
    pieces += [(token, draw(SCORES) * scale, draw(kinds)) for token in draw(TOKENS)]
    pieces += [("ªa", 0, Kind.USER_DEFINED)] * draw(st.booleans())
    pieces += [(token, 0, Kind.BYTE) for token in BYTE_PIECES * draw(st.booleans())]
    flags = [draw(st.booleans()) for _ in range(3)]
    return model_file(pieces, flags[0], flags[1], RULES * flags[2], model_type="UNIGRAM")


@given(model_files(), SAMPLES)
def test_the_best_path_is_that_of_sentencepiece(data, samples):
    reference, library = sentencepiece.read(data), sentencepiece_of(data)
    plain = replace(reference, fast=False)
    rewritten = sentencepiece_of(sentencepiece.write(reference)["tokenizer.model"])
    reserved = {token.id for token in reference.added}
    for text in [*samples, "\x1c", "".join(samples) * 6]:
        expected = library.encode(text)
        assert reference.encode(text) == plain.encode(text) == expected, text
        assert rewritten.encode(text) == expected, text
        ids = [n for n in expected if n not in reserved]
        assert reference.decode_text(ids) == library.decode(ids), ids


@given(
    st.builds("-{}.{}e{}".format, st.integers(0, 20), st.integers(0, 10**24), st.integers(-2, 2))
)
@example("-2.0122928619384766")
@example("-1.8446744073709551616")
@example("-3.1e-320")
@example("0.000")
def test_a_score_is_read_as_tokenizers_reads_it(written):
    def library_score(number):
        file = f'{{"model": {{"type": "Unigram", "vocab": [["a", {number}]]}}}}'
        return json.loads(tokenizers.Tokenizer.from_str(file).to_str())["model"]["vocab"][0][1]

    score = json_numbers.read(Decimal(written))
    assert score == library_score(written) == library_score(json_numbers.spell(score))


def test_the_digits_of_a_score_are_taken_from_the_file(tmp_path):
    path = tmp_path / "tokenizer.json"  # both are the same double to a correct parser
    path.write_text(
        '{"model": {"vocab": [["a", -2.0122928619384766], ["b", -2.012292861938476600]]}}'
    )
    listed = json.loads(tokenizers.Tokenizer.from_file(str(path)).to_str())["model"]["vocab"]
    assert tokenizer_json.load(path).model.scores == dict(listed)
    assert len(set(dict(listed).values())) == 2


PIECES = [
    ("<unk>", 0, Kind.UNKNOWN), ("<s>", 0, Kind.CONTROL), ("<bos>", 0, Kind.CONTROL),
    ("<eos>", 0, Kind.CONTROL), ("a", -1, Kind.NORMAL),
]  # fmt: skip


@pytest.mark.parametrize("kind", ["BPE", "UNIGRAM"])
def test_the_file_names_its_bos_and_eos(kind):
    data = model_file(PIECES, model_type=kind, bos_piece="<bos>", eos_piece="<eos>")
    reference = sentencepiece.read(data)
    for file in (data, sentencepiece.write(reference)["tokenizer.model"]):
        library = sentencepiece_of(file)
        assert (library.bos_id(), library.eos_id()) == (2, 3)
        wrapped = library.encode("a", add_bos=True, add_eos=kind == "UNIGRAM")
        assert reference.encode_wrapped("a") == wrapped


def test_neither_arithmetic_is_written_as_the_other():
    single = sentencepiece.read(model_file(PIECES, model_type="UNIGRAM"))
    double = reference_of(document() | {"model": {"vocab": [["a", -1]], "unk_id": 0}})
    for tokenizer, name in ((single, "tokenizer.json"), (double, "sentencepiece")):
        with pytest.raises(VocabularyError, match="round Unigram's sums"):
            formats.write(tokenizer, name)


def test_scores_that_are_no_log_probabilities_are_refused():
    with pytest.raises(Unsupported, match="not logarithms"):
        sentencepiece.read(model_file([*PIECES[:4], ("a", 30, Kind.NORMAL)], model_type="UNIGRAM"))
