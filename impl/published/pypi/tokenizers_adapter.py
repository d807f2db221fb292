"""Usage: python tokenizers_adapter.py TOKENIZER.JSON

For tokenizers 1.x, which reads formats 1.0 and 2.0 and has no offsets. A file's saved truncation
and padding are switched off, as they are for the authority.
"""

import sys

from protocol import serve
from tokenizers import Tokenizer, Truncation

editable = Tokenizer.from_file(sys.argv[1])
editable.truncation = editable.padding = None
tokenizer = editable.compile()


def encode(text):
    return tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids


def encode_pair(limit, first, second):
    encoding = tokenizer.encode((first, second), truncation=Truncation(limit) if limit else None)
    return zip(encoding.ids, encoding.type_ids, strict=True)


serve(
    encode=encode,
    encode_special=lambda text: tokenizer.encode(text, add_special_tokens=False).ids,
    encode_wrapped=lambda text: tokenizer.encode(text).ids,
    encode_truncated=lambda limit, text: tokenizer.encode(text, truncation=Truncation(limit)).ids,
    encode_pair=encode_pair,
    decode_text=lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    decode_plain=tokenizer.decode,
)
