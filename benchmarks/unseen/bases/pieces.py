"""Mistral v1 from its SentencePiece file, with a linked list of symbols and a heap of pairs.

Usage: pieces.py MODEL_FILE
"""

import heapq
import re
import struct
import sys
from functools import cache
from pathlib import Path

NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6  # the types of a piece
UNK, BOS, EOS = 0, 1, 2
MARK = "\u2581"
# No piece has a mark after another character, so these stretches can be merged apart.
WORD = re.compile(f"{MARK}*[^{MARK}]+|{MARK}+")


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(data):
    """Yield the number and the value of each field of a protobuf message."""
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        if tag & 7 == 0:
            value, at = varint(data, at)
        else:
            size, at = (4, at) if tag & 7 == 5 else varint(data, at)
            value, at = data[at : at + size], at + size
        yield tag >> 3, value


pieces, kinds, scores = [], [], []
for field, message in fields(Path(sys.argv[1]).read_bytes()):
    if field == 1:
        entry = dict(fields(message))
        pieces.append(entry[1].decode("utf-8"))
        scores.append(struct.unpack("<f", entry[2])[0])
        kinds.append(entry.get(3, NORMAL))
normal = {piece: id for id, piece in enumerate(pieces) if kinds[id] == NORMAL}
controls = {piece: id for id, piece in enumerate(pieces) if kinds[id] == CONTROL}
byte_ids = {int(piece[3:5], 16): id for id, piece in enumerate(pieces) if kinds[id] == BYTE}
CONTROLS = re.compile("(" + "|".join(controls) + ")")


def fall_back(symbol):
    return [byte_ids[byte] for byte in symbol.encode("utf-8")]


@cache
def encode_word(word):
    symbols = list(word)
    after = list(range(1, len(symbols) + 1))
    before = list(range(-1, len(symbols) - 1))
    heap = []

    def offer(left):
        if left >= 0 and after[left] < len(symbols):
            joined = symbols[left] + symbols[after[left]]
            if joined in normal:
                heapq.heappush(heap, (-scores[normal[joined]], left, joined))

    for left in range(len(symbols)):
        offer(left)
    while heap:
        _, left, joined = heapq.heappop(heap)
        right = after[left]
        if not symbols[left] or right == len(symbols):
            continue
        if symbols[left] + symbols[right] != joined:
            continue
        symbols[left], symbols[right] = joined, ""
        after[left] = after[right]
        if after[left] < len(symbols):
            before[after[left]] = left
        offer(before[left])
        offer(left)
    ids = []
    for symbol in filter(None, symbols):
        ids += [normal[symbol]] if symbol in normal else fall_back(symbol)
    return ids


def encode(text):
    if not text:
        return []
    text = " " + text
    text = text.replace(" ", MARK)
    return [id for word in WORD.findall(text) for id in encode_word(word)]


def encode_special(text):
    ids = []
    for segment in CONTROLS.split(text):
        ids += [controls[segment]] if segment in controls else encode(segment)
    return ids


def encode_wrapped(text):
    return [BOS, *encode_special(text)]


def read_bytes(run):
    """Read UTF-8 as SentencePiece does, with one U+FFFD for each bad byte."""
    return re.sub("[\udc80-\udcff]", "\ufffd", run.decode("utf-8", "surrogateescape"))


def decode_stream(ids):
    run = bytearray()
    for position, id in enumerate(ids):
        piece = pieces[id]
        if kinds[id] == BYTE:
            run.append(int(piece[3:5], 16))
            continue
        if position == 0:
            piece = piece.removeprefix(MARK)
        yield read_bytes(run) + piece.replace(MARK, " ")
        run.clear()
    yield read_bytes(run)


def decode_text(ids):
    return "".join(decode_stream(ids))


OPERATIONS = {
    "encode": encode,
    "encode_special": encode_special,
    "encode_wrapped": encode_wrapped,
    "decode_text": decode_text,
}
print("ready 1", *OPERATIONS, flush=True)
for line in sys.stdin:
    number, op, _, *payload = line.split()
    try:
        if op == "decode_text":
            answer = decode_text([int(id) for id in payload]).encode().hex()
        else:
            answer = " ".join(map(str, OPERATIONS[op](bytes.fromhex("".join(payload)).decode())))
        print(f"{number} ok {answer}", flush=True)
    except Exception as error:
        print(f"{number} error {error!a}", flush=True)
