"""A tiny port for the vocabulary in which each byte is its own ID, with one chosen vice."""

import os
import subprocess
import sys
import time

vice = sys.argv[1]
POISON = b"poison"


def say(line, flush=True):
    sys.stdout.write(line + "\n")
    if flush:
        sys.stdout.flush()


if len(sys.argv) > 2:  # leave a trail of process IDs
    with open(sys.argv[2], "a") as trail:
        print(os.getpid(), file=trail)
        if vice == "dawdles":
            print(f"parent:{os.getppid()}", file=trail, flush=True)
            time.sleep(1)
        if vice in ("sleepy", "stalls"):
            print(subprocess.Popen(["sleep", "600"]).pid, file=trail)
if vice == "stalls":  # only the first start, for the smoke check, ever becomes ready
    with open(sys.argv[2]) as trail:
        if trail.readline() != f"{os.getpid()}\n":
            time.sleep(600)
if vice == "dies-at-start":
    sys.exit("cannot open \x1b[31mvocab.bin")
if vice == "noisy":
    say("loading...")
if vice == "unflushed-ready":
    sys.stdout = os.fdopen(1, "w", buffering=4096, closefd=False)
operations = {"no-operations": "", "dies-on-raw": "encode raw"}.get(vice, "encode decode")
say(f"ready {2 if vice == 'future' else 1} {operations}", flush=vice != "unflushed-ready")
if vice in ("unflushed-replies", "batches"):
    sys.stdout = os.fdopen(1, "w", buffering=1 << 16, closefd=False)

words, armed, served = {}, False, 0
for line in sys.stdin:
    number, op, _count, *payload = line.split()
    served += 1
    if vice == "unsupported" or (vice == "declines" and POISON.hex() in line):
        say(f"{number} unsupported")
        continue
    if op == "decode":
        if any(int(n) > 255 for n in payload):
            os.abort()
        say(f"{number} ok {bytes(map(int, payload)).hex().upper()}")
        continue
    text = bytes.fromhex("".join(payload))
    ids = list(text)
    if vice == "dies-on-raw":
        text.decode()
    if POISON in text:
        if vice in ("crashes", "batches"):
            print("assertion failed: i < n", file=sys.stderr, flush=True)
            os.abort()
        if vice == "exits":
            sys.exit(0)
        if vice == "hangs":
            time.sleep(600)
        while vice == "endless-line":
            sys.stdout.write("1" * 65536)
        while vice == "floods":
            print("x" * 100, file=sys.stderr)
            say("x" * 100)
        if vice == "twice":
            say(f"{number} ok {' '.join(map(str, ids))}")
        number = int(number) + 5 if vice == "out-of-order" else number
        ids = [1.5, "x"] if vice == "not-integers" else ids
    if vice == "noisy":
        say(f"debug: {number}")
        print("chatter " * 50, file=sys.stderr)
    if vice == "remembers" and armed and text == b"victim":
        ids = ids[:-1]
    if vice == "caches":  # by a word's ends and length
        ids = list(
            b" ".join(words.setdefault((w[:1], w[-1:], len(w)), w) for w in text.split(b" "))
        )
    if vice == "tires" and served > 40:
        sys.exit(0)
    if vice == "sleepy" and served > 3:
        time.sleep(0.05)
    if vice == "sleepy" and served == 1 and len(sys.argv) > 2:
        with open(sys.argv[2] + ".serving", "a") as trail:
            print(os.getpid(), file=trail)
    if vice == "slow-on-long" and len(text) > 3000:
        time.sleep(600)
    if vice == "capped" and len(text) > 200:
        os.abort()
    if vice in ("everywhere", "dawdles"):
        ids = [n for n in ids if n != ord("'")]
    armed |= text == POISON
    ids = [7, *ids] if vice == "bos" else [n ^ 0x55 for n in ids] if vice == "other" else ids
    spelled = "  ".join(f"{n:04}" for n in ids) if vice == "noisy" else " ".join(map(str, ids))
    flush = vice != "unflushed-replies" and not (vice == "batches" and text.startswith(b"held"))
    say(f"{number} ok {spelled}" + " \r" * (vice == "noisy"), flush)
