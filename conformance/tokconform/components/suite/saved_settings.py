"""The files for `truncation` and `padding`."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.components.bases import IdOf, first, special
from tokconform.components.suite.post_processors import BERT, TEMPLATE, WRAPPING
from tokconform.components.variant import ABSENT, Variant, component, pairs, texts

SECTIONS = ("truncation", "padding")
INPUTS = texts("a", "", "a b c", "a b c d e f g h i") + pairs(
    ("a", "b"), ("a b c d", "e f g"), ("a b c d e f", "g"), ("a", "b c d e f g")
)
# A port that cuts at the default length must not pass for one that does not cut at all.
OVER_THE_DEFAULT = texts("a." * 300)


def variants() -> Iterator[Variant]:
    defaults = {"direction": "Right", "max_length": 512, "strategy": "LongestFirst", "stride": 0}
    inputs, bases = INPUTS + OVER_THE_DEFAULT, first("bert")
    cut = component("truncation", "Truncation", inputs, defaults, {"max_length": 6}, bases=bases)
    yield cut
    yield from cut.vary("max_length", 3)
    yield from cut.vary("direction", "Left")
    yield from cut.vary("strategy", "OnlyFirst", "OnlySecond")
    yield from cut.vary(
        "stride", 2, control=None
    )  # it changes only the overflow, which is not asked
    yield cut.without("direction")

    defaults = {"strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": None}
    defaults |= {"pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
    chosen = {"strategy": {"Fixed": 6}, "pad_id": IdOf("[PAD]")}
    beside = {"added_tokens": special("[PAD]", "[CLS]", "[SEP]")}
    pad = component("padding", "Padding", INPUTS, defaults, chosen, bases=bases, beside=beside)
    yield pad
    yield pad.but("strategy=Fixed", {"strategy": {"Fixed": 4}}, control=pad.value)
    yield (longest := next(pad.vary("strategy", "BatchLongest", control=ABSENT)))
    yield from longest.vary("pad_to_multiple_of", 4, control=longest.value)
    yield pad.but("pad_to_multiple_of-with-Fixed", {"pad_to_multiple_of": 4}, control=pad.value)
    yield pad.without("pad_to_multiple_of")
    yield from pad.vary("direction", "Left")
    yield pad.but("pad_id", {"pad_id": IdOf("[SEP]"), "pad_token": "[SEP]"}, control=pad.value)
    yield from pad.vary("pad_type_id", 1)

    for plain in (cut, pad):
        for wrapper in (TEMPLATE, BERT):  # the tokens that it adds count towards the length
            beside = {**WRAPPING, **plain.beside, "post_processor": wrapper.value}
            yield replace(plain.but("with-post_processor", {}, needs=[wrapper.name]), beside=beside)
