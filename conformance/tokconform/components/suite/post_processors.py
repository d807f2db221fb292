"""The files for `post_processor`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tokconform.components.bases import BERT_TEMPLATE, IdOf, first, special, template
from tokconform.components.variant import (
    ABSENT,
    PLAIN,
    Variant,
    chain,
    component,
    null,
    pairs,
    sequence,
    texts,
)
from tokconform.core.operations import Op

INPUTS = texts("a", "", "a b") + pairs(("a", "b"), ("a b", "c d"))
OFFSETS = texts("a", "a b", " a", " a b ", "a  b", ops=[Op.ENCODE_OFFSETS])
WRAPPING = {"added_tokens": special("[CLS]", "[SEP]")}
MARKS = {"sep": ["[SEP]", IdOf("[SEP]")], "cls": ["[CLS]", IdOf("[CLS]")]}
SWAPPED = {"sep": MARKS["cls"], "cls": MARKS["sep"]}

processor = partial(component, "post_processor", beside=WRAPPING, bases=first("bert"))

TEMPLATE = processor("TemplateProcessing", INPUTS, chosen=BERT_TEMPLATE)
BERT = processor("BertProcessing", INPUTS, chosen=MARKS)


def variants() -> Iterator[Variant]:
    yield null("post_processor", INPUTS)
    yield BERT
    yield from (BERT.but(name, {name: SWAPPED[name]}, control=BERT.value) for name in MARKS)
    yield from _templates()

    trimming = {"trim_offsets": True, "add_prefix_space": True}
    roberta = processor("RobertaProcessing", INPUTS + OFFSETS, trimming, MARKS, bases=first())
    yield roberta
    yield from (
        roberta.but(name, {name: SWAPPED[name]}, control=roberta.value, requests=INPUTS)
        for name in MARKS
    )
    yield from roberta.vary("trim_offsets", False)
    yield from roberta.vary("add_prefix_space", False)

    defaults = {**trimming, "use_regex": True}
    byte_level = processor(
        "ByteLevel", INPUTS + OFFSETS, defaults, bases=first(), beside={}, control=ABSENT
    )
    yield byte_level
    yield from byte_level.vary("trim_offsets", False)
    yield from byte_level.vary("add_prefix_space", False)
    yield from byte_level.vary("use_regex", False, control=ABSENT)
    yield byte_level.without("use_regex")

    for wrapper in (TEMPLATE, BERT):
        yield sequence(PLAIN, INPUTS, wrapper, bases=wrapper.bases)
        yield sequence("as-in-Llama-3", INPUTS + OFFSETS, byte_level, wrapper)
        yield sequence("reverse-order", INPUTS + OFFSETS, wrapper, byte_level)
        nested = chain("post_processor", chain("post_processor", wrapper.value))
        yield sequence("nested", INPUTS, wrapper, value=nested, bases=wrapper.bases)
        yield sequence("empty", INPUTS, wrapper, value=chain("post_processor"), control=ABSENT)


def _templates() -> Iterator[Variant]:
    yield TEMPLATE
    single, pair = "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"
    for option, tried, value in (
        ("single", "single=start-only", template("[CLS] $A", pair)),
        ("single", "single=end-only", template("$A [SEP]", pair)),
        ("single", "single=text-only", template("$A", pair)),
        ("single", "single=several-tokens", template("[SEP] [CLS] $A [SEP] [CLS]", pair)),
        ("pair", "pair=two-separators", template(single, "[CLS] $A [SEP] [SEP] $B [SEP]")),
        ("pair", "pair=second-text-first", template(single, "[CLS] $B [SEP] $A:1 [SEP]:1")),
        ("pair", "type_id", template(single, "[CLS]:2 $A:1 [SEP] $B [SEP]:3")),
        ("special_tokens", "special_tokens=several-ids",
         template("start $A [SEP]", pair, start=["[CLS]", "[SEP]", "[CLS]"])),
        ("special_tokens", "special_tokens=other-name",
         template("start $A [SEP]", pair, start=["[SEP]"])),
    ):  # fmt: skip
        yield replace(TEMPLATE.but(tried, value, control=TEMPLATE.value), option=option)
