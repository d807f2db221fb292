"""cl100k_base from a rank file, as a script of plain functions.

Usage: ranks.py RANK_FILE UNICODE_CLASSES_JSON
"""

import base64
import codecs
import json
import re
import sys
from functools import cache

PATTERN = "|".join(
    [
        r"'(?i:[sdmt]|ll|ve|re)",
        r"[^\r\n{L}{N}]?[{L}]+",
        r"[{N}]{1,3}",
        r" ?[^{S}{L}{N}]+[\r\n]*",
        r"[{S}]+\Z",
        r"[{S}]*[\r\n]",
        r"[{S}]+(?![^{S}])",
        r"[{S}]",
    ]
)
SPECIALS = {
    "<|endoftext|>": 100257,
    "<|fim_prefix|>": 100258,
    "<|fim_middle|>": 100259,
    "<|fim_suffix|>": 100260,
    "<|endofprompt|>": 100276,
}
NO_RANK = 1 << 30


def load_ranks(path):
    ranks = {}
    with open(path) as lines:
        for line in lines:
            spelled, rank = line.split()
            token = base64.b64decode(spelled)
            ranks[token] = int(rank)
    return ranks


def load_classes(path):
    """Return the inside of a character class for each of L, N and S, since `re` has no \\p."""
    with open(path) as file:
        table = json.load(file)
    ends = [*table["starts"][1:], 0x110000]
    runs = list(zip(table["starts"], ends, table["masks"], strict=True))
    classes = {}
    for name in "LNS":
        mask = next(e["mask"] for e in table["classes"] if e["name"][0] == name)
        ranges = [(start, end - 1) for start, end, bits in runs if bits & mask]
        classes[name] = "".join(f"{chr(first)}-{chr(last)}" for first, last in ranges)
    return classes


RANKS = load_ranks(sys.argv[1])
TOKENS = {rank: token for token, rank in RANKS.items()}
TOKENS.update({rank: name.encode() for name, rank in SPECIALS.items()})
CLASSES = load_classes(sys.argv[2])
SPLITTER = re.compile(re.sub(r"\{([LNS])\}", lambda match: CLASSES[match[1]], PATTERN))
SPECIAL = re.compile("|".join(re.escape(name) for name in SPECIALS))


@cache
def merge(piece):
    if piece in RANKS:
        return [RANKS[piece]]
    parts = [piece[i : i + 1] for i in range(len(piece))]

    def rank_at(i):
        return RANKS.get(parts[i] + parts[i + 1], NO_RANK)

    pairs = [rank_at(i) for i in range(len(parts) - 1)]
    while pairs:
        best = min(pairs)
        if best == NO_RANK:
            break
        i = pairs.index(best)
        parts[i] += parts.pop(i + 1)
        del pairs[i]
        if i > 0:
            pairs[i - 1] = rank_at(i - 1)
        if i < len(pairs):
            pairs[i] = rank_at(i)
    return [RANKS[part] for part in parts]


def encode(text):
    ids = []
    for piece in SPLITTER.findall(text):
        ids += merge(piece.encode())
    return ids


def encode_special(text):
    ids, start = [], 0
    while match := SPECIAL.search(text, start):
        ids += encode(text[start : match.start()])
        ids.append(SPECIALS[match[0]])
        start = match.end()
    return ids + encode(text[start:])


def decode(ids):
    return b"".join(TOKENS[token] for token in ids)


def decode_text(ids):
    return decode(ids).decode("utf-8", "replace").encode()


def decode_stream(ids):
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    chunks = [decoder.decode(TOKENS[token]) for token in ids]
    chunks.append(decoder.decode(b"", final=True))
    return "".join(chunks).encode()


ENCODERS = {"encode": encode, "encode_special": encode_special}
DECODERS = {"decode": decode, "decode_text": decode_text, "decode_stream": decode_stream}

print("ready 1", *ENCODERS, *DECODERS, flush=True)
for request in sys.stdin:
    number, op, _, *words = request.split()
    try:
        if op in ENCODERS:
            text = bytes.fromhex("".join(words)).decode("utf-8")
            reply = "ok " + " ".join(map(str, ENCODERS[op](text)))
        else:
            reply = "ok " + DECODERS[op]([int(word) for word in words]).hex()
    except Exception as error:
        reply = f"error {error!a}"
    sys.stdout.write(f"{number} {reply}\n")
    sys.stdout.flush()
