"""Usage: python laghu_adapter.py TOKENIZER.JSON

The package has its own added tokens and search, and leaves the rest to tokenizers.
It never wraps, and has no decoder.
"""

import sys

from laghu.unigram import Unigram
from protocol import serve

# A shared vocabulary would be written to the user's cache.
tokenizer = Unigram(sys.argv[1], shared=False)

serve(encode_special=tokenizer.encode)
