"""Usage: python ssentencepiece_adapter.py SENTENCEPIECE

The package reads the .vocab file that SentencePiece's trainer writes beside a model, so that file
is made here.
"""

import struct
import sys
import tempfile
from pathlib import Path

from protocol import serve
from ssentencepiece import Ssentencepiece

FIRST_FIELD = 0x0A


def vocabulary_lines(model):
    """A model begins with its pieces, each under 128 bytes: its text, and then its score."""
    at = 0
    while model[at] == FIRST_FIELD:
        end = at + 4 + model[at + 3]
        [score] = struct.unpack_from("<f", model, end + 1)
        yield f"{model[at + 4 : end].decode()}\t{score}\n"
        at += 2 + model[at + 1]


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.vocab")
    path.write_text("".join(vocabulary_lines(Path(sys.argv[1]).read_bytes())), "utf-8")
    tokenizer = Ssentencepiece(str(path), num_threads=1)

serve(encode=tokenizer.encode, decode_text=tokenizer.decode)
