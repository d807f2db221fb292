"""The files for `decoder`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tokconform.components.bases import MARK, first
from tokconform.components.suite.models import BYTE_TOKENS
from tokconform.components.variant import (
    ABSENT,
    Json,
    Variant,
    component,
    decodings,
    null,
    sequence,
    sequences,
)

# Every decoder is asked these first, so that a bug which they share fails on the same input.
SHARED = ("a", "a b")


def _on(*bases: str) -> tuple[str, ...]:
    """tokenizers 1.x decodes a byte-level model whatever `decoder` says, so that base is unfit."""
    return tuple(name for name in first(*bases) if name != "byte-level")


def _decoder(kind: str, inputs: list[str], defaults: Json | None = None, **more: Any) -> Variant:
    requests = decodings(*SHARED, *inputs)
    tokens = {token: -30.0 for request in requests for token in request.parts}
    tokens |= more.pop("tokens", {})
    bases = more.pop("bases", _on("bpe", "unigram", "metaspace"))
    return component("decoder", kind, requests, defaults, tokens=tokens, bases=bases, **more)


MARKED = [f"{MARK}a", f"{MARK}a {MARK}b", f"a {MARK} {MARK}b", f"{MARK} a", "_a _b"]
FUSE = _decoder("Fuse", ["a b c"])
REPLACE = _decoder(
    "Replace",
    [*MARKED, f"a{MARK}b{MARK}", "a.b", "a12", "a 1 2"],
    chosen={"pattern": {"String": MARK}, "content": " "},
)
STRIP = _decoder(
    "Strip",
    ["_a", "__a__", "_a _b_", "-a- _b", "a_ _b"],
    {"start": 0, "stop": 0},
    chosen={"content": "_", "start": 1},
)
BYTE_FALLBACK = _decoder(
    "ByteFallback",
    [
        "<0x61>",
        "<0xC3> <0xA9>",
        "a <0xC3> <0xA9> b",
        "<0xC3> a",
        "<0xE4> <0xB8> a",
        "<0x61> <0xFF>",
    ],
    tokens=dict.fromkeys(BYTE_TOKENS, -30.0),
)


def variants() -> Iterator[Variant]:
    yield replace(null("decoder", decodings(*SHARED)), bases=FUSE.bases)
    yield FUSE
    yield BYTE_FALLBACK
    yield REPLACE
    yield from REPLACE.vary("content", "", "xy")
    yield REPLACE.but("pattern=literal-dot", {"pattern": {"String": "."}})
    yield REPLACE.but("pattern=Regex", {"pattern": {"Regex": "[0-9]+"}})
    yield STRIP
    yield from STRIP.vary("content", "-")
    yield from STRIP.vary("start", 0, 2)
    yield from STRIP.vary("stop", 1)

    inputs = ["a</w>", "a</w> b</w>", "a b</w> c", "a@@ b@@", "a</w> b"]
    yield (bpe := _decoder("BPEDecoder", inputs, {"suffix": "</w>"}))
    yield from bpe.vary("suffix", "@@")

    inputs = ["a ##b", "##a b", "a @@b", "a .", "a ? b !", "a n't", "a 's", "a ' b", "a ##b ##c d"]
    defaults = {"prefix": "##", "cleanup": True}
    yield (wordpiece := _decoder("WordPiece", inputs, defaults, bases=_on("bert", "wordpiece")))
    yield from wordpiece.vary("prefix", "@@")
    yield from wordpiece.vary("cleanup", False)

    inputs = ["a a b", "a <pad> a", "a | b", "a | | b", "a _ a", "a - b", "<pad> a | ."]
    defaults = {"pad_token": "<pad>", "word_delimiter_token": "|", "cleanup": True}
    yield (ctc := _decoder("CTC", inputs, defaults))
    yield from ctc.vary("pad_token", "_")
    yield from ctc.vary("word_delimiter_token", "-")
    yield from ctc.vary("cleanup", False)

    yield from _byte_level()
    yield from _metaspace()
    yield from _sequences()


def _byte_level() -> Iterator[Variant]:
    defaults = {"add_prefix_space": True, "trim_offsets": True, "use_regex": True}
    inputs = ["Ġ a", "a Ġ b", "Ã ©", "a Ċ", "Ã a", "ä ¸"]
    yield (plain := _decoder("ByteLevel", inputs, defaults, bases=first()))
    for option in defaults:  # in this section they do nothing
        yield from plain.vary(option, False, control=None)
    yield plain.without("use_regex")


def _metaspace() -> Iterator[Variant]:
    defaults = {"replacement": MARK, "prepend_scheme": "always", "split": True}
    plain = _decoder("Metaspace", MARKED, defaults, bases=_on("metaspace", "unigram", "bpe"))
    yield plain
    yield from plain.vary("replacement", "_")
    yield from plain.vary("prepend_scheme", "never")
    yield from plain.vary("prepend_scheme", "first", control=None)  # it decodes as "always" does
    yield from plain.vary("split", False, control=None)
    old = {"add_prefix_space": True, "prepend_scheme": ABSENT, "split": ABSENT}
    yield plain.but("add_prefix_space", old)


def _sequences() -> Iterator[Variant]:
    inputs = decodings(*SHARED, "_a _b_", f"a {MARK} {MARK}b", "a 1 2")
    across = REPLACE.but("", {"pattern": {"String": "ab"}}, name=REPLACE.name)
    tokens = {**STRIP.tokens, **REPLACE.tokens}
    for steps in ((STRIP, FUSE), (across, FUSE)):
        for variant in sequences(inputs, *steps):
            yield replace(variant, tokens=tokens, bases=FUSE.bases)
    space = STRIP.but("", {"content": " "}, name=STRIP.name)
    inputs = decodings(*SHARED, *MARKED[:-1], f"{MARK}a <0xC3> <0xA9>", "<0x20> a")
    yield sequence("as-in-Llama-2", inputs, REPLACE, BYTE_FALLBACK, FUSE, space, bases=FUSE.bases)
