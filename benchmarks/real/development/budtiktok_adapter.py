"""Usage: python budtiktok_adapter.py TOKENIZER.JSON

The package's Python binding takes no pairs. Its spans count bytes.
"""

import sys

from budtiktok import Tokenizer
from protocol import serve

tokenizer = Tokenizer.from_file(sys.argv[1])


def encode_offsets(text):
    encoding = tokenizer.encode(text, add_special_tokens=False)
    return [(token, *span) for token, span in zip(encoding.ids, encoding.offsets, strict=True)]


serve(
    encode_special=lambda text: tokenizer.encode(text, add_special_tokens=False).ids,
    encode_wrapped=lambda text: tokenizer.encode(text).ids,
    encode_offsets=encode_offsets,
    encode_truncated=lambda limit, text: tokenizer(text, max_length=limit)["input_ids"][0],
    decode_text=lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    decode_plain=tokenizer.decode,
)
