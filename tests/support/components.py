"""Hypothesis strategies for the components of tokenizer.json."""

from base64 import b64encode

from hypothesis import strategies as st

from support.reference_samples import FLAGS, RULES, added, character_map, library_of, reference_of
from tokref import Unsupported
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
MARK = {"SpecialToken": {"id": "m", "type_id": 2}}
TEXT, OTHER_TEXT = ({"Sequence": {"id": name, "type_id": n}} for name, n in (("A", 0), ("B", 3)))
POST_PROCESSOR = st.one_of(
    BYTE_LEVELS,
    of("BertProcessing", cls=[["c", 1]], sep=[["s", 2]]),
    of("RobertaProcessing", cls=[["c", 1]], sep=[["s", 2]], trim_offsets=flag),  # read as Bert's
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


def added_tokens(fragments, most):
    content = st.lists(st.sampled_from(fragments), min_size=1, max_size=2).map("".join)
    return st.lists(st.builds(added, content, **dict.fromkeys(FLAGS, flag)), max_size=most)


def both(described):
    """The reference and the library, or None where the first has said why it cannot follow."""
    try:
        return reference_of(described), library_of(described)
    except Unsupported as refusal:
        reasons = ("normalize", "post-processor")
        assert any(reason in str(refusal) for reason in reasons), refusal
        return None
