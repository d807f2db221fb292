"""Usage: python pytorch_adapter.py TIKTOKEN

This is the package's tokenizer in C++, whose defaults are for Llama 3. It always recognises special
tokens. Its binding decodes one token at a time to a string, and so cannot decode a list.
"""

import sys
from importlib import import_module, metadata

from protocol import serve

# Importing the package needs the three libraries that it wraps, but its own binding does not.
sys.path.append(str(metadata.distribution("pytorch-tokenizers").locate_file("pytorch_tokenizers")))
tokenizer = import_module("pytorch_tokenizers_cpp").Tiktoken()
tokenizer.load(sys.argv[1])

serve(encode_special=tokenizer.encode)
