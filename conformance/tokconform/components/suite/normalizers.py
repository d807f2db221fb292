"""The files for `normalizer`. Their characters are old, so that no Unicode version matters."""

import tempfile
from base64 import b64encode
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tokconform.components.bases import BERT_NORMALIZER, MARK, first
from tokconform.components.variant import Variant, component, null, sequence, sequences, texts
from tokref import bytelevel
from tokref.formats import sentencepiece_proto

normalizer = partial(component, "normalizer")

FORMS = texts(
    "a", "é", "e\u0301", "ﬁ", "²", "\u212b", "\xa0", "한", "\u1112\u1161\u11ab", "a\u0301\u0323",
    "\u1e9b\u0323", "𝐀",
)  # fmt: skip
CHARACTER_MAP = {"ª": "a", "ﬁ": "fi", "e\u0301": "é", "\u200b": "", "\u3000": " ", "Q": "k"}

LOWERCASE = normalizer("Lowercase", texts("a", "A", "É", "Я", "ΑΣ", "İ", "ß", "aB C"))
PREPEND = normalizer(
    "Prepend", texts("b", "", " b", "b c", "ab", f"{MARK}b"), chosen={"prepend": "a"}
)
REPLACE = normalizer(
    "Replace",
    texts("a", "c", "aa", "bab", "aaa", ".", "a.c", " ", "a  c", "12", "A", "é"),
    chosen={"pattern": {"String": "a"}, "content": "B"},
)
STRIP = normalizer(
    "Strip",
    texts("a", " a", "a ", "  a b  ", " ", "\ta\n", "\xa0a\u3000"),
    {"strip_left": True, "strip_right": True},
)


def variants() -> Iterator[Variant]:
    yield null("normalizer", texts("a", "A", "é", "e\u0301", " a", "中文"))
    yield from (normalizer(form, FORMS) for form in ("NFC", "NFD", "NFKC", "NFKD"))
    yield LOWERCASE
    yield normalizer("StripAccents", texts("a", "e\u0301", "é", "a\u0301\u0323b", "का", "a\u20dd"))
    yield normalizer(
        "Nmt", texts("a", "a\x01", "a\tb", "a\nb", "a\x7f", "a\u200bb", f"a{MARK}b", "a\ufffdb")
    )
    yield normalizer(
        "ByteLevel",
        texts("a", "a b", "é", "a\n", "中"),
        bases=first("bpe"),
        tokens={bytelevel.spell(bytes([byte])): -10.0 for byte in " é\n中".encode()},
    )
    yield normalizer(
        "Precompiled",
        texts("a", *CHARACTER_MAP, "aªb", "a\u200bb", "a\u3000b", "²", "Qﬁ"),
        chosen={"precompiled_charsmap": _compiled(CHARACTER_MAP)},
        bases=first("unigram", "metaspace"),
    )
    yield from _bert()
    yield STRIP
    yield from STRIP.vary("strip_left", False)
    yield from STRIP.vary("strip_right", False)
    yield PREPEND
    yield from PREPEND.vary("prepend", MARK, "xy")
    yield from _replace()
    yield from _sequences()


def _bert() -> Iterator[Variant]:
    inputs = texts(
        "a", "A", "é", "É", "e\u0301", "中文", "a中b", "あア", "a\0", "a\x01b", "a\u200bb",
        "a\ufffd", "a\tb", "a\xa0b", "ﬁ",
    )  # fmt: skip
    bert = normalizer("BertNormalizer", inputs, BERT_NORMALIZER, bases=first("wordpiece", "bert"))
    yield bert
    yield from bert.vary("clean_text", False)
    yield from bert.vary("handle_chinese_chars", False)
    yield from bert.vary("strip_accents", False)
    yield (cased := next(bert.vary("lowercase", False)))
    yield from cased.vary("strip_accents", True)  # with `lowercase`, null means true as well
    yield bert.without("strip_accents")


def _replace() -> Iterator[Variant]:
    yield REPLACE
    yield from REPLACE.vary("content", "", "xy", "$0")
    yield REPLACE.but("pattern=long-string", {"pattern": {"String": "aa"}})
    yield REPLACE.but("pattern=literal-dot", {"pattern": {"String": "."}})
    yield (regex := REPLACE.but("pattern=Regex", {"pattern": {"Regex": "[0-9]+| {2,}"}}))
    yield regex.but("pattern=Regex-with-class", {"pattern": {"Regex": r"\p{Ll}"}})
    yield regex.but("pattern=Regex-with-anchor", {"pattern": {"Regex": "a$"}})


def _sequences() -> Iterator[Variant]:
    inputs = texts("a", "A", "b", " b", "aA ")
    yield from sequences(inputs, LOWERCASE, REPLACE)
    yield from sequences(inputs, STRIP, PREPEND)
    mark = next(PREPEND.vary("prepend", MARK))
    spaces = REPLACE.but("", {"pattern": {"String": " "}, "content": MARK}, name=REPLACE.name)
    inputs = texts("a", "", " a", "a b", "a  b ")
    yield sequence("as-in-Llama-2", inputs, mark, spaces, bases=first("bpe"))


def _compiled(rules: dict[str, str]) -> str:
    """A character map, as SentencePiece compiles it."""
    import sentencepiece

    def spelled(text: str) -> str:
        return " ".join(f"{ord(char):X}" for char in text)

    sentencepiece.set_min_log_level(2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rules.tsv")
        path.write_text("".join(f"{spelled(old)}\t{spelled(new)}\n" for old, new in rules.items()))
        compiler = sentencepiece.SentencePieceNormalizer(rule_tsv=str(path))
    spec = sentencepiece_proto.parse(b"").normalizer_spec
    spec.ParseFromString(compiler.serialized_normalizer_spec())
    return b64encode(spec.precompiled_charsmap).decode()
