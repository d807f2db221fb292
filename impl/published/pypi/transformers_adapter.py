"""Usage: python transformers_adapter.py FOLDER

It serves whichever release of transformers its Python has, so that --against-port can compare two.
"""

import json
import sys

from protocol import serve
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(
    sys.argv[1], local_files_only=True, trust_remote_code=False
)


def encoder(as_text, wrap):
    return lambda text: tokenizer.encode(
        text, add_special_tokens=wrap, split_special_tokens=as_text
    )


def chat(conversation):
    given = json.loads(conversation)
    messages, keywords = given.pop("messages"), given.pop("chat_template_kwargs", {})
    return tokenizer.apply_chat_template(messages, return_dict=False, **given, **keywords)


serve(
    "chat_options",
    encode=encoder(as_text=True, wrap=False),
    encode_special=encoder(as_text=False, wrap=False),
    encode_wrapped=encoder(as_text=False, wrap=True),
    decode_text=tokenizer.decode,
    **({"chat": chat} if tokenizer.chat_template else {}),
)
