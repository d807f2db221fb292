"""Usage: python tinygrad_adapter.py PRESET TOKENIZER.JSON

The package always recognises special tokens, and leaves wrapping to its caller.
"""

import json
import sys
from pathlib import Path

from protocol import serve
from tinygrad.llm.cli import SimpleTokenizer

# The package takes these two tables from a GGUF file, which it can read only onto a device.
file = json.loads(Path(sys.argv[2]).read_text("utf-8"))
special = {token["content"]: token["id"] for token in file["added_tokens"]}
normal = {token: n for token, n in file["model"]["vocab"].items() if token not in special}
tokenizer = SimpleTokenizer(normal, special, sys.argv[1])


def decode_stream(ids):
    step = tokenizer.stream_decoder()
    return "".join(map(step, ids)) + step()


serve(encode_special=tokenizer.encode, decode_text=tokenizer.decode, decode_stream=decode_stream)
