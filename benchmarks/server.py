"""How much does tokconform add to the time of its requests?

`quick` runs against a server on loopback. Then a plain keep-alive client sends the very same
requests, one after another. The server is a right mock of each API, in a process of its own.
CPU is that of client and server together, which overlapping requests spread over two cores.
"""

import http.client
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.chat_model import engine
from support.servers.mocks import MOCKS, listening
from tokconform.vocabularies import Spec, open_vocabulary

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TIMES, AND_SECONDS = 1.5, 3  # the target


def serve(api, pipe):
    """Send the address, and then at each message the requests and processor time since the last."""
    vocabulary = open_vocabulary(Spec(MODEL))
    render = engine(vocabulary.chat.templates["default"], vocabulary.chat.special_tokens)
    mock = MOCKS[api](vocabulary.files("tokenizer.json")[0], render)
    with listening(mock) as url:
        pipe.send(url)
        before = time.process_time()
        while pipe.recv():
            pipe.send((mock.requests, time.process_time() - before))
            mock.requests, before = [], time.process_time()


def timed(work, who, server):
    """Seconds on the wall, processor seconds of both sides, and the requests that were sent."""
    before, started = resource.getrusage(who), time.perf_counter()
    work()
    wall, after = time.perf_counter() - started, resource.getrusage(who)
    server.send(True)
    requests, server_cpu = server.recv()
    return wall, sum(after[:2]) - sum(before[:2]) + server_cpu, requests


def tokconform(folder, *words):
    command = [sys.executable, "-m", "tokconform", *words]
    settings = os.environ | {"TOKCONFORM_CACHE": folder}
    subprocess.run(command, check=True, capture_output=True, cwd=folder, env=settings)


def replay(url, requests):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    for path, request in requests:
        connection.request("POST", path, json.dumps(request).encode())
        json.loads(connection.getresponse().read())


def measure(api, folder):
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(api, theirs), daemon=True)
    server.start()
    url = ours.recv()
    tokconform(folder, "explain", MODEL, "a")  # the download is not timed
    words = ["check", MODEL, "--url", url, "--api", api, "--level", "quick"]
    for cache in ("first run", "cached"):
        check = partial(tokconform, folder, *words)
        wall, cpu, requests = timed(check, resource.RUSAGE_CHILDREN, ours)
        plain, plain_cpu, _ = timed(partial(replay, url, requests), resource.RUSAGE_SELF, ours)
        allowed = MOST_TIMES * plain + AND_SECONDS
        print(
            f"{api:<10} {cache:<10} {len(requests):>6,} requests  quick {wall:5.1f} s "
            f"(CPU {cpu:4.1f})  plain {plain:5.1f} s (CPU {plain_cpu:4.1f})  "
            f"allowed {allowed:5.1f} s  {'met' if wall <= allowed else 'MISSED'}",
            flush=True,
        )
    ours.send(False)
    server.join()


if __name__ == "__main__":
    for name in sys.argv[1:] or MOCKS:
        with tempfile.TemporaryDirectory() as empty_cache:
            measure(name, empty_cache)
