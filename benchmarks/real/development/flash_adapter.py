"""Usage: python flash_adapter.py VOCAB.TXT

The package always wraps and always has a limit. Its `from_pretrained` downloads.
"""

import sys

from flash_tokenizer import BertTokenizerFlash
from protocol import serve

NO_LIMIT = 2**30

tokenizer = BertTokenizerFlash(sys.argv[1], do_lower_case=True)


def encode_truncated(limit, text):
    return tokenizer(text, max_length=limit, padding="longest").input_ids[0]


serve(
    encode_wrapped=lambda text: encode_truncated(NO_LIMIT, text),
    encode_truncated=encode_truncated,
)
