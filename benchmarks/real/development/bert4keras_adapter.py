"""Usage: python bert4keras_adapter.py VOCAB.TXT

The package always wraps, and its decoder always skips special tokens.
"""

import importlib
import sys
from types import SimpleNamespace

from protocol import serve

# The package's backend needs TensorFlow, which its tokenizer does not use.
sys.modules["bert4keras.backend"] = SimpleNamespace(K=None, keras=None, tf=None)
tokenizers = importlib.import_module("bert4keras.tokenizers")
tokenizer = tokenizers.Tokenizer(sys.argv[1], do_lower_case=True)


def encode_pair(limit, first, second):
    return zip(*tokenizer.encode(first, second, maxlen=limit or None), strict=True)


serve(
    encode_wrapped=lambda text: tokenizer.encode(text)[0],
    encode_truncated=lambda limit, text: tokenizer.encode(text, maxlen=limit)[0],
    encode_pair=encode_pair,
    decode_plain=tokenizer.decode,
)
