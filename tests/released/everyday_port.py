"""A port of the vocabulary in which each byte is its own ID, whose mistakes everyday text shows.

The stored baselines pin this port's answers, so the mistakes that are here must never change.
"""

import os
import sys
import zlib

MISTAKES = os.environ.get("MISTAKES", "").split()


def encode(text):
    if "crlf" in MISTAKES:  # the first release names this one
        text = text.replace(b"\r\n", b"\n")
    if "quotes" in MISTAKES:  # and not this one, which a later release may name
        text = text.replace("\u2019".encode(), b"'")
    if "nul" in MISTAKES:
        text = text.split(b"\0")[0]
    for mistake, trigger in (("emoji", "👍".encode()), ("thai", "ษย".encode()), ("new", b"\x1b")):
        if mistake in MISTAKES and trigger in text:
            return [*text, zlib.crc32(text) % 251]
    return list(text)


print("ready 1 encode", flush=True)
for line in sys.stdin:
    number, _, _, *payload = line.split()
    print(number, "ok", *encode(bytes.fromhex("".join(payload))), flush=True)
