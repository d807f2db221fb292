"""Usage: python kitoken_adapter.py TOKENIZER.JSON

The second argument of each call says whether special tokens count.
"""

import sys

from kitoken import Kitoken
from protocol import serve

tokenizer = Kitoken.from_tokenizers_file(sys.argv[1])

serve(
    encode_special=lambda text: tokenizer.encode(text, True),
    decode=lambda ids: tokenizer.decode(ids, True),
)
