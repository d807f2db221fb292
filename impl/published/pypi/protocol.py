"""The port protocol, shared by the PyPI adapters."""

import sys
from collections.abc import Callable
from typing import Any


def serve(**operations: Callable[[Any], Any]) -> None:
    """An encode operation turns a str into IDs; a decode operation, IDs into a str or bytes."""
    print("ready 1", *operations, flush=True)
    for line in sys.stdin:
        number, op, _count, *payload = line.split()
        try:
            if op not in operations:
                reply = ["unsupported"]
            elif op.startswith("encode"):
                reply = ["ok", *map(str, operations[op](bytes.fromhex("".join(payload)).decode()))]
            else:
                decoded = operations[op]([int(word) for word in payload])
                reply = ["ok", (decoded.encode() if isinstance(decoded, str) else decoded).hex()]
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a Rust extension is not an Exception
            reply = ["error", *ascii(error).split()]
        print(number, " ".join(reply).rstrip(), flush=True)
