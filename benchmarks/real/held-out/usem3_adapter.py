"""Usage: python usem3_adapter.py SENTENCEPIECE

The model must begin with <unk>, <s> and </s>, as the package's own does. There is no decoder.
"""

import sys

from protocol import serve
from usem3.tokenizer import UseTokenizer

tokenizer = UseTokenizer(sys.argv[1])

serve(encode=lambda text: tokenizer.encode(text, add_bos=False, add_eos=False))
