"""A port of the vocabulary in which each byte is its own ID, with the mistakes named in $MISTAKES.

The stored files pin this port's answers, so the mistakes that are here must never change.
"""

import os
import sys
import zlib

MISTAKES = os.environ.get("MISTAKES", "").split()


def encode(text):
    if "nul" in MISTAKES:
        text = text.split(b"\0")[0]
    noise = [zlib.crc32(text) % 251 + ("other-noise" in MISTAKES)]
    for mistake, trigger in (("rare", b"\x1b"), ("common", b"'"), ("new", b"\t")):
        if mistake in MISTAKES and trigger in text:
            return [*text, *noise]
    return list(text)


class Bytes:
    """The same port with no mistake, as a Python tokenizer."""

    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids)


if __name__ == "__main__":
    print("ready 1 encode", flush=True)
    for line in sys.stdin:
        number, _, _, *payload = line.split()
        print(number, "ok", *encode(bytes.fromhex("".join(payload))), flush=True)
