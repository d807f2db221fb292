"""Added tokens and every component of tokenizer.json, in random pipelines, against tokenizers."""

from base64 import b64encode
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.reference_samples import (
    BYTE_LEVEL,
    BYTE_PIECES,
    BYTES,
    FLAGS,
    PANIC,
    RULES,
    added,
    answer,
    assert_decodes_alike,
    assert_encodes_alike,
    character_map,
    document,
    every_text,
    library_of,
    reference_of,
    texts,
    tiktoken_of,
)
from tokref import Unsupported
from tokref.formats import ranks
from tokref.patterns import families
from tokref.split import Behavior

FRAGMENTS = [
    *"ab AB  \n\t12.,!'_-#▁", "é", "e\u0301", "\u0301", "\u0334", "İ", "Σ", "ß", "ﬁ", "²", "½",
    "中", "あ", "ー", "я", "한", "\xa0", "\x85", "\u3000", "\u200b", "\ufffd", "\0", "\x1c",
    "😀", "\u0378", "'s", "<s>", "¨",
]  # fmt: skip
flag = st.booleans()


def of(kind, **fields):
    drawn = {k: v if isinstance(v, st.SearchStrategy) else pick(*v) for k, v in fields.items()}
    return st.fixed_dictionaries({"type": st.just(kind), **drawn})


def pick(*values):
    return st.sampled_from(values)


def chains(key, step, most=3):
    steps = st.lists(step, min_size=1, max_size=most)
    return st.one_of(step, of("Sequence", **{key: steps}))


SOUGHT = pick(
    *({"String": text} for text in (" ", "a", "ab", "▁", ".", "é", "  ", "")),
    *({"Regex": source} for source in (r"\s+", " {2,}", r"\p{L}", r"\d|a", "^.", r"\w$", "[^a]")),
)
BEHAVIOR = pick(*(behavior.value for behavior in Behavior))
REPLACE = of("Replace", pattern=SOUGHT, content=["", " ", "▁", "ba", "\\1$0"])
METASPACE = of(
    "Metaspace",
    replacement="▁▁a ",
    prepend_scheme=["always", "first", "never"],
    split=[True, False, None],
)
BYTE_LEVELS = of("ByteLevel", add_prefix_space=flag, trim_offsets=flag, use_regex=flag)
NORMALIZER = st.one_of(
    *map(of, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]),
    REPLACE,
    of("Precompiled", precompiled_charsmap=[b64encode(character_map(RULES)).decode()]),
    of("Prepend", prepend=["▁", " ", "ab", ""]),
    of("Strip", strip_left=flag, strip_right=flag),
    of(
        "BertNormalizer", clean_text=flag, handle_chinese_chars=flag, lowercase=flag,
        strip_accents=[None, True, False],
    ),
)  # fmt: skip
PRE_TOKENIZER = st.one_of(
    *map(of, ["Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts"]),
    BYTE_LEVELS,
    METASPACE,
    of("Split", pattern=SOUGHT, behavior=BEHAVIOR, invert=flag),
    of("Punctuation", behavior=BEHAVIOR),
    of("Digits", individual_digits=flag),
    of("CharDelimiterSplit", delimiter=" a▁"),
    of("FixedLength", length=[1, 2, 5]),
)
MARK = {"SpecialToken": {"id": "m", "type_id": 0}}
TEXT, OTHER_TEXT = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
POST_PROCESSOR = st.one_of(
    BYTE_LEVELS,
    of("BertProcessing", cls=[["c", 1]], sep=[["s", 2]]),
    of(
        "RobertaProcessing", cls=[["c", 3]], sep=[["s", 4]], trim_offsets=flag,
        add_prefix_space=flag,
    ),
    of(
        "TemplateProcessing",
        single=[[TEXT], [MARK, TEXT], [TEXT, MARK], [MARK, TEXT, MARK, MARK], [TEXT, TEXT], [MARK]],
        pair=[[TEXT, OTHER_TEXT], [OTHER_TEXT, MARK, TEXT]],
        special_tokens=[
            {"m": {"id": "m", "ids": ids, "tokens": ["m"] * len(ids)}} for ids in ([5], [6, 7], [])
        ],
    ),
)  # fmt: skip
DECODER = st.one_of(
    *map(of, ["ByteFallback", "Fuse"]),
    BYTE_LEVELS,
    REPLACE,
    METASPACE,
    of("Strip", content=" a▁", start=[0, 1, 2], stop=[0, 0, 1, 2]),
    of("BPEDecoder", suffix=["</w>", "a", ""]),
    of("WordPiece", prefix=["##", "a", ""], cleanup=flag),
    of("CTC", pad_token=["<s>", "a", ""], word_delimiter_token=["▁", "b", ""], cleanup=flag),
)
DECODED = [
    "a", "b", "aa", "▁", "▁a", "▁▁", "a▁b", " ", " a ", "##a", "a</w>", "</w>", "Ġ", "Ġa", "Ã", "©",
    "ä¸", "Ń", "中", "é x", "", ".", "n't", "' ", "do not", "<s>", "<0x20>", "<0x61>", "<0xC3>",
    "<0xa9>", "<0xFF>", "<0x+A>", "<0x", "41>",
]  # fmt: skip
BERT_FLAGS = {"clean_text": True, "handle_chinese_chars": True, "lowercase": True}
# Nothing is lost, and the word mark shows in the IDs where each piece ends.
REVEALING = {
    "vocab": {token: n for n, token in enumerate(BYTE_PIECES)},
    "byte_fallback": True,
    "end_of_word_suffix": "|",
}


