"""Sets of tokens, described by what their members share. They are written as in sets.py."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from random import Random

from tokconform.core.model import well_formed
from tokconform.faults.sets import Members, Term, Terms, Universe, in_words
from tokref import Tokenizer
from tokref.decode import BYTE_TOKEN
from tokref.normalize import SPACE_MARK

# Each takes a token's bytes, and the feature's number where it has one.
_BY_BYTES: dict[str, tuple[str, Callable[[bytes, int], bool]]] = {
    "ill-formed": ("that are not whole UTF-8", lambda data, _: not well_formed(data)),
    "not-ascii": ("with a byte outside ASCII", lambda data, _: not data.isascii()),
    "blank": ("of white space alone", lambda data, _: data.isspace()),
    "padded": ("with white space at an end", lambda data, _: data != data.strip()),
    "digits": ("of digits alone", lambda data, _: data.isdigit()),
    "capitals": ("with a capital letter", lambda data, _: data != data.lower()),
    "astral": ("with a character above U+FFFF", lambda data, _: max(data, default=0) >= 0xF0),
    "controls": ("with a control character", lambda data, _: min(data, default=32) < 32),
    "escaped": ("with a quote or a backslash", lambda data, _: b'"' in data or b"\\" in data),
    "line-ends": ("with CR or LF", lambda data, _: b"\r" in data or b"\n" in data),
    "hex-letter": ("with A to F in their hex", lambda data, _: not data.hex().isdigit()),
    "well-formed": ("that are whole UTF-8", lambda data, _: well_formed(data)),
    "holds": ("that hold {byte}", lambda data, byte: byte in data),
    "starts": ("that start with {byte}", lambda data, byte: data[:1] == bytes([byte])),
    "ends": ("that end in {byte}", lambda data, byte: data[-1:] == bytes([byte])),
    "over": ("of more than {count} bytes", lambda data, count: len(data) > count),
    "length": ("of {count} byte{s}", lambda data, count: len(data) == count),
    "padding": ("whose base64 ends in {count} =", lambda data, count: -len(data) % 3 == count),
    "unpadded": ("whose base64 has no =", lambda data, _: len(data) % 3 == 0),
    "with-padding": ("whose base64 ends in =", lambda data, _: len(data) % 3 > 0),
}
_BY_ROLE = {
    "any": "of any kind",
    "special": "that are special",
    "added": "that are added",
    "byte": "of the form <0xNN>",
    "merged": "that are ordinary and longer than one symbol",
}
_OF_A_BYTE, _OF_A_COUNT = ("holds", "starts", "ends"), ("over", "length", "padding")
# A token is described as longer than each of this many lengths just below its own.
_LENGTHS_TRIED = 48


class Tokens(Universe):
    number, base, digits = "[0-9]{1,20}", 10, "d"

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.bytes_of = cache(self._bytes_of)

    def _bytes_of(self, token_id: int) -> bytes:
        """The text that a token stands for, with a space for SentencePiece's mark."""
        if token_id not in self.tokenizer.spellings:
            return b""
        data = self.tokenizer.token_bytes(token_id)
        return data if self.tokenizer.model.byte_level else data.replace(SPACE_MARK.encode(), b" ")

    def features_of(self, member: int) -> list[str]:
        data = self.bytes_of(member)
        names = [*_BY_ROLE, *(k for k in _BY_BYTES if k not in (*_OF_A_BYTE, *_OF_A_COUNT))]
        names += [f"{kind}-{byte:02X}" for kind in _OF_A_BYTE for byte in dict.fromkeys(data)]
        names += [f"over-{n}" for n in range(len(data) - 1, 0, -1)[:_LENGTHS_TRIED]]
        names += [f"length-{len(data)}", "padding-1", "padding-2"]
        return [name for name in names if self.test(name)(member)]

    def goes_with_a_range(self, feature: str) -> bool:
        """A bug goes by a token's ID or by its text. What a few neighbours share is chance."""
        return feature in _BY_ROLE

    def test(self, feature: str) -> Callable[[int], bool]:
        if feature not in _BY_ROLE:
            kind, number = self._parts(feature)
            test = _BY_BYTES[kind][1]
            return lambda n: test(self.bytes_of(n), number)
        t = self.tokenizer
        added = {token.id for token in t.added if token.special or feature != "special"}
        if feature in ("special", "added"):
            return added.__contains__
        if feature == "any":
            return lambda n: True

        def is_byte(n: int) -> bool:
            return not t.model.byte_level and bool(BYTE_TOKEN.fullmatch(t.spellings.get(n, "")))

        if feature == "byte":
            return is_byte
        return lambda n: len(t.spellings.get(n, "")) > 1 and n not in added and not is_byte(n)

    @staticmethod
    def _parts(feature: str) -> tuple[str, int]:
        kind, _, number = feature.rpartition("-")
        if kind in (*_OF_A_BYTE, *_OF_A_COUNT):
            return kind, bytes.fromhex(number)[0] if kind in _OF_A_BYTE else int(number)
        if feature not in _BY_BYTES:
            raise ValueError(f"no token has the feature {feature}")
        return feature, 0

    @classmethod
    def read(cls, written: str) -> Terms:
        terms = super().read(written)
        for feature in (f for term in terms for f in term.features if f not in _BY_ROLE):
            cls._parts(feature)
        return terms

    @cached_property
    def _ids(self) -> list[int]:
        return sorted(self.tokenizer.spellings)

    def members(self, term: Term) -> Sequence[int]:
        low, high = term.span or (0, self._ids[-1])
        ids = self._having(term.features)
        return ids[bisect_left(ids, low) : bisect_right(ids, high)]

    def _having(self, features: tuple[str, ...]) -> list[int]:
        """The tokens with all these features. Finding them is slow, so they are remembered."""
        if not features:
            return self._ids
        if features not in self._found:
            *others, last = features
            self._found[features] = [*filter(self.test(last), self._having(tuple(others)))]
        return self._found[features]

    @cached_property
    def _found(self) -> dict[tuple[str, ...], list[int]]:
        return {}

    def some(self, term: Term, count: int, rng: Random) -> list[int]:
        ids = self.members(term)
        return [*ids] if len(ids) < count else [ids[0], ids[-1], *rng.sample(ids, count)]

    def wider(self, term: Term) -> list[Term]:
        limits = (int(f.removeprefix("over-")) for f in term.features if f.startswith("over-"))
        lengths = (n - less for n in limits for less in (0, 1, 2, n // 4))
        shorter = (Term((f"length-{length}",)) for length in lengths if length > 0)
        return [*super().wider(term), *shorter]

    def count(self, terms: Terms) -> int:
        return len({n for term in terms for n in self.members(term)})

    def say(self, terms: Terms) -> str:
        return in_words([*map(self._phrase, terms)])

    def _phrase(self, term: Term) -> str:
        if term.span and term.span[0] == term.span[1]:
            text = self.bytes_of(term.span[0])[:24].decode(errors="backslashreplace")
            return f"token {term.span[0]} ({text!r})"
        limits = [*self._limits(term.features)]
        limits += ["from ID {} to {}".format(*term.span)] if term.span else []
        count = len(self.members(term))
        return " ".join(["both tokens" if count == 2 else f"all {count:,} tokens", *limits])

    def _limits(self, features: Iterable[str]) -> Iterator[str]:
        for feature in features:
            if feature not in _BY_ROLE:
                kind, n = self._parts(feature)
                byte = repr(chr(n)) if n < 0x80 else f"the byte {n:02X}"
                yield _BY_BYTES[kind][0].format(byte=byte, count=n, s="s" * (n != 1))
            elif feature != "any":
                yield _BY_ROLE[feature]


@lru_cache(maxsize=8)
def tokens_of(tokenizer: Tokenizer) -> Tokens:
    return Tokens(tokenizer)


class TokenSet(Members):
    universe = Tokens
