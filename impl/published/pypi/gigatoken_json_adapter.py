"""Usage: python gigatoken_json_adapter.py TOKENIZER.JSON

The package always recognises special tokens, so there is no `encode`.
"""

import sys
from pathlib import Path

import gigatoken
from protocol import serve

# Given a path that does not exist, the constructor would try to download it as a hub ID.
tokenizer = gigatoken.Tokenizer.from_json(Path(sys.argv[1]).read_bytes())
compatible = tokenizer.as_hf()
serve(
    encode_special=lambda text: compatible.encode(text, add_special_tokens=False),
    encode_wrapped=lambda text: compatible.encode(text, add_special_tokens=True),
    decode=tokenizer.decode,
    decode_text=lambda ids: compatible.decode(ids, skip_special_tokens=False),
)
