"""A port of the vocabulary in which each byte is its own ID, for the files of the second release.

The stored baselines hold this port's answers, so the mistakes that are here must never change.
"""

import os
import sys
import zlib

MISTAKES = os.environ.get("MISTAKES", "").split()


def encode(text):
    if "tilde" in MISTAKES:  # no catalogue has this one, so its cause is inferred
        text = text.replace(b"~", b"-")
    if "nul" in MISTAKES:
        text = text.replace(b"\0", b"")
    for mistake, trigger in (("common", b"'"), ("new", b"\x1b")):
        if mistake in MISTAKES and trigger in text:
            return [*text, zlib.crc32(text) % 251]
    return list(text)


def answer(op, words):
    if op == "decode":
        return ["ok", bytes(int(word) % 256 for word in words).hex()]
    text = bytes.fromhex("".join(words))
    if ("no-tabs" in MISTAKES and b"\t" in text) or ("no-plus" in MISTAKES and b"+" in text):
        return ["unsupported"]
    if op == "encode_offsets":
        places = [n for n, byte in enumerate(text) if byte or "nul" not in MISTAKES]
        lost = "lost-spans" in MISTAKES and b"\0" in text
        spans = [(text[n], 0, 0) if lost else (text[n], n, n + 1) for n in places]
        return ["ok", *(number for span in spans for number in span)]
    return ["ok", *encode(text)]


print("ready 1", os.environ.get("OPERATIONS", "encode decode"), flush=True)
for line in sys.stdin:
    number, op, _, *words = line.split()
    print(number, *answer(op, words), flush=True)
