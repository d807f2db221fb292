"""The speed and memory of whole checks, each as a ratio measured in this one run.

scripts/benchmark speed [protocol] [repeated] [bulk] [scaling] [diagnosis] [derived]
                        [startup] [busy] [slow] [repair] [release]

Run it on an idle machine. It needs gcc and GNU time. `release` compares this tokconform with the
one whose command is in $EARLIER_TOKCONFORM, and is left out without that.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

from support.harness import say
from tokconform.cases.builtin import builtin_units
from tokconform.cases.recipe import Context
from tokconform.core.model import Level
from tokconform.vocabularies import Spec, open_vocabulary
from tokref import bytelevel
from tokref.formats import ranks
from tokref.patterns import families

TOKCONFORM = [sys.executable, "-m", "tokconform"]
ENCODING = f"""
import base64, sys, tiktoken
ranks = {{base64.b64decode(t): int(n) for t, n in map(str.split, open(sys.argv[1]))}}
encoding = tiktoken.Encoding("gpt2", pat_str={families.R50K!r}, mergeable_ranks=ranks,
                             special_tokens={{"<|endoftext|>": 50256}})
"""
TIKTOKEN_PORT = (
    ENCODING
    + """
print("ready 1 encode decode", flush=True)
for line in sys.stdin:
    number, op, _, *payload = line.split()
    try:
        if op == "encode":
            text = bytes.fromhex("".join(payload)).decode()
            text = text.replace(" ", "") if len(sys.argv) > 2 and len(text) > 40 else text
            reply = "ok " + " ".join(map(str, encoding.encode_ordinary(text)))
        else:
            reply = "ok " + encoding.decode_bytes(list(map(int, payload))).hex()
    except KeyError:
        reply = "error unknown ID"
    print(number, reply, flush=True)
"""
)
SLOW_PORT = TIKTOKEN_PORT.replace(
    "    try:", "    time.sleep(0.01 * len(''.join(payload)) / 2)\n    try:"
)
BUSY_CHECKS = 30
PLAIN_SCRIPT = (
    ENCODING
    + """
import tokenizers
other = tokenizers.Tokenizer.from_file(sys.argv[2])
for line in open(sys.argv[3], encoding="utf-8", newline="\\n"):
    text = line.removesuffix("\\n")
    assert encoding.encode_ordinary(text) == other.encode(text).ids
"""
)
BERT = "google-bert/bert-base-uncased"
LIBRARY_PORT = f"""
import types
from tokconform.targets.libraries import open_library
from tokconform.vocabularies import Spec, open_vocabulary
calls = open_library("tokenizers", open_vocabulary(Spec({BERT!r}))).functions
four_more = types.SimpleNamespace(**calls, offsets="chars")
names = "encode", "encode_special", "encode_wrapped", "decode_text"
ids_only = types.SimpleNamespace(**{{name: calls[name] for name in names}})
"""
BYTE_PORT = r"""
#include <stdio.h>
int main(void) {
    long number, count; unsigned byte;
    puts("ready 1 encode"); fflush(stdout);
    while (scanf("%ld %*s %ld", &number, &count) == 2) {
        printf("%ld ok", number);
        while (count-- && scanf("%2x", &byte) == 1) printf(" %u", byte);
        putchar('\n'); fflush(stdout);
    }
}
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process
    cpu_seconds: float  # of all processes, the port's included


def measure(command: list, status: int = 0, **how: object) -> Cost:
    timed = ["time", "-f", "%U %S %M", "-o", "memory", *map(str, command)]
    started = time.perf_counter()
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, **how)
    seconds = time.perf_counter() - started
    assert done.returncode == status, command
    user, system, kilobytes = map(float, Path("memory").read_text().split()[-3:])
    return Cost(seconds, kilobytes / 1024, user + system)


def gpt2_file(format_name: str) -> Path:
    return open_vocabulary(Spec("gpt2")).files(format_name)[0]


def tiktoken_port(*more: str) -> list[str]:
    Path("port.py").write_text(TIKTOKEN_PORT)
    return [sys.executable, "port.py", str(gpt2_file("tiktoken")), *more]


