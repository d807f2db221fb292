"""Usage: python gigatoken_tiktoken_adapter.py NAME RANK_FILE

The package always recognises special tokens, so there is no `encode`.
"""

import shutil
import sys
import tempfile

import gigatoken
from protocol import serve

name, rank_file = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    # The package takes the pattern and the special tokens from the file's name.
    named = shutil.copy(rank_file, f"{folder}/{name.replace('/', '-')}.tiktoken")
    encoding = gigatoken.Tokenizer.from_tiktoken(named).as_tiktoken()
serve(
    encode_special=lambda text: encoding.encode(text, allowed_special="all"),
    decode=encoding.decode_bytes,
    decode_text=encoding.decode,
)