def added_tokens(fragments, most):
    content = st.lists(st.sampled_from(fragments), min_size=1, max_size=2).map("".join)
    return st.lists(st.builds(added, content, **dict.fromkeys(FLAGS, flag)), max_size=most)


def both(described):
    """The reference and the library, or None where the first has said why it cannot follow."""
    try:
        return reference_of(described), library_of(described)
    except Unsupported as refusal:
        reasons = ("'first' scheme", "normalize", "post-processor")
        assert any(reason in str(refusal) for reason in reasons), refusal
        return None


AROUND = [*"abAx_ \n", "é", "e\u0301", "²", "\x85", "\x1c", "\u200d"]


@given(
    added_tokens(AROUND[:9], 5),
    pick(None, {"type": "NFC"}, {"type": "Lowercase"}, {"type": "Prepend", "prepend": " "}),
    flag,
    st.data(),
)
def test_added_tokens_are_cut_out_as_in_tokenizers(tokens, normalizer, prefix_space, data):
    described = document(
        added_tokens=tokens,
        normalizer=normalizer,
        pre_tokenizer=BYTE_LEVEL | {"add_prefix_space": prefix_space},
        decoder=BYTE_LEVEL,
    )
    if pair := both(described):
        samples = data.draw(texts([token["content"] for token in tokens] * 3 + AROUND, 7))
        assert_encodes_alike(*pair, samples)
        assert_decodes_alike(*pair, [[n] for n in pair[1].get_added_tokens_decoder()])


@given(st.sets(pick("<a>", "<b>", "a>", "é!", "> <", "\n")), texts([*"<>ab \n!é", "<a>", "<b>"]))
def test_special_tokens_are_cut_out_as_in_tiktoken(names, samples):
    specials = {name: 300 + n for n, name in enumerate(sorted(names))}
    vocab = BYTES | {"ĠĠ": 256}
    reference = ranks.assemble(vocab, families.GPT2, specials)
    library = tiktoken_of(vocab, families.GPT2, specials)
    for text in samples:
        ids = library.encode(text, allowed_special="all")
        assert reference.encode_special(text) == reference.encode_wrapped(text) == ids
        assert reference.encode(text) == library.encode_ordinary(text)
        assert reference.decode(ids[1:]) == library.decode_bytes(ids[1:])
        assert reference.decode_text(ids[1:]) == library.decode(ids[1:])


