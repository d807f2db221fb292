"""GPT-2's way of spelling bytes as printable characters, which byte-level vocabularies use."""

import codecs

# These bytes stand for themselves. The other 68 take U+0100 onwards, in order.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]

ALPHABET = "".join(chr(b if b in _PRINTABLE else 256 + _OTHERS.index(b)) for b in range(256))
_BYTES = {ord(char): byte for byte, char in enumerate(ALPHABET)}


def spell(data: bytes) -> str:
    return codecs.charmap_decode(data, "strict", ALPHABET)[0]


def unspell(token: str) -> bytes:
    """The bytes that a token spells, or its own UTF-8 if it has a character that spells none."""
    try:
        return codecs.charmap_encode(token, "strict", _BYTES)[0]
    except UnicodeEncodeError:
        return token.encode(errors="surrogateescape")
