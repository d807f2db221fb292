"""Sequences of IDs to decode.

`standard` adds random and unknown IDs, characters at the edges of UTF-8, and a split character at
each offset.
"""

import random
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, product

from tokconform.cases import frozen
from tokconform.cases.recipe import Context, Recipe, chunked
from tokconform.cases.sweep import edge_characters
from tokconform.core.model import Case, Level
from tokconform.core.operations import Route, spell_ids

TEXTS = (
    "Hello world", " two words", "  indented", "trailing ", "\n", "\r\n", "a\r\nb\r", "\ta\t",
    "a , b . c ? d ! e", "is n't it 's we 're I 'm ' do not we 've", "\ufeff", "\ufeffa", "a\ufeff",
    "\ufeff\ufeffa", "\ufffd", "a\ufffdb", "\ufffd\ufffd!", "a\x00b", "\x00", "\x1b[0m\x7f", "it’s",
    "señor", "e\u0301", "\u00ad\xa0", "日本語のテキスト", "\U0001f9ed!", "\uffff", "\U0010ffff",
    "\U0001f468\u200d\U0001f469\u200d\U0001f467", "Ġ Ċ ▁", "<0x41>", "\\n \\u0041 %s &amp;",
)  # fmt: skip
# The bytes at which UTF-8's rules change.
EDGE_BYTES = bytes.fromhex("41 80 8f 90 9f a0 bf c0 c2 df e0 e1 ed ef f0 f1 f4 f5 ff")
BRIDGING = re.compile(rb"[\x80-\xbf][\xe1-\xef][\x80-\xbf]?")
BRIDGES = 4
SPLIT = "a character whose bytes are in several tokens"


def decoding(context: Context) -> Iterator[Recipe]:
    yield Recipe("texts", Level.QUICK, partial(_texts, context), Route.IDS)
    yield Recipe("bytes", Level.QUICK, partial(_bytes, context), Route.IDS)
    yield Recipe("chains", Level.QUICK, partial(_chains, context), Route.IDS, edition=2)
    yield Recipe("random", Level.STANDARD, partial(_random, context), Route.IDS)
    yield Recipe("characters", Level.STANDARD, partial(_characters, context), Route.IDS)
    yield Recipe("offsets", Level.STANDARD, partial(_offsets, context), Route.IDS)
    yield Recipe("unknown", Level.STANDARD, partial(_unknown, context), Route.IDS)


def _case(ids: Iterable[int], name: str, hunts: str) -> Case:
    return Case(spell_ids(ids), name, hunts)


def byte_ids(context: Context) -> dict[int, int]:
    """A token for each single byte; the first, which is the byte token where there are two."""
    singles = [(data[0], n) for n, data in context.surfaces.items() if len(data) == 1]
    return dict(reversed(singles))


def _texts(context: Context) -> Iterator[Case]:
    yield _case([], "empty", "reading the first ID of none")
    bytewise = byte_ids(context)
    for index, text in enumerate(TEXTS):
        ids = context.encode(text)
        yield _case(ids, f"text/{index}", "decoded text that is trimmed, tidied or cut short")
        for cut in range(1, min(len(ids), 6)):
            yield _case(ids[:cut], f"text/{index}/to/{cut}", SPLIT)
            yield _case(ids[cut:], f"text/{index}/from/{cut}", SPLIT)
        if all(byte in bytewise for byte in text.encode()):
            yield _case([bytewise[b] for b in text.encode()], f"text/{index}/bytewise", SPLIT)
    word, wide = context.encode(" a"), context.encode("\U0001f9ed")
    hunts = "an added token that is left out, or decoded with extra spaces"
    added = [token.id for token in context.vocabulary.added]
    for token_id in dict.fromkeys([*added[:20], *added[-5:]]):
        yield _case([token_id], f"added/{token_id}", hunts)
        yield _case([*word, token_id, *word], f"added/{token_id}/in-text", hunts)
        yield _case([token_id, token_id, *word], f"added/{token_id}/first", hunts)
        yield _case([*wide[:-1], token_id, *wide[-1:]], f"added/{token_id}/in-character", SPLIT)
    for some in chunked(added, 8):
        yield _case(some, f"added/{some[0]}..{some[-1]}", hunts)


