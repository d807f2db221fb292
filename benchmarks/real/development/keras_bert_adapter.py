"""Usage: python keras_bert_adapter.py VOCAB.TXT

The package always wraps. Its decoder gives tokens and not text.
"""

import runpy
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

from protocol import serve

PAD = 0

# Importing the package needs TensorFlow, but its tokenizer takes only three names from the rest.
sys.modules["keras_bert.bert"] = SimpleNamespace(
    TOKEN_CLS="[CLS]", TOKEN_SEP="[SEP]", TOKEN_UNK="[UNK]"
)
source = metadata.distribution("keras-bert").locate_file("keras_bert/tokenizer.py")
tokens = Path(sys.argv[1]).read_text("utf-8").removesuffix("\n").split("\n")
tokenizer = runpy.run_path(str(source))["Tokenizer"]({token: n for n, token in enumerate(tokens)})


def encode_pair(limit, first, second):
    # A limit also asks for padding, which is taken off again.
    ids, types = tokenizer.encode(first, second, max_len=limit or None)
    return [(token, kind) for token, kind in zip(ids, types, strict=True) if token != PAD]


serve(
    encode_wrapped=lambda text: tokenizer.encode(text)[0],
    encode_truncated=lambda limit, text: [token for token, _ in encode_pair(limit, text, None)],
    encode_pair=encode_pair,
)
