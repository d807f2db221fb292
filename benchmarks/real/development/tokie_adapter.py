"""Usage: python tokie_adapter.py TOKENIZER.JSON DECODER

The package always recognises special tokens. Its `from_pretrained` downloads. Its offsets are
left out, since it documents them as counting the normalized text.

DECODER is `decode_text`, or `decode` for a byte-level vocabulary, since the package's text decoder
refuses ill-formed bytes.
"""

import sys

from protocol import serve
from tokie import Tokenizer

tokenizer = Tokenizer.from_json(sys.argv[1])
decoders = {"decode": tokenizer.decode_bytes, "decode_text": tokenizer.decode}


def limited(limit):
    if limit:
        tokenizer.enable_truncation(limit)
    else:
        tokenizer.no_truncation()
    return tokenizer


def encode_pair(limit, first, second):
    encoding = limited(limit).encode_pair(first, second)
    return zip(encoding.ids, encoding.type_ids, strict=True)


serve(
    encode_special=lambda text: limited(0).encode(text, add_special_tokens=False).ids,
    encode_wrapped=lambda text: limited(0).encode(text).ids,
    encode_truncated=lambda limit, text: limited(limit).encode(text).ids,
    encode_pair=encode_pair,
    **{sys.argv[2]: decoders[sys.argv[2]]},
)
