"""picky.py TOKENIZER.JSON [RULE ...]: tokenizers as a port, with some rules about the file.

A rule is `needs:KEY` for a key of the model, `lacks:TEXT` for what the file must not hold,
`dies:TEXT` for what it crashes on, or `reads:OLD=NEW` for what it misreads.
"""

import json
import os
import signal
import sys
from pathlib import Path

from tokenizers import Tokenizer

text = json.dumps(json.loads(Path(sys.argv[1]).read_text()))
for rule, _, word in (argument.partition(":") for argument in sys.argv[2:]):
    missing = rule == "needs" and word not in json.loads(text)["model"]
    if missing or (rule == "lacks" and word in text):
        sys.exit("cannot read this file")
    if rule == "dies" and word in text:
        os.kill(os.getpid(), signal.SIGSEGV)
    if rule == "reads":
        text = text.replace(*word.split("="))
tokenizer = Tokenizer.from_str(text)
print("ready 1 encode_special", flush=True)
for line in sys.stdin:
    number, _, _, *data = line.split()
    encoding = tokenizer.encode(bytes.fromhex("".join(data)).decode(), add_special_tokens=False)
    print(number, "ok", *encoding.ids, flush=True)
