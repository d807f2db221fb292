"""Usage: python gigatoken_json_adapter.py TOKENIZER.JSON

The package always recognises special tokens, so there is no `encode`. Its own `decode` gives
bytes, but replaces ill-formed ones for some models as tokenizers does, so only text is judged.
"""

import sys
from pathlib import Path

import gigatoken
from protocol import serve

# Given a path that does not exist, the constructor would try to download it as a hub ID.
tokenizer = gigatoken.Tokenizer.from_json(Path(sys.argv[1]).read_bytes()).as_hf()
serve(
    encode_special=lambda text: tokenizer.encode(text, add_special_tokens=False),
    encode_wrapped=lambda text: tokenizer.encode(text, add_special_tokens=True),
    decode_text=lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
)
