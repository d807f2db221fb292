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
# Add a key for whatever else your tokenizer does:
#   encode_special(text)               special tokens are recognised
#   encode_wrapped(text)               and BOS, EOS and the like are added
#   encode_offsets(text)               as encode_special: (ID, start, end) for each token
#   encode_truncated(limit, text)      as encode_wrapped, cut to the limit
#   encode_pair(limit, first, second)  (ID, type ID) for each token. A limit of 0 is none
#   decode_plain(ids)                  as decode_text, with special tokens skipped
#   chat(json), chat_text(json)        a conversation's IDs, or its text. Honour the keys
#                                      chat_template_kwargs, continue_final_message and documents
OPERATIONS = {"encode": encode, "decode": decode}
# With "offsets=chars", spans are indices of the str, and not of its UTF-8.
# With "sanitize_control_tokens", chat keeps the special tokens in content as text.
FLAGS = ["chat_options"] if OPERATIONS.keys() & {"chat", "chat_text"} else []


# The rest is the protocol.


def read_arguments(op, words):
    if op.startswith("decode"):
        return [[int(word) for word in words[1:]]]
    rest = iter(words)
    limit = [int(next(rest))] if op in ("encode_truncated", "encode_pair") else []
    # Each text is a count of bytes and, unless that is 0, their hex.
    return limit + ["" if count == "0" else bytes.fromhex(next(rest)).decode() for count in rest]


def spell(op, result):
    if op.startswith("decode") or op == "chat_text":
        return (result.encode() if isinstance(result, str) else result).hex().split()
    if op in ("encode_offsets", "encode_pair"):
        return [str(number) for token in result for number in token]
    return [str(token) for token in result]


def serve(*flags, **operations):
    print("ready 1", *operations, *flags, flush=True)
    for line in sys.stdin:
        number, op, *words = line.split()
        try:
            if op not in operations:
                raise Unsupported
            reply = ["ok", *spell(op, operations[op](*read_arguments(op, words)))]
        except Unsupported:
            reply = ["unsupported"]
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a Rust extension is not an Exception
            reply = ["error", *ascii(error).split()]
        print(number, " ".join(reply), flush=True)


if __name__ == "__main__":
    serve(*FLAGS, **OPERATIONS)
