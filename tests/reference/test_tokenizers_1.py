"""The reference and format 2.0, held to the real tokenizers 1.x."""

import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from support import components, tokenizers_1, toy_tokenizers
from support.reference_samples import BYTES, FLAGS, added, document, library_of, reference_of
from tokref import Unsupported, VocabularyError, formats, load
from tokref.formats.json_versions import as_format_1, as_format_2
from tokref.tokenizers_1 import as_tokenizers_1

# The last ones are characters that only 1.x knows: punctuation, a digit, a letter that
# decomposes, and two marks.
FRAGMENTS = [*components.FRAGMENTS, *"\u2e43\U0001246f\U0001ccd6\u07fd\u0897"]
TEXTS = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join), min_size=6)
FALLING_BACK = {
    "vocab": {f"<0x{n:02X}>": n for n in range(256)} | {"a": 256, "▁": 257, "▁a": 258, "aa": 259},
    "merges": ["▁ a", "a a"],
    "byte_fallback": True,
}
SPELLING_BYTES = {"vocab": BYTES | {"aa": 256, "Ġa": 257}, "merges": ["a a", "Ġ a"]}
# Each piece is one unknown token here, so the IDs show where the cuts are.
COUNTING = {"vocab": {"?": 0, "a": 1, "b": 2}, "merges": [], "unk_token": "?", "fuse_unk": True}


@pytest.fixture(scope="module")
def real():
    with tokenizers_1.running() as ask:
        yield ask


@st.composite
def documents(draw):
    def maybe(strategy):
        return draw(st.none() | strategy)

    pre_tokenizer = maybe(components.chains("pretokenizers", components.PRE_TOKENIZER, 2))
    models = [SPELLING_BYTES] if "ByteLevel" in str(pre_tokenizer) else [FALLING_BACK, COUNTING]
    return document(
        draw(st.sampled_from(models)),
        added_tokens=draw(components.added_tokens(["a", "b", " ", "\n", "<s>", "é"], 3)),
        normalizer=maybe(components.NORMALIZER),
        pre_tokenizer=pre_tokenizer,
        post_processor=maybe(components.POST_PROCESSOR),
        decoder=maybe(components.DECODER),
    )


def answers(tokenizer, texts, lists):
    return {
        "encode": [tokenizer.encode(text) for text in texts],
        "encode_wrapped": [tokenizer.encode_wrapped(text) for text in texts],
        "encode_pair": [list(map(list, tokenizer.encode_pair(text, texts[0]))) for text in texts],
        "decode_text": [tokenizer.decode_text(ids) for ids in lists],
        "decode_plain": [tokenizer.decode_plain(ids) for ids in lists],
    }


@pytest.mark.slow
@given(documents(), TEXTS)
def test_any_pipeline_in_either_format_answers_as_the_library_does(real, described, texts):
    contents = [token["content"] for token in described["added_tokens"]]
    assume(len(set(contents)) == len(contents))
    try:
        reference = as_tokenizers_1(reference_of(described))
    except Unsupported:
        assume(False)
    lists = [reference.encode_special(text) for text in texts]
    assume(theirs := real(described, texts, lists))
    saved = theirs.pop("saved")
    assert answers(reference, texts, lists) == theirs
    assert answers(as_tokenizers_1(reference_of(saved)), texts, lists) == theirs
    library_of(as_format_1(saved))  # 0.23 loads it
    assume(reference.post_processor == reference_of(described).post_processor)  # which is written
    try:
        written = as_format_2(described)
    except VocabularyError:
        assert "ByteLevel" in str(described["pre_tokenizer"])  # 1.x moves digits before it
    else:
        assert real(written, texts, lists) | {"saved": 0} == theirs | {"saved": 0}


@pytest.mark.parametrize("name", ["RANKS", "MERGE_LIST", "WORDS", "UNIGRAM"])
def test_each_family_is_written_and_read_back(real, tmp_path, name):
    tokenizer, texts = getattr(toy_tokenizers, name), ["aaaa b's  aa", " a\n"]
    (data,) = formats.write(tokenizer, "tokenizer.json-2.0").values()
    assert json.loads(data)["version"] == "2.0"
    theirs = real(json.loads(data), texts)
    assert theirs["encode_wrapped"] == list(map(tokenizer.encode_wrapped, texts))
    (tmp_path / "tokenizer.json").write_text(json.dumps(theirs["saved"]))
    assert list(map(load(tmp_path).encode_wrapped, texts)) == theirs["encode_wrapped"]


def second(model=COUNTING, **parts):
    return as_format_2(document(model)) | parts


def regex(source, syntax="fancy_regex"):
    return {"type": "Split", "pattern": {"Regex": {"pattern": source, "syntax": syntax}}}


WORDS = {"type": "WordPiece", "vocab": {"?": 0, "a": 1, "##a": 2}, "unk_token": "?"}
WORDS |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": None}


@pytest.mark.parametrize(
    "described",
    [
        second(piece_normalizer={"type": "PrefixSpace"}, pre_tokenizer=regex(r"\p{L}+")),
        second(pre_tokenizer=regex(r"[ab]{1,3}+", "oniguruma")),
        second(pre_tokenizer={"type": "Digits"}, role_to_token={"unk_token": "?"}),
        second(WORDS),
        second(added_tokens=[added("b", **dict.fromkeys(FLAGS, False)) | {"control": True}]),
    ],
)
def test_what_only_format_2_can_say(real, described):
    texts = ["a 12ab-a", "a" * 200, " abab"]
    expected = real(described, texts)["encode"]
    assert list(map(reference_of(described).encode, texts)) == expected
    assert [library_of(as_format_1(described)).encode(text).ids for text in texts] == expected


@pytest.mark.parametrize(
    ("described", "words"),
    [
        (second() | {"version": "3.0"}, "version '3.0'"),
        ({"version": "2.1", "added_tokens": [], "models": []}, "version '2.1'"),
        (second(pre_tokenizer=regex("a$")), "no equal of its fancy_regex pattern"),
        (second(pre_tokenizer=regex("a", "pcre")), "oniguruma or fancy_regex"),
        (second(piece_normalizer={"type": "Other"}), "neither Metaspace nor PrefixSpace"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, described, words):
    (tmp_path / "tokenizer.json").write_text(json.dumps(described))
    with pytest.raises(VocabularyError, match=words):
        load(tmp_path)


def test_what_format_2_cannot_hold_is_refused():
    steps = [{"type": "Whitespace"}, {"type": "Metaspace", "replacement": "▁"}]
    described = document(COUNTING, pre_tokenizer={"type": "Sequence", "pretokenizers": steps})
    with pytest.raises(VocabularyError, match="no place for Metaspace"):
        as_format_2(described)
