"""What each cause of the release 139bd49 answers on the toy tokenizers, as digests.

Run as a script with that release installed, this prints tests/faults/released_causes.json.
"""

import json
import random
from hashlib import sha256

from support.toy_tokenizers import MERGE_LIST, RANKS, SCORES, UNIGRAM, WORDS
from tokconform.faults import FAULTS, Choice, switch_on
from tokconform.faults.fault import INTENDED_ERRORS

TEXTS = [
    "",
    "  aaaa b's <s>  12 \r\n\x1c",
    "\ufeffAe\u0301\0🦙\xad<0x41> ,a$a a’a a\ufffda a\va\ta a..a",
    "a\U00020000a a\U0002b830a a中a Ⅷ\u093ea <s></s>[SEP]\x85 ",
]
REQUESTS = [
    *((op, (text,)) for op in ("encode", "encode_wrapped", "encode_offsets") for text in TEXTS),
    *(
        (op, (ids,))
        for op in ("decode", "decode_stream", "decode_plain")
        for ids in ([], [1, 3, 4, 7, 2, 3], [32, 44, 32, 110, 39, 116, 226, 0, 257, 300])
    ),
    ("encode_truncated", ("a b a b", 4)),
    ("encode_pair", ("a b a", "b a b", 6)),
    ("encode_pair", ("a", "", 0)),
]


def _answer(tokenizer, op, arguments):
    try:
        answer = getattr(tokenizer, op)(*arguments)
        return "".join(answer) if op == "decode_stream" else [*answer]
    except INTENDED_ERRORS:
        return None


def digest(causes):
    """Of all the answers of a port that has these causes, which are joined by commas."""
    answers = []
    for right in (RANKS, MERGE_LIST, SCORES, WORDS, UNIGRAM):
        choices = [c for c in map(Choice.parse, causes.split(",")) if switch_on(right, [c])]
        port = switch_on(right, choices) or right
        answers.append([len(choices), *(_answer(port, *request) for request in REQUESTS)])
    return sha256(ascii(answers).encode()).hexdigest()[:8]


if __name__ == "__main__":
    chance = random.Random(0)
    faults = [fault for fault in FAULTS.values() if fault.stage not in ("template", "state")]
    alone = [str(Choice(fault, fault.example)) for fault in faults]
    together = [",".join(chance.sample(alone, 6)) for _ in range(60)]
    print(json.dumps({causes: digest(causes) for causes in alone + together}, indent=0))
