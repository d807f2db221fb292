"""Usage: python blingfire_adapter.py MODEL UNKNOWN-ID

MODEL is one that the package ships. The package neither wraps nor recognises special tokens.
"""

import sys
from pathlib import Path

import blingfire
from protocol import serve

name, unknown = sys.argv[1:]
model = blingfire.load_model(str(Path(blingfire.__file__).with_name(f"{name}.bin")))


def encode(text):
    room = 4 * len(text.encode()) + 16  # The package cuts its answer to this many IDs.
    return blingfire.text_to_ids(model, text, room, int(unknown), no_padding=True).tolist()


serve(encode=encode)
