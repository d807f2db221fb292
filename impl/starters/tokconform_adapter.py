"""Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL."""

import sys

# Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in sys.argv.


class Unsupported(Exception):
    pass


def encode(text: str) -> list[int]:
    """The spelling of a special token is ordinary text. Add no BOS or EOS."""
    raise Unsupported  # YOUR CALL: return the token IDs


def decode(ids: list[int]) -> bytes | str:
    """Special tokens are spelled out."""
    raise Unsupported  # YOUR CALL: return the exact bytes


# If your decoder returns a str, rename the key "decode" to "decode_text".
OPERATIONS = {"encode": encode, "decode": decode}


def answer(op: str, payload: list[str]) -> list[str]:
    if op not in OPERATIONS:
        raise Unsupported
    if op.startswith("encode"):
        return [str(token) for token in OPERATIONS[op](bytes.fromhex("".join(payload)).decode())]
    decoded = OPERATIONS[op]([int(word) for word in payload])
    return (decoded.encode() if isinstance(decoded, str) else decoded).hex().split()


print("ready 1", *OPERATIONS, flush=True)
for line in sys.stdin:
    number, op, _count, *payload = line.split()
    try:
        reply = ["ok", *answer(op, payload)]
    except Unsupported:
        reply = ["unsupported"]
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust extension is not an Exception
        reply = ["error", *ascii(error).split()]
    print(number, " ".join(reply), flush=True)
