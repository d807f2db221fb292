"""Convert a GPT-2 model's folder to the file that the C port reads. Usage: convert.py FOLDER OUT"""

import json
import struct
import sys
from pathlib import Path

MAGIC, VERSION, HEADER_BYTES = 20240328, 2, 1024  # of llm.c's tokenizer file

# vocab.json spells a printable byte as itself, and the others, in order, from U+0100 on.
PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
OTHERS = [byte for byte in range(256) if byte not in PRINTABLE]
BYTES = {chr(b): b for b in PRINTABLE} | {chr(0x100 + n): b for n, b in enumerate(OTHERS)}

folder, out = map(Path, sys.argv[1:])
vocab = json.loads((folder / "vocab.json").read_bytes())
end_of_text = json.loads((folder / "config.json").read_bytes())["eos_token_id"]
with out.open("wb") as file:
    file.write(
        struct.pack("<4I", MAGIC, VERSION, len(vocab), end_of_text).ljust(HEADER_BYTES, b"\0")
    )
    for spelling in sorted(vocab, key=vocab.get):
        token = bytes(BYTES[char] for char in spelling)
        file.write(bytes([len(token)]) + token)
