"""From characters to bytes, and from bytes to the glyphs that a byte-level vocabulary spells."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product
from typing import Annotated, Any

from tokconform.core.model import Stage
from tokconform.faults.edits import override
from tokconform.faults.fault import Clue, Over, Words, fail, space
from tokconform.faults.models.bpe import in_bpe
from tokconform.faults.sets import Chars
from tokconform.faults.values import Value, one_of
from tokconform.faults.variants import Variant, space_of_variants
from tokref import Tokenizer, bytelevel
from tokref.models.bpe import BPE, MergeListBPE, ScoreBPE

# Edits are proposed for at most this many of a failure's characters.
MOST_CHARACTERS = 4
PRINTABLE = ((0x21, 0x7E), (0xA1, 0xAC), (0xAE, 0xFF))  # the bytes that stand for themselves
FIRST_STAND_IN = 0x100


def _tables() -> Iterator[tuple[str, str, str]]:
    """The name, the phrase and the 256 glyphs of each table that is one mistake from GPT-2's."""
    right = {byte for low, high in PRINTABLE for byte in range(low, high + 1)}
    edges = {
        edge + step for low, high in PRINTABLE for edge, step in product((low, high), (-1, 0, 1))
    }
    mistakes = [{edge} for edge in sorted(edges) if edge < 0x100]
    for moved in [*mistakes, {high for _, high in PRINTABLE}, {0xA0, 0xAD}]:
        others = [byte for byte in range(256) if byte not in right ^ moved]
        glyphs = (FIRST_STAND_IN + others.index(b) if b in others else b for b in range(256))
        name = "+".join(f"{byte:02X}" for byte in sorted(moved))
        verb = "does not let" if moved <= right else "lets"
        yield name, f"the byte table {verb} {name} stand for itself", "".join(map(chr, glyphs))
    numberings: Sequence[tuple[str, str, Callable[[int, int], int]]] = (
        ("plus-256", "adds 256 to each unprintable byte", lambda byte, n: byte + FIRST_STAND_IN),
        ("from-257", "numbers its stand-ins from U+0101", lambda byte, n: n + 1),
        ("from-255", "numbers its stand-ins from U+00FF", lambda byte, n: n - 1),
    )
    for name, phrase, point in numberings:
        table = (
            g if b in right else chr(point(b, ord(g))) for b, g in enumerate(bytelevel.ALPHABET)
        )
        yield name, f"the byte table {phrase}", "".join(table)


def _with_table(glyphs: str, unknown: str, undecodable: str, t: Tokenizer) -> Tokenizer | None:
    if not t.model.byte_level:
        return None
    there, back = (str.maketrans(a, b) for a, b in permutations((bytelevel.ALPHABET, glyphs)))

    def known(text: str, alphabet: Any) -> str:
        kept = "".join(glyph for glyph in text if glyph in alphabet)
        return fail() if kept != text and undecodable == "fails" else kept

    def spelling(inherited: Callable[[int], str], token_id: int) -> str:
        token = inherited(token_id)
        return (
            known(token, glyphs).translate(back) if set(token) <= set(bytelevel.ALPHABET) else token
        )

    def ids(inherited: Callable[[list[str]], list[int]], tokens: list[str]) -> list[int]:
        found = (t.model.vocab.get(token, 0 if unknown == "zero" else -1) for token in tokens)
        return [n for n in found if n >= 0 or (unknown == "fails" and fail())]

    varied = in_bpe(
        t, spell=lambda spell, p: spell(p).translate(there), ids=ids, symbols=lambda _, s: [*s]
    )
    return override(varied, spelling=spelling)


byte_table = space_of_variants(
    "byte-table",
    Stage.LOAD,
    "the table of bytes is another",
    "The bytes 21-7E, A1-AC and AE-FF stand for themselves; the others take U+0100 on, in order.",
    {
        f"{name}:{unknown}:{undecodable}": Variant(
            phrase, partial(_with_table, glyphs, unknown, undecodable)
        )
        # What becomes of a glyph that has no token, and of one that has no byte.
        for (unknown, undecodable), (name, phrase, glyphs) in product(
            product(("lost", "fails", "zero"), ("lost", "fails")), _tables()
        )
    },
)


def _by_unit(char: str) -> bytes:
    data = char.encode("utf-16-be")
    units = (chr(int.from_bytes(data[at : at + 2])) for at in range(0, len(data), 2))
    return "".join(units).encode(errors="surrogatepass")


