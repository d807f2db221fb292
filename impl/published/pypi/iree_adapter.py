"""Usage: python iree_adapter.py TOKENIZER.JSON, or python iree_adapter.py RANK_FILE NAME

The package always recognises special tokens, so there is no `encode`.
"""

import sys

from iree.tokenizer import Tokenizer, decode_stream_iter
from protocol import serve

load = Tokenizer.from_file if len(sys.argv) == 2 else Tokenizer.from_tiktoken
tokenizer = load(*sys.argv[1:])


def encode_offsets(text):
    encoding = tokenizer.encode_rich(text)
    return [(token, *span) for token, span in zip(encoding.ids, encoding.offsets, strict=True)]


serve(
    encode_special=tokenizer.encode,
    encode_wrapped=lambda text: tokenizer.encode(text, add_special_tokens=True),
    encode_offsets=encode_offsets,
    decode_text=tokenizer.decode,
    decode_stream=lambda ids: "".join(decode_stream_iter(tokenizer, ids)),
    decode_plain=lambda ids: tokenizer.decode(ids, skip_special_tokens=True),
)
