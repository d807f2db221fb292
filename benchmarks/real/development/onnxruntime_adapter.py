"""Usage: python onnxruntime_adapter.py TOKENIZER.JSON

The tokenizer is XLM-R's. The package's Unigram decoder always skips special tokens.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from onnxruntime_extensions.pp_api import Tokenizer
from protocol import serve

CONFIGURATION = {
    "tokenizer_class": "XLMRobertaTokenizer",
    "bos_token": "<s>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
    "add_bos_token": True,
    "add_eos_token": True,
}

# The package reads a folder, and would download a model for any other argument.
with tempfile.TemporaryDirectory() as folder:
    shutil.copy(sys.argv[1], Path(folder, "tokenizer.json"))
    Path(folder, "tokenizer_config.json").write_text(json.dumps(CONFIGURATION))
    tokenizer = Tokenizer(folder)


def encode(text, wrap):
    tokenizer.update_options({"add_special_tokens": wrap})
    return tokenizer.tokenize(text)


serve(
    encode_special=lambda text: encode(text, wrap=False),
    encode_wrapped=lambda text: encode(text, wrap=True),
    decode_plain=lambda ids: tokenizer.detokenize(ids)[0],
)