@given(chains("normalizers", NORMALIZER), texts(FRAGMENTS))
def test_normalizers(normalizer, samples):
    described = document(REVEALING, normalizer=normalizer)
    reference, library = reference_of(described), library_of(described)
    plain = replace(reference, fast=False)
    for text in samples:
        if (expected := answer(library.normalizer.normalize_str, text)) is not PANIC:
            assert reference.normalize(text) == plain.normalize(text) == expected, text


@given(chains("pretokenizers", PRE_TOKENIZER), texts(FRAGMENTS))
def test_pre_tokenizers(pre_tokenizer, samples):
    if pair := both(document(REVEALING, pre_tokenizer=pre_tokenizer)):
        assert_encodes_alike(*pair, samples)
        assert_encodes_alike(replace(pair[0], fast=False), pair[1], samples)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("behavior", Behavior)
@pytest.mark.parametrize("sought", ["-", ""])
def test_every_split_behaviour_on_every_short_text(sought, behavior, invert):
    step = {"type": "Split", "pattern": {"String": sought}, "behavior": behavior, "invert": invert}
    described = document(REVEALING, pre_tokenizer=step)
    for fast in (True, False):
        reference = replace(reference_of(described), fast=fast)
        assert_encodes_alike(reference, library_of(described), every_text("a-", 5))


@pytest.mark.parametrize(
    "components",
    [
        {"normalizer": {"type": "Bert", **BERT_FLAGS}},
        {"normalizer": BERT_FLAGS},
        {"normalizer": {"normalizers": [{"strip_left": True, "strip_right": False}]}},
        {"normalizer": {"prepend": "x"}},
        {"normalizer": {"type": "Other", "pattern": {"Regex": ""}, "content": "x"}},
        {"post_processor": {"cls": ["c", 1], "sep": ["s", 2]}},
        {"post_processor": {"single": [TEXT], "pair": [], "special_tokens": {}}},
        {"decoder": {"suffix": "a"}},
        {"decoder": {"prefix": "a", "cleanup": True}},
        {"decoder": {"content": "a", "start": 1, "stop": 0}},
        {"decoder": {"pattern": {"String": ""}, "content": "x"}},
        {"decoder": {"pad_token": "a", "word_delimiter_token": "b", "cleanup": True}},
    ],
    ids=str,
)
def test_a_component_with_no_type_or_another_is_known_by_its_settings(components):
    reference, library = both(document(**components))
    assert_encodes_alike(reference, library, ["", " aB\xc9 "])
    assert_decodes_alike(reference, library, [[], [97, 98, 97, 46]])


@given(chains("processors", POST_PROCESSOR))
def test_post_processors(post_processor):
    if pair := both(document(post_processor=post_processor)):
        assert_encodes_alike(*pair, ["", "ab"])


@given(
    st.none() | chains("decoders", DECODER, 4),
    st.lists(st.lists(st.integers(0, len(DECODED) - 1), max_size=6), min_size=8, max_size=8),
)
def test_decoders(decoder, sequences):
    described = document({"vocab": {t: n for n, t in enumerate(DECODED)}}, decoder=decoder)
    assert_decodes_alike(reference_of(described), library_of(described), sequences)


@given(
    added_tokens(["a", "b", " ", "<s>", "é", "A"], 2),
    st.none() | chains("normalizers", NORMALIZER, 2),
    st.none() | METASPACE | chains("pretokenizers", PRE_TOKENIZER),
    st.none() | POST_PROCESSOR,
    st.none() | chains("decoders", DECODER),
    texts(FRAGMENTS),
)
def test_whole_pipelines(tokens, normalizer, pre_tokenizer, post_processor, decoder, samples):
    described = document(
        REVEALING, added_tokens=tokens, normalizer=normalizer, pre_tokenizer=pre_tokenizer,
        post_processor=post_processor, decoder=decoder,
    )  # fmt: skip
    if pair := both(described):
        assert_encodes_alike(*pair, samples)
        assert_decodes_alike(*pair, map(pair[0].encode_wrapped, samples))
