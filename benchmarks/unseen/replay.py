"""Fresh requests, and a small client that asks them of any port.

The client shares no code with tokconform, so that a mistake there cannot flatter the score.
"""

import random
import subprocess
from functools import cache

from unseen.ports import BASES, TOKCONFORM

from support import vocab

FAILED = "failed"  # stands for an error, a crash or no answer, whatever the port said
SECONDS = 120  # for all the requests that one process is given
RESTARTS = 20
GENERAL_REQUESTS = 1800
WITNESS_VARIANTS = 200
TOKEN_SAMPLE = 3000
FRAGMENTS = (
    *" \t\n\r\0\x0b\x0c\x1b\x1c\x85\xa0\xad\u2003\u2028\u2581\u3000\u200b\ufeff\ufffd",
    *"aeszAEZ019_'\"`.,!?-+=#()[]{}<>|/\\@\u2019\u201d\xd7\xb2\xbd\u0663\u2167\xaa\xb5\u017f",
    *"\xe9\u0301\u0323\u0338\u212b\ufb01\u4e2d\ud55c\u0e01\U0001f600\U0001f999\U00020000",
    *(" ", " ", "  ", "    ", "\n\n", "\r\n", "...", "1234", "3.14", "e\u0301"),
    *("'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'S", "'LL"),
)
CODE_RANGES = ((0, 0x100), (0x100, 0x3000), (0x3000, 0xD800), (0xE000, 0x20000))


def request_line(number, op, value):
    if op.startswith("encode"):
        data = value.encode()
        return f"{number} {op} {len(data)} {data.hex()}".rstrip() + "\n"
    return " ".join(map(str, [number, op, len(value), *value])) + "\n"


def ask(command, requests):
    """Return a port's answer to each request, restarting it after a request that it died on."""
    answers = []
    for _ in range(RESTARTS):
        lines = "".join(request_line(n, *r) for n, r in enumerate(requests[len(answers) :]))
        try:
            output = subprocess.run(
                command, input=lines.encode(), capture_output=True, timeout=SECONDS
            ).stdout
        except subprocess.TimeoutExpired as expired:
            output = expired.stdout or b""
        if not output.startswith(b"ready"):
            break
        for reply in output.decode().split("\n")[1:-1]:
            _, status, *payload = reply.split()
            answers.append(" ".join(payload) if status == "ok" else FAILED)
        if len(answers) == len(requests):
            break
        answers.append(FAILED)
    return answers + [FAILED] * (len(requests) - len(answers))


def serving(base, causes=()):
    faults = [f"--fault={cause}" for cause in causes]
    return [*TOKCONFORM, "serve", vocab(BASES[base].vocabulary), *faults]


@cache
def sample_tokens(base):
    """Return the text of a seeded sample of the vocabulary's tokens."""
    ids = random.Random(base).sample(BASES[base].ordinary_ids, TOKEN_SAMPLE)
    answers = ask(serving(base), [("decode_text", (token,)) for token in ids])
    return [bytes.fromhex(answer).decode() for answer in answers if answer != FAILED]


def random_text(rng, base, parts):
    def part():
        [kind] = rng.choices(["token", "fragment", "character", "special"], [40, 45, 12, 3])
        if kind == "character":
            return chr(rng.randrange(*rng.choice(CODE_RANGES)))
        choices = {"token": sample_tokens(base), "fragment": FRAGMENTS}
        return rng.choice(choices.get(kind) or list(BASES[base].specials) or FRAGMENTS)

    return "".join(
        part() * (rng.randint(2, 90) if rng.random() < 0.01 else 1) for _ in range(parts)
    )


def random_ids(rng, base, parts):
    ordinary = BASES[base].ordinary_ids
    single_bytes = ordinary[:256]  # in all these vocabularies, they come first
    pools = [ordinary, single_bytes, list(BASES[base].specials.values()) or ordinary]
    return tuple(rng.choice(pool) for pool in rng.choices(pools, [55, 42, 3], k=parts))


def random_input(rng, base, op, parts):
    return (random_text if op.startswith("encode") else random_ids)(rng, base, parts)


def fresh_requests(port, operations):
    """Return each witness, then inputs of all kinds, then the witnesses in other surroundings."""
    rng = random.Random(port.name)
    requests = [bug.witness for bug in port.bugs]
    for op in rng.choices(operations, k=GENERAL_REQUESTS):
        parts = rng.randint(100, 1500) if rng.random() < 0.01 else rng.randint(0, 8)
        requests.append((op, random_input(rng, port.base, op, parts)))
    for bug in port.bugs:
        op, witness = bug.witness
        for _ in range(WITNESS_VARIANTS):
            before, after = (random_input(rng, port.base, op, rng.randint(0, 2)) for _ in range(2))
            start, end = sorted(rng.choices(range(len(witness) + 1), k=2))
            requests.append((op, before + rng.choice([witness, witness[start:end]]) + after))
    return requests


def operations_of(command):
    ready = subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout
    return ready.split()[2:]
