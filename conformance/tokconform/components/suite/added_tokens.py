"""The files for `added_tokens`."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.components.bases import ADDED_FLAGS
from tokconform.components.suite.normalizers import LOWERCASE, REPLACE
from tokconform.components.variant import Request, Variant, component, texts
from tokconform.core.operations import Op

INPUTS = texts(
    "<x>", "a", "a<x>", "<x>b", "a <x> b", "<x><x>", " <x>", "<x> ", "a\t <x>\n b", "<X>", "<x",
    "<x>y", "xy", "axy", "xyb", "a xy.", "éxy", "1xy", "_xy",
)  # fmt: skip


def variants() -> Iterator[Variant]:
    plain = component("added_tokens", "AddedToken", INPUTS, ADDED_FLAGS, {"content": "<x>"})
    plain = replace(plain, value={"content": "<x>", **ADDED_FLAGS})
    yield plain
    yield from plain.vary("lstrip", True)
    yield from plain.vary("rstrip", True)
    # Decoding one token shows whether it is skipped, and nothing of how tokens are joined.
    skipping = (Request(Op.DECODE_PLAIN, ("<x>",)), Request(Op.DECODE_TEXT, ("<x>",)))
    yield from plain.vary("special", True, requests=INPUTS + skipping)
    yield plain.but("special=false", {"special": False}, requests=skipping)
    yield (word := plain.but("content=word", {"content": "xy"}))
    yield from word.vary("single_word", True)
    yield plain.but("in-vocabulary", {}, tokens={"<x>": 0.0, "zzz": -30.0})
    for tried, contents in (
        ("longest-first", ("<x", "<x>y", "<x>")),
        ("leftmost-first", ("x>y", "<x")),
    ):
        tokens = [{"content": content, **ADDED_FLAGS} for content in contents]
        yield plain.but(tried, {}, value=tokens)
    # A normalized token is looked for in the normalized text, and is itself normalized first.
    for normalizer, content in ((LOWERCASE, "<X>"), (REPLACE, "<a>")):
        inputs = texts("<x>", "<X>", "<a>", "<B>", "b<x>b", "b<B>b")
        beside = {"normalizer": normalizer.value}
        raw = plain.but(
            "normalized=false",
            {"normalized": False, "content": content},
            beside=beside,
            requests=inputs,
            needs=[normalizer.name],
        )
        yield raw
        yield from raw.vary("normalized", True)
