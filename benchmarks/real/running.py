"""Runs the ports, the reference and the check, all through the command line."""

import json
import os
import random
import shlex
import subprocess
import sys
from dataclasses import replace

from real.labels import Request
from unseen.ports import TOKCONFORM
from unseen.replay import CODE_RANGES, FAILED, FRAGMENTS, ask, operations_of

from support import vocab
from tokconform.vocabularies import PLACEHOLDERS, Spec, open_vocabulary

# The labels are against tokenizers 0.23, so a check may not choose to judge a port by 1.x.
AGAINST_0_23 = [
    sys.executable,
    "-c",
    "import runpy; from tokconform.run import release; release.settle = lambda _: (None, ''); "
    "runpy.run_module('tokconform', run_name='__main__')",
]
FRESH_REQUESTS = 1800
TOKEN_SAMPLE = 1500
SAMPLED_IDS = range(30_000)  # Every vocabulary of the sets has these.
# Decoding this ID clears what a port keeps from an earlier call, so requests are independent.
PLAIN_ID = 65


class Runner:
    """One port, installed under `root`. Its files and reports go into `folder`."""

    def __init__(self, port, root, folder):
        self.port = port
        self.folder = folder
        self.template = port.command.replace("$ROOT", shlex.quote(str(root)))
        self.vocabulary = [vocab(port.vocabulary)]
        if port.authority == "sentencepiece":  # A model with both kinds of file defaults to JSON.
            self.vocabulary += ["--authority", port.authority]
        folder.mkdir(parents=True, exist_ok=True)
        self.command = [self.fill_in(word) for word in shlex.split(self.template)]
        offered = operations_of(self.command)
        self.operations = [word for word in offered if word.startswith(("encode", "decode"))]
        self.counts_characters = "offsets=chars" in offered

    def fill_in(self, word):
        """The port must get the file that a check gives it, from which an export may differ."""
        if word not in PLACEHOLDERS:
            return word
        kind, index = PLACEHOLDERS[word]
        name, *authority = self.vocabulary
        spec = Spec(name, authority=authority[-1] if authority else None)
        return str(open_vocabulary(spec).files_for_port(kind)[index])

    def ask_port(self, requests):
        answers = [*map(readable, requests, answers_of(self.command, requests))]
        if self.counts_characters:
            return [with_byte_spans(*pair) for pair in zip(requests, answers, strict=True)]
        return answers

    def ask_reference(self, requests, causes=()):
        command = [*TOKCONFORM, "serve", *self.vocabulary, *(f"--fault={c}" for c in causes)]
        return answers_of(command, requests)

    def check(self, name, *options):
        """Return the report and the CPU seconds of a check, which is run if none is saved."""
        out = self.folder / name
        timing = out / "cpu-seconds"
        if not timing.exists():
            start = children_cpu_seconds()
            command = [*AGAINST_0_23, "check", *self.vocabulary, "--jobs=1", "--out", out, *options]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode not in (0, 1):
                raise SystemExit(f"{self.port.name} could not be checked.\n{done.stderr}")
            (out / "summary.txt").write_text(done.stdout, "utf-8")
            timing.write_text(f"{children_cpu_seconds() - start:.2f}\n")
        return json.loads((out / "report.json").read_text("utf-8")), float(timing.read_text())

    def quick(self, name, command):
        limit = [f"--max-bytes={self.port.max_bytes}"] if self.port.max_bytes else []
        return self.check(name, "--level=quick", "--port", command, *limit)

    def passing_seconds(self):
        """Return the CPU time of checking the reference, when it offers what the port offers."""
        ready = shlex.join(["echo", "ready", "1", *self.operations])
        script = f'exec "$@" > >(read -r; {ready}; exec cat)'
        serve = [*TOKCONFORM, "serve", *self.vocabulary]
        command = shlex.join(["bash", "-c", script, "bash", *serve])
        self.quick("warm-up", command)  # This fills the caches for both of the timed checks.
        return self.quick("passing", command)[1]

    def fresh_requests(self):
        """Return seeded requests of every operation, made of tokens, odd text and witnesses."""
        rng = random.Random(self.port.name)
        ids = rng.sample(SAMPLED_IDS, TOKEN_SAMPLE)
        spelled = self.ask_reference([Request("decode_text", ids=(token,)) for token in ids])
        tokens = [bytes.fromhex(answer).decode() for answer in spelled if answer != FAILED]
        witnesses = [request for bug in self.port.bugs for request in bug.requests()]
        witness_texts = [w.text for w in witnesses if w.text] or FRAGMENTS
        witness_ids = [token for w in witnesses for token in w.ids] or ids

        def part():
            witness = rng.choice(witness_texts)
            start = rng.randrange(len(witness))
            choices = [
                rng.choice(tokens),
                rng.choice(FRAGMENTS),
                chr(rng.randrange(*rng.choice(CODE_RANGES))),
                witness[start : start + rng.randint(1, 20)],
            ]
            return rng.choices(choices, [40, 35, 15, 10])[0]

        def text():
            return "".join(part() for _ in range(rng.randint(0, 6)))

        def request(op):
            if op.startswith("decode"):
                pools = rng.choices([ids, range(256), witness_ids], [6, 2, 2], k=rng.randint(0, 6))
                return Request(op, ids=tuple(rng.choice(pool) for pool in pools))
            if op == "encode_pair":
                return Request(op, text(), text(), rng.choice([0, rng.randint(5, 16)]))
            return Request(op, text(), limit=rng.randint(3, 12) if op == "encode_truncated" else 0)

        return [request(op) for op in rng.choices(self.operations, k=FRESH_REQUESTS)]


def children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def as_line(request):
    """Return the words before a request's last argument, and that argument, as `ask` takes them."""
    if request.op == "encode_truncated":
        return f"{request.op} {request.limit}", request.text
    if request.op == "encode_pair":
        first = request.text.encode()
        return f"{request.op} {request.limit} {len(first)} {first.hex()}".rstrip(), request.second
    return request.op, request.ids if request.decodes else request.text


def answers_of(command, requests):
    lines, positions = [], []
    for request in requests:
        if request.decodes:
            lines.append(as_line(replace(request, ids=(PLAIN_ID, *request.after))))
        positions.append(len(lines))
        lines.append(as_line(request))
    answers = ask(command, lines)
    return [answers[position] for position in positions]


def readable(request, answer):
    """A check takes a list of IDs that holds anything but numbers for a failed request."""
    has_numbers = all(word.removeprefix("-").isdigit() for word in answer.split())
    return answer if request.decodes or has_numbers else FAILED


def with_byte_spans(request, answer):
    if request.op != "encode_offsets" or answer == FAILED:
        return answer
    return " ".join(
        str(len(request.text[: int(word)].encode())) if index % 3 else word
        for index, word in enumerate(answer.split())
    )
