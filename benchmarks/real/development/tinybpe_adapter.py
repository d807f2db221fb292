"""Usage: python tinybpe_adapter.py ENCODING

The package ships its vocabularies. Its stream has no call to flush it.
"""

import sys

from protocol import serve
from tinybpe import Tokenizer

tokenizer = Tokenizer.from_pretrained(sys.argv[1])

serve(
    encode=tokenizer.encode_ordinary,
    encode_special=tokenizer.encode,
    decode_text=tokenizer.decode,
)
