"""A tokenizer of a few tokens from each family, on which any fault can be tried."""

from base64 import b64encode
from contextlib import suppress

from support.reference_samples import (
    BYTE_LEVEL,
    BYTE_PIECES,
    BYTES,
    RULES,
    added,
    character_map,
    document,
    reference_of,
)
from tokconform.faults.fault import Failure
from tokref import VocabularyError
from tokref.formats import ranks, sentencepiece, vocab_txt
from tokref.formats.sentencepiece import Kind, Piece
from tokref.patterns import families

MAP = b64encode(character_map(RULES)).decode()
MARKS = {"type": "Metaspace", "replacement": "▁"}
TOKENS = BYTES | {"aa": 256, "Ġa": 257, "aaa": 258}
RANKS = ranks.assemble(TOKENS, families.FAMILIES["gpt2"].pattern, {"<s>": 300, "</s>": 301})
MERGE_LIST = reference_of(
    document(
        {"vocab": {t: n for t, n in TOKENS.items() if t != "b"} | {"bb": 98}, "merges": ["a a"]},
        added_tokens=[added("<s>", special=True, lstrip=True), added("  ", single_word=True)],
        normalizer={"type": "NFC"},
        pre_tokenizer=BYTE_LEVEL | {"use_regex": True},
        decoder=BYTE_LEVEL,
    )
)
SCORES = sentencepiece.assemble(
    [
        Piece("<unk>", 0, Kind.UNKNOWN),
        Piece("<s>", 0, Kind.CONTROL),
        *(Piece(text, 0, Kind.BYTE) for text in BYTE_PIECES),
        *(Piece(text, -1, Kind.NORMAL) for text in ("▁", "a", "aa", "▁a")),
    ],
    dummy_prefix=True,
    squeeze=False,
)
WORDS = vocab_txt.read(b"[UNK]\n[CLS]\n[SEP]\na\n##a\n##aa\nb\n'\n", vocab_txt.Casing(True))
UNIGRAM = reference_of(
    document(
        {"type": "Unigram", "unk_id": 0, "vocab": [[t, -1.1] for t in ("<unk>", "▁", "a", "aa")]},
        added_tokens=[added("<s>", special=True)],
        normalizer={"type": "Precompiled", "precompiled_charsmap": MAP},
        pre_tokenizer={"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, MARKS]},
        decoder=MARKS,
    )
)
TEXTS = ["", " ", "aaaa b's <s>  1234\r\n", "\ufeffe\u0301\0🦙\xad<0x41> toString", "a" * 300]
SEQUENCES = [[], [0], [226], [97, 240, 159], [239, 187, 191, 32, 257], [99_999]]


def exercise(tokenizer):
    for op in ("encode", "encode_special", "encode_wrapped"):
        for text in TEXTS:
            with suppress(Failure, VocabularyError):
                getattr(tokenizer, op)(text)
    for op in ("decode", "decode_text", "decode_stream"):
        for ids in SEQUENCES:
            with suppress(Failure, VocabularyError):
                list(getattr(tokenizer, op)(ids))