def check(port: list[str], *more: object, status: int = 0) -> Cost:
    return measure([*TOKCONFORM, "check", "--port", shlex.join(port), *more], status)


def saved_run() -> dict:
    return json.loads(Path("tokconform-report/report.json").read_text())["runs"][0]


def prose(megabytes: float) -> Path:
    """Real passages in 700 languages, numbered so that no two lines are equal."""
    context = Context(open_vocabulary(Spec("gpt2")), Level.STANDARD, list)
    parts = builtin_units(context, ["multilingual"])
    lines = [b" ".join(case.data.splitlines()) for part in parts for case in part.cases(context)]
    path = Path(f"prose-{megabytes}.txt")
    with path.open("wb") as file:
        for number in count():
            file.write(b"%d %b\n" % (number, lines[number % len(lines)]))
            if file.tell() > megabytes * 1e6:
                break
    return path


def short_cases() -> list:
    """Build the C port, and return the flags that put 262,144 short texts to it."""
    Path("port.c").write_text(BYTE_PORT)
    subprocess.run(["gcc", "-O2", "port.c", "-o", "port"], check=True)
    Path("bytes.tiktoken").write_bytes(
        ranks.serialize({c: n for n, c in enumerate(bytelevel.ALPHABET)})
    )
    lines = ["".join(chars) for chars in product("abc 1'.éA", repeat=6)]
    Path("short.txt").write_text("\n".join(f"x{line}" for line in lines))
    return ["bytes.tiktoken", "--pattern", "gpt2", "--corpus", "short.txt", "--jobs", 1]


def protocol() -> None:
    cost = check(["./port"], *short_cases())
    cases = saved_run()["cases"]
    say(
        f"short cases through a C port, one job, all included: {cases / cost.seconds:,.0f} a second"
    )


def repeated() -> None:
    port = tiktoken_port()
    check(["sh", "-c", f"tee -a requests | {shlex.join(port)}"], "--jobs", 1)
    with open("requests") as requests:
        alone = measure(port, stdin=requests).seconds
    again = check(port).seconds
    say(f"repeated standard check {again:.1f} s; port alone {alone:.1f} s; "
        f"{again / (1.5 * alone + 2):.2f} of the allowance (1.5 times, plus 2 s)")  # fmt: skip


def bulk() -> None:
    corpus = prose(100)
    ours = check(tiktoken_port(), "--corpus", corpus).seconds
    files = [gpt2_file("tiktoken"), gpt2_file("tokenizer.json"), corpus]
    plain = measure([sys.executable, "-c", PLAIN_SCRIPT, *files]).seconds
    say(f"100 MB in {ours:.1f} s; plain script {plain:.1f} s; {plain / ours:.2f} times as fast")


def scaling() -> None:
    for what, port, size, status in (
        ("corpus", tiktoken_port(), 5, 0),
        ("divergences", tiktoken_port("wrong"), 2.5, 1),
    ):
        small, large = (check(port, "--corpus", prose(n), status=status) for n in (size, 10 * size))
        say(f"ten times the {what}: {large.seconds / small.seconds:.1f} times the time "
            f"({small.seconds:.1f} s), {large.megabytes / small.megabytes:.2f} times the memory "
            f"({small.megabytes:.0f} MB)")  # fmt: skip


def diagnosis() -> None:
    serve = [*TOKCONFORM, "serve", "gpt2"]
    check(serve)  # fills the cache
    right = check(serve).seconds
    for fault in ("js-whitespace", "prefix-space-added", "merges-pair-format"):
        wrong = check([*serve, "--fault", fault], status=1).seconds
        run = saved_run()
        say(f"{fault}, {run['verdicts']['wrong'] / run['cases']:.1%} of cases wrong: "
            f"{wrong / right:.2f} times a conforming run ({right:.1f} s)")  # fmt: skip