def _in_bytes(count: int, char: str) -> bytes:
    """UTF-8's layout for `count` bytes, whether the code point needs more of them or fewer."""
    groups = [ord(char) >> 6 * place for place in reversed(range(count))]
    lead = (0xFF00 >> count | groups[0] & 0x7F >> count) & 0xFF
    return bytes([lead, *(0x80 | group & 0x3F for group in groups[1:])])


# What stands instead of a character's UTF-8.
ENCODINGS: dict[str, tuple[str, Callable[[str], bytes]]] = {
    "one-byte": ("one byte, as in Latin-1", lambda char: bytes([ord(char) & 0xFF])),
    "cesu-8": ("the UTF-8 of each UTF-16 unit", _by_unit),
    "first-1": ("only the first byte of UTF-8", lambda char: char.encode()[:1]),
    "first-2": ("only the first two bytes of UTF-8", lambda char: char.encode()[:2]),
    "first-3": ("only the first three bytes of UTF-8", lambda char: char.encode()[:3]),
    "last-1": ("only the last byte of UTF-8", lambda char: char.encode()[-1:]),
    "less-last": ("UTF-8 without its last byte", lambda char: char.encode()[:-1]),
    "less-first": ("UTF-8 without its first byte", lambda char: char.encode()[1:]),
    "reversed": ("UTF-8 backwards", lambda char: char.encode()[::-1]),
    "7-bit": ("UTF-8 without its high bits", lambda char: bytes(b & 0x7F for b in char.encode())),
    **{f"in-{n}": (f"UTF-8's form for {n} bytes", partial(_in_bytes, n)) for n in (2, 3, 4)},
    **{
        codec: (codec.upper(), partial(str.encode, encoding=codec, errors="replace"))
        for codec in ("utf-16-le", "utf-16-be", "cp1252")
    },
    "twice": ("UTF-8 that is encoded again", lambda c: c.encode().decode("latin-1").encode()),
    "question-mark": ("the byte for ?", lambda _: b"?"),
    "nothing": ("no bytes", lambda _: b""),
}


@dataclass(frozen=True)
class Encoding(Value):
    members: Chars
    name: Annotated[str, one_of(ENCODINGS)]


def _guess_encodings(clue: Clue) -> Iterator[Encoding]:
    if clue.spelled(clue.expected) != clue.spelled(clue.got) and clue.got.ok:
        for char in sorted(set(clue.text), reverse=True)[:MOST_CHARACTERS]:
            if not char.isascii() or char == "\0":
                yield from (Encoding(Chars.of(char), name) for name in ENCODINGS)


def _describe_encoding(t: Tokenizer, wrong: Encoding) -> Words:
    where = "" if t.model.byte_level else "in byte fallback, "
    phrase = f"{where}the bytes of {wrong.members.say()} are {ENCODINGS[wrong.name][0]}"
    return Words.of(Stage.MERGE, phrase, "Take all the bytes of each code point's UTF-8, in order.")


@space(
    Stage.MERGE,
    "characters become other bytes",
    "Some characters are not turned into UTF-8, for merging or for byte fallback: SET:ENCODING.",
    example="[0080-00FF]:one-byte",
    read=Encoding.read,
    guess=_guess_encodings,
    words=_describe_encoding,
    over=Over.CHARACTERS,
)
def bytes_of(t: Tokenizer, wrong: Encoding) -> Tokenizer | None:
    model, change = t.model, ENCODINGS[wrong.name][1]
    chars = re.compile(f"({wrong.members.set.as_regex()})")

    def encoded(text: str) -> bytes:
        parts = enumerate(chars.split(text))
        return b"".join(change(part) if n % 2 else part.encode() for n, part in parts)

    def falling_back(inherited: Callable[[list[str]], Any], symbols: list[str]) -> Any:
        groups = (
            [symbol] if symbol in model.vocab else [f"<0x{byte:02X}>" for byte in encoded(symbol)]
            for symbol in symbols
        )
        return inherited([symbol for group in groups for symbol in group])

    if isinstance(model, BPE) and model.byte_level:
        return in_bpe(t, spell=lambda _, piece: bytelevel.spell(encoded(piece)))
    if not (isinstance(model, ScoreBPE | MergeListBPE) and model.byte_fallback):
        return None
    return in_bpe(t, **{"ids" if isinstance(model, ScoreBPE) else "stand_ins": falling_back})
