"""The files of format 2.0, which tokenizers 1.x saves: some of the others, converted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tokconform.components.bases import first
from tokconform.components.variant import PLAIN, Variant

FIRST = f"version/2.0/{PLAIN}"
# What each tries, and the file of format 1.0 that it is made from. 2.0 spells each otherwise.
CONVERTED = {
    PLAIN: "normalizer/null/plain",
    "BPE": "model/BPE/plain",
    "WordPiece": "model/WordPiece/plain",
    "Unigram": "model/Unigram/plain",
    "WordLevel": "model/WordLevel/plain",
    "byte_level": "pre_tokenizer/ByteLevel/no-use_regex",
    "byte_level-without-Split": "pre_tokenizer/ByteLevel/use_regex=false",
    "piece_normalizer-for-ByteLevel": "pre_tokenizer/ByteLevel/add_prefix_space",
    "piece_normalizer-always": "pre_tokenizer/Metaspace/no-split",
    "piece_normalizer-first": "pre_tokenizer/Metaspace/prepend_scheme=first",
    "piece_normalizer-never": "pre_tokenizer/Metaspace/prepend_scheme=never",
    "piece_normalizer-without-Split": "pre_tokenizer/Metaspace/split=false",
    "piece_normalizer-as-in-T5": "pre_tokenizer/Sequence/as-in-T5",
    "Regex-in-Split": "pre_tokenizer/Split/pattern=Regex",
    "Regex-in-Replace": "normalizer/Replace/pattern=Regex",
    "added_tokens": "added_tokens/AddedToken/special",
    "template": "post_processor/TemplateProcessing/plain",
    "template-with-several-ids": "post_processor/TemplateProcessing/special_tokens=several-ids",
    "template-with-type_id": "post_processor/TemplateProcessing/type_id",
    "decoder-ByteLevel": "decoder/ByteLevel/plain",
    "decoder-Metaspace": "decoder/Metaspace/plain",
    "decoder-Regex": "decoder/Replace/pattern=Regex",
}


def variants(others: Sequence[Variant]) -> Iterator[Variant]:
    for tried, name in CONVERTED.items():
        original = next(variant for variant in others if variant.name == name)
        yield replace(
            original,
            name=f"version/2.0/{tried}",
            option="",
            needs=(name,) if tried == PLAIN else (FIRST, name),
            bases=first("bert") if tried == PLAIN else original.bases,
            format_2=True,
        )
