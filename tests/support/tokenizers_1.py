"""The real tokenizers 1.x, which lives in an environment of its own."""

import json
import shlex
import subprocess
from contextlib import contextmanager

from support import ROOT, missing

FOLDER = ROOT / "impl/published/pypi"
# For each line of a document, texts and lists of IDs: the saved document and the answers, or null.
ANSWERING = """
import json, sys
from tokenizers import Tokenizer

for line in sys.stdin:
    document, texts, lists = json.loads(line)
    try:
        editable = Tokenizer.from_str(json.dumps(document))
        t = editable.compile()
        pairs = [t.encode((text, texts[0])) for text in texts]
        reply = {
            "saved": json.loads(editable.to_str()),
            "encode": [t.encode(x, add_special_tokens=False, encode_special_tokens=True).ids for x in texts],
            "encode_wrapped": [t.encode(text).ids for text in texts],
            "encode_pair": [list(zip(pair.ids, pair.type_ids)) for pair in pairs],
            "decode_text": [t.decode(ids, skip_special_tokens=False) for ids in lists],
            "decode_plain": [t.decode(ids) for ids in lists],
        }
    except BaseException:
        reply = None
    print(json.dumps(reply), flush=True)
"""  # noqa: E501


def python():
    path = FOLDER / "tokenizers/.venv/bin/python"
    return str(path) if path.exists() else missing("`impl/published/install tokenizers`")


def port(placeholder="{tokenizer.json}"):
    return shlex.join([python(), str(FOLDER / "tokenizers_adapter.py"), placeholder])


@contextmanager
def running():
    """Yield a function that asks it about a document."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([python(), "-c", ANSWERING], text=True, **pipes) as process:

        def ask(document, texts=(), lists=()):
            print(json.dumps([document, texts, lists]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
