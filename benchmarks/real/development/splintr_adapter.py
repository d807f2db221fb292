"""Usage: python splintr_adapter.py TOKENIZER.JSON

The package always recognises special tokens, and its decoder always skips them.
"""

import sys

from protocol import serve
from splintr import from_json

tokenizer = from_json(sys.argv[1])

serve(
    encode_special=tokenizer.encode,
    encode_wrapped=tokenizer.encode_with_special_tokens,
    decode_plain=tokenizer.decode,
)
