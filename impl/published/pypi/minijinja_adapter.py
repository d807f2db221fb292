"""Usage: python minijinja_adapter.py TEMPLATE FOLDER

The package is a general engine, so it is given transformers' options, functions and variables.
Its filters stay its own.
"""

import json
import sys
import time
from pathlib import Path

import minijinja
from protocol import serve


def raise_exception(message):
    raise ValueError(message)


def chat_text(conversation):
    chat = json.loads(conversation)
    messages = [{k: v for k, v in m.items() if v is not None} for m in chat["messages"]]
    return engine.render_template("chat", **{**tokens, "tools": None, **chat, "messages": messages})


config = json.loads(Path(sys.argv[2], "tokenizer_config.json").read_bytes())
tokens = {
    name: token["content"] if isinstance(token, dict) else token
    for name, token in config.items()
    if name.endswith("_token") and isinstance(token, str | dict)
}
engine = minijinja.Environment(
    templates={"chat": Path(sys.argv[1]).read_text(encoding="utf-8")},
    globals={"raise_exception": raise_exception, "strftime_now": time.strftime},
    trim_blocks=True,
    lstrip_blocks=True,
)
serve(chat_text=chat_text)
