"""The files for `model`. Each gives the base's model more tokens, and changes some fields."""

from collections.abc import Iterator
from dataclasses import replace

from tokconform.components.bases import ALONE, BASES, MODEL_DEFAULTS, UNKNOWN
from tokconform.components.variant import ABSENT, Request, Variant, component, texts

OTHER_UNKNOWN = "<?>"
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
UNKNOWN_TEXTS = ("☃", "x☃y", "☃☄", "x☃☄y")  # no base has a token for these symbols


def variants() -> Iterator[Variant]:
    for kind, base in ALONE.items():
        plain = component("model", kind, texts("a"), MODEL_DEFAULTS[kind], bases=(base.name,))
        yield replace(plain, name=base.file, value={})
    for model in (_bpe, _wordpiece, _unigram, _wordlevel):
        plain, *others = model()
        yield from (plain, *others, plain.without("type"))


def _model(kind: str, requests: tuple[Request, ...], tokens: dict[str, float]) -> Variant:
    usual = (name for name, base in BASES.items() if base.model == kind)
    bases = tuple(dict.fromkeys([ALONE[kind].name, *usual]))
    plain = component("model", kind, requests, MODEL_DEFAULTS[kind], bases=bases, tokens=tokens)
    return replace(plain, value={})  # the base has the same defaults


def _unscored(*tokens: str) -> dict[str, float]:
    return dict.fromkeys(tokens, 0.0)


def _bpe() -> Iterator[Variant]:
    # "yz" merges before "xy". No merge forms "zx", and "xyz" forms only from "x" and "yz".
    merges = (("y", "z"), ("x", "y"), ("x", "x"), ("x", "yz"), ("xx", "xx"))
    tokens = _unscored(*map("".join, merges), "zx", OTHER_UNKNOWN)
    inputs = texts("x", "xy", "xyz", "yzx", "zx", "xxx", "xxxxx", "xyxy", "x y", *UNKNOWN_TEXTS)
    plain = replace(_model("BPE", inputs, tokens), value={"merges": merges})
    yield plain
    yield plain.but("merges=pairs", {"merges": [list(pair) for pair in merges]})
    yield plain.but("merges=strings", {"merges": list(map(" ".join, merges))})
    yield plain.but("merges=empty", {"merges": []})
    spaced = {"merges": [["x", " "], ["x ", "y"]]}
    yield plain.but(
        "merges=pairs-with-spaces",
        spaced,
        tokens=tokens | _unscored("x ", "x y"),
        bases=("bpe",),
        needs=[f"{plain.component}/merges=pairs"],
    )
    yield from plain.vary("ignore_merges", True)
    yield from plain.vary("dropout", 0.0, control=ABSENT)
    yield from plain.vary("dropout", 1.0)  # every merge is dropped, so nothing is left to chance
    yield from plain.vary("unk_token", None, OTHER_UNKNOWN)
    yield from plain.vary("fuse_unk", True)
    yield from plain.vary("byte_fallback", True, tokens=tokens | _unscored(*BYTE_TOKENS))
    for option, marked, joined in (
        ("continuing_subword_prefix", "##{}", ("x", "##y")),
        ("end_of_word_suffix", "{}</w>", ("x", "y</w>")),
    ):
        more = _unscored(*map(marked.format, "xyz"), "".join(joined))
        fields = {option: marked.format(""), "merges": (joined,)}
        control = {"merges": (joined,)}
        yield plain.but(option, fields, tokens=tokens | more, control=control)
        yield from plain.vary(option, "", control=ABSENT)  # as GPT-2's file has it
    yield from map(plain.without, ("ignore_merges", "byte_fallback", "fuse_unk"))
    yield plain.without("dropout", "continuing_subword_prefix", "end_of_word_suffix")


def _wordpiece() -> Iterator[Variant]:
    tokens = _unscored("xy", "xyz", "##yz", "##zx", "@@x", "@@y", "@@yz", OTHER_UNKNOWN)
    lengths = ("éééé", "xxxx", "xxxxx", "x" * 100, "x" * 101)
    inputs = texts("x", "xy", "xx", "xyz", "xyzx", "yyz", "zzx", *UNKNOWN_TEXTS, *lengths)
    yield (plain := _model("WordPiece", inputs, tokens))
    yield from plain.vary("continuing_subword_prefix", "@@", "")
    yield from plain.vary("unk_token", OTHER_UNKNOWN)
    yield from plain.vary("max_input_chars_per_word", 4, 200)


def _unigram() -> Iterator[Variant]:
    # A single character scores -10. So "xyz" is best as "x" and "yz", though it is a token itself.
    tokens = {"xy": -13.5, "yz": -13.0, "xyz": -25.0, "zxy": -14.0, "zz": -21.0}
    inputs = texts("x", "xy", "xyz", "zxy", "zxyz", "zz", *UNKNOWN_TEXTS)
    yield (plain := _model("Unigram", inputs, tokens))
    yield from plain.vary("unk_id", 2)
    # Without it, `tokenizers` has no answer for an unknown character.
    yield from plain.vary("unk_id", None, control=ABSENT)
    yield from plain.vary("byte_fallback", True, tokens=tokens | _unscored(*BYTE_TOKENS))
    yield plain.without("byte_fallback")


def _wordlevel() -> Iterator[Variant]:
    inputs = texts("x", "xyz", "xy", "xyzx", "x y", UNKNOWN[1:], *UNKNOWN_TEXTS)
    yield (plain := _model("WordLevel", inputs, _unscored("xyz", OTHER_UNKNOWN)))
    yield from plain.vary("unk_token", OTHER_UNKNOWN)
