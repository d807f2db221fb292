"""Pythia from its tokenizer.json, as one class: added tokens, NFC and a list of merges.

Usage: hub.py TOKENIZER_JSON UNICODE_CLASSES_JSON
"""

import codecs
import json
import re
import sys
import unicodedata
from itertools import pairwise
from pathlib import Path

# The model's NFC is that of Unicode 9.0, which leaves these later characters where they are.
TOO_NEW = re.compile(
    "([\u07fd\u0898-\u089f\u08ca-\u08d3\u09fe\u0c3c\u0d3b-\u0d3c\u0eba\u1715\u1abf-\u1ace"
    "\u1df6-\u1dfa\ua82c\U00010d24-\U00010d27\U00010eab-\U00010eac\U00010f46-\U00010f50"
    "\U00010f82-\U00010f85\U00011070\U0001133b\U0001145e\U00011839-\U0001183a\U00011930"
    "\U00011938\U0001193d-\U0001193e\U00011943\U000119e0\U00011a34\U00011a47\U00011a99"
    "\U00011d42\U00011d44-\U00011d45\U00011d97\U00016ff0-\U00016ff1\U0001e130-\U0001e136"
    "\U0001e2ae\U0001e2ec-\U0001e2ef])"
)
PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?[\pL]+| ?[\pN]+| ?[^\pS\pL\pN]+|[\pS]+(?![^\pS])|[\pS]+"


def byte_alphabet():
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    hidden = [byte for byte in range(256) if byte not in visible]
    alphabet = {byte: chr(byte) for byte in visible}
    alphabet.update({byte: chr(256 + n) for n, byte in enumerate(hidden)})
    return alphabet


def compile_pattern(table):
    pattern = PATTERN
    runs = list(zip(pairwise([*table["starts"], 0x110000]), table["masks"], strict=True))
    for entry in table["classes"]:
        spans = [span for span, mask in runs if mask & entry["mask"]]
        members = "".join(f"{chr(start)}-{chr(end - 1)}" for start, end in spans)
        pattern = pattern.replace("\\p" + entry["name"][0], members)
    return re.compile(pattern)


def finder(tokens):
    ordered = sorted(tokens, key=len, reverse=True)
    return re.compile("(" + "|".join(map(re.escape, ordered)) + ")")


class Tokenizer:
    def __init__(self, config, table):
        self.vocab = config["model"]["vocab"]
        merges = config["model"]["merges"]
        pairs = [tuple(m.split(" ") if isinstance(m, str) else m) for m in merges]
        self.priority = {pair: place for place, pair in enumerate(pairs)}
        added = config["added_tokens"]
        self.special = {t["content"]: t["id"] for t in added if t["special"]}
        self.added = {t["content"]: t["id"] for t in added if not t["special"]}
        self.find_special = finder(self.special)
        self.find_added = finder(self.added)
        self.pattern = compile_pattern(table)
        self.alphabet = byte_alphabet()
        self.byte_of = {char: byte for byte, char in self.alphabet.items()}
        self.spelling = {id: token for token, id in self.vocab.items()}
        self.literal = {t["id"]: t["content"] for t in added}
        self.cache = {}

    def normalize(self, text):
        parts = TOO_NEW.split(text)
        parts[::2] = [unicodedata.normalize("NFC", part) for part in parts[::2]]
        return "".join(parts)

    def bpe(self, word):
        symbols = [self.alphabet[byte] for byte in word.encode()]
        while len(symbols) > 1:
            known = [pair for pair in pairwise(symbols) if pair in self.priority]
            if not known:
                break
            left, right = min(known, key=self.priority.get)
            merged, i = [], 0
            while i < len(symbols):
                if symbols[i] == left and i + 1 < len(symbols) and symbols[i + 1] == right:
                    merged.append(left + right)
                    i += 2
                else:
                    merged.append(symbols[i])
                    i += 1
            symbols = merged
        return [self.vocab[symbol] for symbol in symbols if symbol in self.vocab]

    def encode_words(self, text):
        ids = []
        for word in self.pattern.findall(text):
            key = word
            if key not in self.cache:
                self.cache[key] = self.bpe(word)
            ids.extend(self.cache[key])
        return ids

    def encode(self, text):
        ids = []
        for n, part in enumerate(self.find_added.split(self.normalize(text))):
            ids.extend([self.added[part]] if n % 2 else self.encode_words(part))
        return ids

    def encode_special(self, text):
        ids = []
        for n, segment in enumerate(self.find_special.split(text)):
            ids.extend([self.special[segment]] if n % 2 else self.encode(segment))
        return ids

    def encode_wrapped(self, text):
        return self.encode_special(text)

    def token_bytes(self, id):
        if id in self.literal:
            return self.literal[id].encode()
        return bytes(self.byte_of[char] for char in self.spelling[id])

    def decode_text(self, ids):
        return b"".join(map(self.token_bytes, ids)).decode(errors="replace")

    def decode_stream(self, ids):
        pending = b""
        for id in ids:
            pending += self.token_bytes(id)
            text, used = codecs.utf_8_decode(pending, "replace", False)
            pending = pending[used:]
            yield text
        yield pending.decode(errors="replace")


def main():
    tokenizer = Tokenizer(*(json.loads(Path(path).read_bytes()) for path in sys.argv[1:]))
    print("ready 1 encode encode_special encode_wrapped decode_text decode_stream", flush=True)
    for line in sys.stdin:
        number, op, _, *payload = line.split()
        method = getattr(tokenizer, op)
        try:
            if op.startswith("encode"):
                answer = " ".join(map(str, method(bytes.fromhex("".join(payload)).decode())))
            else:
                answer = "".join(method(list(map(int, payload)))).encode().hex()
            print(f"{number} ok {answer}", flush=True)
        except Exception as error:
            print(f"{number} error {error!a}", flush=True)


main()
