"""Ports with mistakes that no catalogue lists, written without the spaces that are to name them."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from support import vocab
from tokconform.core.model import well_formed
from tokconform.faults.edits import (
    editing,
    in_model,
    keeping_spellings,
    on_decoded,
    on_ids,
    on_input,
    on_pieces,
    override,
    reclassing,
    seeking,
)
from tokconform.faults.fault import fail
from tokconform.faults.models.bpe import merge_order_not_by_rank
from tokconform.faults.models.bpe import without_merges as losing
from tokconform.vocabularies import Spec
from tokref import Tokenizer, bytelevel, unicode
from tokref.models import byte_tokens
from tokref.patterns import families
from tokref.patterns.dialects import Dialect
from tokref.patterns.pattern import Pattern
from tokref.unicode import CharSet


class Mistake(NamedTuple):
    vocabulary: str
    make: Callable[[Tokenizer], Tokenizer]
    cause: str  # how the one cause that is reported begins
    shown: tuple[str, object, object] | None = None  # an operation, an input, the port's answer
    corpora: tuple[str, ...] = ()  # all by default

    @property
    def spec(self) -> Spec:
        return Spec(vocab(self.vocabulary))


def cutting_by(source):
    pattern = Pattern(source, Dialect.RUST)
    return lambda text: [text[start:stop] for start, stop in pattern.spans(text)]


def default_splitter(t):
    return override(t, split=lambda _, text, first: cutting_by(r"\w+|[^\w\s]+")(text))


def lossy_converter(t):
    return on_ids(t, lambda ids: [n for n in ids if well_formed(t.token_bytes(n))])


def unsplit(t):
    return override(t, split=lambda _, text, first: [text])


def split_after_mapping(t):
    def split(inherited, text, first):
        return inherited(bytelevel.spell(text.encode()), first)

    return override(in_model(t, spell=lambda _, piece: piece), split=split)


def spaces_in_tokens(t):
    def ids(inherited, text, special):
        stand_in = [t.model.vocab[token] for token in byte_tokens("\U000f2581")]
        mark = [t.model.vocab[token] for token in byte_tokens("▁")]
        joined = " ".join(map(str, inherited(text.replace("▁", "\U000f2581"), special)))
        return [
            *map(int, joined.replace(*(" ".join(map(str, s)) for s in (stand_in, mark))).split())
        ]

    return override(t, ids=ids)


def byte_pieces(convert):
    def spelling(inherited, n):
        found = re.fullmatch("<0x(..)>", token := inherited(n))
        return convert(int(found[1], 16), token) if found else token

    return lambda t: override(t, spelling=spelling)


def jdk_decoder(t):
    def text(ids):
        parts = re.split(rb"\xed[\xa0-\xbf][\x80-\xbf]?", t.decode(ids))
        return "\ufffd".join(part.decode(errors="replace") for part in parts)

    return override(
        t, decode_text=lambda _, ids: text(ids), decode_stream=lambda _, ids: [text(ids)]
    )


def added_left_in_table(t):
    table = {a.content: a.id for a in t.added if not a.special}
    uncut = seeking(t, lambda a: a if a.special else None)
    return in_model(uncut, encode=lambda encode, p: [table[p]] if p in table else encode(p))


def plain_object(t):
    inherited = ("hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString")
    absent = {name for name in inherited if name not in t.model.vocab}
    return in_model(t, encode=lambda encode, piece: fail() if piece in absent else encode(piece))


def truncating(t):
    return override(
        t,
        encode=lambda encode, text: encode(text)[:512],
        encode_special=lambda encode, text: encode(text)[:512],
        encode_wrapped=lambda _, text: t.wrap(t.encode_special(text)[:510]),
    )


def count_goes_down(t):
    def stream(_, ids):
        sent = 0
        for stop in range(1, len(ids) + 1):
            data = t.decode(ids[:stop])
            starts = (data[: len(data) - less] for less in range(min(4, len(data) + 1)))
            text = next(filter(well_formed, starts), b"").decode()
            yield text[sent:]
            sent = len(text)
        yield t.decode_text(ids)[sent:]

    return override(t, decode_stream=stream)


# Each is from a public report or a published port. Mistral's first vocabulary stands for Llama 2's.
REPORTED = {
    "a second split by GPT-2's pattern": Mistake(
        "cl100k_base", lambda t: on_pieces(t, cutting_by(families.GPT2)),
        "stage=extra:last:gpt2-split", ("encode", "g(y):\n", [70, 7, 88, 1680, 198]),
    ),
    "a default word splitter": Mistake(
        "gpt2", default_splitter, "stage=becomes:Split:words", ("encode", "blue owl", [17585, 4883])
    ),
    "user-defined symbols left to the merges": Mistake(
        "mistral-v3", lambda t: in_model(t, user_defined=frozenset()),
        "setting=model.user_defined:none",
    ),
    "a lossy converter": Mistake(
        "pythia", lossy_converter, "tokens-encoded=[ill-formed]:dropped", ("encode", "Ý", [])
    ),
    "the split after the byte mapping": Mistake(
        "llama3", split_after_mapping, "split-sees=glyphs", ("encode", " .", [220, 13])
    ),
    "spaces in tokens for U+2581": Mistake("mistral-v1", spaces_in_tokens, "space-mark-as-bytes"),
    "pieces as C strings": Mistake(
        "mistral-v1", byte_pieces(lambda byte, token: token if byte else ""), "tokens-as-c-strings",
        ("decode", [3], b""),
    ),
    "byte pieces as Latin-1": Mistake(
        "mistral-v1", byte_pieces(lambda byte, token: chr(byte) if byte > 127 else token),
        "tokens-decoded=[byte]:latin-1", ("decode_text", [131], "\x80"),
    ),
    "the JDK's decoder": Mistake(
        "llama3", jdk_decoder, "ill-formed=jdk:FFFD", ("decode_text", [169, 123], "\ufffd")
    ),
    "added tokens left in the table": Mistake(
        "pythia", added_left_in_table, "added-matching=left-in-table", ("encode", "\n  ", [1772])
    ),
    "a plain object as the vocabulary": Mistake(
        "cl100k_base", plain_object, "prototype-key-in-vocabulary"
    ),
    "truncation that keeps the closing token": Mistake(
        "roberta", truncating, "output-truncated-to-fit=512"
    ),
    "a count of sent text that goes down": Mistake(
        "gpt2", count_goes_down, "stream=by-count:valid-start",
        ("decode_stream", [160, 116, 42062, 42062, 224], "丈丈\ufffd\ufffd"),
        ("decoding",),  # it takes quadratic time on long lists
    ),
}  # fmt: skip


def category(name):
    return unicode.category(name, unicode.REGEX_ENGINES)


def second_path(t):
    other = merge_order_not_by_rank(t).model
    return in_model(t, encode=lambda encode, p: (other.encode if len(p) > 120 else encode)(p))


def utf16_cap(text):
    return text.encode("utf-16-le")[:4000].decode("utf-16-le", "ignore")


def without_controls(text):
    return "".join(c for c in text if unicodedata.category(c) != "Cc" or c in "\t\n\r")


def lost_both_ways(t):
    long = {
        n for n in t.model.vocab.values() if b"\\" in t.token_bytes(n) and len(t.spelling(n)) > 1
    }
    encoding = losing(t, lambda left, right: t.model.vocab.get(left + right) in long)
    return override(encoding, spelling=lambda spelling, n: "" if n in long else spelling(n))


def in_one_operation(t):
    return override(t, encode_special=lambda encode, text: encode(text.replace("\0", "")))


# One or two for each space of edits.
INVENTED = {
    "digits in twos": Mistake(
        "cl100k_base", lambda t: editing(t, ("{1,3}", "{1,2}")), r"pattern-edit=\p{N}{1..3}=>"
    ),
    "no slash after symbols": Mistake(
        "o200k_base", lambda t: editing(t, (r"[\r\n/]", r"[\r\n]")), "pattern-edit="
    ),
    "contractions that must end a word": Mistake(
        "cl100k_base", lambda t: editing(t, ("'d)", r"'d)\b")), "pattern-edit="
    ),
    "word characters for letters": Mistake(
        "gpt2", lambda t: editing(t, (r"\p{L}", r"\w")), "pattern-edit="
    ),
    "half of JavaScript's white space": Mistake(
        "gpt2", lambda t: reclassing(t, CharSet.of("\x85"), "§"), "class-table=[0085]:"
    ),
    "a range of ideographs": Mistake(
        "gpt2", lambda t: reclassing(t, CharSet.between(0x4E00, 0x5123), "§"),
        "class-table=[4E00-5123]:symbol",
    ),
    "modifier letters": Mistake(
        "cl100k_base", lambda t: reclassing(t, category("Lm"), "§"), "class-table=[Lm]:symbol"
    ),
    "tabs as spaces": Mistake(
        "gpt2", lambda t: on_input(t, lambda text: text.replace("\t", " ")),
        "text-rewritten=input:every:[0009]:0020",
    ),
    "controls filtered": Mistake(
        "mistral-v1", lambda t: on_input(t, without_controls), "text-rewritten=input:every:["
    ),
    "a line end chomped": Mistake(
        "gpt2", lambda t: on_input(t, lambda text: text.rstrip("\r\n")),
        "text-rewritten=input:trailing:[",
    ),
    "decoded text trimmed": Mistake(
        "gpt2", lambda t: on_decoded(t, str.strip), "text-rewritten=output:around:["
    ),
    "one merge lost": Mistake(
        "gpt2", lambda t: losing(t, lambda a, b: a + b == "Ġthe"), "tokens-lost=[262]:unformed"
    ),
    "a line of the rank file lost": Mistake(
        "gpt2", lambda t: keeping_spellings(
            in_model(t, vocab={k: n for k, n in t.model.vocab.items() if k != "Ġth"}), t
        ),
        "tokens-lost=[294]:not-loaded",
    ),
    # The catalogue has a near miss, and another entry that undoes it where it is wrong.
    "no dummy prefix before a plain space": Mistake(
        "mistral-v1",
        lambda t: override(t, normalize=lambda inner, s: inner(s)[s.startswith(" ") :]),
        "dummy-prefix=not-before-space",
    ),
    "the last merges lost": Mistake(
        "gpt2", lambda t: losing(t, lambda a, b: t.model.vocab.get(a + b, 0) >= 49_000),
        "tokens-lost=[49000-50255]:unformed",
    ),
    "one token misnumbered": Mistake(
        "gpt2", lambda t: on_ids(t, lambda ids: [99_999 if n == 628 else n for n in ids]),
        "tokens-encoded=[628]:id-99999",
    ),
    "a cap in UTF-16 units": Mistake(
        "gpt2", lambda t: on_input(t, utf16_cap), "limit=input-utf16:2000:first"
    ),
    "a second merge loop": Mistake(
        "gpt2", second_path, "merge-order-not-by-rank@pieces-over-120-characters"
    ),
    "a mistake in one operation": Mistake("gpt2", in_one_operation, "nul-dropped@encode_special+"),
    "a limit on words": Mistake(
        "bert", lambda t: in_model(t, max_chars=50), "word-limit=50"
    ),
    "unknown tokens not fused": Mistake(
        "t5", lambda t: replace(t, model=replace(t.model, fuse_unknown=False)),
        "unknown-not-fused",
    ),
}  # fmt: skip
