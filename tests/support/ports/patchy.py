"""A port for the vocabulary in which each byte is its own ID. It leaves cases unanswered.

Its argument is JSON: `operations`; `on`, from a word in the text to decline, stall, die,
fail or garble; `stalls_above`, a length; `seconds_per_byte`; `lingers`, from a text to the
seconds that it takes; and `drops`, a character that it loses.
"""

import json
import os
import sys
import time

habits = json.loads(sys.argv[1])
print("ready 1", *habits.get("operations", ["encode", "decode"]), flush=True)
for line in sys.stdin:
    number, op, _count, *payload = line.split()
    if op == "decode":
        print(number, "ok", bytes(int(n) % 256 for n in payload).hex(), flush=True)
        continue
    text = bytes.fromhex("".join(payload))
    does = {deed for word, deed in habits.get("on", {}).items() if word.encode() in text}
    if "stall-once" in does and not os.path.exists(habits["marker"]):
        open(habits["marker"], "w").close()
        does.add("stall")
    if "die" in does:
        os.abort()
    if "stall" in does or len(text) > habits.get("stalls_above", len(text)):
        time.sleep(600)
    time.sleep(habits.get("seconds_per_byte", 0) * len(text))
    time.sleep(habits.get("lingers", {}).get(text.decode(errors="replace"), 0))
    if "decline" in does or (habits.get("ascii_only") and not text.isascii()):
        print(number, "unsupported", flush=True)
    elif "fail" in does:
        print(number, "error no", flush=True)
    elif "garble" in does:
        print(number, "ok", *text, sum(text) % 251, flush=True)
    else:
        print(number, "ok", *text.replace(habits.get("drops", "").encode(), b""), flush=True)