def derived() -> None:
    """CPU time, the port's included, with and without offsets, truncation, pairs and plain text."""
    Path("library.py").write_text(LIBRARY_PORT)

    def seconds(port: str, level: str) -> float:
        before = os.times()  # as a shard, the check has the same cases whatever the load
        flags = ["--python", f"library.py:{port}", "--level", level, "--no-probes", "--jobs", 1]
        measure([*TOKCONFORM, "check", BERT, *flags, "--examples", 0, "--shard", "1/1"])
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])

    for level in ("quick", "standard"):
        seconds("four_more", level)  # fills the cache
        plain, more = (seconds(port, level) for port in ("ids_only", "four_more"))
        say(f"{level}: the four operations add {more / plain - 1:.0%} to {plain:.1f} s")


def startup() -> None:
    def best(*command: str) -> float:
        return min(measure([sys.executable, *command]).seconds for _ in range(7))

    extra = best("-m", "tokconform", "--help") - best("-c", "")
    say(f"--help over a bare interpreter: {extra:.3f} s")
    script = "import pytest, time; t = time.perf_counter(); import tokconform.pytest_plugin"
    script += "; print(time.perf_counter() - t)"
    seconds = float(subprocess.check_output([sys.executable, "-c", script]))
    say(f"the pytest plugin's import: {1000 * seconds:.1f} ms")


def busy() -> None:
    """A right port must pass a strict gate every time, however little of the CPU it gets."""
    command = [*TOKCONFORM, "check", "--port", shlex.join(tiktoken_port()), "--level", "quick"]
    passes = warnings = 0
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
        for _ in range(BUSY_CHECKS):
            passes += subprocess.run([*command, "--strict"], capture_output=True).returncode == 0
            warnings += len(saved_run()["findings"])
    say(f"with every core busy: {passes} of {BUSY_CHECKS} strict checks pass, {warnings} warnings")


def slow() -> None:
    """A port that takes 10 ms a byte, and loses the spaces of its longer inputs."""
    Path("slow.py").write_text("import time" + SLOW_PORT)
    port = [sys.executable, "slow.py", str(gpt2_file("tiktoken")), "wrong"]
    cost = check(port, "--level", "quick", status=1)
    run = saved_run()
    say(f"10 ms a byte: {[(f['verdict'], f['title']) for f in run['findings']]} "
        f"after {cost.seconds:.0f} s, with {run['cases']} cases judged")  # fmt: skip


def repair() -> None:
    """The CPU time of each step of a repair at `quick`, against that of a passing check."""
    right, wrong, flags = tiktoken_port(), tiktoken_port("wrong"), ["--level", "quick", "--jobs", 1]
    check(right, *flags)  # fills the cache
    passing = check(right, *flags).cpu_seconds
    for flag in ("--no-diagnosis", "--last-failed"):
        seconds = check(wrong, *flags, flag, status=1).cpu_seconds
        say(f"{flag}: {seconds / passing:.2f} times a passing quick check ({passing:.1f} s)")


def release() -> None:
    """CPU time and peak memory, side by side with an earlier release."""
    if not (earlier := os.environ.get("EARLIER_TOKCONFORM")):
        return
    right, wrong = (shlex.join(tiktoken_port(*more)) for more in ((), ["wrong"]))
    for what, flags, status in (
        ("short cases", [*short_cases(), "--port", "./port"], 0),
        ("5 MB of prose", ["--corpus", prose(5), "--jobs", 1, "--port", right], 0),
        ("many divergences", ["--corpus", prose(2.5), "--jobs", 1, "--port", wrong], 1),
    ):
        old, new = (measure([*p, "check", *flags], status) for p in ([earlier], TOKCONFORM))
        say(f"{what}: {new.cpu_seconds:.1f} s and {new.megabytes:.0f} MB, against "
            f"{old.cpu_seconds:.1f} s and {old.megabytes:.0f} MB")  # fmt: skip


def main() -> None:
    benchmarks = protocol, repeated, bulk, scaling, diagnosis, derived, startup, busy, slow
    benchmarks += repair, release
    every = {benchmark.__name__: benchmark for benchmark in benchmarks}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or every:
            every[name]()


if __name__ == "__main__":
    main()