def _bytes(context: Context) -> Iterator[Case]:
    ids = byte_ids(context)
    sequences = [bytes([byte]) for byte in range(256)]
    sequences += map(bytes, product(EDGE_BYTES, repeat=2))
    leads, tails = b"\xe0\xe2\xed\xf0\xf4", b"\x41\x80\x90\xa0\xbf\xc2"
    sequences += map(bytes, product(leads, tails, tails))
    sequences += map(bytes, product(b"\xf0\xf4", b"\x80\x9f", b"\x98", tails, b"\x41\x80"))
    hunts = "a byte that is dropped, or ill-formed bytes that get the wrong number of U+FFFD"
    for data in sequences:
        if all(byte in ids for byte in data):
            yield _case([ids[byte] for byte in data], f"bytes/{data.hex()}", hunts)


def _chains(context: Context) -> Iterator[Case]:
    """Text and then one unfinished character after another, for which a stream keeps waiting."""
    ids = byte_ids(context)
    hunts = "a stream that repeats or loses text while a character is unfinished"
    if not ids.keys() >= set(range(0x80, 0xF5)):
        return
    # Each of these tokens ends one character and begins the next.
    bridging = (n for n, data in context.surfaces.items() if BRIDGING.fullmatch(data))
    links = [*([n] for n in islice(bridging, BRIDGES)), [ids[0x88], ids[0xE8]], [ids[0xF0]]]
    starts = [[], context.encode("a"), [ids[0xE4], ids[0xB8]], [ids[0xF0], ids[0x9F], ids[0x98]]]
    ends = [[], [ids[0x82]], [ids[0x82], ids[0x82], *context.encode(" b")]]
    for index, (start, link, count, end) in enumerate(
        product(starts, links, (1, 2, 3, 5, 9), ends)
    ):
        yield _case([*start, *link * count, *end], f"chain/{index}", hunts)


def _characters(context: Context) -> Iterator[Case]:
    hunts = "a character or a sequence that the decoder filters or rewrites"
    texts = [case.data.decode() for case in frozen.read("adversarial")]
    for index, text in enumerate([*texts, *map("".join, chunked([*edge_characters()], 40))]):
        yield _case(context.encode(text), f"characters/{index}", hunts)


def _offsets(context: Context) -> Iterator[Case]:
    """A character in single bytes, after each number of bytes and IDs."""
    ids = byte_ids(context)
    tail = "\U0001f9ed\u4e2d!".encode()
    for offset in range(1, 270) if ids.keys() >= set(b"a" + tail) else ():
        yield _case([ids[byte] for byte in b"a" * offset + tail], f"offset/{offset}", SPLIT)


def _random(context: Context) -> Iterator[Case]:
    rng = random.Random(0)
    ids = list(context.surfaces)
    partial_ids = [n for n in ids if "\ufffd" in context.surfaces[n].decode(errors="replace")]
    for index in range(600):
        pools = [rng.choice([ids, partial_ids or ids]) for _ in range(rng.randint(1, 8))]
        yield _case(map(rng.choice, pools), f"random/{index}", SPLIT)


def _unknown(context: Context) -> Iterator[Case]:
    tokens = context.vocabulary.tokens
    gap = next(n for n in range(len(tokens) + 1) if n not in tokens)
    before = context.encode("left over \U0001f9ed")[:-1]
    for token_id in dict.fromkeys([gap, max(tokens) + 1]):
        yield _case([*before, token_id], f"unknown/{token_id}", "hanging on an ID with no token")
        after = context.encode(f"after {token_id}")
        yield _case(after, f"unknown/{token_id}/after", "what an error leaves behind in a buffer")
