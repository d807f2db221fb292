"""Usage: python snaptokens_adapter.py TOKENIZER.JSON

The package always recognises special tokens. It has no offsets, and does not encode pairs.
"""

import sys

from protocol import serve
from snaptokens import Tokenizer

tokenizer = Tokenizer.from_file(sys.argv[1])


def limited(limit):
    if limit:
        tokenizer.enable_truncation(limit)
    else:
        tokenizer.no_truncation()
    return tokenizer


serve(
    encode_special=lambda text: limited(0).encode(text, add_special_tokens=False).ids,
    encode_wrapped=lambda text: limited(0).encode(text, add_special_tokens=True).ids,
    encode_truncated=lambda limit, text: limited(limit).encode(text, add_special_tokens=True).ids,
    decode_text=lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    decode_plain=lambda ids: tokenizer.decode(ids, skip_special_tokens=True),
)
